import json
import re
from random import Random

import pandas as pd
import pytest
from scripted import Scripted
from test_react import own, player

import workbench as wb
from benchmarks import agents as benchmark
from workbench import agents, retrieval, tools
from workbench.agents.actions import parse_action
from workbench.agents.environments.games import solution
from workbench.agents.transcript import cut
from workbench.evidence import Step
from workbench.retrieval._open_book import holds

GAMES = {"household": agents.household(), "shop": agents.shop()}
each_game = pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
TEA = " ".join(f"Fact {n} is {'hot' if n % 3 else 'Cold'}." for n in range(1, 8))


def started(task, **item):
    """A world, and a function that does actions in it and gives the last one's outcome."""
    world = task.environment()
    world.reset(item)
    return world, lambda *actions: [world.step(*parse_action(action)) for action in actions][-1]


def test_a_strict_search_shows_five_sentences_or_five_similar_titles():
    pages = {"The Tea": TEA} | {f"Pot {n}": "A teapot." for n in range(7)}
    _, do = started(agents.questions(retrieval.bm25(retrieval.read_corpus(pages, sentences=2)), strict=True))
    assert do("lookup[hot]").error and do("search[]").error
    assert do("search[The Tea]").observation == do('search["tea"]').observation == TEA[: TEA.index(" Fact 6")]
    missing = do("search[teapot]")
    assert missing.observation == "Could not find teapot. Similar: Pot 0; Pot 1; Pot 2; Pot 3; Pot 4."
    assert do("search[zebra]").observation.endswith("Similar: none.")


def test_a_search_that_hits_no_title_opens_each_similar_page_once():
    _, do = started(agents.questions({"Red pot": "A red teapot.", "Tin pot": "A teapot of tin. It is old."}))
    assert do("search[red teapot]").observation == "(Closest page: Red pot) A red teapot."
    assert do("search[red teapot]").observation == "(Closest page: Tin pot) A teapot of tin. It is old."
    assert do("lookup[old]").observation == "(Result 1 / 1) It is old."
    assert do("search[red teapot]").observation.endswith("read the similar pages: Red pot; Tin pot.")
    assert do("search[zebra]").error


def test_a_search_for_the_open_page_says_so_and_an_earlier_page_can_be_opened_again():
    _, do = started(agents.questions({"Tea": "It is hot.", "Pot": "It holds tea."}))
    again = do("search[Tea]", "search[tea]").observation
    assert again == "(You have read that page. Next closest page: Pot) It holds tea."
    assert do("search[Tea]").observation == "It is hot."


def test_lookup_steps_through_a_page_and_starts_again_on_a_new_word_or_page():
    _, do = started(agents.questions({"Tea": TEA}))
    first = "(Result 1 / 2) Fact 3 is Cold."
    assert do("search[Tea]", "lookup[cold]").observation == first
    assert do("lookup[COLD]").observation == "(Result 2 / 2) Fact 6 is Cold."
    assert do("lookup[cold]").observation == do("lookup[cold]").observation == "No more results."
    assert do("lookup[old]").observation == "No more results."
    assert do("lookup[col]").observation == first
    assert do("lookup[hot]", "lookup[cold]").observation == first
    assert do("search[Tea]", "lookup[cold]").observation == first


def test_wikipedia_gives_the_pages_and_its_failure_is_no_observation(monkeypatch):
    wiki = retrieval.wikipedia("me@example.org", url="http://127.0.0.1/api.php")

    def page(self, title):
        if title == "Down":
            raise wb.ModelError("No reply.")
        return {"Tea": f"History\n\n{TEA}"}.get(title)

    monkeypatch.setattr(type(wiki), "page", page)
    monkeypatch.setattr(type(wiki), "titles", lambda self, query, k: ["Tea"])
    _, do = started(task := agents.claims(wiki))
    assert do("search[Chai]").observation.startswith("(Closest page: Tea) History")
    assert do("search[Tea]", "lookup[7]").observation == "(Result 1 / 1) Fact 7 is hot."
    assert do("finish[perhaps]").error and do("finish[NOT ENOUGH INFO]").value == "not enough info"
    run = wb.evaluate(
        agents.act(Scripted("search[Down]"), task), pd.DataFrame({"input": ["x"]}), progress=False
    )
    assert run.counts == {"failed": 1}


@pytest.mark.parametrize(
    ("make", "name"), [(agents.questions, "atlas_two_hop"), (agents.claims, "atlas_claims")]
)
def test_demonstrations_are_train_items_and_give_away_no_test_answer(make, name):
    demos, atlas = make({"a": "Tea."}).demos, wb.load_documents("atlas").set_index("title").text
    assert len(demos.merge(wb.load_dataset(name, "train"), on=["input", "target"])) == 3
    assert demos.merge(wb.load_dataset(name), on="input").empty
    steps = [step for trace in demos.gold_trace for step in trace if step.status == "ok"]
    shown = {}
    for verb, argument, seen in ((*parse_action(step.action), step.observation) for step in steps):
        if verb == "search":
            title, seen = re.fullmatch(r"(?:\(Closest page: (.*?)\) )?(.*)", seen).groups(argument)
        if verb != "finish" and seen != "No more results.":
            assert seen.removeprefix("(Result 1 / 1) ") in atlas[title]
            shown[title] = f"{shown.get(title, '')} {seen}"
    for row in pd.concat(map(wb.load_dataset, ("atlas_one_hop", "atlas_two_hop"))).itertuples():
        assert not any(holds(shown.get(title, ""), row.target) for title in json.loads(row.gold_sources))
    for row in wb.load_dataset("atlas_claims").query("target != 'not enough info'").itertuples():
        assert json.loads(row.gold_sources)[-1] not in shown


@each_game
def test_the_scripted_player_wins_every_seed_with_valid_actions_and_within_the_limit(game):
    for seed in range(-20, 200):
        play, (world, do) = solution(game, seed), started(game, seed=seed)
        values = []
        for _, action in play:
            assert action in world.options() or (
                action.startswith("search[") and "search[" in world.options()
            )
            outcome = do(action)
            assert not outcome.error
            values.append(outcome.value)
        assert values == [None] * (len(play) - 1) + [1.0]
        assert len(cut([Step(*pair) for pair in play], "sparse")) <= game.max_steps


@each_game
def test_every_offered_action_works_and_chance_seldom_wins(game):
    wins = 0
    for seed in range(60):
        (world, do), dice = started(game, seed=seed), Random(seed)
        for _ in range(game.max_steps):
            outcome = do(dice.choice(world.options()).replace("search[", "search[hat shirt]"))
            assert not outcome.error
            if outcome.value is not None:
                wins += outcome.value == 1
                break
    assert wins <= 3


@each_game
def test_tasks_come_from_their_seeds_and_share_no_goal_with_a_demonstration(game):
    table = game.examples(200)
    assert game.examples(5, seed=3).equals(table[3:8].reset_index(drop=True)) and table.input.nunique() > 150
    goals = {text.split(".")[0] for text in table.input}
    for _, row in table.head(5).iterrows():
        demos = game.demos(row) if callable(game.demos) else game.demos
        assert len(demos) == 2 and not goals & {text.split(".")[0] for text in demos.input}
    for item, message in [("Win.", "needs its seed"), ({"input": "Win.", "seed": 1}, "not the goal")]:
        with pytest.raises(wb.SetupError, match=message):
            agents.react(Scripted(), game)(item)
    with pytest.raises(wb.SetupError, match="seed=-1"):
        game.examples(seed=-1)


@each_game
@pytest.mark.parametrize("thoughts", ["dense", "none"])
def test_items_on_threads_each_have_their_own_world(game, thoughts):
    table = game.examples(6)
    plays = {row.input: player(solution(game, int(row.seed))) for row in table.itertuples()}
    model = Scripted(lambda text, s: plays[own(text).splitlines()[0].strip()](text, s), cache=False)
    run = wb.evaluate(agents.react(model, game, thoughts=thoughts), table, agents.reward, progress=False)
    assert run.counts == run.rescore("exact").counts == {"right": 6}


def test_the_house_keeps_its_rules():
    game = GAMES["household"]
    play = [action for _, action in solution(game, 2)]
    world, do = started(game, seed=2)
    taking = next(at for at, action in enumerate(play) if action.startswith("take"))
    assert (world.thing, world.goal, world.wanted) == ("pie", "cupboard", "hot")
    for action in ("take[pie]", "put[pie]", "put[]", "heat[pie]", "go[moon]", "open[fridge]", "use[lamp]"):
        assert do(action).error
    assert do("go[fridge]").observation == "The fridge is closed."
    do(*play[: taking + 1])
    assert do("heat[pie]").observation == "Go to the stove first."
    assert do("go[cupboard]", "put[pie]").observation == "The cupboard is closed."
    assert do("open[cupboard]", "put[pie]").value is None
    do("take[pie]", "go[stove]", "heat[pie]", "go[fridge]", "cool[pie]")
    assert do("go[cupboard]", "put[pie]").value is None
    assert do("take[pie]", "go[stove]", "heat[pie]", "go[the Cupboard]", "put[pie]").value == 1


@pytest.mark.parametrize(
    ("actions", "reward"),
    [
        ("search[hooded jackets] click[p4] click[blue] click[small]", 1.0),
        ("search[hooded jacket] click[p4] click[blue] click[small] click[medium]", 0.75),
        ("search[hooded jacket] click[p4] click[blue] click[back] click[p4]", 0.5),
        ("search[hooded jacket] click[p1]", 0.25),
    ],
)
def test_the_shop_rewards_the_share_of_wishes_met(actions, reward):
    assert GAMES["shop"].examples(1).input[0] == "Buy a hooded jacket in blue, size small, for under $80."
    world, do = started(GAMES["shop"], seed=0)
    assert do("click[buy]").error
    assert do(*re.findall(r"\w+\[.*?\]", actions), "click[Buy Now]").value == reward
    do("search[hat]")
    assert do(world.options()[0], "click[buy]").value == 0


def test_a_game_is_restored_by_replay():
    game = GAMES["shop"]
    item, play = game.examples(1).iloc[0], [("", "think[Hm.]"), *solution(game, 0)]
    agent = agents.react(Scripted(player([*play[:-2], ("", "click[medium]"), play[-1]])), game)
    old = agent(item)
    new = agent.resume(item, old, len(play) - 1, action="click[small]")
    assert (old.value, new.value, len(new.calls)) == (0.75, 1.0, 1) and new.steps[:-2] == old.steps[:-2]


def test_an_agent_runs_on_a_users_functions_and_resuming_repeats_none():
    done = []

    def divide(a: float, b: float) -> float:
        """Divide {a} by {b}."""
        done.append((a, b))
        return a / b

    task = agents.toolbox([divide, tools.tool(divide, name="Share out")])
    model = Scripted(player([("", "divide[1, 0]"), ("", "Share_out[6, b=4]"), ("", "finish[1.5]")]))
    answer = (agent := agents.react(model, task))("What is 6 over 4?")
    assert "divide[a, b] Divide {a} by {b}." in answer.calls[0].prompt_text
    assert answer.steps[0].status == "error" and "ZeroDivisionError" in answer.steps[0].observation
    assert (answer.steps[1].observation, answer.value) == ("1.5", "1.5")
    assert agent.resume("What is 6 over 4?", answer, 3).steps == answer.steps and len(done) == 2
    for given, message in [([divide, divide], "is taken"), ([], "no list"), (divide, "no list")]:
        with pytest.raises(wb.SetupError, match=message):
            agents.toolbox(given)


def test_a_users_own_environment_is_a_task():
    class Counter(agents.Environment):
        def reset(self, item):
            self.count = 0
            return f"Count to {item['input']}."

        def step(self, verb, argument):
            self.count += int(argument)
            return agents.Outcome(str(self.count), self.count if self.count > 1 else None)

    task = agents.Task(Counter, {"add[n]": "adds n."}, wb.Prompt("Task: {input}\n{target}"))
    answer = agents.act(Scripted("1]", lambda text, option: -1.0), task, choose=True)("2")
    assert answer.value == 2 and "Count to 2." in answer.calls[0].prompt_text


@pytest.mark.parametrize("part", ["claims", "household", "shop"])
def test_the_benchmark_makes_its_tables(part):
    model = Scripted(
        " So.\nAction 1: finish[supports]\nAnswer: supports", lambda text, option: -1.0, cache=False
    )
    table = next(benchmark.PARTS[part](model, items=2))
    assert "| ReAct |" in table and "Parse failures" in table
