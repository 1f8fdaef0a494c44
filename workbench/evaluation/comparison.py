"""The result of comparing runs: a verdict, and the figures and items behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from workbench import _html
from workbench.evaluation import breakdowns, pairing, provenance, stats, views
from workbench.evaluation.run import Run
from workbench.items import rows_of, value_text

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

LOPSIDED = "The labels are lopsided"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Run `b` against run `a`, on the different `items` that both scored. `difference` is `b - a`.

    `flipped` holds the items whose score changed. `p_value` is corrected if several runs were compared.
    `others` has a comparison for each further metric of both, with p-values corrected for their number.
    """

    a: Run
    b: Run
    items: int
    difference: float
    interval: stats.Interval
    p_value: float
    flipped: pd.DataFrame
    notes: tuple[str, ...] = ()
    others: Mapping[str, "Comparison"] = field(default_factory=dict)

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
        return "withheld" if self._incomplete else pairing.outcome_of(self.difference, self.p_value)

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

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each metric: both scores, the difference, its interval and its test."""
        pairs = {self.a.titles[0]: self, **self.others}
        rows = [
            (c.a.score, c.b.score, c.difference, *c.interval, c.p_value, c.outcome) for c in pairs.values()
        ]
        return pd.DataFrame(rows, pd.Index(list(pairs), name="metric"), [*pairing.TESTED, "outcome"])

    def by(self, column: str) -> pd.DataFrame:
        """The test for each value of `column`. Its p-values are corrected for the number of values."""
        a, b = pairing.aligned(self.a, self.b)
        rows = {}
        for value, positions in breakdowns.groups(a.examples, column).items():
            left, right = a.take(positions), b.take(positions)
            difference, interval, p_value = pairing.tested(left, right)
            rows[value] = (left.items, left.score, right.score, difference, *interval, p_value)
        table = pd.DataFrame(rows.values(), pd.Index(list(rows), name=column), ["items", *pairing.TESTED])
        return self._unless_withheld(pairing.with_outcomes(table))

    def per_label(self) -> pd.DataFrame:
        """The test of each label's precision, recall and F1, corrected for the number of labels."""
        a, b = pairing.aligned(self.a, self.b)
        return self._unless_withheld(pairing.by_name(a.label_tallies, b.label_tallies, "label"))

    def per_field(self) -> pd.DataFrame:
        """The same for each field of a record."""
        a, b = pairing.aligned(self.a, self.b)
        return self._unless_withheld(pairing.by_name(a.field_tallies, b.field_tallies, "field"))

    def _unless_withheld(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(outcome="withheld") if self._incomplete else table

    def plot(self) -> "Figure":
        """Both scores and the paired difference, with their intervals."""
        return Comparisons((self,)).plot()

    def __repr__(self) -> str:
        doubts = (note for note in self.notes if note.startswith((provenance.DOUBT, LOPSIDED)))
        others = (f"{title}: {other.outcome}, {other.gain}." for title, other in self.others.items())
        return " ".join([f"{self.verdict} {self.summary}.", *others, *doubts])

    def to_html(self) -> str:
        return views.comparison([self.a, self.b], [self])

    def _repr_html_(self) -> str:
        shown = self.flipped.head(20).drop(columns="change").round(3)
        names = {"a": self.a.name, "b": self.b.name}
        header = [f"{c[:-2]} ({names[c[-1]]})" if c.endswith(("_a", "_b")) else c for c in shown.columns]
        cells = ([f"{value_text(cell):.200}" for cell in row.values()] for row in rows_of(shown))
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
        """A row for each later run: its score, and its test against the first."""
        rows = [(c.b.name, c.b.score, c.difference, *c.interval, c.p_value, c.outcome) for c in self.pairs]
        return pd.DataFrame(rows, columns=["run", "score", "difference", "low", "high", "p_value", "outcome"])

    def plot(self) -> "Figure":
        """Each run's score, and its paired difference from the first."""
        from workbench.evaluation import plots

        return plots.comparison(self[0].a, self.pairs)

    def __repr__(self) -> str:
        return f"Against {self[0].a.name}: " + "; ".join(f"{c.b.name}: {c.outcome}" for c in self.pairs)

    def to_html(self) -> str:
        return views.comparison([self[0].a, *(pair.b for pair in self.pairs)], self.pairs)

    def _repr_html_(self) -> str:
        return _html.card(self.to_html())
