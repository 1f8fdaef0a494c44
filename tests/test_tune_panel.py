"""The tuning panel, driven through its controls."""

import html
import re

from loopback import Loopback, chat, error
from panels import WAIT, held, visible
from panels import errors as errors
from topics import PROMPT, by_topic, copier, notes

import workbench as wb
from workbench import widgets
from workbench.search._allowance import LEAST_CALLS


def test_tune_shows_the_verdict_and_hands_over_the_recipe(tmp_path):
    model = copier(cache=False)
    panel = widgets.TunePanel(
        model, notes(), wb.Prompt(PROMPT, "<b>Sort</b>"), max_calls=300, embedder=by_topic
    )
    assert "Tune tries" in visible(panel) and not model.asked
    panel.runner.start_button.click()
    panel.wait(WAIT)
    shown = visible(panel)
    assert "beats your prompt" in shown and "chosen" in shown and "<b>Sort" not in shown

    panel.tuner.download.offer = lambda name, content: (tmp_path / name).write_bytes(content)
    panel.tuner.download_button.click()
    assert wb.load_recipe(tmp_path / "recipe.json").settings == panel.result.recipe.settings
    panel.instruction.value = "Another."
    assert "wb-stale" in panel.tuner.verdict._dom_classes


def test_the_line_for_using_a_recipe_works_for_a_server_with_a_key(tmp_path, monkeypatch):
    key = "sk-test-0123456789abcdef"

    def reply(request):
        if request.headers["authorization"] != f"Bearer {key}":
            return error(401, "Who are you?")
        return chat(request, notes().target[0]) if "chat" in request.path else error(404, "not found")

    monkeypatch.chdir(tmp_path)
    notes().head(3)[["input"]].add(" again").to_excel("new.xlsx", index=False)
    with Loopback(reply) as server:
        model = wb.OpenAIModel("m", server.url, api_key=key)
        panel = widgets.TunePanel(model, notes(), max_calls=LEAST_CALLS, embedder=False)
        panel.runner.start_button.click()
        panel.wait(WAIT)
        panel.tuner.download.offer = lambda name, content: (tmp_path / name).write_bytes(content)
        panel.tuner.download_button.click()
        line = html.unescape(re.search("Use it anywhere: ([^<]*)", visible(panel))[1])
        assert list(eval(line.replace("YOUR KEY", key)).status) == ["ok"] * 3


def test_the_board_is_live_and_stop_keeps_it():
    model, waiting, _ = held(after=20)
    panel = widgets.TunePanel(model, notes(), embedder=False)
    panel.runner.start()
    assert waiting.wait(WAIT) and "leading" in visible(panel)
    panel.runner.stop_button.click()
    panel.wait(WAIT)
    assert "No verdict" in visible(panel) and panel.result.stopped


def test_a_tuner_shows_what_is_wrong_with_its_source(errors):
    tuner = widgets.Tuner(lambda: (copier(), notes(12), None, {"task": "label"}))
    tuner.runner.start()
    tuner.runner.wait(WAIT)
    assert "Only 12 different rows" in errors.take() and tuner.result is None
