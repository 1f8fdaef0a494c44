"""AutoPrompt (Shin et al. 2020).

Search for a few trigger words that all items share. The gradient at one trigger's embedding shortlists
its replacements, and real forward passes choose among them. Held-out rows then choose among the steps.

Departures from the paper: the label comes last, where it fills in a mask. Triggers are whole words, so the
prompt is plain text that any model can read. The loss is among the labels, as a classifier's choice is: over
the whole vocabulary, a trigger can lower it by making every label likelier, the wrong ones too.
"""

import functools
import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle, islice
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench import _html
from workbench._arguments import check_count, invalid
from workbench._progress import Progress
from workbench.errors import SetupError
from workbench.fields import literal
from workbench.items import Item, Row, cell_text, require_columns, rows_of
from workbench.models import LocalModel, Model, cache, scope
from workbench.models.local.files import importing
from workbench.prompts import Prompt
from workbench.solvers import Answer, classify
from workbench.solvers.base import checked_prompt
from workbench.solvers.classify import Classifier
from workbench.training.core.holding_out import hold_out
from workbench.training.core.progress import Training, telling
from workbench.training.core.records import Record
from workbench.training.core.trained import TrainedModel, base_of
from workbench.training.core.trainer import MAX_STEPS, require_gradients

if TYPE_CHECKING:
    from workbench.training.core.network import Network

FIELD = "{triggers}"
MAX_TRIGGERS = 32


def swap_scores(gradient: NDArray[Any], embeddings: NDArray[Any]) -> NDArray[Any]:
    """How far each token in a trigger's place would lower the loss, to first order and up to a constant.

    >>> swap_scores(np.array([1, -2]), np.array([[1, 0], [0, 1], [1, 1]]))
    array([-1,  2,  1])
    """
    return np.asarray(-(embeddings @ gradient))


def with_triggers(prompt: Prompt, words: Sequence[str]) -> Prompt:
    return prompt.edit(template=prompt.template.replace(FIELD, literal(" ".join(words))))


@dataclass(frozen=True, eq=False)
class ByWords:
    """A classifier in which a label's probability is the sum over its words."""

    classifier: Classifier
    words: Mapping[str, tuple[str, ...]]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.words)

    def __call__(self, item: "str | Item") -> Answer:
        answer = self.classifier(item)
        found = answer.probs or {}
        probs = {label: sum(found[word] for word in words) for label, words in self.words.items()}
        return replace(answer, value=max(probs, key=probs.__getitem__), probs=probs)


@dataclass(frozen=True, eq=False, repr=False)
class Triggers:
    """`prompt` has the `words` in place, and `solver` classifies with it. `history` has a row a step.

    They are the words of `step`, which did best on the held-out rows. Step 0 is the `start`, another solver.
    """

    words: tuple[str, ...]
    prompt: Prompt
    solver: Classifier | ByWords
    history: pd.DataFrame
    training: Training
    step: int
    start: Classifier | ByWords

    @property
    def summary(self) -> str:
        if not self.step:
            return "No step beat the start on the held-out rows. Try more steps, or a larger batch."
        first, best = self.history["held-out accuracy"].iloc[[0, self.step]]
        return f"Step {self.step} gets {best:.0%} of the held-out rows right, and the start {first:.0%}."

    def __repr__(self) -> str:
        return f"Triggers({' '.join(self.words)!r}: {self.summary})"

    def _repr_html_(self) -> str:
        shown = _html.line(self.summary), _html.block(self.prompt.template)
        return _html.card(*shown, _html.quiet(self.training.summary))


def autoprompt(
    model: Model,
    examples: pd.DataFrame,
    prompt: Prompt | str = "{input} {triggers} {target}",
    *,
    start: str = "the the the the the",
    tokens: int | None = None,
    label_words: Mapping[str, Sequence[str]] | None = None,
    validation: pd.DataFrame | None = None,
    steps: int = 20,
    candidates: int = 10,
    batch_size: int = 32,
    seed: int = 0,
    progress: bool | Progress = True,
) -> Triggers:
    """The template has `{triggers}`, which begin as the words of `start`, repeated or cut to `tokens`.

    The targets are the labels, and `label_words` may give some of them other words to be read from.
    A step tries `candidates` words in one place, on `batch_size` rows.
    The result has the triggers that get most `validation` rows right, which may be the start. Without those
    rows, a fifth of the examples is held out. Each step is cached, so a search that was stopped resumes.
    """
    require_gradients(model)
    if not isinstance(model, LocalModel) or isinstance(model, TrainedModel):
        raise SetupError("AutoPrompt takes gradients of a base model. Pass this model's .base.")
    layout = checked_prompt(model, prompt, None).edit(format="raw")
    if layout.template.count(FIELD) != 1 or "triggers" not in layout.fields:
        raise SetupError(
            f"The template needs {FIELD} once, before {{target}}, as in 'Q: {{input}} {FIELD}:'."
        )
    if not isinstance(start, str) or not start.split():
        raise invalid("start", start, "Pass some words, such as 'It was'.")
    count = check_count("tokens", len(start.split()) if tokens is None else tokens, 1, MAX_TRIGGERS)
    steps, seed = check_count("steps", steps, 0, MAX_STEPS), check_count("seed", seed, 0, 2**32 - 1)
    candidates = check_count("candidates", candidates, 1, 1000)
    rows, held = hold_out(
        _labelled(examples, "examples"),
        None if validation is None else _labelled(validation, "validation rows"),
    )
    said = _label_words([row["target"] for row in rows + held], label_words or {})
    classifier = classify(model, layout, [word for own in said.values() for word in own], method="scores")
    size = min(check_count("batch_size", batch_size, 1, 10_000), len(rows))

    def solver(words: Sequence[str]) -> Classifier | ByWords:
        filled = replace(classifier, prompt=with_triggers(layout, words))
        return ByWords(filled, said) if label_words else filled

    @functools.cache
    def accuracy(*words: str) -> float:
        answers = scope.together(solver(words), held)
        return fmean(answer.value == row["target"] for answer, row in zip(answers, held, strict=True))

    search, words = Search(classifier, said, candidates), list(islice(cycle(start.split()), count))
    random = np.random.default_rng(seed)
    key = cache.key_of(model._identity, repr((layout, said, words, rows)), steps, candidates, size, seed)
    state = Training("AutoPrompt", steps, parameters=count, stored=count, key=key)
    with telling(progress, steps) as tell:
        tell(state)
        history = [(0, " ".join(words), math.nan, math.nan, accuracy(*words))]
        for step in range(steps):
            scope.current().check()
            batch = [rows[at] for at in random.choice(len(rows), size, replace=False)]
            made = search.remembered(words, step % count, batch)
            words = made["words"]
            history.append((step + 1, " ".join(words), made["before"], made["after"], accuracy(*words)))
            state = replace(
                state,
                losses=(*state.losses, made["before"]),
                tokens=state.tokens + made["tokens"],
                seconds=state.seconds + made["seconds"],
            )
            tell(state)
    table = pd.DataFrame(
        history, columns=["step", "triggers", "loss before", "loss after", "held-out accuracy"]
    )
    best = int(table["held-out accuracy"].argmax())  # the earliest wins a tie
    first, found = history[0][1].split(), history[best][1].split()
    return Triggers(
        tuple(found), with_triggers(layout, found), solver(found), table, state, best, solver(first)
    )


def _labelled(table: pd.DataFrame, name: str) -> list[Row]:
    require_columns(table, name, "input", "target")
    rows = [row | {"target": label} for row in rows_of(table) if (label := cell_text(row["target"]).strip())]
    if not rows:
        raise SetupError(f"None of the {name} has a target. Check the filter or file that made them.")
    return rows


def _label_words(targets: list[str], given: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    said: dict[str, tuple[str, ...]] = {label: (label,) for label in sorted(set(targets))}
    for label, words in given.items():
        if label not in said:
            raise SetupError(f"label_words has {label!r}, but the targets are: {', '.join(said)}.")
        said[label] = tuple(
            cell_text(word).strip() for word in ([words] if isinstance(words, str) else words)
        )
    every = [word for words in said.values() for word in words]
    if not all(every) or not all(said.values()) or len(set(every)) < len(every):
        raise SetupError(f"Each label needs words of its own, and none may be empty. They are: {said}.")
    return said


@dataclass(eq=False)
class Search:
    """`classifier` chooses among all the words that are `said` for labels. Its prompt still has the field."""

    classifier: Classifier
    said: dict[str, tuple[str, ...]]
    candidates: int

    @property
    def model(self) -> LocalModel:
        return base_of(self.classifier.model)

    @property
    def prompt(self) -> Prompt:
        return self.classifier.prompt

    def remembered(self, words: list[str], place: int, batch: list[Row]) -> dict[str, Any]:
        texts = [(self._text(words, row), row["target"]) for row in batch]
        question = ["autoprompt", repr(self.prompt), texts, words, place, self.said, self.candidates]
        return self.model._remember(question, partial(self.step, words, place, batch))[0]

    def step(self, words: list[str], place: int, batch: list[Row]) -> dict[str, Any]:
        """Try to replace the trigger at `place`. The present one wins a tie."""
        network, started = self.network, time.perf_counter()
        with scope.trace() as log:
            probs = self._probs(words, batch)
            gradient, tokens = self._gradient(words, place, batch, probs)
            ranked = np.argsort(-swap_scores(gradient, network.embeddings), kind="stable")
            shortlist = islice(self._allowed(ranked, words[place]), self.candidates)
            tries = [words, *([*words[:place], word, *words[place + 1 :]] for word in shortlist)]
            losses = [_loss(probs), *(_loss(self._probs(each, batch)) for each in tries[1:])]
        return {
            "words": tries[losses.index(min(losses))],
            "before": losses[0],
            "after": min(losses),
            "tokens": tokens + sum(call.tokens for call in log.calls),
            "seconds": time.perf_counter() - started,
        }

    @cached_property
    def network(self) -> "Network":
        with importing():
            from workbench.training.core.network import Network

        network = Network(self.model)
        network.model.to(network.device)
        return network

    def _text(self, words: Sequence[str], row: Row) -> str:
        return str(with_triggers(self.prompt, words).render(row))

    def _probs(self, words: Sequence[str], batch: list[Row]) -> list[NDArray[Any]]:
        """Of each word of each row's own label, among the words of all labels."""
        solver = replace(self.classifier, prompt=with_triggers(self.prompt, words))

        def own(row: Row) -> NDArray[Any]:
            probs = solver(row).probs or {}
            return np.maximum([probs[word] for word in self.said[row["target"]]], sys.float_info.min)

        return scope.together(own, batch)

    def _gradient(
        self, words: list[str], place: int, batch: list[Row], probs: list[NDArray[Any]]
    ) -> tuple[NDArray[Any], int]:
        """A label's words each add their own gradient, weighted by their share of its probability."""
        records, characters, weights = list[Record](), list[int](), list[float]()
        gap = self.prompt.gap
        for row, own in zip(batch, probs, strict=True):
            marked = [self._text([*words[:place], words[place] + mark], row) for mark in "ab"]
            records += [Record(self._text(words, row), gap + word) for word in self.said[row["target"]]]
            after = next(at for at, (a, b) in enumerate(zip(*marked, strict=True)) if a != b)
            characters += [after - 1] * len(own)
            weights += (own / own.sum()).tolist()
        self.network.compete_with([replace(records[0], target=gap + word) for word in self.classifier.labels])
        return self.network.gradient_at(records, characters, weights)

    def _allowed(self, ranked: NDArray[Any], present: str) -> Iterator[str]:
        """Tokens that are whole words, and are no part of a label."""
        tokenizer, every = self.model._tokenizer, [word for words in self.said.values() for word in words]
        lead = tokenizer.encode("a")[1]
        banned = {
            tokenizer.decode_after(lead, [token]).strip().casefold()
            for ending in tokenizer.encode_after("a", [f" {word}" for word in every])
            for token in ending
        } | {word.casefold() for word in every}
        for token in ranked.tolist():
            text = tokenizer.decode_after(lead, [token])
            if (
                text[:1] == " "
                and (word := text[1:]).isalpha()
                and word != present
                and word.casefold() not in banned
            ):
                yield word


def _loss(probs: list[NDArray[Any]]) -> float:
    return -fmean(math.log(own.sum()) for own in probs)
