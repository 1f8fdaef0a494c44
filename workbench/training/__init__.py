"""Techniques that train: one trainer, and the methods that are built on it."""

from workbench.training._autoprompt import autoprompt
from workbench.training._distil import distil
from workbench.training._p_tuning import p_tuning
from workbench.training._prefix_tuning import prefix_tuning
from workbench.training._prompt_tuning import prompt_tuning
from workbench.training._star import star
from workbench.training._talm import talm
from workbench.training._toolformer import augmented, toolformer
from workbench.training.core.progress import Training, watching
from workbench.training.core.records import Record, export, records_from
from workbench.training.core.rounds import Learned
from workbench.training.core.trained import TrainedModel, load
from workbench.training.core.trainer import fine_tune, require_gradients
from workbench.training.tool_use.annotating import (
    Annotator,
    Annotators,
    Candidate,
    annotator,
    annotators_of,
    kept,
)
from workbench.training.tool_use.chaining import chained
from workbench.training.tool_use.choosing import with_choice
from workbench.training.tool_use.live_calls import ToolUser, first_number, with_tools

__all__ = [
    "Annotator",
    "Annotators",
    "Candidate",
    "Learned",
    "Record",
    "ToolUser",
    "TrainedModel",
    "Training",
    "annotator",
    "annotators_of",
    "augmented",
    "autoprompt",
    "chained",
    "distil",
    "export",
    "fine_tune",
    "first_number",
    "kept",
    "load",
    "p_tuning",
    "prefix_tuning",
    "prompt_tuning",
    "records_from",
    "require_gradients",
    "star",
    "talm",
    "toolformer",
    "watching",
    "with_choice",
    "with_tools",
]
