"""Fitting a lesson to the machine and the model at hand."""

import os
from typing import Literal

from workbench.lessons.showing import note
from workbench.models import LocalModel
from workbench.models.base import Model

RECORDED = "HuggingFaceTB/SmolLM2-360M-Instruct"
"""The model whose replies most lessons carry."""
NEEDS = {"score": "give the log-probability of a text", "train": "be trained on this machine"}


def size(usual: int, small: int) -> int:
    """`usual`, or `small` where WORKBENCH_SMALL is 1, as in tests and on a slow model."""
    return small if os.environ.get("WORKBENCH_SMALL") == "1" else usual


def able(model: Model, need: Literal["score", "train"], otherwise: str = RECORDED) -> Model:
    """`model`, if it can do what a section needs. If not, this says so and gives a local model that can."""
    if model.can("score") if need == "score" else isinstance(model, LocalModel):
        return model
    note(f"{model.name} cannot {NEEDS[need]}, which this part needs. It uses {otherwise} instead.")
    return LocalModel(otherwise)
