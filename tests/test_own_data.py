"""Every lesson on a reader's own files. Each must end well, and either use them or say what it needs.

The cells run in this process, on a scripted model or, where a lesson trains, on a tiny random one.
"""

import ast
import json
import random
import re
import zlib

import nbformat
import pandas as pd
import pytest
from IPython.display import display
from panels import errors as errors
from pdfs import pdf
from scripted import Scripted
from test_document_formats import docx
from tiny import tiny

import workbench as wb
from notebooks.record import NOTEBOOKS, TRAINING
from workbench.widgets.core import panel

pytestmark = pytest.mark.full
PROBLEMS = list(wb.load_dataset("word_problems", "train").itertuples())


def code_of(path):
    return [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def named(path, variable):
    """The bundled set that the lesson's first cell gives to `variable`, if it has that."""
    found = re.search(rf'(?m)^{variable} = "([^"]+)"', code_of(path)[0])
    return found and found[1]


def taking(variable):
    return pytest.mark.parametrize(
        "path", [path for path in NOTEBOOKS if named(path, variable)], ids=lambda path: path.stem
    )


def parrot(text, sampling):
    """An instruction if one is asked for, or else an answer in the form that the prompt has shown."""
    if 'The instruction: "' in text:
        return 'The instruction: "Give the answer."'
    if known := [row for row in PROBLEMS if row.input in text.rpartition("Question:")[2]]:
        return f"{known[0].rationale}\nThe answer is {known[0].target}."  # Automate-CoT needs some right
    shown = re.findall(r"(?m)^\{.*\}$", text) or ["Yes, as 1 + 1 = 2.\nThe answer is 2."]
    return random.Random(text + str(sampling.index)).choice(shown)


def whim(text, ending):
    return -1 - zlib.crc32((text + ending).encode()) % 500 / 100


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a lesson with other values in its first cell, and gives its variables and what it said."""

    def run(path, **values):
        monkeypatch.chdir(tmp_path)
        if path in TRAINING:
            monkeypatch.setenv("WORKBENCH_SMALL", "1")
            monkeypatch.setenv("WORKBENCH_MODEL", str(tiny(tmp_path / "tiny", max_position_embeddings=8192)))
        else:
            monkeypatch.setattr(wb, "default_model", lambda name="": Scripted(parrot, whim))
        first, *rest = code_of(path)
        for variable, value in values.items():
            first = re.sub(rf"(?m)^{variable} = .*", f"{variable} = {json.dumps(value)}", first)
        names = {"display": display, "__name__": "__main__"}
        for number, source in enumerate([first, *rest], 1):
            cell, where = ast.parse(source), f"{path.name}, code cell {number}"
            last = cell.body.pop() if isinstance(cell.body[-1], ast.Expr) else None
            exec(compile(cell, where, "exec"), names)
            if last:
                shown = eval(compile(ast.Expression(last.value), where, "eval"), names)
                getattr(shown, "_repr_html_", shown.__repr__)()
        for each in list(panel._panels):
            each.wait()
        return names, capsys.readouterr().out

    return run


def spreadsheet(folder, name, rows=40):
    """Rows of a bundled set as a user would keep them: two columns, with names of their own."""
    table = wb.load_dataset(name, "train")
    table = pd.concat([table, wb.load_dataset(name)]).drop_duplicates("input").head(rows)
    table[["input", "target"]].set_axis(["Question", "Answer"], axis=1).to_excel(
        folder / "mine.xlsx", index=False
    )
    return "mine.xlsx"


def documents(folder):
    (folder / "papers").mkdir()
    (folder / "papers/bees.pdf").write_bytes(pdf("Ann keeps 12 hives in Bree. The honey is sold in May."))
    text = "<w:p><w:r><w:t>Bob keeps 7 goats in Marsk. The cheese is sold in June.</w:t></w:r></w:p>"
    (folder / "papers/goats.docx").write_bytes(docx(text))
    return "papers"


def test_every_lesson_takes_the_readers_files():
    without = [path.name[:2] for path in NOTEBOOKS if not (named(path, "DATA") or named(path, "DOCUMENTS"))]
    assert not without


@taking("DATA")
def test_a_lesson_on_forty_rows_like_its_own(path, run, tmp_path):
    assert "mine.xlsx" in run(path, DATA=spreadsheet(tmp_path, named(path, "DATA")))[1]


@taking("DATA")
def test_a_lesson_on_forty_rows_of_another_kind(path, run, tmp_path):
    other = "word_problems" if named(path, "DATA") in ("tickets", "reviews") else "tickets"
    assert "mine.xlsx" in run(path, DATA=spreadsheet(tmp_path, other))[1]


@pytest.mark.parametrize("path", NOTEBOOKS[:5], ids=lambda path: path.stem)
@pytest.mark.parametrize(
    "labels", [["ok"] * 38 + ["fraud"] * 2, list("abcdefghijklmnopqrst") * 2], ids=["few", "many"]
)
def test_a_lesson_on_labels_that_are_lopsided_or_many(path, labels, run, tmp_path):
    wb.load_dataset("tickets").head(40)[["input"]].assign(label=labels).to_csv(
        tmp_path / "x.csv", index=False
    )
    assert "rows to learn from" in run(path, DATA="x.csv")[1]


def test_extraction_from_columns_and_tags_of_ones_own(run, tmp_path):
    people = [{"text": f"Ann{n} is {n} years old.", "name": f"Ann{n}", "age": n} for n in range(1, 41)]
    pd.DataFrame(people).to_excel(tmp_path / "people.xlsx", index=False)
    [path] = [path for path in NOTEBOOKS if named(path, "TAGGED")]
    tagged = spreadsheet(tmp_path, "hotel_feedback")
    names, said = run(path, DATA="people.xlsx", FIELDS=["name", "age"], TAGGED=tagged)
    assert list(names["schema"]["properties"]) == ["name", "age"]
    assert said.count("rows to learn from") == 2


def test_judges_on_a_table_with_no_wrong_replies(run, tmp_path):
    wb.load_dataset("shop_questions").drop(columns="gold_wrong").to_excel(tmp_path / "x.xlsx", index=False)
    names, _ = run(next(path for path in NOTEBOOKS if path.name.startswith("17_")), DATA="x.xlsx")
    assert list(names["planted"].reply == names["test"].target) == names["is_good"]


@taking("DOCUMENTS")
def test_a_lesson_on_a_pdf_and_a_word_file_says_that_it_needs_questions(path, run, tmp_path):
    assert "QUESTIONS" in run(path, DOCUMENTS=documents(tmp_path))[1]


@taking("DOCUMENTS")
def test_a_lesson_on_a_pdf_and_a_word_file_with_forty_questions(path, run, tmp_path):
    asked = [
        ("Who keeps hives", "Ann"),
        ("Zebras", "none"),
        ("Where are goats kept", "Marsk"),
        ("Goats", "7"),
    ]
    rows = [(f"{question} (case {n})?", answer) for n in range(100, 110) for question, answer in asked]
    pd.DataFrame(rows, columns=["Question", "Answer"]).to_excel(tmp_path / "mine.xlsx", index=False)
    names, said = run(path, DOCUMENTS=documents(tmp_path), QUESTIONS="mine.xlsx")
    assert "mine.xlsx" in said
    assert names["test"].input.iloc[0].startswith("Who keeps hives")
