"""Where one answer fell short: a record field by field, a metric's reason, and the checks that it failed."""

from workbench import _html
from workbench.answers import records
from workbench.evaluation import Result, leaves, metrics
from workbench.items import value_text
from workbench.widgets.core.parts import div, say
from workbench.widgets.store.checks import ALL_PASS

MOST_FIELDS = 100


def failed_checks(result: Result) -> list[str]:
    """Their titles. A row with no answer has its status to explain it."""
    marks = result.others.items() if result.answer and result.answer.status == "ok" else ()
    return [title for title, mark in marks if title != ALL_PASS and mark.score is not None and mark.score < 1]


def faults(result: Result, target: str, metric: str | None) -> str:
    """HTML, which is empty if there is nothing to say."""
    diff = ""
    if metric == "fields" and target and result.answer and result.status == "ok":
        given, wanted = records.record_in(result.answer.value), records.record_in(target)
        diff = field_diff(metrics.field_cells(given, wanted, result.answer))
    covered = (f"✗ {ALL_PASS}", result.reason if diff else "")
    praise = result.reason if result.outcome == "right" else ""  # a judge may explain a pass too
    told = (each for each in result.objections if each not in covered)
    objections = [say("quiet" if each == praise else "warning", each) for each in told]
    return div("stack", diff, *objections) if diff or objections else ""


def field_diff(cells: list[leaves.Cell]) -> str:
    """The values of two records side by side, with the wrong ones first."""
    cells = sorted(cells, key=lambda cell: cell.outcome == "right")
    rows = [
        [cell.field, value_text(cell.wanted), value_text(cell.given), _html.pill(cell.outcome)]
        for cell in cells[:MOST_FIELDS]
    ]
    more = say("quiet", f"And {len(cells) - MOST_FIELDS:,} more.") if cells[MOST_FIELDS:] else ""
    return _html.table(["Field", "Target", "Answer", ""], rows) + more if rows else ""
