"""The scope of a job: what its model calls obey, and where they are logged, on any of its threads."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from workbench.errors import Stopped
from workbench.models.calls import Call, Text
from workbench.models.costs import Budget

T = TypeVar("T")
R = TypeVar("R")

POLL = 0.05
"""Seconds between looks at the stop flags, for a thread that is waiting for something else."""


@dataclass
class Trace:
    """The calls made, and the things worth telling the user, while one item was solved."""

    calls: list[Call] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sample:
    """The sample in hand. It overrides what a solver asks of `generate`, so any solver can be sampled."""

    index: int
    temperature: float
    seed: int
    top_k: int | None = None


@dataclass(frozen=True)
class Scope:
    stops: tuple[threading.Event, ...] = ()
    budgets: tuple[Budget, ...] = ()
    traces: tuple[Trace, ...] = ()
    on_text: Callable[[str], None] | None = None
    on_notice: Callable[[str], None] | None = None
    downloads: bool = True
    sample: Sample | None = None
    rehearse: Callable[[Any, str, Text, dict[str, Any]], dict[str, Any]] | None = None
    """In an estimate, it takes each call (model, cache key, prompt, parameters), and none is sent."""

    @property
    def stopped(self) -> bool:
        return any(stop.is_set() for stop in self.stops)

    def check(self) -> None:
        if self.stopped:
            raise Stopped("Stopped.")


_scope: ContextVar[Scope | None] = ContextVar("workbench_scope", default=None)


def current() -> Scope:
    return _scope.get() or Scope()


@contextmanager
def changed(**changes: Any) -> Iterator[None]:
    token = _scope.set(replace(current(), **changes))
    try:
        yield
    finally:
        _scope.reset(token)


def job(
    stop: threading.Event | None = None,
    *,
    on_text: Callable[[str], None] | None = None,
    on_notice: Callable[[str], None] | None = None,
    downloads: bool | None = None,
) -> AbstractContextManager[None]:
    """Steer the model calls made inside a `with` block, and no others.

    Once `stop` is set they raise `Stopped`. `on_text` gets each new piece of generated text, and
    `on_notice` a sentence whenever calls wait or fail, or "" once that is over. With
    `downloads=False`, a model that would download its weights raises `DownloadNeeded`.
    """
    outer = current()
    return changed(
        stops=outer.stops if stop is None else (*outer.stops, stop),
        on_text=on_text or outer.on_text,
        on_notice=on_notice or outer.on_notice,
        downloads=outer.downloads if downloads is None else downloads,
    )


@contextmanager
def trace() -> Iterator[Trace]:
    log = Trace()
    with changed(traces=(*current().traces, log)):
        yield log


RECORDED_EMBEDDINGS = "Recorded embeddings."
"""The one note that is no warning."""


def note(message: str) -> None:
    """Attach a remark to the answer being worked out. Runs count and show them."""
    for log in current().traces:
        log.notes.append(message)


def notice(message: str) -> None:
    """Tell whoever watches the job, at once, that calls wait or fail. "" takes that back."""
    if on_notice := current().on_notice:
        on_notice(message)


def wait(future: futures.Future[R]) -> R:
    """The future's result, unless the job is stopped first."""
    while not futures.wait([future], POLL).done:
        current().check()
    return future.result()


def within(work: Callable[[], R], seconds: float | None = None, late: Exception | None = None) -> R:
    """The result of `work`, unless the job is stopped first, or `seconds` pass and `late` is raised.

    Python cannot end a thread, so work that is given up runs on until it ends or next looks at its scope.
    """
    given_up, result = threading.Event(), futures.Future[R]()

    def run() -> None:
        try:
            with job(given_up):
                result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    current().check()
    deadline = time.monotonic() + (seconds or math.inf)
    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    try:
        while not futures.wait([result], POLL).done:
            current().check()
            if time.monotonic() > deadline:
                raise late or TimeoutError
        return result.result()
    finally:
        given_up.set()


@contextmanager
def holding(lock: "threading.Lock | threading.Semaphore") -> Iterator[None]:
    """`with lock`, unless the job is stopped first."""
    while not lock.acquire(timeout=POLL):
        current().check()
    try:
        yield
    finally:
        lock.release()


def pause(seconds: float) -> None:
    """`time.sleep`, unless the job is stopped first."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        current().check()
        time.sleep(min(left, POLL))


def together(
    function: Callable[[T], R],
    items: Sequence[T],
    workers: int = 32,
    report: Callable[[int, int], None] | None = None,
) -> list[R]:
    """Map on threads that inherit this scope, so that a model can batch or overlap their calls."""
    if len(items) <= 1 and report is None:
        return [function(item) for item in items]
    results: dict[int, R] = {}

    def work(position: int) -> None:
        results[position] = function(items[position])

    if cause := for_each(work, len(items), workers, report or (lambda finished, count: None)):
        raise cause
    return [results[position] for position in range(len(items))]


def for_each(
    work: Callable[[int], None],
    count: int,
    workers: int,
    report: Callable[[int, int], None],
    order: Iterable[int] = (),
    fatal: tuple[type[BaseException], ...] = (),
) -> BaseException | None:
    """Do `work` for each position on threads, until something is raised, and return that.

    An interrupt or a `fatal` error stops the items under way. Otherwise they finish, as they are paid for.
    """
    positions, causes, finished = iter(order or range(count)), list[BaseException](), list[int]()
    stop = threading.Event()

    def worker() -> None:
        try:
            for position in positions:
                if causes:
                    return
                current().check()
                work(position)
                finished.append(position)
        except BaseException as cause:
            causes.append(cause)
            if isinstance(cause, fatal):
                stop.set()

    pool, running = futures.ThreadPoolExecutor(workers), list[futures.Future[None]]()
    with job(stop):
        try:
            running.extend(pool.submit(copy_context().run, worker) for _ in range(min(workers, count)))
            while futures.wait(running, 0.1).not_done:
                report(len(finished), count)
        except KeyboardInterrupt as interrupt:
            causes.insert(0, interrupt)
        finally:
            stop.set()
            pool.shutdown(wait=False)
            with suppress(KeyboardInterrupt):  # a second interrupt gives up on a solver that will not stop
                while futures.wait(running, POLL).not_done:
                    pass
    report(len(finished), count)
    return causes[0] if causes else None
