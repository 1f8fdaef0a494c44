"""A gate for a test suite: it raises AssertionError where a prompt has become worse."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path

from workbench._arguments import check
from workbench.errors import SetupError
from workbench.evaluation import pairing, provenance
from workbench.evaluation.compare import compare
from workbench.evaluation.metrics import METRICS
from workbench.evaluation.run import Run, load_run
from workbench.items import cell_text, rows_of

LISTED, SHOWN = 10, 80
"""The most rows that a failure names, and the most characters of each text."""
ROUNDING = 1e-9


def expect(
    run: Run,
    *,
    at_least: float | Mapping[str, float] | None = None,
    no_worse_than: Run | str | Path | None = None,
    margin: float = 0.0,
    allow_stored: bool = False,
) -> None:
    """Fail unless every metric of `run` is `at_least` a score, and within `margin` of an earlier run's.

    `at_least` may be a dict by metric, and `no_worse_than` the path of a saved run. An incomplete run fails.
    So does one with a server's stored replies, which say nothing of today's model, unless `allow_stored`.
    """
    __tracebackhide__ = True
    if not isinstance(run, Run):
        raise SetupError(f"expect needs a run made by wb.evaluate, not {type(run).__name__}.")
    if at_least in (None, {}) and no_worse_than is None:
        raise SetupError("Say what to expect: at_least=0.9, or no_worse_than=an earlier run.")
    is_run = isinstance(no_worse_than, Run | str | Path | None)
    check("no_worse_than", no_worse_than, is_run, "an earlier run, or the path of a saved one")
    check("margin", margin, isinstance(margin, Real) and 0 <= margin < 1, "a share, such as 0.02")
    faults = list(_unfit(run, allow_stored))
    if not faults and at_least is not None:
        faults += _too_low(
            run, at_least if isinstance(at_least, Mapping) else dict.fromkeys(run.titles, at_least)
        )
    if not faults and no_worse_than is not None:
        faults += _worse(
            run, no_worse_than if isinstance(no_worse_than, Run) else load_run(no_worse_than), margin
        )
    if faults:
        raise AssertionError("\n".join(faults))


def _unfit(run: Run, allow_stored: bool) -> Iterator[str]:
    """Why this run can show nothing."""
    if not run.titles:
        raise SetupError(f"{run.name} has no score. Evaluate it with a metric, or on a table with targets.")
    for title in run.titles:
        alone = run.under(title)
        if alone.pending or not alone.items:
            cause = alone.stopped or next(
                (row.error for row in alone.results if row.error), "No row has a score."
            )
            yield f"{title}: {run.name} is incomplete, with {alone.tally}. {cause}"
            return
    if not allow_stored and (stored := provenance.stored_from_servers(run.calls)):
        yield (
            f"{len(stored):,} replies of {stored[0].model} were stored, so its server was not tested. "
            "Make the model with cache=False, or pass allow_stored=True."
        )


def _too_low(run: Run, bars: Mapping[str, float]) -> Iterator[str]:
    for title, bar in bars.items():
        alone = run.under(title)
        is_share = all(0 <= (result.score or 0) <= 1 for result in alone.results)
        fits = isinstance(bar, Real) and (0 <= bar <= 1 or not is_share)
        check("at_least", bar, fits, "a share from 0 to 1, such as 0.9")
        if alone.score < bar - ROUNDING:
            yield f"{title}: {alone.summary} is below {alone.format(bar)}. These fall short:"
            short = [
                at
                for at, row in enumerate(alone.results)
                if row.score is not None and row.score < max(bar, 1)
            ]
            yield from _listed(alone, short)


def _worse(run: Run, earlier: Run, margin: float) -> Iterator[str]:
    if earlier.pending:
        raise SetupError(
            f"The earlier run is incomplete, with {earlier.tally}. Finish it, and save it again."
        )
    if lost := len(earlier) - len(pairing.matched(earlier, run)[0]):
        yield f"{run.name} lacks {lost:,} of the earlier run's {len(earlier):,} rows. Use the same table."
        return
    both = [title for title in earlier.titles if title in run.titles]
    sides = {title: (earlier.under(title), run.under(title)) for title in both}
    if len(earlier.titles) > 1 and (dropped := [title for title in earlier.titles if title not in both]):
        yield f"{run.name} lacks the earlier run's metric {dropped[0]!r}. Evaluate it with the same metrics."
        return
    for title, (before, after) in (sides or {run.titles[0]: (earlier, run)}).items():
        pair = compare(before, after)
        if pair.a.metric != before.metric:  # lopsided labels were balanced, and the plain score must hold too
            plain = compare(replace(before, metric="accuracy"), replace(after, metric="accuracy"))
            pair = min(pair, plain, key=lambda each: each.difference)
        if pair.difference < -margin - ROUNDING:
            yield f"{title}: it changed by {pair.gain}, with a margin of {after.format(margin)}. These broke:"
            old, new = pairing.aligned(before, after)
            rows = enumerate(zip(old.results, new.results, strict=True))
            yield from _listed(new, [at for at, (was, now) in rows if (now.score or 0) < (was.score or 0)])


def _listed(run: Run, positions: list[int]) -> Iterable[str]:
    shown = run.take(positions[:LISTED])
    for label, row, result in zip(shown.examples.index, rows_of(shown.examples), shown.results, strict=True):
        said = _quoted(result.said) + (f" ({result.status})" if result.status != "ok" else "")
        wanted = (
            f", not {_quoted(row['target'])}" if run.metric in METRICS and cell_text(row["target"]) else ""
        )
        yield f"  row {label}, {_quoted(row['input'])}: {said}{wanted}. {result.reason:.200}".rstrip()
    if positions[LISTED:]:
        yield f"  and {len(positions) - LISTED:,} more"


def _quoted(cell: object) -> str:
    text = cell_text(cell)
    return repr(text if len(text) <= SHOWN else text[:SHOWN] + "…")
