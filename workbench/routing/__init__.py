"""Tool routing: select tools and answer from a short prompt, against one prompt that lists them all."""

from workbench.evaluation.similarity import REFERENCE, similarity
from workbench.routing._one_prompt import one_prompt
from workbench.routing._select import select, select_per_row
from workbench.routing._two_stage import taking_text, two_stage
from workbench.routing.menus import Tools
from workbench.routing.metrics import route_of, routes_of, routing_accuracy, with_references
from workbench.routing.tracker import tracker_tools

__all__ = [
    "REFERENCE",
    "Tools",
    "one_prompt",
    "route_of",
    "routes_of",
    "routing_accuracy",
    "select",
    "select_per_row",
    "similarity",
    "taking_text",
    "tracker_tools",
    "two_stage",
    "with_references",
]
