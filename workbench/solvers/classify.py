"""Choosing a label, from the best evidence that a model offers: scores, top log-probabilities or text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from workbench import calibration
from workbench._arguments import check, check_choice
from workbench.demos import Demos, demonstrations
from workbench.errors import ModelError, SetupError
from workbench.items import Item, Row, cell_text
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Text
from workbench.normalizing import folded
from workbench.prompts import Form, Prompt, Request
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.solvers.labels import checked_labels, described, lines_for, options_in
from workbench.solvers.turns import REPLY_TOKENS, stops_for
from workbench.solvers.written_labels import listing, written_label

Method = Literal["auto", "scores", "top_logprobs", "text"]

TOP_LOGPROBS = 20
LABEL_TOKENS = 32
NO_PROBABILITY = "The model gave no probability to hold against the threshold."


def normalise(logprobs: Mapping[str, float]) -> dict[str, float]:
    """Probabilities that sum to 1 over these labels.

    >>> normalise({"yes": -900.0, "no": -900.0})
    {'yes': 0.5, 'no': 0.5}
    """
    best = max(logprobs.values())
    weights = {label: math.exp(value - best) for label, value in logprobs.items()}
    total = sum(weights.values())
    return {label: weight / total for label, weight in weights.items()}


@dataclass(frozen=True, eq=False)
class Classifier(Prompted):
    labels: tuple[str, ...]
    method: Method
    max_tokens: int
    calibrate: bool = False
    threshold: float = 0.0
    usual_metric = "label"

    def _request(self, item: Item) -> Request:
        return self._fit(*self._shown(item))

    def _fit(self, item: Item, demos: list[Row]) -> Request:
        """A model that writes its label must be told the labels, unless the demonstrations show them."""
        if self._scoring():
            form, room = self.prompt.form(self.model, scoring=True), min(self.max_tokens, LABEL_TOKENS)
            return self.prompt.fit(self.model, item, demos, form, room)
        form = self.prompt.form(self.model)
        shown = demos if self.model.fits(self.prompt.render(item, demos, form), self.max_tokens) else []
        return listing(self.prompt, self.labels, shown).fit(self.model, item, demos, form, self.max_tokens)

    def _scoring(self) -> bool:
        if self.method != "auto":
            return self.method == "scores"
        if self.prompt.reasons_first:
            return False
        is_raw = self.prompt.form(None) == "raw"
        return (is_raw or bool(self.model.end_of_turn)) and self.model.can("score")

    def _solve(self, item: Item) -> Answer:
        return abstaining(self._pick(*self._shown(item)), self.threshold)

    def _pick(self, item: Item, demos: list[Row]) -> Answer:
        scoring = self._scoring()
        form = self.prompt.form(self.model, scoring)
        text, shots = self._fit(item, demos)
        if not scoring:
            return self._by_reply(text, form)
        if not self.calibrate:
            return _likeliest(normalise(self._logprobs(text, form)), "scores")
        # The bias belongs to these very demonstrations. Where items share them, the cache shares its calls.
        blanks = [
            {**item, **dict.fromkeys(self.prompt.fields, filler)} for filler in calibration.CONTENT_FREE
        ]
        texts = [self.prompt.render(blank, demos[len(demos) - shots :], form) for blank in blanks]
        own, *empty = [self._logprobs(each, form) for each in (text, *texts)]
        raw, bias = normalise(own), calibration.bias_of([list(scores.values()) for scores in empty])
        probs = dict(zip(self.labels, calibration.calibrate(list(raw.values()), bias).tolist(), strict=True))
        return replace(_likeliest(probs, "calibrated scores"), raw_probs=raw)

    def _logprobs(self, text: Text, form: Form) -> dict[str, float]:
        gap = self.prompt.gap if form == "raw" else ""
        # A label that begins another is at least as likely as it, so it must also be seen to end.
        ordered = sorted(self.labels)
        begins = {short for short, long in pairwise(ordered) if long.startswith(short)}
        # Some tokenizers make one token of a blank line only where the text ends, so try its first half too.
        separator = self.prompt.separator or "\n"
        halves = [separator, "\n"] if separator.startswith("\n") else [separator]
        ends = [self.model.end_of_turn] if form == "chat" else dict.fromkeys(halves)
        tries = [(label, end) for label in self.labels for end in (ends if label in begins else [""])]
        scores = self.model.score(text, [gap + label + end for label, end in tries])
        best = dict.fromkeys(self.labels, -math.inf)
        for (label, _), score in zip(tries, scores, strict=True):
            best[label] = max(best[label], score.logprob)
        if not math.isfinite(max(best.values())):
            raise ModelError(f"{self.model.name} gave no label a finite score. Try method='text'.")
        return best

    def _by_reply(self, text: Text, form: Form) -> Answer:
        top = 0 if self.method == "text" or self.prompt.reasons_first else TOP_LOGPROBS
        stop = stops_for(self.model, text, self.prompt.stops(form))
        [reply] = self.model.generate(text, self.max_tokens, stop=stop, top_logprobs=top)
        spoke = reply.text and reply.finish_reason != "refusal"
        if self.method == "top_logprobs" and spoke and not reply.top_logprobs:
            raise SetupError(
                f"{self.model.name} gave no log-probabilities. Pass method='auto' to read its text."
            )
        return written_label(self.model, self.prompt, self.labels, text, reply)


@dataclass(frozen=True, eq=False)
class Chooser(Classifier):
    """Each item's labels are in its column `options`."""

    options: str = "choices"

    def _among(self, row: Item) -> Classifier:
        if self.options not in row:
            raise SetupError(
                f"No column {self.options!r}. There are: {', '.join(row)}. Name one as options=."
            )
        offered = options_in(row[self.options])
        if len(names := tuple({folded(name): str(name) for name in offered}.values())) < 2:
            raise SetupError(
                f"The options {row[self.options]!r:.60} are fewer than two. Write them as a JSON list, or "
                "parted by bars."
            )
        return Classifier(self.model, self.prompt, None, names, self.method, self.max_tokens, self.calibrate)

    def _shown(self, item: Item) -> tuple[Item, list[Row]]:
        listed = [
            {**row, self.options: lines_for(options_in(row.get(self.options)))}
            for row in (item, *demonstrations(self.demos, item))
        ]
        return listed[0], listed[1:]

    def _request(self, item: Item) -> Request:
        return self._among(item)._fit(*self._shown(item))

    def _solve(self, item: Item) -> Answer:
        return abstaining(self._among(item)._pick(*self._shown(item)), self.threshold)

    def check(self, row: Item) -> None:
        labels, target = self._among(row).labels, folded(cell_text(row.get("target")))
        super().check(row)
        if target and target.removesuffix(".0") not in (folded(label).removesuffix(".0") for label in labels):
            raise SetupError(
                f"The target {row['target']!r:.60} is not among its options. Write the right option in full, "
                'or give the options letters: {"A": "…", "B": "…"}.'
            )


def abstaining(answer: Answer, threshold: float) -> Answer:
    """`answer`, unless it is less sure than `threshold`.

    >>> abstaining(Answer("yes", probs={"yes": 0.6, "no": 0.4}), 0.8)
    Answer(abstained)
    """
    if not threshold or answer.status != "ok" or max((answer.probs or {"": 0.0}).values()) >= threshold:
        return answer
    notes = answer.notes if answer.probs else (*answer.notes, NO_PROBABILITY)
    return replace(answer, value=None, status="abstained", notes=notes)


def require_probs(solver: Classifier) -> None:
    """Refuse, before any call, a solver that cannot give the probability of every label."""
    if not isinstance(solver, Classifier):
        raise SetupError("This method needs a probability for each label. Pass a solver made by wb.classify.")
    solver.model.require("score")
    if not solver._scoring():
        raise SetupError("This needs every label's score. Pass method='scores', and a prompt in raw text.")


def label_probs(solver: Classifier, items: Sequence["str | Item"]) -> NDArray[np.float64]:
    """A row for each item, with a column for each of the solver's labels."""
    return np.array([list((answer.probs or {}).values()) for answer in scope.together(solver, items)])


def _likeliest(probs: dict[str, float], method: str) -> Answer:
    return Answer(max(probs, key=probs.__getitem__), probs=probs, method=method)


def classify(
    model: Model,
    prompt: Prompt | str,
    labels: Iterable[object] | None = None,
    demos: Demos = None,
    *,
    options: str | None = None,
    threshold: float = 0.0,
    method: Method = "auto",
    max_tokens: int = REPLY_TOKENS,
    calibrate: bool = False,
) -> Classifier:
    """A solver that picks one of `labels`, or of each row's own in the column `options`.

    `labels` may be a dict that describes each, and `demos` is a selector or a table.
    By `scores`, the winner has the highest summed log-probability after the prompt. A model that cannot
    score, or whose template has `{rationale}` before `{target}`, writes up to `max_tokens`. That is read
    by `top_logprobs` or else as `text`, and if it is unclear, the model is asked for the label alone.
    `calibrate` divides out the prompt's own lean towards each label, at three more calls per prompt.
    It abstains where the winner's probability is below `threshold`.
    """
    prompt = checked_prompt(model, prompt, demos)
    if (labels is None) == (options is None):
        raise SetupError('Pass either labels, or options="…", the column in which each row has its own.')
    check_choice("method", method, ("auto", "scores", "top_logprobs", "text"))
    check("threshold", threshold, isinstance(threshold, Real) and 0 <= threshold <= 1, "from 0 to 1")
    if prompt.reasons_first and (calibrate or method in ("scores", "top_logprobs")):
        raise SetupError(
            f"The reply {prompt.reply_template!r:.60} gives a reason before its label, so labels cannot be "
            "scored or calibrated. Put {target} first, or leave out method= and calibrate=."
        )
    if threshold and (method == "text" or prompt.reasons_first):
        raise SetupError("A label that is read as text has no probability. Leave out threshold=.")
    if method == "scores":
        model.require("score")
    settings = method, max_tokens, bool(calibrate), float(threshold)
    if labels is None:
        check("options", options, isinstance(options, str), "the name of a column")
        solver: Classifier = Chooser(
            model, _showing(prompt, str(options)), demos, (), *settings, str(options)
        )
    else:
        names = checked_labels(labels, "classify")
        solver = Classifier(model, described(prompt, labels), demos, names, *settings)
    if calibrate:
        require_probs(solver)
    return solver


def _showing(prompt: Prompt, options: str) -> Prompt:
    """`prompt`, with the options on the lines before its cue for the answer, unless it gives them a place."""
    if options in prompt.names:
        return prompt
    question, _, cue = prompt.template.removesuffix(prompt.reply_template).rpartition("\n")
    if not question or "{" in cue:
        question, cue = f"{question}\n{cue}".strip(), "Answer: "
    cue += " " if cue.endswith(":") else ""
    return prompt.edit(template=f"{question}\nOptions:\n{{{options}}}\n{cue}{prompt.reply_template}")
