"""P-tuning (Liu et al. 2021).

A bidirectional LSTM and a two-layer MLP make the virtual tokens' embeddings, and only their output is
kept. The paper places the tokens anywhere in a template; peft puts them all first. Here the encoder
starts out giving a text's embeddings, not random ones.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from workbench._arguments import check_count
from workbench.models import Model
from workbench.training._soft_prompts import START, aim, soft
from workbench.training.core.records import Record
from workbench.training.core.trained import TrainedModel
from workbench.training.core.trainer import train

if TYPE_CHECKING:
    from torch import Tensor

    from workbench.training.core.network import Network


def p_tuning(
    model: Model,
    records: Iterable[Record],
    *,
    start: str = START,
    tokens: int | None = None,
    hidden: int = 128,
    learning_rate: float = 5e-4,
    **options: Any,
) -> TrainedModel:
    """`hidden` is the width of the LSTM. The other options are those of `prompt_tuning`."""
    hidden = check_count("hidden", hidden, 1, 4096)

    def adapt(network: "Network", ids: "Tensor") -> None:
        embeddings = network.stock.get_input_embeddings()(ids)
        network.add(
            "P_TUNING",
            num_virtual_tokens=len(ids),
            encoder_reparameterization_type="LSTM",
            encoder_hidden_size=hidden,
        )
        places = network.model.prompt_tokens["default"][None]
        aim(network.encoder.mlp_head[-1], lambda: network.encoder(places), embeddings)

    method = soft("P-tuning", start, tokens, adapt, hidden)
    return train(model, records, method, learning_rate=learning_rate, **options)
