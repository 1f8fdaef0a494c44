"""A route: the tools picked for a question, in order. How it is written, read, scored and run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from workbench.datasets.benchmarks.tool_use import NO_TOOL
from workbench.errors import ModelError, SetupError
from workbench.evidence import Step
from workbench.models.base import Model
from workbench.models.calls import Text
from workbench.models.tool_use.turns import ToolCall
from workbench.prompts import continued
from workbench.tools import Tool

TOOLS, REASON = "Tools:", "Reason:"
UNKNOWN = "Routing failure: the model named a tool that does not exist."
NO_PICK = "Routing failure: the reply named no tool, and did not say that none fits."

_MARKS = " \t\r*`'\"[].!"
_LABEL = re.compile(r"[\s*`#]*tools?\**:", re.IGNORECASE)
_REASON = re.compile(r"^[ \t*]*reason\**:\**(.*)", re.IGNORECASE | re.MULTILINE)
_ASIDE = re.compile(r"[(;:—]|\. | - |\s(?:reason\**:|(?:because|since|as|which)\s)", re.IGNORECASE)
_BETWEEN = re.compile(r"(?:,|->|→|\s(?:and|then)(?=\s))", re.IGNORECASE)
_NONE = re.compile(r"none|no_tools?(?:_(?:is_|are_)?(?:needed|required|fits))?")


@dataclass(frozen=True)
class Route:
    """`picks` are names of tools, and none is "No tool". `unknown` are names that no tool has.

    A native route also has the `calls`, with their arguments.
    """

    picks: tuple[str, ...] = ()
    reason: str = ""
    unknown: tuple[str, ...] = ()
    calls: tuple[ToolCall, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return ", ".join(self.picks) or NO_TOOL

    @property
    def written(self) -> str:
        """As a model writes it."""
        return f"{TOOLS} {self}\n{REASON} {self.reason}" if self.reason else f"{TOOLS} {self}"


def failure(said: str, why: str) -> Step:
    return Step(action=said.strip(), observation=why, status="unparsed")


def key(name: str) -> str:
    """Equal for two spellings of a name.

    >>> key("**Issue Finder**.")
    'issue_finder'
    """
    return re.sub(r"[\s_-]+", "_", name.strip(_MARKS).casefold())


def named_in(line: str) -> list[str]:
    """The names that a line lists, up to where it begins to explain them.

    >>> named_in("find, then read (search would not do)")
    ['find', 'read']
    """
    parts = _BETWEEN.split(_ASIDE.split(line, maxsplit=1)[0])
    return [name for part in parts if (name := part.strip(_MARKS))]


def says_none(name: str) -> bool:
    return bool(_NONE.fullmatch(key(name)))


def read_route(reply: str, names: Iterable[str]) -> Route | None:
    """The route in a reply's first line, or None if it has none. No other line can pick a tool.

    >>> read_route(" Find, read\\nReason: search would not do.", ["find", "read", "search"])
    Route(picks=('find', 'read'), reason='search would not do.', unknown=())
    """
    listing = reply[label.end() :] if (label := _LABEL.match(reply)) else reply
    first = listing.lstrip().partition("\n")[0]
    if _REASON.match(first) or not (said := named_in(first)):
        return None
    reason = found[1].strip() if (found := _REASON.search(listing)) else ""
    if says_none(said[0]):
        return Route(reason=reason)
    known = {key(name): name for name in names}
    picks = dict.fromkeys(known[key(name)] for name in said if key(name) in known)
    return Route(tuple(picks), reason, tuple(name for name in said if key(name) not in known))


def check_names(names: Sequence[str]) -> None:
    """Refuse names that a reply could not tell apart."""
    if not names:
        raise SetupError("There are no tools to pick from. Pass some, such as routing.tracker_tools().")
    seen = set()
    for name in names:
        if read_route(name, [name]) != Route((name,)):
            raise SetupError(f"A reply could not pick a tool called {name!r}. Name it like issue_finder.")
        if key(name) in seen:
            raise SetupError(f"Two tools are called {name!r}, or nearly so. Rename one.")
        seen.add(key(name))


def likeliest_route(model: Model, prompt: Text, names: Sequence[str]) -> Route:
    """Pick the likeliest name, and go on for as long as a comma is likelier than the line's end."""
    picks: list[str] = []
    while left := [name for name in names if name not in picks]:
        options = left if picks else [*left, NO_TOOL]
        so_far = continued(prompt, TOOLS + "".join(f" {name}," for name in picks))
        scores = model.score(so_far, [f" {name}{end}" for name in options for end in "\n,"])
        ends, goes_on = np.array([score.logprob for score in scores]).reshape(-1, 2).T
        best = int((either := np.logaddexp(ends, goes_on)).argmax())
        if not np.isfinite(either[best]):
            raise ModelError(f"{model.name} gave no tool a finite score. Pass by_score=False.")
        if options[best] == NO_TOOL:
            break
        picks.append(options[best])
        if ends[best] >= goes_on[best]:
            break
    return Route(tuple(picks))


def run_tools(tools: Sequence[Tool], question: str) -> tuple[Step, ...]:
    """Each tool gets the question, followed by what the tools before it gave."""
    steps: list[Step] = []
    for tool in tools:
        of_one_text = replace(tool, parameters=dict(list(tool.parameters.items())[:1]))  # commas part nothing
        steps.append(of_one_text.run("\n".join([question, *(step.observation for step in steps)])))
    return tuple(steps)
