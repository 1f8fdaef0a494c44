"""Finding the technique that suits your data, and taking it away."""

from workbench.search._allowance import LEAST_CALLS, USUAL_CALLS, Allowance
from workbench.tuning._draft import Draft, draft
from workbench.tuning._tune import tune
from workbench.tuning.adapters import label_words, reordered, worked
from workbench.tuning.blend import Blend, blended
from workbench.tuning.code import Code, Given, source
from workbench.tuning.finalist import Finalist
from workbench.tuning.reading import Reading, recut
from workbench.tuning.recipe import Recipe, load_recipe, save_recipe
from workbench.tuning.requests import first_request
from workbench.tuning.result import Tuned
from workbench.tuning.settings import MAX_VOTES, ORDERS, Settings, choices
from workbench.tuning.start import starting_point
from workbench.tuning.targets import labels_of, options_column
from workbench.tuning.tasks import TASKS, Task, guess_task
from workbench.tuning.techniques import TECHNIQUES, Technique

__all__ = [
    "LEAST_CALLS",
    "MAX_VOTES",
    "ORDERS",
    "TASKS",
    "TECHNIQUES",
    "USUAL_CALLS",
    "Allowance",
    "Blend",
    "Code",
    "Draft",
    "Finalist",
    "Given",
    "Reading",
    "Recipe",
    "Settings",
    "Task",
    "Technique",
    "Tuned",
    "blended",
    "choices",
    "draft",
    "first_request",
    "guess_task",
    "label_words",
    "labels_of",
    "load_recipe",
    "options_column",
    "recut",
    "reordered",
    "save_recipe",
    "source",
    "starting_point",
    "tune",
    "worked",
]
