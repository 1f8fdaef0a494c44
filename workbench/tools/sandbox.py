"""Running a model's Python in Monty: a subset of the language, in a process of its own.

Monty reaches files, the network and the environment only through its host, and this host gives it none.
"""

import asyncio
import math
import os
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench import _html
from workbench._arguments import check_positive
from workbench.errors import SetupError
from workbench.models import scope
from workbench.tools.base import shortened
from workbench.tools.subset import advice

if TYPE_CHECKING:
    from pydantic_monty import CollectString, MontyError, MontyRuntimeError, MontySyntaxError

MEMORY = 256 * 2**20
MOST_CHARACTERS = 100_000
"""For each of the code, what it prints and its value."""
MOST_DIGITS, DEEPEST = 4_000, 100
"""Python refuses to write out a number that is much longer, or a value that is nested much deeper."""
UNSUPPORTED = "Unsupported Python, which this sandbox lacks."

_SCRIPT = "program.py"
# The time limit is by the clock, so programs take turns and do not use up each other's time.
_turns = threading.Semaphore(min(os.cpu_count() or 1, 4))


@dataclass(frozen=True, repr=False)
class Execution:
    """`value` is that of the last line, if it is an expression. `error` is None on success.

    With `unsupported`, the error is the sandbox's lack, and the code may well be right.
    """

    value: Any = None
    stdout: str = ""
    error: str | None = None
    unsupported: bool = False

    def __str__(self) -> str:
        """What a console would show."""
        ending = self.error or ("" if self.value is None else str(self.value))
        return "\n".join(filter(None, [self.stdout.rstrip(), ending]))

    def __repr__(self) -> str:
        outcome = f"error={self.error!r}" if self.error else f"value={self.value!r:.200}"
        return f"Execution({outcome}{f', stdout={self.stdout!r:.80}' if self.stdout else ''})"

    def _repr_html_(self) -> str:
        parts = {"Printed": self.stdout, "Error": self.error, "Value": not self.error and repr(self.value)}
        return _html.card(*(_html.block(shortened(text), title) for title, text in parts.items() if text))


def run_python(code: str, timeout: float = 5) -> Execution:
    """Run `code` in a fresh namespace for at most `timeout` seconds. What it does wrong is the `.error`.

    >>> run_python("sum(range(5))"), run_python("import heapq").unsupported
    (Execution(value=10), True)
    """
    check_positive("timeout", timeout)
    if not isinstance(code, str):
        raise SetupError(f"The code must be text, not {type(code).__name__}.")
    scope.current().check()
    if len(code) > MOST_CHARACTERS:
        return Execution(
            error=f"The code has {len(code):,} characters, and the limit is {MOST_CHARACTERS:,}."
        )
    # Only Monty's asynchronous form can be cancelled. It gets a thread, as a kernel's has a loop already.
    with scope.holding(_turns):
        return scope.within(lambda: asyncio.run(_run(code, float(timeout))))


async def _run(code: str, timeout: float) -> Execution:
    from pydantic_monty import CollectString, MontyError

    printed = CollectString(MOST_CHARACTERS)
    try:
        value = await _feed(code, timeout, printed)
    except (MontyError, TimeoutError) as error:
        return Execution(None, printed.output, *_explained(error, code, timeout))
    if not _is_small(value):
        limits = f"{MOST_CHARACTERS:,} characters, {MOST_DIGITS:,} digits and {DEEPEST} levels"
        return Execution(None, printed.output, f"The value is too large. The limits are {limits}.")
    return Execution(value, printed.output)


async def _feed(code: str, timeout: float, printed: "CollectString") -> Any:
    from pydantic_monty import AsyncMonty

    async with (
        AsyncMonty(min_processes=0, max_processes=1) as pool,
        pool.checkout(
            script_name=_SCRIPT,
            limits={"max_feed_duration_secs": timeout, "max_total_sleep_secs": timeout, "max_memory": MEMORY},
            os_policy={"random_start": {"seed": 0}, "sleep_system_max": math.inf},
        ) as session,
    ):
        running = asyncio.ensure_future(session.feed_run(code, print_callback=printed))
        deadline = time.monotonic() + timeout + 1  # for one long operation, which Monty's clock cannot end
        try:
            while not (await asyncio.wait([running], timeout=scope.POLL))[0]:
                scope.current().check()
                if time.monotonic() > deadline:
                    raise TimeoutError
            return running.result()
        finally:
            running.cancel()


def _explained(error: "MontyError | TimeoutError", code: str, timeout: float) -> tuple[str, bool]:
    """The error in words that are the same on every run, as a prompt needs, and if it is `unsupported`."""
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    too_slow = f"TimeoutError: The program ran past its time limit of {timeout:g} s."
    if isinstance(error, TimeoutError) or getattr(error, "timed_out", False):
        return too_slow, False
    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return f"The sandbox's process ended: {error}", False
    said = shortened(error.display("type-msg"), 500)
    if re.match(r"TimeoutError: .* limit exceeded", said):
        return too_slow, False
    if re.match(rf"MemoryError: .* > {MOST_CHARACTERS} bytes", said):
        return f"The program printed more than the output limit of {MOST_CHARACTERS:,} bytes.", False
    if said.startswith("MemoryError"):
        return f"MemoryError: The program needs more than its memory limit of {MEMORY >> 20} MB.", False
    located = said + _line(error)
    if said.startswith("PermissionError") or "not supported in this environment" in said:
        return f"{located}\nThe sandbox has no files, network or environment.", False
    if instead := advice(said, code):
        return f"{located}\n{UNSUPPORTED} {instead}", True
    return located, False


def _line(error: "MontyRuntimeError | MontySyntaxError") -> str:
    frames = [frame for frame in error.traceback() if frame.source_line]
    return f"\nLine {frames[-1].line}: {str(frames[-1].source_line).strip():.200}" if frames else ""


def _is_small(value: Any) -> bool:
    """Whether `value` is safe to write out. Lists that share their parts take no memory, yet have no end."""
    room, waiting = MOST_CHARACTERS, [(value, 0)]
    while waiting:
        part, depth = waiting.pop()
        part = getattr(part, "attributes", part)  # an instance of the program's own class
        nested = isinstance(part, Mapping | list | tuple | set | frozenset)
        if isinstance(part, int) and part.bit_length() > MOST_DIGITS * math.log2(10):
            return False
        room -= len(part) if nested or isinstance(part, str | bytes) else len(str(part))
        if room < 0 or depth > DEEPEST:
            return False
        if nested:
            inside = [*part, *part.values()] if isinstance(part, Mapping) else part
            waiting += [(each, depth + 1) for each in inside]
    return True
