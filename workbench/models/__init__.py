"""The model boundary: local and hosted models, their cache and their budgets."""

from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Call, Completion, Score
from workbench.models.default import OFFERED, default_model
from workbench.models.embeddings import Embed, LocalEmbedder, OpenAIEmbedder
from workbench.models.hosted import OpenAIModel
from workbench.models.local import LocalModel
from workbench.models.scope import job
from workbench.models.spending import budget
from workbench.models.tool_use.turns import ToolCall

__all__ = [
    "OFFERED",
    "Call",
    "Completion",
    "Embed",
    "LocalEmbedder",
    "LocalModel",
    "Model",
    "OpenAIEmbedder",
    "OpenAIModel",
    "Score",
    "ToolCall",
    "budget",
    "default_model",
    "job",
    "scope",
]
