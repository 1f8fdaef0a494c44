"""Quicker layers for a CPU, put in the place of a model's own. They compute the same function."""

from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn

from workbench.models.local.attention import attend
from workbench.models.local.passes import Pass
from workbench.models.local.products import Laid, give_back

LLAMA_LIKE = {"granite", "granitemoehybrid", "llama", "mistral", "qwen2", "qwen3", "smollm3"}


class Block(nn.Module):
    """A Llama-like decoder layer in a third of the calls to torch, which are half of a one-token step."""

    def __init__(self, layer: Any, config: Any) -> None:
        super().__init__()
        attention = layer.self_attn
        self.layer_idx, self.size, self.scaling = attention.layer_idx, attention.head_dim, attention.scaling
        self.window = getattr(attention, "sliding_window", getattr(config, "sliding_window", None))
        self.rotates = getattr(attention, "use_rope", True)
        self.signs = torch.ones(self.size, dtype=attention.q_proj.weight.dtype)
        self.signs[: self.size // 2] = -1
        self.share = getattr(layer, "residual_multiplier", 1)
        self.norms = layer.input_layernorm, layer.post_attention_layernorm
        self.head_norms = (attention.q_norm, attention.k_norm) if hasattr(attention, "q_norm") else None

        inward = attention.q_proj, attention.k_proj, attention.v_proj
        self.heads = [part.out_features // self.size for part in inward]
        bias = None if inward[0].bias is None else torch.cat([part.bias for part in inward])
        self.inward = Laid(torch.cat([part.weight for part in inward]), bias)
        self.outward = _laid(attention.o_proj)
        if mlp := getattr(layer, "shared_mlp", None):
            gate, up = map(Laid, mlp.input_linear.weight.chunk(2))
            self.mlp = gate, up, _laid(mlp.output_linear)
        else:
            self.mlp = _laid(layer.mlp.gate_proj), _laid(layer.mlp.up_proj), _laid(layer.mlp.down_proj)

    def forward(
        self, hidden: Tensor, *, position_embeddings: tuple[Tensor, Tensor] | None, packed: Pass, **_: Any
    ) -> Tensor:
        count, (gate, up, down) = hidden.shape[1], self.mlp
        heads = self.inward.forward(_normed(hidden, self.norms[0])).view(1, count, -1, self.size)
        both, value = heads.transpose(1, 2).tensor_split([self.heads[0] + self.heads[1]], 1)
        if self.head_norms:
            both = torch.cat(list(map(_normed, both.tensor_split(self.heads[:1], 1), self.head_norms)), 1)
        if self.rotates and position_embeddings:
            cos, sin = position_embeddings
            both = (both * cos).addcmul_(both.roll(self.size // 2, -1), sin * self.signs)
        query, key = both.tensor_split(self.heads[:1], 1)
        read, _weights = attend(
            self, query, key, value, None, packed=packed, scaling=self.scaling, sliding_window=self.window
        )
        hidden = self._added(hidden, self.outward, read.reshape(1, count, -1))
        rows = _normed(hidden, self.norms[1])
        return self._added(hidden, down, up.joined(rows, "mul", gate.forward(rows, "swish")))

    def _added(self, hidden: Tensor, layer: Laid, rows: Tensor) -> Tensor:
        if self.share == 1:
            return layer.joined(rows, "add", hidden)
        return hidden.add(layer.forward(rows), alpha=self.share)


def _laid(linear: Any) -> Laid:
    return Laid(linear.weight, linear.bias)


def _normed(rows: Tensor, norm: Any) -> Tensor:
    return torch.rms_norm(rows, rows.shape[-1:], norm.weight, norm.variance_epsilon)


def quicken(model: Any, blocks: bool) -> None:
    """Replace layers one at a time, so that no weight is held twice. `blocks` serve only a packed pass."""
    body, config = model.base_model, model.config
    uses = Counter(weight.data_ptr() for _, weight in model.named_parameters(remove_duplicate=False))

    def replace(name: str, new: nn.Module) -> None:
        old = body.get_submodule(name)
        body.set_submodule(name, new)
        for part in old.modules():
            if type(part) is nn.Linear and uses[part.weight.data_ptr()] == 1:
                give_back(part.weight)

    if blocks and config.model_type in LLAMA_LIKE and config.hidden_act == "silu":
        for number in range(len(body.layers)):
            if _is_usual(body.layers[number]):
                replace(f"layers.{number}", Block(body.layers[number], config))
    for name in [name for name, part in body.named_modules() if type(part) is nn.Linear]:
        replace(name, _laid(body.get_submodule(name)))


def _is_usual(layer: Any) -> bool:
    """Not one with experts or an adapter, nor one whose weights are widened as they are used."""
    products = [part for name, part in layer.named_modules() if name.endswith(("_proj", "_linear"))]
    return all(type(part) is nn.Linear for part in products) and not getattr(layer, "has_experts", False)
