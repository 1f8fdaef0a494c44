"""The fold in which built-in checks are added."""

from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as w

import workbench as wb
from workbench.widgets.core.parts import Part, column, field, row, say, show
from workbench.widgets.store.checks import KINDS, Check

MOST_CHECKS = 12
HINT = (
    "Checks cost no calls and need no targets. Without targets or a judge, the score is the share of answers "
    "that pass them all. In a text, {column} stands for the row's value."
)


class ChecksPicker(Part):
    """`checks` are those that were added. `on_change` follows each that comes or goes."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__("fold checks")
        self._on_change = on_change
        self.kind = field("Check", w.Dropdown(options=[(k.menu, name) for name, k in KINDS.items()]), "grow")
        self.text = field("Text or number", w.Text(), "grow")
        self.add_button = self.button("Add check", self._add)
        self.added = row()
        adding = row(self.kind, self.text, self.add_button)
        self.fold = w.Accordion([column(adding, self.notice, self.added, w.HTML(say("quiet", HINT)))])
        self.children = (self.fold,)
        self.watch(self._arrange, self.kind)
        self._arrange()
        self.load(())

    def load(self, checks: Sequence[Check]) -> None:
        """Set the checks, without calling `on_change`."""
        self.checks = tuple(checks)
        self.added.children = [
            self.button(each.title, partial(self._remove, each), "small", icon="times", tooltip="Remove it")
            for each in checks
        ]
        show(self.added, bool(checks))
        self.fold.titles = [f"Checks: {', '.join(check.title for check in checks) or 'none'}"]

    def _arrange(self) -> None:
        self.text.placeholder = example = KINDS[self.kind.value].example
        show(self.text, bool(example))

    def _add(self) -> None:
        example = KINDS[self.kind.value].example
        check = Check(self.kind.value, self.text.value.strip() if example else "")
        if example and not check.value:
            raise wb.SetupError(f"Fill in “Text or number” first, with something such as {example}")
        if check not in self.checks and len(self.checks) == MOST_CHECKS:
            raise wb.SetupError(f"There are {MOST_CHECKS} checks, which is the limit. Remove one first.")
        try:
            _ = check.metric
        except wb.SetupError as error:
            raise wb.SetupError(f"“Text or number”: {error}") from None
        self.text.value = ""
        self.load(list(dict.fromkeys([*self.checks, check])))
        self._on_change()

    def _remove(self, check: Check) -> None:
        self.load([each for each in self.checks if each != check])
        self._on_change()
