"""Which rows the Playground scores, and which table its results belong to."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from panels import TICKETS, WAIT, cells, correct, rate, router, run, upload, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench.widgets.core import data

OTHERS = TICKETS.assign(input="another " + TICKETS.input)
RELABELLED = TICKETS.assign(target=["bug", "billing"] * 20)
CLAIMS = pd.DataFrame(
    [(f"premise {n}", f"claim {k}", "ab"[k % 2]) for n in range(20) for k in range(3)],
    columns=["input", "claim", "target"],
)


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([TICKETS] * 3),
        pd.concat([TICKETS, TICKETS.assign(input=TICKETS.input.str.upper())]).assign(id=range(80)),
    ],
)
def test_the_items_are_different_ones(table):
    playground = wb.Playground(table, router(), items=20)
    assert run(playground).examples.input.str.lower().nunique() == 20
    assert "30 items to score" in visible(playground)
    playground.items.value = 50
    assert len(run(playground)) == 30
    assert playground.versions[-1].complete


def test_copies_with_other_targets_are_named():
    table = pd.concat([TICKETS, RELABELLED.head(1)])
    playground = wb.Playground(table, router(), demos=OTHERS)
    assert "The copies of 1 item have different targets" in visible(playground)


@pytest.mark.parametrize(
    ("prompt", "items"),
    [
        (wb.Prompt("{input} {claim}"), 45),
        (wb.Prompt("{input}", "Does {claim} follow?"), 45),
        (wb.Prompt(), 15),
    ],
)
def test_an_item_is_all_that_the_prompt_shows(prompt, items):
    assert len(run(wb.Playground(CLAIMS, Scripted("a"), prompt=prompt))) == items


def test_the_first_items_vary_in_their_input_whatever_the_order_of_rows():
    first, second = (data.part("t", table).items for table in (CLAIMS, CLAIMS[::-1]))
    assert first.input.head(15).is_unique
    assert first.equals(second)


def test_rows_that_share_an_input_are_rated_and_corrected_apart():
    playground = wb.Playground(
        CLAIMS.assign(target=["a"] * 57 + ["b"] * 3), Scripted("a"), prompt="{input} {claim}"
    )
    position = list(run(playground).examples.target).index("a")
    rate(playground, position, True)
    correct(playground, position, "b")
    assert playground.history.results.ratings.count(True) == 1
    assert list(playground.examples.target).count("b") == 4


@pytest.mark.parametrize("blank", ["", None])
@pytest.mark.parametrize("own_pool", [False, True])
def test_rows_without_a_target_are_neither_scored_nor_shown_as_examples(blank, own_pool):
    def holed(table):
        return table.assign(target=table.target.mask(table.index % 5 == 0, blank))

    playground = wb.Playground(holed(TICKETS), router(), demos=holed(OTHERS) if own_pool else None, shots=8)
    assert set(playground._data.pool.target) == {"billing", "bug"}
    assert "8 of them without a target" in visible(playground)
    assert [result.score for result in run(playground).results].count(None) == 8
    playground.items.value = 20
    assert None not in [result.score for result in run(playground).results]


@pytest.mark.parametrize("table", [OTHERS, RELABELLED])
def test_another_table_starts_without_results(table):
    run(wb.Playground(TICKETS, router()))
    later = wb.Playground(table, router())
    assert later.history.results.run is None
    assert cells(later.history.listing)[0][2] == "another table"
    run(later)
    assert later.history.before.value is None
    later.history.shown.value = 1
    assert "v1 ran on another table, not on the data that is chosen" in visible(later.history)


def test_the_same_rows_in_another_order_keep_their_results():
    run(wb.Playground(TICKETS, router()))
    assert wb.Playground(TICKETS[::-1][["target", "input"]], router()).history.results.run.name == "v1"


@pytest.mark.parametrize("format", [1, 2, 3])
def test_a_version_of_any_format_belongs_to_its_rows(format, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / f"formats/playground-{format}", tmp_path / "kept")
    assert wb.Playground(TICKETS, router(), folder=folder).history.results.run.name == "v1"
    assert wb.Playground(OTHERS, router(), folder=folder).history.results.run is None


def test_results_grid_and_recipe_stay_with_their_sheet(errors):
    with pd.ExcelWriter(book := io.BytesIO(), engine="xlsxwriter") as writer:
        TICKETS.to_excel(writer, sheet_name="May", index=False)
        OTHERS.to_excel(writer, sheet_name="June", index=False)
    playground = wb.Playground(TICKETS, router())
    upload(playground, "t.xlsx", book.getvalue())
    errors.take()
    playground.data_picker.sheet.value = "May"
    playground.history.tabs.selected_index = 3
    playground.tuner._source = lambda: (*playground._plan().to_tune()[:3], {"embedder": False})
    for part in (playground.grid, playground.tuner):
        part.runner.start_button.click()
        playground.wait(WAIT)

    def on_offer():
        shown = playground.history.results.run is not None
        return [shown, "wb-matrix" in visible(playground.grid), "load_recipe" in visible(playground.tuner)]

    assert on_offer() == [True, True, True]
    playground.data_picker.sheet.value = "June"
    assert on_offer() == [False, False, False]
    playground.data_picker.sheet.value = "May"
    assert on_offer() == [True, True, True]
