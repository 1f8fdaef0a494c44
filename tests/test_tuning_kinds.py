"""`tune` on every kind of start: a teacher, a judge, checks, a solver, a reader, an agent, and a draft."""

import json
import re

import pandas as pd
import pytest
from panels import WAIT, run, visible
from scripted import Scripted
from test_reflect import PROMPT, ROWS, banged, student, teacher
from topics import LABELS, by_topic, notes, reader, sums

import workbench as wb
from workbench import retrieval, selection

QUIET = {"progress": False, "embedder": False}


def test_a_teachers_rewrite_wins_within_the_cap_and_is_saved(tmp_path):
    model, larger = student(cache=False), teacher(cache=False)
    best = wb.tune(model, ROWS, 400, prompt=PROMPT, metric=banged, teacher=larger, **QUIET)
    assert best.winner.endswith("rewrite 1")
    assert best.won
    assert best.cost.calls == len(model.asked) + len(larger.asked) <= 400
    assert "It lacks its bang." in best._repr_html_()
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), model)
    assert recipe.solver({"input": "new", "shop": "Other"}).value.endswith("!")


def test_a_teacher_that_returns_junk_leaves_the_users_prompt():
    best = wb.tune(student(), ROWS, 400, prompt=PROMPT, metric=banged, teacher=Scripted(""), **QUIET)
    assert (best.outcome, best.settings.prompt) == ("unchanged", PROMPT)
    assert "no usable rewrite" in " ".join(best.findings)


def test_a_judge_needs_no_targets_and_its_calls_count():
    def reply(text, _):  # lively now and then, and always after an example that is
        n = int(re.findall(r"sum (\d+)", text)[-1])
        return f"Hello {n}!" if n % 3 == 0 or "!" in text else f"Hello {n}."

    model = Scripted(reply, cache=False)
    judge = Scripted(lambda text, _: "yes" if "!" in text else "no", cache=False)
    metric = wb.judge(judge, "It is lively.", explain=False)
    best = wb.tune(model, ROWS, 900, prompt=PROMPT, metric=metric, teacher=Scripted(""), **QUIET)
    assert best.won
    assert all(text.endswith("!") for text in best.recipe.pool.target), "answers that passed are the examples"
    assert len(model.asked) + len(judge.asked) <= best.cost.calls <= 900


def test_several_checks_all_count_and_a_fall_in_one_is_no_win():
    def reply(text, _):
        return "yes, sorry" if "Grovel." in text else "yes" if "Agree." in text else "no"

    checks = {
        "agrees": wb.checks.contains("yes"),
        "is it": wb.checks.matches("yes"),
        "firm": wb.checks.lacks("sorry"),
    }
    options = {"prompt": PROMPT, "metric": checks, "teacher": Scripted("")} | QUIET
    both = wb.tune(Scripted(reply), ROWS, 600, instructions=["Grovel.", "Agree."], **options)
    assert (both.settings.prompt.instruction, both.won) == ("Agree.", True)
    one = wb.tune(Scripted(reply), ROWS, 600, instructions="Grovel.", **options)
    assert one.verdict.endswith("but is worse by firm.")
    assert not one.won


def test_a_solver_is_its_own_baseline_with_its_own_examples():
    own = pd.DataFrame({"input": ["my own on topic 1"], "target": ["bee"]})
    model = reader(lambda text, *_: 1 if "my own" in text else 0.3, cache=False)
    solver = wb.classify(model, "Text: {input}\nLabel: {target}", LABELS, own)
    best = wb.tune(solver, notes(120), 300, **QUIET)
    assert (best.outcome, best.test_run.score) == ("unchanged", 1)
    assert list(best.recipe.pool.input) == list(own.input)
    with pytest.raises(wb.SetupError, match="has its own prompt"):
        wb.tune(solver, notes(), prompt="{input}")


def test_no_test_row_is_shown_by_a_solver_that_picks_from_the_same_table():
    model, table = reader(lambda *_: 0.6, cache=False), notes(90)
    solver = wb.classify(
        model, "Text: {input}\nLabel: {target}", LABELS, selection.nearest(table, embedder=by_topic)
    )
    best = wb.tune(solver, table, 150, fixed=True, **QUIET)
    shown = "".join(prompt.rpartition("Text:")[0] for prompt in model.asked if isinstance(prompt, str))
    assert not [text for text in best.split.test.input if f"{text}\n" in shown]
    assert best.pick(best.baseline).recipe.embedder_origin["name"] == "by_topic"
    with pytest.raises(wb.SetupError, match="has its own embedder"):
        wb.tune(solver, table, embedder=lambda texts: by_topic(texts))


def test_a_baseline_that_beats_the_winner_in_the_test_is_in_the_verdict():
    def reply(text, _):  # only examples help, and this budget reaches just the user's rewordings
        return "total " + re.findall(r"sum (\d+)", text)[-1] if text.count("[assistant]") == 4 else "no"

    table = sums(90).assign(target=lambda table: table.input.str.replace("sum", "total"))
    best = wb.tune(
        Scripted(reply), table, 100, instructions="Go.", prompt="{input}", progress=False, embedder=by_topic
    )
    assert best.verdict.endswith("But “4 random shots (five draws)” did better than that in the test.")


def test_a_readers_passages_are_searched_and_its_recipe_keeps_the_corpus(tmp_path):
    def reply(text, _):  # it copes only with evidence that holds one code
        codes = re.findall(r"has code (\w+)", text.rpartition("Evidence:")[2])
        return codes[0] if len(codes) == 1 else "unsure"

    facts = [f"Box b{n} has code c{n}." for n in range(60)]
    corpus = retrieval.read_corpus({f"Shelf {n}": " ".join(facts[n::30]) for n in range(30)})
    table = pd.DataFrame(
        {"input": [f"Which is b{n}?" for n in range(60)], "target": [f"c{n}" for n in range(60)]}
    )
    best = wb.tune(retrieval.open_book(model := Scripted(reply), retrieval.bm25(corpus)), table, 600, **QUIET)
    assert (best.winner, best.won) == ("1 passage of 1 sentence by bm25", True)
    assert len({settings.reading.k for settings in best.trials.settings}) > 1
    assert len({settings.reading.retriever for settings in best.trials.settings}) > 1
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), model)
    exec(recipe.settings.code(), names := {"model": model, "train": recipe.pool, "corpus": corpus})
    assert recipe.solver("Which is b7?").value == names["solver"]("Which is b7?").value == "c7"


def test_an_agents_instruction_is_rewritten_and_a_recipe_is_refused_plainly():
    def double(number: int) -> int:
        """Twice a number."""
        return 2 * number

    def reply(text, _):
        n = int(re.findall(r"sum (\d+)", text)[-1])
        return f" I know it.\nAction: finish[{2 * n + ('Double it' not in text)}]"

    agent = wb.agents.react(Scripted(reply), wb.agents.toolbox([double]))
    best = wb.tune(agent, sums(90), 400, teacher=Scripted("Double it."), progress=False)
    assert (best.winner, best.won) == ("your prompt, rewrite 1", True)
    assert best.solver("sum 500").value == "1000"
    assert "Double it" in best._repr_html_()
    with pytest.raises(wb.SetupError, match="cannot hold this solver"):
        best.save("recipe.json")


def drafting(text, _):
    if "Propose from" in text:
        names = [*LABELS, "Ant", " "]
        return json.dumps(
            {"labels": [{"name": name, "description": f"About {{the}} {name}"} for name in names]}
        )
    return LABELS[int(text.rpartition("on topic ")[2].split()[0]) % 3]


def test_a_draft_has_described_labels_a_prompt_and_rows_that_cover_the_texts():
    draft = wb.draft(
        model := Scripted(drafting), list(notes().input), "Sort by {beast}", to_label=12, embedder=by_topic
    )
    assert tuple(draft.labels) == LABELS
    assert draft.prompt.render("x").startswith("Sort by {beast}\nThe labels:\n- ant: About {the} ant")
    assert draft.to_label.input.str.split().str[-1].nunique() == 12
    assert set(draft.to_label.target) == {""}
    assert len(model.asked) == 1


@pytest.mark.parametrize(
    ("reply", "count", "goal", "message"),
    [
        ("No.", 50, "Sort", "fewer than two usable"),
        ("", 5, "Sort", "Only 5 different"),
        ("", 50, " ", "goal="),
    ],
)
def test_a_draft_that_cannot_be_made_says_why(reply, count, goal, message):
    with pytest.raises((wb.SetupError, wb.ModelError), match=message):
        wb.draft(Scripted(reply), list(notes(count).input), goal, embedder=by_topic)


def test_the_playground_leads_from_bare_texts_to_a_verdict(monkeypatch):
    monkeypatch.setattr(wb.LocalEmbedder, "_embed", lambda self, texts, role="query": by_topic(texts))
    playground = wb.Playground(notes(200)[["input"]], Scripted(drafting), items=40)
    drafter = playground.drafter
    for goal in ("Sort by mood", "Sort by beast"):
        drafter.goal.value = goal
        drafter.runner.start_button.click()
        playground.wait(WAIT)
    assert playground.editor.prompt == drafter.result.prompt
    assert playground.labels.value == "ant, bee, cat, dog"
    for _ in range(6):
        for text, menu in zip(drafter.texts, drafter.menus, strict=True):
            menu.value = LABELS[int(re.search(r"topic (\d+)", text.value)[1]) % 4]
        drafter.next.click()
    assert "36 labelled" in visible(drafter)
    assert run(playground).items == 36
    playground.tuner.runner.start_button.click()
    playground.wait(WAIT)
    assert playground.tuner.result.test_run.score > playground.tuner.result.runs["your prompt"].score
    assert wb.Playground(notes(), Scripted()).drafter.layout.display == "none"
