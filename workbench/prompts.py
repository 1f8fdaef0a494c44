"""A prompt: system message, instruction, demonstrations and the item, as raw text or as chat turns."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import pandas as pd

from workbench import _html
from workbench._arguments import check_choice
from workbench.conversations import HISTORY, Turn, as_messages, earlier, is_conversation, transcript, turns_of
from workbench.errors import PromptTooLong, SetupError
from workbench.fields import BRACES, fill, found_in, from_doubled, is_name, swapped
from workbench.items import Item, Row, as_item, gives_answer_away, rows_of
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Text, as_text

Form = Literal["chat", "raw"]

_SYSTEM = ("system", "developer")


def _both_spellings(name: str) -> str:
    double, single = "{{" + name + "}}", "{" + name + "}"
    return f"{double} is sent as plain text. To put in the column {name!r}, write {single}."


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
        return _html.card(_html.block(self.text, self.summary, "sent"), *map(_html.line, self.notes))


@dataclass(frozen=True)
class Prompt:
    """`template` lays out one example. The item gets the part before `{target}`; a demonstration, all.

    Any column can be a field, in the instruction and the system message too. With `format="auto"`, a chat
    model gets turns when it generates and raw text when it scores. `separator` parts the raw examples.
    Fixed `turns` follow the system message, and `prefill` begins the reply: see `from_messages`.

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
    format: Literal["auto", "chat", "raw", "messages"] = "auto"
    separator: str = "\n\n"
    turns: tuple[Turn, ...] = field(default=(), repr=False)
    prefill: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        for part in ("template", "instruction", "system", "separator", "prefill"):
            if not isinstance(value := getattr(self, part), str):
                raise SetupError(f'{part}={value!r:.60} is not text. Pass a string, or "" for none.')
        check_choice("format", self.format, ("auto", "chat", "raw", "messages"))
        object.__setattr__(self, "turns", tuple(turns_of(as_messages(self.turns), "turns=")))
        if self.is_verbatim and self.names:
            return  # a production prompt may have all its fields in the system message
        if not found_in(self._question) and (doubled := self._doubled):
            raise SetupError(f"The template never shows the model an item. {_both_spellings(doubled[0])}")
        if not found_in(self._question):
            raise SetupError(
                f"The template {self.template!r:.80} never shows the model an item. "
                "Put {input}, or another column's name in braces, before {target}."
            )

    def _split(self) -> tuple[str, str]:
        for match in found_in(self.template):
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
        found = [] if self.is_verbatim else list(BRACES.finditer(self.text))
        used = {match["name"] for match in found}
        names = (match["escaped"].strip() for match in found if match["escaped"])
        return [name for name in dict.fromkeys(names) if name not in used]

    def _warn_of_doubled(self, fields: Item) -> None:
        """Other tools write a field as `{{name}}`, so a column in double braces is likely meant as one."""
        for name in self._doubled:
            if name in fields or name == "target":
                scope.note(_both_spellings(name))
                warnings.warn(_both_spellings(name), stacklevel=1)

    def _check_doubled(self, fields: Item) -> None:
        """A production prompt's author wrote `{{name}}`, so its error must too."""
        for name in self.names if self.is_verbatim else ():
            if is_name(name) and name not in fields:
                raise SetupError(
                    f"The prompt uses {{{{{name}}}}}, but the fields here are: {', '.join(fields)}. "
                    "Add that column, or correct the name."
                )

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns of an item that the template shows."""
        return tuple(dict.fromkeys(match["name"].strip() for match in found_in(self._question)))

    @property
    def text(self) -> str:
        """All its words, in one text."""
        return "\n".join([self.system, *(text for _, text in self.turns), self.instruction, self.template])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns of an item that any part shows."""
        names = (match["name"].strip() for match in found_in(f"{self.text}\n{self.prefill}"))
        return tuple(name for name in dict.fromkeys(names) if not gives_answer_away(name))

    @property
    def is_verbatim(self) -> bool:
        """Whether it is sent as chat turns to which no solver adds a word."""
        return self.format == "messages"

    @property
    def reply_template(self) -> str:
        """The part of the template that the model is meant to write."""
        return self._split()[1]

    @property
    def reasons_first(self) -> bool:
        """Whether the model is meant to write a rationale before its answer."""
        return self.reply_template.startswith("{rationale}") and "{target}" in self.reply_template

    @property
    def json_start(self) -> str:
        """A prefill that opens JSON. It is a part of the answer, as a lead-in such as "Label:" is not."""
        return (
            self.prefill
            if self.prefill.lstrip().startswith(("{", "[")) and not found_in(self.prefill)
            else ""
        )

    def mentions(self, names: Sequence[str]) -> bool:
        """Whether each of `names` stands in its text as a whole word."""
        return all(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.text) for name in names)

    def reply(self, row: Item) -> str:
        """That part of a demonstration."""
        return fill(self.reply_template, row)

    @property
    def gap(self) -> str:
        """The spaces before the answer in raw text. They are sent with the answer, as tokens expect."""
        return self._question[len(self._question.rstrip(" ")) :]

    def stops(self, form: Form) -> tuple[str, ...]:
        """Strings that show that a model which continues a text has gone on to invent another example."""
        opening = self.template[: min((m.start() for m in found_in(self.template)), default=0)].strip()
        markers = ["\n" + opening] if opening else []
        return (*markers, self.separator) if form == "raw" and self.separator.strip(" ") else tuple(markers)

    def form(self, model: Model | None, scoring: bool = False) -> Form:
        if self.format != "auto":
            return "raw" if self.format == "raw" else "chat"
        return "chat" if model is not None and not scoring and model.can("chat") else "raw"

    def render(
        self, item: "str | Item", demos: pd.DataFrame | Sequence[Row] = (), form: Form | None = None
    ) -> Text:
        """The prompt for `item`, after exactly these demonstrations."""
        fields = as_item(item)
        self._warn_of_doubled(fields)
        self._check_doubled(fields)
        shots = rows_of(demos) if isinstance(demos, pd.DataFrame) else demos
        return (self._as_text if (form or self.form(None)) == "raw" else self._as_turns)(fields, shots)

    def _as_text(self, item: Item, shots: Sequence[Row]) -> str:
        def asked(row: Item) -> str:
            return "\n".join(filter(None, [transcript(self._earlier(row)), self._asked(row)]))

        examples = [*(asked(row) + self.gap + self.reply(row) for row in shots), asked(item)]
        parts = [self._system(item), transcript(self._fixed(item)), fill(self.instruction, item)]
        text = "\n\n".join(filter(None, [*parts, self.separator.join(examples)]))
        return text + self.gap + fill(self.prefill, item) if self.prefill else text

    def _as_turns(self, item: Item, shots: Sequence[Row]) -> Text:
        turns = [("system", system)] if (system := self._system(item)) else []
        turns += self._fixed(item)
        for at, row in enumerate([*shots, item]):
            instruction = "" if at else fill(self.instruction, item)
            asked = "\n\n".join(filter(None, [instruction, self._asked(row)]))
            turns += [*self._earlier(row), ("user", asked if self.is_verbatim else asked.rstrip("\n"))]
            if at < len(shots):
                turns.append(("assistant", self.reply(row)))
        return continued(as_messages(turns), fill(self.prefill, item))

    def _asked(self, row: Item) -> str:
        is_whole = self.is_verbatim and not self.template.endswith(self.reply_template)
        if HISTORY in self.names and is_conversation(row.get(HISTORY)):
            row = {**row, HISTORY: transcript(earlier(row))}
        return fill(self.template if is_whole else self._question.rstrip(" "), row)

    def _fixed(self, item: Item) -> list[Turn]:
        return [(role, fill(text, item)) for role, text in self.turns]

    def _earlier(self, row: Item) -> list[Turn]:
        """A conversation's turns go before its input, unless the prompt gives `{history}` a place."""
        return [] if HISTORY in self.names else [turn for turn in earlier(row) if turn[0] not in _SYSTEM]

    def _system(self, item: Item) -> str:
        """The prompt's own system message takes the place of a conversation's."""
        if self.system or HISTORY in self.names or any(role in _SYSTEM for role, _ in self.turns):
            return fill(self.system, item)
        return "\n\n".join(text for role, text in earlier(item) if role in _SYSTEM)

    @classmethod
    def from_messages(cls, messages: str | Sequence[Mapping[str, Any]]) -> "Prompt":
        """A prompt that sends these chat messages as they are, with each `{{field}}` filled from its column.

        The last user message is the template. `messages` may be JSON text, or a whole request.
        """
        turns = [
            (role, from_doubled(text, f"Message {at}"))
            for at, (role, text) in enumerate(turns_of(messages, "the prompt"), 1)
        ]
        system = turns.pop(0)[1] if turns and turns[0][0] == "system" else ""
        prefill = turns.pop()[1] if turns and turns[-1][0] == "assistant" else ""
        if not turns or turns[-1][0] != "user":
            raise SetupError('End the messages with one such as {"role": "user", "content": "{{input}}"}.')
        if not any(is_name(m["name"]) for text in (system, *(t for _, t in turns)) for m in found_in(text)):
            raise SetupError("No message shows an item. Put a column's name in one, as in {{input}}.")
        return cls(turns[-1][1], system=system, format="messages", turns=tuple(turns[:-1]), prefill=prefill)

    def to_messages(self) -> list[dict[str, Any]]:
        """The chat messages with no demonstrations, and with each field as `{{name}}`."""
        question = self.template.removesuffix(self.reply_template)
        asked = "\n\n".join(filter(None, [self.instruction, question]))
        turns = [*self.turns, ("user", asked if self.is_verbatim else asked.rstrip(" ").rstrip("\n"))]
        turns = [("system", self.system), *turns] if self.system else turns
        turns += [("assistant", self.prefill)] if self.prefill else []
        return as_messages([(role, swapped(text)) for role, text in turns])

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
    if isinstance(prompt, str):
        return prompt + gap + words
    if prompt[-1]["role"] == "assistant":
        prompt, words = prompt[:-1], prompt[-1]["content"] + gap + words
    return [*prompt, {"role": "assistant", "content": words}]
