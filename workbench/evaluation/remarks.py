"""What happened to a run's rows, counted and put into words."""

from collections import Counter
from collections.abc import Iterable, Sequence

from workbench.evaluation.result import Result
from workbench.items import cell_text
from workbench.normalizing import words
from workbench.solvers import Answer

BLANK = "The reply was blank."
WORDY = 'Wrong by "exact", though the reply holds its target among other words. Ask for the answer alone.'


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


def on_wordy(results: Sequence[Result], targets: Iterable[object]) -> list[str]:
    """A run by `exact` may measure how briefly a model writes, and not whether it is right."""

    def holds(result: Result, target: object) -> bool:
        said, wanted = words(result.said), words(cell_text(target))
        return len(said) > len(wanted) + 1 > 1 and f" {' '.join(wanted)} " in f" {' '.join(said)} "

    pairs = zip(results, targets, strict=True)
    found = Counter(WORDY for result, target in pairs if result.outcome == "wrong" and holds(result, target))
    return _counted(found, len(results))


def _counted(remarks: Counter[str], rows: int) -> list[str]:
    return [f"{remark} ({count:,} of {rows:,} items)" for remark, count in remarks.most_common()]


def _cuts(results: Sequence[Result]) -> Counter[str]:
    answers = [row.answer for row in results if row.answer]
    cut = Counter(_cut_note(answer) for answer in answers if answer.status == "truncated")
    return cut + Counter(BLANK for answer in answers if _is_blank(answer))


def _is_blank(answer: Answer) -> bool:
    reply = answer.calls[-1].completion if answer.calls and not answer.value else None
    return reply is not None and reply.finish_reason == "stop" and not (reply.text.strip() or answer.probs)


def _cut_note(answer: Answer) -> str:
    cut = (call for call in answer.calls if call.completion and call.completion.finish_reason == "length")
    if any(call.completion and call.completion.ended_in_thought for call in answer.calls):
        return "Cut short in a thought, so not answered. Raise reasoning_tokens."
    limit = next((f"={call.parameters['max_tokens']}" for call in cut), "")
    return f"Cut short, so not answered. Raise max_tokens{limit}."
