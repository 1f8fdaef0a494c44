"""Saving, loading and exporting runs."""

import csv
import json
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb

FORMAT_1 = Path(__file__).parent / "formats" / "run-1.json"
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "{=A1}", "a;=1"]


def echoed(texts):
    return wb.evaluate(
        lambda item: item["input"], pd.DataFrame({"input": texts, "target": "x", "=B1": 1}, dtype=object)
    )


@pytest.mark.parametrize("scorer", [None, lambda text, ending: -len(ending)])
def test_a_saved_run_comes_back_whole(tmp_path, scorer):
    table = pd.DataFrame({"input": ["007", "é\n", "N/A"], "target": ["no", "yes", "no"]}, [5, 3, 9])
    solver = wb.classify(Scripted("no", scorer), "{input}", ["yes", "no"])
    with wb.budget(calls=2), pytest.warns(UserWarning, match="unfinished"):
        run = wb.evaluate(solver, table, name="v1")
    loaded = wb.load_run(run.save(tmp_path / "new" / "run.json"))
    assert (loaded.results, loaded.solver, loaded.notes) == (run.results, run.solver, run.notes)
    assert repr(loaded) == repr(run)
    pd.testing.assert_frame_equal(loaded.table, run.table)


def test_an_unusual_table_still_pairs_with_its_saved_self(tmp_path):
    columns = {
        "input": ["a", "b", "c"],
        "target": [1, 2, 3],
        "count": pd.array([1, None, 3], "Int64"),
        "when": pd.to_datetime(["2024-01-02", None, "2024-01-03"]),
        "tags": [["x"], [], ["y"]],
    }
    run = wb.evaluate(
        lambda item: 1, pd.DataFrame(columns, pd.MultiIndex.from_arrays([[1, 1, 2], [4, 5, 6]]))
    )
    loaded = wb.load_run(run.save(tmp_path / "run.json"))
    comparison = wb.compare(run, loaded)
    assert (comparison.items, comparison.notes) == (3, ()) and loaded.examples.index.equals(
        run.examples.index
    )


def test_a_value_that_json_cannot_hold_is_saved_as_text(tmp_path):
    lock = threading.Lock()
    run = wb.evaluate(lambda item: {(1, 2): np.arange(2), "lock": lock}, pd.DataFrame({"input": ["x"]}))
    assert wb.load_run(run.save(tmp_path / "run.json")).answers[0].value == {
        "(1, 2)": [0, 1],
        "lock": str(lock),
    }


def test_half_of_a_character_in_a_cell_or_an_error_is_saved_and_shown(tmp_path):
    def fail(item):
        if item["input"] != "a":
            raise ValueError(item["input"])

    run = wb.evaluate(fail, pd.DataFrame({"input": ["a", "\ud83d"]}, dtype=object))
    assert wb.load_run(run.save(tmp_path / "run.json")).table.error[1] == "ValueError: \ufffd"


def test_format_1_still_opens():
    run = wb.load_run(FORMAT_1)
    assert run.counts == {"right": 1, "wrong": 1, "failed": 1, "unfinished": 1}
    assert run.answers[0].probs == {"yes": 0.5, "no": 0.5}
    assert run.answers[0].calls[0].prompt_text == "Q: a\nA:"
    assert run.rescore("exact").score == run.score == 1 / 3


@pytest.mark.parametrize(
    "text", [None, "", "[]", '{"kind": "other"}', '{"kind": "workbench run", "format": 1}']
)
def test_another_file_is_refused(tmp_path, text):
    if text is not None:
        (tmp_path / "run.json").write_text(text)
    with pytest.raises(wb.SetupError, match=r"run\.json.*Run\.save"):
        wb.load_run(tmp_path / "run.json")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(json.loads(FORMAT_1.read_text()) | {"format": 5}))
    with pytest.raises(wb.SetupError, match="newer workbench"):
        wb.load_run(tmp_path / "run.json")


def test_no_csv_cell_runs_as_a_formula(tmp_path):
    path = echoed([*FORMULAS, "-6", 'é "x"\ny', "\ud83d"]).export(tmp_path / "run.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    defused = ["'" + text for text in FORMULAS[:6]]
    assert [row["answer"] for row in rows] == [*defused, *FORMULAS[6:], "-6", 'é "x"\ny', "?"]
    assert "'=B1" in rows[0]


def test_xlsx_cells_are_text_as_typed(tmp_path):
    texts = [*FORMULAS, "007", "http://localhost/x"]
    path = echoed(texts).export(tmp_path / "run.XLSX")
    with zipfile.ZipFile(path) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet and "hyperlink" not in sheet
    table = pd.read_excel(path, engine="calamine", dtype=object)
    assert table["answer"].tolist() == texts and table["score"].tolist() == [0] * 10


@pytest.mark.parametrize(
    ("name", "said"), [("run.pdf", r"\.csv or \.xlsx"), ("run.xlsx", r"Export to \.csv")]
)
def test_an_export_that_cannot_be_whole_writes_nothing(tmp_path, name, said):
    with pytest.raises(wb.SetupError, match=said):
        echoed(["x" * 40_000]).export(tmp_path / name)
    assert not list(tmp_path.iterdir())
