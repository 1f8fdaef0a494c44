"""One step of reflection: a teacher reads where a prompt failed, and rewrites a part of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Literal, NamedTuple

from workbench import _html
from workbench._diff import text_diff
from workbench.evaluation.result import Result
from workbench.fields import BRACES, fill, found_in, is_name
from workbench.items import Row, cell_text, input_of, value_text
from workbench.models.base import Model
from workbench.prompts import Prompt, continued

Part = Literal["instruction", "system"]
TITLES: dict[Part, str] = {"instruction": "instruction", "system": "system message"}

REQUEST = (
    "A small language model follows this instruction:\n\n<instruction>{instruction}</instruction>\n\n"
    "It got these cases wrong.\n\n{failures}\n\n"
    "Write a better instruction, so that it gets such cases right. Say what the task is, the rule that the "
    "wanted answers follow, and the exact form of a reply. Keep what already works, and any name in braces. "
    "Do not quote the cases. Use at most 80 words, between <instruction> tags."
)
OPEN, CLOSE = "<instruction>", "</instruction>"
REWRITE_TOKENS, LONGEST_CASE = 400, 600
"""The room for a rewrite beyond the old text's, and the characters shown of an input or a reply."""


class Failure(NamedTuple):
    """`wanted` is empty where a row has no target, and `reason` where the metric gave none."""

    input: str
    said: str
    wanted: str
    reason: str

    def __str__(self) -> str:
        lines = zip(("Input", "Its reply", "Wanted", "Feedback"), self, strict=True)
        return "\n".join(f"{title}: {text}" for title, text in lines if text)


def failure(prompt: Prompt, row: Row, result: Result) -> Failure:
    shown = [f"{name}: {cell_text(row[name])}" for name in prompt.names if name in row]
    answer = result.answer
    reasons = [*result.objections, answer.why_none if answer else ""]
    steps = [f"It did: {'; '.join(step.action for step in answer.steps)}"] if answer and answer.steps else []
    parts = (
        "\n".join(shown) if shown[1:] else cell_text(input_of(row)),
        result.said or "(nothing)",
        value_text(row.get("target")),
        " ".join(filter(None, [*reasons, *steps])),
    )
    return Failure(*(text if len(text) <= LONGEST_CASE else f"{text[:LONGEST_CASE]}…" for text in parts))


def with_fields(new: str, old: str) -> str:
    """`new`, with just the fields of `old`. One that was lost comes back in its sentence.

    >>> with_fields("Be brief about {topic}.", "Answer in {language}. Be kind.")
    'Be brief about topic. Answer in {language}.'
    """
    wanted, own = _fields(old), {match[0] for match in BRACES.finditer(old)}

    def kept(match: re.Match[str]) -> str:
        name = (match["name"] or match["escaped"]).strip()
        if match[0] in own or not (name in wanted or is_name(name)):
            return match[0]
        return f"{{{name}}}" if name in wanted else name

    while (tidied := BRACES.sub(kept, new)) != new:  # braces may stand inside braces
        new = tidied
    for sentence in re.split(r"(?<=[.!?])\s+|\n", old):
        if _fields(sentence) - _fields(new):
            new = f"{new} {sentence.strip()}"
    return new


def _fields(text: str) -> set[str]:
    return {match["name"].strip() for match in found_in(text)}


def rewritten(
    teacher: Model, old: str, failures: Sequence[Failure], labels: Sequence[str], request: str, seed: int
) -> str | None:
    """The teacher's new text, or None if its reply is cut short, holds no words or changes nothing.

    It is told any `labels`. From a few failures alone, it would make up others.
    """
    allowed = [f"The model must choose among exactly these labels: {', '.join(labels)}."] if labels else []
    asked = fill(request, {"instruction": old, "failures": "\n\n".join([*map(str, failures), *allowed])})
    text = continued([{"role": "user", "content": asked}] if teacher.can("chat") else asked, OPEN, "\n\n")
    [reply] = teacher.generate(text, REWRITE_TOKENS + len(old) // 2, 0.7, CLOSE, seed=seed)
    new = reply.text.rpartition(OPEN)[2].partition(CLOSE)[0].strip()
    if reply.finish_reason != "stop" or not re.search(r"[^\W\d]{2}", new) or new == old.strip():
        return None
    return with_fields(new, old)


@dataclass(frozen=True, repr=False)
class Rewrite:
    """One `part` of a prompt, `before` and `after` the teacher read `failures`.

    `batch` holds the scores of both on the rows that those came from. One that did better there is kept,
    and has a `score` on other rows.
    """

    part: Part
    before: str
    after: str
    failures: tuple[Failure, ...]
    batch: tuple[float, float]
    score: float | None = None

    @property
    def kept(self) -> bool:
        return self.batch[1] > self.batch[0]

    @property
    def summary(self) -> str:
        rows = "Its own rows went from {:.2f} to {:.2f}".format(*self.batch)
        return f"{rows}." if self.score is None else f"{rows}, and it scores {self.score:.2f} on others."

    def __repr__(self) -> str:
        return f"Rewrite({shorten(self.after, 80)!r}. {self.summary})"

    def to_html(self, number: int = 1) -> str:
        """The change, beside the failures that led to it."""
        state = _html.say("pill good" if self.kept else "pill plain", "kept" if self.kept else "dropped")
        title = _html.say("target", f"Rewrite {number}, of the {TITLES[self.part]}")
        columns = [at for at in range(4) if any(each[at] for each in self.failures)]
        header = ("Input that failed", "Reply", "Wanted", "Feedback")
        cases = _html.table(
            [header[at] for at in columns], [[each[at] for at in columns] for each in self.failures]
        )
        return _html.div(
            "frame stack",
            _html.div("beside", title, state, _html.quiet(self.summary)),
            _html.div(
                "halves", _html.div("text", text_diff(self.before, self.after)), _html.div("block", cases)
            ),
        )

    def _repr_html_(self) -> str:
        return _html.card(self.to_html())


def rewrites_html(rewrites: Sequence[Rewrite]) -> str:
    return _html.div("stack", *(rewrite.to_html(number) for number, rewrite in enumerate(rewrites, 1)))
