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
    """`on_change` follows every step and every edit. Typed text that a step replaces can be recalled."""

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
        self._typed: list[str] = []
        self.recall = self.button("Back to your text", self._recall, "small")
        self._about = styled(w.HTML(), "grow")
        moves = row(self._about, self.recall, self.previous, self.next, classes="level")
        self.children = (self.input, moves, self.notice)
        show(self.recall, False)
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
        self._keep_typed()
        self._items, self._input_name = items, input_name
        for button in (self.previous, self.next):
            show(button, len(items) > 1)
        self._open(0)

    def go_to(self, position: int) -> None:
        """Show the item at `position`, which wraps around."""
        self._keep_typed()
        self._open(position)

    def _keep_typed(self) -> None:
        text = self.input.value
        if text.strip() and text != cell_text(self._items[self._position].get("input")):
            self._typed = [*(each for each in self._typed if each != text), text]

    def _recall(self) -> None:
        """The last text that was typed. Each further press goes one further back, and round again."""
        if self.input.value not in self._typed:
            self._keep_typed()
        at = self._typed.index(self.input.value) if self.input.value in self._typed else 0
        self.input.value = self._typed[at - 1]

    def _open(self, position: int) -> None:
        self._position = position % len(self._items)
        with self.muted():
            self.input.value = cell_text(self._items[self._position].get("input"))
        self._changed()

    def _changed(self) -> None:
        facts = [f"{self._position + 1:,} of {len(self._items):,}"] * (len(self._items) > 1)
        facts += [f"target: {target:.60}"] if (target := value_text(self.item.get("target"))) else []
        show(self.recall, any(text != self.input.value for text in self._typed))
        self._about.value = say("quiet", " · ".join(facts))
        self._on_change()
