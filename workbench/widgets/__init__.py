"""Panels for JupyterLab, and the parts that they are built from."""

from workbench._html import probability_bars
from workbench.widgets.core.data_picker import DataPicker
from workbench.widgets.core.editor import PromptEditor
from workbench.widgets.core.item_picker import ItemPicker
from workbench.widgets.core.jobs import JobRunner
from workbench.widgets.core.live import LiveRunner
from workbench.widgets.core.model_picker import ModelPicker
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.preview import PreviewPane
from workbench.widgets.lessons.chain_panel import ChainPanel
from workbench.widgets.lessons.choice_panel import ChoicePanel
from workbench.widgets.lessons.document_panels import HopPanel, RetrievalPanel
from workbench.widgets.lessons.labelling_panel import LabellingPanel
from workbench.widgets.lessons.leaderboard_panel import LeaderboardPanel
from workbench.widgets.lessons.map_panel import MapPanel
from workbench.widgets.lessons.order_panel import OrderPanel
from workbench.widgets.lessons.program_panel import ProgramPanel
from workbench.widgets.lessons.prompt_panel import PromptPanel
from workbench.widgets.lessons.reflect_panel import ReflectPanel
from workbench.widgets.lessons.routing_panel import RoutingPanel
from workbench.widgets.lessons.toolformer_panel import ToolformerPanel
from workbench.widgets.lessons.trace_panel import TracePanel
from workbench.widgets.lessons.training_panel import TrainingPanel
from workbench.widgets.lessons.tune_panel import TunePanel
from workbench.widgets.playground.main import Playground
from workbench.widgets.store.checks import all_pass
from workbench.widgets.store.versions import Version, VersionStore, load_version
from workbench.widgets.views.answer_view import AnswerView
from workbench.widgets.views.comparison_view import ComparisonView
from workbench.widgets.views.results import ResultsTable
from workbench.widgets.views.trial import Trial
from workbench.widgets.views.tuner import Tuner

__all__ = [
    "AnswerView",
    "ChainPanel",
    "ChoicePanel",
    "ComparisonView",
    "DataPicker",
    "HopPanel",
    "ItemPicker",
    "JobRunner",
    "LabellingPanel",
    "LeaderboardPanel",
    "LiveRunner",
    "MapPanel",
    "ModelPicker",
    "OrderPanel",
    "Panel",
    "Playground",
    "PreviewPane",
    "ProgramPanel",
    "PromptEditor",
    "PromptPanel",
    "ReflectPanel",
    "ResultsTable",
    "RetrievalPanel",
    "RoutingPanel",
    "ToolformerPanel",
    "TracePanel",
    "TrainingPanel",
    "Trial",
    "TunePanel",
    "Tuner",
    "Version",
    "VersionStore",
    "all_pass",
    "load_version",
    "probability_bars",
]
