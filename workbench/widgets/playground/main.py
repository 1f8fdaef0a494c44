"""The Playground: edit a prompt, run it on real data, and learn whether the edit helped."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench._arguments import check
from workbench.items import rows_of
from workbench.solvers import Solver
from workbench.solvers.labels import described
from workbench.tuning import TASKS, TECHNIQUES, Draft, Settings, guess_task
from workbench.widgets.core import data
from workbench.widgets.core.data import Data
from workbench.widgets.core.data_picker import DataPicker
from workbench.widgets.core.editor import PromptEditor
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.model_picker import ModelPicker, describe
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import column, field, row, say, show, styled
from workbench.widgets.playground.checks_picker import ChecksPicker
from workbench.widgets.playground.confirm import Confirm
from workbench.widgets.playground.drafter import Drafter
from workbench.widgets.playground.forecast import Forecast
from workbench.widgets.playground.grid import Grid
from workbench.widgets.playground.history import History
from workbench.widgets.playground.judge_picker import JudgePicker
from workbench.widgets.playground.messages import Messages
from workbench.widgets.playground.plan import REPLY_TOKENS, WORKING_TOKENS, Plan, to_score
from workbench.widgets.playground.previews import previewable
from workbench.widgets.playground.task_picker import TaskPicker
from workbench.widgets.playground.technique import TechniquePicker
from workbench.widgets.store.versions import RunSettings, Version, VersionStore
from workbench.widgets.views.trial import Trial
from workbench.widgets.views.tuner import Tuner

MOST_TO_BROWSE = 1000


class Playground(Panel):
    """`examples` is a table, a set's name or a file's path, and `demos` a separate pool of demonstrations.

    `models` are further models, for the grid, the judge and the teacher. Other arguments are starting values.
    `task` is a row of `wb.tuning.TASKS`, such as `label` or `judge`, and is guessed from the targets.
    A `rubric` chooses `judge`. `labels` are further labels, and `items` is how many rows Run scores.
    Up to the share `confirm` of the rows is kept out of every run, as far as that leaves `items` to run.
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
        confirm: float = 0.25,
    ) -> None:
        super().__init__()
        others = list(models) if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        _check([*[model] * (model is not None), *others], task, labels, items=items, max_tokens=max_tokens)
        if not isinstance(rubric, str | None):
            raise wb.SetupError(f"rubric={rubric!r:.60} is not text. Say what a good answer does.")
        check("confirm", confirm, isinstance(confirm, Real) and 0 <= confirm < 1, "a share from 0 to below 1")
        task = task or (guess_task((), rubric=True).name if rubric else None)
        prompt = wb.Prompt(prompt) if isinstance(prompt, str) else prompt
        given = data.given(examples, demos, prompt.names if prompt else ())
        self._given_labels, self._keeping = (given, tuple(map(str, labels))), (confirm, items)
        self._parted: tuple[Data, Data] | None = None
        self._suggested, self._summary = wb.Prompt(), styled(w.HTML(), "summary")
        self.data_picker = DataPicker(given, on_change=self._data_changed)
        self.trial = Trial(lambda: previewable(self._unjudged()), self._tried)
        self.model_picker = ModelPicker(model or wb.default_model(), self._model_changed, others)
        self.judge_picker = JudgePicker(self.model_picker, rubric, on_change=self._edited)
        self.task_picker = TaskPicker(on_change=self._task_changed, on_edit=self._edited)
        self.task, self.labels = self.task_picker.choice, self.task_picker.labels
        self.technique, self.checks = TechniquePicker(self._edited), ChecksPicker(self._edited)
        self.max_tokens = field(
            "Reply tokens", w.BoundedIntText(max_tokens, min=1, max=10**6), "number", "max_tokens"
        )
        self.items = field("Items", w.BoundedIntText(items, min=1, max=10**6), "inline number")
        self.editor = PromptEditor(self._suggested, shots, seed, on_change=self._edited)
        self.messages = Messages(self.editor, lambda: self._columns, on_change=self._edited)
        self.runner = JobRunner("Run", self._prepare, on_end=self._ended)
        self.forecast = Forecast(lambda: [self._plan()])
        self.history = History(VersionStore(folder), self.model_picker, self._restore, self._targets_changed)
        self.grid = Grid(self._plan, self.model_picker, self.history, on_end=self._ended)
        self.tuner = Tuner(lambda: self._plan().to_tune(), teachers=self.model_picker)
        self.drafter = Drafter(self.model_picker, self.history.notes, self._drafted, self._targets_changed)
        self.confirm = Confirm(self.history, self.model_picker)
        self._arrange()
        self._data_changed(task)
        if prompt is not None:
            self.editor.load(prompt)
            self._edited()
        self.watch(self._edited, self.max_tokens)
        self.watch(self._estimate, self.items)
        self.watch(self._turned, self.history.tabs, trait="selected_index")
        self.watch(self._make_room, self.technique.reasoning)
        self.watch(self._take_threshold, self.history.results.coverage.plot, trait="clicked")

    def _arrange(self) -> None:
        self.editor.add(beside_fields=self.messages.open_button)
        self.runner.controls.children = (self.items, *self.runner.controls.children, self.forecast)
        self.history.results.coverage.hint.value = say("quiet", "Click a mark to set its threshold.")
        for title, tab in (("Grid", self.grid), ("Tune", self.tuner), ("Confirm", self.confirm)):
            self.history.add_tab(title, tab)
        menus = self.data_picker.choice, self.model_picker.choice, self.task, self.labels, self.max_tokens
        pickers = self.data_picker, self.model_picker, self.task_picker, self.judge_picker
        self.lay_out(
            column(row(*menus), *pickers, self._summary, self.drafter, classes="section setup"),
            row(self.editor, self.trial, classes="section desk"),
            self.messages,
            self.technique,
            self.checks,
            styled(self.runner, "section setup"),
            self.history,
        )

    def __repr__(self) -> str:
        return "Playground: run this cell in JupyterLab to edit a prompt, run it and compare versions"

    @property
    def solver(self) -> Solver:
        """The solver as edited, ready for `wb.evaluate`. For Auto-CoT, the model writes its examples now."""
        return self._unjudged().solver()

    @property
    def examples(self) -> pd.DataFrame:
        """The items, the rows kept for Confirm and the demonstrations, with the targets as corrected."""
        return self._data.whole

    @property
    def versions(self) -> list[Version]:
        """The saved versions, oldest first. Each has its `run` and its `settings`."""
        return self.history.versions

    @property
    def _data(self) -> Data:
        """The chosen data, parted for the task, with its corrections."""
        chosen, held = self.data_picker.data, self._parted
        return held[1] if held and held[0] is chosen else chosen

    @property
    def _columns(self) -> list[str]:
        """The names that a prompt can use."""
        chosen = self.data_picker.current
        return list(map(str, chosen.named_twice(chosen.items.head(0), [chosen.input_name]))) if chosen else []

    def _tried(self) -> Solver:
        """It is built in the job, where Stop reaches any calls that this takes."""
        plan = self._unjudged()
        return lambda item: plan.solver()(item)

    def _unjudged(self) -> Plan:
        return Plan(self._settings(), self.model_picker.model, self._data)

    def _plan(self) -> Plan:
        plan = self._unjudged()
        if not self.task_picker.task.judged:
            return plan
        judge = self.judge_picker.judge
        settings = plan.settings.edit(rubric=judge.rubric, judge=describe(judge.model))
        return replace(plan, settings=settings, judge=judge.model)

    def _settings(self) -> RunSettings:
        chosen, editor = self._data, self.editor
        settings = RunSettings(
            self.task.value,
            editor.prompt,
            shots=editor.shots.value,
            seed=editor.seed.value,
            max_tokens=self.max_tokens.value,
            items=self.items.value,
            checks=self.checks.checks,
            **self.task_picker.chosen,
            **self.technique.options,
        )
        return settings.edit(items=min(settings.items, len(to_score(chosen, settings))))

    def _part(self) -> None:
        """Part the chosen data for the task, and apply the stored corrections."""
        source, parted, before = self.data_picker.current, None, self._parted
        if source is not None:
            parted = source.for_task(self.task_picker.task).keeping(*self._keeping)
            with self.notice.catching():
                parted = parted.with_corrections(self.history.notes)
        self._parted = (source, parted) if source and parted else None
        self.task_picker.follow(source, parted)
        self.confirm.follow(parted)
        self.drafter.follow(source, parted, self.task_picker.chosen["labels"])
        if parted is None:
            self.trial.offer([{"input": ""}])
        elif before is None or before[0] is not source or not before[1].items.equals(parted.items):
            rows = parted.named_twice(parted.items.head(MOST_TO_BROWSE), [parted.input_name])
            self.trial.offer(rows_of(rows), parted.input_name)

    def _summarise(self) -> None:
        if (chosen := self.data_picker.current) is None:
            self._summary.value = ""
            return
        with suppress(wb.SetupError):  # the preview names a faulty template
            fields = chosen.shown_by(self.editor.prompt, self.task_picker.options_column)
            self._summary.value = say("quiet", f"{chosen.name}: {self._data.summary(fields)}")

    def _targets_changed(self) -> None:
        self._part()
        self.grid.draw()
        self._edited()

    def _data_changed(self, task: str | None = None) -> None:
        chosen, (given, labels) = self.data_picker.current, self._given_labels
        self.history.resume(chosen)
        self.grid.draw()
        self.tuner.follow(chosen.key if chosen else "")
        for runner in (self.runner, self.grid.runner, self.tuner.runner):
            runner.clear()
        if chosen is not None:
            self.task_picker.guess(chosen, labels if chosen is given else (), task)
            self.editor.list_fields(self._columns)
        self._task_changed()

    def _task_changed(self) -> None:
        task, chosen = self.task_picker.task, self.data_picker.current
        self._part()
        show(self.judge_picker, task.judged)
        self.technique.offer(task.name, pd.DataFrame() if chosen is None else self._data.pool)
        self._make_room()
        self._suggest()

    def _drafted(self, draft: Draft, last: Draft | None) -> None:
        """A prompt that the user wrote is kept, with the new labels in place of the `last` ones."""
        if self.editor.holds(self._suggested) or (last and self.editor.holds(last.prompt)):
            self.editor.load(draft.prompt)
        else:
            own, listed = self.editor.prompt, described(wb.Prompt(), last.labels).instruction if last else ""
            self.editor.load(
                described(own.edit(instruction=own.instruction.replace(listed, "").rstrip()), draft.labels)
            )
        self.task_picker.load(Settings(guess_task((), labels=True).name, draft.prompt, tuple(draft.labels)))
        self._task_changed()

    def _model_changed(self) -> None:
        for part in (self.judge_picker, self.tuner, self.drafter.writer):
            part.refresh()
        self._suggest()

    def _suggest(self) -> None:
        """Suggest a prompt for the task and the model, unless the user has written one."""
        chosen, task = self.data_picker.current, self.task_picker.task
        if chosen is not None and self.editor.holds(self._suggested):
            # A local model scores the labels and needs no list. Given one, a small model copies its first.
            listed = () if task.picks and self.model_picker.is_local else self.task_picker.chosen["labels"]
            self._suggested = task.starting_prompt(listed, chosen.targets, "context" in chosen.items)
            self.editor.load(self._suggested)
        self._edited()

    def _edited(self) -> None:
        self._summarise()
        self.technique.describe(self.editor.shots.value)
        show(self.max_tokens, not self.technique.picks)
        self.trial.refresh()
        self.messages.refresh()
        self.tuner.outdate()
        self._estimate()

    def _make_room(self) -> None:
        """A chain, a program or a record is longer than an answer."""
        is_long = TECHNIQUES[self.technique.reasoning.value].working or self.task_picker.task.schema
        if is_long and self.max_tokens.value == REPLY_TOKENS:
            self.max_tokens.value = WORKING_TOKENS

    def _take_threshold(self) -> None:
        """Rounded down, so that the item behind the mark is still answered."""
        if (clicked := self.history.results.coverage.plot.clicked) is not None:
            self.technique.threshold.value = math.floor(clicked * 10_000) / 10_000
            self.technique.fold.selected_index = 0

    def _is_open(self, tab: object) -> bool:
        tabs = self.history.tabs
        return tabs.children[tabs.selected_index or 0] is tab

    def _turned(self) -> None:
        if self._is_open(self.grid):
            self.grid.draw()  # ratings may have changed
        self.confirm.refresh()
        self._estimate()

    def _estimate(self) -> None:
        self.forecast.refresh()
        if self._is_open(self.grid):
            self.grid.refresh()

    def _ended(self) -> None:
        self.trial.refresh_preview()
        self.confirm.refresh()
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
        self.task_picker.load(settings)
        self._task_changed()
        self.checks.load(settings.checks)
        self.editor.load(settings.prompt, settings.shots, settings.seed)
        with self.muted():
            self.technique.load(settings)
            self.max_tokens.value, self.items.value = settings.max_tokens, settings.items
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
