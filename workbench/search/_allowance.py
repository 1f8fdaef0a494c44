"""What a search may spend. Cached replies count too, so that running it again repeats the same search."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from workbench._arguments import check_positive
from workbench._progress import Progress
from workbench.errors import SetupError
from workbench.models import scope
from workbench.models.calls import Call
from workbench.models.costs import Budget, Cost
from workbench.models.spending import budget

USUAL_CALLS = 1000
LEAST_CALLS = 100
TEST_SHARE = 1 / 3
MARGIN = 1.5
"""How many times its price a row may turn out to cost."""


class Meter:
    """The `cost` of the calls made under it. One that is repeated counts once, unless it is sent again."""

    def __init__(self) -> None:
        self.cost = Cost()
        self._known: set[str] = set()
        self._sent: set[str] = set()
        self._lock = threading.Lock()

    @contextmanager
    def counting(self) -> Iterator[None]:
        with scope.trace() as log:
            try:
                yield
            finally:
                with self._lock:
                    for call in log.calls:
                        if call.error is None:
                            self._count(call)

    def _count(self, call: Call) -> None:
        key, is_live = repr((call.model, call.prompt, call.parameters)), call.source == "live"
        if key not in self._known or (is_live and key in self._sent):
            self.cost += Cost(1, call.tokens, call.usd)
        self._known.add(key)
        if is_live:
            self._sent.add(key)


@dataclass
class Allowance:
    """Caps, and a `meter` against them. Amounts are shares of the whole, by whichever cap is nearest."""

    calls: int | None
    tokens: int | None
    usd: float | None
    meter: Meter = field(init=False)

    def __post_init__(self) -> None:
        for name, cap in {
            "max_calls": self.calls,
            "max_total_tokens": self.tokens,
            "max_usd": self.usd,
        }.items():
            if cap is not None:
                check_positive(name, cap)
        if self.calls is None and self.tokens is None and self.usd is None:
            self.calls = USUAL_CALLS
        if self.calls is not None and self.calls < LEAST_CALLS:
            raise SetupError(
                f"{self.calls} calls are too few for a search and its test. Allow {LEAST_CALLS} or more."
            )
        self.calls = self.calls and int(self.calls)
        self.meter = Meter()

    def share(self, calls: float, tokens: float = 0, usd: float | None = 0) -> float:
        """
        >>> Allowance(1000, 50_000, None).share(10, tokens=1000)
        0.02
        """
        pairs = (calls, self.calls), (tokens, self.tokens), (usd or 0, self.usd)
        return max(amount / cap for amount, cap in pairs if cap)

    def spent(self) -> float:
        """One call is held back, for asking a server whether it can score."""
        cost = self.meter.cost
        return self.share(cost.calls + 1, cost.tokens, cost.usd)

    def rows_for(self, price: float, until: float = 1.0) -> int:
        """How many rows to do next, if spending must end at the share `until`.

        A price is an estimate, so this is half of what seems affordable.

        >>> [Allowance(100, None, None).rows_for(0.02, until) for until in (0.5, 0.05, 0.03)]
        [12, 1, 0]
        """
        affordable = (until - self.spent()) / max(price, 1e-9)
        return max(int(affordable / 2), int(affordable >= MARGIN))

    def report(self, progress: Progress) -> None:
        """Tell how far it has come: in calls or, with no cap on those, in percent."""
        progress(
            self.meter.cost.calls if self.calls else min(100, int(100 * self.spent())), self.calls or 100
        )

    def enforced(self) -> AbstractContextManager[Budget]:
        """Plans rest on estimates. This is the hard limit on what is really sent."""
        return budget(self.calls, self.tokens, self.usd)
