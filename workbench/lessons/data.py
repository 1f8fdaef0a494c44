"""A lesson's data: a set's name, or the reader's own table or folder."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.answers.tags import are_tags
from workbench.datasets import dataset_names, document_names, load_dataset, load_documents, read_examples
from workbench.items import cell_text, item_numbers
from workbench.lessons.showing import note
from workbench.retrieval import Corpus, read_corpus
from workbench.tuning import targets as looks

Data = str | os.PathLike[str] | pd.DataFrame

LEAST_ROWS = 16
"""Half of them leave a few-shot prompt some choice of examples."""
WANTED = {
    "labels": "targets that are labels, each used in several rows",
    "numbers": "targets that are numbers",
    "records": 'targets that are records (JSON, or several columns named as target=["name", "day"])',
    "tags": 'targets that are lists of tags, such as "noise, food"',
    "rationale": "worked steps, in a column called rationale",
    "gold_sources": "the file or title that answers each question, in a column called gold_sources",
}


def examples(
    data: Data, *needs: str, rows: int = 1, otherwise: str | None = None, part: str = "test", **reading: Any
) -> pd.DataFrame:
    """The `part` of the set that `data` names, or every row of the reader's file or DataFrame.

    `needs` and `rows` are as for `has`. Where a table lacks them, this says so and gives the set `otherwise`.
    `reading` goes to `read_examples`, as in `input="message", target="team"`.
    """
    if isinstance(chosen := _chosen(data, needs, rows, otherwise, reading), str):
        return load_dataset(chosen, part)
    note(f"{_called(data)}: {len(chosen):,} rows.", warning=False)
    return chosen


def split(
    data: Data, *needs: str, rows: int = LEAST_ROWS, otherwise: str | None = None, **reading: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to learn from and rows to test on, with the arguments of `examples`.

    A set has its own parts, and so has a table whose column `split` says train or test. Any other is halved
    at random, the same way each time. Every label is among the rows to learn from, and no input is in both.

    >>> [len(part) for part in split("tickets")]
    [240, 120]
    """
    if isinstance(chosen := _chosen(data, needs, rows, otherwise, reading), str):
        return load_dataset(chosen, "train"), load_dataset(chosen, "test")
    if "split" in chosen and set(side := chosen["split"].str.strip().str.lower()) == {"train", "test"}:
        chosen, learning = chosen.drop(columns="split"), side.eq("train").to_numpy()
    else:
        chosen = chosen.sample(frac=1, random_state=0)
        learning = _every_other(chosen)
    train, test = chosen[learning].reset_index(drop=True), chosen[~learning].reset_index(drop=True)
    note(f"{_called(data)}: {len(train):,} rows to learn from, and {len(test):,} to test on.", warning=False)
    return train, test


def documents(source: Data) -> Data:
    """What `retrieval.read_corpus` takes: the collection that `source` names, or else `source` itself."""
    return load_documents(source) if isinstance(source, str) and source in document_names() else source


def library(
    source: Data, questions: Data, *, otherwise: str, rows: int = 1, **reading: Any
) -> tuple[Corpus, Corpus, pd.DataFrame]:
    """The documents of `source`, then the corpus and the questions on which to score answers.

    The two corpora are one, unless the reader's documents lack `rows` questions. This then says so, and the
    second is the bundled atlas, with the questions `otherwise`.
    """
    given = read_corpus(documents(source))
    own = not (isinstance(source, str) and source in document_names())
    if isinstance(questions, str) and questions in dataset_names():
        if not own:
            return given, given, load_dataset(questions)
        missing = "a table of questions about your documents, with their answers, in QUESTIONS"
    else:
        table = _read(questions, reading, blanks=False)
        if not (missing := _missing(table, ("target",), rows)):
            note(f"{_called(questions)}: {len(table):,} questions.", warning=False)
            return given, given, table
    note(
        f"Scoring answers needs {missing}. What follows uses the bundled atlas and {otherwise!r} instead, "
        "and only the panel asks your documents."
    )
    return given, read_corpus(load_documents("atlas")), load_dataset(otherwise)


def has(table: pd.DataFrame, *needs: str, rows: int = 1, instead: str = "") -> bool:
    """Whether `table` has what a section needs. If not, this says so, and what happens `instead`.

    A need is a kind of target ("labels", "numbers", "records" or "tags"), or else the name of a column.

    >>> has(load_dataset("tickets"), "labels", "rationale")
    This part is skipped. It needs worked steps, in a column called rationale.
    False
    """
    if missing := _missing(table, needs, rows):
        note(f"This needs {missing}. {instead}" if instead else f"This part is skipped. It needs {missing}.")
    return not missing


def _chosen(
    data: Data, needs: tuple[str, ...], rows: int, otherwise: str | None, reading: dict[str, Any]
) -> str | pd.DataFrame:
    """The name of the set to use, or the reader's rows that can be scored."""
    if isinstance(data, str) and data in dataset_names():
        chosen: str | pd.DataFrame = data
        missing = _missing(load_dataset(data), needs, 0) if needs and data != otherwise else ""
    else:
        chosen = _read(data, reading, blanks="tags" in needs)
        missing = _missing(chosen, ("target", *needs) if "target" not in chosen else needs, rows)
    if not missing:
        return chosen
    problem = f"{_called(data)} is not used here: this needs {missing}."
    if otherwise is None:
        raise ValueError(problem)
    note(f"{problem} What follows uses the bundled set {otherwise!r} instead.")
    return otherwise


def _read(data: Data, reading: dict[str, Any], blanks: bool) -> pd.DataFrame:
    """With `blanks`, a row stays although its target is empty, which for tags is an answer."""
    if isinstance(data, str) and not (path := Path(data).expanduser()).suffix and not path.exists():
        raise ValueError(
            f"No data set or file {data!r}. Give the path of a table, such as 'mine.xlsx', "
            f"or one of: {', '.join(dataset_names())}."
        )
    table = read_examples(data, **reading)
    filled = table.filter(["input"] if blanks else ["input", "target"]).ne("").all(axis="columns")
    if not filled.all():
        note(f"Rows left out for a blank input or target: {(~filled).sum():,}.")
    return table[filled].reset_index(drop=True)


def _missing(table: pd.DataFrame, needs: tuple[str, ...], rows: int) -> str:
    lacking = [_wanted(table, need) for need in needs if not _meets(table, need)]
    if (count := table["input"].nunique()) < rows:
        lacking.append(f"{rows:,} different rows, and there are {count:,}")
    return "; and ".join(lacking)


def _wanted(table: pd.DataFrame, need: str) -> str:
    """What is needed, and the cell that stands in the way if the column is nearly right."""
    wanted = WANTED.get(need, f"a column called {need}")
    cells = [cell_text(cell).strip() for cell in table.get("target" if need == "numbers" else need, ())]
    if need == "numbers":
        odd = [cell for cell in cells if cell and not looks.are_numbers([cell])]
        return f"{wanted}, and {odd[0]!r:.40} is not one" if 0 < len(odd) < len(cells) / 2 else wanted
    return f"{wanted}, with no blank cell (it has {cells.count(''):,})" if "" in cells else wanted


def _meets(table: pd.DataFrame, need: str) -> bool:
    kinds = {
        "labels": looks.are_labels,
        "numbers": lambda targets: all(looks.are_numbers([target]) for target in targets),
        "records": looks.are_json,
        "tags": are_tags,
    }
    cells = [cell_text(cell).strip() for cell in table.get("target" if need in kinds else need, ())]
    filled = list(filter(None, cells))
    return bool(filled) and (kinds[need](filled) if need in kinds else len(filled) == len(cells))


def _every_other(table: pd.DataFrame) -> np.ndarray:
    """True for every other input, counted within each label if there are labels."""
    firsts = item_numbers(table, ["input"])
    kinds = table["target"] if _meets(table, "labels") else pd.Series("", table.index)
    distinct = kinds.reset_index(drop=True).iloc[np.unique(firsts)]
    return np.asarray(distinct.groupby(distinct).cumcount().reindex(firsts) % 2 == 0)


def _called(data: Data) -> str:
    return "Your table" if isinstance(data, pd.DataFrame) else Path(data).name
