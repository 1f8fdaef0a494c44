"""A run: one solver's answers on a table, with their scores."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench import _html
from workbench.datasets.readers.cells import whole_characters
from workbench.errors import ModelError, SetupError, Stopped
from workbench.evaluation import (
    breakdowns,
    identity,
    metrics,
    provenance,
    remarks,
    spreadsheets,
    stats,
    stored,
    tallies,
    units,
)
from workbench.evaluation.result import UNJUDGED, Result, judge_by_all
from workbench.items import Row, cell_text, item_numbers, rows_of, value_text
from workbench.models.calls import Call
from workbench.models.costs import Cost
from workbench.solvers import Answer

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

STORED = ("name", "metric", "metric_stamp", "solver", "stopped", "fields", "named")


class Named(NamedTuple):
    """One of a run's several metrics: what the user called it, what it is, and its stamp."""

    title: str
    metric: str
    stamp: str


@contextmanager
def scoring(choice: metrics.Choice | None) -> Iterator[tuple[dict[str, metrics.Metric], dict[str, Any]]]:
    """For a block that scores: the functions by title, and the fields by which a `Run` knows them."""
    chosen = metrics.resolve_all(choice)
    with ExitStack() as stack:
        named = tuple(
            Named(title, name, stack.enter_context(identity.stamped(function)))
            for title, (name, function) in chosen.items()
        )
        _, metric, stamp = named[0] if named else (None, None, "")
        about = {
            "metric": metric,
            "metric_stamp": stamp,
            "named": named if isinstance(choice, Mapping) else (),
        }
        yield {title: function for title, (_, function) in chosen.items()}, about


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """`results[i]` belongs to row `i` of `examples`. `stopped` says why a run ended early.

    Items that are `unparsed`, `truncated`, `abstained` or `failed` are wrong. `unfinished` ones do not count.
    Rows that agree in `fields` are copies of one item. `metric_stamp` tells apart metrics of one name.
    """

    examples: pd.DataFrame
    results: tuple[Result, ...]
    metric: str | None
    name: str = "run"
    solver: str = ""
    stopped: str | None = None
    _cause: BaseException | None = None
    fields: tuple[str, ...] = ("input",)
    metric_stamp: str | None = ""
    named: tuple[Named, ...] = ()

    def __len__(self) -> int:
        return len(self.results)

    @property
    def answers(self) -> list[Answer | None]:
        """Each row's `Answer`, with its exact prompts and replies. It is None for an unfinished row."""
        return [result.answer for result in self.results]

    @property
    def calls(self) -> list[Call]:
        """Every call that got a reply."""
        return [call for answer in self.answers if answer for call in answer.calls if call.error is None]

    @cached_property
    def breakdown(self) -> str | None:
        """The cause, if failures left nothing to judge. A score of 0 would then say nothing of the solver."""
        done = [result for result in self.results if result.answer]
        failed = [result for result in done if result.status == "failed"]
        unjudged = [result for result in failed if (result.error or "").startswith(UNJUDGED)]
        if unjudged and not any(result.status == "ok" for result in done):
            return unjudged[0].error
        return failed[0].error or "No cause was given." if failed and len(failed) == len(done) else None

    @cached_property
    def _scored(self) -> list[int]:
        return [] if self.breakdown else [at for at, row in enumerate(self.results) if row.score is not None]

    @cached_property
    def _scores(self) -> stats.Scores:
        return np.array([self.results[position].score for position in self._scored], dtype=float)

    @cached_property
    def _numbers(self) -> NDArray[np.int_]:
        return item_numbers(self.examples, self.fields)

    @cached_property
    def _item_scores(self) -> stats.Scores:
        return units.by_item(self._scores, self._numbers[self._scored])

    @property
    def items(self) -> int:
        """How many different items have a score."""
        return len(self._item_scores)

    @property
    def score(self) -> float:
        """The mean over different items, each with the mean of its copies. It is NaN if none has a score."""
        if self.items and (measure := tallies.WHOLE_RUN.get(self.metric)):
            return tallies.score(self.label_tallies, measure)
        return float(self._item_scores.mean()) if self.items else math.nan

    @cached_property
    def interval(self) -> stats.Interval:
        """The 95% interval of `score`."""
        if self.items and (measure := tallies.WHOLE_RUN.get(self.metric)):
            return tallies.interval(self.label_tallies, measure)
        return units.interval(self._scores, self._numbers[self._scored])

    @property
    def pending(self) -> dict[str, int]:
        """The `failed` and `unfinished` rows that running again may mend. They withhold a verdict."""
        return dict(Counter(row.status for row in self.results if row.mendable or row.status == "unfinished"))

    @property
    def counts(self) -> dict[str, int]:
        """Items by outcome: `right` and `wrong` (`ok` if graded or not scored), and each other status."""
        binary = stats.is_binary(self._scores)
        found = Counter(
            ("right" if result.score else "wrong")
            if binary and result.status == "ok" and result.score is not None
            else result.status
            for result in self.results
        )
        order = ("right", "wrong", "ok", "abstained", "unparsed", "truncated", "failed", "unfinished")
        return {outcome: found[outcome] for outcome in order if found[outcome]}

    @property
    def cost(self) -> Cost:
        """What its replies cost when they were first made, whether or not they now came from the cache."""
        calls = self.calls
        # A reply that several items share, as calibration's are, was paid for once.
        distinct = {provenance.request_of(call): call for call in calls}
        live = Counter(provenance.request_of(call) for call in calls if call.source == "live")
        paid = (call for key, call in distinct.items() for _ in range(max(1, live[key])))
        return sum((Cost(1, call.tokens, call.usd) for call in paid), Cost())

    @property
    def seconds(self) -> float:
        """The mean time of an item's calls, when they were first made."""
        times = [result.seconds for result in self.results if result.answer]
        return sum(times) / len(times) if times else math.nan

    @property
    def recorded(self) -> bool:
        """Whether any of its replies came from a recording."""
        return any(answer and answer.recorded for answer in self.answers)

    def whole(self) -> "Run":
        """This run, for a method that builds on its score. It raises if running again might change that."""
        if self.stopped:
            raise self._cause or Stopped(self.stopped)
        if errors := [result.error for result in self.results if result.mendable]:
            raise ModelError(f"{len(errors):,} of {len(self):,} items failed. The first: {errors[0]}")
        if self.breakdown:
            raise ModelError(f"No item could be judged. {self.breakdown}")
        return self

    @property
    def notes(self) -> list[str]:
        """What a reader should know: why it stopped, how labels were read, what was dropped or failed."""
        return [
            *([self.stopped] if self.stopped else []),
            *self._leaks,
            *units.copy_notes(self.examples, self.fields),
            *remarks.on_rows(self.results, is_scored=bool(self.metric)),
            *self._wordy,
            *provenance.stored_notes(self.calls),
        ]

    @property
    def cautions(self) -> list[str]:
        """The notes that bear on any comparison too: a leaked answer, and replies cut, blank or wordy."""
        return [*self._leaks, *remarks.on_cuts(self.results), *self._wordy]

    @cached_property
    def _wordy(self) -> list[str]:
        return remarks.on_wordy(self.results, self.examples["target"]) if self.metric == "exact" else []

    @property
    def _leaks(self) -> list[str]:
        return units.leak_notes(self.examples, self.fields) if self.fields[1:] or self.calls else []

    @property
    def table(self) -> pd.DataFrame:
        """The examples, each with its `answer`, `score`, `status`, `tokens`, `seconds` and `error`.

        Any `reason` follows, and then the score and reason of each further metric.
        """
        added = self._columns()
        return self.examples.rename(columns={name: f"{name} (data)" for name in added}).assign(**added)

    def _columns(self) -> dict[str, Any]:
        answers = [answer or Answer() for answer in self.answers]
        columns = {
            "answer": pd.Series([answer.value for answer in answers], self.examples.index, dtype=object),
            "score": np.array([result.score for result in self.results], dtype=float),
            "status": [result.status for result in self.results],
            "tokens": [answer.tokens for answer in answers],
            "seconds": [round(result.seconds, 3) for result in self.results],
            "error": [whole_characters(answer.error or "") for answer in answers],
        }
        reasons = [whole_characters(result.reason) for result in self.results]
        if any(reasons) or self.metric in metrics.REASONED:
            columns["reason"] = reasons
        for title, _, _ in self.named[1:]:
            further = self.under(title)._columns()
            columns |= {f"{name} ({title})": further[name] for name in ("score", "reason") if name in further}
        return columns

    def rescore(self, metric: metrics.Choice) -> "Run":
        """The same answers under another metric, or several. Only one that calls a model makes any call."""
        with scoring(metric) as (functions, about):
            if any(map(metrics.reads_target, functions.values())):
                self._need_targets()
            results = tuple(
                judge_by_all(result.answer, row, functions, result.seconds) if result.answer else result
                for result, row in zip(self.results, rows_of(self.examples), strict=True)
            )
        return replace(self, results=results, **about)

    @property
    def titles(self) -> list[str]:
        """The names of its metrics. `score` is that of the first."""
        return [each.title for each in self.named] or list(filter(None, [self.metric]))

    def under(self, title: str) -> "Run":
        """This run by one of its metrics alone."""
        if title not in self.titles:
            raise SetupError(
                f"{self.name} has no metric {title!r}. It has: {', '.join(self.titles) or 'none'}."
            )
        if title == self.titles[0]:
            return replace(self, results=tuple(replace(row, others={}) for row in self.results), named=())
        _, metric, stamp = self.named[self.titles.index(title)]
        results = tuple(result.under(title) for result in self.results)
        return replace(self, results=results, metric=metric, metric_stamp=stamp, named=())

    def take(self, positions: Sequence[int]) -> "Run":
        """The run of these rows alone."""
        results = tuple(self.results[position] for position in positions)
        return replace(self, examples=self.examples.iloc[list(positions)], results=results)

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each metric, with its score and 95% interval."""
        return _scores_of({title: self.under(title) for title in self.titles}, "metric").drop(columns="items")

    def by(self, column: str) -> pd.DataFrame:
        """The score and 95% interval for each value of `column`."""
        groups = breakdowns.groups(self.examples, column)
        return _scores_of({value: self.take(positions) for value, positions in groups.items()}, column)

    def _need_targets(self) -> None:
        if "target" not in self.examples:
            raise SetupError("This run's examples have no target column. Evaluate a table that has one.")

    def _judged(self) -> tuple[list[Row], list[Result], list[int]]:
        """The rows that have a score, with their results and their items' numbers."""
        self._need_targets()
        results = [self.results[position] for position in self._scored]
        return rows_of(self.examples.iloc[self._scored]), results, self._numbers[self._scored].tolist()

    @cached_property
    def label_tallies(self) -> list[tallies.Tally]:
        rows, results, numbers = self._judged()
        return tallies.by_item(breakdowns.label_tallies(rows, results, self.metric), numbers)

    @cached_property
    def field_tallies(self) -> list[tallies.Tally]:
        rows, results, numbers = self._judged()
        return tallies.by_item(breakdowns.field_tallies(rows, results), numbers)

    def per_label(self) -> pd.DataFrame:
        """Precision and recall, with their 95% intervals, and F1, for each label or tag."""
        return breakdowns.rates(self.label_tallies, "label")

    def per_field(self) -> pd.DataFrame:
        """The same for each field of a record. A nested one is named as `address.town`."""
        return breakdowns.rates(self.field_tallies, "field")

    def coverage(self) -> pd.DataFrame:
        """For each `threshold` of `classify`, the share of items answered, and the accuracy on those."""
        return breakdowns.coverage(*self._judged())

    def plot_coverage(self) -> "Figure":
        """`coverage` as a figure, for choosing a threshold."""
        from workbench.plots import lines

        return lines.coverage(self.coverage()).marked(self.recorded)

    def confusion_rows(self) -> dict[tuple[str, str], list[int]]:
        """The positions of the rows with each target and answer."""
        self._need_targets()
        return breakdowns.confusion_rows(self.examples["target"], self.results)

    def confusion(self) -> pd.DataFrame:
        """Counts of each target (rows) by answer (columns). Items with no answer are under their status."""
        return breakdowns.confusion(self.confusion_rows())

    def plot_confusion(self) -> "Figure":
        """`confusion` as a figure. Hovering over a cell shows its items."""
        from workbench.plots import matrix

        counts, texts = self.confusion(), list(map(cell_text, self.examples["input"]))
        inputs = {cell: [texts[at] for at in rows] for cell, rows in self.confusion_rows().items()}
        figure = matrix.confusion(inputs, list(counts.index), list(counts.columns), self.name)
        return figure.marked(self.recorded)

    def save(self, path: str | Path) -> Path:
        """Write the whole run, with every prompt and reply, as JSON that `load_run` reads."""
        about = {name: getattr(self, name) for name in STORED}
        return stored.save(Path(path), about, self.examples, self.results)

    def export(self, path: str | Path) -> Path:
        """Write your own columns, then the results, as .csv or .xlsx. No cell will run as a formula."""
        return spreadsheets.export(self.examples, self.table[list(self._columns())], Path(path))

    def format(self, value: float, signed: bool = False) -> str:
        """A score or a difference of scores: in points for right-or-wrong metrics, else as it is."""
        sign = "+" if signed else ""
        if math.isnan(value):
            return "n/a"
        return f"{100 * value:{sign}.1f}{'' if signed else '%'}" if self.in_percent else f"{value:{sign}.3f}"

    @property
    def in_percent(self) -> bool:
        return self.metric not in metrics.GRADED and stats.is_binary(self._scores)

    @property
    def summary(self) -> str:
        if not len(self._scores):
            return f"no score, {len(self):,} items"
        low, high = map(self.format, self.interval)
        return f"{self.format(self.score)} (95% interval {low} to {high}) on {self.items:,} items"

    @property
    def tally(self) -> str:
        """`counts` in words."""
        return ", ".join(f"{count:,} {outcome}" for outcome, count in self.counts.items())

    def __repr__(self) -> str:
        recorded = "; recorded replies" * self.recorded
        return f"Run({self.name}: {self.summary}; {self.tally}{recorded})"

    def _repr_html_(self) -> str:
        first = self.take(range(min(10, len(self)))).table
        shown = first[[name for name in ("input", "target", "answer", "score", "status") if name in first]]
        cells = ([f"{value_text(cell):.200}" for cell in row.values()] for row in rows_of(shown.round(3)))
        return _html.card(
            _html.headline(f"{self.name}: {self.summary}"),
            _html.line(f"{self.tally} · metric: {', '.join(self.titles[:1]) or 'none'} · {self.cost}"),
            *(_html.line(f"{title}: {self.under(title).summary}") for title in self.titles[1:]),
            *map(_html.quiet, self.notes[:6]),
            _html.folded(f"First {len(shown)} rows (all are in .table)", _html.table(shown.columns, cells)),
        )


def _scores_of(runs: Mapping[str, Run], what: str) -> pd.DataFrame:
    rows = [(run.items, run.score, *run.interval) for run in runs.values()]
    return pd.DataFrame(rows, pd.Index(list(runs), name=what), ["items", "score", "low", "high"])


def load_run(path: str | Path) -> Run:
    """Read what `Run.save` wrote."""
    fields, results = stored.load(Path(path))
    run = Run(results=results, **fields)
    if "fields" in fields:
        return replace(run, fields=tuple(run.fields), named=tuple(Named(*each) for each in run.named))
    # Formats 1 and 2 say neither which columns were shown nor which function the metric was.
    return replace(run, fields=units.fields_shown(run.examples, run.answers), metric_stamp=None)
