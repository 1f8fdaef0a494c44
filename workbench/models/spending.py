"""Budgets. A request reserves its worst case before it is sent, so no cap is ever overshot."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from workbench._arguments import check
from workbench.errors import BudgetSpent, SetupError
from workbench.models import scope

_settled = threading.Condition()


@dataclass
class Cost:
    """`usd` is None where the price is unknown."""

    calls: int = 0
    tokens: int = 0
    usd: float | None = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Cost(self.calls + other.calls, self.tokens + other.tokens, usd)

    def __str__(self) -> str:
        price = "price unknown" if self.usd is None else f"${self.usd:.4f}" if self.usd else "free"
        return f"{self.calls:,} call{'s' * (self.calls != 1)}, {self.tokens:,} tokens, {price}"


@dataclass(eq=False)
class Budget:
    """Caps, and what has been `spent` against them. Cached and recorded replies cost nothing."""

    calls: int | None = None
    tokens: int | None = None
    usd: float | None = None
    spent: Cost = field(default_factory=Cost)
    _reserved: dict[int, Cost] = field(default_factory=dict, repr=False)

    def _passed_by(self, total: Cost) -> str | None:
        """The first cap that `total` is over."""
        for name in ("calls", "tokens", "usd"):
            if (cap := getattr(self, name)) is not None and getattr(total, name) > cap:
                return f"{name}={cap}"
        return None

    def _has_room(self, worst: Cost) -> bool:
        """False while requests in flight hold the room. Raises where no waiting could make room."""
        if self.usd is not None and worst.usd is None:
            raise SetupError(
                "This model's price is unknown, so a cap in money cannot be kept. Cap calls= or tokens=, "
                "or give the model price=(input, output) in dollars per million tokens."
            )
        if cap := self._passed_by(self.spent + worst):
            raise BudgetSpent(
                f"The next call could pass the budget of {cap} (spent: {self.spent}). "
                "Raise it and run again: cached replies are free."
            )
        return self._passed_by(sum(self._reserved.values(), self.spent + worst)) is None


@contextmanager
def budget(calls: int | None = None, tokens: int | None = None, usd: float | None = None) -> Iterator[Budget]:
    """Cap the model calls inside a `with` block, on all of its threads. With no cap, it only counts."""
    for name, cap in {"calls": calls, "tokens": tokens, "usd": usd}.items():
        check(name, cap, cap is None or cap >= 0, "0 or more")
    caps = Budget(calls, tokens, usd)
    with scope.changed(budgets=(*scope.current().budgets, caps)):
        yield caps


@contextmanager
def reserve(tokens: int, usd: float | None) -> Iterator[Cost]:
    """Hold the worst case of one request in every open budget.

    The caller corrects the yielded cost once it knows better. Whatever it then says is charged, so a
    request that ends without a count, such as a time-out, pays its worst case.
    """
    job, cost = scope.current(), Cost(1, tokens, usd)
    with _settled:
        job.check()
        while not all(caps._has_room(cost) for caps in job.budgets):
            _settled.wait(scope.POLL)
            job.check()
        for caps in job.budgets:
            caps._reserved[id(cost)] = cost
    try:
        yield cost
    finally:
        with _settled:
            for caps in job.budgets:
                caps.spent += caps._reserved.pop(id(cost))
            _settled.notify_all()
