"""The model boundary. Caching, merging of identical calls, stopping and history happen here, once."""

import json
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, TypeVar, cast
from weakref import WeakValueDictionary

from workbench import thoughts
from workbench._arguments import check_count
from workbench.errors import PromptTooLong, SetupError
from workbench.models import cache, calls, reading, schemas, scope
from workbench.models.calls import Call, Completion, Reply, Sampling, Score, Text, TextLike
from workbench.models.tool_use import offers
from workbench.models.tool_use.offers import ToolLike

T = TypeVar("T")
Ability = Literal["chat", "score", "tools"]
Source = Literal["live", "cache", "recording"]

HISTORY = 200
MAX_SAMPLES = 10_000
REPLY_TOKENS, JSON_TOKENS = 64, 512
"""`max_tokens`, unless it is given. Half a record or half a tool call is of no use, so those get more."""

_SMALL = 'Use wb.LocalModel("ibm-granite/granite-4.0-350m"), or a chat model served by vLLM.'
_LACKS = {
    "score": f"cannot give the log-probability of a text, which this needs. {_SMALL}",
    "chat": f"cannot take chat messages, which this needs. {_SMALL}",
    "tools": "has no format for tool calls that workbench can read. "
    'Use wb.LocalModel("ibm-granite/granite-4.0-350m"), or wb.agents.react, which needs none.',
}

_in_flight: "WeakValueDictionary[str, threading.Lock]" = WeakValueDictionary()
_in_flight_lock = threading.Lock()


class Model(ABC):
    """A language model: `generate`, `stream` and `score`. A prompt is raw text or a list of chat messages."""

    def __init__(self, name: str, *, cache: bool = True) -> None:
        self.name = name
        self.cache = cache
        self._history: deque[Call] = deque(maxlen=HISTORY)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    # What a kind of model supplies. `_generate` and `_score` reserve each request with `spending.reserve`.

    @property
    @abstractmethod
    def _identity(self) -> dict[str, Any]:
        """Everything about the model that can change a reply. It is part of each cache key."""

    @abstractmethod
    def _generate(self, prompt: Text, sampling: Sampling) -> Reply:
        """Draw one sample, and pass its text to the scope's `on_text` as it comes."""

    @abstractmethod
    def _score(self, prompt: Text, continuations: Sequence[str]) -> Reply: ...

    @abstractmethod
    def can(self, ability: Ability) -> bool:
        """Whether the model takes `chat` messages, calls `tools`, or can `score` a given continuation."""

    @property
    @abstractmethod
    def context(self) -> int | None:
        """The most tokens in a prompt and its reply together, if known."""

    @property
    def end_of_turn(self) -> str:
        """The text that ends a chat reply. It is empty where a server keeps the chat template."""
        return ""

    def _stands(self, reply: Reply, prompt: Text, source: Source) -> bool:
        """Whether a finished reply may be stored and given again."""
        return True

    exact_counts = False
    """Whether `count_tokens` uses the model's own tokenizer. If not, it is an estimate."""

    @property
    def ready_to_count(self) -> bool:
        """Whether it can count the tokens of a new text without first loading a tokenizer."""
        return True

    def count_tokens(self, prompt: TextLike, tools: Sequence[ToolLike] = ()) -> int:
        """The tokens in `prompt`, with any `tools`. For a server, this is an estimate."""
        offered = json.dumps(offers.checked(tools)) if tools else ""
        return len((calls.as_text(calls.checked(prompt)) + offered).encode(errors="replace")) // 4 + 1

    def render(self, prompt: TextLike, tools: Sequence[ToolLike] = ()) -> Text:
        """The prompt as the model will receive it. This makes no call."""
        return calls.checked(prompt)

    def origin(self) -> dict[str, Any]:
        """Its `kind`, `name` and other arguments, as plain data. Any that may hold a key are `withheld`."""
        return {"kind": "other", "name": self.name}

    # What every model offers.

    def generate(
        self,
        prompt: TextLike,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        stop: str | Sequence[str] = (),
        n: int = 1,
        seed: int = 0,
        *,
        top_p: float | None = None,
        top_k: int | None = None,
        top_logprobs: int = 0,
        schema: object = None,
        tools: Sequence[ToolLike] | None = None,
    ) -> list[Completion]:
        """Draw `n` samples, each its own call. A text ends before the first of the `stop` strings.

        Under a `schema` (a pydantic model or a JSON Schema), a reply whose `finish_reason` is `stop` fits.
        `tools` are functions, tools or OpenAI's dicts. A reply has the model's `tool_calls`, and none is run.
        `max_tokens` is 64 unless it is given, or 512 with either of those.
        """
        check_count("n", n, most=MAX_SAMPLES)
        text, offered = calls.checked(prompt), offers.checked(tools)
        shape = None if schema is None else schemas.checked(schema)
        is_structured = shape is not None or bool(offered)
        if (
            is_structured
            and isinstance(text, list)
            and text[-1]["role"] == "assistant"
            and text[-1]["content"]
        ):
            raise SetupError("With schema= or tools=, the model begins its own reply. Leave out the prefill.")
        if offered:
            self.require("tools")
        if max_tokens is None:
            max_tokens = JSON_TOKENS if is_structured else REPLY_TOKENS
        stops = (stop,) if isinstance(stop, str) else tuple(stop or ())
        first = 0
        if drawn := scope.current().sample:
            first, temperature, seed = drawn.index * n, drawn.temperature, drawn.seed
            top_k = drawn.top_k or top_k

        def sample(index: int) -> Completion:
            sampling = Sampling(
                int(max_tokens),
                float(temperature),
                stops,
                int(seed),
                index,
                None if top_p is None else float(top_p),
                None if top_k is None else int(top_k),
                int(top_logprobs),
                shape,
                offered,
            )
            return self._sample(text, sampling)

        with scope.changed(on_text=scope.current().on_text if n == 1 else None):
            return scope.together(sample, range(first, first + n))

    def _sample(self, prompt: Text, sampling: Sampling) -> Completion:
        on_text = scope.current().on_text
        stream = reading.Stream(on_text, bool(sampling.tools)) if on_text else None

        def compute() -> Reply:
            with scope.changed(on_text=stream.add if stream else None):
                return reading.read(self._generate(prompt, sampling), prompt, sampling)

        completion = cast(Completion, self._call(prompt, sampling.to_json(), compute).completion)
        if stream:
            stream.end(completion.text)
        return completion

    def stream(self, prompt: TextLike, **options: Any) -> Iterator[str]:
        """Yield one sample in pieces, with the options of `generate`. Leaving the loop stops the model."""
        pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        stop = threading.Event()

        def work() -> None:
            with scope.job(stop, on_text=pieces.put):
                self.generate(prompt, n=1, **options)

        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(copy_context().run, work)
            done.add_done_callback(lambda _: pieces.put(None))
            try:
                yield from iter(pieces.get, None)
                done.result()
            finally:
                stop.set()

    def score(self, prompt: TextLike, continuations: Sequence[str]) -> list[Score]:
        """The log-probability of each continuation after `prompt`, in one call.

        Only a continuation's own tokens count. A space at the end of the prompt moves to the continuation.
        """
        text, endings = calls.checked(prompt), [] if isinstance(continuations, str) else list(continuations)
        if not endings or not all(isinstance(ending, str) and ending for ending in endings):
            raise SetupError(
                f"Cannot score {continuations!r:.80}. Pass a list of texts, as in [' yes', ' no']."
            )
        self.require("score")
        text, endings = _space_first(text, [str(ending) for ending in endings])
        return list(self._call(text, {"continuations": endings}, lambda: self._score(text, endings)).scores)

    def require(self, ability: Ability) -> None:
        """Refuse, naming a model that would do, unless this one has `ability`."""
        if not self.can(ability):
            raise SetupError(f"{self.name} {_LACKS[ability]}")

    def fits(self, prompt: TextLike, room: int = 0, tools: Sequence[ToolLike] = ()) -> bool:
        """Whether `prompt`, with any `tools`, leaves `room` tokens of the context free."""
        text, context, offered = calls.checked(prompt), self.context, offers.checked(tools)
        if len(calls.as_text(text)) > calls.MAX_CHARACTERS:
            return False
        if context is None or calls.most_tokens(text, offered) + room <= context:
            return True
        return self.count_tokens(text, offered) + room <= context

    def history(self, n: int = 1) -> list[Call]:
        """The last `n` calls (200 are kept), oldest first, exactly as sent and received."""
        return list(self._history)[-n:] if n > 0 else []

    def _call(self, prompt: Text, parameters: dict[str, Any], compute: Callable[[], Reply]) -> Call:
        scope.current().check()
        if (size := len(calls.as_text(prompt))) > calls.MAX_CHARACTERS:
            raise PromptTooLong(
                f"The prompt has {size:,} characters, and the limit is {calls.MAX_CHARACTERS:,}. Shorten it."
            )
        rehearse = scope.current().rehearse
        # A key sorts what it holds, but the order of a schema's fields changes a reply.
        ordered = [json.dumps(parameters[name]) for name in ("schema", "tools") if name in parameters]
        question = [prompt, parameters, *ordered]

        def log(reply: dict[str, Any], **outcome: Any) -> Call:
            request = {"model": self.name, "prompt": prompt, "parameters": parameters}
            call = Call.from_json(reply | request | outcome)
            if rehearse is None:
                self._history.append(call)
            for trace in scope.current().traces:
                trace.calls.append(call)
            return call

        if rehearse is not None:
            key = cache.key_of(self._identity, question)
            return log(rehearse(self, key, prompt, parameters))
        try:
            reply, source = self._remember(
                question, lambda: _dated(compute).to_json(), partial(self._reusable, prompt)
            )
        except Exception as error:
            log(Reply().to_json(), error=str(error))
            raise
        return log(reply, source=source)

    def _stored(self, key: str, prompt: Text) -> cache.Found | None:
        """The reply that a call with this key would be given in place of a new one."""
        found = cache.lookup(key) if self.cache else None
        return found if found and self._reusable(prompt, *found) else None

    def _reusable(self, prompt: Text, stored: dict[str, Any], source: Source) -> bool:
        reply = Reply.from_json(stored)
        if made := reply.completion:
            # An undated reply is of format 1, which took a thought for the text.
            has_thought = reply.made is None and thoughts.has_thought(made.text)
            if has_thought or made.finish_reason not in calls.FINISHES:
                return False
        return self._stands(reply, prompt, source)

    def _remember(
        self,
        question: object,
        compute: Callable[[], T],
        reusable: Callable[[T, Source], bool] = lambda *_: True,
    ) -> tuple[T, Source]:
        """The stored answer to `question`, or else a new one. Threads that ask alike wait for the first."""
        if not self.cache:
            return compute(), "live"
        key = cache.key_of(self._identity, question)
        with _in_flight_lock:
            lock = _in_flight.setdefault(key, threading.Lock())
        with scope.holding(lock):
            if (found := cache.lookup(key)) and reusable(*found):
                return found
            value = compute()
            # An estimate keeps facts about the model, but nothing about prompts that may never be sent.
            if (isinstance(question, str) or scope.current().rehearse is None) and reusable(value, "live"):
                cache.store(key, value)
            return value, "live"


def _dated(compute: Callable[[], Reply]) -> Reply:
    """A new reply with its date, and with its time unless the model knows that better."""
    started = time.perf_counter()
    reply = compute()
    seconds = round(reply.seconds or time.perf_counter() - started, 6)
    return replace(reply, seconds=seconds, made=datetime.now(UTC).isoformat(timespec="seconds"))


def _space_first(prompt: Text, continuations: list[str]) -> tuple[Text, list[str]]:
    """Move a prompt's last space onto the continuations, because tokens carry the space before a word.

    >>> _space_first("Label: ", ["yes", " no"])
    ('Label:', [' yes', ' no'])
    """
    if isinstance(prompt, list) and prompt[-1]["role"] != "assistant":
        return prompt, continuations
    end = prompt if isinstance(prompt, str) else prompt[-1]["content"]
    bare = end.rstrip(" ")
    if bare == end or not bare or bare[-1].isspace():  # spaces at the start of a line are indentation
        return prompt, continuations
    spaced = [text if text[0].isspace() else " " + text for text in continuations]
    return (
        bare if isinstance(prompt, str) else [*prompt[:-1], {"role": "assistant", "content": bare}]
    ), spaced
