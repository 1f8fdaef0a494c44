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

from workbench import markup
from workbench.errors import ModelError, SetupError, Stopped
from workbench.evaluation import files, metrics, stats, stored
from workbench.items import Item, cell_text, rows_of
from workbench.models.spending import Cost
from workbench.solvers import Answer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("answer", "score", "status", "tokens", "seconds", "error")
UNJUDGED = "The metric's own call failed. "


@dataclass(frozen=True)
class Result:
    """One row's outcome. `answer` is None if it is `unfinished`, and `score` if there is nothing to judge."""

    answer: Answer | None = None
    status: str = "unfinished"
    score: float | None = None
    seconds: float = 0.0


def judge(answer: Answer, row: Item, metric: metrics.Metric | None, seconds: float) -> Result:
    if answer.status == "ok" and (answer.error or "").startswith(UNJUDGED):
        answer = replace(answer, error=None)
    if metric is None or (metric in metrics.METRICS.values() and not cell_text(row["target"]).strip()):
        return Result(answer, answer.status, None, seconds)
    if answer.status != "ok":
        return Result(answer, answer.status, 0.0, seconds)
    try:
        score = metric(answer, row)
    except ModelError as error:  # the answer is kept, so that it can be scored again
        return Result(replace(answer, error=f"{UNJUDGED}{error}"), "failed", 0.0, seconds)
    if not isinstance(score, Real | np.bool_) or math.isinf(score):
        raise SetupError(f"The metric gave {score!r:.60}. Make it return a finite number, True or False.")
    return (
        Result(answer, "unparsed", 0.0, seconds)
        if math.isnan(score)
        else Result(answer, "ok", float(score), seconds)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """`results[i]` belongs to row `i` of `examples`. `stopped` says why a run ended early.

    Items that are `unparsed`, `truncated` or `failed` count as wrong. `unfinished` ones are not counted.
    """

    examples: pd.DataFrame
    results: tuple[Result, ...]
    metric: str | None
    name: str = "run"
    solver: str = ""
    stopped: str | None = None
    _cause: BaseException | None = None

    def __len__(self) -> int:
        return len(self.results)

    @property
    def answers(self) -> list[Answer | None]:
        return [result.answer for result in self.results]

    @cached_property
    def _scores(self) -> stats.Scores:
        return np.array([result.score for result in self.results if result.score is not None], dtype=float)

    @property
    def score(self) -> float:
        """The mean score, or NaN if no row has one."""
        return float(self._scores.mean()) if len(self._scores) else math.nan

    @cached_property
    def interval(self) -> stats.Interval:
        """The 95% interval of `score`."""
        return stats.interval(self._scores)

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
        calls = [call for answer in self.answers if answer for call in answer.calls if call.error is None]
        # A reply that several items share, as calibration's are, was paid for once.
        distinct = {repr((call.model, call.prompt, call.parameters)): call for call in calls}
        live = Counter(repr((c.model, c.prompt, c.parameters)) for c in calls if c.source == "live")
        paid = (call for key, call in distinct.items() for _ in range(max(1, live[key])))
        return sum((Cost(1, call.tokens, call.usd) for call in paid), Cost())

    @property
    def recorded(self) -> bool:
        """Whether any of its replies came from a recording."""
        return any(answer and answer.recorded for answer in self.answers)

    def whole(self) -> "Run":
        """This run, for a method that builds on its score. It raises if any item failed or is unfinished."""
        if self.stopped:
            raise self._cause or Stopped(self.stopped)
        if errors := [each.answer.error for each in self.results if each.answer and each.status == "failed"]:
            raise ModelError(f"{len(errors):,} of {len(self):,} items failed. The first: {errors[0]}")
        return self

    @property
    def notes(self) -> list[str]:
        """What a reader should know: why it stopped, how labels were read, what was dropped or failed."""
        answers = [answer for answer in self.answers if answer]
        remarks: Counter[str] = Counter()
        for answer in answers:
            remarks.update([f"Classified by {answer.method}."] if answer.method else [])
            remarks.update(["Recorded replies."] * answer.recorded)
            remarks.update(answer.notes)
            remarks.update([f"Failed: {answer.error}"] if answer.error else [])
        if self.metric and (blank := len(answers) - len(self._scores)):
            remarks["No target, so not scored."] = blank
        counted = [f"{remark} ({count:,} of {len(self):,} items)" for remark, count in remarks.most_common()]
        return [self.stopped, *counted] if self.stopped else counted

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
            error=[answer.error or "" for answer in answers],
        )

    def rescore(self, metric: str | metrics.Metric) -> "Run":
        """The same answers under another metric. Only a metric that calls a model makes any call."""
        name, function = metrics.resolve(metric)
        if function in metrics.METRICS.values():
            self._need_targets()
        results = tuple(
            judge(result.answer, row, function, result.seconds) if result.answer else result
            for result, row in zip(self.results, rows_of(self.examples), strict=True)
        )
        return replace(self, results=results, metric=name)

    def _need_targets(self) -> None:
        if "target" not in self.examples:
            raise SetupError("This run's examples have no target column. Evaluate a table that has one.")

    def confusion(self) -> pd.DataFrame:
        """Counts of each target (rows) by answer (columns). Items with no answer are under their status."""
        self._need_targets()
        spelling: dict[str, str] = {}

        def spelt(value: Any) -> str:
            return spelling.setdefault(metrics.label_key(value), cell_text(value).strip())

        targets = [spelt(target) for target in self.examples["target"]]
        pairs = Counter(
            (target, spelt(result.answer.value) if result.status == "ok" else f"({result.status})")
            for target, result in zip(targets, self.results, strict=True)
            if result.answer and target
        )
        rows = sorted({target for target, _ in pairs})
        columns = rows + sorted({given for _, given in pairs} - set(rows))
        if len(columns) > 1000:
            raise SetupError(
                f"This run has {len(columns):,} different answers. A confusion matrix is for labels."
            )
        counts = [[pairs[target, given] for given in columns] for target in rows]
        return pd.DataFrame(counts, pd.Index(rows, name="target"), pd.Index(columns, name="answer"))

    def plot_confusion(self) -> "Figure":
        from workbench.evaluation import plots

        return plots.confusion(self.confusion(), self.name).marked(self.recorded)

    def save(self, path: str | Path) -> Path:
        """Write the whole run, with every prompt and reply, as JSON that `load_run` reads."""
        return stored.save(self, Path(path))

    def export(self, path: str | Path) -> Path:
        """Write `table` as .csv or .xlsx. No cell will run as a formula."""
        return files.export(self.table, Path(path))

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
        return f"{self.format(self.score)} (95% interval {low} to {high}) on {len(self._scores):,} items"

    def _tally(self) -> str:
        return ", ".join(f"{count:,} {outcome}" for outcome, count in self.counts.items())

    def __repr__(self) -> str:
        recorded = "; recorded replies" * self.recorded
        return f"Run({self.name}: {self.summary}; {self._tally()}{recorded})"

    def _repr_html_(self) -> str:
        first = replace(self, examples=self.examples.head(10), results=self.results[:10]).table
        shown = first[[name for name in ("input", "target", "answer", "score", "status") if name in first]]
        cells = ([f"{cell_text(cell):.200}" for cell in row.values()] for row in rows_of(shown.round(3)))
        return markup.card(
            markup.headline(f"{self.name}: {self.summary}"),
            markup.line(f"{self._tally()} · metric: {self.metric or 'none'} · {self.cost}"),
            *map(markup.quiet, self.notes[:6]),
            markup.folded(f"First {len(shown)} rows (all are in .table)", markup.table(shown.columns, cells)),
        )


def load_run(path: str | Path) -> Run:
    """Read what `Run.save` wrote."""
    fields, results = stored.load(Path(path))
    return Run(results=tuple(Result(**result) for result in results), **fields)
