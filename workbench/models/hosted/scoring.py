"""Scoring on a server whose legacy completions endpoint echoes the log-probabilities of the prompt."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbench.models.calls import Score
from workbench.models.hosted.faults import Fault
from workbench.models.hosted.prices import Usage
from workbench.models.hosted.replies import MALFORMED, NOT_IN_TOP

PROBE = ("One, two,", [" three, four"])
"""The continuation has several tokens, so that the one generated token can never pass for it."""


def request(model: str, prompt: str, continuations: Sequence[str]) -> dict[str, Any]:
    texts = [prompt + continuation for continuation in continuations]
    return {
        "model": model,
        "prompt": texts if len(texts) > 1 else texts[0],
        "echo": True,
        "logprobs": 1,
        "max_tokens": 1,  # some servers read 0 as no limit
        "temperature": 0.0,
    }


class EchoReader:
    def __init__(self) -> None:
        self.usage: Usage | None = None
        self.model, self.seconds = "", 0.0
        self._choices: list[Any] = []

    def read(self, parts: Iterator[dict[str, Any]]) -> None:
        (response,) = parts
        if not isinstance(response.get("choices"), list) or not response["choices"]:
            raise Fault("transient", "the reply held no choices")
        self.usage, self._choices = Usage.read(response.get("usage")), response["choices"]
        self.model = str(response.get("model") or "")

    def scores(self, continuations: Sequence[str]) -> tuple[Score, ...] | None:
        """None unless the log-probabilities of every continuation came back."""
        try:
            choices = sorted(self._choices, key=lambda choice: choice.get("index", 0))
            pairs = zip(choices, continuations, strict=True)
            found = [continuation_logprobs(choice["logprobs"], text) for choice, text in pairs]
        except MALFORMED:
            return None
        return tuple(Score(sum(values), values) for values in found) if all(found) else None


def continuation_logprobs(echo: dict[str, Any], continuation: str) -> tuple[float, ...]:
    """The log-probabilities of the tokens that spell `continuation`, or none.

    Offsets are counted back from the generated token, because a start-of-text token can shift them all.

    >>> echo = {"tokens": ["<s>", "A:", " no", "t", "."], "text_offset": [0, 3, 5, 8, 9]}
    >>> continuation_logprobs(echo | {"token_logprobs": [None, -5.0, -1.0, -2.0, -3.0]}, " not")
    (-1.0, -2.0)
    """
    echoed = list(zip(echo["tokens"], echo["text_offset"], echo["token_logprobs"], strict=True))
    for steps in filter(None, (echoed[:-1], echoed)):  # the generated token is missing if it ended the text
        start = steps[-1][1] + len(steps[-1][0]) - len(continuation)
        kept = [(token, value) for token, at, value in steps if at >= start or at + len(token) > start]
        if "".join(token for token, _ in kept).endswith(continuation):
            known = all(value is not None and value > NOT_IN_TOP for _, value in kept)
            return tuple(float(value) for _, value in kept) if known else ()
    return ()
