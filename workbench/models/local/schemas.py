"""Holding a reply to a JSON Schema: llguidance says which tokens may come next."""

import json
import math
import threading
from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

import llguidance.hf
import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer
from torch import Tensor

from workbench.errors import SetupError
from workbench.models.local.tokenizing import Tokenizer

LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
"""One line, as `json.dumps` writes it. Where white space is free, a small model may write nothing else."""

_vocabularies: WeakKeyDictionary[Tokenizer, LLTokenizer] = WeakKeyDictionary()
_building = threading.Lock()


class Guide:
    """Follows one reply. It may open with the space or blank line that a model puts after a prompt."""

    def __init__(self, schema: dict[str, Any], tokenizer: Tokenizer, ends: Collection[int]) -> None:
        grammar = f"start: /[ \\n]{{1,2}}/? value\nvalue: %json {json.dumps(schema | {'x-guidance': LAYOUT})}"
        self._matcher = LLMatcher(_vocabulary(tokenizer, ends), grammar, log_level=0)
        self._check()

    @property
    def complete(self) -> bool:
        return self._matcher.is_stopped()

    def allowed(self, logits: Tensor) -> Tensor:
        """`logits`, with minus infinity for each token that may not come next."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        allowed = np.unpackbits(bits, count=len(logits), bitorder="little").view(bool)
        return torch.from_numpy(np.where(allowed, logits.numpy(), np.float32(-math.inf)))

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def forced(self) -> list[int]:
        """The tokens of any text that must come next, such as a key."""
        return self._matcher.compute_ff_tokens()

    def valid(self, tokens: list[int]) -> list[int]:
        """As many of `tokens` as may come next."""
        return tokens[: self._matcher.validate_tokens(tokens)]

    def _check(self) -> None:
        if self._matcher.is_error():
            first, *more = self._matcher.get_error().strip().splitlines()
            cause = " ".join([first, *(line for line in more if line.startswith("error:"))])
            raise SetupError(
                f"A local model cannot be held to this schema ({cause:.300}). "
                "Simplify that part of it, and check the reply for it afterwards."
            )


def _vocabulary(tokenizer: Tokenizer, ends: Collection[int]) -> LLTokenizer:
    with _building:
        if tokenizer not in _vocabularies:
            inner = tokenizer._inner
            try:
                known = sorted(token for token in ends if token < len(inner))
                _vocabularies[tokenizer] = llguidance.hf.from_tokenizer(inner, eos_token=known or None)
            except ValueError as error:
                raise SetupError(
                    f"{tokenizer.name} has a tokenizer that cannot follow a schema ({error!s:.200}). "
                    "Leave out schema=, or choose another model."
                ) from error
        return _vocabularies[tokenizer]
