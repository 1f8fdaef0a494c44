"""Did it help? Runs are compared item by item, because both met the same easy and hard items."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import overload

from workbench.errors import SetupError
from workbench.evaluation import metrics, pairing, provenance, stats, tallies, units
from workbench.evaluation.comparison import LOPSIDED, Comparison, Comparisons
from workbench.evaluation.run import Run

RARE, MISSED_OFTEN = 4, 5
"""A label is rare if another has this many times its items, and ignored if so many of them are all missed."""


def _check_metrics(a: Run, b: Run) -> list[str]:
    """Refuse two metrics. A run saved in format 1 or 2 knows its metric by name alone."""
    if a.metric != b.metric:
        raise SetupError(
            f"{a.name} was scored by {a.metric} and {b.name} by {b.metric}. Use run.rescore(metric) on one."
        )
    stamps = {a.metric_stamp, b.metric_stamp}
    if None not in stamps or a.metric in ("<lambda>", "partial"):
        if len(stamps) > 1 or None in stamps:
            raise SetupError(
                f"{a.name} and {b.name} were scored by functions called {a.metric} that differ, or cannot "
                "be shown to be the same. Use run.rescore(metric) on both."
            )
    elif "" not in stamps and a.metric not in metrics.METRICS:
        return [f"A saved run has only the name of its metric, {a.metric}. If that has changed, rescore it."]
    return []


def _run_notes(run: Run) -> list[str]:
    notes = run.cautions
    if lasting := [row.error for row in run.results if row.status == "failed" and not row.mendable]:
        notes.append(f"Failed for good, so counted as wrong: {len(lasting):,}. The first: {lasting[0]}")
    return [f"{run.name}: {note}" for note in notes]


def _pair(a: Run, b: Run) -> Comparison:
    notes = _check_metrics(a, b)
    shared, how_paired = pairing.matched(a, b)
    if not shared:
        raise SetupError(f"{a.name} and {b.name} have no item in common. Evaluate both on the same table.")
    for run in (a, b):
        if run.breakdown and not run.pending:
            raise SetupError(f"No item of {run.name} could be judged. {run.breakdown}")
    left, right = pairing.aligned(a, b)
    if not len(left) and not (a.stopped or b.stopped):
        raise SetupError("These runs have no scores to compare. Evaluate a table that has a target column.")
    changes = pairing.changes(left, right)
    difference, interval, p_value = pairing.tested(left, right)
    notes += how_paired
    if len(shared) < max(len(a), len(b)):
        notes.append(f"Only the {len(shared):,} rows that both runs have are compared.")
    if p_value >= stats.ALPHA and interval[0] * interval[1] > 0:
        notes.append("The interval leaves out 0, but it is approximate. The verdict follows the test.")
    notes += units.copy_notes(left.examples, left.fields)
    notes += [*provenance.model_notes(a.calls, b.calls), *_run_notes(a), *_run_notes(b)]
    flipped = changes[changes["change"] != 0]
    return Comparison(a, b, len(changes), difference, interval, p_value, flipped, tuple(notes))


def _fair_to_rare_labels(pair: Comparison) -> Comparison:
    """`pair`, unless its winner gets ahead by neglecting a rare label. Then every label counts alike."""
    is_accuracy = pair.a.metric in ("label", "exact", "number", "f1") and all(
        result.score in (0, 1, None) for run in (pair.a, pair.b) for result in run.results
    )
    if not is_accuracy or not pair.items or pair.outcome == "withheld":
        return pair
    a, b = pairing.aligned(pair.a, pair.b)
    names = tallies.wanted_names(a.label_tallies)
    if not 2 <= len(names) <= pair.items / MISSED_OFTEN:  # free text is no set of labels
        return pair
    before, after = (tallies.totals(run.label_tallies, names) for run in (a, b))
    sizes = before[:, 2]
    if not (rare := RARE * sizes <= sizes.max()).any():
        return pair
    fair = _pair(*(replace(run, metric="balanced_accuracy") for run in (pair.a, pair.b)))
    if pair.outcome == "cannot tell":
        hint = f'{LOPSIDED}, and by the metric "balanced_accuracy", {fair.verdict}'
        return pair if fair.outcome == "cannot tell" else replace(pair, notes=(hint, *pair.notes))
    winner, loser = map(tallies.recall, (after, before) if pair.difference > 0 else (before, after))
    ignored = rare & (winner == 0) & (loser > 0) & ((sizes >= MISSED_OFTEN) | (len(names) == 2))
    if winner.mean() > loser.mean() and not ignored.any():
        return pair
    note = (
        f"{LOPSIDED}, and plain accuracy, at {pair.gain}, goes by the common ones. So these are "
        'balanced accuracies: every label counts alike. For the plain one, use the metric "accuracy".'
    )
    return replace(fair, notes=(note, *fair.notes))


def _corrected(pairs: Sequence[Comparison]) -> list[Comparison]:
    adjusted = stats.holm([pair.p_value for pair in pairs])
    return [replace(pair, p_value=p_value) for pair, p_value in zip(pairs, adjusted, strict=True)]


def _by_every_metric(a: Run, b: Run) -> Comparison:
    """The first metric of `a` gives the verdict. Others follow, where both runs have them."""
    if set(a.titles[:1]) & set(b.titles[1:]):
        raise SetupError(f"The first metric gives the verdict, so put {a.titles[0]!r} first in {b.name} too.")
    pair, others, notes = _fair_to_rare_labels(_pair(a, b)), {}, []
    for title in dict.fromkeys([*a.titles[1:], *b.titles[1:]]):
        try:
            others[title] = _fair_to_rare_labels(_pair(a.under(title), b.under(title)))
        except SetupError as error:
            notes.append(f"Not compared by {title}: {error}")
    others = dict(zip(others, _corrected(list(others.values())), strict=True))
    return replace(pair, others=others, notes=(*pair.notes, *notes))


@overload
def compare(a: Run, b: Run, /) -> Comparison: ...
@overload
def compare(a: Run, b: Run, c: Run, /, *more: Run) -> Comparisons: ...
@overload
def compare(runs: Mapping[str, Run] | Sequence[Run], /) -> Comparisons: ...
def compare(*given: Run | Mapping[str, Run] | Sequence[Run]) -> Comparison | Comparisons:
    """Test each later run against the first: by McNemar's test if right or wrong, else by permutation.

    Two runs give a `Comparison`. More, or a list, or a dict by name, give `Comparisons`, whose p-values are
    corrected by Holm's method: among many tries, one wins by luck.

    The runs need the same metric. Functions are told apart by their code and the values that they use, and
    one that holds a model or a table is known only until Python restarts.
    """
    listed: Sequence[object] = given
    if len(given) == 1 and isinstance(given[0], Mapping):
        listed = [
            replace(run, name=str(name)) if isinstance(run, Run) else run for name, run in given[0].items()
        ]
    elif len(given) == 1 and isinstance(given[0], Sequence):
        listed = given[0]
    runs = [run for run in listed if isinstance(run, Run)]
    if len(runs) < max(2, len(listed)):
        raise SetupError("compare needs two or more runs, each made by wb.evaluate.")
    names = Counter(run.name for run in runs)
    first, *others = (
        replace(run, name=f"{run.name} {place}") if names[run.name] > 1 else run
        for place, run in enumerate(runs, 1)
    )
    pairs = [_by_every_metric(first, run) for run in others]
    if len(given) == 2:
        return pairs[0]
    corrected = (f"p-values are corrected for {len(pairs)} comparisons (Holm); intervals are not.",)
    notes = corrected if len(pairs) > 1 else ()
    return Comparisons(tuple(replace(pair, notes=pair.notes + notes) for pair in _corrected(pairs)))
