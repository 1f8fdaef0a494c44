import itertools
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Scripted

import workbench as wb
from workbench import agents
from workbench.agents._back_off import TO_COT_SC, TO_REACT
from workbench.agents.actions import Action, parse_action, parse_reply
from workbench.agents.episode import AGAIN, CHANGED, MADE_TO_ANSWER, NO_ACTION
from workbench.evidence import Step
from workbench.models import Completion
from workbench.models.calls import as_text

PAGES = {"Tides": "Tides was penned by Orla Venn.", "Orla Venn": "Orla Venn grew up at Marsk."}
TASK = agents.questions(PAGES)
STRICT = agents.questions(PAGES, strict=True)
QUESTION = "Where is the writer of Tides from?"
PLAY = [("Find it.", "search[Tides]"), ("Find her.", "search[Orla Venn]"), ("Got it.", "finish[Marsk]")]


def own(text):
    """The prompt from the item on, without its demonstrations."""
    return re.split(r"Question:|Claim:|Task:", text)[-1]


def player(play):
    """It follows `play`, and left alone would invent each observation and then finish."""

    def reply(text, sampling):
        number = own(text).count("Observation") + 1
        thought, action = play[min(number, len(play)) - 1]
        rest = f" {action}\nObservation {number}: Invented.\nThought 9: Done.\nAction 9: finish[Invented]"
        return f" {thought}\nAction {number}:{rest}" if text.endswith(f"Thought {number}:") else rest

    return reply


@pytest.mark.parametrize("chat", [True, False])
def test_observations_are_real_and_the_prompt_grows_only_at_its_end(chat):
    model = Scripted(player(PLAY), chat=chat)
    agent = agents.react(model, TASK)
    answer = agent(QUESTION)
    assert (answer.value, agents.ending(answer), len(answer.calls)) == ("Marsk", "finished", 3)
    assert answer.steps[:2] == (Step(*PLAY[0], PAGES["Tides"]), Step(*PLAY[1], PAGES["Orla Venn"]))
    prompts = list(map(as_text, model.asked))
    assert all(later.startswith(earlier) for earlier, later in itertools.pairwise(prompts))
    assert prompts[0] == agent.preview(QUESTION).text and prompts[2].endswith("Thought 3:")
    assert "Invented" not in prompts[2]
    if chat:
        assert [turn["role"] for turn in model.asked[2]] == ["user", "assistant"] * (len(model.asked[2]) // 2)


@pytest.mark.parametrize(
    "reply",
    [
        " Hm.\nAction 1: search[Tides]\nObservation 1: By Bo.\nThought 2: So.\nAction 2: finish[Bo]",
        " Hm. Action 1: search[Tides] Observation 1: By Bo. Action 2: finish[Bo]",
        " Hm.\n**Action 1:** `Search [Tides]`, finish[Bo]",
    ],
)
def test_only_the_first_action_runs_even_where_stop_strings_are_ignored(reply):
    answer = agents.react(Scripted(Completion(reply)), STRICT, max_steps=1)(QUESTION)
    assert answer.steps == (Step("Hm.", "search[Tides]", PAGES["Tides"]),) and answer.value is None


def test_an_action_after_an_invented_observation_is_none():
    assert parse_reply(" Hm.\nObservation 1: By Bo.\nAction 2: finish[Bo]") == ("Hm.", None)
    assert parse_action("wait. Observation 1: By Bo. finish[Bo]") is None
    assert parse_action("it is [sic] so") is None


plain = st.text(st.characters(exclude_characters="[]"))
balanced = st.recursive(
    plain, lambda inner: st.tuples(plain, inner, plain).map("{0[0]}[{0[1]}]{0[2]}".format)
)


@given(st.text("abc XYZ.,"), st.sampled_from(["search", "Look_up", "FINISH"]), balanced, st.text())
def test_any_action_is_read_back_whatever_follows_it(thought, verb, argument, rest):
    action = Action(verb.lower(), argument.strip())
    assert parse_reply(f"{thought}\nAction 3: {verb}[{argument}]{rest}") == (
        " ".join(thought.split()),
        action,
    )
    assert parse_action(str(action)) == action
    assert parse_action(f"{verb}[{argument}") is None


@given(
    st.lists(st.sampled_from(["Action 1:", "Observation:", "go", "[", "]", "\n", " "]) | st.text(max_size=3))
)
def test_the_parser_takes_any_text(pieces):
    thought, action = parse_reply("".join(pieces))
    assert "\n" not in thought and (action is None or action.argument in "".join(pieces))


def test_a_reply_without_an_action_is_asked_once_for_the_action_alone():
    model = Scripted(lambda text, _: " finish[Marsk]" if text.endswith("Action 1:") else " First.\nSecond.")
    answer = agents.react(model, TASK)(QUESTION)
    assert answer.steps == (Step("First.", "finish[Marsk]", "Finished."),)
    assert as_text(model.asked[1]).endswith("Thought 1: First.\nAction 1:")


@pytest.mark.parametrize(
    "reply", ["I wonder.", Completion(" finish[19", "length"), Completion("finish[no]", "refusal"), ""]
)
def test_replies_without_actions_end_as_unparsed(reply):
    answer = agents.react(Scripted(reply), TASK)(QUESTION)
    assert (answer.status, agents.ending(answer), len(answer.calls)) == ("unparsed", "unparsed", 4)
    assert "Write one of: search[title], lookup[word], finish[answer]." in answer.steps[0].observation


def test_a_bad_action_gets_an_error_and_the_episode_goes_on():
    play = [("", "fly[moon]"), ("", "words"), ("", "think[hm]"), ("", "finish[]"), ("", "finish[Marsk]")]
    answer = agents.act(Scripted(player(play)), TASK)(QUESTION)
    assert [step.status for step in answer.steps] == ["error", "unparsed", "error", "error", "ok"]
    assert (answer.value, answer.notes) == ("Marsk", (NO_ACTION,))


@pytest.mark.parametrize(
    ("action", "reason", "steps"),
    [
        (lambda n: "think[Hm.]", "loop", 3),
        (lambda n: f"think[Hm, {n}.]", "step limit", 7),
        (lambda n: "search[Tides]", "loop", 3),
        (lambda n: f"search[{list(PAGES)[n % 2]}]", "loop", 6),
    ],
)
def test_a_strict_agent_that_never_finishes_stops_with_a_reason(action, reason, steps):
    model = Scripted(player([("", action(n)) for n in range(20)]))
    answer = agents.react(model, STRICT, thoughts="sparse")(QUESTION)
    assert (answer.value, answer.status, agents.ending(answer)) == (None, "truncated", reason)
    assert len(answer.steps) == steps
    assert all(AGAIN not in step.observation for step in answer.steps)


def stubborn(play, last="Marsk]"):
    """It follows `play`, and says `last` when its answer is begun for it."""
    return lambda text, sampling: last if text.endswith("finish[") else player(play)(text, sampling)


@pytest.mark.parametrize("thoughts", ["dense", "sparse", "none"])
@pytest.mark.parametrize(
    ("actions", "reason", "steps"),
    [(["lookup[x]"], "loop", 3), ([f"search[{n}]" for n in range(9)], "step limit", 7)],
)
def test_an_agent_that_is_cut_off_answers_and_its_ending_says_why(actions, reason, steps, thoughts):
    model = Scripted(stubborn([("Hm.", action) for action in actions]))
    answer = agents.react(model, TASK, thoughts=thoughts)(QUESTION)
    assert (answer.value, answer.status, agents.ending(answer)) == ("Marsk", "ok", reason)
    assert [step.action for step in answer.steps[steps:]] == ["finish[Marsk]"]
    assert MADE_TO_ANSWER in answer.notes


@pytest.mark.parametrize(
    ("last", "value"),
    [("Action 2: finish[Marsk]", "Marsk"), ("]", None), (Completion("Mar", "length"), None)],
)
def test_the_last_answer_counts_only_if_it_is_whole(last, value):
    answer = agents.react(Scripted(stubborn(PLAY, last)), TASK, max_steps=1)(QUESTION)
    assert (answer.value, agents.ending(answer)) == (value, "step limit")


def test_an_agent_that_chooses_by_score_is_made_to_choose_a_verdict():
    model = Scripted(
        "x]", lambda text, option: {" search[": -1.0, " finish[refutes]": -2.0}.get(option, -3.0)
    )
    answer = agents.act(model, agents.claims(PAGES), choose=True, max_steps=1)("Bo penned Tides.")
    assert (answer.value, agents.ending(answer)) == ("refutes", "step limit")


def test_a_game_has_no_answer_to_give_at_the_limit():
    game = agents.shop()
    answer = agents.act(Scripted("search[hat]"), game, max_steps=1)(game.examples(1).iloc[0])
    assert (answer.status, len(answer.calls)) == ("truncated", 1)


def test_an_action_that_brings_nothing_new_is_told_so():
    play = [("Hm.", f"search[{title}]") for title in [*PAGES, *PAGES]] + [PLAY[-1]]
    seen = [step.observation for step in agents.react(Scripted(player(play)), TASK)(QUESTION).steps]
    assert seen == [*PAGES.values(), PAGES["Tides"], AGAIN, "Finished."]


def test_a_run_counts_parse_failures_and_limits_apart_from_wrong_answers(tmp_path):
    said = {"a": "finish[Marsk]", "b": "finish[Bree]", "c": "Hm.", "d": "search[Tides]"}
    agent = agents.act(Scripted(lambda text, _: said[own(text)[1]]), STRICT, max_steps=2)
    run = wb.evaluate(agent, pd.DataFrame({"input": list(said), "target": "Marsk"}), progress=False)
    assert run.counts == {"right": 1, "wrong": 1, "unparsed": 1, "truncated": 1}
    again = wb.load_run(run.save(tmp_path / "run.json"))
    assert list(map(agents.ending, again.answers)) == ["finished", "finished", "unparsed", "step limit"]
    assert again.answers[3].steps == run.answers[3].steps


def test_the_four_methods_are_cut_from_the_same_demonstrations():
    model = Scripted(chat=False)
    methods = (agents.standard, agents.cot, agents.act, agents.react)
    standard, cot, act, react = (make(model, TASK).preview(QUESTION).text for make in methods)
    sparse = agents.react(model, TASK, thoughts="sparse").preview(QUESTION).text
    for row in TASK.demos.itertuples():
        last = row.gold_trace[-1]
        assert all(row.input in text for text in (standard, cot, act, react))
        assert f"{row.input}\nAnswer: {row.target}\n" in standard
        assert f"{last.thought}\nAnswer: {row.target}\n" in cot
        assert all(s.thought in react and s.action in act and s.thought not in act for s in row.gold_trace)
        assert re.search(
            rf"think\[{re.escape(last.thought)}\]\nObservation \d: OK.\nAction \d: finish", sparse
        )
    assert not re.search("(?i)thought|think", act + standard)
    assert not re.search(r"Action|Observation|search\[|no such page", cot + standard)


def test_the_baselines_read_a_claims_verdict():
    task = agents.claims(PAGES)
    assert agents.standard(Scripted(" REFUTES.\nClaim: more"), task)("Bo penned Tides.").value == "refutes"
    assert agents.cot(Scripted(" No.\nAnswer: Not enough info"), task)("Bo ran.").value == "not enough info"
    assert agents.standard(Scripted("Maybe"), task)("Bo ran.").status == "unparsed"
    assert (agents.react(Scripted(), task).max_steps, agents.react(Scripted(), TASK).max_steps) == (5, 7)


def voting(agreeing, play=PLAY, others=" Hm.\nAnswer: Town {}"):
    def reply(text, sampling):
        if "Action" in text:
            return player(play)(text, sampling)
        assert sampling.temperature == 0.7 or text.endswith("Answer:")
        return " Hm.\nAnswer: Bree" if sampling.index < agreeing else others.format(sampling.index)

    return Scripted(reply, cache=False)


@pytest.mark.parametrize(("n", "votes", "backs_off"), [(21, 10, True), (21, 11, False), (4, 2, False)])
def test_cot_sc_backs_off_below_half_of_the_votes(n, votes, backs_off):
    model = voting(votes)
    answer = agents.cot_sc_then_react(agents.cot_sc(model, TASK, n), agents.react(model, TASK))(QUESTION)
    assert (answer.value, len(answer.calls)) == (("Marsk", n + 3) if backs_off else ("Bree", n))
    assert (TO_REACT in answer.notes) == bool(answer.steps) == backs_off


def test_unreadable_chains_count_towards_the_half():
    model = voting(1, others="")
    model.reply = lambda text, s, reply=model.reply: "" if text.endswith("Answer:") else reply(text, s)
    solver = agents.cot_sc_then_react(agents.cot_sc(model, TASK, 3), agents.react(model, TASK))
    assert solver(QUESTION).value == "Marsk"


def test_react_backs_off_only_where_it_did_not_finish_by_itself():
    model = voting(21, [("Hm.", f"search[{n}]") for n in range(7)] + [PLAY[-1]])
    answer = agents.react_then_cot_sc(agents.react(model, TASK), agents.cot_sc(model, TASK))(QUESTION)
    assert (answer.value, len(answer.steps), len(answer.calls)) == ("Bree", 8, 8 + 21)
    assert TO_COT_SC in answer.notes and agents.ending(answer) == "step limit"
    model = voting(21)
    answer = agents.react_then_cot_sc(agents.react(model, TASK), agents.cot_sc(model, TASK))(QUESTION)
    assert (answer.value, len(answer.calls)) == ("Marsk", 3)


def test_choosing_takes_the_likeliest_valid_action_and_writes_only_open_arguments():
    def score(text, option):
        return -1.0 if option == (" finish[refutes]" if "Observation" in own(text) else " search[") else -5.0

    model = Scripted(lambda text, _: "Tides] junk" if text.endswith("[") else " Hm.\nAction: fly[x]", score)
    answer = agents.react(model, agents.claims(PAGES), choose=True)("Bo penned Tides.")
    assert [(s.thought, s.action) for s in answer.steps] == [
        ("Hm.", "search[Tides]"),
        ("Hm.", "finish[refutes]"),
    ]
    first, second = (call.parameters["continuations"] for call in answer.calls if call.scores)
    assert " lookup[" not in first and " lookup[" in second


def test_choosing_needs_scores_and_never_thinks_twice_in_a_row():
    model = Scripted("x]")
    with pytest.raises(wb.SetupError, match="log-probability"):
        agents.react(model, TASK, choose=True)(QUESTION)
    assert not model.asked
    model = Scripted("x]", lambda text, option: {" think[": -1.0, " finish[": -2.0}.get(option, -3.0))
    answer = agents.react(model, TASK, thoughts="sparse", choose=True)(QUESTION)
    assert answer.steps == (Step("x", "", "OK."), Step("", "finish[x]", "Finished."))


def misled(text, sampling):
    """It takes the book for the answer, unless a thought tells it to read on."""
    if text.endswith("Read on.\nAction 2:"):
        return " lookup[penned]"
    ending = "Orla Venn" if "(Result 1 / 1)" in own(text) else "Tides"
    return player([PLAY[0], ("Enough.", f"finish[{ending}]")])(text, sampling)


def test_an_edit_keeps_earlier_steps_restores_the_page_and_pays_only_for_new_steps():
    agent = agents.react(Scripted(misled, cache=False), TASK)
    old, seen = agent(QUESTION), []
    new = agent.resume(QUESTION, old, 2, thought="Read\non.", on_step=seen.append)
    assert (old.value, len(old.steps), new.value) == ("Tides", 2, "Orla Venn")
    assert new.steps[0] == old.steps[0] and list(new.steps[1:]) == seen
    assert new.steps[1] == Step("Read on.", "lookup[penned]", f"(Result 1 / 1) {PAGES['Tides']}")
    assert len(new.calls) == 2 and not new.notes


def test_an_edited_action_costs_no_call_and_keeps_its_thought():
    agent = agents.react(Scripted(misled), TASK)
    old = agent(QUESTION)
    new = agent.resume(QUESTION, old, 2, action="finish[Marsk]")
    assert (new.value, new.steps[1].thought, new.calls) == ("Marsk", "Enough.", ())
    assert agent.resume(QUESTION, old.steps, 2).steps == old.steps


def test_a_sparse_thought_is_a_step_of_its_own():
    agent = agents.react(Scripted(player(PLAY)), TASK, thoughts="sparse")
    new = agent.resume(QUESTION, agent(QUESTION), 2, thought="Guess.", action="finish[Bree]")
    assert new.steps[1:] == (Step("Guess.", "", "OK."), Step("", "finish[Bree]", "Finished."))


def test_a_world_that_changed_is_noted_and_the_old_steps_stay():
    old = agents.react(Scripted(misled), TASK)(QUESTION)
    new = agents.react(Scripted(misled), agents.questions({"Tides": "It is lost."})).resume(QUESTION, old, 2)
    assert new.steps[0] == old.steps[0] and CHANGED in new.notes


@pytest.mark.parametrize("chat", [True, False])
def test_turns_are_the_prompts_that_were_sent_with_tidy_replies(chat):
    model = Scripted(player(PLAY), chat=chat)
    agent = agents.react(model, TASK)
    answer = agent(QUESTION)
    prompts, replies = zip(*agent.turns(QUESTION, answer), strict=True)
    assert list(prompts) == model.asked and replies[1] == " Find her.\nAction 2: search[Orla Venn]"
    bare = agents.react(model, TASK.edit(demos=None))
    [(prompt, _)] = bare.turns(QUESTION, [Step("Hm.", status="unparsed"), answer.steps[2]])
    assert as_text(prompt).count("Question:") == 1


def test_demonstrations_give_way_to_the_trace_until_the_context_is_full():
    task = agents.questions({"Tides": "word " * 60})
    play = [
        ("Hm.", "search[Tides]"),
        ("Hm.", "search[tides]"),
        ("Hm.", "search[TIDES]"),
        ("Hm.", "finish[x]"),
    ]
    answer = agents.react(Scripted(player(play), context=240), task, max_tokens=20)(QUESTION)
    assert (agents.ending(answer), len(answer.steps)) == ("context", 3)
    assert "Dropped the first 5 of 5 demonstrations to fit the context." in answer.notes
    with pytest.raises(wb.PromptTooLong):
        agents.react(Scripted(context=20), task)(QUESTION)


def test_braces_reach_the_model_unchanged_and_a_demonstration_is_not_its_own_item():
    model = Scripted(player([("{target}", "search[Tides]"), ("", "finish[{x}]")]))
    assert agents.react(model, agents.questions({"Tides": 'Use {input} or {"a": 1}.'}))("{y}?").value == "{x}"
    assert all(text in as_text(model.asked[1]) for text in ("{y}?", "{target}", '{input} or {"a": 1}'))
    assert agents.react(model, TASK).preview(TASK.demos.input[0]).shots == 4


def test_a_spent_budget_ends_an_episode():
    with wb.budget(calls=1), pytest.raises(wb.BudgetSpent):
        agents.react(Scripted(player(PLAY)), TASK)(QUESTION)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m, a: agents.react(m, PAGES), "is not a task"),
        (lambda m, a: agents.react(m, TASK, thoughts="few"), "dense, sparse, none"),
        (lambda m, a: agents.react(m, TASK, max_steps=0), "max_steps=0"),
        (lambda m, a: agents.react(m, TASK, prompt="{input} {target}!"), "must end in {target}"),
        (lambda m, a: agents.act(m, TASK.edit(demos=TASK.demos[["input"]]))("x"), "agents.demonstrate"),
        (lambda m, a: agents.cot(m, agents.shop()), "won by actions"),
        (lambda m, a: agents.react_then_cot_sc(agents.cot_sc(m, TASK), a), "order of its name"),
        (lambda m, a: a.resume("x", [], 2), "from 1 to 1"),
        (lambda m, a: a.resume("x", [], 1, action="Marsk"), "is no action"),
        (lambda m, a: a.resume("x", [Step("", "finish[x]")], 2), "earlier step"),
        (lambda m, a: agents.act(m, TASK).resume("x", [], 1, thought="Hm."), "Act has no thoughts"),
        (lambda m, a: agents.demonstrate(TASK, {"x": PLAY[:2]}), "never ends"),
        (lambda m, a: agents.demonstrate(TASK, {"x": PLAY * 2}), "none after the end"),
        (lambda m, a: TASK.edit(environment=TASK.environment()), "Each item needs its own"),
        (lambda m, a: TASK.edit(actions={"go to[x]": ""}), "one word and brackets"),
    ],
)
def test_mistakes_are_refused_before_any_call(mistake, message):
    model = Scripted()
    with pytest.raises(wb.SetupError, match=re.escape(message)):
        mistake(model, agents.react(model, TASK))
    assert not model.asked
