"""What to try: unlike approaches, and then changes to the best of them, alone and together.

A small budget reaches only the start of each list, so what tends to matter most comes first.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from workbench.errors import SetupError
from workbench.fields import literal
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.tuning.adapters import worked
from workbench.tuning.settings import Settings, usable
from workbench.tuning.start import Start
from workbench.tuning.techniques import DIRECT, FIXED, TECHNIQUES, Technique, replying, techniques

T = TypeVar("T")

SHOTS, MOST_SHOTS, VOTES = 4, 16, 5
TEMPLATE = "Input: {input}\nOutput: {target}"


class Candidate(NamedTuple):
    settings: Settings
    model: Model


def readable(label: str) -> str:
    """
    >>> [readable(label) for label in ("card_not_working", "lostCard", "REFUND", "PIN", "New York")]
    ['card not working', 'lost card', 'refund', 'PIN', 'New York']
    """
    spaced = " ".join(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", label).split())
    return spaced.lower() if spaced != label or (label.isupper() and len(label) > 4) else label


def with_words(settings: Settings, words: Mapping[str, str]) -> Settings:
    """`settings` with these label words, in its instruction too. Words that clash change nothing."""
    said = tuple(words.get(label, label).strip() for label in settings.labels)
    if said == settings.labels or len({word.casefold() for word in said} - {""}) < len(said):
        return settings
    mention = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    text = re.sub(
        rf"(?<![\w{{])(?:{mention})(?![\w}}])", lambda m: literal(words[m[0]]), settings.prompt.instruction
    )
    return settings.edit(words=said, prompt=settings.prompt.edit(instruction=text))


def teachable() -> list[str]:
    """The ways of reasoning whose worked examples come from the pool."""
    return [name for name, row in techniques("reasoning").items() if row.working and not row.writing_calls]


def crossed(base: T, first: T, second: T) -> T:
    """`base` with the changes of both. Where they differ on one field, `first` has its way.

    >>> crossed(Prompt(), Prompt(instruction="Add."), Prompt(system="Be kind.")).text
    'Be kind.\\nAdd.\\n{input}\\n{target}'
    """
    if first == base or second == base or not is_dataclass(base) or isinstance(base, type):
        return second if first == base else first
    names = [each.name for each in fields(base) if each.compare]
    parts: dict[str, Any] = {n: crossed(*(getattr(side, n) for side in (base, first, second))) for n in names}
    return replace(base, **parts)


@dataclass
class Space:
    """The candidates around the `start`. A search adds `wordings`, and worked examples to the `pool`.

    Without `embeds`, nothing that needs embeddings is offered. With `fixed`, nor is anything that gives each
    item its own examples. `calls` is the cap on the search, if it has one.
    """

    start: Start
    pool: pd.DataFrame
    embeds: bool
    fixed: bool
    calls: int | None
    words: Mapping[str, str] = field(default_factory=dict)
    wordings: dict[tuple[str, str], str] = field(default_factory=dict)
    """For an instruction and a system message, what a candidate's name calls them."""

    @property
    def yours(self) -> Candidate:
        return Candidate(self.start.settings, self.start.models[0])

    @property
    def direct(self) -> Settings:
        """The user's prompt, with no reasoning and no examples."""
        own = self.start.settings
        bare = own.prompt if own.reasoning == DIRECT else replying(own.prompt, "{target}")
        return own.edit(prompt=bare, reasoning=DIRECT, selector="at_random", shots=0, votes=1, order="chosen")

    def reasoned(self, method: str) -> Settings:
        """The user's prompt with a reasoning method. Our own call for a bare answer makes way for that."""
        prompt, direct = self.start.settings.prompt, self.direct
        if self.start.plain and TECHNIQUES[method].working and not direct.labels:
            prompt = prompt.edit(instruction="")
        return direct.edit(prompt=prompt, reasoning=method, words=(), calibrate=False, threshold=0.0)

    def add_wording(self, prompt: Prompt, kind: str) -> None:
        number = 1 + sum(name.startswith(kind) for name in self.wordings.values())
        self.wordings.setdefault((prompt.instruction, prompt.system), f"{kind} {number}")

    def approaches(self) -> list[Candidate]:
        """Each on every model."""
        ideas = self._possible([self.start.settings, *self._approaches()])
        return [Candidate(settings, model) for settings in ideas for model in self.start.models]

    def changes(self, leader: Candidate) -> list[Candidate]:
        """Approaches that had no turn follow or, if nothing has beaten the user's prompt, go first."""
        ideas = [
            Candidate(settings, leader.model) for settings in self._possible(self._changes(leader.settings))
        ]
        worded = [idea for idea in ideas if self._is_asked_for(idea.settings.prompt)]
        return [*worded, *(self.approaches() if leader == self.yours else ()), *ideas, *self.approaches()]

    def _is_asked_for(self, prompt: Prompt) -> bool:
        """Whether its wording is the user's alternative or a teacher's, and no mere proposal."""
        return not self.wordings.get((prompt.instruction, prompt.system), "proposal").startswith("proposal")

    def joined(self, leader: Candidate, first: Candidate, second: Candidate) -> list[Candidate]:
        """The leader with the changes of both, if they can go together."""
        with suppress(SetupError):
            both = crossed(leader.settings, first.settings, second.settings)
            return [Candidate(settings, leader.model) for settings in self._possible([both])]
        return []

    def _approaches(self) -> Iterator[Settings]:
        own, direct = self.start.settings, self.direct
        if own.reading:
            yield from (own.edit(reading=reading) for reading in own.reading.approaches())
        if own.reading or self.start.solver:
            return
        if direct.picks:
            spread = direct.edit(selector="at_random" if direct.options else "balanced", shots=2 * SHOTS)
            yield spread.edit(shots=MOST_SHOTS)
            yield direct.edit(selector="nearest", shots=2 * SHOTS)
            yield spread
            yield with_words(spread, self.words)
        yield from self._worked()
        if direct.kind.numeric:
            yield from map(self.reasoned, teachable())
        if not direct.picks:
            yield direct.edit(selector="nearest", shots=2 * SHOTS)
            yield direct.edit(shots=SHOTS)
        for row in TECHNIQUES.values():
            if row.opens_at is not None and row.opens_at <= (self.calls or math.inf):
                yield self._plainly(row)

    def _plainly(self, row: Technique) -> Settings:
        """The user's prompt with one technique, and shots only if that is about them."""
        if row.kind == "selector":
            return self.direct.edit(selector=row.name, shots=SHOTS)
        return self.reasoned(row.name).edit(shots=SHOTS if row.writing_calls else 0)

    def _worked(self) -> Iterator[Settings]:
        for method in teachable():
            if len(worked(self.pool, TECHNIQUES[method].working)):
                yield from (
                    self.reasoned(method).edit(selector=s, shots=SHOTS) for s in ("at_random", "nearest")
                )

    def _changes(self, leader: Settings) -> Iterator[Settings]:
        prompt, shots, fixed = leader.prompt, leader.shots, not leader.per_item
        worded = [
            leader.edit(prompt=prompt.edit(instruction=told, system=role)) for told, role in self.wordings
        ]
        yield from (settings for settings in worded if self._is_asked_for(settings.prompt))
        if leader.reading:
            yield from (leader.edit(reading=reading) for reading in leader.reading.changes())
        if leader.reading or self.start.solver:
            yield from worded
            return
        yield from self._worked()
        if leader.picks and not leader.words:
            yield with_words(leader, self.words or {label: readable(label) for label in leader.labels})
        if leader.selection and leader.selector != FIXED:
            yield leader.edit(shots=min(2 * shots, max(shots, MOST_SHOTS)))
            yield leader.edit(seed=leader.seed + 1) if fixed else leader.edit(selector="mmr")
        if not shots:
            yield leader.edit(selector="at_random", shots=SHOTS)
        yield from worded[:1]
        if leader.selection and fixed:
            yield leader.edit(selector="clusters")
            yield leader.edit(selector="nearest")
        if shots > 1 and leader.selection and leader.selector != FIXED:
            yield leader.edit(order="reversed" if leader.order == "chosen" else "chosen")
        if not leader.picks and (leader.reasoning != DIRECT or leader.kind.numeric):
            yield leader.edit(votes=VOTES if leader.votes == 1 else 2 * VOTES)
        if prompt.fields == ("input",) and prompt.reply_template == "{target}" and not prompt.is_verbatim:
            yield leader.edit(prompt=prompt.edit(template=TEMPLATE))
        if shots:
            yield leader.edit(shots=max(1, shots // 2))
            yield leader.edit(prompt=prompt.edit(instruction=""))
        yield from worded
        yield self.reasoned("chain")

    def _possible(self, ideas: Iterable[Settings]) -> list[Settings]:
        """Those that the task and the pool support, with no more shots than there are examples."""
        own, kept = self.start.settings, []
        for idea in ideas:
            parts = [part for part in (idea.method, idea.selection) if part and part.name != FIXED]
            is_barred = any(
                not part.serves(idea.kind)
                or (part.embeds and not self.embeds)
                or (part.per_item and self.fixed)
                for part in parts
            ) or (idea.reading and idea.reading.embeds and not self.embeds)
            rows = usable(self.pool_of(idea), idea.method)
            if idea == own or (not is_barred and (rows or not idea.shots)):
                kept.append(idea if idea == own else idea.edit(shots=min(idea.shots, rows)))
        return list(dict.fromkeys(kept))

    def shows_own(self, settings: Settings) -> bool:
        """Whether its examples are those that came with the user's solver."""
        own = self.start.settings
        return bool(own.shots and (settings.selector, settings.reasoning) == (own.selector, own.reasoning))

    def pool_of(self, settings: Settings) -> pd.DataFrame:
        return self.start.demos if self.shows_own(settings) and self.start.demos is not None else self.pool

    def name(self, candidate: Candidate) -> str:
        """The technique, and how its prompt and model differ from the user's."""
        settings, own = candidate.settings, self.start.settings
        prompt, is_own = settings.prompt, settings == own
        wording = self.wordings.get((prompt.instruction, prompt.system), "")
        makes_way = self.start.plain and settings.method.working
        changes = {
            f"draw {settings.seed - own.seed + 1}": settings.seed != own.seed,
            "other template": prompt.template == TEMPLATE != own.prompt.template,
            "no instruction": own.prompt.instruction and not prompt.instruction and not makes_way,
            wording: wording and not is_own,
            f"on {candidate.model.name}": candidate.model is not self.start.models[0],
        }
        yours = "the plain prompt" if self.start.plain else "your prompt"
        base = yours if is_own or self.start.solver else settings.name
        return ", ".join([base, *(change for change, made in changes.items() if made)])
