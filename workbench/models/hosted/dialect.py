"""How to word a request for one model. That is learnt from what its server refuses, never from its name."""

import re
import sys
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from workbench.errors import SetupError
from workbench.models import cache, calls, scope
from workbench.models.calls import Messages, Sampling, Text
from workbench.models.hosted.faults import Fault

T = TypeVar("T")
Prefill = Literal["instruction", "message", "vllm"]

CONTINUE = "Your reply has already begun with the text below. Write only what comes next.\n\n"
CAPS = ("max_tokens", "max_completion_tokens")
RESERVED = ("model", "messages", "prompt", "n", "best_of", "stream", "stream_options", *CAPS)
MAX_STOPS = 4

WITHOUT = {
    "temperature": "the server's own temperature applies",
    "top_p": "the server's own top_p applies",
    "top_k": "the server's own top_k applies",
    "seed": "a new sample cannot be repeated",
    "stop": "the text is cut after it arrives",
    "logprobs": "there are no log-probabilities",
    "stream": "the text arrives in one piece",
    "stream_options": "a streamed reply may lack token counts",
}
"""The parameters that can be left out, and what follows from that."""

_PART_OF = {"top_logprobs": "logprobs", "stream_options": "stream"}
_OUT_OF_RANGE = re.compile("(above|below) m|(less|greater) than|between|must be in|too large|at most")
_NUMBER = re.compile(r"(?<![\w.-])\d+(?![\w-]|\.\d)")
_CONTEXT = re.compile(
    r"(?:context|model) (?:length|size|window) (?:is |of |\()(?:only )?(\d+)", re.IGNORECASE
)
LEAST_ROOM = 256


@dataclass(frozen=True)
class Request:
    """`repeat` is a prefill that the reply may start with. `roomy` says that it has `room` to reason."""

    body: dict[str, Any]
    cap: int
    repeat: str
    roomy: bool
    room: int
    notes: tuple[str, ...]


class Dialect:
    def __init__(self, model: str, extra: dict[str, Any], prefill: Prefill, is_openai: bool) -> None:
        self._model, self._extra, self._prefill = model, extra, prefill
        self._caps = CAPS[::-1] if is_openai else CAPS
        self._refused: frozenset[str] = frozenset()
        self._lock = threading.Lock()
        self._trial = threading.Lock()
        self._in_doubt = False
        self._most_logprobs = 20
        self._context: int | None = None
        self.reasons = False
        self.begins_in_thought = False
        """Whether the server's template writes the opening mark, so that only the closing one is seen."""

    def messages(self, prompt: Text) -> Messages:
        if isinstance(prompt, str):
            return [{"role": "user", "content": prompt}]
        *turns, last = prompt
        if last["role"] == "assistant" and turns and not last["content"]:
            return turns
        if last["role"] != "assistant" or self._prefill != "instruction":
            return prompt
        asked = turns.pop()["content"] + "\n\n" if turns and turns[-1]["role"] == "user" else ""
        return [*turns, {"role": "user", "content": asked + CONTINUE + last["content"]}]

    def request(self, prompt: Text, sampling: Sampling, room: int, stream: bool) -> Request:
        """`room` is what a model that reasons gets beyond `max_tokens`."""
        refused, roomy = self._refused, self.reasons
        body: dict[str, Any] = {"model": self._model, "messages": self.messages(prompt)}
        begun = (
            prompt[-1]["content"] if isinstance(prompt, list) and prompt[-1]["role"] == "assistant" else ""
        )
        repeat = begun if self._prefill == "instruction" else ""
        if begun and self._prefill == "vllm":
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        wanted = _parameters(prompt, sampling, stream)
        if sampling.top_logprobs:
            wanted["top_logprobs"] = min(sampling.top_logprobs, self._most_logprobs)
        room = min(room, self._room_left(body["messages"], sampling.max_tokens)) if roomy else 0
        # A server would also stop inside the reasoning, or inside a repeated prefill.
        if not roomy and (stops := [stop for stop in sampling.stop if stop not in repeat]):
            wanted["stop"] = stops[:MAX_STOPS]
        body |= {name: value for name, value in wanted.items() if not {name, _PART_OF.get(name)} & refused}
        cap = sampling.max_tokens + (len(repeat.encode(errors="replace")) + 2) // 3 + room
        body[self._caps[self._caps[0] in refused]] = cap
        notes = tuple(self._left_out(name) for name in wanted if name in refused)
        return Request(body | self._extra, cap, repeat, roomy, room, notes)

    def _room_left(self, messages: Messages, max_tokens: int) -> int:
        """What the context that the server named should leave, at a cautious three bytes a token."""
        if self._context is None:
            return sys.maxsize
        return max(0, self._context - max_tokens - calls.most_tokens(messages) // 3)

    def less_room(self, fault: Fault, request: Request) -> int | None:
        """The room to try next, if the room to reason may be what did not fit the context."""
        if fault.kind != "context" or not request.room:
            return None
        if named := _CONTEXT.search(fault.said):
            self._context = int(named[1])
            if (left := self._room_left(request.body["messages"], request.cap - request.room)) < request.room:
                return left
        return request.room // 2 if request.room > LEAST_ROOM else 0

    def _left_out(self, name: str) -> str:
        return f"{self._model} refuses {name}, so it is left out: {WITHOUT[name]}."

    def in_turn(self, attempt: Callable[[], T | None]) -> T:
        """Repeat `attempt` until it gives a result.

        After a refusal one thread goes ahead alone, so that the others do not pay for the next refusal too.
        """
        while True:
            if self._in_doubt:
                with scope.holding(self._trial):
                    if self._in_doubt:
                        return self._go_ahead(attempt)
            if (result := attempt()) is not None:
                return result

    def _go_ahead(self, attempt: Callable[[], T | None]) -> T:
        try:
            while (result := attempt()) is None:
                pass
            return result
        finally:
            self._in_doubt = False

    def learn(self, fault: Fault, request: Request) -> bool:
        """Whether the next request will avoid what this one was refused for."""
        if fault.kind == "rejected" and "higher max_tokens" in fault.said and not request.roomy:
            self.reasons = True
            return True
        name = fault.blames(name for name in request.body if name not in ("model", "messages"))
        if name is None:
            return False
        if name in ("logprobs", "top_logprobs") and self._lower_logprobs(fault, request):
            return True
        name = "logprobs" if name == "top_logprobs" and name not in self._extra else name
        bad_value = name in ("temperature", "top_p", *CAPS) and _OUT_OF_RANGE.search(fault.said)
        if bad_value or name in self._extra or name not in (*WITHOUT, self._caps[0]):
            refusal = f"{self._model} refuses {name}={request.body[name]!r} ({fault.said})."
            raise SetupError(f"{refusal} Change {self._setting(name)}.") from None
        self._leave_out(name)
        return True

    def _lower_logprobs(self, fault: Fault, request: Request) -> bool:
        """Whether the server names a lower limit on `top_logprobs`, which is kept to from then on."""
        asked = 0 if "top_logprobs" in self._extra else request.body.get("top_logprobs", 0)
        limits = [number for number in map(int, _NUMBER.findall(fault.said)) if 0 < number < asked]
        self._most_logprobs = min(self._most_logprobs, max(limits, default=self._most_logprobs))
        return bool(limits)

    def _setting(self, name: str) -> str:
        """The user's setting behind a parameter."""
        if name in self._extra:
            return "extra="
        if name in CAPS:
            return "max_tokens or reasoning_tokens="
        return name if name in WITHOUT else "prefill="

    def _leave_out(self, name: str) -> None:
        with self._lock:
            is_new = name not in self._refused
            self._refused |= {name}
            self._in_doubt |= is_new
        if is_new and name in WITHOUT:
            warnings.warn(self._left_out(name), stacklevel=2)


def _parameters(prompt: Text, sampling: Sampling, stream: bool) -> dict[str, Any]:
    seed = (int(cache.key_of(sampling.seed, prompt), 16) + sampling.index) % 2**31
    wanted = {
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "top_k": sampling.top_k,
        "seed": seed,
    }
    parameters: dict[str, Any] = {name: value for name, value in wanted.items() if value is not None}
    if sampling.top_logprobs:
        parameters |= {"logprobs": True, "top_logprobs": sampling.top_logprobs}
    if stream:
        parameters |= {"stream": True, "stream_options": {"include_usage": True}}
    return parameters
