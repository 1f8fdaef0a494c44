"""What a table's targets look like, and the labels or the schema that they imply."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import pandas as pd

from workbench.answers.records import drafted_schema, record_in
from workbench.answers.tags import tags_in
from workbench.datasets.targets import whole_number
from workbench.errors import SetupError
from workbench.items import listed
from workbench.models import schemas
from workbench.solvers.labels import options_in

Texts = Sequence[str]

MOST_LABELS = 100
LOPSIDED = 0.75
_NUMBER = re.compile(r"[-+−]?[$€£]? ?[-−]?\d+(,\d+|['\s]\d{3})*(\.\d+)?([eE][-+]?\d+)?\s?[%$€£]?")


def labels_of(targets: Texts) -> tuple[str, ...]:
    """Each label once, in its commonest letter case. A blank is no label, and 1.0 is 1.

    >>> labels_of(["bug", "Bug", "bug", "Billing", ""]), labels_of(["1.0", "1", "0.0"])
    (('Billing', 'bug'), ('0', '1'))
    """
    counts = Counter(text for text in targets if text.strip())
    if all(map(str.isdecimal, (whole_number(text).lstrip("-") for text in counts))):
        counts = Counter(map(whole_number, counts))
    spelling = {text.casefold(): text for text, _ in reversed(counts.most_common())}
    return tuple(spelling[key] for key in sorted(spelling))


def _firsts(targets: Texts) -> list[str]:
    """A target that is a list gives several right answers. These are the first of each."""
    return [first for text in targets for first in (listed(text)[:1] if text.startswith("[") else [text])]


def are_labels(targets: Texts) -> bool:
    if _firsts(targets) != list(targets):
        return False
    if all(map(_NUMBER.fullmatch, targets)):
        return 2 <= len(labels_of(targets)) <= min(10, len(targets) / 4)
    few = 2 <= len(labels_of(targets)) <= min(MOST_LABELS, 0.7 * len(targets))
    return few and max(map(len, targets)) <= 60


def are_numbers(targets: Texts) -> bool:
    return all(map(_NUMBER.fullmatch, _firsts(targets))) and not are_labels(targets)


def are_sentences(targets: Texts) -> bool:
    firsts = _firsts(targets)
    return sum(len(text.split()) for text in firsts) > 4 * len(firsts) and not are_labels(targets)


def objects_in(text: str) -> list[dict[str, object]]:
    """The JSON object that `text` is, or those of the list that it is."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [
        part for part in (value if isinstance(value, list) else [value]) if part and isinstance(part, dict)
    ]


def are_json(targets: Texts) -> bool:
    return any(map(objects_in, targets)) and all(text == "[]" or objects_in(text) for text in targets)


def are_lopsided(targets: Texts) -> bool:
    """Whether one label alone would score well.

    >>> are_lopsided(["ok"] * 19 + ["fraud"]), are_lopsided(["ok", "ok", "fraud"] * 7)
    (True, False)
    """
    commonest = max(Counter(text.casefold() for text in targets).values())
    return are_labels(targets) and len(targets) >= 20 and commonest >= LOPSIDED * len(targets)


def tags_of(targets: Texts) -> tuple[str, ...]:
    return labels_of([tag for text in targets for tag in tags_in(text)])


def options_column(table: pd.DataFrame) -> str:
    """The column in which each row has its own labels, if one is named and filled like that."""
    named = (str(name) for name in table.columns if str(name).strip().casefold() in ("choices", "options"))
    return next(
        (name for name in named if all(len(options_in(cell)) > 1 for cell in table[name].head(20))), ""
    )


def schema_for(targets: Texts) -> str:
    """A schema that every target fits, as text to edit. It is empty if they are no records."""
    records = [record for record in map(record_in, filter(str.strip, targets)) if record is not None]
    return schema_text(drafted_schema(records)) if records else ""


def schema_text(schema: object) -> str:
    """As JSON, with a line for each field."""
    shape, dumps = schemas.checked(schema, "The schema"), partial(json.dumps, ensure_ascii=False)
    parts = {name: dumps(part) for name, part in shape.items()}
    if fields := shape.get("properties"):
        lines = ",\n".join(f"  {dumps(name)}: {dumps(part)}" for name, part in fields.items())
        parts["properties"] = f"{{\n{lines}\n }}"
    return "{" + ",\n ".join(f"{dumps(name)}: {text}" for name, text in parts.items()) + "}"


def schema_in(text: str) -> schemas.Schema:
    if not text.strip():
        raise SetupError("Extraction needs a schema. Write one, or choose targets that are JSON records.")
    try:
        shape = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SetupError(f"The schema is not JSON: {error}. Correct it.") from None
    return schemas.checked(shape, "The schema")
