"""Demonstrations in a list, to reorder and relabel."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as w
import pandas as pd

from workbench.items import cell_text
from workbench.widgets.core.browser import shortened
from workbench.widgets.core.parts import Part, column, field, row, say, styled


class Lineup(Part):
    """`lines[n]` holds the controls of the n-th place, whichever demonstration stands there."""

    def __init__(self, demos: pd.DataFrame, labels: Sequence[str], on_change: Callable[[], None]) -> None:
        super().__init__("lineup")
        self._demos, self._labels, self._on_change = demos.copy(), list(labels), on_change
        self._given = [cell_text(target) for target in demos["target"]]
        self._state = list(enumerate(self._given))  # for each place, a row of `demos` and its label now
        self._random = random.Random(0)
        self.lines = [Line(self, place, [*labels, *self._given]) for place in range(len(demos))]
        self.reverse = self.button("Reverse", lambda: self._set(self._state[::-1]), "small")
        self.shuffle = self.button("Shuffle", self._shuffle, "small")
        self.flip = self.button("Flip all", self._flip, "small", tooltip="Give each the next label")
        self.reset = self.button("Reset", lambda: self._set(list(enumerate(self._given))), "small")
        self.children = (
            w.HTML(say("label", "Demonstrations, in the prompt's order")),
            column(*(line.box for line in self.lines), classes="lines"),
            row(self.reverse, self.shuffle, self.flip, self.reset),
            self.notice,
        )
        self._draw()

    @property
    def demos(self) -> pd.DataFrame:
        """The demonstrations as they stand."""
        state = self._state
        return self._demos.iloc[[at for at, _ in state]].assign(target=[label for _, label in state])

    def swap(self, place: int, other: int) -> None:
        state = list(self._state)
        state[place], state[other] = state[other], state[place]
        self._set(state)

    def relabel(self, place: int) -> None:
        state = list(self._state)
        state[place] = (state[place][0], self.lines[place].label.value)
        self._set(state)

    def _shuffle(self) -> None:
        state = self._state
        while state == self._state and len(state) > 1:
            state = self._random.sample(state, len(state))
        self._set(state)

    def _flip(self) -> None:
        following = dict(zip(self._labels, [*self._labels[1:], self._labels[0]], strict=True))
        self._set([(at, following.get(label, self._labels[0])) for at, label in self._state])

    def _set(self, state: list[tuple[int, str]]) -> None:
        self._state = state
        self._draw()
        self._on_change()

    def _draw(self) -> None:
        with self.muted():
            for place, (line, (at, label)) in enumerate(zip(self.lines, self._state, strict=True)):
                was = say("pill odd", f"was {self._given[at]}") if label != self._given[at] else ""
                line.text.value = say("excerpt", shortened(cell_text(self._demos["input"].iloc[at]))) + was
                line.label.value = label
                line.up.disabled, line.down.disabled = place == 0, place == len(self.lines) - 1


class Line:
    def __init__(self, lineup: Lineup, place: int, labels: Sequence[str]) -> None:
        def arrow(sign: str, by: int, way: str) -> Any:
            move = partial(lineup.swap, place, place + by)
            return lineup.button(sign, move, "small", tooltip=f"Move demonstration {place + 1} {way}")

        self.up, self.down = arrow("↑", -1, "up"), arrow("↓", 1, "down")
        self.text = styled(w.HTML(), "grow")
        menu = w.Dropdown(options=list(dict.fromkeys(labels)))
        self.label = field(f"Label of demonstration {place + 1}", menu, "unnamed")
        self.box = row(self.up, self.down, self.text, self.label, classes="line level")
        lineup.watch(partial(lineup.relabel, place), self.label)
