"""The saved versions, in three tabs: one's results, two compared, and the list of all."""

import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench.evaluation.comparing import matched
from workbench.evaluation.metrics import METRICS
from workbench.widgets import handouts
from workbench.widgets.browser import Download, Snippet, Table
from workbench.widgets.comparison_view import ComparisonView
from workbench.widgets.diff import version_diff
from workbench.widgets.model_picker import describe, short_name
from workbench.widgets.notes import Notes, by_ratings
from workbench.widgets.parts import Notice, Part, column, count, field, row, say, show, styled
from workbench.widgets.results import RATED, ResultsTable
from workbench.widgets.review import Review
from workbench.widgets.tasks import Plan
from workbench.widgets.versions import Version, VersionStore

NOT_COMPARABLE = (
    "To be compared, both need targets and the same task, or the same judge and rubric. "
    "Or rate the same items in both."
)


class History(Part):
    """`restore` puts a version into the panel's editor, and returns a sentence about that.

    `on_corrected` is called when a target has been corrected.
    """

    def __init__(
        self,
        store: VersionStore,
        restore: Callable[[Version], str],
        on_corrected: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__("history")
        self._store, self._lock = store, threading.RLock()
        self.notes, self._on_corrected = Notes(store.folder), on_corrected
        self._versions: dict[int, Version] = {}
        self.shown = field("Version", w.Dropdown(), "inline grow")
        self.before = field("Before", w.Dropdown(), "inline grow")
        self.after = field("After", w.Dropdown(), "inline grow")
        self.results, self.compared, self.listing = ResultsTable(), ComparisonView(), Table()
        self.diff, self.download, self.skipped = w.HTML(), Download(), Notice()
        self.restore_button = self.button("Restore", lambda: self.notice.tell(restore(self._chosen)))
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
        self._hint = w.HTML(say("quiet", "Press Run. Each run is saved here as a version."))
        pair = row(styled(self.diff, "changes"), self.compared, classes="split")
        tabs = {
            "Results": column(self._actions, self._hint, self._code, self._rescored, self.results),
            "Compare": column(row(self.before, self.after, self.pair_button), pair, self.compared.flipped),
            "Versions": column(self.listing, classes="versions"),
        }
        self.tabs = w.Tab(list(tabs.values()), titles=list(tabs))
        self.children = (self.tabs, self.notice, self.skipped)
        self.watch(self._show, self.shown)
        self.watch(self._show_pair, self.before, self.after)
        self.watch(self._open, self.listing, trait="selected")
        self.watch(self._turn, self.tabs, trait="selected_index")
        self._reload()
        self._select(None)

    @property
    def versions(self) -> list[Version]:
        return list(self._versions.values())

    def resume(self, data: str) -> None:
        """Show the newest version that ran on `data`, if there is one."""
        earlier = [version for version in self.versions if version.data == data]
        self._select(earlier[-1] if earlier else None)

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
                if _repeats(plan, run, newest):
                    self._select(newest)
                    return f"Nothing has changed since {newest.name}."
            self._select(version := self._save(plan, run))
            if not version.complete:
                done = f"{version.finished:,} of {len(run):,} items"
                return f"{run.stopped} Saved {version.name} with {done}. Run again to finish the rest."
            comparison = self.compared.comparison
            return f"Saved {version.name}. {comparison.verdict if comparison else ''}".strip()

    def keep(self, plan: Plan, run: wb.Run) -> Version:
        """The version that holds `run`, which is saved unless any earlier one is the same."""
        with self._lock:
            self._reload()
            same = (each for each in reversed(self.versions) if _repeats(plan, run, each))
            version = next(same, None) or self._save(plan, run)
            if self.shown.value is None:
                self._select(version)
            return version

    def _save(self, plan: Plan, run: wb.Run) -> Version:
        made = plan.settings, describe(plan.model), plan.data.name, run
        number = self._store.save(*made, pool=plan.data.pool, setup=handouts.setup_code(plan)).number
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
            for menu in (self.shown, self.before, self.after):
                kept = menu.value if menu.value in self._versions else None
                menu.options = [(_title(version), version.number) for version in reversed(versions)]
                menu.value = kept
            header = ["Version", "Saved", "Data", "Model", "Instruction", "Technique", "Items", "Score"]
            self.listing.fill(header, [(each.number, "", _cells(each)) for each in reversed(versions)])

    def _select(self, version: Version | None) -> None:
        """Show `version`, and compare it with the last whole run before it on the same items."""
        with self._lock, self.muted():
            rivals = [each.number for each in self.versions if version and _is_rival(each, version)]
            self.shown.value = self.after.value = version and version.number
            self.before.value = rivals[-1] if rivals else None
        self.notice.tell("")
        with self.notice.catching():
            self._show()
        self._show_pair()

    def _show(self, stay: bool = False) -> None:
        chosen = self.shown.value is not None
        show(self._actions, bool(self._versions))
        show(self._hint, not chosen)
        show(self._code, False)
        for button in self._buttons:
            button.disabled = not chosen
        self._rescored.tell("")
        if not stay:
            self.results.show(None)
            self.review.follow(None)
        if chosen:
            run, corrected = self._chosen.run, 0
            with self.notice.catching():  # notes that cannot be read must not hide the run
                run, corrected = self.scored(self._chosen)
            self.results.show(run, stay)
            self._rescored.tell(_since(self._chosen, corrected))
            self.review.follow(self._chosen)

    def _corrected(self) -> None:
        with self._lock:
            self._show(stay=True)
        self._on_corrected()

    def _show_pair(self) -> None:
        self.compared.show(None)
        self.compared.notice.tell("")
        a, b = (self._versions.get(menu.value) for menu in (self.before, self.after))
        self.pair_button.disabled = a is None or b is None or a is b
        if a is None or b is None or a is b:
            self.diff.value = say("quiet", "Choose two versions, to see what changed and whether it helped.")
            return
        self.diff.value = version_diff(a, b)
        with self.compared.notice.catching():
            (old, in_old), (new, in_new) = self.scored(a), self.scored(b)
            remarks = [_since(a, in_old), _since(b, in_new)]
            if old.metric is None or old.metric != new.metric:
                old, new = (by_ratings(run, self.notes.ratings(run)) for run in (old, new))
                both = ((old.results[i].score, new.results[j].score) for i, j in matched(old, new)[0])
                if all(None in scores for scores in both):
                    self.compared.notice.tell(NOT_COMPARABLE, "warning")
                    return
                remarks = ["Compared by your ratings, on the items that you rated in both."]
            self.compared.show(wb.compare(old, new))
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
        """The chosen run with its corrections and, as a column, any ratings."""
        run = self.scored(self._chosen)[0]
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


def _since(version: Version, corrected: int) -> str:
    """What corrections have done to a version's score."""
    if not corrected:
        return ""
    since = f"{count(corrected, 'target')} corrected since {version.name} ran"
    if version.run.metric not in METRICS:
        return f"{since}. Run again to score against {'it' if corrected == 1 else 'them'}."
    return f"{since}, so it is scored again here. The menus show its score as saved, {version.score}."


def _is_rival(earlier: Version, version: Version) -> bool:
    same = (earlier.items_key, earlier.settings.task) == (version.items_key, version.settings.task)
    return same and earlier.complete and earlier.number < version.number


def _repeats(plan: Plan, run: wb.Run, version: Version) -> bool:
    made = plan.settings, describe(plan.model), plan.data.name, handouts.setup_code(plan)
    if made != (version.settings, version.model, version.data, version.setup):
        return False

    def outcomes(run: wb.Run) -> list[list[str]]:
        return [[str(cell) for cell in row] for row in run.table.drop(columns="seconds").to_numpy(object)]

    try:
        return outcomes(run) == outcomes(version.run)
    except (OSError, wb.SetupError):
        return False


def _items(version: Version) -> str:
    total = version.settings.items
    return f"{total:,}" if version.complete else f"{version.finished:,} of {total:,}"


def _title(version: Version) -> str:
    facts = [version.name, version.score, version.data, version.settings.technique.name]
    facts.append(short_name(version.model.partition(" at http")[0]))
    return " · ".join([*facts, f"{_items(version)} items", *["recorded"] * version.recorded])


def _cells(version: Version) -> list[str]:
    saved = datetime.fromisoformat(version.saved).astimezone().strftime("%b %d, %H:%M")
    about = [version.name, saved, version.data, version.model, version.settings.prompt.instruction]
    score = version.score + " (recorded)" * version.recorded
    return [*about, version.settings.technique.name, _items(version), score]
