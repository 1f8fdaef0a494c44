"""One item: step through some rows, or type another."""

from collections.abc import Callable, Mapping, Sequence

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.items import Item, Row, cell_text, require_columns, rows_of, value_text
from workbench.widgets.core.parts import Part, field, row, say, show, styled

Examples = str | Item | Sequence[str | Item] | pd.DataFrame


def items_of(examples: Examples) -> list[Row]:
    """The rows of one item (text or a row), a list of them or a table."""
    if isinstance(examples, pd.DataFrame):
        require_columns(examples, "items")
        items = rows_of(examples)
    else:
        listed = [examples] if isinstance(examples, str | Mapping | pd.Series) else examples
        items = [{"input": item} if isinstance(item, str) else dict(item) for item in listed]
    if not items:
        raise wb.SetupError("There is no item to try. Pass a text, a list of texts or a table with rows.")
    return items


class ItemPicker(Part):
    """`on_change` follows every step and every edit."""

    def __init__(self, on_change: Callable[[], None], noun: str = "Item") -> None:
        super().__init__("item")
        self._on_change = on_change
        self._items: Sequence[Row] = [{"input": ""}]
        self._position, self._input_name = 0, "input"
        self.input = field(f"{noun} (or type your own)", w.Textarea(rows=3))
        self.previous = self.button(
            "←", lambda: self.go_to(self._position - 1), "small", tooltip=f"Previous {noun.lower()}"
        )
        self.next = self.button(
            "→", lambda: self.go_to(self._position + 1), "small", tooltip=f"Next {noun.lower()}"
        )
        self._about = styled(w.HTML(), "grow")
        self.children = (self.input, row(self._about, self.previous, self.next, classes="level"), self.notice)
        self.watch(self._changed, self.input)

    @property
    def item(self) -> Row:
        """The chosen row. With another input typed over it, it has no target."""
        chosen = self._items[self._position]
        if self.input.value == cell_text(chosen.get("input")):
            return chosen
        typed = dict.fromkeys(["input", self._input_name], self.input.value)
        return {name: value for name, value in chosen.items() if name != "target"} | typed

    def offer(self, items: Sequence[Row], input_name: str = "input") -> None:
        """Let the user step through `items`, which may have their input under another name too."""
        self._items, self._position, self._input_name = items, 0, input_name
        for button in (self.previous, self.next):
            show(button, len(items) > 1)
        self.go_to(0)

    def go_to(self, position: int) -> None:
        """Show the item at `position`, which wraps around."""
        self._position = position % len(self._items)
        with self.muted():
            self.input.value = cell_text(self._items[self._position].get("input"))
        self._changed()

    def _changed(self) -> None:
        facts = [f"{self._position + 1:,} of {len(self._items):,}"] * (len(self._items) > 1)
        facts += [f"target: {target:.60}"] if (target := value_text(self.item.get("target"))) else []
        self._about.value = say("quiet", " · ".join(facts))
        self._on_change()
