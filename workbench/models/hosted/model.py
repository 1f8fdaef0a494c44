"""`OpenAIModel`: a model behind OpenAI, or behind any server that speaks its protocol."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from workbench._arguments import check
from workbench.errors import PromptTooLong, Rejected, SetupError
from workbench.models import calls
from workbench.models.base import Ability, Model, Source
from workbench.models.calls import Completion, Reply, Sampling, Text, TextLike
from workbench.models.hosted import cuts, prices, scoring, thinking, versions
from workbench.models.hosted.arguments import checked_extra, is_price
from workbench.models.hosted.chat import Chat
from workbench.models.hosted.connection import Connection
from workbench.models.hosted.cuts import DROPPED
from workbench.models.hosted.dialect import Dialect, Prefill
from workbench.models.hosted.endpoint import Endpoint, hide
from workbench.models.hosted.faults import Fault
from workbench.models.hosted.prices import Usage
from workbench.models.tool_use.offers import ToolLike

if TYPE_CHECKING:
    from openai import OpenAI

T = TypeVar("T")

ESTIMATED = "The server gave no token counts, so these are estimates."


class OpenAIModel(Model):
    """The model `name` at OpenAI, or at the `base_url` of vLLM, Ollama, llama-server or LM Studio.

    - `base_url`: it usually ends in `/v1`. The default is `OPENAI_BASE_URL`, or else OpenAI.
    - `client`: your own `openai.OpenAI` or `AzureOpenAI`, in place of `base_url` and `api_key`.
    - `extra`: added to each chat request. If the server refuses it, that is an error.
    - `concurrency`: the most requests open at once.
    - `retries`, `timeout`: further attempts, and the seconds to wait for a reply or its next piece.
    - `context`: prompts are fitted to this many tokens, at an estimated four bytes each, so leave a margin.
    - `price`: (input, output) in dollars per million tokens. A known provider's is looked up.
    - `think`: by default, off where a server's chat template has the switch, and else up to the provider.
    - `reasoning_tokens`: room beyond `max_tokens`, for a model that is seen to reason.
    - `prefill`: how a last assistant message is sent. Any server takes an "instruction" to continue it.
      llama-server takes the "message" itself, and "vllm" adds that server's flags.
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
        think: bool | None = None,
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
        check("think", think, think is None or isinstance(think, bool), "True or False")
        self.concurrency = concurrency
        self._context, self._price, self._reasoning_tokens = context, price, reasoning_tokens
        self._extra, self._prefill, self._think = checked_extra(extra or {}), prefill, think
        self._endpoint = Endpoint(base_url, api_key, client)
        self._dialect = Dialect(name, self._extra, prefill, self._endpoint.is_openai, think)
        self._connection = Connection(self._endpoint, self._usd, retries, timeout)
        self._chat = Chat(
            name, self._endpoint, self._connection, self._dialect, reasoning_tokens, context is not None
        )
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
        } | ({} if self._think is None else {"think": self._think})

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
        } | ({} if self._think is None else {"think": self._think})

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
            is_blank = not (made.text.strip() or made.tool_calls)
            if is_blank or (reply.made is None and self._is_outdated(reply, made)):
                return False
        return source == "live" or not versions.is_replaced(self._identity, reply.version)

    def _is_outdated(self, reply: Reply, made: Completion) -> bool:
        """Format 1 kept answers to cut prompts, lost tool calls, and let a server's template think unseen."""
        if DROPPED in reply.notes or cuts.filled_ollama(reply) or "tools" in self._extra:
            return True
        if made.finish_reason == "length" and len(made.text) < reply.completion_tokens:
            return True  # its room went to reasoning
        is_own = self.base_url.startswith("http://") or reply.details.get("system_fingerprint") == cuts.OLLAMA
        sent = reply.details.get("parameters", {})
        had_room = 0 < self._reasoning_tokens < sent.get("max_tokens", 0)
        thought = had_room or reply.completion_tokens > len(made.text.encode(errors="replace")) + cuts.SLACK
        return is_own and thought and not self._extra.keys() & set(thinking.OWN_SETTINGS)

    def _version(self, reported: str) -> str | None:
        """The model that a live reply names. Ollama only repeats our name, so its digest is added."""
        held = self._chat.held
        digest = f"@{held.digest[:12]}" if held and held.digest else ""
        if not (version := hide(reported, self._endpoint.keys) + digest):
            return None
        if self.cache:
            versions.note(self._identity, version)
        return version

    def render(self, prompt: TextLike, tools: Sequence[ToolLike] = ()) -> Text:
        """The messages that `generate` will send. Tools go beside them. This makes no call."""
        return self._dialect.messages(calls.checked(prompt))

    def can(self, ability: Ability) -> bool:
        """Whether a server can `score` is found by one small request, whose answer is cached."""
        if ability != "score":
            return True  # a server that takes no tools says so at the first call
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
        size, room = self.count_tokens(messages, sampling.tools), self._reasoning_tokens
        if self.context is not None:
            room = min(room, self.context - size - sampling.max_tokens)
        if room < 0:
            raise PromptTooLong(
                f"The prompt has about {size:,} tokens, which with max_tokens={sampling.max_tokens} passes "
                f"the context of {self.context:,}. Shorten the prompt, or lower max_tokens."
            )
        with self._connection.holding(self._slots):
            reader, tally = self._chat.reply(prompt, sampling, room)
        completion, body = reader.completion(), reader.request.body
        if reader.reason == "refusal":
            tally.notes.append(self._endpoint.redact(f"The server gave no answer ({reader.finish})."))
        reader.show(completion.text)
        bill = self._billed(tally.paid, Usage(size, len(reader.content.encode(errors="replace")) // 4))
        unheeded = self._dialect.switch.notes(reader.reasoned)
        given = ("messages", "tools")  # the call itself holds these
        return replace(
            bill,
            completion=completion,
            sent=None if body["messages"] == prompt else body["messages"],
            notes=tuple(dict.fromkeys((*reader.request.notes, *unheeded, *bill.notes, *tally.notes))),
            seconds=tally.seconds,
            version=self._version(reader.model),
            details={
                "parameters": {name: value for name, value in body.items() if name not in given},
                "system_fingerprint": hide(reader.fingerprint, self._endpoint.keys) or None,
            },
        )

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
            raise self._chat.explained(fault) from None
        self._chat.answered()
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
