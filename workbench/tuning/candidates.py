"""What to try, and in which order: first unlike approaches, and then one change at a time to the best.

A small budget reaches only the start of each list, so the changes that tend to matter most come first.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from workbench.fields import literal
from workbench.prompts import Prompt
from workbench.tuning.settings import Choices, Settings, usable
from workbench.tuning.techniques import DIRECT, TECHNIQUES, Technique, replying, techniques

SHOTS, MOST_SHOTS, VOTES = 4, 16, 5
TEMPLATE = "Input: {input}\nOutput: {target}"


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


@dataclass
class Space:
    """The candidates around `yours`. A search adds `instructions`, and worked examples to the `pool`.

    `plain` says that the prompt is not the user's, so its call for a bare answer can make way for reasoning.
    `calls` is the cap on the search, if it has one.
    """

    yours: Settings
    plain: bool
    choices: Choices
    pool: pd.DataFrame
    words: Mapping[str, str] = field(default_factory=dict)
    instructions: list[str] = field(default_factory=list)
    calls: int | None = None

    @property
    def direct(self) -> Settings:
        """The user's prompt, with no reasoning."""
        prompt = self.yours.prompt
        bare = prompt if self.yours.reasoning == DIRECT else replying(prompt, "{target}")
        return self.yours.edit(prompt=bare, reasoning=DIRECT)

    def reasoned(self, method: str) -> Settings:
        """The user's prompt with a reasoning method, and none of the pool's examples."""
        prompt = self.yours.prompt
        if self.plain and TECHNIQUES[method].working and not self.yours.labels:
            prompt = prompt.edit(instruction="")
        return self.yours.edit(prompt=prompt, reasoning=method)

    def openers(self) -> list[Settings]:
        return self._possible(self._openers())

    def joined(self, rivals: Sequence[Settings]) -> list[Settings]:
        """Each of `rivals` that has fixed shots, given the shots of each that picks them for the item."""
        fixed = [rival for rival in rivals if rival.selection and not rival.per_item]
        picking = [rival for rival in rivals if rival.per_item]
        return self._possible(a.edit(selector=b.selector, shots=b.shots) for a in fixed for b in picking)

    def variations(self, leader: Settings) -> list[Settings]:
        return self._possible(self._variations(leader))

    def _openers(self) -> Iterator[Settings]:
        direct = self.direct
        yield self.yours
        if direct.picks:
            spread = direct.edit(selector="balanced", shots=min(max(SHOTS, len(direct.labels)), MOST_SHOTS))
            yield direct.edit(selector="nearest", shots=2 * SHOTS)
            yield spread.edit(calibrate=True)
            yield spread
            yield with_words(spread, self.words)
        elif direct.kind.numeric:
            yield from map(self.reasoned, teachable())
        yield from self._worked()
        if not direct.picks:
            yield direct.edit(shots=SHOTS)
            yield direct.edit(selector="nearest", shots=SHOTS)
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
            yield from (self.reasoned(method).edit(selector=s, shots=SHOTS) for s in ("nearest", "at_random"))

    def _variations(self, leader: Settings) -> Iterator[Settings]:
        prompt, shots, fixed = leader.prompt, leader.shots, not leader.per_item
        reworded = [self._told(leader, text) for text in self.instructions]
        yield from self._worked()
        if leader.picks:
            yield leader.edit(calibrate=not leader.calibrate)
            if not leader.words:
                yield with_words(leader, self.words or {label: readable(label) for label in leader.labels})
        if shots:
            yield leader.edit(shots=min(2 * shots, MOST_SHOTS))
            if fixed and leader.selection:
                yield leader.edit(selector="nearest")
            if fixed:
                yield leader.edit(seed=leader.seed + 1)
        yield from reworded[:1]
        if shots > 1 and leader.selection:
            yield leader.edit(order="reversed" if leader.order == "chosen" else "chosen")
        if not leader.picks and (leader.reasoning != DIRECT or leader.kind.numeric):
            yield leader.edit(votes=VOTES if leader.votes == 1 else 2 * VOTES)
        if prompt.fields == ("input",) and prompt.reply_template == "{target}":
            yield leader.edit(prompt=prompt.edit(template=TEMPLATE))
        if leader.selection:
            yield leader.edit(selector="clusters" if fixed else "mmr")
        if shots:
            yield leader.edit(shots=max(1, shots // 2))
            yield self._told(leader, "")
        yield from reworded[1:]
        yield self.reasoned("chain")

    def _told(self, settings: Settings, instruction: str) -> Settings:
        return settings.edit(prompt=settings.prompt.edit(instruction=instruction))

    def _possible(self, ideas: Iterator[Settings]) -> list[Settings]:
        """Those that the model and the pool support, with no more shots than there are examples."""
        offered = self.choices
        rows = {name: usable(self.pool, TECHNIQUES[name]) for name in offered.reasoning}
        kept = [
            idea.edit(shots=min(idea.shots, rows.get(idea.reasoning, 0)))
            for idea in ideas
            if idea == self.yours
            or (
                idea.reasoning in rows
                and (not idea.shots or (rows[idea.reasoning] and idea.selector in offered.selectors))
                and (offered.calibrate or not idea.calibrate)
            )
        ]
        return list(dict.fromkeys(kept))

    def name(self, settings: Settings) -> str:
        """The technique, and how its prompt differs from the user's."""
        if settings == self.yours:
            return "the plain prompt" if self.plain else "your prompt"
        prompt, own = settings.prompt, self.yours.prompt
        told = prompt.instruction
        changes = {
            f"draw {settings.seed - self.yours.seed + 1}": settings.seed != self.yours.seed,
            "other template": prompt.template == TEMPLATE != own.template,
            "no instruction": own.instruction and not told and not (self.plain and settings.method.working),
        }
        changes |= {f"instruction {number}": text == told for number, text in enumerate(self.instructions, 1)}
        return ", ".join([settings.name, *(change for change, made in changes.items() if made)])


def offered(choices: Choices, prompt: Prompt, embeddings: bool, fixed: bool) -> Choices:
    """`choices`, less those that this search must do without."""
    rows = TECHNIQUES.values()
    barred = {row.name for row in rows if (row.embeds and not embeddings) or (row.per_item and fixed)}
    selectors, methods = (
        {name: title for name, title in menu.items() if name not in barred}
        for menu in (choices.selectors, choices.reasoning)
    )
    calibrate = choices.calibrate and prompt.form(None) == "raw"
    return replace(choices, selectors=selectors, reasoning=methods, calibrate=calibrate)
