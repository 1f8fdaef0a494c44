"""Telling whoever watches a job that its calls wait, for as long as any of them does."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workbench.models import scope

_reasons: dict[object, dict[object, str]] = {}
"""For each watcher, why each of its calls waits."""
_lock = threading.RLock()


@contextmanager
def reported() -> Iterator[Callable[[str], None]]:
    """Yield a function that takes the reason why one call waits, or "" once it does not."""
    watcher, call = scope.current().on_notice, object()

    def report(reason: str) -> None:
        with _lock:
            if not reason and call not in _reasons.get(watcher, ()):
                return
            reasons = _reasons.pop(watcher, {})
            if watcher is None and not reasons:
                logging.getLogger("workbench").warning(reason)
            reasons.pop(call, None)
            reasons |= {call: reason} if reason else {}
            if reasons:
                _reasons[watcher] = reasons
            scope.notice(next(reversed(reasons.values()), ""))

    try:
        yield report
    finally:
        report("")
