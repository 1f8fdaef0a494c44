"""Techniques that train: one trainer, and the methods that are built on it."""

from workbench.training.annotating import annotator
from workbench.training.chaining import chained
from workbench.training.choosing import with_choice
from workbench.training.distilling import distil
from workbench.training.learning_tools import toolformer
from workbench.training.live_calls import first_number, with_tools
from workbench.training.prefix import prefix_tuning
from workbench.training.progress import Training, watching
from workbench.training.prompt_encoder import p_tuning
from workbench.training.records import Record, export, records_from
from workbench.training.rounds import Learned
from workbench.training.self_play import talm
from workbench.training.self_taught import star
from workbench.training.soft_prompt import prompt_tuning
from workbench.training.trained import TrainedModel, load
from workbench.training.trainer import fine_tune, require_gradients
from workbench.training.triggers import autoprompt

__all__ = [
    "Learned",
    "Record",
    "TrainedModel",
    "Training",
    "annotator",
    "autoprompt",
    "chained",
    "distil",
    "export",
    "fine_tune",
    "first_number",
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
