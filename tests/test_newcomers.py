"""A row is all that a technique or a task needs: those that the docs add, and vote-k and Auto-CoT."""

import ast
import re
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from panels import WAIT, held, pasted, previewed, run, try_it, visible
from panels import errors as errors
from scripted import Scripted
from test_docs import ROOT, code_of
from test_playground_techniques import calls, estimated
from topics import by_topic, copier, notes, sums

import workbench as wb
from workbench import tuning, widgets
from workbench.widgets.playground.previews import UNWRITTEN

PACKAGE = Path(wb.__file__).parent
DATES = pd.DataFrame(
    [
        (f"the {day}th of month {month}", f"2031-0{month}-{day}")
        for day in range(10, 20)
        for month in range(1, 10)
    ],
    columns=["input", "target"],
)


@pytest.fixture(autouse=True)
def embedder(monkeypatch):
    monkeypatch.setattr(wb.LocalEmbedder, "_embed", lambda self, texts, role="query": by_topic(texts))


@pytest.fixture
def page(monkeypatch):
    """The variables that the architecture page's code leaves, while the rows that it adds are in place."""
    monkeypatch.setattr(wb, "default_model", lambda: Scripted("1"))
    names = {"__name__": "__main__"}
    with patch.dict(tuning.TASKS), patch.dict(tuning.TECHNIQUES):
        for block in code_of(ROOT / "docs/architecture.md"):
            exec(block, names)
        yield names


def dater():
    """It knows a date only once that is put simply."""

    def reply(text, sampling):
        if asked := re.search(r"simply: the (\d+)th of month (\d)", text):
            return f"{asked[2]}/{asked[1]}"
        simple = re.findall(r"(\d)/(\d+)", text)
        return "It is 2031-0{}-{}.".format(*simple[-1]) if simple else "Some day."

    return Scripted(reply)


def writer(**options):
    """Its chain is fit to show, and it is right only after such chains."""

    def reply(text, sampling):
        *shown, n = map(int, re.findall(r"sum (\d+)", text) or [0])
        value = 2 * n + ("Twice that" not in text)
        if text.endswith("the answer is"):
            return " " + ["0", *re.findall(r"makes (\d+)", text)][-1]
        chain = f" Twice that makes {value}."
        return f"{chain}\nThe answer is {value}." if shown else chain if "step by step" in text else "0"

    return Scripted(reply, **options)


def test_the_pages_task_and_technique_work_in_the_playground(page):
    playground = wb.Playground(DATES, model := dater(), items=4)
    assert playground.task.label == "Give a date"
    assert "YYYY-MM-DD" in previewed(playground).text
    assert run(playground).score == 0
    playground.technique.reasoning.label = "Rephrase, then answer"
    asked = len(model.asked)
    assert "Say this more simply" in previewed(playground).text
    assert estimated(playground).calls == 8
    assert len(model.asked) == asked
    done = run(playground)
    assert (done.metric, done.score) == ("same_date", 1)
    again = pasted(playground, **page | {"model": model})
    assert (calls(again), again.score) == (calls(done), 1)
    assert widgets.load_version(playground.versions[-1].folder).settings.reasoning == "rephrased"


def test_the_pages_task_and_technique_are_tuned_and_saved(page, tmp_path):
    best = wb.tune(model := dater(), DATES, 400, progress=False)
    assert (best.settings.task, best.settings.reasoning, best.won) == ("date", "rephrased", True)
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), model)
    assert recipe.solver("the 25th of month 3").value == "It is 2031-03-25."
    with pytest.raises(wb.SetupError, match="several calls"):
        recipe.export()


def test_code_with_a_nameless_function_is_refused():
    with pytest.raises(wb.SetupError, match="Give it a name"):
        tuning.source(tuning.Code(lambda: None))


def test_no_code_outside_the_table_compares_a_task_with_a_name():
    found = []
    for path in [*PACKAGE.glob("tuning/*.py"), *PACKAGE.glob("widgets/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Compare) and "task" in ast.unparse(node.left):
                texts = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
                found += [f"{path.name}:{node.lineno}"] if texts & set(tuning.TASKS) else []
    assert not found


def auto_cot(model):
    playground = wb.Playground(sums(24), model, shots=2, items=3)
    playground.technique.reasoning.value = "auto_cot"
    return playground


def test_auto_cot_is_previewed_and_estimated_with_no_call_and_then_run_and_copied():
    playground = auto_cot(model := writer())
    assert UNWRITTEN in previewed(playground).notes
    assert playground.technique.selector.layout.display == "none"
    before = estimated(playground)
    assert (before.calls, before.upper_bound) == (2 * 6 + 2 * 3, True), "each pool row, and then each item"
    assert not model.asked
    done = run(playground)
    assert done.score == 1
    assert len(model.asked) == 2 * 2 + 3
    assert (previewed(playground).shots, previewed(playground).notes) == (2, ())
    assert estimated(playground).calls == 0
    assert calls(pasted(playground, model=model)) == calls(done)
    assert "wb.reasoning.auto_cot(" in playground.history.code.text
    assert try_it(playground).answer.status == "ok"
    assert len(model.asked) == 2 * 2 + 3


@pytest.mark.parametrize("part", [lambda panel: panel, lambda panel: panel.trial], ids=["Run", "Try it"])
def test_stop_ends_the_writing_of_examples(part):
    model, waiting, _ = held(after=0)
    runner = part(playground := auto_cot(model)).runner
    runner.start_button.click()
    assert waiting.wait(WAIT)
    playground.stop()
    playground.wait(WAIT)
    assert "Stopped" in visible(runner)
    assert not playground.versions


def test_an_outage_while_examples_are_written_gives_no_solver_with_fewer():
    model, pool = writer(), sums(2)
    sound = model.reply

    def reply(text, sampling):
        if "sum 1" in text:
            raise wb.ModelError("The server is down.")
        return sound(text, sampling)

    model.reply = reply
    settings = tuning.Settings("number", wb.Prompt(), reasoning="auto_cot", shots=2)
    with pytest.warns(UserWarning, match="ended early"), pytest.raises(wb.ModelError, match="is down"):
        settings.build(model, pool)


def test_vote_k_shows_each_item_the_nearest_of_its_picks():
    pool = notes(60, 30)
    solver = tuning.Settings("exact", wb.Prompt(), selector="vote_k", shots=2).build(Scripted(), pool)
    shown = {text for topic in range(30) for text in solver.demos({"input": f"on topic {topic}"}).input}
    assert shown == set(wb.selection.vote_k(pool, 18).input)


def test_only_a_large_search_tries_vote_k_and_auto_cot():
    small, large = (wb.tune(copier(), notes(30), calls, progress=False) for calls in (1000, 2000))
    assert not [name for name in small.trials.candidate if "vote-k" in name or "Auto-CoT" in name]
    assert "4 vote-k shots" in set(large.trials.candidate)
    assert "“Auto-CoT, 4 shots” could not be tried. No cluster gave" in " ".join(large.notes)


def test_a_search_pays_for_auto_cots_examples_once_and_its_recipe_keeps_them(tmp_path):
    best = wb.tune(model := writer(cache=False), sums(90), 2000, progress=False)
    assert "Auto-CoT" in best.winner
    assert best.cost.calls == len(model.asked)
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), model)
    assert recipe.solver("sum 500").value == 1000
    assert len(model.asked) == best.cost.calls + 1
