"""Panels for JupyterLab, and the parts that they are built from."""

from workbench.widgets.answer_view import AnswerView, probability_bars
from workbench.widgets.chain_panel import ChainPanel
from workbench.widgets.choice_panel import ChoicePanel
from workbench.widgets.comparison_view import ComparisonView
from workbench.widgets.data_picker import DataPicker
from workbench.widgets.document_panels import HopPanel, RetrievalPanel
from workbench.widgets.editor import PromptEditor
from workbench.widgets.item_picker import ItemPicker
from workbench.widgets.jobs import JobRunner
from workbench.widgets.labelling_panel import LabellingPanel
from workbench.widgets.leaderboard_panel import LeaderboardPanel
from workbench.widgets.live import LiveRunner
from workbench.widgets.map_panel import MapPanel
from workbench.widgets.model_picker import ModelPicker
from workbench.widgets.order_panel import OrderPanel
from workbench.widgets.panel import Panel
from workbench.widgets.playground import Playground
from workbench.widgets.preview import PreviewPane
from workbench.widgets.program_panel import ProgramPanel
from workbench.widgets.prompt_panel import PromptPanel
from workbench.widgets.results import ResultsTable
from workbench.widgets.routing_panel import RoutingPanel
from workbench.widgets.toolformer_panel import ToolformerPanel
from workbench.widgets.trace_panel import TracePanel
from workbench.widgets.training_panel import TrainingPanel
from workbench.widgets.trial import Trial
from workbench.widgets.tune_panel import TunePanel
from workbench.widgets.tuner import Tuner
from workbench.widgets.versions import Version, VersionStore, load_version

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
    "load_version",
    "probability_bars",
]
