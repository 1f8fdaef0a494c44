"""Searching for a better prompt."""

from workbench.search._ape import ape
from workbench.search._board_view import board_view
from workbench.search._leaderboard import Leaderboard
from workbench.search._proposals import PROPOSAL, unseen
from workbench.search._race import YOURS

__all__ = ["PROPOSAL", "YOURS", "Leaderboard", "ape", "board_view", "unseen"]
