"""Several answers of any solver to one item."""

import json
import random
import re
from collections.abc import Hashable
from contextlib import suppress
from numbers import Integral

from workbench.answers import extract_number
from workbench.errors import SetupError
from workbench.items import Item, as_item
from workbench.models import scope
from workbench.models.base import MAX_SAMPLES
from workbench.normalizing import folded
from workbench.solvers.base import Answer, Solver, solve

_ONE_NUMBER = re.compile(r"\W*\d[\d,]*(?:\.\d+)?(?:/\d+)?\W*")


def answer_key(answer: Answer) -> Hashable:
    """Equal for answers that differ only in spelling, and None where there is no answer.

    >>> [answer_key(Answer(value)) for value in ("$1,000", 1000, "Paris.", "12:30")]
    [1000.0, 1000.0, 'paris', '12:30']
    """
    if answer.status != "ok":
        return None
    if isinstance(answer.value, int | float):
        return float(answer.value)
    if isinstance(answer.value, dict):
        with suppress(TypeError):  # keys of several types have no order
            return folded(json.dumps(answer.value, sort_keys=True, default=str))
    text = folded(str(answer.value))
    number = extract_number(text) if _ONE_NUMBER.fullmatch(text) else None
    return (text.rstrip(".!") or text) if number is None else number


def check_sampling(n: int, temperature: float) -> None:
    if not isinstance(n, Integral) or not 1 <= n <= MAX_SAMPLES or not temperature > 0:
        raise SetupError(
            f"Cannot draw {n!r} samples at temperature {temperature!r}. "
            f"Ask for 1 to {MAX_SAMPLES:,}, at a temperature above 0."
        )


def sample_answers(
    solver: Solver,
    item: "str | Item",
    n: int = 10,
    temperature: float = 0.7,
    seed: int = 0,
    top_k: int | None = None,
) -> list[Answer]:
    """`n` answers, each with every `generate` call in it sampled at `temperature`.

    An answer that has label probabilities is asked for once, and the labels are drawn from those.
    """
    check_sampling(n, temperature)
    # Inside another sample, as in a vote of votes, these must not repeat their siblings' draws.
    start = outer.index * n if (outer := scope.current().sample) else 0

    def draw(index: int) -> Answer:
        with scope.changed(sample=scope.Sample(start + index, temperature, seed, top_k), on_text=None):
            return solve(solver, item)

    if not hasattr(solver, "labels"):
        answers = scope.together(draw, range(n))
    elif (first := draw(0)).probs:
        top = max(first.probs.values())
        weights = [(p / top) ** (1 / temperature) for p in first.probs.values()]
        dice = random.Random(json.dumps([seed + start, as_item(item)], default=str))
        return [Answer(label, calls=first.calls) for label in dice.choices(list(first.probs), weights, k=n)]
    else:
        answers = [first, *scope.together(draw, range(1, n))]
    if not any(call.completion for answer in answers for call in answer.calls):
        raise SetupError("This solver generates no text, so its samples would all be alike. Use wb.answer.")
    return answers
