import json
import random

import nbformat
import pytest
from loopback import Loopback, error
from scripted import Scripted

import workbench as wb
from notebooks.record import NOTEBOOKS, RECORDINGS, TRAINING, execute, replay
from workbench.plots.chart import MIME

PROBLEMS = wb.load_dataset("word_problems", "train")
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.mark.parametrize("path", sorted({*NOTEBOOKS} - {*TRAINING}), ids=lambda path: path.stem)
def test_a_lesson_runs_from_its_recording_with_no_model(path):
    notebook = replay(path, "import sys; assert 'transformers' not in sys.modules")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert "recorded" in str(outputs).lower()


def test_the_teacher_of_the_lesson_on_self_training_is_recorded(monkeypatch):
    monkeypatch.setenv("WORKBENCH_RECORDINGS", str(RECORDINGS))
    task = wb.agents.questions(wb.load_documents("atlas"))
    task = task.edit(prompt=task.prompt.edit(format="raw"))
    teacher = wb.agents.react(wb.LocalModel("HuggingFaceTB/SmolLM3-3B"), task, max_steps=3)
    with wb.budget(calls=0):
        run = wb.evaluate(teacher, wb.load_dataset("atlas_one_hop", "train"), "f1").whole()
    assert run.recorded and run.score > 0.5


@each_notebook
def test_a_lesson_is_saved_executed_and_small(path):
    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert "widgets" not in notebook.metadata
    assert path.stat().st_size < 500_000


@each_notebook
def test_a_saved_figure_has_a_picture_for_github(path):
    cells = nbformat.read(path, as_version=4).cells
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    assert any(MIME in output for output in shown)
    assert all(("image/png" in output) == (MIME in output) for output in shown)


@pytest.mark.full
@each_notebook
def test_a_lesson_runs_live(path, tmp_path):
    small = {"WORKBENCH_SMALL": "1", "WORKBENCH_MODEL": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    live = [] if path in TRAINING else ["assert model.history()[0].source != 'recording'"]
    notebook = execute(path, tmp_path / "home", tmp_path, *live, **small)
    assert any(
        MIME in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    )


def parrot(request):
    """A chat-only server's reply: an instruction, a worked answer that it knows or was shown, or a sum."""
    if "messages" not in request.body:
        return error(404, "No such path")
    turns = request.body["messages"]
    if 'The instruction: "' in turns[-1]["content"]:
        return 'The instruction: "Give the past tense."'
    known = PROBLEMS[[question in str(turns[-2:]) for question in PROBLEMS.input]].tail(1)
    shown = [f"{row.rationale}\nThe answer is {row.target}." for row in known.itertuples()]
    shown += [turn["content"] for turn in turns[:-1] if turn["role"] == "assistant"]
    return random.Random(json.dumps(request.body)).choice(shown or ["1 + 1 = 2.\nThe answer is 2."])


@pytest.mark.full
@pytest.mark.parametrize("path", sorted({*NOTEBOOKS} - {*TRAINING}), ids=lambda path: path.stem)
def test_a_lesson_runs_on_a_chat_only_server_and_says_where_it_cannot(path, tmp_path):
    with Loopback(parrot) as server:
        chosen = {"WORKBENCH_MODEL": "chatter", "WORKBENCH_BASE_URL": server.url}
        notebook = execute(path, tmp_path / "home", RECORDINGS, **chosen)
    needs_scores = any("lessons.able(" in cell.source for cell in notebook.cells)
    assert ("chatter cannot give the log-probability" in str(notebook)) == needs_scores
    assert server.requests


def test_a_model_that_cannot_train_gives_way_to_a_local_one(capsys):
    local = wb.LocalModel("owner/model")
    assert wb.lessons.able(local, "train") is local and not capsys.readouterr().out
    assert wb.lessons.able(Scripted(name="far"), "train", "owner/model").name == "owner/model"
    assert "far cannot be trained" in capsys.readouterr().out
