import json
from datetime import date, datetime
from decimal import Decimal
from enum import Enum

import pandas as pd
import pytest
from pydantic import BaseModel, Field
from scripted import Scripted

import workbench as wb


class Line(BaseModel):
    item: str
    count: int


class Invoice(BaseModel):
    seller: str = Field(description="Who is to be paid")
    total: float
    due: date | None = None
    lines: list[Line] = []


PEN, INK = {"item": "pen", "count": 2}, {"item": "ink", "count": 1}
RECORDS = {
    "first bill": {"seller": "Acme", "total": 12.5, "lines": [PEN, INK]},
    "second bill": {"seller": "Bolt", "total": 3, "due": "2030-01-02"},
}
TABLE = pd.DataFrame({"input": list(RECORDS), "target": list(map(json.dumps, RECORDS.values()))})


def saying(records):
    """A model that gives the record of the last text in its prompt."""
    return Scripted(lambda text, _: json.dumps(records[max(records, key=text.rfind)]))


def run_of(model, table=TABLE, **options):
    return wb.evaluate(wb.extract(model, Invoice, **options), table, progress=False)


@pytest.mark.parametrize("write", [json.dumps, str, dict, Invoice.model_validate])
def test_a_perfect_extractor_scores_one_however_the_targets_are_written(write):
    run = run_of(saying(RECORDS), TABLE.assign(target=list(map(write, RECORDS.values()))))
    assert (run.metric, run.score) == ("fields", 1)
    assert run.table.reason.tolist() == ["", ""]
    assert [answer.value for answer in run.answers] == list(RECORDS.values())


def test_order_case_nulls_and_the_form_of_a_number_do_not_matter():
    said = {"first bill": {"lines": [INK, PEN], "due": None, "total": 12.50, "seller": "ACME"}}
    target = json.dumps(RECORDS["first bill"] | {"total": "12.50"})
    assert run_of(saying(said), TABLE.head(1).assign(target=target)).score == 1


def test_a_row_scores_f1_over_its_leaves_and_says_which_fields_slipped():
    said = {"seller": "Acme", "total": 99, "due": "2030-05-05", "lines": [PEN]}
    run = run_of(saying({"first bill": said}), TABLE.head(1))
    assert run.score == pytest.approx(2 * 3 / (5 + 6))
    slips = {"total is wrong", "due is extra", "lines.item is missing", "lines.count is missing"}
    assert set(run.table.reason[0].split("; ")) == slips
    fields = run.per_field()
    assert fields.loc["lines.item", ["wanted", "given", "precision", "recall"]].tolist() == [2, 1, 1, 0.5]
    assert fields.f1[["seller", "total", "due"]].tolist() == [1, 0, 0]


def test_a_comparison_finds_the_field_that_improved():
    records = {f"bill {n:02}": {"seller": f"S{n}", "total": n} for n in range(20)}
    table = pd.DataFrame({"input": list(records), "target": list(records.values())})
    wrong = {text: record | {"total": -1} for text, record in records.items()}
    pair = wb.compare(run_of(saying(wrong), table), run_of(saying(records), table))
    assert (pair.outcome, pair.difference) == ("better", 0.5)
    assert pair.per_field().outcome[:, "f1"].to_dict() == {"seller": "cannot tell", "total": "better"}


@pytest.mark.parametrize("reply", ['{"seller": "Acme"}', '{"seller": "A", "total": "lots"}', "No idea."])
def test_a_reply_that_breaks_the_schema_is_wrong_and_withholds_no_verdict(reply):
    run = run_of(Scripted(reply))
    assert (run.score, run.counts, run.pending) == (0, {"unparsed": 2}, {})
    assert "breaks the schema" in run.answers[0].notes[0]
    assert run.per_field().recall["seller"] == 0


def test_the_model_is_held_to_the_schema_and_told_its_fields():
    held = []
    model = Scripted(lambda text, sampling: held.append(sampling.schema) or '{"seller": "A", "total": 1}')
    solver = wb.extract(model, Invoice)
    solver("A bill")
    assert held[0]["required"] == ["seller", "total"]
    assert "- seller (string): Who is to be paid" in solver.preview("A bill").text
    assert (
        "- lines (array of object, optional)\n  - item (string)\n  - count (integer)"
        in solver.preview("A bill").text
    )


def test_an_example_is_shown_as_the_held_model_must_write_it():
    demos = pd.DataFrame({"input": ["A bill"], "target": ["{'total': '7', 'seller': 'Zoë'}"]})
    assert '{"seller": "Zoë", "total": 7}' in wb.extract(Scripted(), Invoice, demos=demos).preview("B").text


def test_a_schema_may_be_a_list_of_records():
    table = pd.DataFrame({"input": ["a", "b"], "target": [json.dumps([PEN, INK]), "[]"]})
    run = wb.evaluate(wb.extract(Scripted(json.dumps([INK])), list[Line]), table, progress=False)
    assert run.table.score.tolist() == pytest.approx([2 / 3, 0])


def test_several_columns_become_one_record_that_no_prompt_can_show():
    sheet = pd.DataFrame({"text": list(RECORDS), "seller": ["Acme", "Bolt"], "total": ["1", "3"], "due": ""})
    table = wb.read_examples(sheet, "text", ["seller", "total", "due"])
    assert json.loads(table.target[1]) == {"seller": "Bolt", "total": "3"}
    assert run_of(Scripted('{"seller": "Bolt", "total": 3}'), table).table.score.tolist() == [0, 1]
    with pytest.raises(wb.SetupError, match="seller"):
        run_of(Scripted(), table, prompt="{input} {seller}\n{target}")


def test_a_run_of_records_is_saved_and_exported(tmp_path):
    run = run_of(saying(RECORDS))
    assert wb.load_run(run.save(tmp_path / "run.json")).per_field().equals(run.per_field())
    written = pd.read_csv(run.export(tmp_path / "run.csv"))
    assert list(map(json.loads, written.answer)) == list(RECORDS.values())


@pytest.mark.parametrize("schema", [{"type": "text"}, {"name": "string"}, "Invoice", {"$ref": "#/nowhere"}])
def test_an_invalid_schema_is_refused(schema):
    with pytest.raises(wb.SetupError, match=r"The schema .*JSON Schema"):
        wb.extract(Scripted(), schema)


@pytest.mark.parametrize(
    ("target", "said"),
    [('{"seller": "Bolt"}', "'total' is a required.*Correct"), ("Bolt, 3", "not JSON. Write a record")],
)
def test_a_target_that_does_not_fit_names_its_row_before_any_call(target, said):
    model, table = Scripted(), TABLE.assign(target=[TABLE.target[0], target])
    with pytest.raises(wb.SetupError, match=f"Row 2 of the examples .'second bill'.*{said}"):
        run_of(model, table)
    with pytest.raises(wb.SetupError, match=f"Row 2 of the demonstrations.*{said}"):
        wb.extract(model, Invoice, demos=wb.selection.at_random(table, k=1))
    assert not model.asked


class Size(Enum):
    SMALL = "S"


class Order(BaseModel):
    price: Decimal = Field(alias="Price")
    at: datetime | None = None
    day: date | None = None
    size: Size = Size.SMALL
    paid: bool = False


@pytest.mark.parametrize(
    ("target", "reply"),
    [
        (Order(Price="12.50"), {"Price": "12.5"}),
        (Order(Price=1, at=datetime(2030, 1, 2, 9, 30)), {"Price": 1, "at": "2030-01-02T09:30:00Z"}),
        ({"Price": 1, "at": "2030-01-02T09:30:00Z"}, {"Price": 1, "at": "2030-01-02T09:30:00+00:00"}),
        ({"Price": 1, "day": pd.Timestamp("2030-01-02"), "at": pd.NaT}, {"Price": 1, "day": "2030-01-02"}),
        ({"Price": 1, "size": Size.SMALL}, {"Price": 1, "paid": False}),
    ],
)
def test_a_right_record_is_right_in_any_spelling_and_after_saving(target, reply, tmp_path):
    table = pd.DataFrame({"input": ["an order"], "target": [target]})
    run = wb.evaluate(wb.extract(Scripted(json.dumps(reply)), Order), table)
    saved = wb.load_run(run.save(tmp_path / "run.json"))
    assert run.score == run.rescore("exact").score == saved.rescore("fields").score == 1
    assert run.per_field().f1.min() == wb.compare(saved, run).items == 1


def test_fields_are_listed_though_their_names_stand_inside_other_words():
    schema = {"properties": {"age": {"type": "integer"}, "id": {"type": "string"}}}
    solver = wb.extract(Scripted(), schema, "Read the provided message: {input}\n{target}")
    assert "- age (integer" in solver.prompt.instruction
