"""How to word a request for one model. That is learnt from what its server refuses, never from its name."""

import json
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
from workbench.models.hosted import shapes, thinking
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
    thinking.TEMPLATE: "the server decides whether the model thinks",
    thinking.EFFORT: "the server decides whether the model thinks",
}
"""The parameters that can be left out, and what follows from that."""

_PART_OF = {"top_logprobs": "logprobs", "stream_options": "stream"}
_OUT_OF_RANGE = re.compile("(above|below) m|(less|greater) than|between|must be in|too large|at most")
_NUMBER = re.compile(r"(?<![\w.-])\d+(?![\w-]|\.\d)")
_CONTEXT = re.compile(
    r"(?:context|model) (?:length|size|window) (?:is |of |\()(?:only )?(\d+)", re.IGNORECASE
)
_NO_TOOLS = re.compile(
    r"support\w* (for )?(tool|function call)|(tool|function call).{0,40}(requires|not (supported|enabled))"
)
_NO_SYSTEM = re.compile(r"(system|developer) (role|instruction|message)s? (is |are )?not (supported|enabled)")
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
    tools: tuple[dict[str, Any], ...] = ()


class Dialect:
    def __init__(
        self, model: str, extra: dict[str, Any], prefill: Prefill, is_openai: bool, think: bool | None = None
    ) -> None:
        self._model, self.extra, self._prefill = model, extra, prefill
        self.switch = thinking.Switch(think, extra)
        self._has_system_turn = True
        self._instructed: dict[str, str] = {}
        """The schemas that the server does not hold a model to, each with the note that says so."""
        self._caps = CAPS[::-1] if is_openai else CAPS
        self._refused: frozenset[str] = frozenset()
        self._lock = threading.Lock()
        self._trial = threading.Lock()
        self._in_doubt = False
        self._most_logprobs = 20
        self._context: int | None = None
        self.reasons = bool(think)
        self.begins_in_thought = False
        """Whether the server's template writes the opening mark, so that only the closing one is seen."""

    def messages(self, prompt: Text) -> Messages:
        if isinstance(prompt, str):
            return [{"role": "user", "content": prompt}]
        *turns, last = prompt = prompt if self._has_system_turn else calls.without_system(prompt)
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
        wanted = _parameters(prompt, sampling, stream) | self.switch.parameters
        structure, instructed = self._structure(body["messages"], sampling)
        body |= structure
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
        return Request(body | self.extra, cap, repeat, roomy, room, notes + instructed, sampling.tools)

    def _structure(self, messages: Messages, sampling: Sampling) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The part of a request that gives its tools or its schema, and any note on that."""
        if sampling.schema is None and not sampling.tools:
            return {}, ()
        if both := sorted(self.extra.keys() & {"tools", "response_format"}):
            raise SetupError(
                f"extra= has {both[0]}, which schema= and tools= replace. Take it out of extra=."
            )
        if sampling.schema is None:
            return {"tools": list(sampling.tools)}, ()
        if note := self._instructed.get(json.dumps(sampling.schema)):
            return {"messages": shapes.instructed(messages, sampling.schema)}, (note,)
        return {"response_format": shapes.response_format(sampling.schema)}, ()

    def instruct(self, request: Request, failing: Literal["refuses", "ignores"]) -> None:
        """From now on, give this request's schema in words. Another schema may yet be taken."""
        schema = json.dumps(request.body["response_format"]["json_schema"]["schema"])
        self._instructed[schema] = (
            f"{self._model} {failing} the schema as response_format, so the prompt states it."
        )

    def lacks_switch(self, request: Request) -> bool:
        """Whether a new request would set the switch for thinking, which this one did not."""
        return bool(self.switch.parameters.keys() - self._refused - request.body.keys())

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
        if self._learn_system(fault, request):
            return True
        if (name := self._blamed(fault, request)) is None:
            return False
        if name == "response_format" and name not in self.extra:
            self.instruct(request, "refuses")
            return True
        if name == "tools" and request.tools:
            raise self.no_tools(fault.said) from None
        if name in ("logprobs", "top_logprobs") and self._lower_logprobs(fault, request):
            return True
        name = "logprobs" if name == "top_logprobs" and name not in self.extra else name
        bad_value = name in ("temperature", "top_p", *CAPS) and _OUT_OF_RANGE.search(fault.said)
        if bad_value or name in self.extra or name not in (*WITHOUT, self._caps[0]):
            refusal = f"{self._model} refuses {name}={request.body[name]!r} ({fault.said})."
            raise SetupError(f"{refusal} Change {self._setting(name)}.") from None
        self._leave_out(name)
        return True

    def no_tools(self, cause: str) -> SetupError:
        return SetupError(
            f"{self._model} does not take these tools ({cause}). Turn on the server's tool calling, "
            "choose a model that has it, or use wb.agents.react, which needs none."
        )

    def _blamed(self, fault: Fault, request: Request) -> str | None:
        """A refusal of a schema or of tools may quote them, and so seem to name another parameter."""
        named = fault.blames(name for name in request.body if name not in ("model", "messages"))
        if fault.kind != "rejected" or (named and fault.param):
            return named
        if "response_format" in request.body and shapes.OBJECTION.search(fault.said):
            return "response_format"
        if request.tools and _NO_TOOLS.search(fault.said.lower()):
            return "tools"
        switch = next((name for name in self.switch.parameters if name in request.body), None)
        return named or (switch if thinking.OBJECTION.search(fault.said) else None)

    def _learn_system(self, fault: Fault, request: Request) -> bool:
        had_one = any(turn["role"] in ("system", "developer") for turn in request.body["messages"])
        if refused := had_one and fault.kind == "rejected" and bool(_NO_SYSTEM.search(fault.said.lower())):
            self._has_system_turn = False
        return refused

    def _lower_logprobs(self, fault: Fault, request: Request) -> bool:
        """Whether the server names a lower limit on `top_logprobs`, which is kept to from then on."""
        asked = 0 if "top_logprobs" in self.extra else request.body.get("top_logprobs", 0)
        limits = [number for number in map(int, _NUMBER.findall(fault.said)) if 0 < number < asked]
        self._most_logprobs = min(self._most_logprobs, max(limits, default=self._most_logprobs))
        return bool(limits)

    def _setting(self, name: str) -> str:
        """The user's setting behind a parameter."""
        if name in self.extra:
            return "extra="
        if name in CAPS:
            return "max_tokens or reasoning_tokens="
        return name if name in WITHOUT else "prefill="

    def _leave_out(self, name: str) -> None:
        with self._lock:
            is_new = name not in self._refused
            self._refused |= {name}
            self._in_doubt |= is_new
            if is_new and name in self.switch.parameters:
                self.reasons = False  # until it is seen to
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
