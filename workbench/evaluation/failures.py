"""Failures while a run goes on: they are told as they happen, and a run that only fails ends early."""

import threading
from collections import deque
from collections.abc import Sequence

from workbench.errors import ModelError, SetupError
from workbench.evaluation.result import Result
from workbench.models import scope

FIRST, PROBES, FEWEST = 8, 4, 5


class AllFailed(SetupError, ModelError):
    """The first items all failed, so the fault is not theirs."""


class Watch:
    """It hands out the positions of a run's rows, and is told when each has its result.

    It judges by the first rows of the table and not the first to finish, because a failure is quicker than
    a reply. Rows that fail for what they hold may have been sorted to the top, so a few from further down
    are tried before those end a run.
    """

    def __init__(self, results: Sequence[Result]) -> None:
        count = len(results)
        self._results, self._first = results, range(min(FIRST, count))
        self._probes = sorted({(count - 1) * part // PROBES for part in range(1, PROBES + 1)})
        self._waiting, self._begun = deque(range(count)), set[int]()
        self._finished = self._failed = 0
        self._lock, self._listener, self._sentence = threading.Lock(), scope.current().on_notice, ""

    def __iter__(self) -> "Watch":
        return self

    def __next__(self) -> int:
        with self._lock:
            while self._waiting:
                if (position := self._waiting.popleft()) not in self._begun:
                    self._begun.add(position)
                    return position
        raise StopIteration

    def relay(self, notice: str) -> None:
        """Pass a model's notice on. Once that is taken back, the failures show again."""
        if self._listener:
            self._listener(notice or self._sentence)

    def record(self, result: Result) -> None:
        with self._lock:
            self._finished += 1
            if result.status != "failed":
                return
            self._failed += 1
            self._sentence = f"{self._failed:,} of {self._finished:,} failed: {result.error}"
            self.relay("")
            if self._failed == self._finished:
                self._end_if_hopeless()

    def close(self) -> None:
        if self._sentence:
            self._sentence = ""
            self.relay("")

    def _end_if_hopeless(self) -> None:
        witnesses = [self._results[position] for position in self._first]
        if not all(result.mendable for result in witnesses):
            witnesses += [self._results[position] for position in self._probes]
            if self._failed == min(FIRST, len(self._results)) // 2:
                self._waiting.extendleft(self._probes)
        called = any(call.error for each in witnesses if each.answer for call in each.answer.calls)
        # A short table leaves nothing to save, and its rows help to find a bug in a solver.
        least = FEWEST if called else FIRST + PROBES + 1
        if len(self._results) >= least and all(result.status == "failed" for result in witnesses):
            raise AllFailed(f"The first {self._failed:,} items all failed. {witnesses[0].error}")
