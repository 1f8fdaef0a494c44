"""A lesson's own outputs: a note to the reader, and a few rows."""

from dataclasses import dataclass

import pandas as pd

from workbench import _html


@dataclass(frozen=True, repr=False)
class Note:
    message: str
    warning: bool

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        return _html.card(_html.say("warning", self.message) if self.warning else _html.line(self.message))


def note(message: str, warning: bool = True) -> None:
    """Show `message` under the running cell. Outside a notebook it is printed."""
    from IPython.display import display

    display(Note(message, warning))  # type: ignore[no-untyped-call]


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    table: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.to_string(index=False)

    def _repr_html_(self) -> str:
        return _html.card(_html.table(self.table.columns, self.table.to_numpy(object).tolist()))


def rows(table: pd.DataFrame) -> Rows:
    """A few rows with their whole text. pandas would cut it short, and Jupyter read two $ as maths.

    >>> ">1</td>" in rows(pd.DataFrame({"draw": [1], "score": [0.5]}))._repr_html_()
    True
    """
    return Rows(table.map(_short))


def _short(cell: object) -> object:
    return ("" if pd.isna(cell) else round(cell, 2)) if isinstance(cell, float) else cell
