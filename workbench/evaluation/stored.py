"""Runs as versioned JSON, to load again."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench._storage.files import replacing, writing
from workbench._storage.formats import Format
from workbench.datasets import provenance
from workbench.evaluation.result import Mark, Result
from workbench.evidence import Evidence, Step
from workbench.models.calls import Call
from workbench.solvers import Answer

RUN = Format("workbench run", 4, "a whole saved run", "Name a file that Run.save wrote.")
TABLE = replace(RUN, what="a whole saved table", advice="Restore it, or run its version again.")


def _plain(value: Any) -> Any:
    """`value` in JSON's types. numpy's values become Python's, and what JSON has no form for its text."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, dict):
        return {str(name): _plain(inner) for name, inner in value.items()}
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return None if value is pd.NA or value is pd.NaT else str(value)


def save(path: Path, about: dict[str, Any], examples: pd.DataFrame, results: Sequence[object]) -> Path:
    stored = RUN.header | {
        "run": about,
        "examples": examples.to_dict("split") | {"source": provenance.to_store(examples)},
        "results": results,
    }
    with writing(path, "run") as draft:
        draft.write_text(json.dumps(_plain(stored)), encoding="utf-8")
    return path


def _answer(stored: dict[str, Any]) -> Answer:
    """No type is checked: a user's solver may have put anything in a field, and its run must open."""
    calls = tuple(map(Call.from_json, stored["calls"]))
    # Format 1 has neither evidence nor steps.
    evidence = Evidence.from_json(stored["evidence"]) if stored.get("evidence") else None
    steps = tuple(Step(**step) for step in stored.get("steps", ()))
    return replace(
        Answer(**stored), calls=calls, notes=tuple(stored["notes"]), evidence=evidence, steps=steps
    )


def _table(stored: dict[str, Any]) -> pd.DataFrame:
    index = pd.Index([tuple(label) if isinstance(label, list) else label for label in stored["index"]])
    columns = zip(stored["columns"], zip(*stored["data"], strict=True), strict=True)
    table = pd.DataFrame({name: _column(cells, index) for name, cells in columns})
    return provenance.noting(table, **stored["source"]) if stored.get("source") else table


def _column(cells: tuple[Any, ...], index: pd.Index) -> pd.Series:
    # Whole numbers beside a blank would turn into floats, and then no longer pair with their own rows.
    try:
        return pd.Series(cells, index, dtype=object if None in cells else None)
    except UnicodeError:  # a column of text cannot hold half of a character
        return pd.Series(cells, index, dtype=object)


def save_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table as a run holds its examples."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(_plain(table.to_dict("split"))), encoding="utf-8")


def load_table(path: Path) -> pd.DataFrame:
    with TABLE.reading(path):
        return _table(json.loads(path.read_bytes()))


def _result(stored: dict[str, Any]) -> Result:
    others = {title: Mark(*mark) for title, mark in stored.get("others", {}).items()}
    return replace(Result(**stored), answer=stored["answer"] and _answer(stored["answer"]), others=others)


def load(path: Path) -> tuple[dict[str, Any], tuple[Result, ...]]:
    """The fields of a run, and its results."""
    with RUN.opened(path) as stored:
        results = tuple(map(_result, stored["results"]))
        return stored["run"] | {"examples": _table(stored["examples"])}, results
