"""Where a search starts: the user's model and prompt, or a whole solver, as settings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from workbench._arguments import check_choice
from workbench.datasets.readers.cells import as_typed
from workbench.errors import SetupError
from workbench.evaluation import metrics
from workbench.models.base import Model
from workbench.models.embeddings import Embed
from workbench.prompts import Prompt
from workbench.search._reflect import NO_TARGETS
from workbench.search._splitting import check_size, has_targets, labelled, without
from workbench.solvers import Solver
from workbench.solvers.base import checked_prompt, prompted
from workbench.solvers.labels import checked_labels, described
from workbench.tuning.recognising import parts_of
from workbench.tuning.settings import Settings
from workbench.tuning.targets import options_column, schema_text
from workbench.tuning.tasks import EXACT, TASKS, guess_task
from workbench.tuning.techniques import DIRECT


def starting_point(
    model: Model,
    examples: pd.DataFrame,
    prompt: Prompt | str | None = None,
    task: str | None = None,
    labels: Iterable[object] | None = None,
    schema: object = None,
) -> Settings:
    """The user's prompt with no shots. Whatever is not given is worked out from the targets."""
    checked_prompt(model, Prompt(), None)
    check_size(examples)
    cells = labelled(examples)["target"] if "target" in examples else ()
    targets = [metrics.label_text(as_typed(target)) for target in cells]
    options = options_column(examples) if labels is None else ""
    if task is None:
        task = guess_task(
            targets, labels=labels is not None, schema=schema is not None, options=bool(options)
        ).name
    check_choice("task", task, TASKS)
    kind = TASKS[task]
    names: Sequence[str] = ()
    if kind.labels:
        names = checked_labels(kind.labels(targets) if labels is None else labels, "tune", 1 + kind.picks)
        known = set(map(metrics.label_key, names))
        if strays := [label for label in kind.labels(targets) if metrics.label_key(label) not in known]:
            raise SetupError(
                f"The target {min(strays)!r:.60} is not among the labels. Add it, or correct it."
            )
    if prompt is None:
        prompt = kind.starting_prompt(names, targets, "context" in examples)
    prompt = checked_prompt(model, prompt, None)
    method = "chain" if "{rationale}" in prompt.template else DIRECT
    shape = "" if not kind.schema else kind.schema(targets) if schema is None else schema_text(schema)
    parts = {"schema": shape, "options": options if kind.options else ""}
    return Settings(kind.name, described(prompt, labels), tuple(names), reasoning=method).edit(**parts)


@dataclass(frozen=True, eq=False)
class Start:
    """`settings` on the first of `models` is what the search must beat. It is `plain` if the prompt is ours.

    A solver brings its own `demos` and `embedder`. If settings cannot describe it, it is kept as `solver`,
    and only its prompt is varied.
    """

    settings: Settings
    models: tuple[Model, ...]
    plain: bool = False
    demos: pd.DataFrame | None = None
    embedder: Embed | None = None
    solver: Solver | None = None

    def edit(self, **changes: object) -> "Start":
        """With other `settings`."""
        return replace(self, settings=self.settings.edit(**changes))

    def apart_from(self, test: pd.DataFrame) -> "Start":
        """With no `test` row among the examples that its selector picks from."""
        if self.demos is None or not self.settings.per_item:
            return self
        return replace(self, demos=without(self.demos, test))


def start_of(
    given: Model | Sequence[Model] | Solver,
    examples: pd.DataFrame,
    prompt: Prompt | str | None,
    task: str | None,
    labels: Iterable[object] | None,
    schema: object,
    has_metric: bool,
) -> Start:
    check_size(examples)
    if not has_targets(examples) and not has_metric and TASKS.get(task or "", EXACT).needs_targets:
        raise SetupError(NO_TARGETS)
    if not callable(given):
        models = tuple(dict.fromkeys(given)) if isinstance(given, list | tuple) and given else (given,)
        for model in models:
            checked_prompt(model, Prompt(), None)
        return Start(
            starting_point(models[0], examples, prompt, task, labels, schema), models, prompt is None
        )
    if any(part is not None for part in (prompt, labels, schema)):
        raise SetupError(
            "A solver has its own prompt, labels and schema. Leave those out, or pass its model."
        )
    inner = prompted(given)
    with suppress(SetupError):
        own, _, demos, embedder = parts_of(given)
        if own.blend:  # an edit would drop it, and leave a weaker solver to beat
            return Start(Settings(task or own.task, inner.prompt), (inner.model,), solver=given)
        if own.shots and not own.per_item:
            own, demos = own.settled(inner.model, demos, embedder)
        return Start(_for_table(own, inner.model, examples, task), (inner.model,), False, demos, embedder)
    scored = task or (starting_point(inner.model, examples).task if has_targets(examples) else EXACT.name)
    return Start(Settings(scored, inner.prompt), (inner.model,), solver=given)


def _for_table(own: Settings, model: Model, examples: pd.DataFrame, task: str | None) -> Settings:
    """A solver does not say how it is scored. The targets do, among the tasks that would build it alike."""
    labels = own.labels or None
    with suppress(SetupError):
        name = task or starting_point(model, examples, own.prompt, labels=labels).task
        if (TASKS[name].labels, TASKS[name].schema) == (own.kind.labels, own.kind.schema) and not own.options:
            return own.edit(task=name)
    return own
