"""Agents that think and act: native tool calls, and ReAct with its baselines, back-offs and tasks."""

from workbench.agents._back_off import cot_sc_then_react, react_then_cot_sc
from workbench.agents._call_tools import ToolCaller, call_tools
from workbench.agents._react import Agent, act, check_action, default_prompt, react
from workbench.agents.baselines import cot, cot_sc, standard
from workbench.agents.environments.base import Environment, Outcome, Task, Thoughts
from workbench.agents.environments.games import Game, reward
from workbench.agents.environments.house import household
from workbench.agents.environments.knowledge import claims, questions
from workbench.agents.environments.shop import shop
from workbench.agents.environments.toolbox import toolbox
from workbench.agents.episode import demonstrate, ending, is_thought
from workbench.agents.metrics import right_arguments, right_tools

__all__ = [
    "Agent",
    "Environment",
    "Game",
    "Outcome",
    "Task",
    "Thoughts",
    "ToolCaller",
    "act",
    "call_tools",
    "check_action",
    "claims",
    "cot",
    "cot_sc",
    "cot_sc_then_react",
    "default_prompt",
    "demonstrate",
    "ending",
    "household",
    "is_thought",
    "questions",
    "react",
    "react_then_cot_sc",
    "reward",
    "right_arguments",
    "right_tools",
    "shop",
    "standard",
    "toolbox",
]
