"""The models on offer, and the one setting that switches the model of every lesson."""

import os
from typing import NamedTuple

from workbench.errors import SetupError
from workbench.models.base import Model
from workbench.models.hosted import OpenAIModel
from workbench.models.local import LocalModel


class Offer(NamedTuple):
    gigabytes: float
    good_for: str


OFFERED = {
    "ibm-granite/granite-4.0-350m": Offer(0.7, "most work, and tool calls"),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Offer(0.3, "quick trials, and training"),
    "HuggingFaceTB/SmolLM2-360M-Instruct": Offer(0.7, "most of the lessons"),
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": Offer(3.4, "multi-hop search and APE"),
    "HuggingFaceTB/SmolLM3-3B": Offer(6.2, "harder tasks, judging and thinking; slow"),
}
USUAL = "ibm-granite/granite-4.0-350m"


def default_model(name: str = USUAL) -> Model:
    """The local model `name`, unless `WORKBENCH_MODEL` names another.

    With `WORKBENCH_BASE_URL` too, that model is on an OpenAI-compatible server, whose key (if it wants
    one) is `WORKBENCH_API_KEY`.
    """
    chosen, base_url = os.environ.get("WORKBENCH_MODEL"), os.environ.get("WORKBENCH_BASE_URL")
    if not base_url:
        return LocalModel(chosen or name)
    if not chosen:
        raise SetupError(
            "WORKBENCH_BASE_URL is set, but not WORKBENCH_MODEL. Set it to a model of that server."
        )
    return OpenAIModel(chosen, base_url=base_url, api_key=os.environ.get("WORKBENCH_API_KEY") or None)
