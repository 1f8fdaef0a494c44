"""Reading a chat completion. A whole response is read as a stream of one chunk, so the two cannot differ."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from workbench import thoughts
from workbench.models import calls, reading
from workbench.models.calls import Completion
from workbench.models.hosted.dialect import Request
from workbench.models.hosted.endpoint import Endpoint, hide
from workbench.models.hosted.faults import Fault, from_body
from workbench.models.hosted.prices import Usage
from workbench.models.hosted.tool_calls import Gathered
from workbench.models.tool_use.turns import ToolCall
from workbench.models.tool_use.written import UNREADABLE

NOT_IN_TOP = -9999.0
BAD_CALL = ".*(malformed_function_call|unexpected_tool_call).*"
"""How Gemini ends a reply whose tool call it could not read."""
FINISHES = {
    "stop": f"stop(_sequence)?|eos(_token)?|end_turn|completed?|tool_(calls|use)|function_call|{BAD_CALL}",
    "length": "length|max_tokens|model_length",
    "refusal": ".*(filter|refusal|safety|recitation|prohibited|blocklist|sensitive|guardrail).*",
}
"""What servers call each way to end. A reply that ends in any other is unfinished."""
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""What reading raises where JSON has another shape than the protocol's."""


class ChatReader:
    """Gathers one reply, and passes `on_text` each piece once it is sure to be part of the final text.

    `in_thought` says that this model's replies have begun inside a thought, with no opening mark.
    """

    def __init__(
        self,
        request: Request,
        stop: Sequence[str],
        endpoint: Endpoint,
        on_text: Callable[[str], None] | None = None,
        in_thought: bool = False,
    ) -> None:
        self.request, self._stop, self._on_text, self._in_thought = request, stop, on_text, in_thought
        self._endpoint, self._keys = endpoint, endpoint.keys
        self.seconds = 0.0
        self.shown = ""
        self._reset()

    def _reset(self) -> None:
        self.usage: Usage | None = None
        self.fingerprint = self.model = self.content = self.refusal = self.finish = self._reasoning = ""
        self._steps: list[tuple[str, dict[str, float]]] = []
        self._calls = Gathered()

    def read(self, parts: Iterator[dict[str, Any]]) -> None:
        self._reset()
        try:
            for part in parts:
                self._add(part)
                if self._on_text and not self.finish:
                    self.show(self._settled())
            if not self.finish:
                raise Fault("transient", "the reply was empty or unfinished")
            if self.reason is None:
                said = self._endpoint.redact(self.finish)
                raise Fault("transient", f"the reply ended unfinished, with the reason {said!r:.80}")
        except Fault as fault:
            if self.shown:  # a second attempt could not take back what was shown
                raise Fault("broken", f"the stream broke off: {fault.said}") from None
            raise

    def _add(self, part: dict[str, Any]) -> None:
        self.usage = Usage.read(part.get("usage")) or self.usage
        self.fingerprint = str(part.get("system_fingerprint") or self.fingerprint)
        self.model = str(part.get("model") or self.model)
        had_thought = bool(self.shown) and thoughts.has_thought(self.content)
        try:
            for choice in (part.get("choices") or [])[:1]:
                if choice.get("error"):
                    raise from_body(choice["error"], 0, self._endpoint)
                message = choice.get("delta") or choice.get("message") or {}
                self.content += _text(message.get("content"))
                self.refusal += _text(message.get("refusal"))
                self._reasoning += _reasoning(message)
                self._steps += _steps(choice.get("logprobs"))
                whole = bool(message) and "delta" not in choice
                self._calls.add(message, whole)
                ended = whole and bool(self.content or self.refusal or message.get("tool_calls"))
                self.finish = str(choice.get("finish_reason") or self.finish or ("stop" if ended else ""))
        except MALFORMED:
            raise Fault("transient", "the reply was not a chat completion") from None
        if self.shown and not had_thought and thoughts.has_thought(self.content):
            self.shown = ""  # only its closing mark told that it was a thought

    @property
    def reason(self) -> str | None:
        """The finish reason in our words, or None if it is not known to be an end."""
        known = (ours for ours, theirs in FINISHES.items() if re.fullmatch(theirs, self.finish.lower()))
        return next(known, None)

    @property
    def reasoned(self) -> bool:
        counted = self.usage is not None and self.usage.reasoning > 0
        return counted or bool(self._reasoning) or thoughts.has_thought(self.content)

    @property
    def began_in_thought(self) -> bool:
        opened = self.content.lstrip().startswith(tuple(opening for opening, _ in thoughts.MARKS))
        return thoughts.has_thought(self.content) and not opened

    @property
    def _still_thinking(self) -> bool:
        """Such a model may also answer with no thought, but only an end of its own shows that."""
        unmarked = self._in_thought and self.reason != "stop" and not thoughts.has_thought(self.content)
        return unmarked or thoughts.is_thinking(self.content)

    def _settled(self) -> str:
        """The text so far, less whatever a later chunk could still take away."""
        answer = reading.so_far(self.content)
        if self._still_thinking or self.request.repeat.strip().startswith(answer.lstrip()):
            return ""
        if self.reasoned and not self.request.roomy:  # this attempt may yet be made again
            return ""
        text = hide(_hold_back(_after(self.request.repeat, answer), self._keys), self._keys)
        text = text.rstrip("\N{REPLACEMENT CHARACTER}")  # the next chunk may hold its other half
        return min(calls.cut(text, self._stop)[0], _hold_back(text, self._stop), key=len)

    def show(self, text: str) -> None:
        if self._on_text and len(text) > len(self.shown):
            piece, self.shown = text[len(self.shown) :], text
            self._on_text(piece)

    def completion(self) -> Completion:
        thought, answer = thoughts.split_thought(self.content)
        if self._still_thinking:
            thought, answer = thought or answer, ""
        thought, repeat = hide(self._reasoning.strip() or thought, self._keys), self.request.repeat
        rest = _after(repeat, answer)
        text, stopped = calls.cut(hide(rest, self._keys), self._stop)
        if self.refusal or self.reason == "refusal":
            return Completion(text or hide(self.refusal, self._keys), "refusal", thought=thought)
        is_cut = self.reason == "length" and not stopped
        if self._still_thinking or (
            self.reason == "length" and repeat.strip().startswith(answer.lstrip()) and repeat
        ):
            return Completion("", "length", thought=thought)
        if tool_calls := self._tool_calls(text):
            return Completion(text, "length" if is_cut else "stop", thought=thought, tool_calls=tool_calls)
        has_tops = hide(rest, self._keys) == rest and any(top for _, top in self._steps)
        tokens, tops = zip(*self._steps, strict=True) if has_tops else ((), ())
        made = Completion(text, "length" if is_cut else "stop", tokens, tops, thought)
        return reading.with_own_tokens(
            made, rest if self.reasoned or rest != self.content else "".join(tokens)
        )

    def _tool_calls(self, text: str) -> tuple[ToolCall, ...]:
        """A call that the server speaks of but does not send is one that could not be read."""
        finish = self.finish.lower()
        is_lost = re.fullmatch(BAD_CALL, finish) or (finish == "tool_calls" and not text.strip())
        return self._calls.calls(self._keys) or ((ToolCall("", error=UNREADABLE),) if is_lost else ())


def _reasoning(message: dict[str, Any]) -> str:
    """A thought in a field of its own, or among the parts of the content."""
    content = message.get("content")
    parts = [part.get("thinking") for part in content] if isinstance(content, list) else []
    said = message.get("reasoning") or message.get("reasoning_content") or ""
    return str(said) + "".join(map(_text, parts))


def _text(content: Any) -> Any:
    """Content is text, null, or a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _steps(logprobs: Any) -> list[tuple[str, dict[str, float]]]:
    """Each token with its likeliest rivals. Log-probabilities in another shape count as none."""
    try:
        return [(str(step["token"]), _top(step.get("top_logprobs") or [])) for step in logprobs["content"]]
    except MALFORMED:
        return []


def _top(entries: list[dict[str, Any]]) -> dict[str, float]:
    """Likeliest first. Of two tokens that read alike, the likelier stays."""
    top: dict[str, float] = {}
    known = [entry for entry in entries if entry["logprob"] is not None and entry["logprob"] > NOT_IN_TOP]
    for entry in sorted(known, key=lambda entry: -entry["logprob"]):
        top.setdefault(str(entry["token"]), float(entry["logprob"]))
    return top


def _after(prefill: str, text: str) -> str:
    """`text` without a `prefill` that it repeats.

    >>> _after("Label:", "Label: yes"), _after("Label: ", "Label: yes"), _after("Label:", "yes")
    (' yes', 'yes', 'yes')
    """
    lead = prefill.strip()
    if not lead or not text.lstrip().startswith(lead):
        return text
    rest = text.lstrip()[len(lead) :]
    return rest.lstrip() if prefill[-1].isspace() else rest


def _hold_back(text: str, markers: Sequence[str]) -> str:
    """`text` without an end that could grow into one of `markers`, or is one.

    >>> _hold_back("4. Ne", ["Next"])
    '4. '
    """
    sizes = (n for marker in markers for n in range(1, len(marker) + 1) if text.endswith(marker[:n]))
    return text[: len(text) - max(sizes, default=0)]
