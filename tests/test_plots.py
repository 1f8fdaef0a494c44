"""What the figures hold: their values, their hovers, labels with room, and text that stays text."""

import base64
import html
import itertools
import json
import pickle
import random
import re
import shutil
import struct
from pathlib import Path

import nbformat
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go
import pytest
from scripted import Scripted

import workbench as wb
from notebooks.record import BROWSERS, NOTEBOOKS, illustrate
from workbench.plots.chart import MIME
from workbench.plots.spacing import SIZE, Frame
from workbench.plots.words import pixels
from workbench.training.core.progress import Training
from workbench.tuning.plots import quality_and_tokens

ODD = ["<i>$x$</i>", '<a href="x">%{y} &amp; $$</a>']
TESTED = ["run", "score", "low", "high", "tokens", "outcome"]


def first(right, name=None, items=20):
    """A run that gets its first few items right."""
    table = pd.DataFrame({"input": [f"item {n}" for n in range(items)], "target": "yes"})
    model = Scripted(lambda text, _: "yes" if int(re.findall(r"\d+", text)[0]) < right else "no")
    return wb.evaluate(wb.answer(model, "Say: {input}"), table, name=name or f"first {right}")


def answering(pairs, name="run"):
    """A run of these (target, answer) pairs."""
    table = pd.DataFrame({"input": [f"item {n}" for n in range(len(pairs))], "target": [t for t, _ in pairs]})
    return wb.evaluate(lambda item: wb.Answer(pairs[int(item["input"][5:])][1]), table, name=name)


def search(points, name="candidate"):
    rows = [(f"{name} {n}", 16, score, 0.0, 1.0, tokens, name) for n, (tokens, score) in enumerate(points, 1)]
    trials = pd.DataFrame(
        rows, columns=["candidate", "items", "score", "low", "high", "tokens", "instruction"]
    )
    return quality_and_tokens(
        trials, pd.DataFrame([(f"{name} 1", 0.5, 0.4, 0.6, 9, "")], columns=TESTED), True
    )


def notes(figure):
    return " | ".join(note.text.replace("<br>", " ") for note in figure.layout.annotations)


def test_a_comparison_draws_each_score_and_each_difference_on_its_interval():
    change = wb.compare(first(2), first(14))
    figure = change.plot()
    assert isinstance(figure, go.Figure)
    assert [mark.x[0] for mark in figure.data] == pytest.approx([10, 70, 60])
    gain = figure.data[-1]
    ends = (gain.x[0] - gain.error_x.arrayminus[0], gain.x[0] + gain.error_x.array[0])
    assert ends == pytest.approx([100 * end for end in change.interval])


def test_a_comparison_has_the_prompt_and_the_flipped_items_behind_its_marks():
    before, _, gain = wb.compare(first(4), first(3)).plot().data
    assert "Say: item 0" in before.hovertext[0]
    assert "worse: item 3" in gain.hovertext[0]


def test_cannot_tell_beside_an_interval_without_zero_says_why():
    alone = wb.compare(first(2), first(7))
    assert alone.interval[0] > 0
    assert "cannot tell* (p = 0.062)" in notes(alone.plot())
    assert "it is approximate. The verdict follows the test" in notes(alone.plot())


def test_the_reason_is_the_correction_where_several_runs_were_tried():
    several = wb.compare([first(18), first(12), first(17), first(4)])
    assert several[0].interval[1] < 0
    assert "not corrected for trying several runs" in notes(several.plot())
    assert "(Holm)" in notes(several[0].plot())
    assert "*" not in notes(several[1].plot())


def test_long_names_that_differ_at_one_end_stay_apart():
    names = [f"{'the nearest examples and a long instruction, ' * 4}draw {n}" for n in (1, 2)]
    ticks = wb.compare(first(2, names[0]), first(3, names[1])).plot().layout.yaxis.ticktext
    assert [tick[-1] for tick in ticks] == ["1", "2"]
    assert [tick.count("<br>") for tick in ticks] == [1, 1]


def test_a_confusion_cell_has_its_count_its_place_and_its_items():
    run = answering([("cat", "cat"), ("dog", "cat"), ("dog", "dog"), ("dog", "Cat")])
    right, wrong = run.plot_confusion().data
    assert right.text == ("1", "1")
    assert (wrong.x, round(wrong.base[0] + 0.5), wrong.text) == ((0,), 1, ("2",))
    assert "• item 1<br>• item 3" in wrong.hovertext[0]


@pytest.mark.parametrize(("labels", "named"), [(3, 3), (77, 77), (400, 100)])
def test_each_label_that_a_confusion_plot_names_has_a_line_of_its_own(labels, named):
    figure = answering([(f"intent_{n}", f"intent_{n * 7 % labels}") for n in range(labels)]).plot_confusion()
    layout = figure.layout
    assert len(layout.xaxis.ticktext) == len(layout.yaxis.ticktext) == named
    assert (layout.height - layout.margin.t - layout.margin.b) / named > layout.yaxis.tickfont.size
    assert len(figure.to_json()) < 200_000


def test_candidates_at_one_spot_share_a_label_and_name_each_other():
    figure = search([(100, 0.8), (101, 0.8), (400, 0.3), (100, 0.801)])
    assert notes(figure).startswith("1, 2, 4 | 3 |")
    winner = next(figure.select_traces({"name": "candidate 1"}))
    assert "Also here:<br>• 2. candidate 2<br>• 4. candidate 4" in winner.hovertext[0]


@pytest.mark.parametrize("seed", range(10))
def test_no_two_labels_overlap_however_the_points_crowd(seed):
    dice = random.Random(seed)
    points = [(dice.gauss(200, 10 + 5 * seed), dice.gauss(150, 20)) for _ in range(40)]
    placed = Frame((0, 400), (0, 300), 400, 300).labels([(p, str(n)) for n, p in enumerate(points)], points)
    boxes = [(note["x"] + note["ax"], note["y"] - note["ay"], pixels(note["text"]) / 2) for note in placed]
    assert len(placed) >= 10
    for (x, y, half), (a, b, other) in itertools.combinations(boxes, 2):
        assert abs(x - a) >= half + other or abs(y - b) >= SIZE


def test_a_long_training_is_drawn_as_means_of_its_steps():
    [curve] = Training("LoRA", 800, (1.0, 3.0) * 400).plot().data
    assert curve.y == (2.0,) * 400
    assert "Steps 3 to 4" in curve.hovertext[1]


def every_plot(text):
    table = pd.DataFrame({text: [1.0], "y": [2.0], "name": [text]}, pd.Index([text], name=text))
    curve = pd.DataFrame([{"samples": 1, "score": 1, "low": 0, "high": 1, "tokens": 9, "recorded": False}])
    return [
        wb.compare(first(1, text, 2), first(2, "other", 2)).plot(),
        answering([(text, "other"), ("other", text)], text).plot_confusion(),
        wb.reasoning.plot_voting(curve.assign(missed=[[(text, "1", "2")]])),
        search([(1, 0.5), (1, 0.5)], text),
        Training(text, 2, (2.0, 1.0)).plot(),
        wb.plots.bars(table, text),
        wb.plots.line([1, 2], text, text),
        wb.plots.scatter(table, text, "y", "name"),
    ]


@pytest.mark.parametrize("text", ODD)
def test_text_stays_text_in_every_plot(text):
    for figure in every_plot(text):
        figure.update_traces(customdata=None)  # which is never drawn
        drawn = json.dumps(figure.as_shown(), ensure_ascii=False)
        assert not re.search(r"<i>|<a |\$|%\{", drawn), figure
        assert json.dumps(text)[1:-1] in html.unescape(drawn.replace("<br>", " ")), figure


def test_a_notebook_gets_a_figures_data_and_one_line():
    for figure in every_plot("word"):
        bundle = figure._repr_mimebundle_()
        assert set(bundle) == {MIME, "text/plain"}
        assert len(bundle["text/plain"]) < 100
        assert len(json.dumps(bundle)) < 10_000
        assert "http" not in json.dumps(bundle)


def test_a_figure_can_be_changed_and_copied_as_any_of_plotlys():
    figure = wb.plots.line([3, 1]).update_layout(title="Mine")
    assert pickle.loads(pickle.dumps(figure)).as_shown() == figure.as_shown()
    assert px.bar(y=[1], template=wb.plots.TEMPLATE).data[0].marker.color == "#0072B2"


def test_a_tables_plots_draw_its_numbers():
    table = pd.DataFrame({"raw": [0.1, 0.4], "calibrated": [0.2, 0.3], "word": ["a", "b"]})
    assert [(bar.name, bar.y) for bar in wb.plots.bars(table).data] == [
        ("raw", (0.1, 0.4)),
        ("calibrated", (0.2, 0.3)),
    ]
    assert "word b" in wb.plots.scatter(table, "raw", "calibrated", "word").data[0].hovertext[1]
    with pytest.raises(wb.SetupError, match=r"'word' cannot be drawn here\. Choose from: raw, calibrated"):
        wb.plots.scatter(table, "raw", "word")
    with pytest.raises(wb.SetupError, match="no numbers"):
        wb.plots.bars(table[["word"]])


def test_nothing_needs_matplotlib():
    root = Path(wb.__file__).parent.parent
    folders = ("workbench", "benchmarks", "notebooks", "tests")
    files = [path for name in folders for path in (root / name).rglob("*.py") if not path.samefile(__file__)]
    files += [root / "pyproject.toml", root / "environment.yml"]
    assert not [path for path in files if "matplotlib" in path.read_text(encoding="utf-8")]
    cells = [cell.source for path in NOTEBOOKS for cell in nbformat.read(path, as_version=4).cells]
    through_pandas = r"\.plot\.|\.plot\([^)]*=|\.hist\("
    assert not [cell for cell in cells if re.search(f"matplotlib|{through_pandas}", cell)]


@pytest.mark.skipif(not any(map(shutil.which, BROWSERS)), reason="No browser on PATH")
def test_a_saved_lesson_gets_a_picture_beside_each_figure():
    output = nbformat.v4.new_output("display_data", wb.plots.line([3, 1])._repr_mimebundle_())
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])
    [saved] = illustrate(notebook).cells[0].outputs
    picture, layout = base64.b64decode(saved.data["image/png"]), saved.data[MIME]["layout"]
    assert struct.unpack(">II", picture[16:24]) == (layout["width"], layout["height"])
