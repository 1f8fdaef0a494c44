"""The saved versions, in three tabs: one's results, two compared, and the list of all."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench.widgets.core.browser import Download, Snippet, Table
from workbench.widgets.core.data import Data
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.model_picker import ModelPicker, describe
from workbench.widgets.core.parts import Notice, Part, column, field, row, say, show
from workbench.widgets.playground import captions, handouts
from workbench.widgets.playground.pair import Pair
from workbench.widgets.playground.plan import Plan
from workbench.widgets.playground.reruns import completes, repeats
from workbench.widgets.playground.review import Review
from workbench.widgets.store.notes import Notes, holds
from workbench.widgets.store.versions import Version, VersionStore
from workbench.widgets.views.results import RATED, ResultsTable


class History(Part):
    """`restore` puts a version into the panel's editor, and returns a sentence about that and its tone.

    `on_corrected` is called when a target has been corrected.
    """

    def __init__(
        self,
        store: VersionStore,
        models: ModelPicker,
        restore: Callable[[Version], tuple[str, str]],
        on_corrected: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__("history")
        self._store, self._models, self._lock = store, models, threading.RLock()
        self.notes, self._on_corrected = Notes(store.folder), on_corrected
        self._versions: dict[int, Version] = {}
        self._data: Data | None = None
        self._found_in_data: dict[Version, bool] = {}
        self.shown = field("Version", w.Dropdown(), "inline grow")
        self.before = field("Before", w.Dropdown(), "inline grow")
        self.after = field("After", w.Dropdown(), "inline grow")
        self.results, self.pair, self.listing = ResultsTable(), Pair(self.notes), Table()
        self.diff, self.compared = self.pair.diff, self.pair.compared
        self.download, self.skipped = Download(), Notice()
        self.restore_button = self.button("Restore", lambda: self.notice.tell(*restore(self._chosen)))
        self.exports = {
            kind: self.button(f"Export {kind}", self._exporter(kind.lower())) for kind in ("CSV", "xlsx")
        }
        self.code_button, self.code = self.button("Copy as code", self._copy), Snippet()
        self.report_button = self.button("Report", lambda: self._report(self.shown))
        self.pair_button = self.button("Report", lambda: self._report(self.before, self.after))
        self.packing = JobRunner("Recipe", self._pack, on_end=lambda: show(self.packing.stop_button, False))
        self.recipe_button, *self.packing.controls.children = self.packing.controls.children
        self.recipe_button.remove_class("wb-primary")
        taking = self.code_button, self.recipe_button, self.report_button, *self.exports.values()
        self._buttons = self.restore_button, *taking
        self._actions = row(self.shown, *self._buttons, self.download)
        self._code = column(self.code, row(self.button("Close", lambda: show(self._code, False), "small")))
        self.review, self._rescored = Review(self.results, self.notes, self._corrected), Notice()
        self._foreign = Notice()
        self._hint = w.HTML(say("quiet", "Press Run. Each run is saved here as a version."))
        about = self.packing, self._hint, self._code, self._foreign, self._rescored
        tabs = {
            "Results": column(self._actions, *about, self.results),
            "Compare": column(row(self.before, self.after, self.pair_button), self.pair),
            "Versions": column(self.listing, classes="versions"),
        }
        self.tabs = w.Tab(list(tabs.values()), titles=list(tabs))
        self.children = (self.notice, self.tabs, self.skipped)
        self.watch(self._show, self.shown)
        self.watch(self._show_pair, self.before, self.after)
        self.watch(self._open, self.listing, trait="selected")
        self.watch(self._turn, self.tabs, trait="selected_index")
        self._reload()
        self._select(None)

    @property
    def versions(self) -> list[Version]:
        return list(self._versions.values())

    def resume(self, data: Data | None) -> None:
        """Show the newest version that ran on `data`, if there is one."""
        with self._lock:
            self._data, self._found_in_data = data, {}
            self._list()
            self._select(next(filter(self.is_current, reversed(self.versions)), None))

    def is_current(self, version: Version) -> bool:
        """Whether it ran on the chosen data. A name alone does not tell: two tables may share one."""
        if (data := self._data) is None or version.data != data.name:
            return False
        if version.data_key:
            return version.data_key == data.key
        if version not in self._found_in_data:
            self._found_in_data[version] = False
            with suppress(OSError, wb.SetupError):  # named when the version is opened
                rows = replace(version).examples  # of a copy, so that its run does not stay in memory
                self._found_in_data[version] = holds(data.with_corrections(self.notes).whole, rows)
        return self._found_in_data[version]

    def add_tab(self, title: str, part: Any) -> None:
        titles = (*self.tabs.titles, title)
        self.tabs.children = (*self.tabs.children, part)
        self.tabs.titles = titles

    def add(self, plan: Plan, run: wb.Run) -> str:
        """Save and show `run`, unless it only repeats the newest version. Return a sentence about it."""
        with self._lock:
            self._reload()
            for newest in self.versions[-1:]:
                if repeats(plan, run, newest):
                    self._select(newest)
                    return f"Nothing has changed since {newest.name}. {captions.next_step(newest)}".strip()
            known = set(self._versions)
            self._select(version := self._save(plan, run))
            if version.finished < len(run):
                done = f"{version.finished:,} of {len(run):,} items"
                return f"{run.stopped} Saved {version.name} with {done}. Run again to finish the rest."
            verb = "Completed" if version.complete and version.number in known else "Saved"
            comparison = self.compared.comparison if version.complete else None
            sentences = (
                f"{verb} {version.name}.",
                comparison.verdict if comparison else "",
                captions.next_step(version),
            )
            return " ".join(filter(None, sentences))

    def keep(self, plan: Plan, run: wb.Run) -> Version:
        """The version that holds `run`, which is saved unless any earlier one is the same."""
        with self._lock:
            self._reload()
            same = (each for each in reversed(self.versions) if repeats(plan, run, each))
            version = next(same, None) or self._save(plan, run)
            if self.shown.value in (None, version.number):
                self._select(version)
            return version

    def _save(self, plan: Plan, run: wb.Run) -> Version:
        earlier_try = next((each for each in reversed(self.versions) if completes(plan, run, each)), None)
        number = self._store.save(
            plan.settings,
            describe(plan.model),
            plan.data.name,
            run,
            pool=plan.pool,
            setup=handouts.setup_code(plan),
            data_key=plan.data.key,
            completing=earlier_try,
        ).number
        self._reload()
        return self._versions[number]

    def handler(self, action: Callable[[], object]) -> Callable[..., None]:
        """A click waits while a job's thread is adding a version."""

        def locked() -> None:
            with self._lock:
                action()

        return super().handler(locked)

    @property
    def _chosen(self) -> Version:
        return self._versions[self.shown.value]

    def _turn(self) -> None:
        self._reload()
        if self.tabs.selected_index == 1:  # ratings and targets may have changed
            self._show_pair()

    def _reload(self) -> None:
        """Read the folder again, as another kernel may have added to it."""
        with self._lock, self.muted():
            versions, skipped = self._store.load()
            self.skipped.tell(" ".join(skipped), "warning")
            if versions == self.versions and versions:
                return
            # A version that is on show has its run in memory already.
            shown = {self._versions.get(menu.value) for menu in (self.shown, self.before, self.after)}
            held = {version: version for version in shown if version}
            self._versions = {version.number: held.get(version, version) for version in versions}
            self._list()

    def _list(self) -> None:
        corrected = set[str]()
        with suppress(wb.SetupError):  # named with the results
            corrected = self.notes.corrected_data()
        listed = {
            each.number: captions.Caption(each, self.data_of(each), each.data in corrected)
            for each in reversed(self.versions)
        }
        with self.muted():
            for menu in (self.shown, self.before, self.after):
                kept = menu.value if menu.value in listed else None
                menu.options = [(caption.title, number) for number, caption in listed.items()]
                menu.value = kept
        self.listing.fill(captions.HEADER, [(number, "", each.cells) for number, each in listed.items()])

    def data_of(self, version: Version) -> str:
        chosen = self._data.name if self._data else ""
        return chosen if self.is_current(version) else captions.other_data(version.data, chosen)

    def _select(self, version: Version | None) -> None:
        """Show `version`, and compare it with the last whole run before it on the same items."""
        with self._lock, self.muted():
            rivals = [each.number for each in self.versions if version and self._is_rival(each, version)]
            self.shown.value = self.after.value = version and version.number
            self.before.value = rivals[-1] if rivals else None
        self.notice.tell("")
        with self.notice.catching():
            self._show()
        self._show_pair()

    def _is_rival(self, earlier: Version, version: Version) -> bool:
        if earlier.data_key and version.data_key:
            same_data = earlier.data_key == version.data_key
        else:
            same_data = self.is_current(earlier) == self.is_current(version)
        same = (earlier.items_key, earlier.settings.task) == (version.items_key, version.settings.task)
        return same_data and same and earlier.complete and earlier.number < version.number

    def _show(self, stay: bool = False) -> None:
        chosen = self.shown.value is not None
        show(self._actions, bool(self._versions))
        show(self._hint, not chosen)
        show(self._code, False)
        show(self.packing, self.packing.working)
        for button in self._buttons:
            button.disabled = not chosen
        self._rescored.tell("")
        self._foreign.tell("")
        if not stay:
            self.results.show(None)
            self.review.follow(None)
        if chosen:
            if not self.is_current(self._chosen):
                ran = f"{self._chosen.name} ran on {self.data_of(self._chosen)}"
                self._foreign.tell(f"{ran}, not on the data that is chosen above.", "warning")
            run, corrected = self._chosen.run, 0
            with self.notice.catching():  # notes that cannot be read must not hide the run
                run, corrected = self._chosen.rescored()
            self.results.show(run, stay)
            self._rescored.tell(captions.since(self._chosen, corrected))
            self.review.follow(self._chosen)

    def _corrected(self) -> None:
        with self._lock:
            self._list()
            self._show(stay=True)
        self._on_corrected()

    def _show_pair(self) -> None:
        a, b = (self._versions.get(menu.value) for menu in (self.before, self.after))
        self.pair_button.disabled = a is None or b is None or a is b
        self.pair.show(a, b, self.versions)

    def _open(self) -> None:
        if (version := self._versions.get(self.listing.selected or 0)) is not None:
            self.listing.selected, self.tabs.selected_index = None, 0
            self._select(version)

    def _exporter(self, ending: str) -> Callable[[], None]:
        def export() -> None:
            name = f"playground-{self._chosen.name}.{ending}"
            with tempfile.TemporaryDirectory() as folder:
                self.download.offer(name, self._exported.export(Path(folder) / name).read_bytes())
            self.notice.tell(f"Sent {name} to your browser's downloads.")

        return export

    @property
    def _exported(self) -> wb.Run:
        """The chosen run, placed in its source, with its corrections and, as a column, any ratings."""
        run = self._chosen.rescored()[0]
        if self._data and self.is_current(self._chosen):
            run = replace(run, examples=self._data.placed(run.examples))
        if not any(ratings := [RATED[rating] for rating in self.notes.ratings(run)]):
            return run
        return replace(run, examples=run.examples.assign(**{"your rating": ratings}))

    def _copy(self) -> None:
        self.code.copy(handouts.code(self._chosen))
        show(self._code, True)

    def _pack(self) -> Job:
        version = self._chosen
        show(self.packing, True)
        show(self.packing.stop_button, False)
        model = self._models.of(version.model, f"{version.name}'s model")
        show(self.packing.stop_button, True)

        def job() -> str:
            recipe = handouts.recipe(version, model)
            self.download.offer("recipe.json", recipe.to_bytes())
            return f"Sent {version.name} to your browser's downloads. Use it anywhere: {recipe.usage}"

        return job

    def _report(self, *menus: Any) -> None:
        versions = {version.name: version for version in (self._versions[menu.value] for menu in menus)}
        name = f"playground-{'-'.join(versions)}.html"
        self.download.offer(name, handouts.report(versions, self.notes))
        self.notice.tell(f"Sent {name} to your browser's downloads.")
