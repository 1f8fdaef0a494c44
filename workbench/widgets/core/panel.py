"""The frame around a panel's parts."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

import ipywidgets as w

from workbench import _html
from workbench.widgets.core.browser import Usher
from workbench.widgets.core.jobs import JobRunner, Latest
from workbench.widgets.core.parts import Part, asset, show
from workbench.widgets.core.wording import Worded, on_screen

_panels: "WeakSet[Panel]" = WeakSet()


class Panel(Part):
    """It brings the stylesheet, and stops the jobs of the panel that its cell made before.

    Running a cell again removes the old panel from view, and with it the only Stop button of its jobs.
    """

    def __init__(self) -> None:
        super().__init__("panel view")
        self.add_class("mathjax_ignore")
        self._usher = Usher()
        show(self._usher, False)
        self._cell, self._execution = _origin()
        for other in list(_panels):
            if self._cell and other._cell == self._cell and other._execution != self._execution:
                other.stop()
        _panels.add(self)

    def lay_out(self, *sections: Any) -> None:
        rules = "".join(asset(f"{name}.css") for name in ("panel", "lessons", "playground"))
        stylesheet = w.HTML(f"<style>{_html.stylesheet()}{rules}</style>")
        show(stylesheet, False)
        self.children = (*sections, self.notice, self._usher, stylesheet)
        for widget, _ in _inside(self):
            if isinstance(widget, Worded):
                widget.reword = self._name_fields

    def _name_fields(self, message: str) -> str:
        """`message`, with the fields that the user can reach in place of their arguments."""
        if not message:
            return message
        fields = {}
        for control, visible in _inside(self):
            if getattr(control, "argument", "") and (visible or control.place):
                place = "" if visible else f" ({control.place})"
                fields[control.argument] = f"“{control.description}”{place}"
        return on_screen(message, fields)

    def stop(self) -> None:
        """Stop this panel's jobs."""
        for worker in _workers(self):
            if isinstance(worker, JobRunner):
                worker.stop()

    def wait(self, timeout: float | None = None) -> None:
        """Block until this panel has no work in hand. `timeout` is for each job, and raises TimeoutError."""
        # A job may start another as it ends, and one look could then miss them both.
        while busy := self._busy() or self._busy():
            busy[0].wait(timeout)

    def _busy(self) -> list[JobRunner | Latest]:
        return [worker for worker in _workers(self) if worker.busy]


def _workers(panel: Panel) -> list[JobRunner | Latest]:
    return [widget for widget, _ in _inside(panel) if isinstance(widget, JobRunner | Latest)]


def _inside(widget: Any, visible: bool = True) -> Iterator[tuple[Any, bool]]:
    """`widget` and all that it holds, each with whether it is on show."""
    visible = visible and widget.layout.display != "none"
    yield widget, visible
    for child in getattr(widget, "children", ()):
        yield from _inside(child, visible)


def _origin() -> tuple[str | None, str | None]:
    """The notebook cell that is running, and this execution of it. Outside a notebook, neither."""
    from IPython.core.getipython import get_ipython

    request = getattr(get_ipython(), "parent_header", None) or {}
    return request.get("metadata", {}).get("cellId"), request.get("header", {}).get("msg_id")
