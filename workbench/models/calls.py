"""What goes to a model and what comes back, as frozen records."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from workbench import _html
from workbench.errors import SetupError
from workbench.models.costs import price_text

Messages = list[dict[str, str]]
Text = str | Messages
"""Raw text, or chat messages. A last message from the assistant is a prefill: the reply continues it."""
TextLike = str | Sequence[Mapping[str, str]]

ROLES = ("system", "developer", "user", "assistant")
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
            and isinstance(message.get("content"), str)
        ):
            raise SetupError(
                f"{message!r:.80} is not a chat message. Write {{'role': 'user', 'content': 'some text'}}, "
                f"with a role from: {', '.join(ROLES)}."
            )
    return [{"role": message["role"], "content": message["content"]} for message in prompt]


def as_text(prompt: Text) -> str:
    """A prompt for reading.

    >>> print(as_text([{"role": "user", "content": "Hi"}]))
    [user]
    Hi
    """
    if isinstance(prompt, str):
        return prompt
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in prompt)


def most_tokens(prompt: Text) -> int:
    """An upper bound that needs no tokenizer: one token a byte, and room for a chat template's own text."""
    turns = 1 if isinstance(prompt, str) else len(prompt)
    return len(as_text(prompt).encode(errors="replace")) + 16 * turns + 128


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

    `schema` is a checked JSON Schema, which the reply after any thought must fit.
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
            if not holds:
                raise SetupError(f"{name}={getattr(self, name)!r} is not valid: it must be {rule}.")

    def to_json(self) -> dict[str, Any]:
        """A call's parameters, as its cache key and a saved run hold them."""
        parameters = asdict(self) | {"stop": list(self.stop)}
        if self.schema is None:
            del parameters["schema"]
        return parameters


@dataclass(frozen=True)
class Completion:
    """One sample. `finish_reason` is `stop`, `length` (cut short by `max_tokens`) or `refusal`.

    If `top_logprobs` were asked for and given, they hold the likeliest choices at each of `tokens`.
    `thought` is the reasoning that came before the reply. It is no part of `text` or `tokens`.
    """

    text: str
    finish_reason: str = "stop"
    tokens: tuple[str, ...] = field(default=(), repr=False)
    top_logprobs: tuple[dict[str, float], ...] = field(default=(), repr=False)
    thought: str = field(default="", repr=False)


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
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        fields = {**stored, "notes": tuple(stored["notes"])}
        fields["scores"] = tuple(Score(s["logprob"], tuple(s["token_logprobs"])) for s in stored["scores"])
        if made := stored["completion"]:
            fields["completion"] = Completion(
                **made | {"tokens": tuple(made["tokens"]), "top_logprobs": tuple(made["top_logprobs"])}
            )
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
        """The text generated, the score of each continuation, or the error."""
        if self.error is not None:
            return self.error
        if self.completion is not None:
            return self.completion.text
        pairs = zip(self.parameters["continuations"], self.scores, strict=True)
        return "\n".join(f"{score.logprob:8.3f}  {text!r}" for text, score in pairs)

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
        thought = self.completion.thought if self.completion else ""
        return _html.div(
            "stack",
            _html.block(self.prompt_text, "Exact prompt", "sent"),
            _html.folded("Thought", _html.block(thought)) if thought else "",
            _html.block(self.reply_text, title),
            _html.quiet(" · ".join(facts)),
        )

    def _repr_html_(self) -> str:
        return _html.card(self.to_html())
