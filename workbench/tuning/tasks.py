"""The table of tasks. All that differs from one kind of task to another is in its row."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import pandas as pd

from workbench.answers import extract_label, extract_number
from workbench.answers.tags import NO_TAGS, are_tags
from workbench.evaluation.judge import judge
from workbench.evaluation.metrics import Metric
from workbench.fields import literal
from workbench.items import cell_text, rows_of
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.routing import REFERENCE, similarity
from workbench.solvers import answer, classify, extract, tag
from workbench.solvers.extract import PROMPT as EXTRACTION
from workbench.tuning import readers
from workbench.tuning import targets as looks
from workbench.tuning.code import Code, Given, Name, value
from workbench.tuning.targets import Texts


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
    schema: Callable[[Texts], str] | None = None
    """A draft of the schema that some targets fit, if the task has one."""
    options: bool = False
    """Whether each row has its own labels, in a column."""
    blank: str = ""
    """The answer that a blank target stands for, if it is one."""
    exported: Callable[..., object] | None = None
    """The function of `readers.py` by which exported code gets the value out of a reply."""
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

    def filled(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table`, with what its `blank` targets stand for."""
        if not self.blank or "target" not in table:
            return table
        return table.assign(
            target=[cell if cell_text(cell).strip() else self.blank for cell in table["target"]]
        )

    def scorable(self, table: pd.DataFrame) -> pd.DataFrame:
        """All rows or, where the metric needs a `reference`, those that have one or a target."""
        if not self.reference:
            return self.filled(table)
        references = [
            cell_text(row.get(self.reference)).strip() or cell_text(row.get("target")).strip()
            for row in rows_of(table.filter([self.reference, "target"]))
        ]
        table = table.assign(**{self.reference: references})
        return table[table[self.reference] != ""]


def _ask_for_a_label(labels: Texts, targets: Texts) -> str:
    named = f" The labels are: {', '.join(labels)}." if 2 <= len(labels) <= 20 else ""
    return f"Label the text.{named}"


def _ask_for_json(labels: Texts, targets: Texts) -> str:
    keys = dict.fromkeys(key for text in targets[:50] for each in looks.objects_in(text) for key in each)
    named = f" with the keys {', '.join(keys)}" if keys else ""
    lists = any(text.startswith("[") for text in targets[:50])
    return f"Reply with {'a JSON list of objects' if lists else 'one JSON object'}{named}."


def _classifier(given: Given) -> Code:
    chosen = {"options": given.options, "calibrate": given.calibrate, "threshold": given.threshold}
    labels = () if given.options else (given.labels,)
    options = {name: option for name, option in chosen.items() if option}
    return Code(classify, given.model, given.prompt, *labels, demos=given.demos, **options)


def _extractor(given: Given) -> Code:
    return Code(
        extract, given.model, given.schema, given.prompt, demos=given.demos, max_tokens=given.max_tokens
    )


def _tagger(given: Given) -> Code:
    return Code(tag, given.model, given.prompt, given.labels, demos=given.demos, max_tokens=given.max_tokens)


def _reckoner(given: Given) -> Code:
    """Votes are counted by number, however each reply words it."""
    return _answerer(given, parse=given.read) if given.votes > 1 else _answerer(given)


LABEL = Task(
    "label",
    "Pick a label",
    "label",
    fits=looks.are_labels,
    template="Text: {input}\nLabel: {target}",
    instruction=_ask_for_a_label,
    solver=_classifier,
    read=Code(partial, extract_label, labels=Given.labels),
    labels=looks.labels_of,
    exported=readers.read_label,
    picks=True,
)
EXACT = Task("exact", "Free text, exact match", "exact")
_ROWS = (
    LABEL,
    Task(
        "number",
        "Give a number",
        "number",
        fits=looks.are_numbers,
        instruction=lambda labels, targets: "Answer with a number.",
        solver=_reckoner,
        read=extract_number,
        exported=readers.read_number,
        numeric=True,
    ),
    EXACT,
    Task("f1", "Free text, word overlap (F1)", "f1", fits=looks.are_sentences, percent=False),
    replace(
        LABEL,
        name="balanced_accuracy",
        title="Pick a label; rare ones count alike",
        metric="balanced_accuracy",
        fits=looks.are_lopsided,
    ),
    replace(
        LABEL, name="macro_f1", title="Pick a label; macro-F1", metric="macro_f1", fits=lambda targets: False
    ),
    Task(
        "choice",
        "Pick one of the row's options",
        "label",
        instruction=lambda labels, targets: "Choose the right option.",
        solver=_classifier,
        options=True,
        picks=True,
        reasons=False,
    ),
    Task(
        "json",
        "JSON in free form, field by field",
        "json",
        template=EXTRACTION.template,
        instruction=_ask_for_json,
        exported=readers.read_json,
        reasons=False,
        percent=False,
    ),
    Task(
        "extract",
        "Extract a record, held to a schema",
        "fields",
        fits=looks.are_json,
        template=EXTRACTION.template,
        instruction=lambda labels, targets: EXTRACTION.instruction,
        solver=_extractor,
        schema=looks.schema_for,
        exported=readers.read_json,
        reasons=False,
        percent=False,
    ),
    Task(
        "tags",
        "Give any number of tags",
        "tags",
        fits=are_tags,
        template="Text: {input}\nTags: {target}",
        instruction=lambda labels, targets: "Tag the text.",
        solver=_tagger,
        labels=looks.tags_of,
        blank=NO_TAGS,
        exported=readers.read_tags,
        reasons=False,
        percent=False,
    ),
    Task("similarity", "Free text, similar meaning", Code(similarity), percent=False, reference=REFERENCE),
    Task("judge", "Free text, a model judges", Code(judge, Name("judge_model"), Name("rubric")), judged=True),
)
TASKS = {task.name: task for task in _ROWS}
"""In the order of the menu. Where several rows fit some targets, the last is taken."""


def guess_task(
    targets: Texts, *, labels: bool = False, rubric: bool = False, schema: bool = False, options: bool = False
) -> Task:
    """The task that the targets suggest, unless there is a `rubric` or the like, which only some take.

    >>> [guess_task(texts).name for texts in (["yes", "no", "yes"], ["12", "1,250", "-3.5"], ['{"a": 1}'])]
    ['label', 'number', 'extract']
    >>> guess_task(["1", "5", "3"] * 9).name, guess_task(["Paris", "Rome"]).name
    ('label', 'exact')
    >>> guess_task(['["shop", "store"]', "bank", "bank", "bank", ""]).name
    'exact'
    """
    for task in TASKS.values():
        if (rubric and task.judged) or (schema and task.schema) or (options and task.options and not rubric):
            return task
    filled = [text for text in targets if text.strip()]
    possible = [task for task in reversed(TASKS.values()) if task.labels or not labels]
    return next((task for task in possible if filled and task.fits(filled)), LABEL if labels else EXACT)
