"""APE, the automatic prompt engineer (Zhou et al. 2022): propose instructions, score them, reword the best.

Unlike the authors' code, it scores by execution accuracy by default, and the winner must see every item.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from workbench._arguments import check_choice, check_count
from workbench._progress import Progress, reporting
from workbench.errors import SetupError
from workbench.evaluation import Run, compare, evaluate, metrics
from workbench.evaluation.trials import checked_rows, score_of, until_stopped
from workbench.fields import literal
from workbench.items import Row, fingerprint
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.search import _proposals
from workbench.search._bandit import Bandit
from workbench.search._leaderboard import Leaderboard
from workbench.search._race import YOURS
from workbench.search._reflect import checked_teacher
from workbench.selection._pool import distinct
from workbench.solvers import solve
from workbench.solvers.answer import Answerer, answer
from workbench.solvers.base import checked_prompt
from workbench.solvers.turns import REPLY_TOKENS

PROMPT = Prompt("Input: {input}\nOutput: {target}", system="Reply with the output alone.")
LEADERS = 3


def search(
    propose: Callable[[], list[str]],
    resample: Callable[[list[str], int], list[str]],
    race: Bandit,
    rounds: int,
    resamplings: int,
) -> list[str]:
    """Every instruction that the model wrote, the best first."""
    candidates: list[str] = []
    for turn in range(resamplings + 1):
        leaders = race.ranked(candidates)[:LEADERS]
        new = _proposals.unseen(resample(leaders, turn) if turn else propose(), candidates)
        candidates += new
        race.score(new)  # each on a few examples
        for _ in range(rounds):  # and the most promising quarter on a few more
            race.score(race.promising(candidates)[: max(1, len(new) // 4)])
        race.settle(candidates)  # and the leader on all
    return race.standings(candidates)


def log_probability(solver: Answerer, row: Row) -> float:
    """Of the whole target, after the very prompt that `solver` would send."""
    prompt, model = solver.prompt, solver.model
    form = prompt.form(model)
    reply = prompt.gap + prompt.reply(row) if form == "raw" else prompt.reply(row) + model.end_of_turn
    return model.score(prompt.render(row, form=form), [reply])[0].logprob


def ape(
    model: Model,
    examples: pd.DataFrame,
    test: pd.DataFrame | None = None,
    *,
    teacher: Model | None = None,
    instructions: str | Sequence[str] = (),
    prompt: Prompt | str = PROMPT,
    score: Literal["accuracy", "logprob"] = "accuracy",
    metric: str | metrics.Metric = "exact",
    subsets: int = 5,
    shots: int = 5,
    samples: int = 50,
    items: int = 50,
    batch: int = 5,
    rounds: int = 5,
    resamplings: int = 0,
    max_tokens: int = REPLY_TOKENS,
    proposal: str = _proposals.PROPOSAL,
    paraphrase: str = _proposals.PARAPHRASE,
    seed: int = 0,
    progress: bool | Progress = True,
    on_board: Callable[[pd.DataFrame], None] = lambda board: None,
) -> Leaderboard:
    """Find the instruction that best turns the inputs of `examples` into their targets.

    The model writes `samples` instructions for each of `subsets` sets of `shots` rows. Each is scored on
    `batch` rows, and in each of `rounds`, the most promising quarter get another batch, up to `items` rows.
    A larger `teacher` can write them in its place, and your own `instructions` compete too.
    Without `test`, a third of the rows, and at most 200, are held out to judge the winner.
    An instruction is followed inside `prompt`. `proposal` asks for one from `{examples}`, and `paraphrase`
    for a rewording of an `{instruction}`.
    """
    sizes = {"subsets": subsets, "shots": shots, "samples": samples, "items": items, "batch": batch}
    for name, value in sizes.items():
        check_count(name, value)
    check_count("rounds", rounds, least=0)
    check_count("resamplings", resamplings, least=0)
    check_choice("score", score, ("accuracy", "logprob"))
    for request, field in ((proposal, "{examples}"), (paraphrase, "{instruction}")):
        if field not in request:
            raise SetupError(f"The request {request!r:.60} shows the model nothing. Put {field} in it.")
    frame, writer = checked_prompt(model, prompt, None), checked_teacher(teacher) or model
    (rows, test), function = _split(examples, test, metric, seed), metrics.resolve(metric)[1]
    if score == "logprob":
        model.require("score")

    def solver(instruction: str) -> Answerer:
        return answer(model, frame.edit(instruction=literal(instruction)), max_tokens=max_tokens)

    def judge(instruction: str, row: Row) -> float:
        if score == "logprob":
            return log_probability(solver(instruction), row)
        return score_of(solve(solver(instruction), row, catch=True), row, function)

    def propose() -> list[str]:
        shown = rows[items:] if len(rows) >= items + shots else rows
        said = _proposals.propose(writer, frame, shown, subsets, shots, samples, seed, proposal)
        return watch.enter(said, "proposed")

    def resample(leaders: list[str], turn: int) -> list[str]:
        said = _proposals.paraphrase(writer, leaders, samples, seed + turn, paraphrase)
        return watch.enter(said, "reworded")

    own = _proposals.unseen([instructions] if isinstance(instructions, str) else instructions, ())
    steps = (resamplings + 1) * (rounds + 3) + 1
    tested: list[tuple[str, Run]] = []
    with until_stopped() as ending, reporting(progress, steps, "step") as report:
        watch = _Watch(dict.fromkeys(own, YOURS), report, steps)
        race = Bandit(rows[:items], judge, batch, lambda: on_board(watch.board(race)), on_round=watch.step)
        race.advance(own, items)
        written = search(propose, resample, race, rounds, resamplings)
        for name, side in (("your instruction", race.standings(own)), ("the model's instruction", written)):
            if side:
                run = evaluate(solver(side[0]), test, metric, name=name, progress=False)
                tested.append((side[0], run.whole()))
        watch.step()
    if not race.scores:
        ending.raise_if_stopped()
        raise SetupError("The model wrote no usable instruction. Raise samples=, or use a stronger model.")
    winner = race.standings(watch.sources)[0]
    comparison = compare(tested[0][1], tested[1][1]) if len(tested) == 2 else None
    return Leaderboard(watch.board(race), solver(winner), dict(tested).get(winner), comparison, ending.reason)


@dataclass
class _Watch:
    """What a search shows of itself: where each candidate came from, and how many steps are done."""

    sources: dict[str, str]
    report: Progress
    steps: int
    done: int = 0

    def step(self) -> None:
        self.done += 1
        self.report(self.done, self.steps)

    def enter(self, said: list[str], source: str) -> list[str]:
        for instruction in said:
            self.sources.setdefault(instruction.strip(), source)
        self.step()
        return said

    def board(self, race: Bandit) -> pd.DataFrame:
        standings = race.standings(self.sources)
        return race.board({text: {"instruction": text, "source": self.sources[text]} for text in standings})


def _split(
    examples: pd.DataFrame, test: pd.DataFrame | None, metric: str | metrics.Metric, seed: int
) -> tuple[list[Row], pd.DataFrame]:
    """Shuffled rows for the search, and a test table that shares no input with them."""
    shuffled = distinct(examples, 1).sample(frac=1, random_state=seed)
    if test is None:
        rows, _ = checked_rows(shuffled, "examples", metric, least=3)
        test = pd.DataFrame(rows[: min(len(rows) // 3, 200)])
    held = {fingerprint(row["input"]) for row in checked_rows(test, "test examples", metric)[0]}
    others = shuffled[[fingerprint(text) not in held for text in shuffled["input"]]]
    return checked_rows(others, "examples outside the test", metric, least=2)[0], test
