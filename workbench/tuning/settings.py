"""A solver as plain data, which can be named, stored, built again and written out as code."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, asdict, dataclass, fields, replace
from functools import partial
from inspect import isfunction
from numbers import Real
from pprint import pformat
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import pandas as pd

from workbench._arguments import check, check_choice, check_count
from workbench._progress import Progress
from workbench._storage import decoded
from workbench.demos import demonstrations
from workbench.errors import SetupError
from workbench.models.base import Model
from workbench.models.embeddings import Embed
from workbench.prompts import Prompt
from workbench.reasoning import self_consistency
from workbench.solvers import Answer, solve
from workbench.tuning.adapters import followed_by, label_words, reordered, worked
from workbench.tuning.blend import Blend, blended
from workbench.tuning.code import Code, Given, Name, source, value
from workbench.tuning.reading import Reading
from workbench.tuning.targets import schema_in
from workbench.tuning.tasks import TASKS, Task
from workbench.tuning.techniques import DIRECT, FIXED, TECHNIQUES, Technique, techniques

ORDERS = {"chosen": "As chosen", "reversed": "Reversed", "shuffled": "Shuffled"}
MAX_VOTES = 100

_TRAIN, _DEMOS, _SOLVER = Name("train"), Name("demos"), Name("solver")


@dataclass(frozen=True)
class Settings:
    """Everything about a solver but its model and its pool of examples.

    `task` names a row of `TASKS`, and `selector` and `reasoning` name rows of `TECHNIQUES`. `words[i]` is
    what the model reads and writes for `labels[i]`. With no shots, a chain opens with "Let's think step by
    step", and a program follows PAL's own examples. `max_tokens` does not apply to a label that is picked
    directly, and `threshold` only to that. `schema` is JSON text, and `options` the column in which each row
    has its own labels. `blend` is what `tune` fitted on top of a label's solver, and `reading` makes the
    solver read passages. To change a field, use `edit`.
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
    reasoning: str = DIRECT
    votes: int = 1
    max_tokens: int = 256
    threshold: float = 0.0
    schema: str = ""
    options: str = ""
    blend: Blend | None = None
    reading: Reading | None = None

    def __post_init__(self) -> None:
        check_choice("task", self.task, TASKS)
        check_choice("selector", self.selector, techniques("selector"))
        check_choice("order", self.order, ORDERS)
        check_choice("reasoning", self.reasoning, techniques("reasoning"))
        for name, least in {"shots": 0, "seed": 0, "votes": 1, "max_tokens": 1}.items():
            object.__setattr__(self, name, check_count(name, getattr(self, name), least))
        for name in ("labels", "words"):
            texts = getattr(self, name)
            are_texts = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
            check(name, texts, are_texts, "a list of texts")
            object.__setattr__(self, name, tuple(map(str, texts)))
        rules = {
            "The prompt must be a wb.Prompt.": isinstance(self.prompt, Prompt),
            "calibrate must be True or False.": isinstance(self.calibrate, bool),
            "threshold must be from 0 to 1.": isinstance(self.threshold, Real) and 0 <= self.threshold <= 1,
            "schema and options must be text.": isinstance(self.schema, str)
            and isinstance(self.options, str),
            "A threshold needs a label that is picked directly.": self.picks or not self.threshold,
            f"{self.votes:,} votes are too many. Ask for up to {MAX_VOTES}.": self.votes <= MAX_VOTES,
            "Fixed examples keep their table's order. Reorder its rows.": (
                self.selector != FIXED or self.order == "chosen"
            ),
            "A blend needs labels.": bool(self.labels) or not self.blend,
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
        """A copy with some fields changed, and no `blend`: that fits only the prompt that it was made for."""
        changes.setdefault("blend", None)
        return replace(self, **changes)

    def to_json(self) -> dict[str, Any]:
        """The solver's own fields, without any that a subclass adds."""
        stored: dict[str, Any] = asdict(self) | {"labels": list(self.labels), "words": list(self.words)}
        stored["prompt"]["turns"] = list(map(list, self.prompt.turns))
        return {
            field.name: stored[field.name] for field in fields(Settings) if stored[field.name] is not None
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        try:
            parts: dict[str, type[Any]] = {"blend": Blend, "reading": Reading}
            made = {name: decoded(part, stored[name]) for name, part in parts.items() if name in stored}
            return cls(**{**stored, **made, "prompt": Prompt(**stored["prompt"])})
        except (KeyError, TypeError) as error:
            raise SetupError(f"These are not a solver's settings: {error}.") from None

    @property
    def kind(self) -> Task:
        """The row of its task."""
        return TASKS[self.task]

    @property
    def method(self) -> Technique:
        """The row of its way of reasoning."""
        return TECHNIQUES[self.reasoning]

    @property
    def selection(self) -> Technique | None:
        """The row of its selector, if that is in use."""
        used = self.shots and (self.selector == FIXED or "selector" in self.method.controls)
        return TECHNIQUES[self.selector] if used else None

    @property
    def per_item(self) -> bool:
        """Whether each item gets its own examples."""
        return bool(self.selection and self.selection.per_item)

    @property
    def classifies(self) -> bool:
        """Whether it has a classifier on embeddings, which is trained on the pool."""
        return bool(self.blend and self.blend.classifier)

    @property
    def embeds(self) -> bool:
        """Whether it needs an embedder."""
        return self.classifies or any(part and part.embeds for part in (self.selection, self.reading))

    @property
    def picks(self) -> bool:
        """Whether the solver is a classifier."""
        return self.kind.picks and self.reasoning == DIRECT

    @property
    def calls(self) -> int:
        """The most calls that one item takes."""
        return self.votes * (4 if self.calibrate else self.method.calls)

    @property
    def writing_calls(self) -> int:
        """The most calls that `build` takes, to have the model write the demonstrations."""
        return 0 if self.selector == FIXED else self.shots * self.method.writing_calls

    @property
    def name(self) -> str:
        """The technique in a few words.

        >>> Settings("number", Prompt(), selector="nearest", shots=4, reasoning="chain", votes=5).name
        'chain of thought, 4 nearest shots, 5 votes'
        """
        if self.blend and not self.blend.model:
            return self.blend.name
        if self.reading:
            return self.reading.name
        method, selection = self.method, self.selection
        how = f"{selection.short or selection.title} " if selection else ""
        shots = f"{self.shots} {how}{'shot' if self.shots == 1 else 'shots'}"
        parts = {
            method.short or method.title: self.reasoning != DIRECT,
            shots: self.shots,
            "zero-shot": not self.shots and method.working != "program",  # PAL has examples of its own
            self.order: selection and self.shots > 1 and self.order != "chosen",
            "calibrated": self.calibrate,
            "label words": self.words,
            f"threshold {self.threshold:g}": self.threshold,
            f"{self.votes} votes": self.votes > 1,
            self.blend.name if self.blend else "": self.blend,
        }
        return ", ".join(part for part, applies in parts.items() if applies)

    @property
    def sent_prompt(self) -> Prompt:
        """`prompt`, with room in its template for the working that the reasoning method asks for."""
        return self.method.prompt(self.prompt)

    def build(
        self,
        model: Model,
        pool: pd.DataFrame,
        embedder: Embed | None = None,
        *,
        progress: bool | Progress = False,
    ) -> Callable[..., Answer]:
        """The solver, with its demonstrations from `pool`. It makes calls only if it has `writing_calls`."""
        solver: Callable[..., Answer] = self._made(model, pool, embedder, progress)[_SOLVER.text]
        solver = partial(solve, solver) if isfunction(solver) else solver  # so that it takes a text too
        with suppress(TypeError):  # not every object can be a key
            BUILT[solver] = Parts(self, model, pool, embedder)
        return solver

    def code(self) -> str:
        """Python that makes the same `solver` from a `model`, a table `train` and any `corpus`."""
        sent, plain, imports = self.sent_prompt, Prompt(), set[str]()
        steps = [f"{name.text} = {source(code, imports)}" for name, code in self._steps()]
        changed = [f.name for f in fields(sent)[1:] if getattr(sent, f.name) != getattr(plain, f.name)]
        parts = [repr(sent.template), *(f"{name}={getattr(sent, name)!r}" for name in changed)]
        prompt = ["prompt = wb.Prompt(", *(f"    {part}," for part in parts), ")"]
        if sent.is_verbatim and Prompt.from_messages(messages := sent.to_messages()) == sent:
            prompt = [
                "prompt = wb.Prompt.from_messages([",
                *(f"    {message!r}," for message in messages),
                "])",
            ]
        labels = [f"labels = {list(self.labels)!r}"] if self.kind.labels else []
        labels += (
            [f"schema = {pformat(schema_in(self.schema), sort_dicts=False)}"] if self.kind.schema else []
        )
        return "\n".join(["import workbench as wb", *sorted(imports), "", *prompt, *labels, *steps]) + "\n"

    def settled(
        self, model: Model, pool: pd.DataFrame, embedder: Embed | None = None
    ) -> tuple[Self, pd.DataFrame]:
        """Settings and a pool for the same solver. Examples that all items share are picked now.

        They come first in that pool. Other rows follow only for a classifier to learn from.
        """
        if self.per_item:
            return self, pool if self.classifies else worked(self.kind.filled(pool), self._column)
        rows = []
        if self.shots:
            made = self.edit(votes=1, calibrate=False)._made(model, pool, embedder, False)
            demos = made[_DEMOS.text] if self.selection else getattr(made[_SOLVER.text], "demos", None)
            rows = demonstrations(demos, {"input": ""})
        table = pd.DataFrame(rows, dtype=object) if rows else pool.head(0)
        fixed = replace(self, selector=FIXED, shots=len(rows), order="chosen")
        return fixed, followed_by(table, pool) if self.classifies else table

    @property
    def _column(self) -> str:
        """What a row must have to be shown."""
        return self.method.working or "target"

    def _made(
        self, model: Model, pool: pd.DataFrame, embedder: Embed | None, progress: bool | Progress
    ) -> dict[str, Any]:
        """The variables that running its code leaves."""
        pool = self.kind.filled(pool)
        if self.selection and worked(pool, self._column).empty:
            raise SetupError(f"No example has a {self._column} to show. Set shots to 0, or add that column.")
        names = {"model": model, "train": pool, "embedder": embedder, "progress": progress}
        names |= {"prompt": self.sent_prompt, "labels": self.labels}
        names |= {"corpus": self.reading.corpus} if self.reading else {}
        names |= {"schema": schema_in(self.schema)} if self.kind.schema else {}
        for name, code in self._steps():
            names[name.text] = value(code, names)
        return names

    def _steps(self) -> list[tuple[Name, object]]:
        """The assignments that make the solver."""
        counts = self.shots, self.seed, self.max_tokens, self.votes
        demos = _DEMOS if self.selection else None
        given = Given(
            *counts, self.calibrate, self.selector == FIXED, self.prompt.fields, demos, self.kind.read
        )
        given = replace(given, threshold=self.threshold, options=self.options)
        steps: list[tuple[Name, object]] = []
        if self.selection:
            steps += [(given.pool, Code(worked, _TRAIN, self._column)), (_DEMOS, self.selection.code(given))]
            if self.order != "chosen":
                steps.append((_DEMOS, Code(reordered, _DEMOS, self.order, seed=self.seed)))
        elif self.shots:
            steps.append((given.pool, _TRAIN))
        direct = self.reading.code(given) if self.reading else self.kind.solver(given)
        steps.append((_SOLVER, self.method.code(replace(given, solver=direct))))
        if self.words:
            steps.append(
                (_SOLVER, Code(label_words, _SOLVER, dict(zip(self.labels, self.words, strict=True))))
            )
        if self.votes > 1:
            steps.append((_SOLVER, Code(self_consistency, _SOLVER, n=self.votes, seed=self.seed)))
        if self.blend:
            fitted = asdict(self.blend) | {"biases": list(self.blend.biases), "embedder": given.embedder}
            steps.append((_SOLVER, Code(blended, _SOLVER, _TRAIN, given.labels, **fitted)))
        return steps


class Parts(NamedTuple):
    settings: Settings
    model: Model
    pool: pd.DataFrame
    embedder: Embed | None


BUILT: WeakKeyDictionary[object, Parts] = WeakKeyDictionary()
"""What each solver was built from, so that it can be saved as a recipe."""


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


def usable(pool: pd.DataFrame, method: Technique) -> int:
    """How many rows of `pool` can be demonstrations for a way of reasoning."""
    return len(pool if method.writing_calls else worked(pool, method.working or "target"))


def choices(model: Model | None, pool: pd.DataFrame, task: str) -> Choices:
    """The settings that `model` and `pool` support for `task`.

    For labels, a server is asked once whether it can score. With `model=None`, calibration is left on offer.
    """
    check_choice("task", task, TASKS)
    selectors, methods = (
        {name: row.title for name, row in rows.items() if row.serves(TASKS[task])}
        for rows in (techniques("selector"), techniques("reasoning"))
    )
    with_shots = tuple(name for name in methods if usable(pool, TECHNIQUES[name]))
    calibrate = TASKS[task].picks and (model is None or model.can("score"))
    return Choices(selectors, dict(ORDERS), methods, with_shots, calibrate)
