"""What goes to a model and what comes back, as frozen records."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from workbench import _html
from workbench._arguments import check
from workbench.errors import Rejected, SetupError
from workbench.models.costs import price_text
from workbench.models.tool_use import turns
from workbench.models.tool_use.turns import ToolCall

Messages = list[dict[str, Any]]
Text = str | Messages
"""Raw text, or chat messages. A last message from the assistant is a prefill: the reply continues it."""
TextLike = str | Sequence[Mapping[str, Any]]

ROLES = ("system", "developer", "user", "assistant", "tool")
FINISHES = ("stop", "length", "tool_calls", "invalid")
"""The ends of a reply that is worth storing."""
MAX_CHARACTERS = 10_000_000
SOURCES = {"live": "live", "cache": "from the cache", "recording": "recorded reply"}


def checked(prompt: TextLike) -> Text:
    """A copy of `prompt` in plain types, or an error that says what a prompt is."""
    if not isinstance(prompt, str | list | tuple):
        raise SetupError(f"A prompt is text or a list of chat messages, not {type(prompt).__name__}.")
    if not prompt:
        raise SetupError("The prompt is empty. Give the model some text to continue.")
    if isinstance(prompt, str):
        return prompt
    for message in prompt:
        if not (
            isinstance(message, Mapping)
            and message.get("role") in ROLES
            and isinstance(content := message.get("content"), str | None)
            and (content is not None or message.get("tool_calls"))
        ):
            raise SetupError(
                f"{message!r:.80} is not a chat message. Write {{'role': 'user', 'content': 'some text'}}, "
                f"with a role from: {', '.join(ROLES)}."
            )
    return turns.checked(prompt)


def as_text(prompt: Text) -> str:
    """A prompt for reading.

    >>> print(as_text([{"role": "user", "content": "Hi"}]))
    [user]
    Hi
    """
    if isinstance(prompt, str):
        return prompt
    return "\n\n".join(f"[{message['role']}]\n{_said(message)}" for message in prompt)


def _said(message: dict[str, Any]) -> str:
    calls = ("{name}({arguments})".format(**call["function"]) for call in message.get("tool_calls", ()))
    return "\n".join(filter(None, [message["content"], *calls]))


def without_system(messages: Messages) -> Messages:
    """For a model that has no system turn: such a message opens the user's next turn.

    >>> without_system([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}])
    [{'role': 'user', 'content': 'Be brief.\\n\\nHi'}]
    """
    kept: Messages = []
    joins = False
    for message in messages:
        is_system = message["role"] in ("system", "developer")
        turn = message | {"role": "user"} if is_system else message
        if (joins or is_system) and kept and kept[-1]["role"] == turn["role"] == "user":
            turn = turn | {"content": "\n\n".join(filter(None, [kept.pop()["content"], turn["content"]]))}
        kept.append(turn)
        joins = is_system
    return kept


def most_tokens(prompt: Text, tools: Sequence[object] = ()) -> int:
    """An upper bound that needs no tokenizer: one token a byte, and room for a chat template's own text."""
    count = 1 if isinstance(prompt, str) else sum(1 + 2 * len(one.get("tool_calls", ())) for one in prompt)
    offered = len(json.dumps(tools)) + 256 if tools else 0
    return len(as_text(prompt).encode(errors="replace")) + 16 * count + 128 + offered


def cut(text: str, stop: Sequence[str]) -> tuple[str, bool]:
    """`text` up to its first stop string, and whether it had one.

    >>> cut("4. Next: 5", ["Next", "."])
    ('4', True)
    """
    ends = [text.index(marker) for marker in stop if marker in text]
    return text[: min(ends, default=len(text))], bool(ends)


@dataclass(frozen=True)
class Sampling:
    """How to draw one sample. `index` tells apart the samples of one prompt.

    `schema` is a checked JSON Schema, which the reply after any thought must fit. `tools` are on offer.
    """

    max_tokens: int = 64
    temperature: float = 0.0
    stop: tuple[str, ...] = ()
    seed: int = 0
    index: int = 0
    top_p: float | None = None
    top_k: int | None = None
    top_logprobs: int = 0
    schema: dict[str, Any] | None = None
    tools: tuple[dict[str, Any], ...] = ()

    def __post_init__(self) -> None:
        rules = {
            "max_tokens": (self.max_tokens >= 1, "1 or more"),
            "temperature": (0 <= self.temperature < float("inf"), "0 or more"),
            "stop": (all(isinstance(s, str) and s for s in self.stop), "texts that are not empty"),
            "top_p": (self.top_p is None or 0 < self.top_p <= 1, "above 0 and at most 1"),
            "top_k": (self.top_k is None or self.top_k >= 1, "1 or more"),
            "top_logprobs": (0 <= self.top_logprobs <= 20, "from 0 to 20"),
        }
        for name, (holds, rule) in rules.items():
            check(name, getattr(self, name), holds, rule)
        if self.schema is not None and self.stop:
            raise SetupError("A stop string could cut JSON in half. With schema=, leave out stop=.")
        if self.schema is not None and self.tools:
            raise SetupError(
                "A reply that must fit a schema cannot call a tool. "
                "Pass tools= until the model has its results, and then schema= in a last call."
            )

    def to_json(self) -> dict[str, Any]:
        """A call's parameters, as its cache key and a saved run hold them."""
        parameters = asdict(self) | {"stop": list(self.stop), "tools": list(self.tools) or None}
        unset = [name for name in ("schema", "tools") if parameters[name] is None]
        return {name: value for name, value in parameters.items() if name not in unset}


@dataclass(frozen=True, repr=False)
class Completion:
    """One sample. Its `finish_reason` is `stop` for a whole answer, and otherwise one of these:

    `tool_calls`: it asks for tools. `length`: it ran out of tokens. `refusal`: the model or a filter said no.
    `invalid`: it does not fit the schema, and `misfit` says where.

    If `top_logprobs` were asked for and given, they hold the likeliest choices at each of `tokens`.
    `thought` is the reasoning that came before the reply. It is no part of `text` or `tokens`.
    """

    text: str
    finish_reason: str = "stop"
    tokens: tuple[str, ...] = ()
    top_logprobs: tuple[dict[str, float], ...] = ()
    thought: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    misfit: str = ""

    @property
    def message(self) -> dict[str, Any]:
        """This reply as the next turn of a conversation, without its thought."""
        calls = {"tool_calls": [call.as_sent() for call in self.tool_calls]} if self.tool_calls else {}
        return {"role": "assistant", "content": self.text} | calls

    @property
    def ended_in_thought(self) -> bool:
        """Whether the reply ended before its thought did, so that `text` is empty."""
        answered = self.text.strip() or self.tool_calls or self.finish_reason == "refusal"
        return bool(self.thought) and not answered

    def json(self) -> Any:
        """The value of a reply that was made under a schema. One that does not fit raises `Rejected`."""
        reasons = {
            "invalid": f"it does not fit the schema: {self.misfit}",
            "length": "it was cut short. Raise "
            + ("reasoning_tokens" if self.ended_in_thought else "max_tokens"),
            "refusal": "the model refused",
            "tool_calls": "it asks for a tool",
        }
        if self.finish_reason in reasons:
            raise Rejected(f"The reply has no value, since {reasons[self.finish_reason]}.")
        try:
            return json.loads(self.text)
        except ValueError:
            raise Rejected(f"The reply {self.text!r:.60} is not JSON. Pass schema= to generate.") from None

    def __repr__(self) -> str:
        more = {"tool_calls": self.tool_calls, "misfit": self.misfit}
        shown = "".join(f", {name}={value!r}" for name, value in more.items() if value)
        return f"Completion(text={self.text!r}, finish_reason={self.finish_reason!r}{shown})"


@dataclass(frozen=True)
class Score:
    """How likely one continuation is. `logprob` is the sum of `token_logprobs`."""

    logprob: float
    token_logprobs: tuple[float, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Reply:
    """What a model gives for one call, and what the cache stores.

    `sent` is the prompt as the model received it, where that differs from the one given. `usd` is None
    where the price is unknown. `details` (precision, a server's fingerprint) never enter a cache key.
    `seconds` is the call's own time when it was first made, without queueing, `made` the UTC date and time
    of that, and `version` the hub's commit or the model that a server reported. Each may be unknown.
    """

    completion: Completion | None = None
    scores: tuple[Score, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usd: float | None = None
    sent: Text | None = None
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    made: str | None = None
    version: str | None = None

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        for name in ("tool_calls", "misfit") if self.completion else ():
            if not stored["completion"][name]:
                del stored["completion"][name]
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        fields = {**stored, "notes": tuple(stored["notes"])}
        fields["scores"] = tuple(Score(s["logprob"], tuple(s["token_logprobs"])) for s in stored["scores"])
        if made := stored["completion"]:
            lists = {name: tuple(made[name]) for name in ("tokens", "top_logprobs")}
            lists["tool_calls"] = tuple(ToolCall(**call) for call in made.get("tool_calls", ()))
            fields["completion"] = Completion(**made | lists)
        return cls(**fields)


@dataclass(frozen=True, kw_only=True, repr=False)
class Call(Reply):
    """One sample generated, or one prompt scored against its continuations: the request with its reply."""

    model: str
    prompt: Text
    parameters: dict[str, Any]
    source: Literal["live", "cache", "recording"] = "live"
    error: str | None = None

    @property
    def prompt_text(self) -> str:
        """The prompt exactly as sent."""
        return as_text(self.sent or self.prompt)

    @property
    def reply_text(self) -> str:
        """The text generated with any tool calls, the score of each continuation, or the error."""
        if self.error is not None:
            return self.error
        if made := self.completion:
            calls = (f"{call}  # {call.error}" if call.error else str(call) for call in made.tool_calls)
            return "\n".join(filter(None, [made.text, *calls]))
        pairs = zip(self.parameters["continuations"], self.scores, strict=True)
        return "\n".join(f"{score.logprob:8.3f}  {text!r}" for text, score in pairs)

    @property
    def asides(self) -> dict[str, str]:
        """What a view folds away, by its title: the tools on offer, the schema and the thought."""
        given = {name.title(): self.parameters.get(name) for name in ("tools", "schema")}
        texts = {
            title: json.dumps(part, indent=2, ensure_ascii=False) for title, part in given.items() if part
        }
        return texts | (
            {"Thought": self.completion.thought} if self.completion and self.completion.thought else {}
        )

    def __repr__(self) -> str:
        return f"Call({self.model}, {self.source}: …{self.prompt_text[-40:]!r} → {self.reply_text[:60]!r})"

    def to_html(self) -> str:
        facts = [
            self.model,
            SOURCES[self.source],
            f"{self.tokens:,} tokens",
            price_text(self.usd),
            *self.notes,
        ]
        if self.completion is not None:
            title = f"Exact reply (finish reason: {self.completion.finish_reason})"
        else:
            title = "Failed" if self.error is not None else "Log-probability of each continuation"
        return _html.div(
            "stack",
            _html.block(self.prompt_text, "Exact prompt", "sent"),
            *(_html.folded(name, _html.block(text)) for name, text in self.asides.items()),
            _html.block(self.reply_text, title),
            _html.quiet(" · ".join(facts)),
        )

    def _repr_html_(self) -> str:
        return _html.card(self.to_html())
