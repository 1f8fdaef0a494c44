"""Prompt tuning (Lester et al. 2021).

Put a few vectors before every prompt's embeddings, and train nothing else. The paper uses Adafactor;
here all methods share Adam.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from workbench.models import Model
from workbench.training._soft_prompts import START, soft
from workbench.training.core.records import Record
from workbench.training.core.trained import TrainedModel
from workbench.training.core.trainer import train

if TYPE_CHECKING:
    from torch import Tensor

    from workbench.training.core.network import Network


def prompt_tuning(
    model: Model,
    records: Iterable[Record],
    *,
    start: str = START,
    tokens: int | None = None,
    learning_rate: float = 0.02,
    **options: Any,
) -> TrainedModel:
    """The vectors begin as the embeddings of `start`, repeated or cut to `tokens` if that is given.

    The other options are those of `fine_tune`.
    """

    def adapt(network: "Network", ids: "Tensor") -> None:
        embeddings = network.stock.get_input_embeddings()(ids)
        network.add("PROMPT_TUNING", num_virtual_tokens=len(ids))
        network.encoder.embedding.weight.copy_(embeddings)

    method = soft("prompt tuning", start, tokens, adapt)
    return train(model, records, method, learning_rate=learning_rate, **options)
