"""A run's score or a comparison's verdict for each label, field, or value of a column, on request."""

import math
from collections.abc import Callable

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench import _html
from workbench.evaluation import METRICS
from workbench.items import Row, cell_text, gives_answer_away, rows_of
from workbench.widgets.core.parts import Part, field, say, show

NOTHING, LABEL, FIELD = "", "(label)", "(field)"
MOST_GROUPS = 30


def picks_labels(run: wb.Run) -> bool:
    """Whether each row is scored as one label, however the run adds the rows up."""
    return METRICS.get(run.metric or "") is METRICS["label"]


class BreakdownView(Part):
    """A panel places `by`, the menu, which appears if there is anything to choose."""

    def __init__(self) -> None:
        super().__init__("breakdown")
        self._shown: wb.Run | wb.Comparison | None = None
        self.by, self.table = field("Scores by", w.Dropdown(), "inline"), w.HTML()
        self._wanted = NOTHING
        self.children = (self.table, self.notice)
        self.watch(self._choose, self.by)
        self.show(None)

    def show(self, shown: wb.Run | wb.Comparison | None) -> None:
        """The user's choice holds for each run that offers it."""
        self._shown = shown
        run = shown.a if isinstance(shown, wb.Comparison) else shown
        ways = _ways(run) if run is not None and run.items else {}
        with self.muted():
            self.by.options = [("(all rows together)", NOTHING), *((ways[way], way) for way in ways)]
            self.by.value = self._wanted if self._wanted in ways else NOTHING
        show(self.by, bool(ways))
        self.handler(self._draw)()

    def _choose(self) -> None:
        self._wanted = self.by.value
        self._draw()

    def _draw(self) -> None:
        shown, way, title = self._shown, self.by.value, str(self.by.label)
        self.table.value = ""
        show(self, way != NOTHING)
        if shown is None or way == NOTHING:
            return
        if way in (LABEL, FIELD):
            table = shown.per_label() if way == LABEL else shown.per_field()
            if isinstance(shown, wb.Run):
                self.table.value = _rates(table, title)
            else:
                f1 = table[table.index.get_level_values("measure") == "f1"].droplevel("measure")
                self.table.value = _verdicts(f1, f"F1 by {title}", shown, _decimal)
        elif isinstance(shown, wb.Run):
            self.table.value = _scores(shown.by(way), title, shown.format)
        else:
            self.table.value = _verdicts(shown.by(way), title, shown, shown.a.format)


def _ways(run: wb.Run) -> dict[str, str]:
    """What `run` can be taken apart by, with the titles for a menu."""
    ways = {LABEL: "label"} if picks_labels(run) else {}
    ways |= {"tags": {LABEL: "tag"}, "fields": {FIELD: "field"}}.get(run.metric or "", {})
    for name in run.examples.columns:
        if isinstance(name, str) and name != "input" and not gives_answer_away(name):
            values = len(set(map(cell_text, run.examples[name].tolist())))
            ways |= {name: f"column {name}"} if 2 <= values <= min(MOST_GROUPS, len(run) / 2) else {}
    return ways


def _decimal(value: float, signed: bool = False) -> str:
    return f"{value:+.2f}" if signed else f"{value:.2f}"


def _named(table: pd.DataFrame) -> list[tuple[object, Row]]:
    return list(zip(table.index, rows_of(table), strict=True))


def _rates(table: pd.DataFrame, title: str) -> str:
    def share(row: Row, name: str) -> str:
        value, low, high = (row[name + end] for end in ("", "_low", "_high"))
        return "n/a" if math.isnan(value) else f"{value:.0%} ({low:.0%} to {high:.0%})"

    rows = (
        [name, f"{row['wanted']:g}", share(row, "precision"), share(row, "recall"), _decimal(row["f1"])]
        for name, row in _named(table.sort_values("f1", kind="stable"))
    )
    header = [title.capitalize(), "In the targets", "Precision (95% interval)", "Recall (95% interval)", "F1"]
    return _html.table(header, rows)


def _scores(table: pd.DataFrame, title: str, written: Callable[[float], str]) -> str:
    rows = (
        [name, f"{row['items']:,}", written(row["score"]), f"{written(row['low'])} to {written(row['high'])}"]
        for name, row in _named(table)
    )
    return _html.table([title[0].upper() + title[1:], "Items", "Score", "95% interval"], rows)


def _verdicts(table: pd.DataFrame, title: str, pair: wb.Comparison, written: Callable[..., str]) -> str:
    def gain(row: Row) -> str:
        difference, low, high = (written(row[name], signed=True) for name in ("difference", "low", "high"))
        return f"{difference} ({low} to {high})"

    rows = (
        [name, written(row["score_a"]), written(row["score_b"]), gain(row), _html.pill(row["outcome"])]
        for name, row in _named(table)
    )
    header = [title[0].upper() + title[1:], pair.a.name, pair.b.name, "Difference (95% interval)", "Verdict"]
    return _html.table(header, rows) + say("quiet", "These verdicts are corrected for their number (Holm).")
