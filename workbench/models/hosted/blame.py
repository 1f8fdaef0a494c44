"""Is a refusal for one request's content, or for any request? Wordings differ, so a trivial one is tried."""

import threading
from collections.abc import Callable
from dataclasses import replace

from workbench.models import scope
from workbench.models.hosted.faults import Fault


class Blame:
    """`control` sends the trivial request, and raises its Fault."""

    def __init__(self, control: Callable[[], object]) -> None:
        self._control, self._lock = control, threading.Lock()
        self._last_status = 0
        self._found: tuple[Fault | None] = (None,)

    def answered(self) -> None:
        self._last_status = 0

    def placed(self, fault: Fault) -> Fault:
        """`fault` with its true kind. A 403 is checked at once, and another refusal when it comes twice."""
        if fault.kind not in ("rejected", "forbidden"):
            return fault
        earlier, self._last_status = self._last_status, fault.status
        if fault.kind == "rejected" and earlier != fault.status:
            return fault
        other = self._try()
        if other is None:
            return replace(fault, kind="rejected")
        if other.kind in ("rejected", "forbidden"):
            return replace(fault, kind="key" if fault.kind == "forbidden" else "everything")
        return other

    def _try(self) -> Fault | None:
        """Threads that ask together share one request."""
        before = self._found
        with scope.holding(self._lock):
            if self._found is before:
                fault = None
                try:
                    self._control()
                except Fault as raised:
                    fault = raised
                self._found = (fault,)
            return self._found[0]
