"""Putting an adapter on a model's weights in a way that the batching engine can serve exactly."""

from dataclasses import dataclass, field
from typing import Any

import peft
import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor, nn

from workbench.errors import SetupError
from workbench.models.local.loading import without_bars
from workbench.models.local.tokenizing import Tokenizer
from workbench.models.local.weights import Weights
from workbench.training.core.adapters import Adapter


@dataclass(frozen=True)
class Attachment:
    digest: str
    adapter: Adapter = field(compare=False)

    def __call__(self, model: Any) -> Weights:
        config = self.adapter.config
        try:
            tensors = load(self.adapter.weights)
            if config["peft_type"] == "LORA":
                return Weights(_with_lora(model, config, tensors))
            learnt = tensors["prompt_embeddings"].to(model.device, model.dtype)
            real, count = model.get_input_embeddings(), self.adapter.virtual_tokens
            if config["peft_type"] != "PREFIX_TUNING":
                model.set_input_embeddings(WithVirtual(real, learnt.view(count, real.weight.shape[1])))
                return Weights(model)
            model.set_input_embeddings(WithVirtual(real, real.weight[:1].expand(count, -1)))
            layers = model.config.get_text_config().num_hidden_layers
            heads = config["num_attention_heads"]
            prefix = learnt.view(count, layers, 2, heads, config["token_dim"] // heads)
            return Prefixed(model, prefix.permute(1, 2, 3, 0, 4).contiguous())
        except (SafetensorError, RuntimeError, ValueError, KeyError, TypeError) as error:
            raise SetupError(
                f"The adapter is damaged, or does not fit {model.name_or_path} ({error!s:.200}). "
                f"It was trained on {config.get('base_model_name_or_path')}."
            ) from error


def _with_lora(model: Any, config: dict[str, Any], tensors: dict[str, Tensor]) -> Any:
    ends = model.get_input_embeddings(), model.get_output_embeddings()
    with without_bars(), torch.random.fork_rng(devices=[]):
        wrapped = peft.get_peft_model(
            model, peft.PeftConfig.from_peft_type(**config | {"base_model_name_or_path": None})
        )
    if ends != (model.get_input_embeddings(), model.get_output_embeddings()):
        raise ValueError("it changes the embeddings or the output layer")
    outcome: Any = peft.set_peft_model_state_dict(wrapped, tensors)
    if odd := [*outcome.unexpected_keys, *(name for name in outcome.missing_keys if "lora_" in name)]:
        raise ValueError(f"only one of them has {odd[0]}")
    # In 16 bits, merging would round a small change away.
    return wrapped.merge_and_unload() if model.dtype == torch.float32 else wrapped.get_base_model()


class WithVirtual(nn.Module):
    """Input embeddings in which a negative id is a row of `learnt`, counted from its end."""

    def __init__(self, real: nn.Module, learnt: Tensor) -> None:
        super().__init__()
        self.real, self.learnt = real, learnt

    @property
    def weight(self) -> Any:
        return self.real.weight

    def forward(self, ids: Tensor) -> Tensor:
        return self.learnt[ids.clamp(max=0)].where(ids[..., None] < 0, self.real(ids.clamp(min=0)))


class Prefixed(Weights):
    def pack(self, tokenizer: Tokenizer) -> int:
        if isinstance(size := super().pack(tokenizer), str):
            raise SetupError(f"This prefix cannot be served on {tokenizer.name}: {size}. Use prompt tuning.")
        return size
