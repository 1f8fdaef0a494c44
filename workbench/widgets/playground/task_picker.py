"""The task, and what only some tasks need: labels, a schema, or the column of each row's options."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench.items import cell_text, gives_answer_away, rows_of
from workbench.solvers.labels import options_in
from workbench.tuning import TASKS, Settings, Task, guess_task, labels_of, options_column
from workbench.widgets.core.data import Data
from workbench.widgets.core.parts import Part, column, field, row, say, show, styled

HINT = "The reply is held to this JSON Schema. The model is told each field's type and any description."


class TaskPicker(Part):
    """A panel places `choice` and `labels`. `on_change` follows them, and `on_edit` the fields here."""

    def __init__(self, on_change: Callable[[], None], on_edit: Callable[[], None]) -> None:
        super().__init__("task")
        self._data: Data | None = None
        self._named: Sequence[str] = ()
        self._has_labels, self._drafted = False, ""
        menu = w.Dropdown(options=[(task.title, name) for name, task in TASKS.items()])
        self.choice = field("Task", menu, "grow", "task")
        self.labels = field("Labels", w.Text(placeholder="yes, no"), "grow", "labels")
        self.schema = field("Schema", w.Textarea(rows=5), "code schema", "schema")
        self.options = field("Options column", w.Dropdown(), "inline", "options")
        self.draft_button = self.button("Draft it again from the targets", self._draft_again, "small")
        beside = styled(column(w.HTML(say("quiet", HINT)), row(self.draft_button)), "grow")
        self._extraction = row(self.schema, beside)
        self.children = (self._extraction, self.options, self.notice)
        self.watch(on_change, self.choice, self.labels)
        self.watch(on_edit, self.schema, self.options)

    @property
    def task(self) -> Task:
        return TASKS[self.choice.value]

    @property
    def chosen(self) -> dict[str, Any]:
        """The fields of `Settings` that are set here, apart from the task."""
        task, labels = self.task, tuple[str, ...]()
        if task.labels and self._data:
            typed = [] if self._has_labels else [text.strip() for text in self.labels.value.split(",")]
            labels = task.labels([*self._data.targets, *self._named, *filter(None, typed)])
        return {
            "labels": labels,
            "schema": self.schema.value if task.schema else "",
            "options": self.options_column,
        }

    @property
    def options_column(self) -> str:
        return (self.options.value or "") if self.task.options else ""

    def guess(self, data: Data, named: Sequence[str], task: str | None = None) -> None:
        """Take up new `data`, whose caller has `named` further labels and perhaps the `task`."""
        self._named, options = named, options_column(data.items)
        columns = [str(name) for name in data.items if name != "input" and not gives_answer_away(str(name))]
        offered = bool(options) and not named and _are_among_options(data, options)
        with self.muted():
            self.options.options = columns
            self.options.value = options or None
            self.choice.value = task or guess_task(data.targets, labels=bool(named), options=offered).name

    def follow(self, source: Data | None, corrected: Data | None) -> None:
        """Show what the task needs on this data. A schema is drafted unless the user has written one."""
        self._data, task = corrected, self.task
        named = (task.labels or labels_of)([*(source.targets if source else ()), *self._named])
        self._has_labels = len(named) >= fewest_labels(task)
        show(self.labels, bool(task.labels) and source is not None and not self._has_labels)
        show(self._extraction, task.schema is not None)
        show(self.options, task.options)
        if task.schema and corrected and self.schema.value == self._drafted:
            with self.muted():
                self.schema.value = self._drafted = task.schema(corrected.targets)

    def load(self, settings: Settings) -> None:
        """Set the controls, without calling `on_change` or `on_edit`."""
        with self.muted():
            self.choice.value, self.labels.value = settings.task, ", ".join(settings.labels)
            self.schema.value = settings.schema or self.schema.value
            if settings.options in self.options.options:
                self.options.value = settings.options

    def _draft_again(self) -> None:
        draft = self.task.schema(self._data.targets) if self.task.schema and self._data else ""
        if not draft:
            raise wb.SetupError("No target is a JSON record to draft from. Write the schema under “Schema”.")
        self.schema.value = self._drafted = draft


def fewest_labels(task: Task) -> int:
    """One tag is a choice already, since it may be left out."""
    return 2 if task.picks else 1


def _are_among_options(data: Data, options: str) -> bool:
    """Targets such as "B" beside a plain list are labels, and the list is a column like any other."""
    pairs = ((cell_text(row.get("target")), row[options]) for row in rows_of(data.items.head(20)))
    return all(target in options_in(cell) for target, cell in pairs if target)
