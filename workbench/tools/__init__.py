"""Tools, which are functions from text to text, and a sandbox for the Python that a model writes."""

from workbench.tools.base import Tool, tool

__all__ = ["Tool", "tool"]
