"""A run: one solver's answers on a table, with their scores."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench import _html
from workbench.datasets.readers.cells import whole_characters
from workbench.errors import ModelError, SetupError, Stopped
from workbench.evaluation import identity, metrics, provenance, spreadsheets, stats, stored, units
from workbench.items import Item, cell_text, item_numbers, rows_of
from workbench.models.calls import Call
from workbench.models.costs import Cost
from workbench.solvers import Answer
from workbench.solvers.base import cause_of, is_lasting

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

COLUMNS = ("answer", "score", "status", "tokens", "seconds", "error")
STORED = ("name", "metric", "metric_stamp", "solver", "stopped", "fields")
UNJUDGED = "The metric's own call failed. "


@dataclass(frozen=True)
class Result:
    """One row's outcome. `answer` is None if it is `unfinished`, and `score` if there is nothing to judge."""

    answer: Answer | None = None
    status: str = "unfinished"
    score: float | None = None
    seconds: float = 0.0

    @property
    def error(self) -> str | None:
        return self.answer.error if self.answer else None

    @property
    def outcome(self) -> str:
        """`right`, `partly right` or `wrong`; `answered` if it has no score; or the status of no answer."""
        if self.status != "ok":
            return self.status
        if self.score is None:
            return "answered"
        return "right" if self.score >= 1 else "partly right" if self.score > 0 else "wrong"

    @property
    def said(self) -> str:
        """The answer as text or, where there is none, what came instead."""
        if (answer := self.answer) is None:
            return ""
        if answer.status == "ok":
            return cell_text(answer.value)
        return answer.error or (answer.calls[-1].reply_text if answer.calls else "")

    @property
    def mendable(self) -> bool:
        """Whether it failed in a way that running again may mend, as in an outage."""
        return self.status == "failed" and not (self.answer and self.answer.lasting)


def judge(answer: Answer, row: Item, metric: metrics.Metric | None, seconds: float) -> Result:
    if answer.status == "ok" and (answer.error or "").startswith(UNJUDGED):
        answer = replace(answer, error=None, lasting=False)
    if metric is None or (metric in metrics.METRICS.values() and not cell_text(row["target"]).strip()):
        return Result(answer, answer.status, None, seconds)
    if answer.status != "ok":
        return Result(answer, answer.status, 0.0, seconds)
    try:
        score = metric(answer, row)
    except SetupError:
        raise
    except Exception as error:  # the answer is kept, so that it can be scored again
        kept = replace(answer, error=UNJUDGED + cause_of(error), lasting=is_lasting(error))
        return Result(kept, "failed", 0.0, seconds)
    if not isinstance(score, Real | np.bool_) or math.isinf(score):
        raise SetupError(f"The metric gave {score!r:.60}. Make it return a finite number, True or False.")
    return (
        Result(answer, "unparsed", 0.0, seconds)
        if math.isnan(score)
        else Result(answer, "ok", float(score), seconds)
    )


def _cut_note(answer: Answer) -> str:
    cut = (call for call in answer.calls if call.completion and call.completion.finish_reason == "length")
    if any(call.completion and call.completion.ended_in_thought for call in answer.calls):
        return "Cut short in a thought, so not answered. Raise reasoning_tokens."
    limit = next((f"={call.parameters['max_tokens']}" for call in cut), "")
    return f"Cut short, so not answered. Raise max_tokens{limit}."


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """`results[i]` belongs to row `i` of `examples`. `stopped` says why a run ended early.

    Items that are `unparsed`, `truncated` or `failed` count as wrong. `unfinished` ones are not counted.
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

    def __len__(self) -> int:
        return len(self.results)

    @property
    def answers(self) -> list[Answer | None]:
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
        return float(self._item_scores.mean()) if self.items else math.nan

    @cached_property
    def interval(self) -> stats.Interval:
        """The 95% interval of `score`."""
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
        order = ("right", "wrong", "ok", "unparsed", "truncated", "failed", "unfinished")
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
        answers = [answer for answer in self.answers if answer]
        remarks: Counter[str] = Counter()
        for answer in answers:
            remarks.update([f"Classified by {answer.method}."] if answer.method else [])
            remarks.update(["Recorded replies."] if answer.recorded else [])
            remarks.update(answer.notes)
            remarks.update([f"Failed: {answer.error}"] if answer.error else [])
        remarks.update(self._cut)
        if self.metric and (blank := sum(bool(row.answer) and row.score is None for row in self.results)):
            remarks["No target, so not scored."] = blank
        return [
            *([self.stopped] if self.stopped else []),
            *self._leaks,
            *units.copy_notes(self.examples, self.fields),
            *self._counted(remarks),
            *provenance.stored_notes(self.calls),
        ]

    @property
    def cautions(self) -> list[str]:
        """The notes that bear on any comparison too: a field that shows the answer, and replies cut short."""
        return [*self._leaks, *self._counted(self._cut)]

    def _counted(self, remarks: Counter[str]) -> list[str]:
        return [f"{remark} ({count:,} of {len(self):,} items)" for remark, count in remarks.most_common()]

    @property
    def _leaks(self) -> list[str]:
        return units.leak_notes(self.examples, self.fields) if self.fields[1:] or self.calls else []

    @property
    def _cut(self) -> Counter[str]:
        return Counter(
            _cut_note(answer) for answer in self.answers if answer and answer.status == "truncated"
        )

    @property
    def table(self) -> pd.DataFrame:
        """The examples, each with its `answer`, `score`, `status`, `tokens`, `seconds` and `error`."""
        table = self.examples.rename(columns={name: f"{name} (data)" for name in COLUMNS})
        answers = [answer or Answer() for answer in self.answers]
        return table.assign(
            answer=pd.Series([answer.value for answer in answers], table.index, dtype=object),
            score=np.array([result.score for result in self.results], dtype=float),
            status=[result.status for result in self.results],
            tokens=[answer.tokens for answer in answers],
            seconds=[round(result.seconds, 3) for result in self.results],
            error=[whole_characters(answer.error or "") for answer in answers],
        )

    def rescore(self, metric: str | metrics.Metric) -> "Run":
        """The same answers under another metric. Only a metric that calls a model makes any call."""
        name, function = metrics.resolve(metric)
        if function in metrics.METRICS.values():
            self._need_targets()
        with identity.stamped(function) as stamp:
            results = tuple(
                judge(result.answer, row, function, result.seconds) if result.answer else result
                for result, row in zip(self.results, rows_of(self.examples), strict=True)
            )
        return replace(self, results=results, metric=name, metric_stamp=stamp)

    def _need_targets(self) -> None:
        if "target" not in self.examples:
            raise SetupError("This run's examples have no target column. Evaluate a table that has one.")

    def confusion_rows(self) -> dict[tuple[str, str], list[int]]:
        """The positions of the rows with each target and answer."""
        self._need_targets()
        spelling: dict[str, str] = {}

        def spelt(value: Any) -> str:
            return spelling.setdefault(metrics.label_key(value), metrics.label_text(value))

        targets = [spelt(target) for target in self.examples["target"]]
        cells: dict[tuple[str, str], list[int]] = {}
        for position, (target, result) in enumerate(zip(targets, self.results, strict=True)):
            if result.answer and target:
                given = spelt(result.answer.value) if result.status == "ok" else f"({result.status})"
                cells.setdefault((target, given), []).append(position)
        return cells

    def confusion(self) -> pd.DataFrame:
        """Counts of each target (rows) by answer (columns). Items with no answer are under their status."""
        pairs = Counter({cell: len(positions) for cell, positions in self.confusion_rows().items()})
        rows = sorted({target for target, _ in pairs})
        columns = rows + sorted({given for _, given in pairs} - set(rows))
        if len(columns) > 1000:
            raise SetupError(
                f"This run has {len(columns):,} different answers. A confusion matrix is for labels."
            )
        counts = [[pairs[target, given] for given in columns] for target in rows]
        return pd.DataFrame(
            counts,
            pd.Index(rows, dtype="object", name="target"),
            pd.Index(columns, dtype="object", name="answer"),
        )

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
        return spreadsheets.export(self.examples, self.table[list(COLUMNS)], Path(path))

    def format(self, value: float, signed: bool = False) -> str:
        """A score or a difference of scores: in points for right-or-wrong metrics, else as it is."""
        sign = "+" if signed else ""
        if math.isnan(value):
            return "n/a"
        return f"{100 * value:{sign}.1f}{'' if signed else '%'}" if self.in_percent else f"{value:{sign}.3f}"

    @property
    def in_percent(self) -> bool:
        return self.metric not in ("f1", "json") and stats.is_binary(self._scores)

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
        first = replace(self, examples=self.examples.head(10), results=self.results[:10]).table
        shown = first[[name for name in ("input", "target", "answer", "score", "status") if name in first]]
        cells = ([f"{cell_text(cell):.200}" for cell in row.values()] for row in rows_of(shown.round(3)))
        return _html.card(
            _html.headline(f"{self.name}: {self.summary}"),
            _html.line(f"{self.tally} · metric: {self.metric or 'none'} · {self.cost}"),
            *map(_html.quiet, self.notes[:6]),
            _html.folded(f"First {len(shown)} rows (all are in .table)", _html.table(shown.columns, cells)),
        )


def load_run(path: str | Path) -> Run:
    """Read what `Run.save` wrote."""
    fields, results = stored.load(Path(path))
    run = Run(results=tuple(Result(**result) for result in results), **fields)
    if "fields" in fields:
        return replace(run, fields=tuple(run.fields))
    # Formats 1 and 2 say neither which columns were shown nor which function the metric was.
    return replace(run, fields=units.fields_shown(run.examples, run.answers), metric_stamp=None)
