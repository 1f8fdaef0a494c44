"""Work on threads, so that the kernel stays free to hear Stop."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import TypeVar

import ipywidgets as w

import workbench as wb
from workbench.widgets.core.parts import Notice, Part, changes, changing, div, row, say, show, styled

T = TypeVar("T")
Job = Callable[[], str | None]
"""Runs on a thread, and may return a sentence to show when it has ended."""


def _spawn(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=copy_context().run, args=(work,), daemon=True, name="workbench panel")
    thread.start()
    return thread


def _join(thread: threading.Thread | None, timeout: float | None) -> None:
    if thread is not None:
        thread.join(timeout)
        if thread.is_alive():
            raise TimeoutError(f"The panel was still at work after {timeout} s. Wait longer, or stop it.")


class JobRunner(Part):
    """A button that starts a job, with Stop, progress, errors and the question before a download.

    While the job runs, `trouble` says that its calls wait or fail.
    `prepare` reads the controls when the button is pressed and returns the job, so that later edits
    cannot reach it. `on_end` is called after every job.
    """

    def __init__(
        self, label: str, prepare: Callable[[], Job], on_end: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__("runner")
        self._prepare, self._on_end = prepare, on_end
        self._stop, self._lock = threading.Event(), threading.RLock()  # `prepare` may call `clear`
        self._thread: threading.Thread | None = None
        self._working = False
        self.start_button = self.button(label, self.start, "primary")
        self.stop_button = self.button("Stop", self.stop, disabled=True)
        self.download_button = self.button("Download and go on", lambda: self.start(downloads=True))
        self._progress = styled(w.HTML(), "grow")
        self._question = row(self.download_button, self.button("Not now", lambda: self._ask("")))
        self.trouble = Notice()
        self._ask("")
        self.controls = row(self.start_button, self.stop_button, self._progress)
        self.children = (self.controls, self.trouble, self.notice, self._question)

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def working(self) -> bool:
        """Like `busy`, but no longer once only `on_end` is left."""
        return self._working

    def start(self, downloads: bool = False) -> None:
        """Start the job, unless it is under way."""
        with self._lock:
            if self._working:
                return
            self._ask("")
            job, self._stop = self._prepare(), threading.Event()
            self._set_working(True)
            self._progress.value = say("quiet", "Downloading…" if downloads else "Working…")
            self._thread = _spawn(lambda: self._work(job, downloads))

    def stop(self) -> None:
        with self._lock:
            if self._working:
                self._stop.set()
                self.stop_button.disabled = True
                self._progress.value = say("quiet", "Stopping…")

    def wait(self, timeout: float | None = None) -> None:
        _join(self._thread, timeout)

    def clear(self) -> None:
        """Take away what the last job said."""
        with self._lock:
            if not self._working:
                self._progress.value = ""
                self.notice.tell("")

    def progress(self, finished: int, total: int) -> None:
        """Show how far the job is. It fits `evaluate(progress=...)`."""
        if not self._stop.is_set():
            bar = f'<progress value="{finished}" max="{total}"></progress>'
            self._progress.value = div("progress", bar, say("quiet", f"{finished:,} of {total:,}"))

    def _work(self, job: Job, downloads: bool) -> None:
        said, own_stop = "", self._stop

        def warn(sentence: str) -> None:
            with self._lock:
                if self._working and self._stop is own_stop:  # a call that was given up may outlive its job
                    self.trouble.tell(sentence, "warning")

        try:
            with wb.job(own_stop, on_notice=warn, downloads=downloads):
                said = job() or ""
        except wb.DownloadNeeded as need:
            self._ask(str(need))
        except wb.Stopped as stop:
            said = str(stop) or "Stopped."
        except BaseException as error:
            self.notice.fail(error)
        with self._lock:
            self.trouble.tell("")
            self._progress.value = say("status", self.notice.reword(said)) if said else ""
            self._set_working(False)
        with self.notice.catching():
            self._on_end()

    def _set_working(self, working: bool) -> None:
        self._working = self.start_button.disabled = working
        self.stop_button.disabled = not working

    def _ask(self, question: str) -> None:
        self.notice.tell(question, "warning")
        show(self._question, bool(question))


class Latest(Notice):
    """Background work of which only the last request counts, such as a preview while the user types.

    It is the notice of that work too, so a stale error never replaces a newer result.
    """

    def __init__(self, delay: float = 0.0) -> None:
        super().__init__()
        self._delay, self._lock = delay, threading.RLock()
        self._outdated = threading.Event()
        self._threads: list[threading.Thread] = []

    @property
    def busy(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def cancel(self) -> None:
        with self._lock:
            self._outdated.set()
            self.tell("")

    def submit(
        self, compute: Callable[[], T], use: Callable[[T], None], on_error: Callable[[], None] = lambda: None
    ) -> None:
        """After the delay, `use(compute())`, unless another request has come. It never downloads a model."""

        def warn(sentence: str) -> None:
            with self._lock:
                if not outdated.is_set():
                    self.tell(sentence, "warning")

        def work() -> None:
            if outdated.wait(self._delay):
                return
            try:
                with wb.job(outdated, on_notice=warn, downloads=False):
                    result = compute()
                with self._lock, changing():
                    if not outdated.is_set():
                        self.tell("")
                        use(result)
            except BaseException as error:
                while changes and not outdated.wait(0.01):
                    pass  # the cause may be a change that is half made, and will then ask again
                with self._lock:
                    if not outdated.is_set():
                        self.fail(error)
                        on_error()

        with self._lock:
            self._outdated.set()
            self._outdated = outdated = threading.Event()
            self._threads = [*filter(threading.Thread.is_alive, self._threads), _spawn(work)]

    def wait(self, timeout: float | None = None) -> None:
        for thread in self._threads:
            _join(thread, timeout)
