"""Finding the technique that suits your data, and taking it away."""

from workbench.tuning.adapters import label_words, reordered, worked
from workbench.tuning.recipes import Recipe, load_recipe
from workbench.tuning.report import Tuned
from workbench.tuning.running import tune
from workbench.tuning.settings import Settings, choices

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
