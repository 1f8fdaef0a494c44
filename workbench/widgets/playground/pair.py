"""Two versions: what changed from one to the other, and whether it helped."""

from collections.abc import Sequence
from dataclasses import replace

import ipywidgets as w

import workbench as wb
from workbench.widgets.core.parts import Notice, Part, column, row, say, styled
from workbench.widgets.playground import captions
from workbench.widgets.store.notes import BY_RATINGS, Notes
from workbench.widgets.store.versions import Version, checked_alike
from workbench.widgets.views.breakdown_view import BreakdownView
from workbench.widgets.views.comparison_view import ComparisonView
from workbench.widgets.views.diff import version_diff

NOT_COMPARABLE = (
    "To be compared, both need targets and the same task, or the same judge and rubric. "
    "Or add checks, or rate the same items in both."
)


class Pair(Part):
    def __init__(self, notes: Notes) -> None:
        super().__init__("pair")
        self._notes = notes
        self.diff, self.compared, self.breakdown = w.HTML(), ComparisonView(), BreakdownView()
        sides = row(styled(self.diff, "changes"), self.compared, classes="split")
        self._troubles = Notice()
        by_part = column(self.breakdown.by, self.breakdown)
        self.children = (self._troubles, sides, by_part, self.compared.flipped, self.notice)

    def show(self, a: Version | None, b: Version | None, versions: Sequence[Version]) -> None:
        """`versions` are all that there are, to tell how many have tried these items."""
        self.compared.show(None)
        self.breakdown.show(None)
        self.compared.notice.tell("")
        self._troubles.tell("")
        if a is None or b is None or a is b:
            self.diff.value = say("quiet", "Choose two versions, to see what changed and whether it helped.")
            return
        self.diff.value = version_diff(a, b)
        troubles = (f"{each.name}: {sentence}" for each in (a, b) for sentence in each.troubles.sentences)
        self._troubles.tell(" ".join(troubles), "warning")
        with self.compared.notice.catching():
            self._test(a, b, sum(each.items_key == b.items_key and each.complete for each in versions))

    def _test(self, a: Version, b: Version, tries: int) -> None:
        (old, in_old), (new, in_new) = a.rescored(), b.rescored()
        remarks = [captions.since(a, in_old), captions.since(b, in_new)]
        if a.settings.checks != b.settings.checks:
            remarks.append(f"Both are held to the checks of {(b if b.settings.checks else a).name}.")
        old, new = self._notes.comparable(checked_alike([a, b], [old, new]))
        if old.metric == BY_RATINGS:
            remarks = ["Compared by your ratings, on the items that you rated in both."]
        elif old.metric is None or old.metric != new.metric:
            self.compared.notice.tell(NOT_COMPARABLE, "warning")
            return
        found = wb.compare(old, new)
        unsaid = [note for note in found.notes if not (a.troubles.covers(note) or b.troubles.covers(note))]
        self.compared.show(replace(found, notes=tuple(map(self.notice.reword, unsaid))))
        self.breakdown.show(found)
        if tries > 3:
            remarks.append(
                f"{tries} versions have run on these items, and the best of many is partly lucky. "
                "Test it under Confirm."
            )
        self.compared.notice.tell(" ".join(filter(None, remarks)))
