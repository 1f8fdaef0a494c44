"""What to try, and in which order: first unlike approaches, and then one change at a time to the best.

A small budget reaches only the start of each list, so the changes that tend to matter most come first.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from workbench.prompts import Prompt, literal
from workbench.tuning.adapters import worked
from workbench.tuning.settings import EMBEDDED, PER_ITEM, WORKING, Choices, Settings, replying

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


@dataclass
class Space:
    """The candidates around `yours`. A search adds `instructions`, and worked examples to the `pool`.

    `plain` says that the prompt is not the user's, so its call for a bare answer can make way for reasoning.
    """

    yours: Settings
    plain: bool
    choices: Choices
    pool: pd.DataFrame
    words: Mapping[str, str] = field(default_factory=dict)
    instructions: list[str] = field(default_factory=list)

    @property
    def direct(self) -> Settings:
        """The user's prompt, with no reasoning."""
        prompt = self.yours.prompt
        bare = prompt if self.yours.reasoning == "direct" else replying(prompt, "{target}")
        return self.yours.edit(prompt=bare, reasoning="direct")

    def reasoned(self, method: str) -> Settings:
        """The user's prompt with a reasoning method, and none of the pool's examples."""
        prompt = self.yours.prompt
        if self.plain and self.yours.task != "label":
            prompt = prompt.edit(instruction="")
        return self.yours.edit(prompt=prompt, reasoning=method)

    def openers(self) -> list[Settings]:
        return self._possible(self._openers())

    def joined(self, rivals: Sequence[Settings]) -> list[Settings]:
        """Each of `rivals` that has fixed shots, given the shots of each that picks them for the item."""
        fixed = [rival for rival in rivals if rival.shots and rival.selector not in PER_ITEM]
        picking = [rival for rival in rivals if rival.selector in PER_ITEM]
        return self._possible(a.edit(selector=b.selector, shots=b.shots) for a in fixed for b in picking)

    def variations(self, leader: Settings) -> list[Settings]:
        return self._possible(self._variations(leader))

    def _openers(self) -> Iterator[Settings]:
        direct = self.direct
        yield self.yours
        if direct.task == "label":
            spread = direct.edit(selector="balanced", shots=min(max(SHOTS, len(direct.labels)), MOST_SHOTS))
            yield direct.edit(selector="nearest", shots=2 * SHOTS)
            yield spread.edit(calibrate=True)
            yield spread
            yield with_words(spread, self.words)
        elif direct.task == "number":
            yield from map(self.reasoned, WORKING)
        yield from self._worked()
        if direct.task != "label":
            yield direct.edit(shots=SHOTS)
            yield direct.edit(selector="nearest", shots=SHOTS)

    def _worked(self) -> Iterator[Settings]:
        for method in WORKING:
            yield from (self.reasoned(method).edit(selector=s, shots=SHOTS) for s in ("nearest", "at_random"))

    def _variations(self, leader: Settings) -> Iterator[Settings]:
        prompt, shots, fixed = leader.prompt, leader.shots, leader.selector not in PER_ITEM
        reworded = [self._told(leader, text) for text in self.instructions]
        yield from self._worked()
        if leader.picks:
            yield leader.edit(calibrate=not leader.calibrate)
            if not leader.words:
                yield with_words(leader, self.words or {label: readable(label) for label in leader.labels})
        if shots:
            yield leader.edit(shots=min(2 * shots, MOST_SHOTS))
            if fixed:
                yield leader.edit(selector="nearest")
                yield leader.edit(seed=leader.seed + 1)
        yield from reworded[:1]
        if shots > 1:
            yield leader.edit(order="reversed" if leader.order == "chosen" else "chosen")
        if not leader.picks and (leader.reasoning != "direct" or leader.task == "number"):
            yield leader.edit(votes=VOTES if leader.votes == 1 else 2 * VOTES)
        if prompt.fields == ("input",) and prompt.reply_template == "{target}":
            yield leader.edit(prompt=prompt.edit(template=TEMPLATE))
        if shots:
            yield leader.edit(selector="clusters" if fixed else "mmr")
            yield leader.edit(shots=max(1, shots // 2))
            yield self._told(leader, "")
        yield from reworded[1:]
        yield self.reasoned("chain")

    def _told(self, settings: Settings, instruction: str) -> Settings:
        return settings.edit(prompt=settings.prompt.edit(instruction=instruction))

    def _possible(self, ideas: Iterator[Settings]) -> list[Settings]:
        """Those that the model and the pool support, with no more shots than there are examples."""
        offered = self.choices
        rows = {
            m: len(worked(self.pool, WORKING[m]) if m in WORKING else self.pool) for m in offered.reasoning
        }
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
            "no instruction": own.instruction
            and not told
            and not (self.plain and settings.reasoning != "direct"),
        }
        changes |= {f"instruction {number}": text == told for number, text in enumerate(self.instructions, 1)}
        return ", ".join([settings.name, *(change for change, made in changes.items() if made)])


def offered(choices: Choices, prompt: Prompt, embeddings: bool, fixed: bool) -> Choices:
    """`choices`, less those that this search must do without."""
    barred = [*EMBEDDED * (not embeddings), *PER_ITEM * fixed]
    selectors = {name: title for name, title in choices.selectors.items() if name not in barred}
    calibrate = choices.calibrate and prompt.format != "chat"
    return Choices(selectors, choices.orders, choices.reasoning, choices.with_shots, calibrate)
