"""`LocalModel`: a transformers model in this process. It loads nothing until a call misses the cache."""

import json
import re
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench import thoughts
from workbench._arguments import check, check_choice, check_count, check_positive
from workbench.errors import PromptTooLong, SetupError
from workbench.models import calls, scope, spending
from workbench.models.base import Ability, Model, Source
from workbench.models.calls import Reply, Sampling, Text, TextLike
from workbench.models.local.files import Files, importing
from workbench.models.local.timing import SharedClock
from workbench.models.tool_use import offers, turns
from workbench.models.tool_use.offers import Offer, ToolLike

if TYPE_CHECKING:
    from workbench.models.local.engine import Engine
    from workbench.models.local.loading import Change
    from workbench.models.local.tokenizing import Tokenizer

DTYPES = ("auto", "float32", "bfloat16", "float16")
REASONING_TOKENS = 4096

_LIKE_A_SPECIAL_TOKEN = re.compile(r"<[^\s<>]+>|\[/?[A-Z_]+\]")
_clock = SharedClock()


class LocalModel(Model):
    """A causal language model from the Hugging Face hub, or from a folder.

    Calls that wait on different threads run as one batch, and a prefix that they share is computed once. A
    checkpoint's own sampling defaults, such as a repetition penalty, are not applied.

    - `revision`: a branch or commit on the hub. A folder counts as a new model whenever its files change.
    - `device`: any torch device. The default is CUDA, else MPS, else the CPU.
    - `dtype`: "float32", "bfloat16", "float16", or "auto" for what the hardware runs fast. One that you name
      is a part of the cache key.
    - `memory_gb`: the most keys and values held. Requests wait when it is full, and one that needs more by
      itself runs alone.
    - `think`: the chat template's switch for thinking. A thought gets `reasoning_tokens` beyond `max_tokens`.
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
        think: bool = False,
        reasoning_tokens: int = REASONING_TOKENS,
        cache: bool = True,
    ) -> None:
        if not isinstance(name, str | Path) or not str(name).strip():
            raise SetupError(f"{name!r} names no model. Pass a name on the Hugging Face hub, or a folder.")
        check_choice("dtype", dtype, DTYPES)
        check_positive("memory_gb", memory_gb)
        check("think", think, isinstance(think, bool), "True or False")
        check_count("reasoning_tokens", reasoning_tokens, 0)
        super().__init__(str(name).strip(), cache=cache)
        self._think = think
        self._files = Files.named(self.name, revision)
        self._device, self._dtype, self._memory_gb = device, dtype, memory_gb
        self._reasoning_tokens, self._thinks = int(reasoning_tokens), False
        self._loaded: Tokenizer | None = None
        self._loading: Future[Engine] | None = None
        self._lock = threading.Lock()

    @property
    def _identity(self) -> dict[str, Any]:
        dtype = {} if self._dtype == "auto" else {"dtype": self._dtype}
        room = (
            {} if self._reasoning_tokens == REASONING_TOKENS else {"reasoning_tokens": self._reasoning_tokens}
        )
        return self._files.identity | dtype | room | ({"think": True} if self._think else {})

    def origin(self) -> dict[str, Any]:
        files: dict[str, Any] = {
            "kind": type(self).__name__,
            "name": self._files.name,
            "revision": self._files.revision,
        }
        files |= {"think": True} if self._think else {}
        return files | {"dtype": self._dtype, "reasoning_tokens": self._reasoning_tokens, "cache": self.cache}

    def _stands(self, reply: Reply, prompt: Text, source: Source) -> bool:
        if reply.made is None and not isinstance(prompt, str) and self._files.template_varies():
            return False  # in format 1, the template chose the date, and whether to think
        if reply.made is not None or source == "recording":
            return self._is_current(reply.version)
        # In format 1, a thought that the template opened passed for the reply, and a name for its token.
        if reply.completion and thoughts.opened_by(calls.as_text(reply.sent or prompt)):
            return False
        if not (names := set(_LIKE_A_SPECIAL_TOKEN.findall(calls.as_text(prompt)))):
            return True
        return names.isdisjoint(self._remember("special tokens", lambda: list(self._tokenizer.specials))[0])

    def _is_current(self, version: str | None) -> bool:
        """False only if `version` is known, and is not what a live call would use."""
        if version is None:
            return True
        return (self._loaded.version if self._loaded else self._files.version()) in (None, version)

    @property
    def ready_to_count(self) -> bool:
        return self._loaded is not None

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
        return self._remember("facts", lambda: self._tokenizer.facts(), self._still_true)[0]

    def _still_true(self, facts: dict[str, Any], _: Source) -> bool:
        # Format 1 knew of no switch or date, and could take two tokens for the end of a turn.
        if "pinned" not in facts and (
            len(_LIKE_A_SPECIAL_TOKEN.findall(facts["end_of_turn"])) > 1 or self._files.template_varies()
        ):
            return False
        return self._is_current(facts.get("version"))

    @cached_property
    def _calls_tools(self) -> bool:
        question = ["calls tools", self._facts.get("version")]
        return self._remember(question, lambda: self._tokenizer.template.calls_tools)[0]

    def can(self, ability: Ability) -> bool:
        if ability == "score":
            return True
        return bool(self._facts["chat"]) and (ability == "chat" or self._calls_tools)

    @property
    def context(self) -> int | None:
        return None if self._facts["context"] is None else int(self._facts["context"])

    @property
    def end_of_turn(self) -> str:
        return str(self._facts["end_of_turn"])

    def count_tokens(self, prompt: TextLike, tools: Sequence[ToolLike] = ()) -> int:
        text = self._checked(prompt, offered := offers.checked(tools))
        question = self._question("tokens", text, offered)
        return self._remember(question, lambda: len(self._tokenizer.encode(text, offered, self._think)[1]))[0]

    def render(self, prompt: TextLike, tools: Sequence[ToolLike] = ()) -> Text:
        """The text that the model will read, with its chat template applied. This makes no call."""
        if isinstance(text := self._checked(prompt, offered := offers.checked(tools)), str):
            return text
        question = self._question("render", text, offered)
        return self._remember(question, lambda: self._tokenizer.render(text, offered, self._think))[0]

    def _question(self, kind: str, text: Text, tools: Sequence[Offer]) -> list[object]:
        """It differs from format 1's wherever the answer may."""
        pinned = ["pinned"] if isinstance(text, list) and self._facts.get("pinned") else []
        return [kind, text, *pinned, *([json.dumps(tools)] if tools else [])]

    def _checked(self, prompt: TextLike, tools: Sequence[Offer] = ()) -> Text:
        """Only the chat template can offer tools, so with them raw text is the user's turn."""
        if isinstance(text := calls.checked(prompt), str) and tools:
            text = [{"role": "user", "content": text}]
        if not isinstance(text, str):
            self.require("tools" if tools or turns.are_in(text) else "chat")
        return text

    def _check_length(self, prompt_tokens: int, more: int) -> None:
        if self.context is not None and prompt_tokens + more > self.context:
            raise PromptTooLong(
                f"The prompt has {prompt_tokens:,} tokens and its continuation up to {more:,}, but "
                f"{self.name} holds {self.context:,} in all. Shorten the prompt, or lower max_tokens."
            )

    def _generate(self, prompt: Text, sampling: Sampling) -> Reply:
        if self._think and not self._tokenizer.template.thinks:
            raise SetupError(
                f"{self.name} has no switch for thinking. Leave out think=, or choose a model that has one, "
                "such as 'HuggingFaceTB/SmolLM3-3B'."
            )
        text = self._checked(prompt, sampling.tools)
        sent, ids = self._tokenizer.encode(text, sampling.tools, self._think)
        self._check_length(len(ids), sampling.max_tokens)
        engine, opening = self._engine, thoughts.opened_by(sent)
        from workbench.models.local.requests import Generation

        # Room holds memory, and so shrinks the batch. A model gets it once it is seen to think.
        most = min(self._reasoning_tokens, (self.context or sys.maxsize) - len(ids) - sampling.max_tokens)
        with _clock.call() as seconds:
            for room in (most,) if opening or self._thinks or self._think else (0, most):
                with spending.reserve(len(ids) + sampling.max_tokens + room, 0.0) as cost:
                    ends = engine.weights.end_tokens
                    engine.submit(request := Generation(ids, sampling, self._tokenizer, ends, room, opening))
                    completion = request.wait()
                    cost.tokens = len(ids) + len(request.tokens)
                if not request.in_thought:
                    break
                self._thinks = True
            return Reply(
                completion=completion,
                prompt_tokens=len(ids),
                completion_tokens=len(request.tokens),
                usd=0.0,
                sent=None if sent == prompt else sent,
                details=engine.details,
                seconds=seconds(),
                version=self._tokenizer.version,
            )

    def _score(self, prompt: Text, continuations: Sequence[str]) -> Reply:
        sent, ids = self._tokenizer.encode(self._checked(prompt))
        endings = self._tokenizer.encode_after(sent, continuations)
        self._check_length(len(ids), max(map(len, endings)))
        engine = self._engine
        from workbench.models.local.requests import Scoring

        with spending.reserve(len(ids) + sum(map(len, endings)), 0.0) as cost, _clock.call() as seconds:
            engine.submit(request := Scoring(ids, endings))
            return Reply(
                scores=request.wait(),
                prompt_tokens=cost.tokens,
                usd=0.0,
                sent=None if sent == prompt else sent,
                details=engine.details,
                seconds=seconds(),
                version=self._tokenizer.version,
            )
