"""A prompt: system message, instruction, demonstrations and the item, as raw text or as chat turns."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, NamedTuple

import pandas as pd

from workbench import _html
from workbench._arguments import check_choice
from workbench.errors import PromptTooLong, SetupError
from workbench.items import Item, Row, as_item, cell_text, gives_answer_away, rows_of
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Text, as_text

Form = Literal["chat", "raw"]

# A field is a name in braces, and {{name}} is the text {name}. Other braces, as in JSON, are plain text.
_BRACES = re.compile(r"\{\{(?P<escaped>[^{}\n\"]+)\}\}|\{(?P<name>[^{}\n]+)\}")
_NAME = re.compile(r"[^\W\d][\w -]*")


def fill(template: str, fields: Item) -> str:
    """Put in each field once: braces inside a value stay as they are.

    >>> fill('{input} -> {"ok": 1} {{input}}', {"input": "{target}"})
    '{target} -> {"ok": 1} {input}'
    """

    def put(match: re.Match[str]) -> str:
        name = match["escaped"] or match["name"]
        if name not in fields and not _NAME.fullmatch(name.strip()):
            return match[0]
        if match["escaped"]:
            return "{" + name + "}"
        if name not in fields:
            raise SetupError(
                f"The prompt uses {{{name}}}, but the fields here are: {', '.join(fields)}. "
                f"Correct the name, or write {{{{{name}}}}} to keep the braces as text."
            )
        return cell_text(fields[name])

    return _BRACES.sub(put, template)


def literal(text: str) -> str:
    """`text`, written so that `fill` gives it back: for a model's words that become part of a prompt.

    >>> literal('Use {input} or {"ok": 1}')
    'Use {{input}} or {"ok": 1}'
    """
    return re.sub(r"\{([^{}\n]+)\}", lambda m: f"{{{m[0]}}}" if _NAME.fullmatch(m[1].strip()) else m[0], text)


def _both_spellings(name: str) -> str:
    double, single = "{{" + name + "}}", "{" + name + "}"
    return f"{double} is sent as plain text. To put in the column {name!r}, write {single}."


def _fields(template: str) -> list[re.Match[str]]:
    """The braces that can name a column. Those that open with a quote are a JSON sample."""
    named = (match for match in _BRACES.finditer(template) if match["name"])
    return [match for match in named if not match["name"].lstrip().startswith(('"', "'"))]


class Request(NamedTuple):
    """A prompt that is ready for the model, and how many demonstrations it shows."""

    text: Text
    shots: int

    def continued(self, words: str, gap: str = "") -> "Request":
        return Request(continued(self.text, words, gap), self.shots)


@dataclass(frozen=True, repr=False)
class Preview:
    """What would be sent for one item. `tokens` is None without a model."""

    sent: Text
    form: Form
    shots: int
    tokens: int | None = None
    exact: bool = True
    notes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return as_text(self.sent)

    @property
    def summary(self) -> str:
        parts = [
            "chat turns" if self.form == "chat" else "raw text",
            "1 shot" if self.shots == 1 else f"{self.shots} shots",
        ]
        if self.tokens is not None:
            parts.append(f"{self.tokens:,} tokens" + ("" if self.exact else " (an estimate)"))
        return " · ".join(parts)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Preview({self.summary})"

    def _repr_html_(self) -> str:
        return _html.card(_html.block(self.text, self.summary), *map(_html.line, self.notes))


@dataclass(frozen=True)
class Prompt:
    """`template` lays out one example. The item gets the part before `{target}`; a demonstration, all.

    Any column can be a field, in the instruction and the system message too. With `format="auto"`, a chat
    model gets turns when it generates and raw text when it scores. `separator` parts the raw examples.

    >>> print(Prompt("Q: {input}\\nA: {target}", instruction="Add.").render("1 + 1"))
    Add.
    <BLANKLINE>
    Q: 1 + 1
    A:
    """

    template: str = "{input}\n{target}"
    instruction: str = ""
    _: KW_ONLY
    system: str = ""
    format: Literal["auto", "chat", "raw"] = "auto"
    separator: str = "\n\n"

    def __post_init__(self) -> None:
        for part in ("template", "instruction", "system", "separator"):
            if not isinstance(value := getattr(self, part), str):
                raise SetupError(f'{part}={value!r:.60} is not text. Pass a string, or "" for none.')
        check_choice("format", self.format, ("auto", "chat", "raw"))
        if not _fields(self._question) and (doubled := self._doubled):
            raise SetupError(f"The template never shows the model an item. {_both_spellings(doubled[0])}")
        if not _fields(self._question):
            raise SetupError(
                f"The template {self.template!r:.80} never shows the model an item. "
                "Put {input}, or another column's name in braces, before {target}."
            )

    def _split(self) -> tuple[str, str]:
        for match in _fields(self.template):
            if gives_answer_away(match["name"]):
                return self.template[: match.start()], self.template[match.start() :]
        gap = "" if self.template[-1:].isspace() else " " if self.template.endswith(":") else "\n"
        return self.template + gap, "{target}"

    @property
    def _question(self) -> str:
        return self._split()[0]

    @property
    def _doubled(self) -> list[str]:
        """The names in double braces, but for those that the prompt also uses as fields."""
        found = list(_BRACES.finditer("\n".join([self.template, self.instruction, self.system])))
        used = {match["name"] for match in found}
        names = (match["escaped"].strip() for match in found if match["escaped"])
        return [name for name in dict.fromkeys(names) if name not in used]

    def _warn_of_doubled(self, fields: Item) -> None:
        """Other tools write a field as `{{name}}`, so a column in double braces is likely meant as one."""
        for name in self._doubled:
            if name in fields or name == "target":
                scope.note(_both_spellings(name))
                warnings.warn(_both_spellings(name), stacklevel=1)

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns of an item that the template shows."""
        return tuple(dict.fromkeys(match["name"] for match in _fields(self._question)))

    @property
    def reply_template(self) -> str:
        """The part of the template that the model is meant to write."""
        return self._split()[1]

    @property
    def reasons_first(self) -> bool:
        """Whether the model is meant to write a rationale before its answer."""
        return self.reply_template.startswith("{rationale}") and "{target}" in self.reply_template

    def reply(self, row: Item) -> str:
        """That part of a demonstration."""
        return fill(self.reply_template, row)

    @property
    def gap(self) -> str:
        """The spaces before the answer in raw text. They are sent with the answer, as tokens expect."""
        return self._question[len(self._question.rstrip(" ")) :]

    def stops(self, form: Form) -> tuple[str, ...]:
        """Strings that show that a model which continues a text has gone on to invent another example."""
        opening = self.template[: _fields(self.template)[0].start()].strip()
        markers = ["\n" + opening] if opening else []
        return (*markers, self.separator) if form == "raw" and self.separator.strip(" ") else tuple(markers)

    def form(self, model: Model | None, scoring: bool = False) -> Form:
        if self.format != "auto":
            return self.format
        return "chat" if model is not None and not scoring and model.can("chat") else "raw"

    def render(
        self, item: "str | Item", demos: pd.DataFrame | Sequence[Row] = (), form: Form | None = None
    ) -> Text:
        """The prompt for `item`, after exactly these demonstrations."""
        fields, (question, answer) = as_item(item), self._split()
        self._warn_of_doubled(fields)
        system, instruction = fill(self.system, fields), fill(self.instruction, fields)
        rows = rows_of(demos) if isinstance(demos, pd.DataFrame) else demos
        asked = [fill(question.rstrip(" "), row) for row in (*rows, fields)]
        replies = [fill(answer, row) for row in rows]
        if (form or self.form(None)) == "raw":
            shots = [text + self.gap + reply for text, reply in zip(asked, replies, strict=False)]
            examples = self.separator.join([*shots, asked[-1]])
            return "\n\n".join(filter(None, [system, instruction, examples]))
        asked[0] = "\n\n".join(filter(None, [instruction, asked[0]]))
        messages = [{"role": "system", "content": system}] if system else []
        for text, reply in zip(asked, [*replies, None], strict=True):
            messages.append({"role": "user", "content": text.rstrip("\n")})
            if reply is not None:
                messages.append({"role": "assistant", "content": reply})
        return messages

    def fit(self, model: Model, item: "str | Item", demos: Sequence[Row], form: Form, room: int) -> Request:
        """The prompt for `item`, with as many of the last demonstrations as leave `room` tokens."""
        return fitted(model, lambda shown: self.render(item, shown, form), demos, room)

    def preview(self, item: "str | Item") -> Preview:
        """The prompt alone for `item`. A solver's preview adds demonstrations and the chat template."""
        return Preview(self.render(item), self.form(None), shots=0)

    def edit(self, **changes: Any) -> "Prompt":
        """A copy with some parts changed."""
        return replace(self, **changes)


def fitted(model: Model, render: Callable[[Sequence[Row]], Text], demos: Sequence[Row], room: int) -> Request:
    """What `render` makes of as many of the last `demos` as leave `room` tokens of the context."""

    def with_last(shots: int) -> Text:
        return render(demos[len(demos) - shots :])

    if model.fits(whole := render(demos), room):
        return Request(whole, len(demos))
    if not model.fits(bare := with_last(0), room):
        limit = "what a model takes" if model.context is None else f"{model.name}'s {model.context:,} tokens"
        raise PromptTooLong(
            f"Even without demonstrations, the prompt ({len(as_text(bare)):,} characters) and {room} tokens "
            f"for the reply are more than {limit}. "
            "Shorten the input or the instruction, lower max_tokens, or use a model with more context."
        )
    shots = _largest(lambda count: model.fits(with_last(count), room), below=len(demos))
    scope.note(f"Dropped the first {len(demos) - shots} of {len(demos)} demonstrations to fit the context.")
    return Request(with_last(shots), shots)


def _largest(holds: Callable[[int], bool], below: int) -> int:
    """The largest count for which `holds`, given that it does for 0. Doubling keeps long tables cheap."""
    low, high = 0, 1
    while high < below and holds(high):
        low, high = high, high * 2
    high = min(high, below)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def continued(prompt: Text, words: str, gap: str = "") -> Text:
    """`prompt`, with the model's reply begun for it."""
    if not words:
        return prompt
    return (
        prompt + gap + words
        if isinstance(prompt, str)
        else [*prompt, {"role": "assistant", "content": words}]
    )
