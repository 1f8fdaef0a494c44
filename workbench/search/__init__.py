"""Searching for a better prompt."""

from workbench.search._ape import ape

__all__ = ["ape"]
