"""Choosing and ordering the examples that a prompt shows.

A selector is a function from an item to a table of examples. Methods that pick once for all items return
the table itself, which can be shown as it is, labelled, or handed to a selector as its pool.
"""

from workbench.selection._active_prompt import active_prompt
from workbench.selection._atlas import Atlas
from workbench.selection._balanced import balanced
from workbench.selection._clusters import clusters
from workbench.selection._epr import epr, load_epr, score_candidates, train_epr
from workbench.selection._knn import nearest
from workbench.selection._mmr import mmr
from workbench.selection._ordering import best_order, order_spread, probe_set, rank_orders
from workbench.selection._q_learning import load_policy, play_episodes, train_policy
from workbench.selection._random import at_random
from workbench.selection._vote_k import fast_vote_k, vote_k

__all__ = [
    "Atlas",
    "active_prompt",
    "at_random",
    "balanced",
    "best_order",
    "clusters",
    "epr",
    "fast_vote_k",
    "load_epr",
    "load_policy",
    "mmr",
    "nearest",
    "order_spread",
    "play_episodes",
    "probe_set",
    "rank_orders",
    "score_candidates",
    "train_epr",
    "train_policy",
    "vote_k",
]
