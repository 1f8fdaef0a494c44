"""Targets and columns, in tables as people keep them."""

import io
import warnings

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from test_tables import cells, upload, workbook

import workbench as wb
from workbench.datasets import guess_columns, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def targets(typed, separator=";", **options):
    rows = "".join(f'Sum {n}?{separator}"{cell}"\n' for n, cell in enumerate(typed))
    return wb.read_examples(upload("a.csv", f"question{separator}answer\n{rows}"), **options).target.tolist()


def sheet(write):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        write(book, book.add_worksheet())
    return upload("a.xlsx", content.getvalue())


@pytest.mark.parametrize(
    ("typed", "separator", "read"),
    [
        (["0,125", "3", "1,250"], ";", ["0.125", "3", "1.250"]),
        (["1.250,75 €", "-2,5", "2.400", "N/A"], ";", ["1250.75 €", "-2.5", "2400", "N/A"]),
        (["2,5", "1 250,5"], ",", ["2.5", "1250.5"]),
        (["(2,5)", "7", "40-"], ";", ["-2.5", "7", "-40"]),
        (["1,125E-02", ",125", "kr 3,125", "2,5"], ";", ["1.125E-02", ".125", "kr 3.125", "2.5"]),
        (["2,125 Kilometer pro Stunde", "3,5"], ";", ["2.125 Kilometer pro Stunde", "3.5"]),
        (["0.5", "1,250"], ";", ["0.5", "1,250"]),
        (["1,250", "007"], ",", ["1,250", "007"]),
        (["1,2", "1,2,3", "4"], ";", ["1,2", "1,2,3", "4"]),
        (["4", "#DIV/0!", "#N/A", "#WERT!", "N/A", "#1"], ",", ["4", "", "", "", "N/A", "#1"]),
        (["1.0", "1", "0", "1.0", "-2.00", "-2"], ",", ["1", "1", "0", "1", "-2", "-2"]),
        (["1.1", "1.10", "007", "7", "TRUE"], ",", ["1.1", "1.10", "007", "7", "TRUE"]),
    ],
)
def test_a_target_has_the_value_that_was_meant(typed, separator, read):
    assert targets(typed, separator) == read


@pytest.mark.parametrize("typed", [["1,250", "3"], ["2.400", "3"], ["1,250", "0.5", "0,5"]])
def test_a_number_that_reads_two_ways_asks_for_the_decimal_mark(typed):
    with pytest.raises(ValueError, match=r'data row 1 .* decimal=","'):
        targets(typed)


def test_the_decimal_mark_can_be_named():
    assert targets(["1,250", "2.400"], decimal=",") == ["1.250", "2400"]


def test_a_table_that_is_read_in_two_steps_still_knows_its_separator():
    with pytest.raises(ValueError, match="decimal="):
        wb.read_examples(read_table(upload("a.csv", "text;label\nHow many?;1.250\n")), "text", "label")


def test_a_cell_is_right_for_the_reply_that_it_shows():
    shown = {"25%": (0.25, "0%"), "33.3%": (1 / 3, "0.0%"), "7%": (0.07, "0.00%"), "007": (7, "000")}

    def write(book, page):
        page.write_row(0, 0, ["input", "target"])
        for row, (text, (value, code)) in enumerate(shown.items(), 1):
            page.write_string(row, 0, text)
            page.write(row, 1, value, book.add_format({"num_format": code}))

    examples = wb.read_examples(sheet(write))
    assert examples.target.tolist() == list(shown)
    assert wb.evaluate(lambda item: item["input"], examples, "number", progress=False).score == 1


def test_an_error_in_a_workbook_is_no_target_and_a_calculated_formula_is_one():
    def write(book, page):
        page.write_column(0, 0, ["input", "One by zero?", "Two by one?"])
        page.write(0, 1, "target")
        page.write_formula(1, 1, "=1/0", None, "#DIV/0!")
        page.write_formula(2, 1, "=2/1", None, 2)

    assert wb.read_examples(sheet(write)).target.tolist() == ["", "2"]


def test_formulas_that_were_never_calculated_are_refused():
    rows = [["question", "answer"], ["Two and two?", "=2+2"], ["Three and one?", "=3+1"]]
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    for saved in (content.getvalue(), workbook(data=rows)):
        with pytest.raises(ValueError, match=r"'answer' .* never calculated, such as =2\+2"):
            wb.read_examples(upload("a.xlsx", saved))


def test_merged_cells_above_the_header_and_down_a_column():
    def write(book, page):
        page.merge_range("A1:B1", "Input")
        page.merge_range("C1:D1", "Expected")
        page.write_row(1, 0, ["Ref", "Message", "Team", "Note"])
        page.write_row(2, 0, ["a1", "I paid twice", "", "urgent"])
        page.write_row(3, 0, ["a2", "Send the invoice", "", ""])
        page.merge_range("C3:C4", "billing")

    assert cells(read_table(sheet(write))) == [
        ["Ref", "Message", "Team", "Note"],
        ["a1", "I paid twice", "billing", "urgent"],
        ["a2", "Send the invoice", "billing", ""],
    ]


def test_a_merged_header_that_was_saved_as_csv():
    text = "Input,,Expected,\nid,question,answer,note\n1,Why?,So,x\n2,How?,Thus,y\n"
    assert wb.read_examples(upload("a.csv", text)).input.tolist() == ["Why?", "How?"]


TEXTS, LABELS = (
    ["It came too late", "I paid for it twice", "It is in two pieces", "Thanks a lot"],
    list("abab"),
)


@pytest.mark.parametrize(
    ("columns", "guess"),
    [
        ({"text": TEXTS, "label_confidence": list("1122"), "intent": LABELS}, ("text", "intent")),
        ({"text": TEXTS, "label_confidence": list("1122")}, ("text", None)),
        ({"text": TEXTS, "answer_length": list("1122"), "team": LABELS}, ("text", None)),
        ({"text": TEXTS, "prediction": LABELS}, ("text", None)),
        ({"id": list("1234"), "label": LABELS}, (None, "label")),
        ({"caseId": list("wxyz"), "label": LABELS}, (None, "label")),
        ({"Ticket": ["T-1", "T-2", "T-3", "T-4"], "Summary": TEXTS, "label": LABELS}, ("Summary", "label")),
        ({"system_prompt": TEXTS[:1] * 4, "user_prompt": TEXTS, "label": LABELS}, ("user_prompt", "label")),
    ],
)
def test_an_id_or_a_remark_on_a_label_is_not_guessed(columns, guess):
    assert guess_columns(pd.DataFrame(columns)) == guess


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        (["input", "output", "expected_output"], "expected_output"),
        (["question", "answer", "ground_truth"], "ground_truth"),
        (["Question", "Answer", "Correct answer"], "Correct answer"),
        (["text", "label", "True label"], "True label"),
        (["input", "expected", "target"], "target"),
        (["user_input", "response", "reference"], None),
    ],
)
def test_a_models_earlier_answer_is_not_taken_for_the_target(columns, target):
    assert guess_columns(pd.DataFrame(dict.fromkeys(columns, TEXTS)))[1] == target


def test_the_answer_is_hidden_in_any_letter_case():
    table = pd.DataFrame({"Input": TEXTS, "Target": LABELS, "Gold_answer": LABELS})
    assert list(wb.read_examples(table)) == ["input", "target", "gold_answer"]
    assert list(wb.read_examples(table, target=False)) == ["input", "gold_target", "gold_answer"]


def test_rows_with_a_blank_load_unscored():
    examples = wb.read_examples(pd.DataFrame({"text": [*TEXTS[:3], ""], "label": ["a", None, "a", "b"]}))
    assert examples.target.tolist() == ["a", "", "a", ""]
    assert wb.evaluate(lambda item: "a", examples, progress=False).score == 1


@pytest.mark.parametrize("check", ["icontains:hola", "is-json", "similar(0.8):Hi", "llm-rubric: is polite"])
def test_promptfoo_assertions_are_not_targets(check):
    with pytest.raises(ValueError, match="promptfoo assertions"):
        wb.read_examples(upload("a.csv", f"text,__expected\nBye,Adiós\nHello,{check}\n"))


def test_a_plain_promptfoo_expectation_is_a_target():
    with warnings.catch_warnings(action="error"):
        assert wb.read_examples(upload("a.csv", "text,__expected\nBye,Adiós\n")).target.tolist() == ["Adiós"]
