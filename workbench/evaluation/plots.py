"""What the plot of a comparison says: the figures, and the prompt and the items behind them."""

from collections.abc import Sequence

from workbench.evaluation import stats
from workbench.evaluation.run import Run
from workbench.evaluation.views import Pair
from workbench.items import cell_text
from workbench.plots import intervals
from workbench.plots.chart import Chart
from workbench.plots.words import hover, some, wrapped


def comparison(baseline: Run, pairs: Sequence[Pair]) -> Chart:
    runs = [baseline, *(pair.b for pair in pairs)]
    names, percent = [run.name for run in runs], all(run.in_percent for run in runs)
    scores, gains = list(map(_score, runs)), list(map(_gain, pairs))
    figure = intervals.comparison(names, scores, gains, percent, _footnote(pairs))
    return figure.marked(any(run.recorded for run in runs))


def _score(run: Run) -> intervals.Estimate:
    calls = next((answer.calls for answer in run.answers if answer and answer.calls), ())
    sent = calls[-1].prompt_text.replace("\n", " ↵ ") if calls else ""
    prompt = wrapped(f"The first item's prompt: {sent}", lines=5) if sent else ""
    told = hover(run.name, wrapped(run.summary), prompt)
    return intervals.Estimate(run.score, *run.interval, run.format(run.score), told)


def _gain(pair: Pair) -> intervals.Estimate:
    texts, change = pair.flipped["input"].map(cell_text), pair.flipped["change"]
    items = [f"better: {text}" for text in texts[change > 0].head(2)]
    items += [f"worse: {text}" for text in texts[change < 0].head(2)]
    told = hover(pair.verdict, wrapped(pair.summary), some(items, 4))
    caption = f"{pair.outcome}* (p = {pair.p_value:.3f})" if _puzzling(pair) else pair.outcome
    return intervals.Estimate(pair.difference, *pair.interval, caption, told, pair.outcome)


def _puzzling(pair: Pair) -> bool:
    low, high = pair.interval
    return pair.outcome == "cannot tell" and low * high > 0


def _footnote(pairs: Sequence[Pair]) -> str:
    """Why an interval can leave out 0 beside "cannot tell"."""
    if not (puzzling := list(filter(_puzzling, pairs))):
        return ""
    corrected = any("Holm" in note for note in puzzling[0].notes)
    why = "is approximate, and is not corrected for trying several runs" if corrected else "is approximate"
    test = "the corrected test (Holm)" if corrected else "the test"
    verdict = f"The verdict follows {test}, which needs p < {stats.ALPHA}."
    return f"* The interval leaves out 0, but it {why}. {verdict}"
