"""Prefix-tuning (Li and Liang 2021).

Learn a few keys and values in every layer, which all real tokens attend to. An MLP makes them from a
smaller matrix, and only its output is kept. They start as the keys and values of a text.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from workbench._arguments import check_count
from workbench.errors import SetupError
from workbench.models import Model
from workbench.training._soft_prompts import START, aim, soft
from workbench.training.core.records import Record
from workbench.training.core.trained import TrainedModel
from workbench.training.core.trainer import train

if TYPE_CHECKING:
    from torch import Tensor

    from workbench.training.core.network import Network


def prefix_tuning(
    model: Model,
    records: Iterable[Record],
    *,
    start: str = START,
    tokens: int | None = None,
    hidden: int = 128,
    learning_rate: float = 5e-4,
    **options: Any,
) -> TrainedModel:
    """`hidden` is the width of the MLP. The other options are those of `prompt_tuning`."""
    hidden = check_count("hidden", hidden, 1, 4096)

    def adapt(network: "Network", ids: "Tensor") -> None:
        if not (engine := network.base._engine).packed:
            raise SetupError(
                f"A prefix cannot be served on {network.base.name} ({engine.details['path']}). "
                "Use training.prompt_tuning, or a model such as 'HuggingFaceTB/SmolLM2-135M-Instruct'."
            )
        wanted = _keys_and_values(network.stock, ids)
        network.add(
            "PREFIX_TUNING", num_virtual_tokens=len(ids), prefix_projection=True, encoder_hidden_size=hidden
        )
        places = network.model.prompt_tokens["default"][None]
        aim(network.encoder.transform[-1], lambda: network.encoder(places), wanted)

    method = soft("prefix-tuning", start, tokens, adapt, hidden)
    return train(model, records, method, learning_rate=learning_rate, **options)


def _keys_and_values(model: Any, ids: "Tensor") -> "Tensor":
    """A row for each token, in peft's order: by layer, key before value, and by head."""
    import torch
    from transformers import Cache

    output = model.base_model(input_ids=ids[None], use_cache=True)
    cache: Any = next(part for part in output.values() if isinstance(part, Cache))
    parts = [part[0] for layer in cache.layers for part in (layer.keys, layer.values)]
    return torch.stack(parts).permute(2, 0, 1, 3).flatten(1)
