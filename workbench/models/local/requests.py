"""What callers ask of the engine: a sample or some scores. Each says what it makes of the model's logits."""

import hashlib
import json
import math
import queue
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from workbench import thoughts
from workbench.errors import ModelError, SetupError
from workbench.models import reading, scope
from workbench.models.calls import Completion, Sampling, Score, cut
from workbench.models.local.guesses import looked_up
from workbench.models.local.schemas import Guide
from workbench.models.local.tokenizing import Tokenizer

T = TypeVar("T", Completion, tuple[Score, ...])

NOT_FINITE = "The model's output is not finite. If its dtype is float16, pass dtype='float32'."


class Request(Generic[T]):
    """The engine's thread works on it, and the caller's thread waits for its text and its result."""

    def __init__(self, prompt: list[int]) -> None:
        self.prompt = prompt
        self._scope = scope.current()
        self._inbox: queue.SimpleQueue[str | T | Exception] = queue.SimpleQueue()
        self._closed = False

    @property
    def over(self) -> bool:
        return self._closed or self._scope.stopped

    def finish(self, outcome: T | Exception) -> None:
        self._closed = True
        self._inbox.put(outcome)

    def fail(self, error: Exception) -> None:
        failure = ModelError(f"The model failed on this request: {type(error).__name__}: {error}")
        self.finish(error if isinstance(error, ModelError | SetupError) else failure)

    def wait(self) -> T:
        try:
            while True:
                try:
                    news = self._inbox.get(timeout=scope.POLL)
                except queue.Empty:
                    self._scope.check()
                    continue
                if isinstance(news, Exception):
                    raise news
                if not isinstance(news, str):
                    return news
                if self._scope.on_text:
                    self._scope.on_text(news)
        finally:
            self._closed = True


class Scoring(Request[tuple[Score, ...]]):
    def __init__(self, prompt: list[int], endings: list[list[int]]) -> None:
        super().__init__(prompt)
        self.endings = endings
        self.longest = len(prompt) + max(map(len, endings))

    def take(self, logprobs: Sequence[Sequence[float]]) -> None:
        """Finish, given the log-probability of each token of each ending."""
        scores = tuple(Score(math.fsum(values), tuple(values)) for values in logprobs)
        self.finish(scores if all(math.isfinite(s.logprob) for s in scores) else ModelError(NOT_FINITE))


class Generation(Request[Completion]):
    """A thought has `room` tokens beside the reply's. `opening` is its mark, if the prompt ends with that."""

    def __init__(
        self,
        prompt: list[int],
        sampling: Sampling,
        tokenizer: Tokenizer,
        ends: Collection[int],
        room: int = 0,
        opening: str = "",
    ) -> None:
        super().__init__(prompt)
        self.sampling = replace(sampling, max_tokens=sampling.max_tokens + room)
        self.longest = len(prompt) + self.sampling.max_tokens
        self._thinks = False
        self._room, self._opening = room, opening
        self._reply_tokens, self._begun = sampling.max_tokens, False
        self.tokens: list[int] = []
        self._tokenizer, self._ends = tokenizer, {*ends, tokenizer.end_token}
        self._pieces: list[str] = []
        self._tops: list[dict[str, float]] = []
        self._shown = 0
        seed = hashlib.sha256(json.dumps([sampling.seed, sampling.index, prompt]).encode()).digest()
        self._random = np.random.default_rng(int.from_bytes(seed))
        known = [token for token in self._ends if token is not None]
        self._guide = None if sampling.schema is None else Guide(sampling.schema, tokenizer, known)
        self._held: Guide | None = None  # the guide, from where the reply begins

    @property
    def in_thought(self) -> bool:
        return self._thinks and not self._begun

    def take(self, logits: Tensor) -> None:
        """Choose the next token from `logits` (float32, on the CPU), and finish if the sample ends there."""
        token = self._next(logits)
        if not math.isfinite(logits[token]):
            raise ModelError(NOT_FINITE)
        if self.sampling.top_logprobs and token not in self._ends:
            self._note_likeliest(token, logits)
        self.tokens.append(token)
        ended = token in self._ends
        if self._held and not ended:
            self._held.take(token)
            ended = self._held.complete
        full = len(self.tokens) >= self._reply_tokens
        if self._begun and not (ended or full or self.sampling.stop or self._scope.on_text):
            return
        said = self._said(self.tokens[:-1] if token in self._ends else self.tokens)
        reply, out_of_room = reading.so_far(said), self._follow(said)
        text, stopped = cut(reply, self.sampling.stop)
        if ended or stopped or out_of_room:
            written = Completion(said, "stop" if ended else "length", tuple(self._pieces), tuple(self._tops))
            made = reading.finished(written, self.sampling.stop)
            self._show(made.text)
            self.finish(made)
        else:
            self._show(settled(text, self.sampling.stop))

    def guess(self, most: int) -> list[int]:
        """Up to `most` tokens that may well come next."""
        forced = self._held.forced() if self._held else []
        tokens = forced + looked_up(self.prompt + self.tokens + forced)
        tokens = tokens[: min(most, self.sampling.max_tokens - len(self.tokens) - 1)]
        return self._held.valid(tokens) if self._held else tokens

    def _said(self, tokens: list[int]) -> str:
        return self._opening + self._tokenizer.decode_after(self.prompt, tokens)

    def _next(self, logits: Tensor) -> int:
        """A schema holds once any thought is over. The model may open one, if that is its likeliest token."""
        if self._guide and not self._held:
            if thoughts.is_thinking(self._said(self.tokens or [int(logits.argmax())])) or (
                self._opening and not self.tokens
            ):
                return self._next_in_thought(logits)
            self._held = self._guide
        return choose(self._held.allowed(logits) if self._held else logits, self.sampling, self._random)

    def _next_in_thought(self, logits: Tensor) -> int:
        """Any token but one that would both close the thought and begin the reply, outside the schema."""
        if not (self.tokens or self._opening):
            return int(logits.argmax())
        while True:
            token = choose(logits, self.sampling, self._random)
            if not reading.so_far(self._said([*self.tokens, token])):
                return token
            logits = logits.index_fill(0, torch.tensor(token), -math.inf)

    def _follow(self, said: str) -> bool:
        """Note whether the model thinks and where its reply begins. True once it may write no more."""
        if not self._thinks and thoughts.has_thought(said):
            self._thinks, self._shown = True, 0
        if not self._begun and reading.so_far(said):
            self._begun = True
            if self._thinks:
                self._reply_tokens = min(self._reply_tokens + len(self.tokens) - 1, self.sampling.max_tokens)
        if self.in_thought:
            return not self._room or len(self.tokens) >= self.sampling.max_tokens
        return len(self.tokens) >= self._reply_tokens

    def _show(self, text: str) -> None:
        if self._scope.on_text and len(text) > self._shown:
            self._inbox.put(text[self._shown :])
            self._shown = len(text)

    def _note_likeliest(self, token: int, logits: Tensor) -> None:
        before = [*self.prompt[-4:], *self.tokens[-4:]]
        values, choices = logits.log_softmax(-1).topk(self.sampling.top_logprobs)
        top: dict[str, float] = {}
        for value, choice in zip(values.tolist(), choices.tolist(), strict=True):
            top.setdefault(self._tokenizer.decode_after(before, [choice], special=True), value)
        self._pieces.append(self._tokenizer.decode_after(before, [token], special=True))
        self._tops.append(top)


def choose(logits: Tensor, sampling: Sampling, random: np.random.Generator) -> int:
    """The likeliest token, or a draw by the Gumbel-max trick.

    Batching moves logits by rounding errors. Those shift every border of a cumulative distribution, but
    almost never change which noisy logit is largest, so this draw is the same in any batch.
    """
    if not sampling.temperature:
        return int(logits.numpy().argmax())
    scaled = (logits - logits.max()) / max(sampling.temperature, 1e-6)
    if sampling.top_k:
        scaled = scaled.masked_fill(
            scaled < scaled.topk(min(sampling.top_k, len(scaled))).values[-1], -math.inf
        )
    if sampling.top_p is not None and sampling.top_p < 1:
        ordered = torch.from_numpy(np.sort(scaled.numpy())).flip(0)
        last = min(int((ordered.softmax(0).cumsum(0) < sampling.top_p).sum()), len(ordered) - 1)
        scaled = scaled.masked_fill(scaled < ordered[last], -math.inf)
    uniform = random.random(len(scaled), np.float32).clip(1e-30)
    return int((scaled.numpy() - np.log(-np.log(uniform))).argmax())


def settled(text: str, stop: Sequence[str]) -> str:
    """`text` without an end that may yet become a stop string, or the first bytes of a character.

    >>> settled("4.\\nQue", ["\\nQuestion:"])
    '4.'
    """
    text = text.rstrip("\N{REPLACEMENT CHARACTER}")
    begun = (size for marker in stop for size in range(1, len(marker)) if text.endswith(marker[:size]))
    return text[: len(text) - max(begun, default=0)]
