"""`OpenAIModel`: a model behind OpenAI, or behind any server that speaks its protocol."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from workbench.errors import PromptTooLong, Rejected, SetupError
from workbench.models import calls, scope
from workbench.models.base import Ability, Model, Source
from workbench.models.calls import Messages, Reply, Sampling, Text, TextLike
from workbench.models.hosted import cuts, prices, scoring, versions
from workbench.models.hosted.arguments import check, checked_extra, is_price
from workbench.models.hosted.blame import Blame
from workbench.models.hosted.connection import Connection
from workbench.models.hosted.cuts import DROPPED
from workbench.models.hosted.dialect import Dialect, Prefill
from workbench.models.hosted.endpoint import Endpoint, hide
from workbench.models.hosted.faults import Fault
from workbench.models.hosted.prices import Usage
from workbench.models.hosted.replies import ChatReader

if TYPE_CHECKING:
    from openai import OpenAI

T = TypeVar("T")

ESTIMATED = "The server gave no token counts, so these are estimates."


class OpenAIModel(Model):
    """The model `name` at OpenAI, or at the `base_url` of vLLM, Ollama, llama-server or LM Studio.

    `extra` is added to each chat request, and `client` stands in for `base_url` and `api_key`. `price` is
    (input, output) in dollars per million tokens. A model seen to reason gets `reasoning_tokens` beyond
    `max_tokens`. `prefill` says how a last assistant message is sent: as an "instruction", which any server
    takes, as that "message" (llama-server), or with the flags of "vllm".
    """

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        extra: Mapping[str, Any] | None = None,
        client: "OpenAI | None" = None,
        cache: bool = True,
        concurrency: int = 32,
        retries: int = 4,
        timeout: float = 120,
        context: int | None = None,
        price: tuple[float, float] | None = None,
        reasoning_tokens: int = 8192,
        prefill: Prefill = "instruction",
    ) -> None:
        super().__init__(name, cache=cache)
        check("name", name, isinstance(name, str) and bool(name.strip()), "the name of a model")
        check("concurrency", concurrency, concurrency >= 1, "1 or more")
        check("retries", retries, retries >= 0, "0 or more")
        check("timeout", timeout, timeout > 0, "above 0")
        check("context", context, context is None or context >= 1, "1 or more")
        check("price", price, price is None or is_price(price), "(input, output) per million tokens")
        check("reasoning_tokens", reasoning_tokens, reasoning_tokens >= 0, "0 or more")
        check("prefill", prefill, prefill in get_args(Prefill), f"one of {get_args(Prefill)}")
        self.concurrency = concurrency
        self._context, self._price, self._reasoning_tokens = context, price, reasoning_tokens
        self._extra, self._prefill = checked_extra(extra or {}), prefill
        self._endpoint = Endpoint(base_url, api_key, client)
        self._dialect = Dialect(name, self._extra, prefill, self._endpoint.is_openai)
        self._connection = Connection(self._endpoint, self._usd, retries, timeout)
        self._blame = Blame(self._control)
        self._held: cuts.Loaded | None = None
        self._slots = threading.Semaphore(concurrency)
        self._probing = threading.Lock()
        self._probe_error: SetupError | None = None
        self._scores: bool | None = False if self._endpoint.is_openai else None

    def __repr__(self) -> str:
        where = "" if self._endpoint.is_openai else f", base_url={self.base_url!r}"
        return f"OpenAIModel({self.name!r}{where})"

    @property
    def base_url(self) -> str:
        """The server's address, without any login, query or part of its path that could be a key."""
        return self._endpoint.address

    @property
    def base_url_is_whole(self) -> bool:
        """Whether `base_url` leaves nothing out, so that it can be passed to a new model."""
        return self._endpoint.is_whole

    @property
    def context(self) -> int | None:
        return self._context

    @property
    def _identity(self) -> dict[str, Any]:
        return {
            "hosted": self.name,
            "endpoint": self._endpoint.identity,
            "extra": self._extra,
            "prefill": self._prefill,
            "reasoning_tokens": self._reasoning_tokens,
        }

    def origin(self) -> dict[str, Any]:
        return {
            "kind": type(self).__name__,
            "name": self.name,
            **self._endpoint.origin(self._extra),
            "prefill": self._prefill,
            "context": self.context,
            "reasoning_tokens": self._reasoning_tokens,
            "price": self._price,
            "cache": self.cache,
        }

    def _remember(
        self,
        question: object,
        compute: Callable[[], T],
        reusable: Callable[[T, Source], bool] = lambda *_: True,
    ) -> tuple[T, Source]:
        with self._connection.together():
            return super()._remember(question, compute, reusable)

    def _stands(self, reply: Reply, prompt: Text, source: Source) -> bool:
        if made := reply.completion:
            # Format 1 kept answers to cut prompts, and replies whose room went to uncounted reasoning.
            crowded_out = made.finish_reason == "length" and len(made.text) < reply.completion_tokens
            if not made.text.strip() or (
                reply.made is None and (crowded_out or DROPPED in reply.notes or cuts.filled_ollama(reply))
            ):
                return False
        return source == "live" or not versions.is_replaced(self._identity, reply.version)

    def _version(self, reported: str) -> str | None:
        """The model that a live reply names. Ollama only repeats our name, so its digest is added."""
        digest = f"@{self._held.digest[:12]}" if self._held and self._held.digest else ""
        if not (version := hide(reported, self._endpoint.keys) + digest):
            return None
        if self.cache:
            versions.note(self._identity, version)
        return version

    def render(self, prompt: TextLike) -> Text:
        """The messages that `generate` will send. This makes no call."""
        return self._dialect.messages(calls.checked(prompt))

    def can(self, ability: Ability) -> bool:
        """Whether a server can `score` is found by one small request, whose answer is cached."""
        if ability == "chat":
            return True
        earlier = self._probe_error
        with self._connection.holding(self._probing):
            if self._scores is not None:
                return self._scores
            if self._probe_error and self._probe_error is not earlier:  # it failed while this thread waited
                raise SetupError(self._probe_error.args[0])
            try:
                self._scores = self._remember("can score", self._probe)[0]
            except SetupError as error:
                self._probe_error = error
                raise
            return self._scores

    def _usd(self, usage: Usage) -> float | None:
        return prices.usd(usage, self.name, self.base_url, self._price)

    def _billed(self, counts: Sequence[Usage | None], estimate: Usage) -> Reply:
        used = [count or estimate for count in counts]
        costs = [cost for usage in used if (cost := self._usd(usage)) is not None]
        return Reply(
            prompt_tokens=sum(usage.prompt for usage in used),
            completion_tokens=sum(usage.completion for usage in used),
            usd=sum(costs) if costs else None,
            notes=() if all(counts) else (ESTIMATED,),
        )

    def _generate(self, prompt: Text, sampling: Sampling) -> Reply:
        messages = self._dialect.messages(prompt)
        size, room = self.count_tokens(messages), self._reasoning_tokens
        if self.context is not None:
            room = min(room, self.context - size - sampling.max_tokens)
        if room < 0:
            raise PromptTooLong(
                f"The prompt has about {size:,} tokens, which with max_tokens={sampling.max_tokens} passes "
                f"the context of {self.context:,}. Shorten the prompt, or lower max_tokens."
            )
        paid: list[Usage | None] = []
        with self._connection.holding(self._slots):
            reader = self._dialect.in_turn(lambda: self._attempt(prompt, sampling, room, paid))
            dropped = self._check_whole(messages, reader)
        completion = reader.completion()
        refused = (f"The server gave no answer ({reader.finish}).",) if reader.reason == "refusal" else ()
        reader.show(completion.text)
        bill = self._billed(paid, Usage(size, len(reader.content.encode(errors="replace")) // 4))
        sent = {name: value for name, value in reader.request.body.items() if name != "messages"}
        return replace(
            bill,
            completion=completion,
            sent=None if messages == prompt else messages,
            notes=(*reader.request.notes, *bill.notes, *dropped, *map(self._endpoint.redact, refused)),
            seconds=reader.seconds,
            version=self._version(reader.model),
            details={
                "parameters": sent,
                "system_fingerprint": hide(reader.fingerprint, self._endpoint.keys) or None,
            },
        )

    def _check_whole(self, messages: Messages, reader: ChatReader) -> tuple[str, ...]:
        """Raise if the server cut the prompt, and give a note if it may have."""
        is_ollama, used = reader.fingerprint == cuts.OLLAMA, reader.usage
        if is_ollama:
            self._held = cuts.loaded(self._connection, self.name) or self._held
        if used is None:
            return ()
        if not (self._held and self._held.context):
            return cuts.check_count(
                messages, used.prompt, self.context is not None and not is_ollama, self.base_url
            )
        try:
            cuts.check_ollama(self._connection, self.name, self._held.context, messages, used)
        except Fault as fault:
            raise fault.explained(self.name, self._endpoint) from None
        return ()

    def _attempt(
        self, prompt: Text, sampling: Sampling, room: int, paid: list[Usage | None]
    ) -> ChatReader | None:
        """One reply, or None if the request must be worded anew. What it used is added to `paid`."""
        on_text = scope.current().on_text
        request = self._dialect.request(prompt, sampling, room, stream=on_text is not None)
        reader = ChatReader(request, sampling.stop, self._endpoint, on_text, self._dialect.begins_in_thought)
        try:
            self._send(reader)
        except Fault as fault:
            if fault.kind == "filtered":
                reader.finish, reader.usage = f"content_filter, {fault.cause}", Usage()
            elif (less := self._dialect.less_room(fault, request)) is not None:
                return self._attempt(prompt, sampling, less, paid)
            elif self._dialect.learn(fault, request):
                return None
            else:
                raise self._blame.placed(fault).explained(self.name, self._endpoint) from None
        self._blame.answered()
        paid.append(reader.usage)
        self._dialect.begins_in_thought |= reader.began_in_thought
        if reader.reasoned and not request.roomy:
            self._dialect.reasons = True
            made = reader.completion()
            if not reader.shown and (made.finish_reason == "length" or not made.text):
                return None
        return reader

    def _send(self, reader: ChatReader) -> None:
        request = reader.request
        extra = len(json.dumps(self._extra))  # tools and schemas count as prompt
        worst = Usage(calls.most_tokens(request.body["messages"]) + extra, request.cap)
        reader.seconds = self._connection.send("/chat/completions", request.body, worst, reader)

    def _control(self) -> None:
        """A request with nothing in it to object to."""
        request = self._dialect.request("Hello", Sampling(16), self._reasoning_tokens, stream=False)
        self._send(ChatReader(request, (), self._endpoint))

    def _echo(self, prompt: str, continuations: Sequence[str]) -> scoring.EchoReader:
        reader = scoring.EchoReader()
        worst = Usage(sum(calls.most_tokens(prompt + text) for text in continuations), len(continuations))
        body = scoring.request(self.name, prompt, continuations)
        with self._connection.holding(self._slots):
            reader.seconds = self._connection.send("/completions", body, worst, reader)
        return reader

    def _probe(self) -> bool:
        prompt, continuations = scoring.PROBE
        try:
            return self._echo(prompt, continuations).scores(continuations) is not None
        except Fault as fault:
            if fault.kind in ("rejected", "path", "responses", "forbidden", "filtered"):
                return False
            error = fault.explained(self.name, self._endpoint)
            if isinstance(error, SetupError):
                raise error from None
            raise SetupError(
                f"Cannot learn whether {self.name} can score. {error} "
                "To classify without scores, pass method='text' or method='top_logprobs'."
            ) from None

    def _score(self, prompt: Text, continuations: Sequence[str]) -> Reply:
        if not isinstance(prompt, str):
            raise SetupError(
                f"{self.name} can score raw text only, because its server keeps the chat template to itself. "
                'Pass a string, or use wb.Prompt(..., format="raw").'
            )
        try:
            reader = self._echo(prompt, continuations)
        except Fault as fault:
            raise self._blame.placed(fault).explained(self.name, self._endpoint) from None
        self._blame.answered()
        if (scores := reader.scores(continuations)) is None:
            raise Rejected(
                f"{self.base_url} did not give the log-probabilities of every continuation. "
                "Try continuations in plain letters, or score with wb.LocalModel."
            )
        estimate = Usage(sum(self.count_tokens(prompt + text) for text in continuations), len(continuations))
        return replace(
            self._billed([reader.usage], estimate),
            scores=scores,
            seconds=reader.seconds,
            version=self._version(reader.model),
        )
