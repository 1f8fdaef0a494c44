"""What every part of a panel shares: layout, text that stays text, and errors that are seen."""

import inspect
import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ipywidgets as w

from workbench import _html
from workbench._html import div as div
from workbench._html import say as say
from workbench.errors import ModelError, SetupError
from workbench.widgets.core.wording import Worded

EXPECTED = (ValueError, OSError, ModelError, ImportError)
"""Errors whose message tells the user what to do. Any other is a bug, and is shown with its traceback."""

logger = logging.getLogger("workbench.widgets")
logger.addHandler(logging.NullHandler())


class NotChosen(SetupError):
    """The user is still choosing something. It is shown as a reminder, and not as a fault."""


def asset(name: str) -> str:
    return (Path(__file__).parents[1] / "static" / name).read_text(encoding="utf-8")


def default_of(function: Callable[..., Any], argument: str) -> Any:
    """A technique's own default, such as its prompt, for a control to start from."""
    return inspect.signature(function).parameters[argument].default


def styled(widget: Any, classes: str) -> Any:
    """Give `widget` the stylesheet's `wb-` classes of these names."""
    for name in classes.split():
        widget.add_class(f"wb-{name}")
    return widget


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "item"), count(1200, "item")
    ('1 item', '1,200 items')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def row(*children: Any, classes: str = "") -> Any:
    return styled(w.Box(children), f"row {classes}")


def column(*children: Any, classes: str = "") -> Any:
    return styled(w.Box(children), f"column {classes}")


def field(label: str, control: Any, classes: str = "", argument: str = "", place: str = "") -> Any:
    """`control` under its label, which screen readers and tests can find it by.

    A message that names `argument` names this field instead. While it is hidden, `place` says where it is.
    """
    control.description, control.argument, control.place = label, argument, place
    return styled(control, f"field {classes}")


def show(widget: Any, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


class Notice(Worded, w.HTML):  # type: ignore[misc]
    """One message, or nothing. `text` is the message in plain words."""

    def __init__(self) -> None:
        super().__init__()
        self.add_class("wb-notice")
        self.tell("")

    def tell(self, text: str, tone: str = "quiet", details: str = "") -> None:
        self.text = text = self.reword(text)
        folded = _html.folded("Traceback", say("text", details)) if details else ""
        self.value = div(tone, _html.text(text), folded) if text else ""
        show(self, bool(text))

    def fail(self, error: BaseException) -> None:
        if isinstance(error, NotChosen):
            self.tell(str(error), "warning")
        elif isinstance(error, EXPECTED):
            logger.warning("%s", error)
            self.tell(str(error), "error")
        else:
            logger.error("%r", error, exc_info=error)
            details = "".join(traceback.format_exception(error))
            self.tell(f"Unexpected {type(error).__name__}: {error}", "error", details)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Show what the block raises. ipywidgets would only log it, where nobody looks."""
        try:
            yield
        except Exception as error:
            self.fail(error)


class Outcome(w.HTML):  # type: ignore[misc]
    """A job's result, which fades once the controls no longer match it."""

    value: str

    def __init__(self, hint: str = "") -> None:
        self._hint, self._edits = say("quiet", hint) if hint else "", 0
        super().__init__(self._hint)
        self.add_class("wb-result")

    def outdate(self) -> None:
        self._edits += 1
        if self.value != self._hint:
            self.add_class("wb-stale")

    def clear(self) -> None:
        self.value = self._hint

    def drawer(self) -> Callable[[str], None]:
        """A function that shows HTML made from the controls as they are now."""
        edits = self._edits

        def draw(html: str) -> None:
            self.value = html
            (self.remove_class if edits == self._edits else self.add_class)("wb-stale")

        return draw


changes: list[None] = []
"""An entry for each change under way. Until they end, a panel's controls may be half set."""


@contextmanager
def changing() -> Iterator[None]:
    changes.append(None)
    try:
        yield
    finally:
        changes.pop()


class Part(w.Box):  # type: ignore[misc]
    """A piece of a panel. What its handlers raise goes to its `notice`, which must be among its children."""

    def __init__(self, classes: str = "") -> None:
        super().__init__()
        styled(self, f"column {classes}")
        self.notice = Notice()
        self._muted = False

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def handler(self, action: Callable[[], object]) -> Callable[..., None]:
        def handle(*_: object) -> None:
            self.notice.tell("")
            with changing(), self.notice.catching():
                action()

        return handle

    def watch(self, action: Callable[[], object], *controls: Any, trait: str = "value") -> None:
        """Do `action` whenever one of `controls` changes, except inside `muted`."""
        handle = self.handler(action)
        for control in controls:
            control.observe(lambda _: self._muted or handle(), trait)

    @contextmanager
    def muted(self) -> Iterator[None]:
        """Set several controls without a handler running on the half-made state."""
        before, self._muted = self._muted, True
        try:
            yield
        finally:
            self._muted = before

    def button(self, label: str, action: Callable[[], object], classes: str = "", **options: Any) -> Any:
        button = w.Button(description=label, **options)
        button.on_click(self.handler(action))
        return styled(button, classes)
