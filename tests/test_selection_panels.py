"""The map, the order panel and the labelling panel, driven as the browser would drive them."""

import json
import math
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from panels import WAIT, cells, held, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench import selection
from workbench.models import cache, scope
from workbench.widgets import LabellingPanel, MapPanel, OrderPanel
from workbench.widgets.core import panel
from workbench.widgets.lessons.map_panel import VOTE_K
from workbench.widgets.store.label_file import LabelFile

PROMPT = wb.Prompt("In: {input}\nOut: {target}")
POOL = pd.DataFrame({"input": [f"at {9 * n}" for n in range(40)], "target": ["up"] * 20 + ["down"] * 20})
QUERIES = pd.DataFrame({"input": ["at 50", "at 250"], "target": ["up", "down"]})
PICKS = pd.DataFrame({"shop": "north", "input": ["one", "two", "three"]}, index=[7, 3, 5])


def compass(texts):
    """A text's number is its angle."""
    angles = np.radians([int((re.findall(r"\d+", text) or [0])[0]) for text in texts])
    return np.column_stack([np.cos(angles), np.sin(angles)])


def copycat(**options):
    """It likes the last demonstration's label, and "up" if the item says so."""

    def score(text, label):
        last = re.findall(r"Out: (\w+)", text)[-1:]
        return -3 + math.log(3) * (last == [label.strip()]) + ("rise" in text and label == " up")

    return Scripted(score=score, **options)


def done(made):
    made.wait(WAIT)
    return made


def a_map(model=None, **options):
    given = {"prompt": PROMPT, "pool": POOL, "queries": QUERIES, "embedder": compass} | options
    return MapPanel(model or copycat(), **given)


def lit(made):
    return [done(made).map.points[at][-1] for at in done(made).map.chosen]


def test_the_map_opens_with_one_call_and_shows_what_was_sent():
    made = done(a_map(model := copycat()))
    assert lit(made) == list(made.chosen.input) == ["at 36", "at 63", "at 45", "at 54"]
    assert model.asked == [made.pane.preview.text] and "up ✓" in made.view.value
    assert made.map.legend == ["down", "up"] and "100% of the variance" in visible(made)
    distances = np.linalg.norm(np.array([point[:2] for point in made.map.points]) - made.map.query, axis=1)
    assert distances.argmin() == 6
    made.query.next.click()
    assert done(made).view.answer.value == "down"
    made.editor.instruction.value = "They rise."
    assert done(made).pane.preview.text == model.asked[-1] and model.asked[-1].startswith("They rise.")


@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("random", selection.at_random(POOL, 3)),
        ("balanced", selection.balanced(POOL, 3)),
        ("MMR", selection.mmr(POOL, 3, embedder=compass)),
        ("clusters", selection.clusters(POOL, 3, embedder=compass)),
        (VOTE_K, selection.nearest(selection.vote_k(POOL, 18, embedder=compass), 3, embedder=compass)),
        ("last", lambda item: POOL.tail(3)),
    ],
)
def test_the_map_lights_what_the_library_chooses_and_embeds_each_text_once(name, selector):
    embedded = []
    made = a_map(
        embedder=lambda texts: embedded.extend(texts) or compass(texts),
        selectors={"last": lambda pool, k: lambda item: pool.tail(k)},
    )
    made.selector.value, made.k.value, made.query.input.value = name, 3, "at 100"
    assert lit(made) == list(selector({"input": "at 100"}).input)
    assert len(embedded) == len(set(embedded)) and "✓" not in made.view.value
    assert made.solver("at 100").probs == made.view.answer.probs


def test_the_slider_steps_through_the_picks():
    made = a_map()
    for n in (2, 7):
        made.picks.value = n
        picks = list(selection.vote_k(POOL, n, embedder=compass).input)
        assert set(lit(made)) <= set(picks) and made.selector.value == VOTE_K
        assert [POOL.input[at] for at in made.map.picks] == picks
        assert ("only 2 usable" in visible(made)) == (n == 2)
    made.selector.value = "nearest"
    assert done(made).map.picks == []


def test_odd_pools_and_queries():
    made = a_map(pool=pd.concat([POOL, POOL, POOL.assign(input=" ")]), queries=None)
    assert "at 0" not in lit(made) and len(made.map.points) == 40 and "left out" in visible(made)
    made.query.input.value = " "
    assert not lit(made) and "Type a query" in made.view.value and made.pane.preview is None
    assert lit(a_map(pool=POOL.head(1))) == ["at 0"] and lit(a_map(k=0)) == []
    many = done(a_map(pool=POOL.assign(target=[f"l{n % 15}" for n in range(40)])))
    assert len(many.map.legend) == 10 and many.map.legend[-1] == "6 other labels"


def test_errors_show_until_they_are_mended(errors):
    made = done(a_map(selectors={"odd": lambda pool, k: lambda item: [1]}))
    made.selector.value = "odd"
    assert not lit(made) and "'odd' gave list" in made.chooser.notice.text and made.view.answer is None
    made.selector.value, made.editor.template.value = "MMR", "{inptu}"
    assert lit(made) and "{inptu}" in done(made).runner.notice.text and errors.take()
    made.editor.template.value = "{input}"
    assert "wb-error" not in visible(done(made)) and made.view.answer
    errors.take()


def test_the_embedder_and_the_model_each_ask_before_a_download():
    def needing(name, function, have):
        def call(*arguments):
            if not (have or scope.current().downloads):
                raise wb.DownloadNeeded(f"It needs {name}.")
            have.append(name)
            return function(*arguments)

        return call

    made = a_map(Scripted(score=needing("a model", lambda *_: -1, [])), embedder=needing("E", compass, []))
    assert "It needs E." in visible(done(made))
    made.chooser.download_button.click()
    assert lit(made) and "It needs a model." in visible(made) and "It needs E." not in visible(made)
    made.runner.download_button.click()
    assert done(made).view.answer and "It needs" not in visible(made)


def test_a_change_or_a_new_run_of_the_cell_ends_the_call_in_hand(monkeypatch):
    model, waiting, release = held(after=0)
    monkeypatch.setattr(panel, "_origin", lambda: ("cell", "first"))
    old = a_map(model, labels=["bug", "other"])
    assert waiting.wait(WAIT)
    waiting.clear()
    old.editor.instruction.value = "Newer."
    assert waiting.wait(WAIT) and "Newer." in str(model.asked[-1])
    monkeypatch.setattr(panel, "_origin", lambda: ("cell", "second"))
    a_map()
    assert "Stopped" in visible(done(old)) and old.view.answer is None
    release.set()
    old.runner.start_button.click()
    assert done(old).view.answer.value == "bug"


@pytest.mark.parametrize("make", [a_map, lambda model: OrderPanel(model, PROMPT, POOL[18:22], QUERIES)])
def test_opening_again_repeats_the_calls_and_a_recording_says_so(make, monkeypatch):
    done(make(model := copycat()))
    calls, lookup = len(model.asked), cache.lookup
    monkeypatch.setattr(cache, "lookup", lambda key: (found := lookup(key)) and (found[0], "recording"))
    assert "recorded reply" in visible(done(make(model))) and len(model.asked) == calls <= 4


def test_order_and_labels_move_the_raw_probabilities_and_calibration_undoes_it():
    made = done(OrderPanel(copycat(), PROMPT, POOL[18:22], "a rise"))
    calibrated = pytest.approx({"up": math.e / (1 + math.e), "down": 1 / (1 + math.e)})
    assert made.answer.raw_probs["up"] == pytest.approx(math.e / (math.e + 3))
    assert made.answer.probs == calibrated and re.findall(r'winner">(\w+)', made.view.value) == ["down", "up"]
    made.lineup.reverse.click()
    assert done(made).answer.raw_probs["up"] == pytest.approx(3 * math.e / (3 * math.e + 1))
    assert made.answer.probs == calibrated and '<i style="left:47.5%">' in made.view.value
    made.lineup.lines[3].up.click()
    made.lineup.lines[3].label.value = "down"
    assert list(made.demos.index) == [21, 20, 18, 19] and "was up" in visible(made.lineup)
    assert done(made).pane.preview.text.endswith("at 171\nOut: down\n\nIn: a rise\nOut:")
    made.lineup.flip.click()
    assert list(made.demos.target) == ["up", "up", "down", "up"]
    made.lineup.reset.click()
    assert made.demos.equals(POOL[18:22])
    made.lineup.shuffle.click()
    made.item.input.value = "another"
    assert "<i " not in done(made).view.value and list(made.demos.index) != [18, 19, 20, 21]


def test_a_model_that_cannot_score_is_told_apart(errors):
    made = done(OrderPanel(model := Scripted("up"), PROMPT, POOL[18:22], QUERIES))
    assert "cannot give the log-probability" in visible(made) and errors.take() and not model.asked
    assert done(a_map(model)).view.answer.value == "up"


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: a_map(pool=POOL[["input"]]), "No column 'target'"),
        (lambda: a_map(pool=POOL.head(0)), "0 rows"),
        (lambda: a_map(pool=pd.concat([POOL] * 126)), "5,040 rows.*sample"),
        (lambda: a_map(pool=POOL.head(3), queries="x"), "only the label 'up'"),
        (lambda: a_map(k=65), "k=65"),
        (lambda: a_map(embedder="minilm"), "not an embedder"),
        (lambda: a_map(selectors={"mine": POOL}), "function of the pool and k"),
        (lambda: OrderPanel(copycat(), PROMPT, POOL, "x"), "40 demonstrations"),
        (lambda: OrderPanel("gpt", PROMPT, POOL[18:22], "x"), "must be a model"),
        (lambda: LabellingPanel(PICKS.head(0), "x"), "nothing to label"),
        (lambda: LabellingPanel(PICKS, ""), "names no file"),
        (lambda: LabellingPanel(PICKS, "x", "ab"), "one text"),
    ],
)
def test_bad_arguments(make, said):
    with pytest.raises(ValueError, match=said):
        make()


def test_labels_are_saved_as_they_go_and_reopening_resumes(home):
    made = done(LabellingPanel(PICKS, "work", ["a", "b"], rationale=True))
    made.rationale.value = "Because."
    made.buttons["b"].click()
    made.rationale.value = "Half a thought"
    made.skip.click()
    made.buttons["a"].click()
    stored = json.loads((home / "labels/work.json").read_text())
    assert (stored["format"], [row["target"] for row in stored["rows"]]) == (1, ["b", "", "a"])
    later = LabellingPanel(PICKS, "work.json", ["a", "b"], rationale=True)
    assert "2 of 3 labelled" in visible(later) and later.rationale.value == "Half a thought"
    assert str(later.path) in visible(later) and str(home) not in later._repr_mimebundle_()["text/plain"]
    assert later.labelled.to_dict("split") == {
        "index": [7, 5],
        "columns": ["input", "target", "rationale", "shop"],
        "data": [["one", "b", "Because.", "north"], ["three", "a", "", "north"]],
    }
    later.back.click()
    later.clear.click()
    assert list(made.labelled.input) == ["three"] and later.rationale.value == "Because."


def test_typed_answers_and_what_active_prompt_measured():
    picks = PICKS.assign(target="SECRET", rationale="SECRET", gold_x="SECRET", uncertainty=0.63651)
    made = LabellingPanel(picks.assign(sampled=[[12.0, None, 12.0]] * 3), "sums", rationale=True)
    assert all(text in visible(made) for text in ("uncertainty: 0.637", "12 (2 of 3)", "no answer (1 of 3)"))
    made.save.click()
    assert "Type an answer" in made.notice.text and made.labelled.empty
    made.answer.value = " 12 \ud83d"
    made.save.click()
    assert made.answer.value == "" and made.table.selected == 1
    made.table.set_state({"selected": 0})
    assert made.answer.value == "12 \ud83d" == cells(made.table)[0][-1]
    made.answer.value = "12"
    assert "SECRET" not in visible(made) + made.rationale.value + made.labelled.to_csv()


def test_the_labelled_rows_serve_vote_k_and_a_solver():
    made = LabellingPanel(selection.vote_k(POOL[["input"]], 2, embedder=compass), "votes", ["up", "down"])
    made.buttons["up"].click()
    made.buttons["down"].click()
    solver = wb.classify(copycat(), PROMPT, ["up", "down"], made.labelled)
    more = selection.vote_k(
        POOL[["input"]], 6, solver, labelled=made.labelled, embedder=compass, progress=False
    )
    later = LabellingPanel(more, "votes", ["up", "down"])
    assert solver("x").value == "down" and "2 of 6 labelled" in visible(later) and later.table.selected == 2


def test_panels_threads_and_kernels_on_one_file_lose_nothing():
    first = LabellingPanel(PICKS, "both", ["a", "b"], rationale=True)
    second = LabellingPanel(PICKS, "both", ["a", "b"], rationale=True)
    first.rationale.value = "Mine."
    second.buttons["b"].click()
    code = (
        "from workbench.widgets.store.label_file import LabelFile\nprint(flush=True)\n"
        "for n in range(30): LabelFile('both').update(f'kernel {n}', target='a')"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as kernel:
        kernel.stdout.readline()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: LabelFile("both").update(f"thread {n}", target="a"), range(30)))
    first.skip.click()
    first.buttons["a"].click()
    assert len(LabelFile("both").read()) == 62
    assert second.labelled[["target", "rationale"]].to_numpy().tolist() == [["b", "Mine."], ["a", ""]]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "damaged"),
        ("input,target\n", "not a file of labels"),
        ('{"kind": "workbench labels", "format": 1, "rows": [{"input": "one"}]}', "damaged"),
        ('{"kind": "workbench labels", "format": 2}', "newer workbench"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_left_alone(content, said, tmp_path, errors):
    made = LabellingPanel(PICKS, path := tmp_path / "mine.json", ["a"], rationale=True)
    path.write_text(content)
    made.rationale.value = "Not lost."
    for button in (made.buttons["a"], made.skip):
        button.click()
        assert said in made.notice.text and made.rationale.value == "Not lost." and errors.take()
    with pytest.raises(ValueError, match=said):
        LabellingPanel(PICKS, path)
    assert path.read_text() == content
    path.unlink()
    made.buttons["a"].click()
    assert list(made.labelled.rationale) == ["Not lost."]


def test_the_first_format_of_labels_opens(tmp_path):
    path = shutil.copy(Path(__file__).parent / "formats/labels-1.json", tmp_path)
    made = LabellingPanel(pd.DataFrame({"input": ["Where is my parcel?"]}), path)
    assert made.labelled.to_numpy().tolist() == [
        ["Where is my parcel?", "delivery", "It asks about a parcel."]
    ]
