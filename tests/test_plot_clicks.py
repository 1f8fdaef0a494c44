"""A click on a panel's plot opens the rows behind the mark."""

import pandas as pd
from panels import TICKETS, WAIT, cells, router, run, visible
from panels import errors as errors
from scripted import Scripted
from topics import PROMPT, by_topic, copier, notes

import workbench as wb
from workbench import widgets


def click(plot, trace, point=0):
    """Send what the browser sends for a point of the last trace that matches."""
    *_, marks = plot.figure.select_traces(trace)
    plot._handle_custom_msg({"clicked": marks.customdata[point]}, [])


def test_the_map_opens_a_row_and_those_under_it():
    pool = notes(13).assign(shop="<north>")
    panel = widgets.MapPanel(copier(), PROMPT, pool, embedder=by_topic)
    panel.wait(WAIT)
    click(panel.map, {"name": "ant"})
    assert "note 0 on topic 0" in panel.opened.value
    assert "note 12 on topic 0" in panel.opened.value
    assert "shop: &lt;north&gt;" in panel.opened.value


def test_a_vote_opens_its_misses_and_a_miss_becomes_the_question():
    questions = pd.DataFrame({"input": ["Two?", "Three?"], "target": ["2", "3"]})
    demos = pd.DataFrame({"input": ["One?"], "rationale": "Count.", "target": "1"})
    panel = widgets.ChainPanel(Scripted(" So.\nThe answer is 2."), questions, demos, samples=2)
    panel.plotter.start()
    panel.wait(WAIT)
    click(panel.curves, {"name": "tokens"}, point=1)
    assert cells(panel.missed) == [["Three?", "3", "2"]]
    panel.missed.selected = 0
    assert panel.item.input.value == "Three?"


def test_a_candidate_opens_its_code_and_a_tested_one_its_rows():
    panel = widgets.TunePanel(copier(cache=False), notes(), PROMPT, max_calls=300, embedder=by_topic)
    panel.runner.start()
    panel.wait(WAIT)
    view, result = panel.tuner.plot, panel.result
    click(view.plot, {"name": result.winner})
    assert view.rows.run is result.test_run
    untested = next(name for name in result.trials.candidate if name not in result.runs)
    click(view.plot, {"name": untested})
    assert "which was not tested" in visible(view)
    assert "wb.Prompt(" in visible(view)
    assert view.rows not in view.children


def test_a_cell_of_the_confusion_matrix_lists_its_rows():
    playground = wb.Playground(TICKETS, router())
    done, results = run(playground), playground.history.results
    assert results.confusion.plot.figure is None
    results.confusion.wanted.value = True
    click(results.confusion.plot, {"type": "bar"})
    assert {(target, answer) for _, target, answer, _ in cells(results.table)} == {("billing", "bug")}
    assert len(results.table.rows) == done.confusion().loc["billing", "bug"]
    results.confusion.all_button.click()
    assert len(results.table.rows) == len(done)
