"""`LocalModel`: a transformers model in this process. It loads nothing until a call misses the cache."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import PromptTooLong, SetupError
from workbench.models import calls, scope, spending
from workbench.models.base import Ability, Model
from workbench.models.calls import Reply, Sampling, Text, TextLike
from workbench.models.local.files import Files, importing

if TYPE_CHECKING:
    from workbench.models.local.engine import Engine
    from workbench.models.local.loading import Change
    from workbench.models.local.tokenizing import Tokenizer

DTYPES = ("auto", "float32", "bfloat16", "float16")


class LocalModel(Model):
    """A causal language model from the Hugging Face hub, or from a folder.

    Calls that wait on different threads run as one batch, and a prefix that they share is computed once.
    `device` and `dtype` default to what the hardware runs fast. `memory_gb` bounds the keys and values
    that are held, and with them the batch.
    """

    exact_counts = True

    def __init__(
        self,
        name: str | Path,
        *,
        revision: str | None = None,
        device: str | None = None,
        dtype: str = "auto",
        memory_gb: float = 1.5,
        cache: bool = True,
    ) -> None:
        if not isinstance(name, str | Path) or not str(name).strip():
            raise SetupError(f"{name!r} names no model. Pass a name on the Hugging Face hub, or a folder.")
        if dtype not in DTYPES:
            raise SetupError(f"dtype={dtype!r} is not valid. Choose from {', '.join(map(repr, DTYPES))}.")
        if not 0 < memory_gb < float("inf"):
            raise SetupError(f"memory_gb={memory_gb!r} is not valid: it must be above 0.")
        super().__init__(str(name).strip(), cache=cache)
        self._files = Files.named(self.name, revision)
        self._device, self._dtype, self._memory_gb = device, dtype, memory_gb
        self._loaded: Tokenizer | None = None
        self._loading: Future[Engine] | None = None
        self._lock = threading.Lock()

    @property
    def _identity(self) -> dict[str, Any]:
        return self._files.identity | ({} if self._dtype == "auto" else {"dtype": self._dtype})

    @property
    def _tokenizer(self) -> "Tokenizer":
        if self._loaded is None:
            with importing():
                from workbench.models.local.tokenizing import Tokenizer

                self._loaded = self._loaded or Tokenizer(self._files)
        return self._loaded

    def _change(self) -> "Change | None":
        """What a trained model does to the weights as they load."""
        return None

    @property
    def _engine(self) -> "Engine":
        """The weights load on a thread of their own, so that Stop need not wait for a download."""
        with scope.holding(self._lock):
            if self._loading is None or (self._loading.done() and self._loading.exception()):
                tokenizer = self._tokenizer
                if not scope.current().downloads:
                    self._files.require_weights()
                with importing():
                    from workbench.models.local import loading

                loader = ThreadPoolExecutor(1)
                settings = self._files, tokenizer, self._device, self._dtype, self._memory_gb
                self._loading = loader.submit(loading.shared_engine, *settings, self._change())
                loader.shutdown(wait=False)
            loading_now = self._loading
        return scope.wait(loading_now)

    # Whatever shapes a prompt is remembered like a reply, so that a cached run needs no tokenizer.

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return self._remember("facts", lambda: self._tokenizer.facts())[0]

    def can(self, ability: Ability) -> bool:
        return ability == "score" or bool(self._facts["chat"])

    @property
    def context(self) -> int | None:
        return None if self._facts["context"] is None else int(self._facts["context"])

    @property
    def end_of_turn(self) -> str:
        return str(self._facts["end_of_turn"])

    def count_tokens(self, prompt: TextLike) -> int:
        text = self._checked(prompt)
        return self._remember(["tokens", text], lambda: len(self._tokenizer.encode(text)[1]))[0]

    def render(self, prompt: TextLike) -> Text:
        """The text that the model will read, with its chat template applied. This makes no call."""
        if isinstance(text := self._checked(prompt), str):
            return text
        return self._remember(["render", text], lambda: self._tokenizer.render(text))[0]

    def _checked(self, prompt: TextLike) -> Text:
        if not isinstance(text := calls.checked(prompt), str):
            self.require("chat")
        return text

    def _check_length(self, prompt_tokens: int, more: int) -> None:
        if self.context is not None and prompt_tokens + more > self.context:
            raise PromptTooLong(
                f"The prompt has {prompt_tokens:,} tokens and its continuation up to {more:,}, but "
                f"{self.name} holds {self.context:,} in all. Shorten the prompt, or lower max_tokens."
            )

    def _generate(self, prompt: Text, sampling: Sampling) -> Reply:
        sent, ids = self._tokenizer.encode(self._checked(prompt))
        self._check_length(len(ids), sampling.max_tokens)
        engine = self._engine
        from workbench.models.local.requests import Generation

        with spending.reserve(len(ids) + sampling.max_tokens, 0.0) as cost:
            request = Generation(ids, sampling, self._tokenizer, engine.weights.end_tokens)
            engine.submit(request)
            completion = request.wait()
            cost.tokens = len(ids) + len(request.tokens)
        return Reply(
            completion=completion,
            prompt_tokens=len(ids),
            completion_tokens=len(request.tokens),
            usd=0.0,
            sent=None if sent == prompt else sent,
            details=engine.details,
        )

    def _score(self, prompt: Text, continuations: Sequence[str]) -> Reply:
        sent, ids = self._tokenizer.encode(self._checked(prompt))
        endings = self._tokenizer.encode_after(sent, continuations)
        self._check_length(len(ids), max(map(len, endings)))
        engine = self._engine
        from workbench.models.local.requests import Scoring

        with spending.reserve(len(ids) + sum(map(len, endings)), 0.0) as cost:
            engine.submit(request := Scoring(ids, endings))
            scores = request.wait()
        return Reply(
            scores=scores,
            prompt_tokens=cost.tokens,
            usd=0.0,
            sent=None if sent == prompt else sent,
            details=engine.details,
        )
