"""Searching for a better prompt."""

from workbench.search._ape import ape
from workbench.search._board_view import board_view
from workbench.search._leaderboard import Leaderboard
from workbench.search._proposals import PROPOSAL, unseen
from workbench.search._race import YOURS
from workbench.search._reflect import Reflection, reflect
from workbench.search._rewriting import REQUEST, Rewrite, rewrites_html

__all__ = [
    "PROPOSAL",
    "REQUEST",
    "YOURS",
    "Leaderboard",
    "Reflection",
    "Rewrite",
    "ape",
    "board_view",
    "reflect",
    "rewrites_html",
    "unseen",
]
