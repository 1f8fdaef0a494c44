"""One answer: streamed as it comes, then with its label probabilities and the calls behind it."""

import time

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.widgets.core.parts import div, say, styled
from workbench.widgets.core.wording import Worded

REDRAW_SECONDS = 0.05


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
        worked = self._working and answer.rationale and answer.status == "ok"
        working = _html.block(answer.rationale, classes="sent") if worked else ""
        calls = [call.to_html() for call in answer.calls] if self._calls else []
        thoughts = [] if self._calls else _thoughts(answer)  # a call's view has its own
        self.value = div("stack", *thoughts, working, answer.to_html(target, self.reword), *calls)


def _thoughts(answer: wb.Answer) -> list[str]:
    thoughts = (call.completion.thought for call in answer.calls if call.completion)
    return [_html.folded("Thought", _html.block(thought)) for thought in thoughts if thought]
