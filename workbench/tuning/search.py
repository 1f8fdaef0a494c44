"""The search: a race of unlike approaches, and then races of the leader against its own variations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean

import pandas as pd

from workbench._progress import each
from workbench.errors import ModelError, PromptTooLong, SetupError
from workbench.evaluation import metrics, tallies
from workbench.evaluation.failures import FIRST, AllFailed
from workbench.evaluation.result import judge
from workbench.evaluation.trials import score_from
from workbench.fields import literal
from workbench.items import Item, Row, rows_of
from workbench.models.base import Model
from workbench.models.embeddings import Embed
from workbench.search import _proposals
from workbench.search._elimination import Elimination
from workbench.search._race import YOURS
from workbench.solvers import Answer, Solver, solve
from workbench.tuning import teaching
from workbench.tuning.adapters import worked
from workbench.tuning.allowance import TEST_SHARE, Allowance, Meter
from workbench.tuning.candidates import Space, teachable
from workbench.tuning.settings import Settings
from workbench.tuning.standing import Standing, in_turn
from workbench.tuning.techniques import DIRECT, TECHNIQUES

BATCH = 4
HEARING = 12
"""The rows that a candidate should get before it is worth entering."""
OPENING, JOINING, TEACHING = 0.35, 0.75, 0.25
"""The shares of what is left for the first race, for joining its survivors, and for worked examples."""
ROUNDS = 4
MARGIN = 1.5
TOO_LONG = "The prompt does not fit the model's context, so the item counts as wrong."


class Contest:
    """`on_board` gets the `board` after each step, and `on_call` is told of each answer."""

    def __init__(
        self,
        model: Model,
        space: Space,
        rows: pd.DataFrame,
        metric: str | metrics.Metric,
        allowance: Allowance,
        embedder: Embed | None,
        test_rows: int,
        on_board: Callable[[pd.DataFrame], None] | None,
        on_call: Callable[[], None],
    ) -> None:
        self.model, self.space, self.allowance = model, space, allowance
        self.metric_name, self.metric = metrics.resolve(metric)
        self._embedder, self._test_rows, self._on_call = embedder, test_rows, on_call
        raced, measure = rows_of(rows), tallies.WHOLE_RUN.get(self.metric_name)
        self._standing = Standing(raced, measure) if measure else None
        self.race = Elimination(
            in_turn(raced) if measure else raced,
            self._judge,
            BATCH,
            lambda: on_board(self.board()) if on_board else None,
            measure=self._standing,
        )
        self.entered: dict[str, Settings] = {}
        self.skipped: set[Settings] = set()
        self.notes: list[str] = []
        self._written: dict[Settings, tuple[Settings, pd.DataFrame]] = {}
        self._solvers: dict[str, Solver] = {}
        self._rounds: dict[str, int] = {}
        self._meters: dict[str, Meter] = {}
        self._belief: dict[str, dict[int, float]] = defaultdict(dict)
        self._taught: set[str] = set()
        self._round = 1
        self._causes: list[str | None] = []

    def run(self) -> None:
        self.race.alive = [self._enter(self.space.yours)]
        self.race.advance(self.race.alive, BATCH)  # which shows what a call costs
        if all(self._causes):
            self._end_if_all_fail()
        openers = self.space.openers()
        fair = 2 * HEARING * sum(self.price(settings) for settings in openers)
        self._race(openers, min(self._left(), max(OPENING * self._left(), fair)), entry=0.7)
        # Unlike approaches that end level may mend different errors. That is worth more rows than rewording.
        survivors = [self.entered[name] for name in self.race.alive]
        self._race(self.space.joined(survivors), JOINING * self._left(), entry=0.4)
        for self._round in range(2, ROUNDS + 1):
            if self._left() <= 2 * HEARING * self.price(self.entered[self.leader]):
                break
            self._teach()
            if self._round == 2:
                self._propose()
            if not self._race(self.space.variations(self.entered[self.leader]), self._left(), entry=0.4):
                break

    def _end_if_all_fail(self) -> None:
        """A key that is refused, or a metric that raises, would leave a search among scores of 0."""
        self.race.advance(self.race.alive, FIRST)
        if all(self._causes):
            raise AllFailed(f"The first {len(self._causes)} items all failed. {self._causes[0]}")

    @property
    def leader(self) -> str:
        """Each two are judged on the rows that both saw. Of two that are level on all, the cheaper leads."""
        race = self.race
        best, *others = sorted((c for c in race.alive if race.seen(c)), key=lambda c: -race.seen(c))
        for rival in others:
            depth = race.seen(rival)
            lead = race.mean(rival) - race.mean(best, depth)
            cheaper = depth == race.seen(best) and self._tokens(rival) < self._tokens(best)
            if (lead > 0 or (lead == 0 and cheaper)) and depth >= min(2 * BATCH, race.seen(best)):
                best = rival
        return best

    def board(self, over: bool = False) -> pd.DataFrame:
        """The leader, and then the others by how far they came."""
        race, leader, entries = self.race, self.leader, {}
        for name in sorted(race.ranked(self.entered), key=lambda c: (c != leader, -race.seen(c))):
            racing = "racing" if name in race.alive and not over else "out"
            state = ("chosen" if over else "leading") if name == leader else racing
            settings = self.entered[name]
            entries[name] = {
                "source": YOURS if settings == self.space.yours else "varied",
                "state": state,
                "round": self._rounds[name],
                "tokens": round(self._tokens(name)),
                "instruction": settings.prompt.instruction,
                "settings": settings,
            }
        return race.board(entries)

    def ask(self, solver: Solver, row: Row) -> Answer:
        """An answer that is paid for. A prompt that can never fit is a wrong answer, and not an outage."""

        def guarded(item: Item) -> Answer:
            try:
                return solve(solver, item)
            except PromptTooLong:
                return Answer(status="unparsed", notes=(TOO_LONG,))

        with self.allowance.meter.counting():
            answer = solve(guarded, row, catch=True)
        self._on_call()
        return answer

    def price(self, settings: Settings, most: bool = False) -> float:
        """The share of the allowance that one more row is likely to take or, with `most`, may take."""
        name = next((name for name, known in self.entered.items() if known == settings), "")
        seen, calls = self.race.seen(name), settings.calls
        if settings.calibrate and not settings.per_item and self.model.cache and (seen or not most):
            calls = 1  # every item shares the content-free calls
        elif settings.method.working and settings.shots and not most:
            calls = settings.votes
        cost = self._meters[name].cost if seen else self.allowance.meter.cost
        scale = (MARGIN if most else 1) * (1 / seen if seen else calls / max(cost.calls, 1))
        return self.allowance.share(calls, cost.tokens * scale, (cost.usd or 0) * scale)

    def _left(self) -> float:
        return 1 - TEST_SHARE - self.allowance.spent()

    def _tokens(self, name: str) -> float:
        return self._meters[name].cost.tokens / self.race.seen(name)

    def ready(self, settings: Settings) -> tuple[Settings, pd.DataFrame]:
        """Settings and a pool that build a candidate with no call: its examples are written only once."""
        return self._written.get(settings, (settings, self.space.pool))

    def _write(self, settings: Settings) -> bool:
        """Have the model write any examples that `settings` need. False if it cannot."""
        if settings.writing_calls:
            try:
                with self.allowance.meter.counting():
                    self._written[settings] = settings.settled(self.model, self.space.pool, self._embedder)
            except (SetupError, ModelError) as error:
                self.notes.append(f"“{self.space.name(settings)}” could not be tried. {error}")
                return False
        return True

    def _enter(self, settings: Settings) -> str:
        name = self.space.name(settings)
        while name in self.entered:
            name += "′"
        self.entered[name], self._rounds[name] = settings, self._round
        ready, pool = self.ready(settings)
        self._solvers[name] = ready.build(self.model, pool, self._embedder)
        self._meters[name] = Meter(self.model.cache)
        self.skipped.discard(settings)
        return name

    def _judge(self, name: str, row: Row) -> float:
        with self._meters[name].counting():
            answer = self.ask(self._solvers[name], row)
        shares = {metrics.label_key(label): p for label, p in (answer.probs or {}).items()}
        result = judge(answer, row, self.metric, 0.0)
        self._causes.append(result.error)
        score = score_from(result)
        if self._standing:
            self._standing.record(name, row, result)
        picks = self.entered[name].picks and shares
        self._belief[name][id(row)] = shares.get(metrics.label_key(row["target"]), 0.0) if picks else score
        return score

    def _merit(self, name: str, depth: int) -> float:
        """The mean probability of the right label, which parts two that got as many right."""
        return round(fmean(self._belief[name][id(row)] for row in self.race.rows[:depth]), 6)

    def _race(self, ideas: Sequence[Settings], funds: float, entry: float) -> bool:
        """Race the first new `ideas` that an `entry` share of `funds` can give a hearing. False if none."""
        plain, room, left = self.price(self.space.yours), entry * funds, self._left()
        old, new = self.race.alive, []
        for settings in ideas:
            if settings in self.entered.values():
                continue
            # It must also leave a test of some size, should it win.
            price, few = self.price(settings), min(self._test_rows, 40, TEST_SHARE / (6 * plain or 1))
            hearing = price * (HEARING + settings.writing_calls / settings.votes)
            if hearing <= room and few * (price + 2 * plain) <= TEST_SHARE + 1e-9:
                room -= hearing
                if self._write(settings):
                    new.append(self._enter(settings))
            else:
                self.skipped.add(settings)
        if new:
            leader, funds = self.leader, funds - (left - self._left())  # less what writing took
            rivals = [leader, *[name for name in old if name != leader and self.race.seen(name)][:1], *new]
            self.race.eliminate(
                rivals, funds, self.allowance.spent, lambda c: self.price(self.entered[c], True), self._merit
            )
        return bool(new)

    def _propose(self) -> None:
        """Have the model write instructions from examples, as APE does."""
        direct = self.space.direct
        subsets = min(5, int(0.02 * self._left() / (2 * self.price(direct.edit(shots=5)) or 1e-9)))
        rows = rows_of(self.space.pool.head(200))
        with suppress(ModelError), self.allowance.meter.counting():
            said = _proposals.propose(
                self.model, direct.prompt, rows, subsets, 5, 2, direct.seed, _proposals.PROPOSAL
            )
            known = [direct.prompt.instruction, *self.space.instructions]
            self.space.instructions += _proposals.unseen(map(literal, said), known)

    def _teach(self) -> None:
        """Where reasoning shows promise and the pool has no working, keep the model's own that ends right."""
        space, leader = self.space, self.entered[self.leader]
        ranked = (self.entered[name] for name in self.race.ranked(self.entered))
        tried = [each.reasoning for each in (leader, *ranked) if each.reasoning in teachable()]
        if not tried or (leader.reasoning == DIRECT and not leader.kind.numeric):
            return
        method, column = tried[0], TECHNIQUES[tried[0]].working
        if method in self._taught or len(worked(space.pool, column)):
            return
        self._taught.add(method)
        settings, pool = teaching.teacher(space.reasoned(method))
        solver, rows, written = settings.build(self.model, pool), rows_of(space.pool.head(500)), list[str]()
        floor = (1 - TEACHING) * self._left()
        while count := int(min(32, len(rows) - len(written), self._rows_for(self._left() - floor, settings))):
            batch = rows[len(written) : len(written) + count]
            written += each(lambda row: self._working(solver, row, column), batch, False)
        cells = written + [""] * (len(space.pool) - len(written))
        space.pool = space.pool.assign(**{column: cells})
        self.notes.append(
            f"The model wrote a {method} for {len(written):,} rows of the pool. "
            f"The {sum(map(bool, written)):,} that reached their target became worked examples."
        )

    def _working(self, solver: Solver, row: Row, column: str) -> str:
        try:
            return teaching.working(self.ask(solver, row), row, self.metric, column)
        except ModelError:  # the pool has one worked example fewer
            return ""

    def _rows_for(self, funds: float, settings: Settings) -> float:
        return max(0.0, funds) / (self.price(settings, most=True) or 1e-9)
