"""From all that a model wrote to its reply: the thought is set aside, and the rest ends at a stop string."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from workbench import thoughts
from workbench.models.calls import Completion, cut


def finished(written: Completion, stop: Sequence[str]) -> Completion:
    """A stop string counts only after the thought, and a thought that never ends leaves a cut reply.

    >>> finished(Completion("<think>Hm. So 4.</think> Four. More", "length"), ["."])
    Completion(text='Four', finish_reason='stop')
    >>> finished(Completion("<think>Hm."), ["."])
    Completion(text='', finish_reason='length')
    """
    thought, reply = thoughts.split_thought(written.text)
    text, stopped = cut(reply, stop)
    reason = written.finish_reason
    if reason in ("stop", "length"):
        reason = "length" if thoughts.is_thinking(written.text) else "stop" if stopped else reason
    made = replace(written, text=text, finish_reason=reason, thought=written.thought or thought)
    return with_own_tokens(made, reply) if reply != written.text else made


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


def so_far(written: str) -> str:
    """The reply in what a model is still writing: nothing while that is, or may become, a thought."""
    return "" if thoughts.may_open(written) else thoughts.split_thought(written)[1]
