"""A solver as plain data, which can be named, stored, built again and written out as code."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, asdict, dataclass, fields, replace
from functools import partial
from typing import Any, Self, cast

import pandas as pd

from workbench import programs, reasoning, selection
from workbench._arguments import check_count
from workbench.answers import extract_label, extract_number
from workbench.demos import Demos, Selector
from workbench.errors import SetupError
from workbench.models.base import Model
from workbench.models.embeddings import Embed
from workbench.programs import _pal
from workbench.programs.writing import Programmer
from workbench.prompts import Prompt
from workbench.reasoning._cot import Reasoner
from workbench.solvers import Answer, answer, classify
from workbench.solvers.answer import Answerer
from workbench.solvers.classify import Classifier
from workbench.tuning.adapters import label_words, reordered, worked
from workbench.tuning.tasks import TASKS

SELECTORS = {
    "at_random": "Random",
    "balanced": "Balanced over labels",
    "nearest": "Nearest",
    "mmr": "Near but varied (MMR)",
    "clusters": "One from each cluster",
}
"""By the name of each one's function in `workbench.selection`."""
ORDERS = {"chosen": "As chosen", "reversed": "Reversed", "shuffled": "Shuffled"}
REASONING = {"direct": "Answer directly", "chain": "Chain of thought", "program": "Write a program (PAL)"}

FIXED = "fixed"
"""One more selector, for a pool that is picked already: its first rows, as they stand."""
EMBEDDED = ("nearest", "mmr", "clusters")
PER_ITEM = ("nearest", "mmr")
WORKING = {"chain": "rationale", "program": "program"}
"""The column in which a demonstration shows its working."""
MAX_VOTES = 100

_SHOTS = {"at_random": "random", "mmr": "MMR", "clusters": "clustered"}


@dataclass(frozen=True)
class Settings:
    """Everything about a solver but its model and its pool of examples. `task` names its metric too.

    `words[i]` is what the model reads and writes for `labels[i]`. With no shots, a chain opens with "Let's
    think step by step", and a program follows PAL's own examples. `max_tokens` does not apply to a label
    that is picked directly. To change a field, use `edit`.
    """

    task: str
    prompt: Prompt
    labels: tuple[str, ...] = ()
    _: KW_ONLY
    words: tuple[str, ...] = ()
    selector: str = "at_random"
    shots: int = 0
    order: str = "chosen"
    seed: int = 0
    calibrate: bool = False
    reasoning: str = "direct"
    votes: int = 1
    max_tokens: int = 256

    def __post_init__(self) -> None:
        menus = {"task": TASKS, "selector": [*SELECTORS, FIXED], "order": ORDERS, "reasoning": REASONING}
        for name, menu in menus.items():
            if not isinstance(value := getattr(self, name), str) or value not in menu:
                raise SetupError(f"{name}={value!r:.60} is not valid. Choose from {', '.join(menu)}.")
        for name, least in {"shots": 0, "seed": 0, "votes": 1, "max_tokens": 1}.items():
            check_count(name, getattr(self, name), least)
            object.__setattr__(self, name, int(getattr(self, name)))
        for name in ("labels", "words"):
            texts = getattr(self, name)
            if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
                raise SetupError(f"{name}={texts!r:.60} is not valid. Pass a list of texts.")
            object.__setattr__(self, name, tuple(map(str, texts)))
        rules = {
            "The prompt must be a wb.Prompt.": isinstance(self.prompt, Prompt),
            "calibrate must be True or False.": isinstance(self.calibrate, bool),
            f"{self.votes:,} votes are too many. Ask for up to {MAX_VOTES}.": self.votes <= MAX_VOTES,
            "Fixed examples keep their table's order. Reorder its rows.": (
                self.selector != FIXED or self.order == "chosen"
            ),
            "Give one word for each label, or none.": len(self.words) in (0, len(self.labels)),
            "Calibration and label words need a label that is picked directly. Turn them off, or answer "
            "directly.": self.picks or not (self.calibrate or self.words),
            "Votes add nothing to a label that is picked directly. Ask for one vote, or for a chain of "
            "thought.": not self.picks or self.votes == 1,
        }
        for rule, holds in rules.items():
            if not holds:
                raise SetupError(rule)

    def edit(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return replace(self, **changes)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"labels": list(self.labels), "words": list(self.words)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        try:
            return cls(**{**stored, "prompt": Prompt(**stored["prompt"])})
        except (KeyError, TypeError) as error:
            raise SetupError(f"These are not a solver's settings: {error}.") from None

    @property
    def picks(self) -> bool:
        """Whether the solver is a classifier."""
        return self.task == "label" and self.reasoning == "direct"

    @property
    def calls(self) -> int:
        """The most calls that one item takes. A chain may need a second one to state its answer."""
        return self.votes * (4 if self.calibrate else 2 if self.reasoning == "chain" else 1)

    @property
    def name(self) -> str:
        """The technique in a few words.

        >>> Settings("number", Prompt(), selector="nearest", shots=4, reasoning="chain", votes=5).name
        'chain of thought, 4 nearest shots, 5 votes'
        """
        shots = f"{self.shots} {_SHOTS.get(self.selector, self.selector)} shot{'s' * (self.shots > 1)}"
        parts = [
            {"chain": "chain of thought", "program": "program"}.get(self.reasoning, ""),
            shots if self.shots else "zero-shot" * (self.reasoning != "program"),
            self.order * (self.shots > 1 and self.order != "chosen"),
            "calibrated" * self.calibrate,
            "label words" * bool(self.words),
            f"{self.votes} votes" * (self.votes > 1),
        ]
        return ", ".join(filter(None, parts))

    @property
    def sent_prompt(self) -> Prompt:
        """`prompt`, with room in its template for the working that the reasoning method asks for."""
        prompt = self.prompt
        if self.reasoning == "direct" or (self.reasoning == "chain" and "{rationale}" in prompt.template):
            return prompt
        if self.reasoning == "chain":
            return replying(prompt, "{rationale}\nThe answer is {target}.")
        instruction = f"{prompt.instruction} {_pal.PROMPT.instruction}".strip()
        return replying(prompt, "{target}").edit(instruction=instruction)

    def demos(self, pool: pd.DataFrame, embedder: Embed | None = None) -> Demos:
        """The selector, over the rows of `pool` that show the working that is needed."""
        if not self.shots:
            return None
        if (column := WORKING.get(self.reasoning)) and (pool := worked(pool, column)).empty:
            raise SetupError(f"No example has a {column} to show. Set shots to 0, or add that column.")
        if not column and "target" in pool:
            pool = worked(pool, "target")
        if self.selector == FIXED:
            return pool.head(self.shots)
        options: dict[str, Any] = {} if self.selector in PER_ITEM else {"seed": self.seed}
        options |= {"embedder": embedder} if self.selector in EMBEDDED else {}
        chosen = cast(Selector, getattr(selection, self.selector)(pool, self.shots, **options))
        return chosen if self.order == "chosen" else reordered(chosen, self.order, self.seed)

    def single(
        self, model: Model, pool: pd.DataFrame, embedder: Embed | None = None
    ) -> Classifier | Answerer | Reasoner | Programmer:
        """The solver behind one vote. It has a `preview`."""
        prompt, demos, room = self.sent_prompt, self.demos(pool, embedder), self.max_tokens
        if self.picks:
            solver = classify(model, prompt, self.labels, demos, calibrate=self.calibrate)
            return label_words(solver, self._wording) if self.words else solver
        if self.reasoning == "program":
            shown = _pal.DEMOS if self.borrows_examples else demos
            return programs.pal(model, shown, prompt=prompt, max_tokens=room)
        if self.reasoning == "chain":
            return reasoning.chain_of_thought(
                model, demos, prompt=prompt, max_tokens=room, parse=self._parse[0]
            )
        return answer(model, prompt, demos, max_tokens=room, parse=self._parse[0])

    def build(self, model: Model, pool: pd.DataFrame, embedder: Embed | None = None) -> Callable[..., Answer]:
        """The solver, with its demonstrations from `pool`."""
        solver = self.single(model, pool, embedder)
        return reasoning.self_consistency(solver, self.votes, seed=self.seed) if self.votes > 1 else solver

    def code(self) -> str:
        """Python that makes the same `solver` from a `model` and a table `train`."""
        sent, plain = self.sent_prompt, Prompt()
        changed = [f.name for f in fields(sent)[1:] if getattr(sent, f.name) != getattr(plain, f.name)]
        parts = [repr(sent.template), *(f"{name}={getattr(sent, name)!r}" for name in changed)]
        lines = [
            "import workbench as wb",
            "",
            "prompt = wb.Prompt(",
            *(f"    {part}," for part in parts),
            ")",
        ]
        if self.task == "label":
            lines.append(f"labels = {list(self.labels)!r}")
        if self.shots:
            column = WORKING.get(self.reasoning)
            pool = f"wb.tuning.worked(train, {column!r})" if column else "train"
            seed = f", seed={self.seed}" * (self.selector not in PER_ITEM)
            chosen = f"wb.selection.{self.selector}({pool}, k={self.shots}{seed})"
            lines.append(f"demos = {f'{pool}.head({self.shots})' if self.selector == FIXED else chosen}")
            if self.order != "chosen":
                lines.append(f"demos = wb.tuning.reordered(demos, {self.order!r}, seed={self.seed})")
        lines.append(f"solver = {self._call}")
        if self.words:
            lines.append(f"solver = wb.tuning.label_words(solver, {self._wording!r})")
        if self.votes > 1:
            lines.append(f"solver = wb.reasoning.self_consistency(solver, n={self.votes}, seed={self.seed})")
        return "\n".join(lines) + "\n"

    @property
    def _call(self) -> str:
        demos, room = ", demos" * bool(self.shots), f"max_tokens={self.max_tokens}"
        if self.picks:
            return f"wb.classify(model, prompt, labels{demos}{', calibrate=True' * self.calibrate})"
        if self.reasoning == "program":
            demos = demos or ", None" * (not self.borrows_examples)
            return f"wb.programs.pal(model{demos}, prompt=prompt, {room})"
        parse = self._parse[1] and f", parse={self._parse[1]}"
        if self.reasoning == "chain":
            return f"wb.reasoning.chain_of_thought(model{demos}, prompt=prompt, {room}{parse})"
        return f"wb.answer(model, prompt{demos}, {room}{parse})"

    @property
    def _wording(self) -> dict[str, str]:
        return dict(zip(self.labels, self.words, strict=True))

    @property
    def borrows_examples(self) -> bool:
        """PAL's own examples have an input and no other field."""
        return not self.shots and self.prompt.fields == ("input",)

    @property
    def _parse(self) -> tuple[Callable[[str], Any] | None, str]:
        """What reads a reply, and that as code. One direct reply is left whole, for the metric to read."""
        if self.reasoning == "direct" and (self.votes == 1 or self.task != "number"):
            return None, ""
        if self.task == "label":
            code = "lambda text: wb.answers.extract_label(text, labels)"
            return partial(extract_label, labels=self.labels), code
        return (extract_number, "wb.answers.extract_number") if self.task == "number" else (str, "str")


def replying(prompt: Prompt, reply: str) -> Prompt:
    """`prompt`, with `reply` as the part of its template that the model writes.

    >>> replying(Prompt("Q: {input}\\nA:"), "{target}!").template
    'Q: {input}\\nA: {target}!'
    """
    question = prompt.template.removesuffix(prompt.reply_template)
    gap = "" if question[-1:].isspace() else " " if question.endswith(":") else "\n"
    return prompt.edit(template=question + gap + reply)


@dataclass(frozen=True)
class Choices:
    """What can be set. Each menu maps a value to its title.

    `with_shots` are the reasoning methods that the table has demonstrations for. The others need `shots=0`.
    `calibrate` applies, and more than one vote does not, where a label is picked directly (`Settings.picks`).
    """

    selectors: dict[str, str]
    orders: dict[str, str]
    reasoning: dict[str, str]
    with_shots: tuple[str, ...]
    calibrate: bool


def choices(model: Model | None, pool: pd.DataFrame, task: str) -> Choices:
    """The settings that `model` and `pool` support for `task`.

    For labels, a server is asked once whether it can score. With `model=None`, calibration is left on offer.
    """
    if task not in TASKS:
        raise SetupError(f"task={task!r:.60} is not valid. Choose from {', '.join(TASKS)}.")
    left_out = {"balanced": task != "label", "program": task != "number", "chain": task == "json"}
    selectors, methods = (
        {name: title for name, title in menu.items() if not left_out.get(name)}
        for menu in (SELECTORS, REASONING)
    )
    with_shots = tuple(name for name in methods if len(worked(pool, WORKING.get(name, "target"))))
    return Choices(
        selectors,
        dict(ORDERS),
        methods,
        with_shots,
        task == "label" and (model is None or model.can("score")),
    )
