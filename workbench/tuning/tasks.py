"""The table of tasks. All that differs from one kind of task to another is in its row."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

import pandas as pd

from workbench.answers import extract_label, extract_number
from workbench.datasets.targets import whole_number
from workbench.evaluation.judge import judge
from workbench.evaluation.metrics import Metric
from workbench.items import cell_text, listed, rows_of
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.fields import literal
from workbench.routing import REFERENCE, similarity
from workbench.solvers import answer, classify
from workbench.tuning.code import Code, Given, Name, value

Texts = Sequence[str]

MOST_LABELS = 100
_NUMBER = re.compile(r"[-+−]?[$€£]? ?[-−]?\d+(,\d+|['\s]\d{3})*(\.\d+)?([eE][-+]?\d+)?\s?[%$€£]?")


def _answerer(given: Given, **options: object) -> Code:
    """The reply is left whole, for the metric to read."""
    return Code(answer, given.model, given.prompt, demos=given.demos, max_tokens=given.max_tokens, **options)


@dataclass(frozen=True)
class Task:
    """A kind of task. `name` is what arguments and stored files call it, and `title` what the screen does."""

    name: str
    title: str
    metric: str | Metric | Code
    """What scores against the targets, or else code that makes a metric which can do without them."""
    _: KW_ONLY
    fits: Callable[[Texts], bool] = lambda targets: False
    """Whether these targets, none of them blank, look like this task's."""
    template: str = "Question: {input}\nAnswer: {target}"
    instruction: Callable[[Texts, Texts], str] = lambda labels, targets: "Answer briefly."
    solver: Callable[[Given], Code] = _answerer
    """The solver that answers directly."""
    read: object = str
    """A function, or code for one, that gives the value of the answer stated at the end of a chain."""
    labels: Callable[[Texts], tuple[str, ...]] | None = None
    """The labels that some targets name, if the task has labels."""
    picks: bool = False
    """Whether `solver` is a classifier. That can be calibrated and given label words, and takes no votes."""
    reasons: bool = True
    """Whether an answer can be stated in a line, after a chain of thought."""
    numeric: bool = False
    """Whether the answer is a number, which a program can work out."""
    percent: bool = True
    """Whether an answer is simply right or wrong."""
    judged: bool = False
    """Whether `metric` takes a `judge_model` and a `rubric`."""
    reference: str = ""
    """A column that the metric reads, and for which the target stands in."""

    @property
    def needs_targets(self) -> bool:
        return not isinstance(self.metric, Code)

    def scorer(self, judge_model: Model, rubric: str) -> str | Metric:
        metric: str | Metric = value(self.metric, {"judge_model": judge_model, "rubric": rubric})
        return metric

    def starting_prompt(self, labels: Texts, targets: Texts, context: bool = False) -> Prompt:
        """A plain prompt to improve on. With `context`, it shows that column first."""
        opening = "Context: {context}\n" if context else ""
        return Prompt(opening + self.template, literal(self.instruction(labels, targets)))

    def scorable(self, table: pd.DataFrame) -> pd.DataFrame:
        """All rows or, where the metric needs a `reference`, those that have one or a target."""
        if not self.reference:
            return table
        references = [
            cell_text(row.get(self.reference)).strip() or cell_text(row.get("target")).strip()
            for row in rows_of(table.filter([self.reference, "target"]))
        ]
        table = table.assign(**{self.reference: references})
        return table[table[self.reference] != ""]


def labels_of(targets: Texts) -> tuple[str, ...]:
    """Each label once, in its commonest letter case. A blank is no label, and 1.0 is 1.

    >>> labels_of(["bug", "Bug", "bug", "Billing", ""]), labels_of(["1.0", "1", "0.0"])
    (('Billing', 'bug'), ('0', '1'))
    """
    counts = Counter(text for text in targets if text.strip())
    if all(map(str.isdecimal, (whole_number(text).lstrip("-") for text in counts))):
        counts = Counter(map(whole_number, counts))
    spelling = {text.casefold(): text for text, _ in reversed(counts.most_common())}
    return tuple(spelling[key] for key in sorted(spelling))


def _firsts(targets: Texts) -> list[str]:
    """A target that is a list gives several right answers. These are the first of each."""
    return [first for text in targets for first in (listed(text)[:1] if text.startswith("[") else [text])]


def _are_labels(targets: Texts) -> bool:
    if _firsts(targets) != list(targets):
        return False
    if all(map(_NUMBER.fullmatch, targets)):
        return 2 <= len(labels_of(targets)) <= min(10, len(targets) / 4)
    few = 2 <= len(labels_of(targets)) <= min(MOST_LABELS, 0.7 * len(targets))
    return few and max(map(len, targets)) <= 60


def _are_numbers(targets: Texts) -> bool:
    return all(map(_NUMBER.fullmatch, _firsts(targets))) and not _are_labels(targets)


def _are_sentences(targets: Texts) -> bool:
    firsts = _firsts(targets)
    return sum(len(text.split()) for text in firsts) > 4 * len(firsts) and not _are_labels(targets)


def _objects(text: str) -> list[dict[str, object]]:
    """The JSON object that `text` is, or those of the list that it is."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [
        part for part in (value if isinstance(value, list) else [value]) if part and isinstance(part, dict)
    ]


def _are_json(targets: Texts) -> bool:
    return any(map(_objects, targets)) and all(text == "[]" or _objects(text) for text in targets)


def _ask_for_a_label(labels: Texts, targets: Texts) -> str:
    named = f" The labels are: {', '.join(labels)}." if 2 <= len(labels) <= 20 else ""
    return f"Label the text.{named}"


def _ask_for_json(labels: Texts, targets: Texts) -> str:
    keys = dict.fromkeys(key for text in targets[:50] for each in _objects(text) for key in each)
    named = f" with the keys {', '.join(keys)}" if keys else ""
    lists = any(text.startswith("[") for text in targets[:50])
    return f"Reply with {'a JSON list of objects' if lists else 'one JSON object'}{named}."


def _classifier(given: Given) -> Code:
    options = {"calibrate": True} if given.calibrate else {}
    return Code(classify, given.model, given.prompt, given.labels, demos=given.demos, **options)


def _reckoner(given: Given) -> Code:
    """Votes are counted by number, however each reply words it."""
    return _answerer(given, parse=given.read) if given.votes > 1 else _answerer(given)


LABEL = Task(
    "label",
    "Pick a label",
    "label",
    fits=_are_labels,
    template="Text: {input}\nLabel: {target}",
    instruction=_ask_for_a_label,
    solver=_classifier,
    read=Code(partial, extract_label, labels=Given.labels),
    labels=labels_of,
    picks=True,
)
EXACT = Task("exact", "Free text, exact match", "exact")
_ROWS = (
    LABEL,
    Task(
        "number",
        "Give a number",
        "number",
        fits=_are_numbers,
        instruction=lambda labels, targets: "Answer with a number.",
        solver=_reckoner,
        read=extract_number,
        numeric=True,
    ),
    EXACT,
    Task("f1", "Free text, word overlap (F1)", "f1", fits=_are_sentences, percent=False),
    Task(
        "json",
        "JSON, field by field",
        "json",
        fits=_are_json,
        template="Text: {input}\nJSON: {target}",
        instruction=_ask_for_json,
        reasons=False,
        percent=False,
    ),
    Task("similarity", "Free text, similar meaning", Code(similarity), percent=False, reference=REFERENCE),
    Task("judge", "Free text, a model judges", Code(judge, Name("judge_model"), Name("rubric")), judged=True),
)
TASKS = {task.name: task for task in _ROWS}
"""In the order of the menu. Where several rows fit some targets, the last is taken."""


def guess_task(targets: Texts, *, labels: bool = False, rubric: bool = False) -> Task:
    """The task that the targets suggest, unless the user gave a `rubric` or `labels`, which only some take.

    >>> [guess_task(texts).name for texts in (["yes", "no", "yes"], ["12", "1,250", "-3.5"], ['{"a": 1}'])]
    ['label', 'number', 'json']
    >>> guess_task(["1", "5", "3"] * 9).name, guess_task(["Paris", "Rome"]).name
    ('label', 'exact')
    >>> guess_task(['["shop", "store"]', "bank", "bank", "bank", ""]).name
    'exact'
    """
    if rubric:
        return next(task for task in TASKS.values() if task.judged)
    filled = [text for text in targets if text.strip()]
    possible = [task for task in reversed(TASKS.values()) if task.labels or not labels]
    return next((task for task in possible if filled and task.fits(filled)), LABEL if labels else EXACT)
