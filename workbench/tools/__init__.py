"""Tools, which are functions from text to text, and a sandbox for the Python that a model writes."""

from workbench.tools.base import Tool, ToolError, tool
from workbench.tools.built_in import calculator, calendar, python, question_answering, search, translation
from workbench.tools.sandbox import Execution, run_python

__all__ = [
    "Execution",
    "Tool",
    "ToolError",
    "calculator",
    "calendar",
    "python",
    "question_answering",
    "run_python",
    "search",
    "tool",
    "translation",
]
