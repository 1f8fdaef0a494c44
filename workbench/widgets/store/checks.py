"""The built-in checks as plain data, which a version can store and write out as code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import workbench as wb
from workbench._arguments import check_choice
from workbench.evaluation import Metric
from workbench.items import Item
from workbench.tuning import Code

ALL_PASS = "all checks pass"


class Kind(NamedTuple):
    """Its words in the menu, an `example` of its value if it takes one, and a check's title and code."""

    menu: str
    example: str
    title: str
    code: Callable[[str], Code]


def _limit(unit: str, example: int) -> Kind:
    def code(text: str) -> Code:
        if not text.isdecimal() or int(text) < 1:
            raise wb.SetupError(f"{text!r:.40} is no number of {unit}. Type a whole one, such as {example}.")
        return Code(wb.checks.at_most, **{unit: int(text)})

    return Kind(f"At most so many {unit}", str(example), f"at most {{}} {unit}", code)


KINDS = {
    "contains": Kind("Contains", "order {id}", "contains “{}”", lambda text: Code(wb.checks.contains, text)),
    "lacks": Kind("Lacks", "sorry", "lacks “{}”", lambda text: Code(wb.checks.lacks, text)),
    "matches": Kind("Matches a pattern", r"^\d+$", "matches {}", lambda text: Code(wb.checks.matches, text)),
    "is_json": Kind("Is JSON", "", "is JSON", lambda _: Code(wb.checks.is_json)),
    "words": _limit("words", 40),
    "characters": _limit("characters", 160),
    "lines": _limit("lines", 3),
}


@dataclass(frozen=True)
class Check:
    """`kind` names a row of `KINDS`, and `value` is what was typed for it.

    >>> Check("words", "40").title, Check("words", "40").metric
    ('at most 40 words', wb.checks.at_most(words=40))
    """

    kind: str
    value: str = ""

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, KINDS)

    @property
    def title(self) -> str:
        return KINDS[self.kind].title.format(self.value)

    @property
    def code(self) -> Code:
        return KINDS[self.kind].code(self.value)

    @property
    def metric(self) -> Metric:
        code = self.code
        metric: Metric = code.function(*code.arguments, **code.options)
        return metric


@dataclass(frozen=True)
class _AllPass:
    checks: Mapping[str, Metric]

    @property
    def __name__(self) -> str:
        """Runs are compared only if their metrics have one name, so two sets of checks never are."""
        return f"{ALL_PASS}: {', '.join(sorted(self.checks))}"

    def __call__(self, answer: wb.Answer, row: Item) -> float:
        scores = (check(answer, row) for check in self.checks.values())
        return float(all((score[0] if isinstance(score, tuple) else score) >= 1 for score in scores))


def all_pass(checks: Mapping[str, Metric]) -> Metric:
    """A metric: 1 if an answer passes every one of these named checks, and otherwise 0."""
    return _AllPass(dict(checks))


def metrics_of(checks: Sequence[Check]) -> dict[str, Metric]:
    """Whether all of `checks` pass, and then each of them, by their titles."""
    named = {check.title: check.metric for check in checks}
    return {ALL_PASS: all_pass(named), **named}


def led_by_checks(run: wb.Run) -> bool:
    """Whether its score is the share of answers that pass every check."""
    return run.titles[:1] == [ALL_PASS]


def checked(run: wb.Run, checks: Sequence[Check]) -> wb.Run:
    """`run` with `checks` in the place of its own. Any other metric still leads. This makes no call."""
    if run.metric is None or led_by_checks(run):
        return run.rescore(metrics_of(checks))
    # The first metric may need a model, so a stand-in holds its place while the checks are marked.
    marked = run.rescore({run.titles[0]: all_pass({}), **metrics_of(checks)})
    first = marked.named[0]._replace(metric=run.metric, stamp=run.metric_stamp or "")
    results = (replace(own, others=new.others) for own, new in zip(run.results, marked.results, strict=True))
    return replace(run, results=tuple(results), named=(first, *marked.named[1:]))
