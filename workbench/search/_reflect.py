"""Reflective search (GEPA, Agrawal et al. 2025): a teacher reads failures, and rewrites the prompt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from workbench import _html
from workbench._arguments import check, check_count, check_solver
from workbench._diff import text_diff
from workbench._progress import Progress, reporting
from workbench.errors import SetupError
from workbench.evaluation import Comparison, Run, metrics, units
from workbench.evaluation.evaluate import checked_examples, usual_metric
from workbench.evaluation.trials import until_stopped
from workbench.items import rows_of
from workbench.models.base import Model
from workbench.models.costs import Cost
from workbench.prompts import Prompt
from workbench.search._allowance import TEST_SHARE, Allowance
from workbench.search._gepa import Reflector, parts_to_rewrite
from workbench.search._looks import about_look, count_look, judged, worse_by
from workbench.search._marking import Marker
from workbench.search._rewriting import REQUEST, TITLES, Rewrite, rewrites_html
from workbench.search._splitting import check_size, has_targets, split, unlearned
from workbench.search._standing import in_turn
from workbench.solvers import Solver
from workbench.solvers.base import prompted, with_prompt

YOURS, REWRITTEN = "your prompt", "the rewritten prompt"


@dataclass(frozen=True, eq=False, repr=False)
class Reflection:
    """`solver` has the best `prompt` of the search, which is your own, `start`, if no rewrite beat that.

    `comparison` sets it against yours on rows that the search never saw, and `test_run` is its run there.
    Both are None if there was nothing to test, or if the search was `stopped` before.
    """

    solver: Solver
    prompt: Prompt
    start: Prompt
    rewrites: tuple[Rewrite, ...]
    comparison: Comparison | None
    cost: Cost
    notes: tuple[str, ...] = ()
    stopped: str | None = None

    @property
    def test_run(self) -> Run | None:
        return self.comparison.b if self.comparison else None

    @property
    def outcome(self) -> str:
        """That of the `comparison`, or `unchanged`, or `untested`."""
        return self.comparison.outcome if self.comparison else "untested" if self.stopped else "unchanged"

    @property
    def won(self) -> bool:
        """Whether the test shows the rewritten prompt to beat yours, and to be worse by no other metric."""
        return self.outcome == "better" and not worse_by(self.comparison)

    @property
    def verdict(self) -> str:
        why = "No rewrite beat it" if self.rewrites else "It was not rewritten"
        return {
            "better": f"The rewritten prompt beats yours on unseen rows{worse_by(self.comparison)}.",
            "cannot tell": "The rewritten prompt led the search, but is not shown to beat yours.",
            "worse": "Keep your prompt. The rewritten one led the search, but is worse on unseen rows.",
            "unchanged": f"Keep your prompt. {why}.",
            "withheld": "No verdict yet, because calls failed in the test. Run again to finish them.",
            "untested": f"No verdict: the search did not reach its test. {self.stopped}",
        }[self.outcome]

    def __repr__(self) -> str:
        gain = [f"The gain is {self.comparison.gain}."] if self.comparison else self.notes[:1]
        return f"Reflection({' '.join([self.verdict, *gain])})"

    def to_html(self) -> str:
        """The verdict, what changed, and the test."""
        texts = {
            TITLES[p]: (getattr(self.start, p), getattr(self.prompt, p)) for p in parts_to_rewrite(self.start)
        }
        changes = [
            _html.div("", _html.say("label", f"The {title}"), _html.div("text", text_diff(old, new)))
            for title, (old, new) in texts.items()
            if old != new
        ]
        scores = [self.comparison.a, self.comparison.b] if self.comparison else []
        return _html.div(
            "stack",
            _html.verdict(self.verdict, _html.tone(self.outcome)),
            *changes,
            *(_html.line(f"{run.name.capitalize()}: {run.summary}") for run in scores),
            _html.line(f"The gain is {self.comparison.gain}.") if self.comparison else "",
            *map(_html.line, self.notes),
            _html.quiet(
                f"Cost: {self.cost}." + (" With recorded replies." if any(r.recorded for r in scores) else "")
            ),
        )

    def _repr_html_(self) -> str:
        steps = _html.folded(
            f"Each rewrite, and the failures behind it ({len(self.rewrites)})", rewrites_html(self.rewrites)
        )
        return _html.card(self.to_html(), steps if self.rewrites else "")


def reflect(
    solver: Solver,
    examples: pd.DataFrame,
    metric: metrics.Choice | None = None,
    *,
    teacher: Model | None = None,
    max_calls: int | None = None,
    max_total_tokens: int | None = None,
    max_usd: float | None = None,
    request: str = REQUEST,
    seed: int = 0,
    progress: bool | Progress = True,
    on_rewrite: Callable[[Sequence[Rewrite]], None] | None = None,
) -> Reflection:
    """Have `teacher` rewrite the instruction and the system message of any solver that has a prompt.

    The teacher, which is the solver's own model unless you give one, reads failures with the metric's
    reasons, as `request` asks. A third of `examples` gives those, a third chooses among the rewrites, and
    the last tests the best against your prompt. With a judge or checks as the `metric`, rows need no target.
    The caps, 1,000 calls if none is given, cover the solver, the teacher, any judge and the test.
    Stop returns the best so far, untested, and running again resumes from the cache.
    """
    check_solver(solver)
    check_size(examples)
    check_count("seed", seed, least=0)
    own = prompted(solver)
    teacher = checked_teacher(teacher) or own.model
    if not ("{instruction}" in request and "{failures}" in request):
        raise SetupError(
            f"The request {request!r:.60} must show the teacher {{instruction}} and {{failures}}."
        )
    if metric is None and not has_targets(examples):
        raise SetupError(NO_TARGETS)
    metric = metric or usual_metric(solver, examples)
    examples = unlearned(solver, checked_examples(solver, examples, metric))
    allowance = Allowance(max_calls, max_total_tokens, max_usd)
    parts = split(examples, own.prompt, allowance.calls, seed, needs_targets(metric, examples))
    comparison, notes = None, list(parts.notes)

    with allowance.enforced(), reporting(progress, allowance.calls or 100, "call") as report:
        marker = Marker(metric, allowance, report)
        search = Reflector(own.prompt, partial(with_prompt, solver), teacher, marker, request, on_rewrite)
        with until_stopped() as ending:
            validation = in_turn(rows_of(parts.search)) if marker.measure else rows_of(parts.search)
            search.run(rows_of(parts.pool), validation, 1 - TEST_SHARE, seed)
            if search.ranked[0] != own.prompt:
                solvers = {YOURS: solver, REWRITTEN: search.build(search.ranked[0])}
                fields = tuple(units.columns_named(parts.test, own.prompt)) or ("input",)
                runs = marker.test(solvers, parts.test, 2 * search.price, fields)
                comparison = judged(runs, REWRITTEN, look := count_look(runs))[YOURS]
                notes += about_look(look)
    best, notes = search.ranked[0], [*filter(None, [search.trouble]), *notes]
    found = solver if best == own.prompt else search.build(best)
    return Reflection(
        found,
        best,
        own.prompt,
        tuple(search.rewrites),
        comparison,
        allowance.meter.cost,
        tuple(notes),
        ending.reason,
    )


NO_TARGETS = (
    "No column 'target' has anything in it, so there is nothing to score against. Name one with "
    'wb.read_examples(table, target="…"), or pass metric=wb.judge(model, rubric).'
)


def checked_teacher(teacher: Model | None) -> Model | None:
    check("teacher", teacher, isinstance(teacher, Model | None), "a model, such as wb.LocalModel(name)")
    return teacher


def needs_targets(metric: metrics.Choice, examples: pd.DataFrame) -> bool:
    """Whether rows with no target are left out. A judge and checks can do without, and so may your own."""
    first = next(iter(metrics.resolve_all(metric).values()))[1]
    is_ours = getattr(first, "__module__", "").startswith("workbench.")
    return metrics.skips_blanks(first) or (not is_ours and has_targets(examples))
