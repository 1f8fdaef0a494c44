"""From all that a model wrote to its reply: thought and tool calls are set aside, and the rest checked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from workbench import thoughts
from workbench.errors import ModelError
from workbench.models import cache, schemas
from workbench.models.calls import Completion, Reply, Sampling, Text, cut
from workbench.models.tool_use import offers, written
from workbench.models.tool_use.turns import ToolCall

ENDLESS = "The reply ended inside its thought, with no answer. Raise reasoning_tokens, or turn thinking off."
CUT_CALL = "The call was cut short. Raise max_tokens."


def read(reply: Reply, prompt: Text, sampling: Sampling) -> Reply:
    """`reply` as `generate` gives it, whatever kind of model made it."""
    made = reply.completion
    assert made is not None
    if made.finish_reason not in ("stop", "length", "refusal"):
        raise ModelError(f"The reply ended unfinished, with the reason {made.finish_reason!r}. Run again.")
    if not made.thought and thoughts.has_thought(made.text):
        made = finished(made, sampling.stop)
    if sampling.tools or made.tool_calls:
        made = _with_calls(made, prompt, sampling)
    if sampling.schema is not None:
        made = held_to(sampling.schema, made)
    notes = [ENDLESS] if made.ended_in_thought else []
    if made.misfit:
        notes.append(f"The reply does not fit the schema: {made.misfit}.")
    if made.tool_calls and not sampling.tools:
        names = ", ".join(call.name for call in made.tool_calls)
        notes.append(f"The model called {names}, though tools= offered none. Nothing was run.")
    return replace(reply, completion=made, notes=(*reply.notes, *notes))


def held_to(schema: schemas.Schema, made: Completion) -> Completion:
    """A whole reply that fits keeps only its JSON. One that does not is `invalid`, and keeps all its text."""
    if made.finish_reason != "stop" or made.tool_calls:
        return made
    if (text := schemas.json_in(made.text)) is None:
        return replace(made, finish_reason="invalid", misfit="it is not JSON")
    if misfit := schemas.misfit(schemas.loads(text), schema):
        return replace(made, finish_reason="invalid", misfit=misfit)
    return made if text == made.text else replace(made, text=text, tokens=(), top_logprobs=())


def _with_calls(made: Completion, prompt: Text, sampling: Sampling) -> Completion:
    """Calls are taken from the text unless a server has done that. Each is checked, and has an id."""
    offered = offers.parameters_by_name(sampling.tools)
    text, calls = (made.text, list(made.tool_calls)) if made.tool_calls else written.split(made.text, offered)
    if not calls:
        return made
    if made.finish_reason == "length" and calls[-1].error:
        calls[-1] = replace(calls[-1], error=CUT_CALL)
    checked = (
        # An id is the same on every run, so that the next turn is cached too.
        replace(call, id=call.id or cache.key_of(prompt, at)[:9], error=call.error or fault(call, offered))
        for at, call in enumerate(calls)
    )
    reason = "tool_calls" if made.finish_reason == "stop" else made.finish_reason
    return Completion(text, reason, thought=made.thought, tool_calls=tuple(checked))


def fault(call: ToolCall, offered: written.Offered) -> str | None:
    """Worded so that it can go back to the model as the call's result."""
    if call.name not in offered:
        others = f"The tools are: {', '.join(offered)}." if offered else "No tool was offered."
        return f"There is no tool {call.name!r}. {others}"
    misfit = schemas.misfit(call.arguments, offered[call.name])
    return misfit and f"The arguments do not fit {call.name}: {misfit}."


class Stream:
    """Passes on a reply's pieces, but for any that may belong to a tool call. `end` gives what is left."""

    def __init__(self, on_text: Callable[[str], None], has_tools: bool) -> None:
        self._on_text, self._has_tools = on_text, has_tools
        self._written = self._shown = ""

    def add(self, piece: str) -> None:
        self._written += piece
        self._show(written.before_any_call(self._written) if self._has_tools else self._written)

    def end(self, text: str) -> None:
        if text.startswith(self._shown):
            self._show(text)

    def _show(self, text: str) -> None:
        if len(text) > len(self._shown):
            piece, self._shown = text[len(self._shown) :], text
            self._on_text(piece)


def finished(whole: Completion, stop: Sequence[str]) -> Completion:
    """A stop string counts only after the thought, and a thought that never ends leaves a cut reply.

    >>> finished(Completion("<think>Hm. So 4.</think> Four. More", "length"), ["."])
    Completion(text='Four', finish_reason='stop')
    >>> finished(Completion("<think>Hm."), ["."])
    Completion(text='', finish_reason='length')
    """
    thought, reply = thoughts.split_thought(whole.text)
    text, stopped = cut(reply, stop)
    reason = whole.finish_reason
    if reason in ("stop", "length"):
        reason = "length" if thoughts.is_thinking(whole.text) else "stop" if stopped else reason
    made = replace(whole, text=text, finish_reason=reason, thought=whole.thought or thought)
    return with_own_tokens(made, reply) if reply != whole.text else made


def with_own_tokens(made: Completion, ending: str) -> Completion:
    """`made` with only the tokens of its text. That is the start of `ending`, which the tokens end with."""
    start = "".join(made.tokens).rfind(ending)
    if start < 0 or not made.text:
        return replace(made, tokens=(), top_logprobs=())
    spans = enumerate(zip(made.tokens, accumulate(map(len, made.tokens)), strict=True))
    own = [at for at, (token, end) in spans if end > start and end - len(token) < start + len(made.text)]
    return replace(
        made,
        tokens=tuple(made.tokens[at] for at in own),
        top_logprobs=tuple(made.top_logprobs[at] for at in own if at < len(made.top_logprobs)),
    )


def so_far(text: str) -> str:
    """The reply in what a model is still writing: nothing while that is, or may become, a thought."""
    return "" if thoughts.may_open(text) else thoughts.split_thought(text)[1]
