import threading

import pytest
from panels import WAIT, visible
from panels import errors as errors
from pocket import PROMPT, REVIEWS, pocket
from scripted import Scripted

import workbench as wb
from workbench import training, widgets

RECORDS = training.records_from(REVIEWS, PROMPT)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return pocket(tmp_path_factory.mktemp("pocket"))


def train(panel):
    panel.runner.start_button.click()
    panel.wait(WAIT)
    return visible(panel)


def test_each_training_of_the_work_gets_a_curve(folder):
    model = wb.LocalModel(folder)

    def work(method, steps, start):
        training.fine_tune(model, RECORDS, steps=2)
        tuned = method(model, RECORDS, steps=steps, start=start)
        runs = [
            wb.evaluate(wb.classify(m, PROMPT, ["good", "bad"]), REVIEWS, progress=False)
            for m in (model, tuned)
        ]
        return wb.compare(*runs)

    panel = widgets.TrainingPanel(
        work, method=[training.p_tuning, training.prompt_tuning], steps=9, start="so"
    )
    panel.knobs["method"].label, panel.knobs["steps"].value = "prompt_tuning", 3
    shown = train(panel)
    assert [(each.method, len(each.losses)) for each in panel.trainings] == [
        ("LoRA", 2),
        ("prompt tuning", 3),
    ]
    assert [len(curve.y) for curve in panel.curves.figure.data] == [2, 3]
    assert panel.result.verdict in shown
    assert train(panel) == shown  # remembered trainings are drawn too
    panel.knobs["steps"].value = 4
    assert "wb-stale" in panel.plot._dom_classes


def test_the_model_to_keep_is_the_one_that_was_trained_last(folder, tmp_path):
    model = wb.LocalModel(folder)
    panel = widgets.TrainingPanel(lambda steps: training.fine_tune(model, RECORDS, steps=steps).name, steps=1)
    with pytest.raises(wb.SetupError, match="Press Train"):
        panel.model.save(tmp_path / "kept")
    for steps in (1, 2, 1):  # the last is remembered, and not trained again
        panel.knobs["steps"].value = steps
        train(panel)
        assert training.load(panel.model.save(tmp_path / "kept")).training.steps == steps


def test_stop_keeps_the_curve_and_train_goes_on(folder):
    reached, release, seen = threading.Event(), threading.Event(), []

    def hold(state):
        seen.append(len(state.losses))
        if seen[-1] == 2:
            reached.set()
            release.wait(WAIT)

    def work():
        with training.watching(hold):
            training.fine_tune(wb.LocalModel(folder), RECORDS, steps=4)
        return "<b>done</b>"

    panel = widgets.TrainingPanel(work)
    panel.runner.start()
    assert reached.wait(WAIT)
    panel.runner.stop_button.click()
    release.set()
    panel.wait(WAIT)
    assert "Stopped after 2 of 4 steps" in visible(panel)
    assert len(panel.curves.figure.data[0].y) == 2
    assert "&lt;b&gt;done" in train(panel) and seen == [0, 1, 2, 2, 3, 4]


def test_a_refusal_is_shown(errors):
    assert "Nothing was trained" in train(
        widgets.TrainingPanel(lambda: training.fine_tune(Scripted(), RECORDS))
    )
    assert "no gradients" in errors.take()
    with pytest.raises(wb.SetupError, match="takes a function"):
        widgets.TrainingPanel(RECORDS)
    with pytest.raises(wb.SetupError, match="has no control"):
        widgets.TrainingPanel(print, data=None)
