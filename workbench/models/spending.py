"""Budgets. A request reserves its worst case before it is sent, so no cap is ever overshot."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from workbench._arguments import check
from workbench.models import scope
from workbench.models.costs import Budget, Cost

_settled = threading.Condition()


@contextmanager
def budget(calls: int | None = None, tokens: int | None = None, usd: float | None = None) -> Iterator[Budget]:
    """Cap the model calls inside a `with` block, on all of its threads. With no cap, it only counts.

    The block gets the budget, whose `spent` has the `calls`, `tokens` and `usd` so far.
    """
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
