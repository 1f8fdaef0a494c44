"""What a table remembers of its source, so that an export can give the user's columns back as they were."""

import json
import zlib
from collections.abc import Collection
from typing import Any

import pandas as pd

KEY = "workbench"


def facts(table: pd.DataFrame) -> dict[str, Any]:
    return dict(json.loads(table.attrs.get(KEY, "{}")))


def noting(table: pd.DataFrame, **more: Any) -> pd.DataFrame:
    """`table`, with more facts. They are held as one text, as pandas copies `attrs` at every step."""
    table.attrs[KEY] = json.dumps(facts(table) | more)
    return table


def input_name(examples: pd.DataFrame) -> str:
    """What the source called the column that is now `input`."""
    return str(facts(examples).get("columns", {}).get("input", "input"))


def under_own_name(examples: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """`examples`, with the input under its source's name too, if a prompt has `wanted` it by that."""
    if all(name in examples for name in wanted):
        return examples
    missing = (name := input_name(examples)) in wanted and name not in examples
    return examples.assign(**{name: examples["input"]}) if missing else examples


def row_key(input_: object, target: object) -> str:
    return f"{zlib.crc32(str(input_).encode(errors='replace'))} {target}"


def to_store(examples: pd.DataFrame) -> dict[str, Any]:
    """The facts that an export of these rows needs, and none about the source's other rows."""
    known = facts(examples)
    keys = set(map(row_key, examples.get("input", ()), examples.get("target", ())))
    typed = {key: text for key, text in known.get("typed", {}).items() if key in keys}
    kept = known | {"typed": typed}
    return {name: kept[name] for name in ("columns", "file", "numeric", "typed") if name in known}


def as_given(examples: pd.DataFrame) -> pd.DataFrame:
    """Examples under their source's names, in its order, with targets as typed. Added columns come last."""
    known = facts(examples)
    names = {ours: own for ours, own in known.get("columns", {}).items() if ours in examples}
    if not names:
        return examples
    if (typed := known.get("typed")) and {"input", "target"} <= names.keys():
        pairs = zip(examples["input"], examples["target"], strict=True)
        targets = [typed.get(row_key(text, target), target) for text, target in pairs]
        examples = examples.assign(target=pd.Series(targets, examples.index, dtype=object))
    if pd.api.types.is_integer_dtype(examples.index):
        examples = examples.sort_index(kind="stable")
    added = [name for name in examples if name not in names and name not in names.values()]
    return examples[[*names, *added]].rename(columns=names)
