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
from workbench.widgets.core.model_picker import describe
from workbench.widgets.core.parts import Notice, Part, column, field, row, say, show, styled
from workbench.widgets.playground import captions, handouts
from workbench.widgets.playground.plan import Plan
from workbench.widgets.playground.reruns import completes, repeats
from workbench.widgets.playground.review import Review
from workbench.widgets.store.notes import BY_RATINGS, Notes, holds
from workbench.widgets.store.versions import Version, VersionStore
from workbench.widgets.views.comparison_view import ComparisonView
from workbench.widgets.views.diff import version_diff
from workbench.widgets.views.results import RATED, ResultsTable

NOT_COMPARABLE = (
    "To be compared, both need targets and the same task, or the same judge and rubric. "
    "Or rate the same items in both."
)


class History(Part):
    """`restore` puts a version into the panel's editor, and returns a sentence about that and its tone.

    `on_corrected` is called when a target has been corrected.
    """

    def __init__(
        self,
        store: VersionStore,
        restore: Callable[[Version], tuple[str, str]],
        on_corrected: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__("history")
        self._store, self._lock = store, threading.RLock()
        self.notes, self._on_corrected = Notes(store.folder), on_corrected
        self._versions: dict[int, Version] = {}
        self._data: Data | None = None
        self._found_in_data: dict[Version, bool] = {}
        self.shown = field("Version", w.Dropdown(), "inline grow")
        self.before = field("Before", w.Dropdown(), "inline grow")
        self.after = field("After", w.Dropdown(), "inline grow")
        self.results, self.compared, self.listing = ResultsTable(), ComparisonView(), Table()
        self.diff, self.download, self.skipped = w.HTML(), Download(), Notice()
        self.restore_button = self.button("Restore", lambda: self.notice.tell(*restore(self._chosen)))
        self.exports = {
            kind: self.button(f"Export {kind}", self._exporter(kind.lower())) for kind in ("CSV", "xlsx")
        }
        self.code_button, self.code = self.button("Copy as code", self._copy), Snippet()
        self.report_button = self.button("Report", lambda: self._report(self.shown))
        self.pair_button = self.button("Report", lambda: self._report(self.before, self.after))
        self._buttons = self.restore_button, self.code_button, self.report_button, *self.exports.values()
        self._actions = row(self.shown, *self._buttons, self.download)
        self._code = column(self.code, row(self.button("Close", lambda: show(self._code, False), "small")))
        self.review, self._rescored = Review(self.results, self.notes, self._corrected), Notice()
        self._foreign, self._troubles = Notice(), Notice()
        self._hint = w.HTML(say("quiet", "Press Run. Each run is saved here as a version."))
        pair = row(styled(self.diff, "changes"), self.compared, classes="split")
        tabs = {
            "Results": column(
                self._actions, self._hint, self._code, self._foreign, self._rescored, self.results
            ),
            "Compare": column(
                row(self.before, self.after, self.pair_button), self._troubles, pair, self.compared.flipped
            ),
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

    def scored(self, version: Version) -> tuple[wb.Run, int]:
        """Its run against the targets as they are corrected now, and how many of them differ."""
        return self.notes.rescored(version.data, version.run)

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
            pool=plan.data.pool,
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
                run, corrected = self.scored(self._chosen)
            self.results.show(run, stay)
            self._rescored.tell(captions.since(self._chosen, corrected))
            self.review.follow(self._chosen)

    def _corrected(self) -> None:
        with self._lock:
            self._list()
            self._show(stay=True)
        self._on_corrected()

    def _show_pair(self) -> None:
        self.compared.show(None)
        self.compared.notice.tell("")
        self._troubles.tell("")
        a, b = (self._versions.get(menu.value) for menu in (self.before, self.after))
        self.pair_button.disabled = a is None or b is None or a is b
        if a is None or b is None or a is b:
            self.diff.value = say("quiet", "Choose two versions, to see what changed and whether it helped.")
            return
        self.diff.value = version_diff(a, b)
        troubles = (f"{each.name}: {sentence}" for each in (a, b) for sentence in each.troubles.sentences)
        self._troubles.tell(" ".join(troubles), "warning")
        with self.compared.notice.catching():
            (old, in_old), (new, in_new) = self.scored(a), self.scored(b)
            remarks = [captions.since(a, in_old), captions.since(b, in_new)]
            old, new = self.notes.comparable([old, new])
            if old.metric == BY_RATINGS:
                remarks = ["Compared by your ratings, on the items that you rated in both."]
            elif old.metric is None or old.metric != new.metric:
                self.compared.notice.tell(NOT_COMPARABLE, "warning")
                return
            found = wb.compare(old, new)
            unsaid = [
                note for note in found.notes if not (a.troubles.covers(note) or b.troubles.covers(note))
            ]
            self.compared.show(replace(found, notes=tuple(map(self.notice.reword, unsaid))))
            if (tries := sum(each.items_key == b.items_key and each.complete for each in self.versions)) > 3:
                remarks.append(
                    f"{tries} versions have run on these items, and the best of many is partly lucky. "
                    "Confirm it on more items."
                )
            self.compared.notice.tell(" ".join(filter(None, remarks)))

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
        run = self.scored(self._chosen)[0]
        if self._data and self.is_current(self._chosen):
            run = replace(run, examples=self._data.placed(run.examples))
        if not any(ratings := [RATED[rating] for rating in self.notes.ratings(run)]):
            return run
        return replace(run, examples=run.examples.assign(**{"your rating": ratings}))

    def _copy(self) -> None:
        self.code.copy(handouts.code(self._chosen))
        show(self._code, True)

    def _report(self, *menus: Any) -> None:
        versions = {version.name: version for version in (self._versions[menu.value] for menu in menus)}
        name = f"playground-{'-'.join(versions)}.html"
        self.download.offer(name, handouts.report(versions, self.notes))
        self.notice.tell(f"Sent {name} to your browser's downloads.")
