"""What a request used, and what that costs."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Usage:
    """Tokens. Cache reads and writes are part of `prompt`, and `reasoning` is part of `completion`."""

    prompt: int = 0
    completion: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @classmethod
    def read(cls, usage: Any) -> Self | None:
        """None where a server gave no count."""
        if not (prompt := _count(usage, "prompt_tokens")):
            return None
        # Some servers count reasoning in the total only.
        completion = max(_count(usage, "completion_tokens"), _count(usage, "total_tokens") - prompt)
        read = min(prompt, _count(usage.get("prompt_tokens_details"), "cached_tokens"))
        written = min(prompt - read, _count(usage.get("prompt_tokens_details"), "cache_write_tokens"))
        gap = completion - _count(usage, "completion_tokens")
        reasoning = max(gap, _count(usage.get("completion_tokens_details"), "reasoning_tokens"))
        return cls(prompt, completion, read, written, reasoning)


def _count(fields: Any, name: str) -> int:
    value = fields.get(name) if isinstance(fields, dict) else None
    return value if isinstance(value, int) and value > 0 else 0


def usd(usage: Usage, model: str, address: str, price: tuple[float, float] | None) -> float | None:
    """By the user's `price`, or else by the provider at `address`. A model's name alone proves nothing.

    >>> usd(Usage(1000, 500), "gpt-4o", "http://localhost:8000/v1", price=(1.0, 4.0))
    0.003
    >>> usd(Usage(1000, 500), "gpt-4o", "http://localhost:8000/v1", price=None) is None
    True
    """
    if price is not None:
        return (usage.prompt * price[0] + usage.completion * price[1]) / 1e6
    if not address.startswith("https://"):
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.prompt,
        output_tokens=usage.completion,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    try:
        return float(genai_prices.calc_price(tokens, model, provider_api_url=address).total_price)
    except LookupError:
        return None
