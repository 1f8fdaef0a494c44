"""What happened to a run's rows, counted and put into words."""

from collections import Counter
from collections.abc import Sequence

from workbench.evaluation.result import Result
from workbench.solvers import Answer


def on_rows(results: Sequence[Result], is_scored: bool) -> list[str]:
    remarks: Counter[str] = Counter()
    for answer in (result.answer for result in results if result.answer):
        remarks.update([f"Classified by {answer.method}."] if answer.method else [])
        remarks.update(["Recorded replies."] if answer.recorded else [])
        remarks.update(answer.notes)
        remarks.update([f"Failed: {answer.error}"] if answer.error else [])
    remarks.update(_cuts(results))
    for result in results:
        marks = result.others.items() if result.answer and result.answer.status == "ok" else ()
        remarks.update(f"{title}: {mark.error}" for title, mark in marks if mark.error)
    if is_scored and (blank := sum(bool(result.answer) and result.score is None for result in results)):
        remarks["No target, so not scored."] = blank
    return _counted(remarks, len(results))


def on_cuts(results: Sequence[Result]) -> list[str]:
    return _counted(_cuts(results), len(results))


def _counted(remarks: Counter[str], rows: int) -> list[str]:
    return [f"{remark} ({count:,} of {rows:,} items)" for remark, count in remarks.most_common()]


def _cuts(results: Sequence[Result]) -> Counter[str]:
    return Counter(
        _cut_note(row.answer) for row in results if row.answer and row.answer.status == "truncated"
    )


def _cut_note(answer: Answer) -> str:
    cut = (call for call in answer.calls if call.completion and call.completion.finish_reason == "length")
    if any(call.completion and call.completion.ended_in_thought for call in answer.calls):
        return "Cut short in a thought, so not answered. Raise reasoning_tokens."
    limit = next((f"={call.parameters['max_tokens']}" for call in cut), "")
    return f"Cut short, so not answered. Raise max_tokens{limit}."
