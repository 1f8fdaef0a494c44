"""Sending a request: each attempt inside the budget, retried with backoff, and open to Stop throughout."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from workbench.errors import SetupError, Stopped
from workbench.models import scope, spending, waiting
from workbench.models.hosted.endpoint import Endpoint
from workbench.models.hosted.exchange import Exchange
from workbench.models.hosted.faults import Fault
from workbench.models.hosted.prices import Usage

if TYPE_CHECKING:
    from openai import OpenAI

Json = dict[str, Any]

FIRST_WAIT = 0.5
LONGEST_WAIT = 8.0
LONGEST_RETRY_AFTER = 120.0
SILENT_AFTER = 8
"""Time-outs in a row after which a server that once answered is given up too."""


class Reader(Protocol):
    """Takes in a response, whole or chunk by chunk. It raises a Fault if that makes no sense."""

    usage: Usage | None

    def read(self, parts: Iterator[Json]) -> None: ...


@dataclass
class _Outage:
    """Once a server is given up, `begun` ends the calls that were under way or waiting for their turn."""

    begun: threading.Event = field(default_factory=threading.Event)
    message: str = ""


class Connection:
    def __init__(
        self, endpoint: Endpoint, usd: Callable[[Usage], float | None], retries: int, timeout: float
    ) -> None:
        self._endpoint, self._usd, self._retries, self._timeout = endpoint, usd, retries, timeout
        self._client: OpenAI | None = None
        self._connecting = threading.Lock()
        self._waits: dict[object, str] = {}
        self._has_answered, self._time_outs, self._outage = False, 0, _Outage()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Around a whole call, so that when one finds the server silent, the others need not find it too."""
        outage = self._outage
        try:
            with scope.job(outage.begun):
                yield
        except Stopped:
            if scope.current().stopped or not outage.begun.is_set():
                raise
            raise SetupError(outage.message) from None

    @contextmanager
    def holding(self, lock: "threading.Lock | threading.Semaphore") -> Iterator[None]:
        """`scope.holding`, for a call that may queue behind another job's. It hears why that one waits."""
        with waiting.reported() as report:
            told = ""
            while not lock.acquire(timeout=scope.POLL):
                scope.current().check()
                if (reason := next(reversed(self._waits.copy().values()), "")) != told:
                    report(told := reason)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _reported(self) -> Iterator[Callable[[str], None]]:
        """`waiting.reported`, which also keeps the reason for the calls that queue behind this one."""
        with waiting.reported() as report:

            def tell(reason: str) -> None:
                self._waits.pop(report, None)
                if reason:
                    self._waits[report] = reason
                report(reason)

            try:
                yield tell
            finally:
                self._waits.pop(report, None)

    def send(self, path: str, body: Json, worst: Usage, reader: Reader) -> float:
        """Post `body` until `reader` has a response, and return that attempt's seconds. Or raise a Fault."""
        attempt = time_outs = 0
        with self._reported() as report:
            while True:
                try:
                    return self._attempt(path, body, worst, reader, report)
                except Fault as fault:
                    if fault.kind == "late":
                        time_outs, self._time_outs = time_outs + 1, self._time_outs + 1
                        if time_outs >= 2 and (not self._has_answered or self._time_outs >= SILENT_AFTER):
                            raise self._give_up() from None
                    if attempt == self._retries or not self._worth_retrying(fault, attempt):
                        raise
                    backoff = min(FIRST_WAIT * 2 ** min(attempt, 10), LONGEST_WAIT) * random.uniform(0.75, 1)
                    pause, attempt = backoff if fault.wait is None else fault.wait, attempt + 1
                    report(
                        f"A call to {self._endpoint.address} failed ({fault.cause}). "
                        f"Retry {attempt} of {self._retries}, after a wait of {pause:.1f} s."
                    )
                    scope.pause(pause)

    def get(self, path: str) -> Json:
        """Something about the server, asked once and outside the budget."""
        with closing(self._exchange(path, None).parts(lambda _: None)) as parts:
            return next(parts, {})

    def _give_up(self) -> SetupError:
        outage, self._outage, self._time_outs = self._outage, _Outage(), 0
        outage.message = (
            f"{self._endpoint.address} accepts requests, but gave no reply in {self._timeout:g} s, twice. "
            "Check the server. If it is only slow, raise timeout= or lower concurrency=."
        )
        outage.begun.set()
        return SetupError(outage.message)

    def _worth_retrying(self, fault: Fault, attempt: int) -> bool:
        if fault.kind == "unreachable":  # a server that was there may be restarting
            return self._has_answered and attempt < 2
        return fault.kind in ("transient", "late") and (fault.wait or 0) <= LONGEST_RETRY_AFTER

    def _attempt(
        self, path: str, body: Json, worst: Usage, reader: Reader, report: Callable[[str], None]
    ) -> float:
        exchange = self._exchange(path, body)
        with spending.reserve(worst.prompt + worst.completion, self._usd(worst)) as cost:
            try:
                with closing(exchange.parts(report)) as parts:
                    reader.read(parts)
            except Fault as fault:
                if fault.kind == "unreachable" or 300 <= fault.status < 500:
                    cost.tokens, cost.usd = 0, 0.0
                raise
            self._has_answered, self._time_outs = True, 0
            if used := reader.usage:
                cost.tokens, cost.usd = used.prompt + used.completion, self._usd(used)
        return exchange.seconds

    def _exchange(self, path: str, body: Json | None) -> Exchange:
        return Exchange(self._connected, self._endpoint, path, body, self._timeout)

    def _connected(self) -> "OpenAI":
        with self._connecting:
            self._client = self._client or self._endpoint.connect(self._timeout)
            return self._client
