"""What an answer rests on: the passages that were read, its rivals, and the steps that led to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Passage:
    """Part `number`, from 1, of the document `source`: a file's name, an address or a row's title.

    A model is shown the `title` and the `date`, where there are any. `score` is a retriever's.
    """

    text: str
    source: str = ""
    title: str = ""
    number: int = 1
    date: str = ""
    score: float = field(default=0.0, compare=False)

    @property
    def citation(self) -> str:
        return f"{self.source or self.title or self.text[:30]}, passage {self.number}"

    def __str__(self) -> str:
        """
        >>> print(Passage("It rained.", title="Diary", date="2020"))
        Diary (2020): It rained.
        """
        heading = " ".join(filter(None, [self.title, self.date and f"({self.date})"]))
        return f"{heading}: {self.text}" if heading else self.text


@dataclass(frozen=True)
class Hop:
    """One step of a search: its query, the passages that it added, and what the model then said."""

    query: str
    found: tuple[Passage, ...] = ()
    said: str = ""


@dataclass(frozen=True)
class Candidate:
    """A possible answer with one passage. `factors` are log-probabilities, and `score` ranks the pairs."""

    answer: str
    passage: Passage
    factors: dict[str, float]
    score: float = 0.0


@dataclass(frozen=True)
class Step:
    """One thing that a model did: an agent's action, a program or a tool's call, with what came back.

    `error` is an action that failed, `unsupported` a program that the sandbox lacks the Python for,
    and `unparsed` a reply that held no action.
    """

    thought: str = ""
    action: str = ""
    observation: str = ""
    status: Literal["ok", "error", "unsupported", "unparsed"] = "ok"


@dataclass(frozen=True)
class Evidence:
    """`passages` were shown to the model, `cited` are those behind the answer, and `dropped` did not fit."""

    passages: tuple[Passage, ...] = ()
    cited: tuple[Passage, ...] = ()
    dropped: tuple[Passage, ...] = ()
    hops: tuple[Hop, ...] = ()
    candidates: tuple[Candidate, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        def passages(listed: list[dict[str, Any]]) -> tuple[Passage, ...]:
            return tuple(Passage(**fields) for fields in listed)

        return cls(
            passages(stored["passages"]),
            passages(stored["cited"]),
            passages(stored["dropped"]),
            tuple(Hop(**hop | {"found": passages(hop["found"])}) for hop in stored["hops"]),
            tuple(Candidate(**one | {"passage": Passage(**one["passage"])}) for one in stored["candidates"]),
        )
