"""Finding the technique that suits your data, and taking it away."""

from workbench.tuning.adapters import label_words, reordered, worked
from workbench.tuning.recipe import Recipe, load_recipe
from workbench.tuning.result import Tuned
from workbench.tuning.settings import Settings, choices
from workbench.tuning.tune import tune

__all__ = [
    "Recipe",
    "Settings",
    "Tuned",
    "choices",
    "label_words",
    "load_recipe",
    "reordered",
    "tune",
    "worked",
]
