"""Did it help? Runs are compared item by item, because both met the same easy and hard items."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, overload

import numpy as np
import pandas as pd

from workbench import _html
from workbench.errors import SetupError
from workbench.evaluation import metrics, provenance, stats, units, views
from workbench.evaluation.run import Result, Run
from workbench.items import cell_text, item_numbers, rows_of

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Run `b` against run `a`, on the different `items` that both scored. `difference` is `b - a`.

    `flipped` holds the items whose score changed. `p_value` is corrected if several runs were compared.
    """

    a: Run
    b: Run
    items: int
    difference: float
    interval: stats.Interval
    p_value: float
    flipped: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def _incomplete(self) -> list[str]:
        return [
            f"{run.name} has {count:,} {status} item{'' if count == 1 else 's'}"
            for run in (self.a, self.b)
            for status, count in sorted(run.pending.items())
        ]

    @property
    def outcome(self) -> str:
        """`better`, `worse` or `cannot tell`; or `withheld` while running again may mend some items."""
        if self._incomplete:
            return "withheld"
        return "cannot tell" if self.p_value >= stats.ALPHA else "better" if self.difference > 0 else "worse"

    @property
    def verdict(self) -> str:
        """The outcome as a sentence."""
        a, b = self.a.name, self.b.name
        if self.outcome == "withheld":
            troubles = " and ".join(self._incomplete)
            return f"No verdict yet: {troubles}. A run's notes say why. Run again to finish them."
        if self.outcome == "cannot tell":
            return f"We cannot tell whether {b} is better or worse than {a}."
        return f"{b} is {self.outcome} than {a}."

    def _signed(self, value: float) -> str:
        return (self.b if self.a.in_percent else self.a).format(value, signed=True)

    @property
    def gain(self) -> str:
        """The difference with its interval, as in `+12.0 (+3.1 to +20.4)`."""
        low, high = map(self._signed, self.interval)
        return f"{self._signed(self.difference)} ({low} to {high})"

    @property
    def summary(self) -> str:
        """The figures behind the verdict."""
        low, high = map(self._signed, self.interval)
        unit = " points" if self.a.in_percent and self.b.in_percent else ""
        gains = int((self.flipped["change"] > 0).sum())
        return (
            f"{self._signed(self.difference)}{unit} (95% interval {low} to {high}), "
            f"{views.p_text(self.p_value)}; "
            f"{gains:,} of {self.items:,} items got better and {len(self.flipped) - gains:,} worse"
        )

    def plot(self) -> "Figure":
        return Comparisons((self,)).plot()

    def __repr__(self) -> str:
        doubts = (note for note in self.notes if note.startswith(provenance.DOUBT))
        return " ".join([f"{self.verdict} {self.summary}.", *doubts])

    def to_html(self) -> str:
        return views.comparison([self.a, self.b], [self])

    def _repr_html_(self) -> str:
        shown = self.flipped.head(20).drop(columns="change").round(3)
        names = {"a": self.a.name, "b": self.b.name}
        header = [f"{c[:-2]} ({names[c[-1]]})" if c.endswith(("_a", "_b")) else c for c in shown.columns]
        cells = ([f"{cell_text(cell):.200}" for cell in row.values()] for row in rows_of(shown))
        flips = f"Items that flipped ({len(shown)} of {len(self.flipped):,})"
        return _html.card(
            self.to_html(), _html.folded(flips, _html.table(header, cells)) if len(shown) else ""
        )


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons:
    """Several runs, each against the first. It iterates over their `Comparison`s."""

    pairs: tuple[Comparison, ...]

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, position: int) -> Comparison:
        return self.pairs[position]

    @property
    def table(self) -> pd.DataFrame:
        rows = [(c.b.name, c.b.score, c.difference, *c.interval, c.p_value, c.outcome) for c in self.pairs]
        return pd.DataFrame(rows, columns=["run", "score", "difference", "low", "high", "p_value", "outcome"])

    def plot(self) -> "Figure":
        from workbench.evaluation import plots

        return plots.comparison(self[0].a, self.pairs)

    def __repr__(self) -> str:
        return f"Against {self[0].a.name}: " + "; ".join(f"{c.b.name}: {c.outcome}" for c in self.pairs)

    def to_html(self) -> str:
        return views.comparison([self[0].a, *(pair.b for pair in self.pairs)], self.pairs)

    def _repr_html_(self) -> str:
        return _html.card(self.to_html())


def _positions(run: Run, columns: Sequence[str]) -> dict[object, int]:
    """Each row by its content. Repeats pair off in order."""
    seen: Counter[tuple[str, ...]] = Counter()
    positions: dict[object, int] = {}
    for position, row in enumerate(rows_of(run.examples[list(columns)])):
        content = tuple(map(cell_text, row.values()))
        positions[content, seen[content]] = position
        seen[content] += 1
    return positions


def _shared(a: Run, b: Run, columns: Sequence[str]) -> list[tuple[int, int]]:
    in_b = _positions(b, columns)
    return [(i, in_b[key]) for key, i in _positions(a, columns).items() if key in in_b]


def matched(a: Run, b: Run) -> tuple[list[tuple[int, int]], list[str]]:
    """The positions of the items that both runs have, and what a reader should know about that."""
    columns = [name for name in a.examples.columns if name in b.examples.columns]
    if shared := _shared(a, b, columns):
        return shared, []
    shown = [name for name in (*_common_fields(a, b), "target") if name in columns]
    if set(shown) - {"input", "target"} and (shared := _shared(a, b, shown)):
        return shared, [f"Other columns differ, so items are paired by {', '.join(map(str, shown))} alone."]
    # A column that the prompt shows may be the thing changed.
    shared = _shared(a, b, [name for name in ("input", "target") if name in columns])
    return shared, ["Other columns differ, so items are paired by input and target alone."]


def _common_fields(a: Run, b: Run) -> list[str]:
    """Rows that either solver saw alike got alike answers from it, so they are one piece of evidence."""
    return [name for name in a.fields if name in b.fields] or ["input"]


def _check_metrics(a: Run, b: Run) -> list[str]:
    """Refuse two metrics. A run saved in format 1 or 2 knows its metric by name alone."""
    if a.metric != b.metric:
        raise SetupError(
            f"{a.name} was scored by {a.metric} and {b.name} by {b.metric}. Use run.rescore(metric) on one."
        )
    stamps = {a.metric_stamp, b.metric_stamp}
    if None not in stamps or a.metric in ("<lambda>", "partial"):
        if len(stamps) > 1 or None in stamps:
            raise SetupError(
                f"{a.name} and {b.name} were scored by functions called {a.metric} that differ, or cannot "
                "be shown to be the same. Use run.rescore(metric) on both."
            )
    elif "" not in stamps and a.metric not in metrics.METRICS:
        return [f"A saved run has only the name of its metric, {a.metric}. If that has changed, rescore it."]
    return []


def _changes(a: Run, b: Run, scored: Sequence[tuple[int, int]]) -> pd.DataFrame:
    """The first row of each item, with both answers, and the mean score of its copies in each run."""
    left, right = a.table.iloc[[i for i, _ in scored]], b.table.iloc[[j for _, j in scored]]
    fields = _common_fields(a, b)
    numbers = item_numbers(a.examples, fields)[[i for i, _ in scored]]
    firsts = np.unique(numbers, return_index=True)[1]
    before, after = (units.by_item(table["score"].to_numpy(float), numbers) for table in (left, right))
    answers = {
        f"answer_{side}": np.where(table["status"] == "ok", table["answer"], "(" + table["status"] + ")")
        for side, table in (("a", left.iloc[firsts]), ("b", right.iloc[firsts]))
    }
    changes = left.iloc[firsts][[name for name in ("input", "target") if name in left]]
    return changes.assign(**answers, score_a=before, score_b=after, change=after - before)


def _run_notes(run: Run) -> list[str]:
    notes = run.cautions
    if lasting := [row.error for row in run.results if row.status == "failed" and not row.mendable]:
        notes.append(f"Failed for good, so counted as wrong: {len(lasting):,}. The first: {lasting[0]}")
    return [f"{run.name}: {note}" for note in notes]


def _pair(a: Run, b: Run) -> Comparison:
    notes = _check_metrics(a, b)
    shared, pairing = matched(a, b)
    if not shared:
        raise SetupError(f"{a.name} and {b.name} have no item in common. Evaluate both on the same table.")
    for run in (a, b):
        if run.breakdown and not run.pending:
            raise SetupError(f"No item of {run.name} could be judged. {run.breakdown}")
    scored = [(i, j) for i, j in shared if a.results[i].score is not None and b.results[j].score is not None]
    if not scored and not (a.stopped or b.stopped):
        raise SetupError("These runs have no scores to compare. Evaluate a table that has a target column.")
    changes = _changes(a, b, scored)
    interval, p_value = stats.paired(changes["score_a"].to_numpy(), changes["score_b"].to_numpy())
    notes += pairing
    if len(shared) < max(len(a), len(b)):
        notes.append(f"Only the {len(shared):,} rows that both runs have are compared.")
    if p_value >= stats.ALPHA and interval[0] * interval[1] > 0:
        notes.append("The interval leaves out 0, but it is approximate. The verdict follows the test.")
    notes += units.copy_notes(a.examples.iloc[[i for i, _ in scored]], _common_fields(a, b))
    notes += [*provenance.model_notes(a.calls, b.calls), *_run_notes(a), *_run_notes(b)]
    difference = float(changes["change"].mean()) if scored else np.nan
    flipped = changes[changes["change"] != 0]
    return Comparison(a, b, len(changes), difference, interval, p_value, flipped, tuple(notes))


@overload
def compare(a: Run, b: Run, /) -> Comparison: ...
@overload
def compare(a: Run, b: Run, c: Run, /, *more: Run) -> Comparisons: ...
@overload
def compare(runs: Mapping[str, Run] | Sequence[Run], /) -> Comparisons: ...
def compare(*given: Run | Mapping[str, Run] | Sequence[Run]) -> Comparison | Comparisons:
    """Test each later run against the first: by McNemar's test if right or wrong, else by flipping signs.

    Two runs give a `Comparison`. More, or a list, or a dict by name, give `Comparisons`, whose p-values
    are corrected by Holm's method: among many tries, one wins by luck.
    """
    listed: Sequence[object] = given
    if len(given) == 1 and isinstance(given[0], Mapping):
        listed = [
            replace(run, name=str(name)) if isinstance(run, Run) else run for name, run in given[0].items()
        ]
    elif len(given) == 1 and isinstance(given[0], Sequence):
        listed = given[0]
    runs = [run for run in listed if isinstance(run, Run)]
    if len(runs) < max(2, len(listed)):
        raise SetupError("compare needs two or more runs, each made by wb.evaluate.")
    names = Counter(run.name for run in runs)
    first, *others = (
        replace(run, name=f"{run.name} {place}") if names[run.name] > 1 else run
        for place, run in enumerate(runs, 1)
    )
    pairs = [_pair(first, run) for run in others]
    if len(given) == 2:
        return pairs[0]
    corrected = (f"p-values are corrected for {len(pairs)} comparisons (Holm); intervals are not.",)
    notes = corrected if len(pairs) > 1 else ()
    adjusted = stats.holm([pair.p_value for pair in pairs])
    return Comparisons(
        tuple(replace(c, p_value=p, notes=c.notes + notes) for c, p in zip(pairs, adjusted, strict=True))
    )


def side_by_side(runs: Sequence[Run]) -> list[list[Result | None]]:
    """For each row of the first run, its result in every run. Rows are matched as `compare` matches them."""
    first, rows = runs[0], list[list[Result | None]]([result] for result in runs[0].results)
    for run in runs[1:]:
        shared = dict(matched(first, run)[0])
        for position, row in enumerate(rows):
            row.append(run.results[shared[position]] if position in shared else None)
    return rows


def differ(results: Sequence[Result | None]) -> bool:
    """Whether a row of `side_by_side` holds more than one answer or outcome."""
    return len({result and (result.said, result.outcome) for result in results}) > 1
