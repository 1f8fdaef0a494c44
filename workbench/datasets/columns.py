"""Which column of a table is the input, and which the target."""

import re
from collections.abc import Iterable

import pandas as pd

from workbench.normalizing import folded

# In tiers: a name in an earlier tier wins over one in a later tier, and two in one tier are a tie.
INPUT_NAMES = (
    {"input", "inputs"},
    {"text", "message", "question", "query", "prompt", "sentence", "utterance", "problem", "review", "tweet"},
    {"body", "content", "comment", "feedback", "description", "document", "ticket", "request", "instruction"},
)
TARGET_NAMES = (
    {"target", "targets"},
    {"label", "labels", "answer", "expected", "gold", "truth", "ideal"},
    {"output", "completion", "response", "class", "category", "intent", "sentiment"},
)

# "label_text" is a label, but "label_confidence" and "predicted label" are not.
TARGET_FORMS = {"text", "name", "value", "result", "string", "str", "reply", "json", "number", "key"}
NOT_GIVEN = {
    *("model", "predicted", "prediction", "pred", "generated", "llm", "gpt", "ai", "auto", "system"),
    *("wrong", "incorrect", "rejected", "has", "is", "num", "n"),
}
THE_TRUTH = re.compile(
    r"expected|ideal|ground ?truth|(expected|ideal|gold|ground truth|correct|true|reference) "
    r"(answer|output|response|label|class|category)"
)
"""Beside such a name, a plain "answer" or "output" is what some model said."""
ID_NAME = re.compile(r"(^| )(id|uuid|guid|idx|index|nr|no\.?|#)$|^(key|row|column 1|unnamed: 0)$")
ID_CELL = re.compile(r"[A-Za-z#_-]{1,10}\d+|[\da-fA-F-]{16,}")
ABOUT_A_ROW = re.compile(r"\b(confidence|probability|prob|date|time|split|source|annotator|author|weight)\b")


def guess_columns(table: pd.DataFrame) -> tuple[str | None, str | None]:
    """The input and target columns, each None unless its name or its content makes it obvious.

    `input` and `target` come first. Next are usual names such as `text`, `message`, `label` and `answer`, and
    last the only column of sentences and the only other whose values repeat. `expected_output` and the like
    beat a plain `answer`, which beside them is a model's. IDs and predictions are passed over.

    >>> guess_columns(pd.DataFrame(columns=["ID", "Review text", "Label"]))
    ('Review text', 'Label')
    """
    input_ = guess_input(table)
    return input_, guess_target(table, input_)


def guess_input(table: pd.DataFrame, target: str | None = None) -> str | None:
    """The column with an input's name or, failing that, the only one of sentences."""
    names = [name for name in table.columns if name != target]
    codes = {name for name in names if name_key(name) not in INPUT_NAMES[0] and _holds_ids(table[name])}
    found = _named([name for name in names if name not in codes], INPUT_NAMES)
    if not found:
        free = [name for name in names if not (_named([name], TARGET_NAMES) or _is_about_a_row(name))]
        texts = [name for name in free if name not in codes]
        found = texts if len(free) == 1 else [name for name in texts if _holds_sentences(table[name])]
    found = found or _named(names, INPUT_NAMES[:2])
    return found[0] if len(found) == 1 else None


def guess_target(table: pd.DataFrame, input_: str | None) -> str | None:
    """The column with a target's name or, if there is just one beside the input, one of repeated labels."""
    names = [name for name in table.columns if name != input_]
    truths = [name for name in names if THE_TRUTH.fullmatch(name_key(name))]
    found = [name for name in names if name_key(name) in TARGET_NAMES[0]] or truths
    found = found or _named(names, TARGET_NAMES)
    if found and name_key(found[0]) in ("answer", "output", "response", "completion"):
        # A "reference" may be the right answer or a source, so it makes a tie.
        found += [name for name in names if name_key(name) == "reference" and not _holds_ids(table[name])]
    if not found and input_ is not None:
        names = [name for name in names if not _names_an_id(name) and name != "history"]
        labels = [cell for cell in table[names[0]] if cell != ""] if len(names) == 1 else []
        if 1 < len(set(map(str, labels))) < len(labels) * 0.7 and not _is_about_a_row(names[0]):
            found = names
    return found[0] if len(found) == 1 else None


def names_the_answer(name: str) -> bool:
    return bool(_named([name], TARGET_NAMES[:2]))


def usual_roles(cells: Iterable[str]) -> int:
    """How many of the two roles, input and target, these cells name."""
    names = [cell for cell in cells if len(cell) < 40]
    return bool(_named(names, INPUT_NAMES)) + bool(_named(names, TARGET_NAMES))


def name_key(name: object) -> str:
    """A column's name, without the differences of case and spacing."""
    return folded(str(name).replace("_", " "))


def _named(names: list[str], tiers: tuple[set[str], ...]) -> list[str]:
    """The names in the best tier. Whole names come before two-word ones such as "Customer message"."""
    keys = {name: name_key(name).split() for name in names}
    for length in (1, 2):
        for tier in tiers:
            found = [name for name, words in keys.items() if len(words) == length and _means(words, tier)]
            if found:
                return found
    return []


def _means(words: list[str], tier: set[str]) -> bool:
    if len(words) == 2 and words[0] in {"label", "answer", "target", "expected"}:
        return words[0] in tier and words[1] in TARGET_FORMS.union(*TARGET_NAMES)
    if words in (["actual", "output"], ["actual", "response"]):
        return False
    return words[-1] in tier and words[0] not in NOT_GIVEN


def _names_an_id(name: str) -> bool:
    return bool(ID_NAME.search(name_key(re.sub("(?<=[a-z])(?=I[Dd]$)", " ", str(name)))))


def _is_about_a_row(name: str) -> bool:
    key = name_key(name)
    return _names_an_id(name) or bool(ABOUT_A_ROW.search(key)) or bool(NOT_GIVEN & set(key.split()[:1]))


def _holds_ids(column: pd.Series) -> bool:
    """Whether the cells are numbers or codes such as T-1001, a different one in each row."""
    cells = [str(cell) for cell in column.head(200)]
    codes = all(ID_CELL.fullmatch(cell) or cell.isdigit() for cell in cells)
    return len(cells) > 1 and len(set(cells)) == len(cells) and codes


def _holds_sentences(column: pd.Series) -> bool:
    cells = [str(cell) for cell in column.head(200)]
    return sum(len(cell.split()) > 2 or len(cell) > 30 for cell in set(cells)) > len(cells) / 2
