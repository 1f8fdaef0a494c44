"""Try prompting techniques on your data, on a real model, and learn whether they helped."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench import answers, biases, calibration, checks, instructions
from workbench.datasets import dataset_names, load_dataset, load_documents, load_instructions, read_examples
from workbench.errors import (
    BudgetSpent,
    DownloadNeeded,
    ModelError,
    PromptTooLong,
    Rejected,
    SetupError,
    Stopped,
)
from workbench.evaluation import Comparison, Comparisons, Run, compare, evaluate, load_run
from workbench.evaluation.estimate import estimate
from workbench.evaluation.expect import expect
from workbench.evaluation.judge import judge
from workbench.evaluation.prefer import prefer
from workbench.evaluation.ratings import agreement, corrected, to_rate
from workbench.evaluation.report import report
from workbench.models import (
    LocalEmbedder,
    LocalModel,
    Model,
    OpenAIEmbedder,
    OpenAIModel,
    budget,
    default_model,
    job,
)
from workbench.prompts import Prompt
from workbench.solvers import Answer, answer, classify, extract, tag

if TYPE_CHECKING:
    from workbench import (
        agents,
        lessons,
        plots,
        programs,
        reasoning,
        retrieval,
        routing,
        search,
        selection,
        tools,
        training,
        tuning,
    )
    from workbench.tuning import draft, load_recipe, save_recipe, tune
    from workbench.widgets import Playground

__all__ = [
    "Answer",
    "BudgetSpent",
    "Comparison",
    "Comparisons",
    "DownloadNeeded",
    "LocalEmbedder",
    "LocalModel",
    "Model",
    "ModelError",
    "OpenAIEmbedder",
    "OpenAIModel",
    "Playground",
    "Prompt",
    "PromptTooLong",
    "Rejected",
    "Run",
    "SetupError",
    "Stopped",
    "agents",
    "agreement",
    "answer",
    "answers",
    "biases",
    "budget",
    "calibration",
    "checks",
    "classify",
    "compare",
    "corrected",
    "dataset_names",
    "default_model",
    "draft",
    "estimate",
    "evaluate",
    "expect",
    "extract",
    "instructions",
    "job",
    "judge",
    "lessons",
    "load_dataset",
    "load_documents",
    "load_instructions",
    "load_recipe",
    "load_run",
    "plots",
    "prefer",
    "programs",
    "read_examples",
    "reasoning",
    "report",
    "retrieval",
    "routing",
    "save_recipe",
    "search",
    "selection",
    "tag",
    "to_rate",
    "tools",
    "training",
    "tune",
    "tuning",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """These are slow to import, so only those who use them wait for them."""
        if name == "Playground":
            from workbench.widgets import Playground

            return Playground
        if name in ("tune", "draft", "load_recipe", "save_recipe"):
            return getattr(import_module("workbench.tuning"), name)
        if name in __all__:  # every other name there is a package
            return import_module(f"workbench.{name}")
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
