"""Back-offs (Yao et al. 2023): memory where searching led nowhere, and searching where memory is unsure."""

from dataclasses import dataclass, replace

from workbench.agents._react import Agent
from workbench.agents.episode import MADE_TO_ANSWER, ending
from workbench.errors import SetupError
from workbench.items import Item
from workbench.models import scope
from workbench.reasoning._self_consistency import Voter, groups
from workbench.solvers.base import Answer, solve

TO_COT_SC = "Backed off to CoT-SC, as the agent did not finish by itself."
TO_REACT = "Backed off to the agent, as no answer had half of the votes."


def is_unsure(votes: int, n: int) -> bool:
    """Whether the commonest answer's `votes` are fewer than half of `n` samples, readable or not.

    >>> is_unsure(10, 21), is_unsure(11, 21), is_unsure(2, 4)
    (True, False, False)
    """
    return votes < n / 2


@dataclass(frozen=True, eq=False)
class BackOff:
    agent: Agent
    voter: Voter
    agent_first: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.agent, Agent) and isinstance(self.voter, Voter)):
            raise SetupError(
                "A back-off takes a solver from agents.react and one from agents.cot_sc, "
                "in the order of its name."
            )

    def __call__(self, item: "str | Item") -> Answer:
        return solve(self._act_first if self.agent_first else self._vote_first, item)

    def _act_first(self, item: Item) -> Answer:
        acted = self.agent(item)
        if ending(acted) == "finished":
            return acted
        notes = (note for note in acted.notes if note != MADE_TO_ANSWER)
        return replace(self.voter(item), steps=acted.steps, notes=(*notes, TO_COT_SC))

    def _vote_first(self, item: Item) -> Answer:
        samples = self.voter.samples(item)
        if not is_unsure(max(map(len, groups(samples)), default=0), len(samples)):
            return self.voter.decide(samples, item)
        scope.note(TO_REACT)
        return self.agent(item)


def react_then_cot_sc(agent: Agent, voter: Voter) -> BackOff:
    """A solver that asks `voter` where `agent` does not finish by itself. Its trace stays in `.steps`."""
    return BackOff(agent, voter, agent_first=True)


def cot_sc_then_react(voter: Voter, agent: Agent) -> BackOff:
    """A solver that asks `agent` where `voter`'s commonest answer has fewer than half of the samples."""
    return BackOff(agent, voter, agent_first=False)
