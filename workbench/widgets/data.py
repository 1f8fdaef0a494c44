"""A table parted into items to score and a pool of demonstrations, which share no input."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

import workbench as wb
from workbench.datasets import guess_columns
from workbench.items import cell_text, fingerprint, require_columns
from workbench.widgets.parts import count

MOST_SET_ASIDE = 64


@dataclass(frozen=True, eq=False)
class Data:
    """`items` are in a fixed, shuffled order: a run on n items takes the first n, so runs pair."""

    name: str
    items: pd.DataFrame
    pool: pd.DataFrame
    set_aside: bool = False
    corrected: int = 0

    @cached_property
    def targets(self) -> list[str]:
        """The targets that are not blank, of the items and then of the pool."""
        cells = (cell for table in (self.items, self.pool) for cell in table.get("target", ()))
        return [text for cell in cells if (text := cell_text(cell).strip())]

    @property
    def whole(self) -> pd.DataFrame:
        """The items and then the pool."""
        return pd.concat([self.items, *[self.pool] * bool(len(self.pool))], ignore_index=True)

    @property
    def summary(self) -> str:
        items = count(len(self.items), "item")
        if not self.targets:
            return f"{items} without targets, so no demonstrations. Rate the answers, or let a model judge."
        pool = f"{count(len(self.pool), 'other row')} {'set aside ' * self.set_aside}for demonstrations"
        corrected = f"; {count(self.corrected, 'target')} corrected" * bool(self.corrected)
        return f"{items} to score; {pool}{corrected}."


def part(name: str, examples: pd.DataFrame, demos: pd.DataFrame | None = None) -> Data:
    """Without `demos`, a quarter of the inputs (at most 64) are set aside, whatever the number of shots."""
    require_columns(examples, "examples", "input")
    if examples.empty:
        raise wb.SetupError("The table of examples is empty. Check the filter or file that made it.")
    # Ordered by content, so sorting the file changes nothing, and adding a row changes little.
    keys = [_key(text) for text in examples["input"]]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    shuffled = examples.iloc[order].reset_index(drop=True)
    if demos is not None:
        require_columns(demos, "demonstrations", "input", "target")
        scored = set(keys)
        pool = demos.iloc[[at for at, text in enumerate(demos["input"]) if _key(text) not in scored]]
        if len(pool):
            return Data(name, shuffled, pool)
    distinct = sorted(set(keys), reverse=True)
    aside = set(distinct[: min(MOST_SET_ASIDE, len(distinct) // 4)] if "target" in examples else ())
    kept = sum(key not in aside for key in keys)
    return Data(name, shuffled.iloc[:kept], shuffled.iloc[kept:], set_aside=True)


def named(name: str) -> Data:
    """A set's test split, with demonstrations from its training or else its development split."""
    test = wb.load_dataset(name, "test")
    for split in ("train", "dev"):
        with suppress(ValueError):
            return part(name, test, wb.load_dataset(name, split))
    return part(name, test)


def given(examples: pd.DataFrame | str | Path | None, demos: pd.DataFrame | None) -> Data:
    """The data that a panel's arguments name."""
    if examples is None:
        examples = "tickets"
    if isinstance(examples, pd.DataFrame):
        ready = "input" in examples and ("target" in examples or guess_columns(examples)[1] is None)
        return part("your table", examples if ready else wb.read_examples(examples), demos)
    if isinstance(examples, str) and not Path(examples).suffix:
        return named(examples) if demos is None else part(examples, wb.load_dataset(examples), demos)
    if isinstance(examples, str | Path):
        return part(Path(examples).name, wb.read_examples(examples), demos)
    raise wb.SetupError(
        f"The examples must be a DataFrame, a set's name or a path, not {type(examples).__name__}. "
        "Write wb.Playground(examples, model), or wb.Playground(model=model)."
    )


def _key(text: object) -> bytes:
    return hashlib.sha256(fingerprint(text).encode(errors="replace")).digest()
