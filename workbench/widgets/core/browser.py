"""The controls that ipywidgets lacks. Their scripts, in `static/`, only ever set text."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

import anywidget
import traitlets

from workbench.widgets.core.parts import asset

PAGE = 200
MOST_AT_ONCE = 1000
CELL_CHARACTERS = 240

Line = tuple[int, str | list[str], Sequence[str]]


def script(name: str) -> str:
    """A control's script, which ends in `export default revived({ render })`."""
    return asset("revive.js") + asset(name)


class Control(anywidget.AnyWidget):
    """A widget that still hears the kernel after a slow start. Its `_esm` comes from `script`."""

    _control_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        own_id = uuid4().hex
        super().__init__(model_id=own_id, _control_id=own_id, **traits)


class Table(Control):
    """Rows to click. `selected` is the key of the chosen one, or None.

    More rows come on request. With `paged`, a long table turns pages instead, so the browser holds only one.
    """

    _esm = script("table.js")
    header = traitlets.List[str]().tag(sync=True)
    rows = traitlets.List[dict[str, Any]]().tag(sync=True)
    footer = traitlets.Unicode().tag(sync=True)
    selected = traitlets.Int(None, allow_none=True).tag(sync=True)

    page = traitlets.Int().tag(sync=True)
    pages = traitlets.Int(1).tag(sync=True)

    def __init__(self, paged: bool = False) -> None:
        super().__init__()
        self._paged = paged
        self._all: Sequence[Line] = ()
        self.on_msg(lambda _, asked, __: self._send_rows(len(self.rows) + PAGE, asked.get("page", 0)))

    def fill(self, header: Sequence[str], rows: Sequence[Line], least: int = 0, stay: bool = False) -> None:
        """Each row is its key, a tone (`good`, `bad`, `odd`, none) for its last cell or each, and its cells.

        At `least` that many rows are shown at first. With `stay`, the reader keeps their place.
        """
        self._all = rows
        with self.hold_sync():
            self.header = list(header)
            self._send_rows(max(PAGE, least, len(self.rows) * stay), self.page * stay)

    def _send_rows(self, most: int, page: int) -> None:
        paged = self._paged and len(self._all) > MOST_AT_ONCE
        with self.hold_sync():
            self.pages = -(-len(self._all) // PAGE) if paged else 1
            self.page = min(max(page, 0), self.pages - 1)
            shown = self._all[self.page * PAGE :][:PAGE] if paged else self._all[:most]
            self.rows = [
                {"key": key, "tone": tone, "cells": [shortened(cell) for cell in cells]}
                for key, tone, cells in shown
            ]
            more = not paged and len(self._all) > most
            self.footer = f"Show more ({most:,} of {len(self._all):,})" * more


def shortened(cell: str) -> str:
    return cell if len(cell) <= CELL_CHARACTERS else cell[:CELL_CHARACTERS] + "…"


class Checklist(Control):
    """Boxes to tick. `value` holds the names of the ticked ones."""

    _esm = script("checklist.js")
    title = traitlets.Unicode().tag(sync=True)
    options = traitlets.List[list[str]]().tag(sync=True)
    value = traitlets.List[str]().tag(sync=True)

    def offer(self, titles: Mapping[str, str]) -> None:
        """List these names by their titles. Those that were ticked stay so."""
        with self.hold_sync():
            self.options = [[name, title] for name, title in titles.items()]
            self.value = [name for name in titles if name in self.value]


class Snippet(Control):
    """Code on show."""

    _esm = script("snippet.js")
    text = traitlets.Unicode().tag(sync=True)

    def copy(self, text: str) -> None:
        """Show `text`, and put it on the clipboard if the browser allows that."""
        self.text = text
        self.send({"copy": text})


class Secret(Control):
    """A field that may hold a key. `value` comes as a message, so no saved notebook has it."""

    _esm = script("secret.js")
    description = traitlets.Unicode().tag(sync=True)
    placeholder = traitlets.Unicode().tag(sync=True)
    masked = traitlets.Bool(True).tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.value = ""
        self.on_msg(self._receive)

    def _receive(self, _: object, content: dict[str, str], buffers: object) -> None:
        if "typed" in content:
            self.value = content["typed"]
        else:  # the page was loaded again
            self.send({"restore": self.value})

    def take(self) -> str:
        """What was typed. The field is then empty."""
        typed, self.value = self.value, ""
        self.send({"clear": True})
        return typed


class Usher(Control):
    """Unseen. It brings a click's result or error into view, and sends a half-typed text before a reload.

    A result is an `Outcome`, a verdict, a reply, a table or a plot. A button styled `once` takes a double
    click as one.
    """

    _esm = script("usher.js")


class Download(Control):
    """Hands a file to the browser, which works when the kernel is on another machine too."""

    _esm = script("download.js")

    def offer(self, name: str, content: bytes) -> None:
        self.send({"name": name}, [content])
