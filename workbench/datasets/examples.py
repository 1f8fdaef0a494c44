"""A user's table as examples: `input`, `target`, then the other columns."""

import difflib
from collections.abc import Sequence
from typing import Literal

import pandas as pd

from workbench._arguments import check
from workbench.datasets import targets
from workbench.datasets.columns import guess_input, guess_target, name_key
from workbench.datasets.provenance import facts, noting, row_key
from workbench.datasets.readers.layouts import chat_column, unfolded
from workbench.datasets.tables import Source, read_named_table
from workbench.items import rows_of, value_text, with_input


def read_examples(
    source: Source,
    input: str | Literal[False] | None = None,
    target: str | Sequence[str] | Literal[False] | None = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: Literal[",", "."] | None = None,
) -> pd.DataFrame:
    """Read a table, as `read_table` does, and call its chosen columns `input` and `target`.

    Columns that are not named are found where they are obvious. Pass `target=False` if there are no targets.
    Several target columns become one record. With `input=False`, the other columns together are the input.
    `decimal` is the decimal mark of number targets, for a table that does not show which it uses.

    Another column that is already called `input` or `target` becomes `original_input` or `gold_target`.

    >>> read_examples(pd.DataFrame({"ID": ["007"], "Label": ["bug"], "Message": ["It crashed"]}))
            input target   ID
    0  It crashed    bug  007
    """
    check("decimal", decimal, decimal in (None, ",", "."), '"," or "."')
    table, name = read_named_table(source, sheet, encoding)
    if isinstance(target, Sequence) and not isinstance(target, str):
        table, target = (
            _with_records(table, [_column(table, each, "target", name) for each in target]),
            "target",
        )
    return examples_of(table, name, input, target, decimal)


def _with_records(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """The columns become hidden ones, so that no prompt can show the answer."""
    check("target", columns, bool(columns), "a column, or a list of some")
    records = [{name: cell for name, cell in row.items() if cell} for row in rows_of(table[columns])]
    hidden = table.rename(columns={name: f"gold_{name}" for name in {*columns, "target"}})
    return hidden.assign(target=list(map(value_text, records)))


def _with_joined_input(table: pd.DataFrame, name: str, target: str | Literal[False] | None) -> pd.DataFrame:
    chosen = _column(table, target, "target", name) if target else guess_target(table, None)
    shown = table.drop(columns=[] if target is False or chosen is None else [chosen])
    inputs = with_input(shown.rename(columns={"input": "original_input"}), "table")["input"]
    return table.rename(columns={"input": "original_input"}).assign(
        input=inputs.where(shown.ne("").any(axis=1), "")
    )


def examples_of(
    table: pd.DataFrame,
    name: str,
    input_: str | Literal[False] | None,
    target: str | Literal[False] | None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """One example for each row of `table`, in its order."""
    if input_ is False:
        table, input_ = _with_joined_input(table, name, target), "input"
    elif input_ is None or input_ == chat_column(table):
        table, input_ = unfolded(table, name), None
    roles = _roles(table, name, input_, target)
    _check_calculated(table, roles, name)
    _check_no_total(table, roles["input"], name)
    others = [column for column in table.columns if column not in roles.values()]
    names = dict(zip([*roles.values(), *others], [*roles, *_other_names(others)], strict=True))
    examples = table[list(names)].rename(columns=names)
    typed = {}
    if "target" in roles:
        examples["target"] = pd.Series(_targets(table, roles, name, decimal), table.index, dtype=str)
        rows = zip(examples["input"], examples["target"], table[roles["target"]], strict=True)
        typed = {row_key(text, read): given for text, read, given in rows if read != given}
    for role, column in roles.items():
        _check_filled(examples[role], column, role, name)
    known = facts(table)
    earlier = known.get("columns", {})  # of examples that are read a second time
    columns = {names[c]: earlier.get(c, c) for c in dict.fromkeys([*earlier, *table.columns]) if c in names}
    return noting(examples, columns=columns, typed=known.get("typed", {}) | typed)


def _targets(table: pd.DataFrame, roles: dict[str, str], name: str, decimal: str | None) -> list[str]:
    known, cells = facts(table), table[roles["target"]].tolist()
    targets.check_no_assertions(cells, roles["target"], name)
    rounded = known.get("rounded", {})
    cells = [rounded.get(cell, cell) for cell in targets.without_errors(cells, name)]
    asked = table[roles["input"]].ne("").tolist()
    if unasked := [row for row, cell in enumerate(cells) if cell and not asked[row]]:
        targets.warn(
            f"{len(unasked):,} row(s) of {name} have a target but no input, first data row {unasked[0] + 1}, "
            "and are not scored."
        )
    cells = [cell if filled else "" for cell, filled in zip(cells, asked, strict=True)]
    cells = targets.with_leading_signs(cells)
    cells = targets.with_decimal_points(cells, name, decimal, known.get("semicolons", False))
    return targets.one_spelling(cells, name)


def _roles(
    table: pd.DataFrame, name: str, input_: str | None, target: str | Literal[False] | None
) -> dict[str, str]:
    """The table's own names for the input and, if there is one, the target."""
    chosen = None if target is None or target is False else _column(table, target, "target", name)
    input_ = guess_input(table, chosen) if input_ is None else _column(table, input_, "input", name)
    has = f"It has: {', '.join(table.columns)}."
    if input_ is None:
        raise ValueError(
            f'Cannot tell which column of {name} is the input. {has} Name it with input="...", '
            "or pass input=False if your prompt names several."
        )
    if target is False or (target is None and set(table.columns) <= {input_, "history", "gold_calls"}):
        return {"input": input_}
    chosen = chosen or guess_target(table, input_)
    if chosen is None:
        raise ValueError(
            f'Cannot tell which column of {name} is the target. {has} Name it with target="...", '
            "or pass target=False if there is none."
        )
    if chosen == input_:
        raise ValueError(f"{chosen!r} cannot be both the input and the target of {name}. {has} Choose two.")
    return {"input": input_, "target": chosen}


def _column(table: pd.DataFrame, wanted: str, role: str, name: str) -> str:
    if wanted in table.columns:
        return wanted
    matches = [column for column in table.columns if name_key(column) == name_key(wanted)]
    if len(matches) == 1:
        return matches[0]
    keys = {name_key(column): column for column in table.columns}
    close = difflib.get_close_matches(name_key(wanted), keys, n=1)
    advice = f'Pass {role}="{keys[close[0]]}".' if close else f"Pass one of them as {role}=."
    raise ValueError(f"No column {wanted!r} in {name}. It has: {', '.join(table.columns)}. {advice}")


def _check_filled(cells: pd.Series, column: str, role: str, name: str) -> None:
    if cells.eq("").all():
        escape = ", or pass target=False" if role == "target" else ""
        raise ValueError(
            f"The {role} column {column!r} of {name} is empty. Name another with {role}={escape}."
        )


def _check_calculated(table: pd.DataFrame, roles: dict[str, str], name: str) -> None:
    for column in table.columns if facts(table).get("uncalculated") else ():
        if formula := next((cell for cell in table[column] if cell.startswith("=")), None):
            problem = (
                f"The column {column!r} of {name} holds formulas that were never calculated, such as "
                f"{formula[:40]}. Open the workbook in a spreadsheet program, and save it again."
            )
            if column in roles.values():
                raise ValueError(problem)
            targets.warn(problem)


def _check_no_total(table: pd.DataFrame, input_: str, name: str) -> None:
    last = table[input_].iloc[-1]
    if (
        last.casefold().rstrip(":") in ("total", "totals", "grand total")
        and table[input_].str.len().mean() > 15
    ):
        raise ValueError(f"The last row of {name} is {last!r}, a total and not an example. Delete that row.")


def _other_names(columns: list[str]) -> list[str]:
    """Keep the names, but free `input` and `target`, and spell the hidden columns as solvers expect."""
    names: list[str] = []
    for column in columns:
        lower = column.lower()
        name = lower if lower == "rationale" or lower.startswith("gold_") else column
        name = {"input": "original_input", "target": "gold_target"}.get(lower, name)
        while name != column and (name in columns or name in names):
            name += "_"
        names.append(name)
    return names
