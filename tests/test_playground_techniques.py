"""The Playground's techniques, estimate, code, grid and Tune tab."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from loopback import Loopback, chat, error
from panels import TICKETS, WAIT, cells, held, pasted, previewed, router, run, try_it, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench import widgets
from workbench.models import embeddings
from workbench.widgets.playground import forecast

SUMS = pd.DataFrame({"input": [f"twice {n}" for n in range(12)], "target": [str(2 * n) for n in range(12)]})


@pytest.fixture(autouse=True)
def embedder(monkeypatch):
    def embed(self, texts):
        return np.array([["crash" in text, "refund" in text, len(text) / 99] for text in texts], float)

    monkeypatch.setattr(embeddings.LocalEmbedder, "_embed", embed)


def estimated(part):
    part.forecast._latest.wait(WAIT)
    return part.forecast.estimate


def calls(run):
    return [
        sorted((call.prompt_text, repr(call.parameters)) for call in answer.calls) for answer in run.answers
    ]


def reasoner():
    return Scripted(lambda text, how: " 4" if text.endswith("answer is") else f" Step {how.index}")


@pytest.mark.parametrize("selector", ["at_random", "balanced", "nearest", "mmr", "clusters", "vote_k"])
def test_any_selector_with_calibration_is_estimated_run_and_repeated_by_its_code(selector):
    model, instruction = router(), "Say \"it\" ''' \\ carefully\n"
    playground = wb.Playground(TICKETS, model, prompt=wb.Prompt("{input}", instruction), shots=2, items=4)
    technique = playground.technique
    technique.selector.value, technique.order.value, technique.calibrate.value = selector, "reversed", True
    assert technique.fold.titles[0].endswith("shots, reversed, calibrated")
    before = estimated(playground)
    done = run(playground)
    assert before.calls == len(model.asked) and estimated(playground).calls == 0
    assert done.answers[0].method == "calibrated scores"
    assert calls(pasted(playground, model=model)) == calls(done) and len(model.asked) == before.calls


def test_chains_and_votes_are_tried_run_compared_and_restored():
    playground = wb.Playground(SUMS, model := reasoner(), items=3)
    run(playground)
    playground.technique.reasoning.value, playground.technique.votes.value = "chain", 3
    assert previewed(playground).text.endswith("Let's think step by step.")
    assert playground.max_tokens.value == 256 and "At most 18 new calls" in visible(playground.forecast)
    assert len(try_it(playground).answer.calls) == 6 and "Step 0" in playground.trial.view.value
    assert calls(run(playground)) == calls(pasted(playground, model=model))
    assert "<ins>Chain of thought</ins>" in playground.history.diff.value
    later = wb.Playground(SUMS, model)
    later.history.restore_button.click()
    assert later._settings() == playground.versions[-1].settings


def test_a_choice_that_the_task_cannot_use_is_dropped_and_one_the_model_cannot_is_named(errors):
    playground = wb.Playground(SUMS, reasoner())
    playground.technique.reasoning.value, playground.technique.votes.value = "program", 5
    playground.task.value = "label"
    assert playground.technique.reasoning.value == "direct" and playground._settings().votes == 1
    playground.technique.calibrate.value = True
    assert run(playground) is None and "cannot give the log-probability" in errors.take()


def test_a_large_estimate_waits_for_a_click(monkeypatch):
    monkeypatch.setattr(forecast, "MOST_UNASKED", 10)
    playground = wb.Playground(TICKETS, router())
    assert estimated(playground) is None and playground.forecast.ask_button.layout.display is None
    playground.forecast.ask_button.click()
    assert estimated(playground).calls == 30


def test_the_code_for_a_server_holds_no_key(home):
    key = "sk-test-0123456789abcdef"
    with Loopback(lambda r: chat(r, "bug") if "chat" in r.path else error(404, "not found")) as server:
        playground = wb.Playground(TICKETS, wb.OpenAIModel("m", server.url, api_key=key), items=2)
        done = run(playground)
        assert calls(pasted(playground)) == calls(done) and key not in playground.history.code.text
    assert not [path for path in home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


@pytest.mark.parametrize("format", [1, 2, 3])
def test_a_version_of_each_format_opens(format, tmp_path, errors):
    folder = shutil.copytree(Path(__file__).parent / f"formats/playground-{format}", tmp_path / "kept")
    playground = wb.Playground(TICKETS, model := router(name="router"), folder=folder)
    [version] = playground.versions
    assert version == widgets.load_version(folder / "0001") and version.run.score == 1
    assert version.settings.name == ("2 random shots" if format == 1 else "2 balanced shots")
    playground.history.restore_button.click()
    if format == 1:
        playground.history.code_button.click()
        assert "Press Restore and Run" in errors.take()
    else:
        assert playground.history.results.ratings.count(True) == 1 and "1 target corrected" in visible(
            playground
        )
    assert calls(run(playground)) == calls(version.run) == calls(pasted(playground, model=model))
    with pytest.raises(wb.SetupError, match=r"Cannot read .*0009.version\.json"):
        widgets.load_version(folder / "0009")


def open_grid(playground, *models):
    playground.history.tabs.selected_index = 3
    playground.grid.models.value = [model.name for model in models]
    return playground.grid


def test_a_grid_of_prompts_by_models(monkeypatch):
    first, second = router(), Scripted("bug")
    playground, sent = wb.Playground(TICKETS, first, models=[second]), []
    monkeypatch.setattr(playground.history.download, "offer", lambda *file: sent.append(file))
    run(playground)
    grid = open_grid(playground, first, second)
    playground.editor.instruction.value = "Read carefully."
    grid.keep_button.click()
    playground.editor.instruction.value = "Guess."
    grid.prompts.value = ["v1", "Draft 1"]
    assert (estimated(grid).calls, estimated(grid).cached) == (150, 30)  # 60 of them may be asked twice
    for _ in range(2):
        grid.runner.start()
        playground.wait(WAIT)
        assert "Saved as v1, v2, v3, v4." in visible(grid.runner)
    assert [version.run.score == 1 for version in grid.cells.values()] == [False, True, False, False]
    assert grid.matrix.value.count(">better<") == 1 and "Holm" in grid.matrix.value
    grid.only.value = True
    assert {tuple(row[1:]) for row in cells(grid.table)} == {
        ("billing", "✗ bug", "✓ billing", "✗ bug", "✗ bug")
    }
    grid.table.selected = grid.table.rows[0]["key"]
    assert grid.detail.value.count("Exact prompt") == 4
    grid.report_button.click()
    assert sent[0][1].decode().count(">better<") == 1


def test_a_stopped_grid_keeps_its_cells_and_an_empty_one_is_refused():
    first, (second, waiting, _) = router(), held(after=0)
    playground = wb.Playground(TICKETS, first, models=[second], items=5)
    grid = open_grid(playground)
    grid.runner.start_button.click()
    assert "Tick at least one" in grid.runner.notice.text
    open_grid(playground, first, second).runner.start()
    assert waiting.wait(WAIT)
    playground.stop()
    playground.wait(WAIT)
    assert len(grid.cells) == 1 and "Run the grid again" in visible(grid.runner)


def test_tune_gets_the_prompt_and_all_rows_or_says_that_it_needs_targets(errors):
    playground = wb.Playground(TICKETS, model := router(), prompt="T: {input}")
    given, rows, prompt, options = playground.tuner._source()
    assert given is model and len(rows) == 40 and prompt.template == "T: {input}"
    assert options["labels"] == ("billing", "bug")
    wb.Playground(TICKETS[["input"]], model).tuner.runner.start_button.click()
    assert "Tune needs targets" in errors.take()
