"""The books of a search: who has entered, what each costs, and how each stands with what is free on top."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.errors import ModelError, SetupError
from workbench.evaluation import metrics, stats, tallies
from workbench.evaluation.result import Result
from workbench.items import Row, rows_of
from workbench.models.embeddings import Embed
from workbench.search._allowance import Meter
from workbench.search._halving import Halving
from workbench.search._marking import Marker, worth
from workbench.search._race import YOURS
from workbench.search._splitting import has_targets
from workbench.search._standing import in_turn, weighted_tallies
from workbench.solvers import Answer, Solver
from workbench.solvers.base import with_prompt
from workbench.tuning.adapters import followed_by
from workbench.tuning.candidates import Candidate, Space
from workbench.tuning.choosing import choosing
from workbench.tuning.free import Fitter, Variant
from workbench.tuning.settings import Settings

FIRST, MOST_ROWS = 8, 2000
"""The rows that show what a newcomer costs, and the most that any candidate meets."""


class MeanCost(NamedTuple):
    calls: float
    tokens: float
    usd: float | None


class Standing(NamedTuple):
    """A candidate, perhaps with a blend, on the first rows. It made the calls of the entry called `paid`."""

    name: str
    candidate: Candidate
    paid: str
    results: Sequence[Result]
    merit: float


@dataclass
class Entry:
    """A candidate that makes calls. `ready` are settings and a pool that build it with none."""

    candidate: Candidate
    ready: tuple[Settings, pd.DataFrame]
    solver: Solver
    race: int
    meter: Meter
    results: dict[int, Result] = field(default_factory=dict)


class Contest:
    """`on_board` gets the `board` after each step."""

    def __init__(
        self,
        space: Space,
        marker: Marker,
        embedder: Embed | None,
        on_board: Callable[[pd.DataFrame], None] | None,
    ) -> None:
        self.space, self.marker, self.allowance, self.embedder = space, marker, marker.allowance, embedder
        self.table, self._rows = space.pool, rows_of(space.pool.head(MOST_ROWS))
        self.race = Halving(
            in_turn(self._rows) if marker.measure else self._rows,
            self._judge,
            FIRST,
            lambda: on_board(self.board()) if on_board else None,
            allowance=self.allowance,
            price=lambda name: self.price(self.entries[name].candidate),
            merit=lambda name, depth: (self.standings(name, depth)[0].merit, -self.cost(name).tokens),
        )
        self.entries: dict[str, Entry] = {}
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self._known: dict[tuple[str, int, int], list[Standing]] = {}
        self._lines: dict[tuple[str, int, int], Row] = {}

    def enter(self, candidate: Candidate, race: int) -> str | None:
        """Its name, or None if the model cannot write the examples that it needs."""
        (settings, model), name = candidate, self.space.name(candidate)
        while name in self.entries:
            name += "′"
        try:
            with self.allowance.meter.counting():
                ready = settings.settled(model, self.space.pool_of(settings), self.embedder)
                solver = self._built(*ready, candidate)
        except (SetupError, ModelError) as error:
            if not settings.writing_calls:
                raise
            self.notes.append(f"“{name}” could not be tried. {error}")
            return None
        self.entries[name] = Entry(candidate, ready, solver, race, Meter())
        return name

    def _built(self, settings: Settings, pool: pd.DataFrame, candidate: Candidate) -> Solver:
        if own := self.space.start.solver:
            return with_prompt(own, settings.prompt)
        return settings.build(candidate.model, pool, self.embedder)

    def reworded(self, name: str) -> Callable[..., Solver]:
        """A function that builds the entry `name` with another prompt."""
        entry = self.entries[name]
        settings, pool = entry.ready
        return lambda prompt: self._built(settings.edit(prompt=prompt), pool, entry.candidate)

    def parts(self, standing: Standing, more: pd.DataFrame | None = None) -> tuple[Settings, pd.DataFrame]:
        """Settings and a pool for it. Whatever learns from every row gets the `more` too."""
        settings, pool = self.entries[standing.paid or next(iter(self.entries))].ready
        settings = replace(settings, blend=standing.candidate.settings.blend)
        if not standing.paid:
            settings, pool = replace(settings, shots=0, calibrate=False), pool.head(0)
        is_open = settings.per_item and not self.space.shows_own(settings)
        if settings.classifies or is_open:
            pool = self.space.pool if is_open else followed_by(pool, self.space.pool)
            pool = pool if more is None else pd.concat([pool, more])
        return settings, pool

    def solver(self, standing: Standing) -> Solver:
        return self._built(*self.parts(standing), standing.candidate)

    # What things cost.

    def cost(self, name: str) -> MeanCost:
        """The entry's mean for a row, with any judge's calls."""
        whole, rows = self.entries[name].meter.cost, max(1, len(self.entries[name].results))
        return MeanCost(whole.calls / rows, whole.tokens / rows, whole.usd and whole.usd / rows)

    def price(self, candidate: Candidate) -> float:
        """The share of the allowance that a row takes. A newcomer's is scaled from the user's prompt."""
        name = next(
            (n for n, entry in self.entries.items() if entry.candidate == candidate and entry.results), None
        )
        cost, calls, length = self.cost(name or next(iter(self.entries))), 1.0, 1.0
        if name is None:
            new, own = candidate.settings, self.space.start.settings
            calls = _calls(new) / _calls(own)
            length = calls * _length(new) / _length(own)
        return self.allowance.share(
            max(cost.calls, 0.1) * calls, cost.tokens * length, (cost.usd or 0) * length
        )

    # How they stand.

    def _judge(self, name: str, row: Row) -> float:
        entry = self.entries[name]
        with entry.meter.counting():
            entry.results[id(row)] = result = self.marker.mark(entry.solver, row)
        return worth(result)

    @cached_property
    def _fitter(self) -> Fitter | None:
        """Under a judge, no other answer is free. And a blend would undo a solver's abstaining."""
        space, own = self.space, self.space.start.settings
        if not (own.labels and has_targets(self.table)) or own.threshold or self.marker.makes_calls:
            return None
        embedder = self.embedder if space.embeds and not space.fixed else None
        return Fitter(
            choosing(own.labels, tags=not own.kind.picks), self.table, self._rows, self.marker.name, embedder
        )

    def standings(self, name: str, depth: int) -> list[Standing]:
        """The entry `name` as it is and with each free addition, on the first rows. The best comes first.

        The entry called "" is the classifier alone.
        """
        if (key := (name, depth, len(self.race.rows))) not in self._known:
            self._known[key] = sorted(self._standings(name, self.race.rows[:depth]), key=lambda s: -s.merit)
        return self._known[key]

    def _standings(self, name: str, rows: Sequence[Row]) -> list[Standing]:
        fitter = self._fitter
        if not name:
            alone = fitter.alone(rows) if fitter else []
            return [self._standing(name, self.space.yours, rows, variant) for variant in alone]
        candidate, results = (
            self.entries[name].candidate,
            [self.entries[name].results[id(row)] for row in rows],
        )
        if fitter is None:
            return [Standing(name, candidate, name, results, round(fmean(map(worth, results)), 6))]
        answers = [result.answer or Answer() for result in results]
        blends = not (candidate.settings.per_item and self.space.shows_own(candidate.settings))
        return [
            self._standing(name, candidate, rows, each) for each in fitter.variants(rows, answers, blends)
        ]

    def _standing(self, paid: str, candidate: Candidate, rows: Sequence[Row], variant: Variant) -> Standing:
        """Where the metric is plain right or wrong, the Brier score stands in for it."""
        if blend := variant.blend:
            pairs = zip(variant.answers, rows, strict=True)
            results = [self.marker.score(answer, row) for answer, row in pairs]
        else:
            results = [self.entries[paid].results[id(row)] for row in rows]
        is_plain = set(self.marker.functions.values()) <= {metrics.label, metrics.exact}
        merit = -variant.brier if is_plain else fmean(map(worth, results))
        name = ", ".join(filter(None, [paid, blend.name if blend else ""]))
        return Standing(
            name,
            candidate._replace(settings=replace(candidate.settings, blend=blend)),
            paid,
            results,
            round(merit, 5),
        )

    @property
    def leader(self) -> Standing:
        """The best form of the race's leader, unless the classifier alone does as well on the same rows."""
        race = self.race
        name = race.leader if race.seen(race.leader) else next(iter(race.scores))
        best = self.standings(name, race.seen(name))[0]
        for alone in self.standings("", race.seen(name)):
            if alone.merit > best.merit or list(map(worth, alone.results)) == list(map(worth, best.results)):
                return next(iter(self.standings("", len(race.rows))), best)
        return best

    def shown(self) -> list[Standing]:
        """The leader, and then the furthest first: each entry, its best free form, and the classifier."""
        race, found = self.race, list[Standing]()
        for name in sorted(
            race.scores, key=lambda name: (-race.seen(name), -race.merit(name, race.seen(name))[0])
        ):
            forms = self.standings(name, race.seen(name))
            found += [form for form in forms if form is forms[0] or not form.candidate.settings.blend]
        leader = self.leader
        return [
            leader,
            *(each for each in [*found, *self.standings("", len(race.rows))] if each is not leader),
        ]

    def figures(self, standing: Standing, depth: int | None = None) -> tuple[float, float, float]:
        """Its score on its first rows, and the ends of the interval."""
        results = standing.results[:depth]
        if measure := self.marker.measure:
            overall = Counter(map(metrics.label_key, self.table["target"]))
            items = weighted_tallies(self.race.rows[: len(results)], results, overall)
            return tallies.score(items, measure), *tallies.interval(items, measure)
        scores = np.array(list(map(worth, results)))
        return float(scores.mean()), *stats.interval(scores)

    def board(self, over: bool = False) -> pd.DataFrame:
        lines = []
        for place, standing in enumerate(self.shown()):
            if (key := (standing.name, len(standing.results), len(self.race.rows))) not in self._lines:
                self._lines[key] = self._line(standing)
            racing = "racing" if standing.paid in self.race.alive and not over else "out"
            lines.append(self._lines[key] | {"state": racing if place else "chosen" if over else "leading"})
        return pd.DataFrame(lines)

    def _line(self, standing: Standing) -> Row:
        (settings, model), (score, low, high) = standing.candidate, self.figures(standing)
        return {
            "candidate": standing.name,
            "source": YOURS if standing.candidate == self.space.yours else "varied",
            "round": self.entries[standing.paid].race if standing.paid else 1,
            "tokens": round(
                fmean(result.answer.tokens if result.answer else 0 for result in standing.results)
            ),
            "model": model.name if standing.paid else "",
            "instruction": settings.prompt.instruction,
            "settings": settings,
            "items": len(standing.results),
        } | {"score": score, "low": low, "high": high}


def _calls(settings: Settings) -> int:
    """After worked examples, a chain states its answer in one call."""
    return settings.votes if settings.method.working and settings.shots else settings.calls


def _length(settings: Settings) -> int:
    return (1 + settings.shots) * (settings.reading.k if settings.reading else 1)
