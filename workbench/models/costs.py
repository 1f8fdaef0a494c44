"""What calls cost, and the caps on that."""

from dataclasses import dataclass, field

from workbench.errors import BudgetSpent, SetupError


def price_text(usd: float | None) -> str:
    """
    >>> [price_text(usd) for usd in (None, 0, 0.00003, 0.01234, 1234.5)]
    ['price unknown', 'free', 'under $0.0001', '$0.0123', '$1,234.50']
    """
    if not usd:
        return "price unknown" if usd is None else "free"
    return "under $0.0001" if usd < 1e-4 else f"${usd:.4f}" if usd < 1 else f"${usd:,.2f}"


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
        price = price_text(self.usd)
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
