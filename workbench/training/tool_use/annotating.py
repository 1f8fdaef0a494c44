"""Toolformer's first steps (Schick et al. 2023): propose calls in a text, run them, and weigh what they gain.

Departures from the paper: a call may start only between words, and the tool's name is begun for the model.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from workbench._arguments import check, check_count, check_number
from workbench.errors import SetupError
from workbench.fields import fill
from workbench.models import scope
from workbench.models.base import Model
from workbench.retrieval.words import all_words
from workbench.solvers.sampling import check_sampling
from workbench.tools.base import Tool
from workbench.training.core.rounds import KEPT
from workbench.training.tool_use.annotation_prompts import PROMPTS
from workbench.training.tool_use.inline import ARROW, CLOSE, OPEN, as_tools, result_of, written

WEIGHTS = tuple((1 - 0.2 * t) / 3 for t in range(5))
"""How much each of the tokens after a call counts. They sum to 1."""
MOST_WORDS, LONGEST = 200, 2_000
"""Of one text. Every position in it is scored."""
RARELY_HELPFUL = ("calculator", "translation")


def weighted_loss(token_losses: Sequence[float]) -> float:
    """
    >>> round(weighted_loss([4, 3, 1, 1, 1, 9]), 4)
    2.5333
    """
    return math.fsum(weight * loss for weight, loss in zip(WEIGHTS, token_losses, strict=False))


@dataclass(frozen=True)
class Candidate:
    """A call proposed before character `position` of a text, where the model opens one with `probability`.

    `losses` are those of the next tokens after nothing, after the bare call, and after the call with its
    result. Where there are none, `fault` says why.
    """

    position: int
    probability: float
    call: str
    result: str = ""
    losses: tuple[float, float, float] | None = None
    fault: str | None = None

    @property
    def gain(self) -> float:
        """What the result saves, against the better of no call and the call alone.

        >>> round(Candidate(0, 1.0, "f()", losses=(2.5333, 2.3667, 0.7)).gain, 4)
        1.6667
        """
        return -math.inf if self.losses is None else min(self.losses[:2]) - self.losses[2]

    def verdict(self, threshold: float, chosen: Sequence["Candidate"]) -> str:
        """Whether it is among the `chosen`, and if not, why."""
        if self in chosen:
            return KEPT
        return self.fault or ("beaten by another" if self.gain >= threshold else "below the threshold")

    def briefly(self, most: int = 60) -> str:
        """As it would stand in a text, with at most so many characters of its result."""
        return written(self.call, self.result[:most] + ("…" if len(self.result) > most else "")).strip()


def kept(candidates: Sequence[Candidate], thresholds: float | Sequence[float]) -> list[Candidate]:
    """At each position, the call that gains most, if that is at least its threshold. In the text's order."""
    bars = thresholds if isinstance(thresholds, Sequence) else [thresholds] * len(candidates)
    best: dict[int, Candidate] = {}
    for one, bar in sorted(zip(candidates, bars, strict=True), key=lambda pair: -pair[0].gain):
        if one.losses is not None and one.gain >= bar:
            best.setdefault(one.position, one)
    return [best[position] for position in sorted(best)]


def check_text(text: object) -> None:
    if not isinstance(text, str) or not _positions(text):
        raise SetupError(f"There is no place for a call in {text!r:.60}. Give a text of two words or more.")
    if len(text) > LONGEST or len(text.split()) > MOST_WORDS:
        raise SetupError(
            f"The text {text!r:.40}… is past the limit of {MOST_WORDS} words and {LONGEST:,} characters. "
            "Cut it into sentences or paragraphs."
        )


def _positions(text: str) -> list[int]:
    return [match.start() for match in re.finditer(r"(?<=\S) (?=\S)", text)]


@dataclass(frozen=True, eq=False)
class Annotator:
    """How calls to one tool are proposed and kept. `annotator(model, text)` gives the candidates."""

    tool: Tool
    prompt: str
    likelihood: float
    positions: int
    samples: int
    threshold: float
    look_ahead: bool
    temperature: float
    max_tokens: int
    seed: int

    def __post_init__(self) -> None:
        check_count("positions", self.positions)
        check_count("max_tokens", self.max_tokens)
        check_sampling(self.samples, self.temperature)
        if not isinstance(self.prompt, str) or "{input}" not in self.prompt:
            raise SetupError(
                "The annotation prompt never shows the text. End it with 'Input: {input}\\nOutput:'."
            )
        fill(self.prompt, {"input": ""})
        is_share = isinstance(self.likelihood, Real) and 0 <= self.likelihood < 1
        check("likelihood", self.likelihood, is_share, "from 0 to below 1")
        check_number("threshold", self.threshold)

    def __call__(self, model: Model, text: str) -> list[Candidate]:
        check_text(text)
        model.require("score")
        prompt = fill(self.prompt, {"input": text}).rstrip(" ")
        openings = self._openings(model, prompt, text)
        drawn = scope.together(lambda opening: self._sampled(model, prompt, text, *opening), openings)
        return scope.together(
            lambda one: self._weighed(model, text, one), [c for some in drawn for c in some]
        )

    def _openings(self, model: Model, prompt: str, text: str) -> list[tuple[int, float]]:
        """The likeliest places for a call, with their probabilities. A local model reads the text once."""
        places = _positions(text)
        scores = model.score(prompt, [f" {text[:at]}{end}" for at in places for end in ("", OPEN)])
        chances = (math.exp(b.logprob - a.logprob) for a, b in zip(scores[::2], scores[1::2], strict=True))
        likely = [(at, p) for at, p in zip(places, chances, strict=True) if p > self.likelihood]
        return sorted(sorted(likely, key=lambda pair: -pair[1])[: self.positions])

    def _sampled(self, model: Model, prompt: str, text: str, at: int, chance: float) -> list[Candidate]:
        name = self.tool.name
        if not self.tool.parameters:
            return [Candidate(at, chance, f"{name}()")]
        start, stop = f"{prompt} {text[:at]}{OPEN}{name}(", (CLOSE, ARROW, "\n")
        replies = model.generate(start, self.max_tokens, self.temperature, stop, self.samples, self.seed)
        calls = {f"{name}({reply.text.strip()}": reply.finish_reason == "stop" for reply in replies}
        return [
            Candidate(at, chance, call, fault=None if ended and call.endswith(")") else "unclosed")
            for call, ended in calls.items()
        ]

    def _weighed(self, model: Model, text: str, one: Candidate) -> Candidate:
        if one.fault:
            return one
        before, after = text[: one.position], text[one.position :]
        argument = one.call.removeprefix(f"{self.tool.name}(")[:-1]
        if not self.look_ahead and (_words(argument) & _words(after)) - _words(before):
            return replace(one, fault="looking ahead")
        step = result_of(self.tool, argument)
        if step.status != "ok" or not step.observation:
            return replace(one, result=step.observation, fault="with a tool error")
        result = step.observation
        return replace(one, result=result, losses=losses(model, text, one.position, one.call, result))


def _words(text: str) -> set[str]:
    return set(all_words(text))


def losses(model: Model, text: str, position: int, call: str, result: str) -> tuple[float, float, float]:
    """The weighted loss from `position` on: after nothing, after `call` alone, and after it with `result`.

    The call goes before the whole text, since a model that is not yet trained has never seen one inside.
    """
    following = "".join(re.findall(r"\s*\S+", text[position:])[: len(WEIGHTS)])

    def loss(prefix: str) -> float:
        [score] = model.score(f"{prefix} {text[:position]}".lstrip(" "), [following])
        return weighted_loss([-logprob for logprob in score.token_logprobs])

    nothing, bare, whole = scope.together(loss, ["", written(call), written(call, result)])
    return nothing, bare, whole


def annotator(
    tool: Callable[..., Any],
    prompt: str | None = None,
    *,
    likelihood: float | None = None,
    positions: int | None = None,
    samples: int | None = None,
    threshold: float | None = None,
    look_ahead: bool | None = None,
    temperature: float = 1.0,
    max_tokens: int = 32,
    seed: int = 0,
) -> Annotator:
    """Sample `samples` calls at up to `positions` places where a call is likelier than `likelihood`.

    A call is kept if it gains `threshold` or more. Without `look_ahead`, it may use no word or number that
    stands only later in the text. The five built-in tools have a `prompt`, and the paper's settings.
    """
    [made] = as_tools([tool])
    if prompt is None and made.name not in PROMPTS:
        raise SetupError(
            f"Only {', '.join(PROMPTS)} come with an annotation prompt. For {made.name}, pass "
            "training.annotator(tool, prompt), modelled on training.annotator(tools.calculator).prompt."
        )
    rare = made.name in RARELY_HELPFUL
    usual = (0.0, 20, 10, 0.5, False) if rare else (0.05, 5, 5, 1.0, True)
    given = (likelihood, positions, samples, threshold, look_ahead)
    settings: list[Any] = [
        default if value is None else value for value, default in zip(given, usual, strict=True)
    ]
    tau, k, m, bar, ahead = settings
    shown = PROMPTS[made.name] if prompt is None else prompt
    return Annotator(made, shown, tau, k, m, bar, ahead, temperature, max_tokens, seed)


Annotators = Annotator | Callable[..., Any] | Sequence[Annotator | Callable[..., Any]]
"""An annotator or a built-in tool, or a list of them."""


def annotators_of(tools: Annotators) -> list[Annotator]:
    listed = list(tools) if isinstance(tools, Sequence) else [tools]
    made = [one if isinstance(one, Annotator) else annotator(one) for one in listed]
    as_tools([one.tool for one in made])
    return made
