"""ReAct: agents that think and act in an environment, with their baselines, back-offs and tasks."""

from workbench.agents._back_off import cot_sc_then_react, react_then_cot_sc
from workbench.agents._react import act, react
from workbench.agents.baselines import cot, cot_sc, standard
from workbench.agents.environments.base import Environment, Outcome, Task
from workbench.agents.environments.games import reward
from workbench.agents.environments.house import household
from workbench.agents.environments.knowledge import claims, questions
from workbench.agents.environments.shop import shop
from workbench.agents.environments.toolbox import toolbox
from workbench.agents.episode import demonstrate, ending

__all__ = [
    "Environment",
    "Outcome",
    "Task",
    "act",
    "claims",
    "cot",
    "cot_sc",
    "cot_sc_then_react",
    "demonstrate",
    "ending",
    "household",
    "questions",
    "react",
    "react_then_cot_sc",
    "reward",
    "shop",
    "standard",
    "toolbox",
]
