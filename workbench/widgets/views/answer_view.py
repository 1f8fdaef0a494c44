"""One answer: streamed as it comes, then with its label probabilities and the calls behind it."""

import time
from collections.abc import Mapping

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.models import Call
from workbench.widgets.core.parts import count, div, say, styled
from workbench.widgets.core.wording import Worded

REDRAW_SECONDS = 0.05
SOURCES = {"live": "live", "cache": "from the cache", "recording": "recorded reply"}
REASONS = {"truncated": "the reply hit its token limit", "unparsed": "the reply could not be read"}


def probability_bars(probs: Mapping[str, float], target: str | None = None, most: int = 6) -> str:
    """HTML bars for the `most` likely labels, and for `target` wherever it ranks."""
    ranked = sorted(probs, key=lambda label: -probs[label])
    shown = [label for place, label in enumerate(ranked) if place < most or label == target]

    def bar(label: str) -> str:
        fill = f'<div style="width:{100 * probs[label]:.1f}%"></div>'
        name = say("name target", f"{label} ✓") if label == target else say("name", label)
        return (
            name
            + div("bar best" if label == ranked[0] else "bar", fill)
            + say("share", f"{probs[label]:.0%}")
        )

    hidden = len(ranked) - len(shown)
    return div("bars", *map(bar, shown)) + (say("quiet", count(hidden, "more label")) if hidden else "")


class AnswerView(Worded, w.HTML):  # type: ignore[misc]
    """With `calls`, it also shows each exact prompt and reply, and with `working` any rationale.

    `answer` is the one on show.
    """

    def __init__(self, calls: bool = False, working: bool = False) -> None:
        super().__init__()
        styled(self, "answer")
        self._calls, self._working = calls, working
        self.clear()

    def clear(self, hint: str = "") -> None:
        self.answer: wb.Answer | None = None
        self._streamed, self._drawn = "", 0.0
        self.value = say("quiet", hint) if hint else ""

    def stream(self, piece: str) -> None:
        """Add generated text. It fits `wb.job(on_text=...)`."""
        self._streamed += piece
        if time.monotonic() - self._drawn > REDRAW_SECONDS:
            self.flush()

    def flush(self) -> None:
        self._drawn = time.monotonic()
        self.value = say("text reply", self._streamed) if self._streamed else ""

    def show(self, answer: wb.Answer, target: str | None = None) -> None:
        self.answer = answer
        parts = [self._outcome(answer, target), say("quiet", facts(answer))]
        if self._working and answer.rationale and answer.status == "ok":
            parts.insert(0, div("sent", say("text", answer.rationale)))
        parts += [say("warning", self.reword(note)) for note in answer.notes]
        if answer.status == "ok" and answer.error:
            parts.append(say("error", self.reword(answer.error)))
        if self._calls:
            parts += map(_call, answer.calls)
        self.value = div("stack", *parts)

    def _outcome(self, answer: wb.Answer, target: str | None) -> str:
        if answer.probs:
            return probability_bars(answer.probs, target)
        if answer.status == "ok":
            return say("text reply", answer.value)
        if answer.error:
            return say("error", self.reword(f"Failed: {answer.error}"))
        said = say("text reply", answer.calls[-1].reply_text) if answer.calls and not self._calls else ""
        step = " Raise max_tokens to give it room." if answer.status == "truncated" else ""
        reason = f"No answer: {REASONS.get(answer.status, answer.status)}.{step}"
        return said + say("warning", self.reword(reason))


def facts(answer: wb.Answer) -> str:
    """How an answer was reached, and whether its replies are live, cached or recorded."""
    sources = dict.fromkeys(SOURCES[call.source] for call in answer.calls)
    method = [f"by {answer.method}"] if answer.method else []
    return " · ".join([*method, count(answer.tokens, "token"), *sources])


def _call(call: Call) -> str:
    if call.completion is not None:
        title = f"Exact reply (finish reason: {call.completion.finish_reason})"
    else:
        title = "Error" if call.error is not None else "Log-probability of each label"
    prompt = div("sent", div("text", _html.text(call.prompt_text)))
    return div("", say("label", "Exact prompt"), prompt) + div(
        "", say("label", title), say("text", call.reply_text)
    )
