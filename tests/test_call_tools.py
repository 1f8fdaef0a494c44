import enum
import json
import re
import threading
from typing import Annotated, Literal

import pandas as pd
import pytest
from pydantic import Field
from scripted import Scripted

import workbench as wb
from workbench import agents, tools
from workbench.agents._call_tools import ANSWER_NOW
from workbench.agents.episode import AGAIN
from workbench.evidence import Step
from workbench.models import Completion

QUESTION = "What are a tea and a cake?"


def price(item: Literal["tea", "cake", "jam"]) -> float:
    """The price of something on the menu."""
    return {"tea": 2.5, "cake": 5.25, "jam": 3.0}[item]


def calling(*calls):
    """A reply that makes these calls, each a name and its arguments."""
    return "".join(f"<tool_call>{json.dumps({'name': n, 'arguments': a})}</tool_call>" for n, a in calls)


def shopper(*items):
    """It asks for the prices of `items` in one turn, and then says what it was told."""

    def reply(text, sampling):
        if told := re.findall(r"\[tool\]\n(.*)", text):
            return f"It costs {' and '.join(told)}."
        return calling(*(("price", {"item": item}) for item in items))

    return reply


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(order: str = "latest") -> None:
        """Pay an order back."""
        paid.append(order)

    return refund


def test_several_calls_in_a_turn_are_steps_and_their_results_go_back_together():
    model = Scripted(shopper("tea", "cake"))
    answer = agents.call_tools(model, [price])(QUESTION)
    assert answer.steps == (
        Step("", "price(item='tea')", "2.5"),
        Step("", "price(item='cake')", "5.25"),
        Step("", "finish[It costs 2.5 and 5.25.]", "Finished."),
    )
    assert (answer.value, agents.ending(answer), answer.notes) == ("It costs 2.5 and 5.25.", "finished", ())
    assert [turn["role"] for turn in model.asked[1]] == ["user", "assistant", "tool", "tool"]


def test_a_second_run_comes_from_the_cache_and_a_saved_run_keeps_its_steps(tmp_path):
    model, table = Scripted(shopper("tea")), pd.DataFrame({"input": [QUESTION]})
    first, second = (wb.evaluate(agents.call_tools(model, [price]), table, progress=False) for _ in "12")
    assert len(model.asked) == 2
    assert wb.load_run(second.save(tmp_path / "run.json")).answers[0].steps == first.answers[0].steps


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (calling(("refnud", {})), "There is no tool 'refnud'"),
        (calling(("refund", {"order": ["A1"]})), "do not fit refund"),
        (calling(("refund", {"number": "A1"})), "'number' was unexpected"),
        ("<tool_call>refund it</tool_call>", "cannot be read"),
        (Completion('<tool_call>{"name": "refund", "arguments": {"order": "A', "length"), "cut short"),
    ],
)
def test_a_faulty_call_is_not_run_and_the_model_is_told_why(reply, said, refund, paid):
    model = Scripted(lambda text, _: "Sorry." if "[tool]" in text else reply)
    agent = agents.call_tools(model, [refund])
    answer = agent("Refund A1.")
    assert (answer.steps[0].status, answer.value, paid) == ("error", "Sorry.", [])
    assert said in model.asked[1][-1]["content"]
    assert agent.resume("Refund A1.", answer, 2).steps == answer.steps


def test_no_more_calls_run_than_the_limit_and_then_the_model_answers_with_no_tools(refund, paid):
    def reply(text, sampling):
        return ("" if sampling.tools else "Two are paid.") + calling(
            *(("refund", {"order": n}) for n in "abc")
        )

    answer = agents.call_tools(model := Scripted(reply), [refund], max_steps=2)("Refund all.")
    assert (answer.value, agents.ending(answer), paid) == ("Two are paid.", "step limit", ["a", "b"])
    assert model.asked[-1][-1]["content"] == ANSWER_NOW.format(question="Refund all.")


def test_a_repeated_call_is_told_so_and_a_loop_ends_in_an_answer():
    model = Scripted(lambda text, sampling: calling(("price", {"item": "tea"})) if sampling.tools else "2.5")
    answer = agents.call_tools(model, [price])(QUESTION)
    assert [step.observation for step in answer.steps] == ["2.5", AGAIN, AGAIN, "Finished."]
    assert (answer.value, agents.ending(answer)) == ("2.5", "loop")


@pytest.mark.parametrize(
    ("reply", "status", "ending"),
    [
        (Completion("It costs 2", "length"), "truncated", "token limit"),
        (Completion("I cannot.", "refusal"), "unparsed", "no reply"),
        (" ", "unparsed", "no reply"),
    ],
)
def test_a_reply_that_is_not_whole_is_no_answer(reply, status, ending):
    answer = agents.call_tools(Scripted(reply), [price])(QUESTION)
    assert (answer.value, answer.status, agents.ending(answer)) == (None, status, ending)


def test_results_that_outgrow_the_context_end_the_trace():
    def reply(text, sampling):
        if "[tool]" in text:
            raise wb.PromptTooLong("Too long.")
        return calling(("price", {"item": "tea"}))

    assert agents.ending(agents.call_tools(Scripted(reply), [price])(QUESTION)) == "context"


def test_an_edited_call_runs_and_no_kept_call_runs_again(refund, paid):
    def reply(text, sampling):
        return (
            "Done." if "[tool]" in text else calling(("refund", {"order": "a"}), ("refund", {"order": "b"}))
        )

    agent = agents.call_tools(model := Scripted(reply), [refund])
    new = agent.resume("Refund a and c.", agent("Refund a and c."), 2, action='refund("c")')
    assert paid == ["a", "b", "c"]
    assert [step.action for step in new.steps] == ["refund(order='a')", "refund(order='c')", "finish[Done.]"]
    assert [turn["role"] for turn in model.asked[-1]] == ["user", "assistant", "tool", "assistant", "tool"]


def test_an_edited_answer_costs_no_call_and_an_edited_thought_reaches_the_model():
    agent = agents.call_tools(model := Scripted(shopper("tea")), [price])
    old = agent(QUESTION)
    new = agent.resume(QUESTION, old, 2, action="finish[2.5 [sic]")
    assert (new.value, new.calls) == ("2.5 [sic", ())
    assert agent.resume(QUESTION, old, 2, thought="Now the cake.").steps[1] == Step(
        "Now the cake.", "", "OK."
    )
    assert model.asked[-1][-2] == {"role": "assistant", "content": "Now the cake."}


def test_stop_ends_a_turn_between_its_calls_and_a_budget_holds(refund, paid):
    stop = threading.Event()
    agent = agents.call_tools(Scripted(calling(("refund", {"order": "a"}), ("refund", {}))), [refund])
    with wb.job(stop), pytest.raises(wb.Stopped):
        agent.run("Refund.", on_step=lambda step: stop.set())
    assert paid == ["a"]
    with wb.budget(calls=1), pytest.raises(wb.BudgetSpent):
        agent("Refund again.")


def test_an_estimate_counts_to_the_limit_and_runs_no_tool(refund, paid):
    agent = agents.call_tools(Scripted(calling(("refund", {}))), [refund], max_steps=4)
    assert wb.estimate(agent, pd.DataFrame({"input": ["Refund."]})).calls == 4 + 1
    assert paid == []


def test_a_system_message_and_earlier_turns_are_sent_as_the_preview_shows():
    agent = agents.call_tools(model := Scripted("Hi."), [price], prompt=wb.Prompt(system="You run a café."))
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Welcome"}]
    agent(item := {"input": "Tea?", "history": history})
    assert [turn["content"] for turn in model.asked[0]] == ["You run a café.", "Hello", "Welcome", "Tea?"]
    assert agent.preview(item).sent == model.asked[0]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m, a: agents.call_tools(m, price), "no list of tools"),
        (lambda m, a: agents.call_tools(m, [price, price]), "is taken"),
        (lambda m, a: agents.call_tools(m, [tools.tool(price, name="a price")]), "cannot call"),
        (lambda m, a: agents.call_tools(m, [price], max_steps=0), "max_steps=0"),
        (lambda m, a: agents.call_tools(m, [price], prompt=wb.Prompt(format="raw")), "need chat turns"),
        (lambda m, a: a.resume("x", [], 1, action="tea"), "The tools are: price(item"),
        (lambda m, a: a.resume("x", [], 1, action="price(item='ham')"), "do not fit price"),
        (lambda m, a: a.resume("x", [Step("", "finish[x]")], 2), "earlier step"),
        (lambda m, a: agents.right_tools(wb.Answer("x"), {"target": "x"}), "needs a column gold_calls"),
        (lambda m, a: agents.right_tools(wb.Answer("x"), {"gold_calls": "price(tea)"}), "Name each argument"),
    ],
)
def test_mistakes_are_refused_before_any_call(mistake, message):
    model = Scripted()
    with pytest.raises(wb.SetupError, match=re.escape(message)):
        mistake(model, agents.call_tools(model, [price]))
    assert not model.asked


ORDER = "order(item='tea', count=2), pay()"


@pytest.mark.parametrize(
    ("actions", "gold", "scores"),
    [
        (["pay()", "order(count=2.0, item='Tea', note='hot')", "finish[x]"], ORDER, (1, 1)),
        (["order[tea, 2]", "pay[]"], ORDER, (1, 1)),
        (["order[tea, two]", "pay[]"], ORDER, (1, 0)),
        (["order(item='tea', count=20)", "pay()"], ORDER, (1, 0)),
        (["order(item='tea')", "pay()"], ORDER, (1, 0)),
        (["order(item='tea', count=2)", "pay()", "pay()"], ORDER, (1, 0)),
        (["order(item='tea', count=2)"], ORDER, (0, 0)),
        (["pay(ids=[1, 2])"], '[{"name": "pay", "arguments": {"ids": [1, 2]}}]', (1, 1)),
        (["pay(ids=[1, 2])"], [{"name": "pay", "arguments": {"ids": [1]}}], (1, 0)),
        (["finish[No need.]"], None, (1, 1)),
        (["pay()"], "", (0, 0)),
    ],
)
def test_the_metrics_tell_the_right_tools_from_the_right_arguments(actions, gold, scores):
    answer, row = wb.Answer("x", steps=tuple(Step(action=one) for one in actions)), {"gold_calls": gold}
    assert (agents.right_tools(answer, row), agents.right_arguments(answer, row)) == scores


def test_a_run_needs_no_target_for_the_metrics_and_gives_their_reasons():
    table = pd.DataFrame(
        {"input": ["Tea?", "Cake?"], "gold_calls": ["price(item='tea')", "price(item='cake')"]}
    )
    metrics = {"arguments": agents.right_arguments, "tools": agents.right_tools}
    run = wb.evaluate(agents.call_tools(Scripted(shopper("tea")), [price]), table, metrics, progress=False)
    assert list(run.scores.score) == [0.5, 1.0]
    reason = agents.right_arguments(run.answers[1], table.iloc[1]).reason
    assert reason == "price(item='cake') is missing; price(item='tea') is extra"


def test_a_text_agent_is_told_each_arguments_meaning_and_values():
    class Size(enum.Enum):
        CUP, POT = "cup", "pot"

    def brew(
        tea: str,
        size: Size | None,
        extras: list[Literal["milk", "ice"]],
        cups: Annotated[int, Field(description="how many")] = 1,
    ) -> None:
        """Make tea.

        Args:
            tea: Its {name} on the menu.
        """

    shown = agents.react(Scripted(), agents.toolbox([brew])).preview("Tea?").text
    assert (
        "brew[tea, size, extras, cups] Make tea. tea: Its {name} on the menu. size: one of cup, pot. "
        "extras: any of milk, ice. cups: how many; the default is 1.\n"
    ) in shown


@pytest.mark.parametrize(
    ("action", "gold", "score"),
    [
        ("move[A, B]", 'move(dest="B", source="A")', 1),
        ("move[B, A]", 'move(dest="B", source="A")', 0),
        ("move[A, B, 3]", 'move(dest="B")', 1),
        ("move[A, B, 3]", "move(times=3)", 1),
        ("move[A, B]", "move(times=3)", 0),
    ],
)
def test_a_text_agents_arguments_are_named_by_its_tools_signature(action, gold, score):
    def move(source: str, dest: str, times: int = 1) -> None:
        """Move a thing."""

    replies = iter([f"Go.\nAction 1: {action}", "Done.\nAction 2: finish[done]"])
    answer = agents.react(Scripted(lambda *_: next(replies), cache=False), agents.toolbox([move]))("Move it.")
    assert agents.right_arguments(answer, {"gold_calls": gold}) == score


@pytest.mark.parametrize("gold", ["a(x=1); b(y=2)", "a(x=1)\nb(y=2)", ["a(x=1)", "b(y=2)"]])
def test_expected_calls_may_be_listed_as_people_do(gold):
    answer = wb.Answer("", steps=(Step(action="a(x=1)"), Step(action="b(y=2)")))
    assert agents.right_arguments(answer, {"gold_calls": gold}) == 1


def test_a_file_of_expected_calls_needs_no_target(tmp_path):
    (tmp_path / "cases.csv").write_text("input,gold_calls\nHi,\nTea?,price(item='tea')\n")
    assert list(wb.read_examples(tmp_path / "cases.csv")) == ["input", "gold_calls"]


def test_a_table_from_a_tool_is_shown_whole():
    def stock():
        """List the stock."""
        return pd.DataFrame({"item": [f"{'long ' * 12}{n}" for n in range(100)]})

    assert wb.tools.tool(stock)().splitlines() == ["item", *stock().item]
