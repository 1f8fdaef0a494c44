"""Showing how far a job has come, and what it waits for."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from workbench.models import scope

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[int, int], None]

MOST_NOTICES = 5


@contextmanager
def reporting(progress: bool | Progress, total: int, unit: str = "item") -> Iterator[Progress]:
    """A text bar, unless `progress` is False or a function. Notices that nobody else takes are printed."""
    from tqdm import tqdm

    listener, printed = scope.current().on_notice, set[str]()
    hidden = progress is not True or not _can_redraw()
    # A text bar that waits a second: a replayed lesson shows none, and a saved notebook holds no widget.
    with tqdm(
        total=total, unit=unit, disable=hidden, delay=1, miniters=0, leave=False, file=sys.stdout
    ) as bar:

        def show(notice: str) -> None:
            kind = re.sub(r"\S*\d\S*", "", notice)
            if listener:
                listener(notice)
            elif notice and kind not in printed and len(printed) < MOST_NOTICES:
                printed.add(kind)
                tqdm.write(notice, file=sys.stderr)
            if not hidden:
                bar.set_postfix_str(" ".join(notice.split())[:80], refresh=False)
                bar.update(0)

        def report(finished: int, total: int) -> None:
            bar.update(finished - bar.n)

        with scope.job(on_notice=show):
            yield progress if callable(progress) else report


def each(
    function: Callable[[T], R], items: Sequence[T], progress: bool | Progress, workers: int = 32
) -> list[R]:
    """Map on threads, with progress. Any error or Stop is raised; the calls made until then stay cached."""
    with reporting(progress, len(items)) as report:
        return scope.together(function, items, workers, report)


def _can_redraw() -> bool:
    """A terminal or a notebook redraws a line in place. A file would keep every drawing."""
    if os.environ.get("TQDM_DISABLE", "").lower() not in ("", "0", "false"):
        return False
    return "ipykernel" in sys.modules or bool(sys.stdout and sys.stdout.isatty())
