"""The search of `tune`: successive halving among unlike approaches, and then among changes to the best.

Every candidate is ranked in its best free form: as it is, calibrated, or blended with a classifier.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from workbench.errors import ModelError
from workbench.fields import literal
from workbench.items import rows_of
from workbench.models.base import Model
from workbench.search import _proposals
from workbench.search._allowance import TEST_SHARE
from workbench.search._gepa import BATCH, Reflector
from workbench.search._halving import HEARING, Halving
from workbench.search._rewriting import Rewrite
from workbench.search._splitting import LEAST_TEST, Split, has_targets
from workbench.tuning.candidates import Candidate
from workbench.tuning.contest import FIRST, Contest
from workbench.tuning.teaching import teach

END = 1 - TEST_SHARE
REWRITES, PROPOSALS = 2, 3
"""How many of a teacher's best prompts enter, and how many instructions a model with no teacher proposes."""


@dataclass
class Search:
    contest: Contest
    split: Split
    teacher: Model | None
    on_rewrite: Callable[[Sequence[Rewrite]], None] | None = None
    rewrites: list[Rewrite] = field(default_factory=list)
    untried: set[Candidate] = field(default_factory=set)
    _races: int = 0

    def run(self) -> None:
        space = self.contest.space
        yours = self._try_yours()
        self._race(space.approaches(), self._part(1 / 3 if self.teacher else 1 / 2), entered=[yours])
        teach(self.contest, self._leader, self._part(1 / 3))
        if self.teacher or not has_targets(self.contest.table) or space.start.solver:
            self._reflect(self._part(1 / 2))
        else:
            self._propose()
        while self._race(space.changes(self._leader), END, holder=self.contest.race.leader):
            pass  # a short table can leave calls for more

    @property
    def _leader(self) -> Candidate:
        return self.contest.entries[self.contest.race.leader].candidate

    def _part(self, share: float) -> float:
        """Where spending stands after this share of what the search has left."""
        spent = self.contest.allowance.spent()
        return spent + share * (END - spent)

    def _try_yours(self) -> str:
        """Its first rows show what a call costs, and whether the model and the metric work at all."""
        contest = self.contest
        name = contest.race.leader = contest.enter(contest.space.yours, 1) or ""
        contest.race.alive = [name]
        with suppress(ModelError):
            contest.race.advance([name], FIRST)
        contest.marker.check_start(list(contest.entries[name].results.values()))
        contest.race.advance([name], FIRST - contest.race.seen(name))
        return name

    def _race(
        self, ideas: Sequence[Candidate], until: float, holder: str | None = None, entered: Sequence[str] = ()
    ) -> bool:
        """Race as many of the first `ideas` as can each get a hearing. False if that is none."""
        contest, self._races = self.contest, self._races + 1
        names = list(entered)
        prices = [contest.race.price(name) for name in names]
        for idea in self._new(ideas):
            price, rounds = contest.price(idea), Halving.rounds_of(len(names) + 1, bool(holder))
            writing, racing = price * idea.settings.writing_calls, rounds * HEARING * (sum(prices) + price)
            if contest.allowance.spent() + writing + racing > until or not self._can_be_tested(idea):
                self.untried.add(idea)
            elif name := self._enter(idea):
                names.append(name)
                prices.append(price)

        def join(best: Sequence[str]) -> list[str]:
            first, second = (contest.entries[name].candidate for name in best[:2])
            both = self._new(contest.space.joined(self._leader, first, second))
            return list(filter(None, map(self._enter, filter(self._can_be_tested, both))))

        if names == list(entered):
            return False
        contest.race.halve(names, until, holder, join if holder else lambda best: [])
        return True

    def _new(self, ideas: Sequence[Candidate]) -> list[Candidate]:
        known = [entry.candidate for entry in self.contest.entries.values()]
        return [idea for idea in dict.fromkeys(ideas) if idea not in known]

    def _enter(self, idea: Candidate) -> str | None:
        self.untried.discard(idea)
        return self.contest.enter(idea, self._races)

    def _can_be_tested(self, idea: Candidate) -> bool:
        """Whether the test could pay for a few rows of it and the baselines, should it win."""
        contest = self.contest
        return LEAST_TEST * (contest.price(idea) + 2 * contest.price(contest.space.yours)) <= TEST_SHARE

    def _reflect(self, until: float) -> None:
        """The teacher reads the leader's failures on the pool, which the race seldom reaches."""
        contest, leader, rows = self.contest, self._leader, rows_of(self.split.pool)
        if 5 * BATCH * contest.price(leader) > until - contest.allowance.spent():
            contest.cautions.append("The budget left no room to rewrite the prompt. Allow more calls.")
            return
        build, teacher = contest.reworded(contest.race.leader), self.teacher or leader.model
        search = Reflector(leader.settings.prompt, build, teacher, contest.marker, on_rewrite=self.on_rewrite)
        self.rewrites = search.rewrites
        search.run(rows[len(rows) // 2 :], rows[: len(rows) // 2], until, leader.settings.seed)
        contest.cautions += filter(None, [search.trouble])
        for prompt in [prompt for prompt in search.ranked if prompt != search.start][:REWRITES]:
            contest.space.add_wording(prompt, "rewrite")

    def _propose(self) -> None:
        """Have the model write instructions from examples, as APE does."""
        contest, (settings, model) = self.contest, self._leader
        space, rows = contest.space, rows_of(self.split.pool.head(200))
        prompt = space.direct.prompt
        if (
            settings.reading
            or prompt.is_verbatim
            or HEARING * PROPOSALS * contest.price(self._leader) > END - contest.allowance.spent()
        ):
            return
        with suppress(ModelError), contest.allowance.meter.counting():
            said = _proposals.propose(
                model, prompt, rows, PROPOSALS, 5, 1, settings.seed, _proposals.PROPOSAL
            )
            known = [prompt.instruction, *(instruction for instruction, _ in space.wordings)]
            for instruction in _proposals.unseen(map(literal, said), known):
                space.add_wording(prompt.edit(instruction=instruction), "proposal")
