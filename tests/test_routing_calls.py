"""Routing by a model's native tool calls, and the shortlist of many tools."""

import json

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from benchmarks import routing as benchmark
from workbench import agents, routing
from workbench.evidence import Step
from workbench.models.calls import Completion
from workbench.routing.native import LONG_REPLY

TOOLS = routing.tracker_tools()
BOTH = pytest.mark.parametrize("make", [routing.one_prompt, routing.two_stage])


def call(name, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


def in_turn(*replies):
    left = iter(replies)
    return Scripted(lambda text, sampling: next(left), cache=False)


def offered(made):
    return [tool["function"]["name"] for tool in made.parameters.get("tools", ())]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@BOTH
def test_the_model_writes_the_arguments(make):
    answer = make(in_turn(call("add", a=2, b=3), "Five."), [add])("Two and three?")
    assert (answer.value, routing.route_of(answer)) == ("Five.", "add")
    assert answer.steps == (Step("", "add(a=2, b=3)", "5"),)


@BOTH
def test_a_reply_in_words_picks_no_tool(make):
    answer = make(Scripted("Hello."), [add])("Hi")
    assert (answer.value, routing.route_of(answer), answer.steps) == ("Hello.", "No tool", ())


@BOTH
def test_an_empty_reply_is_no_route(make):
    assert routing.route_of(make(Scripted(""), [add])("Hi")) is None


def test_a_follow_up_reads_what_a_finder_found_and_the_answer_sees_only_those_tools():
    model = in_turn(call("issue_finder", keywords="battery"), call("resource_reader", number="110"), "Osk.")
    answer = routing.two_stage(model, TOOLS)("Who has the battery bug?")
    _, follow_up, last = answer.calls
    assert routing.route_of(answer) == "issue_finder, resource_reader"
    assert offered(follow_up) == ["ci_help", "documentation", "epic_finder", "resource_reader"]
    assert "Osk Pellandine" in last.prompt_text
    assert (offered(last), "ci_help" in last.prompt_text) == ([], False)


@pytest.mark.parametrize("harmless", [False, True])
def test_only_a_harmless_tool_runs_as_a_follow_up(harmless):
    ran = []

    def orders() -> str:
        """List the orders."""
        return "B42 came late."

    def refund(number: str) -> None:
        """Pay an order back."""
        ran.append(number)

    model = in_turn(call("orders"), call("refund", number="B42"), "Done.")
    routing.two_stage(model, [orders, wb.tools.tool(refund, harmless=harmless)])("Which orders are there?")
    assert ran == ["B42"] * harmless


@pytest.mark.parametrize("target", ["find; read", "find | read", "find + read", "find\nread", "Find,read"])
def test_a_target_may_part_its_tools_as_people_do(target):
    scores = [routing.routing_accuracy(wb.Answer(one), {"target": target}) for one in ("find, read", "find")]
    assert scores == [1, 0]


@pytest.mark.parametrize(
    "then",
    [
        call("epic_finder", keywords="battery"),
        call("resource_reader", number="11"),
        call("ci_help", question="#110 Battery drains during a crossing (open)"),
        call("web"),
        "Yes.",
    ],
)
def test_a_follow_up_that_uses_no_result_is_not_run(then):
    model = in_turn(call("issue_finder", keywords="battery"), then, "Yes.")
    answer = routing.two_stage(model, TOOLS)("Is there a battery bug?")
    assert (answer.value, routing.route_of(answer), len(answer.steps)) == ("Yes.", "issue_finder", 1)


@pytest.mark.parametrize("make", [routing.select, routing.two_stage])
@pytest.mark.parametrize(
    "reply", [call("add", a=1, b=2) + call("web"), "<tool_call>{", Completion("No.", "refusal")]
)
def test_a_routing_failure_runs_nothing(make, reply):
    answer = make(Scripted(reply), [add])("Why?")
    assert [step.status for step in answer.steps] == ["unparsed"]
    assert "Routing failure" in answer.notes[0]


def test_arguments_that_do_not_fit_still_pick_the_tool_and_become_an_error():
    answer = routing.two_stage(in_turn(call("add", a="x"), "Sorry."), [add])("Why?")
    assert (routing.route_of(answer), answer.steps[0].status) == ("add", "error")
    assert "do not fit" in answer.calls[-1].prompt_text


def test_select_runs_nothing_and_its_arguments_can_be_scored():
    answer = routing.select(Scripted(call("add", a=2, b=3)), [add])("Two and three?")
    assert (answer.value, answer.steps[0].observation) == ("add", "")
    assert agents.right_arguments(answer, {"gold_calls": "add(a=2, b=3)"}) == 1


def test_a_cut_reply_in_words_picks_none_and_says_so():
    answer = routing.select(Scripted(Completion("Let me", "length")), [add])("Why?")
    assert (answer.value, answer.notes) == ("No tool", (LONG_REPLY,))


@pytest.mark.parametrize("tools", [{"PDF&URL": "Read."}, {"PDF&URL": "Read.", "clock": "Time."}])
def test_a_row_may_offer_a_name_that_no_call_can_hold(tools):
    item = {"input": "Read it.", "tools": json.dumps(tools)}
    assert routing.select_per_row(Scripted(call("PDF_URL")))(item).value == "PDF&URL"


@pytest.mark.parametrize(
    "options",
    [
        {"native": False},
        {"by_score": True},
        {"prompt": "{tools}\n{input}"},
        {"demos": pd.DataFrame({"input": ["1 + 1"], "target": ["add"]})},
    ],
)
def test_some_options_list_the_tools_in_the_prompt(options):
    model = Scripted("add", lambda *_: -1.0)
    [made] = routing.select(model, [add], **options)("Why?").calls
    assert (offered(made), "Add two numbers." in made.prompt_text) == ([], True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"native": True, "by_score": True}, "Native calls take no"),
        ({"shortlist": 0}, "shortlist=0"),
        ({"embedder": "MiniLM"}, "not an embedder"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(wb.SetupError, match=message):
        routing.select(Scripted(), [add], **options)


MANY = {f"tool{number}": "x" * number for number in range(1, 31)}


def by_length(texts):
    return [[1, text.count("x") / 20] for text in texts]


def test_of_many_tools_the_closest_are_offered_and_each_is_embedded_once():
    seen = []
    solver = routing.select(
        Scripted("No."), MANY, embedder=lambda texts: seen.extend(texts) or by_length(texts)
    )
    assert offered(solver("x" * 30).calls[0]) == [f"tool{number}" for number in range(30, 20, -1)]
    assert offered(solver("x").calls[0])[0] == "tool1"
    assert len(seen) == len(MANY) + 2


@pytest.mark.parametrize("shortlist", [None, 30])
def test_tools_that_all_fit_are_not_embedded(shortlist):
    solver = routing.select(Scripted("No."), MANY, shortlist=shortlist, embedder=lambda texts: 1 / 0)
    assert offered(solver("x").calls[0]) == list(MANY)


def test_a_listed_shortlist_shows_no_demonstration_of_a_tool_that_it_left_out():
    demos = pd.DataFrame({"input": ["Near?", "Far?"], "target": ["tool2", "tool30"]})
    text = routing.select(Scripted(), MANY, demos, shortlist=2, embedder=by_length).preview("x").text
    assert (text.count("<tool>"), "Near?" in text, "tool30" in text) == (2, True, False)


def test_an_estimate_runs_no_stored_call():
    done = []
    tool = wb.tools.tool(lambda order: done.append(order), name="refund", description="Pay back.")
    solver = routing.two_stage(Scripted(call("refund", order="7")), [tool])
    solver("Refund 7.")
    wb.estimate(solver, pd.DataFrame({"input": ["Refund 7."]}))
    assert done == ["7"]


@pytest.mark.parametrize(
    ("arguments", "right"),
    [({"a": 1}, True), ({"a": 2, "b": 3}, True), ({"a": 1, "b": 4}, False), ({"b": 3}, False)],
)
def test_bfcl_accepts_any_listed_value_and_lets_only_an_optional_one_go(arguments, right):
    answer = routing.select(Scripted(call("add", **arguments)), [add])("Add.")
    row = {"target": "add", "gold_arguments": '{"a": [1, 2], "b": ["", 3]}'}
    assert benchmark.accepted_call(answer, row) == right


def test_the_diagnostic_makes_its_tables():
    routes, facts, _ = benchmark.diagnostic(Scripted("Hello."), by_length)
    assert "| Two stages | 45.9 " in routes  # the 39 of 85 questions that need no tool
    assert "| Two stages | 0.0 " in facts
