"""The Playground: edit a prompt, run it on real data, and learn whether the edit helped."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.evaluation import columns_named
from workbench.items import rows_of
from workbench.solvers import Solver
from workbench.tuning import TASKS, TECHNIQUES, Task, guess_task, labels_of
from workbench.widgets.core import data
from workbench.widgets.core.data import Data
from workbench.widgets.core.data_picker import DataPicker
from workbench.widgets.core.editor import PromptEditor
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.model_picker import ModelPicker, describe
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import column, field, row, say, show, styled
from workbench.widgets.playground.forecast import Forecast
from workbench.widgets.playground.grid import Grid
from workbench.widgets.playground.history import History
from workbench.widgets.playground.judge_picker import JudgePicker
from workbench.widgets.playground.plan import REPLY_TOKENS, WORKING_TOKENS, Plan, to_score
from workbench.widgets.playground.previews import previewable
from workbench.widgets.playground.technique import TechniquePicker
from workbench.widgets.store.versions import RunSettings, Version, VersionStore
from workbench.widgets.views.trial import Trial
from workbench.widgets.views.tuner import Tuner

MOST_TO_BROWSE = 1000


class Playground(Panel):
    """`examples` is a table, a set's name or a file's path, and `demos` a separate pool of demonstrations.

    `models` are further models, for the grid and the judge. The other arguments are starting values. `task`
    names a row of `wb.tuning.TASKS`, such as `label`, `number` or `judge`, and is guessed from the targets.
    Each run is saved in `folder` (default: `playground` in WORKBENCH_HOME).
    """

    def __init__(
        self,
        examples: pd.DataFrame | str | Path | None = None,
        model: wb.Model | None = None,
        *,
        prompt: wb.Prompt | str | None = None,
        demos: pd.DataFrame | None = None,
        shots: int = 0,
        seed: int = 0,
        items: int = 50,
        task: str | None = None,
        labels: Iterable[str] = (),
        max_tokens: int = REPLY_TOKENS,
        folder: str | Path | None = None,
        models: Iterable[wb.Model] = (),
        rubric: str | None = None,
    ) -> None:
        super().__init__()
        others = list(models) if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        _check([*[model] * (model is not None), *others], task, labels, items=items, max_tokens=max_tokens)
        if not isinstance(rubric, str | None):
            raise wb.SetupError(f"rubric={rubric!r:.60} is not text. Say what a good answer does.")
        task = task or (guess_task((), rubric=True).name if rubric else None)
        given = data.given(examples, demos)
        self._corrected: tuple[Data, Data] | None = None
        self.data_picker = DataPicker(given, on_change=self._data_changed)
        self.trial = Trial(lambda: previewable(self._unjudged()), self._tried)
        self.model_picker = ModelPicker(model or wb.default_model(), self._model_changed, others)
        self.judge_picker = JudgePicker(self.model_picker, rubric, on_change=self._edited)
        self.technique = TechniquePicker(on_change=self._edited)
        self.task = field(
            "Task", w.Dropdown(options=[(task.title, name) for name, task in TASKS.items()]), "grow", "task"
        )
        self.labels = field("Labels", w.Text(placeholder="yes, no"), "grow", "labels")
        self.max_tokens = field(
            "Reply tokens", w.BoundedIntText(max_tokens, min=1, max=10**6), "number", "max_tokens"
        )
        self.items = field("Items", w.BoundedIntText(items, min=1, max=10**6), "inline number")
        self._summary, self._given_labels = styled(w.HTML(), "summary"), (given, tuple(map(str, labels)))
        self._suggested = wb.Prompt()
        self.editor = PromptEditor(self._suggested, shots, seed, on_change=self._edited)
        self.runner = JobRunner("Run", self._prepare, on_end=self._ended)
        self.forecast = Forecast(lambda: [self._plan()])
        self.runner.controls.children = (self.items, *self.runner.controls.children, self.forecast)
        self.history = History(VersionStore(folder), self._restore, on_corrected=self._targets_changed)
        self.grid = Grid(self._plan, self.model_picker, self.history, on_end=self._ended)
        self.tuner = Tuner(lambda: self._plan().to_tune())
        self.history.add_tab("Grid", self.grid)
        self.history.add_tab("Tune", self.tuner)
        menus = row(
            self.data_picker.choice, self.model_picker.choice, self.task, self.labels, self.max_tokens
        )
        pickers = self.data_picker, self.model_picker, self.judge_picker
        self.lay_out(
            column(menus, *pickers, self._summary, classes="section setup"),
            row(self.editor, self.trial, classes="section desk"),
            self.technique,
            styled(self.runner, "section setup"),
            self.history,
        )
        self._data_changed(task)
        if prompt is not None:
            self.editor.load(wb.Prompt(prompt) if isinstance(prompt, str) else prompt)
            self._edited()
        self.watch(self._task_changed, self.task, self.labels)
        self.watch(self._edited, self.max_tokens)
        self.watch(self._estimate, self.items)
        self.watch(self._turned, self.history.tabs, trait="selected_index")
        self.watch(self._make_room, self.technique.reasoning)

    def __repr__(self) -> str:
        return "Playground: run this cell in JupyterLab to edit a prompt, run it and compare versions"

    @property
    def solver(self) -> Solver:
        """The solver as edited, ready for `wb.evaluate`. For Auto-CoT, the model writes its examples now."""
        return self._unjudged().solver()

    @property
    def examples(self) -> pd.DataFrame:
        """The items and then the pool of demonstrations, with the targets as corrected."""
        return self._data.whole

    @property
    def versions(self) -> list[Version]:
        """The saved versions, oldest first. Each has its `run` and its `settings`."""
        return self.history.versions

    @property
    def _data(self) -> Data:
        """The chosen data, with its corrections."""
        chosen, held = self.data_picker.data, self._corrected
        return held[1] if held and held[0] is chosen else chosen

    @property
    def _task(self) -> Task:
        return TASKS[self.task.value]

    def _tried(self) -> Solver:
        """It is built in the job, where Stop reaches any calls that this takes."""
        plan = self._unjudged()
        return lambda item: plan.solver()(item)

    def _unjudged(self) -> Plan:
        return Plan(self._settings(), self.model_picker.model, self._data)

    def _plan(self) -> Plan:
        plan = self._unjudged()
        if not self._task.judged:
            return plan
        judge = self.judge_picker.judge
        settings = plan.settings.edit(rubric=judge.rubric, judge=describe(judge.model))
        return replace(plan, settings=settings, judge=judge.model)

    def _settings(self) -> RunSettings:
        chosen, editor = self._data, self.editor
        return RunSettings(
            self.task.value,
            editor.prompt,
            self._labels(chosen),
            shots=editor.shots.value,
            seed=editor.seed.value,
            max_tokens=self.max_tokens.value,
            items=min(self.items.value, len(to_score(chosen, editor.prompt, self._task))),
            **self.technique.options,
        )

    def _labels(self, chosen: Data) -> tuple[str, ...]:
        if self._task.labels is None:
            return ()
        typed = [] if self._has_labels else [text.strip() for text in self.labels.value.split(",")]
        return self._task.labels([*chosen.targets, *self._callers_labels, *filter(None, typed)])

    @property
    def _callers_labels(self) -> tuple[str, ...]:
        given, labels = self._given_labels
        return labels if self.data_picker.current is given else ()

    @property
    def _has_labels(self) -> bool:
        """Whether the source's targets or the caller name enough labels, so that none need be typed."""
        named = self._task.labels or labels_of
        return len(named([*self.data_picker.data.targets, *self._callers_labels])) > 1

    def _correct(self) -> None:
        """Apply the stored corrections to the chosen data."""
        self._corrected, chosen = None, self.data_picker.current
        with self.notice.catching():
            self._corrected = (chosen, chosen.with_corrections(self.history.notes)) if chosen else None
        self._summarise()

    def _summarise(self) -> None:
        if (chosen := self.data_picker.current) is None:
            self._summary.value = ""
            return
        with suppress(wb.SetupError):  # the preview names a faulty template
            fields = columns_named(chosen.items, self.editor.prompt)
            self._summary.value = say("quiet", f"{chosen.name}: {self._data.summary(fields)}")

    def _targets_changed(self) -> None:
        self._correct()
        if self.data_picker.current is not None:
            self.trial.offer(rows_of(self._data.items.head(MOST_TO_BROWSE)))
        self.grid.draw()
        self.tuner.outdate()
        self._estimate()

    def _data_changed(self, task: str | None = None) -> None:
        self._correct()
        chosen = self.data_picker.current
        self.history.resume(chosen)
        self.grid.draw()
        self.tuner.follow(chosen.key if chosen else "")
        for runner in (self.runner, self.grid.runner, self.tuner.runner):
            runner.clear()
        if chosen is None:
            self.trial.offer([{"input": ""}])
            self._estimate()
            return
        with self.muted():
            self.task.value = task or guess_task(chosen.targets, labels=bool(self._callers_labels)).name
        self.editor.list_fields(chosen.items.columns)
        self._task_changed()
        self.trial.offer(rows_of(self._data.items.head(MOST_TO_BROWSE)))

    def _model_changed(self) -> None:
        self.judge_picker.refresh()
        self._task_changed()

    def _task_changed(self) -> None:
        """Suggest a prompt for the task and the model, unless the user has written one."""
        chosen, task = self.data_picker.current, self._task
        show(self.judge_picker, task.judged)
        show(self.labels, bool(task.labels) and chosen is not None and not self._has_labels)
        self.technique.offer(task.name, pd.DataFrame() if chosen is None else chosen.pool)
        if chosen is not None and self.editor.holds(self._suggested):
            # A local model scores the labels and needs no list. Given one, a small model copies its first.
            listed = () if task.picks and self.model_picker.is_local else self._labels(chosen)
            plain = task.starting_prompt(listed, chosen.targets, "context" in chosen.items)
            earlier = "Earlier turns: {history}\n" if "history" in chosen.items else ""
            self._suggested = plain.edit(template=earlier + plain.template)
            self.editor.load(self._suggested)
        self._edited()

    def _edited(self) -> None:
        self._summarise()
        self.technique.describe(self.editor.shots.value)
        show(self.max_tokens, not self.technique.picks)
        self.trial.refresh()
        self.tuner.outdate()
        self._estimate()

    def _make_room(self) -> None:
        """A chain or a program is longer than an answer."""
        if TECHNIQUES[self.technique.reasoning.value].working and self.max_tokens.value == REPLY_TOKENS:
            self.max_tokens.value = WORKING_TOKENS

    @property
    def _on_grid(self) -> bool:
        tabs = self.history.tabs
        return tabs.children[tabs.selected_index or 0] is self.grid

    def _turned(self) -> None:
        if self._on_grid:
            self.grid.draw()  # ratings may have changed
        self._estimate()

    def _estimate(self) -> None:
        self.forecast.refresh()
        if self._on_grid:
            self.grid.refresh()

    def _ended(self) -> None:
        self.trial.refresh_preview()
        self._estimate()

    def _prepare(self) -> Job:
        plan = self._plan()

        def job() -> str:
            run = plan.run(self.runner.progress)
            if not any(run.answers):
                return f"{run.stopped} No item had finished, so nothing was saved."
            try:
                return self.history.add(plan, run)
            except OSError as error:
                self.history.results.show(run)
                self.history.review.follow(None)
                raise OSError(
                    f"The run is shown, but could not be saved: {error}. Pass a writable folder=."
                ) from error

        return job

    def _restore(self, version: Version) -> tuple[str, str]:
        settings = version.settings
        with self.muted():
            self.task.value, self.labels.value = settings.task, ", ".join(settings.labels)
            self.max_tokens.value, self.items.value = settings.max_tokens, settings.items
        self._task_changed()
        self.editor.load(settings.prompt, settings.shots, settings.seed)
        with self.muted():
            self.technique.load(settings)
        if settings.kind.judged:
            self.judge_picker.rubric.value = settings.rubric
            self.judge_picker.refresh(settings.judge)
        self._edited()
        data_name = self.history.data_of(version)
        said = f"{version.name} is in the editor. It ran on {data_name}, with {version.model}."
        missing = self.judge_picker.missing(settings.judge) if settings.kind.judged else ""
        return (f"{said} {missing}", "warning") if missing else (said, "quiet")


def _check(models: Iterable[object], task: str | None, labels: object, **counts: int) -> None:
    for model in models:
        if not isinstance(model, wb.Model):
            raise wb.SetupError(
                f"{model!r:.60} is not a model. Pass wb.LocalModel(name) or wb.OpenAIModel(name)."
            )
    if task is not None and task not in TASKS:
        raise wb.SetupError(f"No task {task!r}. Choose from {', '.join(TASKS)}, or leave it out.")
    if isinstance(labels, str):
        raise wb.SetupError(f"labels={labels!r} is one text. Pass a list, such as ['yes', 'no'].")
    for name, value in counts.items():
        if value < 1:
            raise wb.SetupError(f"{name}={value!r} is not valid: it must be 1 or more.")
