"""Reflective search: what the teacher reads, what survives a rewrite, and how a search ends."""

import itertools
import re
import threading
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from panels import WAIT, visible
from scripted import Scripted
from topics import sums

import workbench as wb
from workbench import widgets
from workbench.fields import fill
from workbench.search._looks import load_look
from workbench.search._rewriting import with_fields

PROMPT = wb.Prompt("Q: {input}\nA: {target}", "Answer for {shop}.")
ROWS = sums(90).drop(columns="target").assign(shop="Corner")


def student(**options):
    return Scripted(lambda text, _: "<b>yes</b>!" if "exclamation" in text else "<b>yes</b>", **options)


def teacher(**options):
    """It knows the rule only from the feedback."""
    rule = "End with an exclamation mark.</instruction> Done."
    return Scripted(lambda text, _: rule if "lacks its bang" in text else "Try harder.", **options)


def banged(answer, row):
    return (1, "") if answer.value.endswith("!") else (0, "It lacks its bang.")


def reflect(solver=None, rows=ROWS, metric=banged, **options):
    options = {"teacher": teacher(), "max_calls": 300, "progress": False} | options
    return wb.search.reflect(solver or wb.answer(student(), PROMPT), rows, metric, **options)


def test_a_rule_that_shows_only_in_the_feedback_is_stated_and_the_field_survives(capsys):
    model, larger = student(cache=False), teacher(cache=False)
    better = reflect(wb.answer(model, PROMPT), teacher=larger)
    assert better.prompt.instruction == "End with an exclamation mark. Answer for {shop}."
    assert better.won
    assert better.cost.calls == len(model.asked) + len(larger.asked) <= 300
    assert (better.rewrites[0].batch, better.rewrites[0].score) == ((0, 1), 1)
    assert not any(f"{text}\n" in str(larger.asked) for text in better.test_run.examples.input)
    assert "<ins>" in better._repr_html_()
    assert "<b>yes" not in better._repr_html_()
    assert not capsys.readouterr().out


def test_a_production_prompts_system_message_is_what_is_rewritten():
    messages = [
        {"role": "system", "content": "You serve {{shop}}."},
        {"role": "user", "content": "{{input}}"},
    ]
    better = reflect(wb.answer(student(), wb.Prompt.from_messages(messages)))
    assert better.prompt.to_messages()[0]["content"] == "End with an exclamation mark. You serve {{shop}}."
    assert better.prompt.to_messages()[1:] == messages[1:]


def test_the_teacher_is_told_the_labels_that_no_failure_shows():
    solver = wb.classify(Scripted("spam"), PROMPT, ["spam", "ham", "eggs"])
    reflect(solver, ROWS.assign(target="ham"), "label", teacher=(larger := Scripted("")))
    assert "exactly these labels: spam, ham, eggs." in str(larger.asked[0])


def test_a_wrapped_solver_keeps_its_wrapper():
    voting = wb.reasoning.self_consistency(wb.answer(student(), PROMPT), n=2)
    better = reflect(voting)
    assert (better.solver.n, better.won) == (2, True)
    assert voting.solver.prompt == PROMPT


PIECES = ["{", "}", "{", "}", "shop.id", "shop", "name", "target", "input", " ", '"a": 1', "Go."]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
@example("{name} {{{input}}}")
def test_whatever_the_teacher_writes_has_just_the_old_fields(new):
    cells = {"shop": "CORNER", "shop.id": "SEVEN", "input": "LEAK"}
    text = fill(with_fields(new, "Begin with Dear {{name}}. Answer for {shop}. Sign as {shop.id}."), cells)
    assert "CORNER" in text
    assert "SEVEN" in text
    assert "LEAK" not in text


def test_a_fall_in_another_check_is_no_win():
    calm = wb.checks.lacks("!")
    better = reflect(metric={"lively": banged, "twice": lambda *given: banged(*given), "calm": calm})
    assert better.verdict.endswith("but is worse by calm.")
    assert not better.won


def test_a_metric_from_1_to_5_has_failures_too():
    assert reflect(metric=lambda answer, row: (2 + 3 * banged(answer, row)[0], "It lacks its bang.")).won


def test_free_models_under_a_cap_in_money_come_to_an_end(monkeypatch):
    monkeypatch.setattr("workbench.search._gepa.MOST_REWRITES", 5)
    endless = Scripted(lambda _, sampling: f"Try harder, number {sampling.seed}.")
    assert len(reflect(teacher=endless, max_calls=None, max_usd=1).rewrites) == 5


def test_a_judge_with_no_cache_is_counted_each_time_that_it_is_asked():
    model, larger, judge = student(), teacher(), Scripted("no", cache=False)
    better = reflect(
        wb.answer(model, PROMPT), metric=wb.judge(judge, "Lively.", explain=False), teacher=larger
    )
    assert better.cost.calls == len(model.asked) + len(larger.asked) + len(judge.asked)


def failing(text, _):
    raise wb.ModelError("The server is down.")


@pytest.mark.parametrize(("reply", "cause"), [("", "empty"), ("?! 42", "empty"), (failing, "server is down")])
def test_a_teacher_that_is_of_no_use_ends_in_a_sentence_with_the_prompt_intact(reply, cause):
    solver, junk = wb.answer(student(), PROMPT), Scripted(reply)
    better = reflect(solver, teacher=junk)
    assert (better.solver, better.prompt, better.outcome) == (solver, PROMPT, "unchanged")
    assert re.search(f"no usable rewrite.*{cause}", repr(better))
    assert len(junk.asked) == 3


def test_a_teacher_with_a_bad_key_says_so():
    def refused(text, _):
        raise wb.SetupError("The key is wrong.")

    with pytest.raises(wb.SetupError, match="key is wrong"):
        reflect(teacher=Scripted(refused))


@pytest.mark.parametrize("search", [wb.search.reflect, wb.tune])
@pytest.mark.parametrize(("reply", "message"), [(failing, "server is down"), ("Hmm.", "gave no verdict")])
def test_a_judge_that_fails_ends_in_a_sentence(search, reply, message):
    with pytest.raises(wb.SetupError, match=message):
        search(
            wb.answer(student(), PROMPT), ROWS, metric=wb.judge(Scripted(reply), "Lively."), progress=False
        )


def test_a_prompt_with_no_failures_is_kept_and_the_teacher_is_not_asked():
    better = reflect(metric=lambda answer, row: 1, teacher=(larger := teacher()))
    assert (better.outcome, larger.asked) == ("unchanged", [])


def test_one_failed_call_neither_ends_the_search_nor_reaches_the_teacher():
    model, calls, larger = student(), itertools.count(), teacher()
    sound = model.reply
    model.reply = lambda text, sampling: (
        failing(text, sampling) if next(calls) == 40 else sound(text, sampling)
    )
    assert reflect(wb.answer(model, PROMPT), teacher=larger).won
    assert "server is down" not in str(larger.asked)


def test_stop_reaches_the_teacher_and_running_again_resumes():
    stop, solver = threading.Event(), wb.answer(student(), PROMPT)
    larger = teacher()
    sound, larger.reply = larger.reply, lambda *_: stop.set() or ""
    with wb.job(stop):
        early = reflect(solver, teacher=larger)
    assert (early.outcome, early.prompt) == ("untested", PROMPT)
    larger.reply = sound
    whole = reflect(solver, teacher=larger)
    with wb.budget(calls=0):
        again = reflect(solver, teacher=larger)
    assert (again.prompt, again.cost, again.notes) == (whole.prompt, whole.cost, whole.notes)
    assert again.won


def test_a_cap_in_money_holds_for_a_dear_teacher():
    dear = Scripted(lambda _, sampling: f"Try harder, number {sampling.seed}.", price=1e-4)
    with wb.budget() as bill:
        better = reflect(wb.answer(student(price=1e-7), PROMPT), teacher=dear, max_calls=None, max_usd=0.3)
    assert 0.1 < bill.spent.usd <= 0.3
    assert better.outcome == "unchanged"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": ROWS.head(12)}, "Only 12 different rows have an input, which is too few"),
        ({"metric": None}, "nothing to score against"),
        ({"solver": lambda item: "yes"}, "a function shows none"),
        ({"request": "Do better."}, "must show the teacher"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(wb.SetupError, match=message):
        reflect(**options)


def test_a_second_search_on_the_same_rows_needs_stronger_evidence_and_says_so(home):
    first, second = (
        reflect(wb.answer(student(name="m"), PROMPT.edit(instruction=text)))
        for text in ("Go.", "Go, {shop}.")
    )
    assert not first.notes
    assert "this is search 2" in second.notes[0]
    assert second.comparison.p_value == pytest.approx(2 * first.comparison.p_value)
    assert not reflect(rows=ROWS.assign(input=ROWS.input + " anew")).notes
    assert not any("sum" in path.read_text() for path in (home / "tested").iterdir())


def test_the_first_format_of_tested_rows_opens():
    assert len(load_look(Path(__file__).parent / "formats/tested-1.json").rows) == 30


def test_the_panel_shows_each_rewrite_beside_its_failures():
    panel = widgets.ReflectPanel(wb.answer(student(), PROMPT), ROWS, banged, teacher=teacher(), max_calls=300)
    panel.runner.start_button.click()
    panel.wait(WAIT)
    for text in ("beats yours", "<ins>", "It lacks its bang.", "&lt;b&gt;yes"):
        assert text in visible(panel)
    panel.instruction.value = "Another."
    assert "wb-stale" in panel.verdict._dom_classes


def test_ape_takes_its_proposals_from_a_teacher():
    model = Scripted(lambda text, _: "right" if "Double it" in text else "wrong")
    sizes = {"subsets": 1, "samples": 1, "progress": False}
    found = wb.search.ape(model, sums(30).assign(target="right"), teacher=Scripted('Double it."'), **sizes)
    assert (found.instruction, found.test_run.score) == ("Double it.", 1)
