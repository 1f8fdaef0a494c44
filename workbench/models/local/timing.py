"""A local call's own time. Calls run together, so each moment is shared equally by those under way."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class SharedClock:
    """The shares of all calls add up to the time for which any was under way."""

    def __init__(self, now: Callable[[], float] = time.perf_counter) -> None:
        self._now, self._lock = now, threading.Lock()
        self._calls, self._read_at, self._share = 0, 0.0, 0.0

    @contextmanager
    def call(self) -> Iterator[Callable[[], float]]:
        """Yield a function that gives the call's seconds so far."""
        start = self._advance(1)
        try:
            yield lambda: self._advance(0) - start
        finally:
            self._advance(-1)

    def _advance(self, joining: int) -> float:
        with self._lock:
            now = self._now()
            self._share += (now - self._read_at) / self._calls if self._calls else 0.0
            self._calls, self._read_at = self._calls + joining, now
            return self._share
