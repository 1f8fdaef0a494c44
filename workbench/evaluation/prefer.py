"""A judge's choice between two runs' answers, asked in both orders, since judges favour a position."""

from dataclasses import replace

from workbench._arguments import check_count
from workbench._progress import Progress
from workbench.errors import SetupError
from workbench.evaluation import pairing
from workbench.evaluation.compare import compare
from workbench.evaluation.comparison import Comparison
from workbench.evaluation.evaluate import evaluate
from workbench.evaluation.judge import (
    RUBRIC,
    VERDICT_TOKENS,
    Judge,
    checked_judge,
    context_lines,
    written_reason,
)
from workbench.evaluation.result import UNJUDGED, Result
from workbench.evaluation.run import Run
from workbench.items import Item
from workbench.models import Model
from workbench.prompts import Prompt
from workbench.solvers import Answer, classify

INSTRUCTION = "Compare two answers by this rubric, and reply with A or B.\n\nRubric: "
QUESTION = (
    "Request: {input}\n\nAnswer A: {first}\n\nAnswer B: {second}\n\n"
    "Which is better, A or B?\nBetter: {target}"
)
TIE = 0.5
UNREAD = "A verdict could not be read."
POSITION = "position in the runs"


def preference(model: Model, rubric: str, item: Item, a: str, b: str, max_tokens: int) -> Answer:
    """1 where `b` is better, 0 where `a` is, and a half where only the order decided."""
    prompt = Prompt("\n".join([*context_lines(item), QUESTION]), INSTRUCTION + rubric)
    choose = classify(model, prompt, ("A", "B"), max_tokens=max_tokens)
    forwards, backwards = choose({**item, "first": a, "second": b}), choose({**item, "first": b, "second": a})
    chance = (_chance(forwards, "B") + _chance(backwards, "A")) / 2
    won = TIE if abs(chance - TIE) < 1e-9 else float(chance > TIE)
    unread = (UNREAD,) * any(each.status != "ok" for each in (forwards, backwards))
    return Answer(won, rationale=written_reason(forwards), notes=unread)


def _chance(verdict: Answer, label: str) -> float:
    if verdict.status != "ok":
        return TIE
    return verdict.probs.get(label, 0.0) if verdict.probs else float(verdict.value == label)


def _marked(result: Result, verdict: Result, is_second: bool) -> Result:
    """`result`, scored by the judge's `verdict` on its row."""
    if result.answer is None or verdict.answer is None:
        return Result()
    if verdict.status == "failed":
        kept = replace(result.answer, error=f"{UNJUDGED}{verdict.error}", lasting=verdict.answer.lasting)
        return Result(kept, "failed", TIE, result.seconds)
    score = verdict.answer.value if is_second else 1 - verdict.answer.value
    return Result(result.answer, result.answer.status, score, result.seconds, verdict.answer.rationale or "")


def prefer(
    model: Model,
    a: Run,
    b: Run,
    rubric: str = RUBRIC,
    *,
    max_tokens: int = VERDICT_TOKENS,
    progress: bool | Progress = True,
) -> Comparison:
    """Whether `model`, as the judge, prefers the answers of run `b` to those of run `a`.

    An item scores 1 for its winner, and a half for each in a tie. Equal answers tie, and any answer beats
    none, without a call. A judge that gives probabilities has them averaged over the two orders.

    One that only writes its choice must make the same one in both orders, or else the item is a tie.
    """
    rubric, room = checked_judge(model, rubric), check_count("max_tokens", max_tokens)
    if not isinstance(a, Run) or not isinstance(b, Run):
        raise SetupError("prefer needs a model and then two runs, each made by wb.evaluate.")
    if not (shared := pairing.matched(a, b)[0]):
        raise SetupError(f"{a.name} and {b.name} have no item in common. Evaluate both on the same table.")
    a, b = a.take([i for i, _ in shared]), b.take([j for _, j in shared])

    def verdict(item: Item) -> Answer:
        first, second = (run.results[item[POSITION]] for run in (a, b))
        answered = [bool(result.answer and result.answer.status == "ok") for result in (first, second)]
        if not all(answered) or first.said == second.said:
            return Answer(TIE + (answered[1] - answered[0]) / 2)
        return preference(model, rubric, item, first.said, second.said, room)

    items = a.examples.drop(columns="target", errors="ignore").assign(**{POSITION: range(len(a))})
    verdicts = evaluate(verdict, items, progress=progress)
    metric = Judge(model, rubric).__name__.replace("judged", "preferred", 1)
    first, second = (
        replace(
            run,
            results=tuple(map(_marked, run.results, verdicts.results, [is_second] * len(run))),
            metric=metric,
            metric_stamp="",
            named=(),
            stopped=run.stopped or verdicts.stopped,
        )
        for run, is_second in ((a, False), (b, True))
    )
    pair = compare(first, second)
    if (asked := [each for each in verdicts.answers if each and each.calls]) and all(
        UNREAD in each.notes and each.value == TIE for each in asked
    ):
        raise SetupError(
            f"{model.name} gave no verdict that could be read. Raise max_tokens, or change the judge."
        )
    ties = sum(result.score == TIE for result in first.results)
    notes = [f"{model.name} judged in both orders, with {verdicts.cost}. Ties: {ties:,}."]
    notes += [note for note in verdicts.notes if note.startswith(UNREAD)]
    return replace(pair, notes=(*notes, *pair.notes))
