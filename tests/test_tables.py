import csv
import datetime
import io
import json
import subprocess
import sys
import zipfile

import ipywidgets
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import assume, given
from hypothesis import strategies as st

from workbench.datasets import read_table
from workbench.datasets.readers import limits

ROWS = [
    ["Message", "Label"],
    ["Très bon café, “vraiment” – £3", "N/A"],
    ['He said "no"; twice', "None"],
    ["two\nlines", "007"],
    ["It’s fine", "TRUE"],
    ["no label", ""],
]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def delimited(rows, **form):
    text = io.StringIO()
    csv.writer(text, **form).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "dd/mm/yy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def upload(name, content):
    return {"name": name, "content": memoryview(content.encode() if isinstance(content, str) else content)}


def cells(table):
    return [list(table.columns), *table.to_numpy().tolist()]


CLEAN = delimited(ROWS)
FILES = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.encode("cp1252"),
    "unicode.txt": delimited(ROWS, delimiter="\t").encode("utf-16"),
    "no-bom.csv": CLEAN.encode("utf-16-le"),
    "mac.CSV": CLEAN.replace("\r\n", "\n").replace("\n", "\r"),
    "semicolons.csv": delimited(ROWS, delimiter=";"),
    "tabs.tsv": delimited(ROWS, delimiter="\t"),
    "declared.csv": "sep=;\r\n" + delimited(ROWS, delimiter=";"),
    "title.csv": "Tickets, March\n\n" + delimited(ROWS, delimiter=";"),
    "details.csv": "Exported by,Ann\nSource,Helpdesk\n" + CLEAN,
    "gaps.csv": delimited([[], ROWS[0], ["", ""], *ROWS[1:3], ["  "], *ROWS[3:], ["", ""]]),
    "spaces.csv": delimited([[" Message", "Label ", ""], *([*row, ""] for row in ROWS[1:])]),
    "joined.csv": delimited([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "clean.xlsx": workbook(data=ROWS),
    "title.xlsx": workbook(notes=[["Read me"]], data=[["Tickets"], [], *(["", *row] for row in ROWS)]),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}).encode("utf-8-sig"),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_table_reads_alike_from_a_path_and_an_upload(name, tmp_path):
    entry = upload(name, FILES[name])
    (tmp_path / name).write_bytes(entry["content"])
    assert cells(read_table(tmp_path / name)) == cells(read_table(entry)) == ROWS


def test_an_upload_widget_and_its_value():
    widget = ipywidgets.FileUpload()
    with pytest.raises(ValueError, match="holds 0 files"):
        read_table(widget)
    widget.value = (
        {**upload("a.csv", CLEAN), "type": "", "size": 1, "last_modified": datetime.datetime.now()},
    )
    assert cells(read_table(widget)) == cells(read_table(widget.value)) == ROWS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Text;Preis\na, b;1,5\nc, d;2,5\n", [["Text", "Preis"], ["a, b", "1,5"], ["c, d", "2,5"]]),
        ('text\tlabel\n"Good" film\tyes\n', [["text", "label"], ['"Good" film', "yes"]]),
        ('text\n"a, b"\nc; d\ne\n', [["text"], ["a, b"], ["c; d"], ["e"]]),
        ("text,label\n€5,a\n", [["text", "label"], ["€5", "a"]]),
        (",text\n0,a\n1,b\n", [["column 1", "text"], ["0", "a"], ["1", "b"]]),
        ("text,label,note\na,b\n", [["text", "label", "note"], ["a", "b", ""]]),
        (
            "Betreff,Art\n\nWo?,question\nWas?,question\n",
            [["Betreff", "Art"], ["Wo?", "question"], ["Was?", "question"]],
        ),
        ("Stand:,Mai\n\nSatz,Art\na,b\n", [["Satz", "Art"], ["a", "b"]]),
        ("Feedback\n\nSatz,Art\na,b\nc,d\n", [["Satz", "Art"], ["a", "b"], ["c", "d"]]),
    ],
)
def test_awkward_but_clear_files(text, rows):
    assert cells(read_table(upload("a.csv", text))) == rows


def test_a_cell_may_hold_a_document():
    assert read_table(upload("a.csv", "text,label\n" + "word " * 60_000 + "end,b"))["label"].tolist() == ["b"]


def test_typed_values_become_what_a_person_sees():
    values = [7, 0.1 + 0.2, True, datetime.datetime(2024, 1, 2), None, 12345678901234]
    book = workbook(data=[list("abcdef"), values])
    assert cells(read_table(upload("a.xlsx", book)))[1] == [
        "7",
        "0.3",
        "TRUE",
        "2024-01-02",
        "",
        "12345678901234",
    ]
    frame = pd.DataFrame({0: [1, None], "b": ["N/A", None], "c": [[1], {"é": 2}]}, index=[5, 5])
    assert cells(read_table(frame)) == [["0", "b", "c"], ["1", "N/A", "[1]"], ["", "", '{"é": 2}']]
    record = '{"a": true, "b": null, "c": {"d": [1]}}'
    assert cells(read_table(upload("a.jsonl", record)))[1] == ["true", "", '{"d": [1]}']


def test_sheets():
    book = upload("a.xlsx", workbook(Train=ROWS, Test=ROWS[:2]))
    assert cells(read_table(book, sheet="test")) == cells(read_table(book, sheet=1)) == ROWS[:2]
    with pytest.raises(ValueError, match=r"several sheets with a table: Train, Test\. Pass sheet="):
        read_table(book)
    with pytest.raises(ValueError, match=r"No sheet 'Dev' in a\.xlsx\. It has: Train, Test"):
        read_table(book, sheet="Dev")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "text,label\n", "empty"),
        ("a.json", "[]", "empty"),
        ("a.xlsx", workbook(data=[]), "empty"),
        ("a.csv", "text,label\na,b\nc, d,e\n", "Row 3 .* 3 cell.*header has 2.*quotes"),
        ("a.csv", "text,label\na, b,c\nd, e,f\n", "Row 2 .* 3 cell"),
        ("a.csv", "Satz,Art\na, b,c\nd, e,f\n", "Row 2 .* 3 cell"),
        ("a.csv", "text\nhi, there\nwell, yes\nno, sir\n", "Row 2 .* 2 cell"),
        ("a.csv", "text,label\na,b\nbroken\nline,c\n", "Row 3 .* 1 cell"),
        ("a.csv", 'text,label\n"open,b\nc,d\n', "Row 2 .* quote"),
        ("a.csv", "text,label,label \na,b,c\n", "2 columns called 'label'"),
        ("a.csv", "I loved this film,good\nSo dull,bad\nGreat fun,good\n", "no header"),
        ("a.csv", "```\ntext\na\n```", "code fence"),
        ("a.csv", bytes(range(256)) * 4, "CSV UTF-8"),
        ("a.jsonl", '{"a": 1}\n{"a": }', "line 2"),
        ("a.json", '[{"a": 1, "a": 2}]', "'a' twice"),
        ("a.json", "[1, 2]", "Record 1 .* not an object"),
        ("a.json", "[" * 100_000, "JSON"),
        ("a.xlsx", CLEAN, "not an xlsx"),
        ("a.pdf", "%PDF", r"Save it as one of: \.csv"),
        (
            "a.xlsx",
            workbook(data={0: ["a"], 1_000_000: [None] * 16_000 + ["stray"]}),
            "limit is 10,000,000 cells",
        ),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_refusal_names_its_cause(name, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(upload(name, content))


def test_a_missing_file_and_a_wrong_kind_of_source(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"No file .*nothing\.csv"):
        read_table(tmp_path / "nothing.csv")
    with pytest.raises(TypeError, match="Pass a path"):
        read_table(7)


def test_size_is_refused_before_reading(tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit is 100 MB"):
        read_table(tmp_path / "big.csv")
    monkeypatch.setattr(limits, "MAX_UNZIPPED_BYTES", 1_000_000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    with pytest.raises(ValueError, match="unzips to 2 MB"):
        read_table(tmp_path / "big.xlsx")


CELLS = st.text('ab1 ,;|\t"\né中🙂', max_size=8).map(lambda text: f"x{text}x")


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_what_a_csv_writer_writes_reads_back(rows, separator):
    # Such a cell is just what two stray quotes make of two rows.
    assume(separator != "\t" or not any("\t" in cell and "\n" in cell for row in rows for cell in row))
    rows = [["text", "label"], *rows]
    assert cells(read_table(upload("a.csv", delimited(rows, delimiter=separator)))) == rows


def test_file_libraries_load_only_when_needed():
    lazy = {"pooch", "python_calamine", "chardet", "openpyxl"}
    code = f"import sys, workbench.datasets; print({lazy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
