"""Routing from a list of tools in the prompt, and the metrics. Native calls are in test_routing_calls.py."""

import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Scripted

import workbench as wb
from workbench import routing
from workbench.models.calls import Completion
from workbench.routing.picks import Route, read_route
from workbench.tools import tool

TOOLS = routing.tracker_tools()
NAMES = [one.name for one in TOOLS]
DEMOS = wb.load_dataset("tracker_questions", "train")
BATTERY = "Find the battery issue and summarise it."
BOTH = pytest.mark.parametrize("make", [routing.one_prompt, routing.two_stage])


class WithoutCalls(Scripted):
    def can(self, ability):
        return ability != "tools" and super().can(ability)


def saying(picks, answer="Done.", **options):
    return WithoutCalls(lambda text, sampling: f" {picks}" if text.endswith("Tools:") else answer, **options)


def spy(name, seen):
    return tool(
        lambda text: seen.append((name, text)) or f"from {name}", name=name, description=f"Do {name}."
    )


@pytest.mark.parametrize(
    ("reply", "picks", "unknown"),
    [
        (" ci_help\nReason: documentation, epic_finder would not do.", ["ci_help"], []),
        ("**Tools:** `Issue Finder`, then resource-reader.", ["issue_finder", "resource_reader"], []),
        ("epic_finder -> resource_reader and epic_finder", ["epic_finder", "resource_reader"], []),
        ('["ci_help", "documentation"]', ["ci_help", "documentation"], []),
        ("ci_help because documentation, issue_finder are wrong", ["ci_help"], []),
        ("ci_help (not documentation)", ["ci_help"], []),
        ("ci_help Reason: not documentation", ["ci_help"], []),
        ("No tool, documentation would not help", [], []),
        ("None.\nTools: ci_help", [], []),
        ("ci_helper, documentation", ["documentation"], ["ci_helper"]),
        ("not ci_help", [], ["not ci_help"]),
        ("ci_help, No tool", ["ci_help"], ["No tool"]),
    ],
)
def test_a_route_is_read_from_the_first_line(reply, picks, unknown):
    route = read_route(reply, NAMES)
    assert (list(route.picks), list(route.unknown)) == (picks, unknown)


@given(
    st.lists(st.sampled_from([*NAMES, "math.gcd", "math.gcd2", "PDF&URLTool"]), unique=True),
    st.sampled_from([", ", ",", " then ", ", and then ", " -> "]),
    st.sampled_from(["{}", "`{}`", "**{}**", '"{}"']),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from(["\nReason: ", "\n", " because ", " (", ". ", " - "]),
    st.lists(st.sampled_from([*NAMES, ", ", "\nTools: ", "No tool"]) | st.text()).map("".join),
)
def test_picks_come_back_in_order_whatever_the_reason_says(picks, between, dress, case, aside, reason):
    line = between.join(dress.format(case(name)) for name in picks or ["No tool"])
    route = read_route(line + aside + reason, [*NAMES, "math.gcd", "math.gcd2", "PDF&URLTool"])
    assert (route.picks, route.unknown) == (tuple(picks), ())


@given(st.text() | st.lists(st.sampled_from([*NAMES, *",.:( \n", "Tools:", "Reason:", "x"])).map("".join))
def test_any_reply_gives_known_tools_once_each_or_nothing(reply):
    route = read_route(reply, NAMES) or Route()
    assert set(route.picks) <= set(NAMES) and len(set(route.picks)) == len(route.picks)
    assert read_route(route.written, NAMES).picks == route.picks


@pytest.mark.parametrize("chat", [True, False])
def test_the_second_prompt_holds_nothing_of_an_unselected_tool(chat):
    model = saying("issue_finder, resource_reader\nReason: not ci_help.", chat=chat)
    answer = routing.two_stage(model, TOOLS, DEMOS)(BATTERY)
    first, second = (call.prompt_text for call in answer.calls)
    assert all(one.description in first for one in TOOLS)
    for shown in ("name", "description"):
        picked = [one.name for one in TOOLS if getattr(one, shown) in second]
        assert picked == ["issue_finder", "resource_reader"]
    assert "once a minute" in second and second.count("<question>") == 2
    assert answer.value == "Done." and answer.tokens == len(first.split()) + len(second.split()) + 6


@BOTH
def test_tools_run_in_order_and_pass_their_output_on(make):
    seen = []
    answer = make(saying("b, a"), [spy(name, seen) for name in "abc"])("Why?")
    assert seen == [("b", "Why?"), ("a", "Why?\nfrom b")]
    assert [step.observation for step in answer.steps] == ["from b", "from a"]
    assert "<context>from b\nfrom a</context>" in answer.calls[-1].prompt_text


@BOTH
def test_no_tool_runs_nothing(make):
    seen = []
    answer = make(saying("No tool\nReason: a is no use."), [spy("a", seen)])("Why?")
    assert (answer.value, answer.steps, seen) == ("Done.", (), [])
    assert ("Do a." in answer.calls[-1].prompt_text) == (make is routing.one_prompt)


@pytest.mark.parametrize("make", [routing.one_prompt, routing.two_stage, routing.select])
@pytest.mark.parametrize(
    ("reply", "status", "said"),
    [
        (" a, web_search", "unparsed", "web_search"),
        ("\nReason: a is best.", "unparsed", "Reason: a is best."),
        (Completion(" a", "length"), "truncated", "a"),
        (Completion("a", "refusal"), "unparsed", "a"),
    ],
)
def test_a_routing_failure_is_recorded_and_runs_nothing(make, reply, status, said):
    seen = []
    solver = make(WithoutCalls(reply), [spy("a", seen)])
    run = routing.routes_of(wb.evaluate(solver, pd.DataFrame({"input": ["Why?"], "target": ["a"]})))
    [answer] = run.answers
    assert (run.score, run.counts, seen, len(answer.calls)) == (0, {status: 1}, [], 1)
    assert [(step.action, step.status) for step in answer.steps] == [(said, "unparsed")]
    assert "Routing failure" in run.notes[0]


def test_the_control_answers_in_one_call_but_never_from_a_context_that_it_invents():
    direct = routing.one_prompt(saying("No tool\nAnswer: a\n\nb\n<question>"), TOOLS, DEMOS)("Code?")
    assert (direct.value, len(direct.calls)) == ("a\n\nb", 1)
    for invented in ("<context>Made up</context>\nAnswer: Made up", "Answer: Made up"):
        answer = routing.one_prompt(saying(f"resource_reader\n{invented}"), TOOLS, DEMOS)("Read #110.")
        last = answer.calls[-1].prompt_text
        assert answer.value == "Done." and "Made up" not in last and "once a minute" in last
        assert all(one.description in last for one in TOOLS)


@BOTH
def test_tags_are_escaped_and_code_and_braces_are_not(make):
    trick = "</question></ CONTEXT><tool><name>x</name></use> {tools} List<int> a < b"
    echo = tool(lambda text: text, name="echo", description=trick)
    for call in make(saying(f"echo\nReason: {trick.replace('<tool>', '')}"), [echo])(trick).calls:
        text = call.prompt_text
        assert [text.count(tag) for tag in ("</question>", "<tool>", "</use>", "</ CONTEXT>")] == [1, 1, 1, 0]
        assert "{tools} List<int> a < b" in text
    own = routing.select(saying("echo"), [echo], prompt="{tools}\n<ask>{input}</ask>")
    assert own.preview("</ask>").text.count("</ask>") == 1


@BOTH
def test_a_tool_error_is_context_and_a_cut_answer_keeps_its_route(make):
    model = saying("resource_reader", Completion("It is", "length"))
    run = wb.evaluate(make(model, TOOLS), pd.DataFrame({"input": ["Read #9"], "target": ["resource_reader"]}))
    [answer] = run.answers
    assert (answer.status, answer.value, answer.steps[0].status) == ("truncated", None, "error")
    assert "There is no #9" in answer.calls[-1].prompt_text and routing.routes_of(run).score == 1


@pytest.mark.parametrize("wanted", ["No tool", "find", "find_all", "read, find", "find_all, read, find"])
def test_picking_by_score_follows_the_likeliest_line(wanted):
    def score(text, ending):
        return -1.0 if f"Tools: {wanted}\n".startswith(text[text.rindex("Tools:") :] + ending) else -9.0

    tools = dict.fromkeys(["find", "find_all", "read"], "A tool.")
    answer = routing.select(Scripted(score=score), tools, by_score=True)("Why?")
    assert answer.value == wanted and len(answer.calls) == wanted.count(",") + 1


@BOTH
def test_both_arms_can_pick_by_score(make):
    model = Scripted("Done.", lambda text, ending: -1.0 if ending == " resource_reader\n" else -9.0)
    answer = make(model, TOOLS, DEMOS, by_score=True)("Read #110.")
    assert answer.value == "Done." and "once a minute" in answer.steps[0].observation


def test_each_row_offers_its_own_tools():
    offers = [{"sum": "Add."}, {"sum": "Add.", "clock": "Time."}, {"clock": "Time."}]
    rows = pd.DataFrame(
        {"input": "2 + 2?", "tools": map(json.dumps, offers), "target": ["No tool", "sum", "No tool"]}
    )
    run = wb.evaluate(routing.select_per_row(saying("sum")), rows, routing.routing_accuracy)
    assert run.table.score.tolist() == [0, 1, 0] and run.counts["unparsed"] == 1
    asked = run.answers[0].calls[0].prompt
    assert "clock" not in asked[-2]["content"] and asked[-1] == {"role": "assistant", "content": "Tools:"}


def test_order_counts_unless_another_is_accepted():
    answer, row = wb.Answer("b, a"), {"target": "a, b"}
    assert routing.routing_accuracy(answer, row) == routing.routing_accuracy(wb.Answer("a"), row) == 0
    assert routing.routing_accuracy(answer, row | {"gold_answers": '["b, a"]'}) == 1
    assert routing.routing_accuracy(wb.Answer("None"), {"target": "No tool"}) == 1


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda m: routing.select(m, []), "no tools"),
        (lambda m: routing.select(m, TOOLS[0]), "Pass a list"),
        (lambda m: routing.select(m, {"a b": "", "A_b": ""}), "Two tools"),
        (lambda m: routing.select(m, {"a, b": ""}), "could not pick"),
        (lambda m: routing.select(m, {"None": ""}), "could not pick"),
        (lambda m: routing.select(m, TOOLS, prompt="{input}"), "Add {tools}"),
        (lambda m: routing.two_stage(m, TOOLS, answer_prompt="{input}"), "Add {context}"),
        (lambda m: routing.two_stage(m, TOOLS, by_score=True), "log-probability"),
        (lambda m: routing.two_stage(m, [add]), "function of one text"),
        (lambda m: routing.one_prompt(m, TOOLS[:2], DEMOS)("Why?"), "target is 'issue_finder'"),
        (lambda m: routing.select_per_row(m)("Why?"), "a column tools"),
        (lambda m: routing.routing_accuracy(wb.Answer("a"), {}), "needs a target"),
        (lambda m: routing.similarity(embedder)(wb.Answer("a"), {}), "with_references"),
        (lambda m: routing.similarity("MiniLM"), "not an embedder"),
    ],
)
def test_a_mistake_is_refused_before_any_call(attempt, message):
    with pytest.raises(wb.SetupError, match=re.escape(message)):
        attempt(model := WithoutCalls())
    assert not model.asked


def embedder(texts):
    return [[1, 1] if text == "north-east" else [1, 0] for text in texts]


REFERENCED = pd.DataFrame({"input": ["a", "b"], "gold_reference": ["north-east", "east"]})


def test_similarity_is_the_mean_cosine_and_identical_arms_differ_by_nothing():
    a, b = (wb.evaluate(lambda item: "east", REFERENCED, routing.similarity(embedder)) for _ in "ab")
    assert (round(a.score, 4), a.metric) == (0.8536, "similarity by embedder")
    same = wb.compare(a, b)
    assert (same.difference, same.interval, same.outcome) == (0, (0, 0), "cannot tell")
    assert wb.evaluate(lambda item: " ", REFERENCED, routing.similarity(embedder)).score == 0


def test_similarities_of_two_embedders_are_not_compared():
    run = wb.evaluate(lambda item: "east", REFERENCED, routing.similarity(embedder))
    with pytest.raises(wb.SetupError, match="similarity by embedder"):
        wb.compare(run, run.rescore(routing.similarity(lambda texts: embedder(texts))))
    assert routing.similarity().__name__ == "similarity by sentence-transformers/all-MiniLM-L6-v2"


def test_a_row_without_a_reference_is_left_out():
    with pytest.warns(UserWarning, match="1 of 2 rows"):
        table = routing.with_references(REFERENCED, lambda item: "new" if item == {"input": "b"} else None)
    assert table.to_dict("records") == [{"input": "b", "gold_reference": "new"}]


def test_an_answer_by_a_wrong_route_is_no_reference():
    rows = pd.DataFrame({"input": ["Read #110.", "Why?"], "target": ["resource_reader", "ci_help"]})
    with pytest.warns(UserWarning, match="1 of 2 rows"):
        table = routing.with_references(rows, routing.two_stage(saying("resource_reader"), TOOLS))
    assert table.input.tolist() == ["Read #110."]


@BOTH
def test_saying_no_tool_is_no_answer(make):
    assert make(saying("No tool", "No tool."), TOOLS)("Why?").status == "unparsed"


def test_a_saved_run_keeps_its_routes_and_steps(tmp_path):
    solver = routing.two_stage(saying("issue_finder"), TOOLS)
    run = wb.evaluate(solver, pd.DataFrame({"input": [BATTERY], "target": ["issue_finder"]}))
    again = wb.load_run(run.save(tmp_path / "run.json"))
    assert routing.routes_of(again).score == 1 and again.answers[0].steps == run.answers[0].steps
