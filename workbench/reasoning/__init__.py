"""Chain of thought, and the methods that vote on chains, choose them or write them."""

from workbench.reasoning._auto_cot import auto_cot
from workbench.reasoning._automate_cot import automate_cot
from workbench.reasoning._complexity import (
    by_steps,
    complexity_consistency,
    most_complex,
    separate_steps,
    steps,
)
from workbench.reasoning._cot import STEP_BY_STEP, WORK_IT_OUT, Reasoner, chain_of_thought
from workbench.reasoning._ensembles import rewritten_rationales, shuffled_orders
from workbench.reasoning._explanations import check_explanations, explanations, factuality
from workbench.reasoning._self_consistency import SelfConsistent, self_consistency, tally, vote
from workbench.reasoning._vote_curve import plot_voting, voting_curve

__all__ = [
    "STEP_BY_STEP",
    "WORK_IT_OUT",
    "Reasoner",
    "SelfConsistent",
    "auto_cot",
    "automate_cot",
    "by_steps",
    "chain_of_thought",
    "check_explanations",
    "complexity_consistency",
    "explanations",
    "factuality",
    "most_complex",
    "plot_voting",
    "rewritten_rationales",
    "self_consistency",
    "separate_steps",
    "shuffled_orders",
    "steps",
    "tally",
    "vote",
    "voting_curve",
]
