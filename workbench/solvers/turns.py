"""Where a reply ends, and the one further call that an unclear reply gets."""

from collections.abc import Sequence

from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Completion, Text, as_text
from workbench.solvers.base import Answer, Status

REPLY_TOKENS = 256
"""Room for a short answer, with what a chat model writes before and after it."""
FOLLOW_UP_TOKENS = 64
ALONE = "Reply with your final answer alone, and no other words."
ASKED_AGAIN = "The reply was unclear, so the model was asked for its answer alone."
REFUSED = "The model refused."


def is_turn(model: Model, text: Text) -> bool:
    """Whether the reply to `text` is a chat turn of its own. A server makes one of raw text too."""
    sent = model.render(text) if isinstance(text, str) else text
    return not isinstance(sent, str) and sent[-1]["role"] != "assistant"


def stops_for(model: Model, text: Text, stops: Sequence[str]) -> tuple[str, ...]:
    """`stops`, where the model continues a text. A chat turn ends by itself, and is never cut."""
    return () if is_turn(model, text) else tuple(stops)


def no_answer(reply: Completion) -> Answer:
    """What a reply amounts to that was cut short or refused."""
    status: Status = "truncated" if reply.finish_reason == "length" else "unparsed"
    return Answer(status=status, notes=(REFUSED,) if reply.finish_reason == "refusal" else ())


def follow_up(model: Model, asked: Text, reply: str, request: str = ALONE) -> str:
    """The answer alone, from a model that gave `reply` to `asked`. It is empty if the model gives none."""
    text: Text
    if model.can("chat"):
        turns = [{"role": "user", "content": asked}] if isinstance(asked, str) else asked
        if turns[-1]["role"] == "assistant":  # the reply went on from a prefill
            turns, reply = turns[:-1], turns[-1]["content"] + reply
        text = [*turns, {"role": "assistant", "content": reply}, {"role": "user", "content": request}]
    else:
        text = f"{as_text(asked)}{reply.rstrip()}\n{request}\nAnswer:"
    if not reply.strip() or not model.fits(text, FOLLOW_UP_TOKENS):
        return ""
    scope.note(ASKED_AGAIN)
    with scope.changed(sample=None, on_text=None):  # only the first reply is left to chance
        [said] = model.generate(text, FOLLOW_UP_TOKENS, stop=stops_for(model, text, ["\n"]))
    return said.text if said.finish_reason == "stop" else ""
