"""A job that runs again by itself whenever its panel changes."""

from collections.abc import Callable

from workbench.models import scope
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.parts import show, styled

DELAY = 0.25
"""Seconds without a change before the job starts, so that typing does not make a call for each letter."""


class LiveRunner(JobRunner):
    """Call `refresh` after each change. Jobs never overlap, so an old result cannot replace a newer one.

    `prepare` runs on the job's thread. `on_end` is called once no change is waiting.
    `finished` then says whether the job reached its end.
    """

    def __init__(self, prepare: Callable[[], Job], on_end: Callable[[], None] = lambda: None) -> None:
        super().__init__("Try again", lambda: lambda: self._after_pause(prepare), self._ended)
        self._settled = on_end
        self._again = self._downloads = False
        self.finished = True
        styled(self, "live")
        for button in (self.start_button, self.stop_button):
            show(styled(button, "small"), False)
        self.controls.children = (self._progress, self.start_button, self.stop_button)

    def refresh(self) -> None:
        with self._lock:
            if self._working:
                self._again = True
                if not self._downloads:  # a download that the user agreed to goes on
                    self._stop.set()
                return
        self.start()

    def stop(self) -> None:
        self._again = False
        super().stop()

    def _after_pause(self, prepare: Callable[[], Job]) -> str | None:
        self.finished, self._downloads = False, scope.current().downloads
        self._stop.wait(DELAY)
        scope.current().check()
        said = prepare()()
        self.finished = True
        return said

    def _set_working(self, working: bool) -> None:
        super()._set_working(working)
        show(self.stop_button, working)
        show(self.start_button, not (working or self.finished or self._again))

    def _ended(self) -> None:
        with self._lock:
            again, self._again, self._downloads = self._again, False, False
        if again:
            self.start()
        else:
            self._settled()
