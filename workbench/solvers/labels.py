"""The labels that a solver chooses among, and what a prompt says of them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from workbench.answers.records import parsed
from workbench.errors import SetupError
from workbench.fields import literal
from workbench.items import cell_text, listed
from workbench.prompts import Prompt

MAX_LABELS = 1000


def _names(labels: Iterable[object]) -> tuple[str, ...]:
    """The labels as text. pandas reads a column of whole numbers with a blank in it as floats.

    >>> _names([1.0, float("nan"), 0.0]), _names([1.0, 1.5])
    (('1', '0'), ('1.0', '1.5'))
    """
    given = [label for label in labels if cell_text(label).strip()]
    whole = [int(label) for label in given if isinstance(label, float) and label.is_integer()]
    return tuple(dict.fromkeys(cell_text(name).strip() for name in (whole if whole == given else given)))


def checked_labels(labels: Iterable[object], solver: str, least: int = 2) -> tuple[str, ...]:
    if isinstance(labels, str):
        raise SetupError(f"labels={labels!r} is one text. Pass a list, such as ['yes', 'no'].")
    if not least <= len(names := _names(labels)) <= MAX_LABELS:
        raise SetupError(
            f"{solver} needs from {least} to {MAX_LABELS:,} different labels, and got {len(names):,}. "
            "For free text, use wb.answer."
        )
    spellings = Counter(name.casefold() for name in names)
    if twins := [name for name in names if spellings[name.casefold()] > 1]:
        raise SetupError(f"These labels differ only in letter case: {twins}. Spell each label one way.")
    return names


def lines_for(labels: Iterable[object]) -> str:
    """
    >>> print(lines_for({"P1": "an outage", "P2": None}))
    - P1: an outage
    - P2
    """
    meanings = labels if isinstance(labels, Mapping) else dict.fromkeys(labels)
    return "\n".join(
        f"- {cell_text(label)}: {cell_text(meaning).strip()}".removesuffix(": ")
        for label, meaning in meanings.items()
    )


def described(prompt: Prompt, labels: object) -> Prompt:
    """`prompt`, with each label's description after its instruction, if `labels` is a dict of those."""
    if not isinstance(labels, Mapping) or not any(isinstance(said, str) and said for said in labels.values()):
        return prompt
    if (listing := literal(f"The labels:\n{lines_for(labels)}")) in prompt.instruction:
        return prompt
    return prompt.edit(instruction=f"{prompt.instruction}\n{listing}".lstrip("\n"))


def options_in(cell: Any) -> Mapping[str, Any]:
    """A row's own labels, each with any description: from a list, from text with bars, or from an object."""
    return found if isinstance(found := parsed(cell), Mapping) else dict.fromkeys(listed(cell))
