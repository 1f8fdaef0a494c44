"""Attention over the pool. A pass is one packed sequence to the model, which calls `attend` in each layer."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

from workbench.models.local import products
from workbench.models.local.passes import Group, Keys, Pass

NAME = "workbench_packed"
IGNORED = {"dropout", "position_ids", "use_cache", "output_attentions", "output_router_logits"}

SMALL = 6144
"""Up to this many pairs of a token and a key, a CPU is quickest with torch's one fused call."""
CACHE_BYTES = 4 << 20
"""A CPU takes a few heads at a time, so that their keys and scores are still in its cache when read."""


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packed: Pass,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """transformers' attention interface: (1, heads, tokens, size) in, and (1, tokens, heads, size) out."""
    if unknown := [name for name, given in options.items() if given is not None and name not in IGNORED]:
        raise NotImplementedError(f"its attention uses {', '.join(unknown)}")
    if packed.prefix is not None:  # a virtual token's keys and values are learnt, not computed
        learnt = packed.prefix[module.layer_idx][:, :, packed.tokens.clamp(max=0)]
        key, value = (
            learnt[part].where(packed.tokens[:, None] < 0, own) for part, own in enumerate((key, value))
        )
    keys = packed.pool.write(("keys", module.layer_idx), packed.slots, key[0]).flatten(0, 1)
    values = packed.pool.write(("values", module.layer_idx), packed.slots, value[0]).flatten(0, 1)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    groups = packed.groups(key.shape[1], sliding_window)
    if len(groups) == 1:
        return _attend(query, keys, values, groups[0], scale, softcap), None
    parts = zip(query.split([group.size for group in groups], 2), groups, strict=True)
    return torch.cat([_attend(part, keys, values, group, scale, softcap) for part, group in parts], 1), None


def _attend(
    query: Tensor, keys: Tensor, values: Tensor, group: Group, scale: float, cap: float | None
) -> Tensor:
    shared, own = group.shared, group.own
    if not (own or cap) and (not keys.is_cpu or shared.mask.numel() <= SMALL):
        seen = _rows(keys, shared.places)[None], _rows(values, shared.places)[None]
        output = functional.scaled_dot_product_attention(
            query, *seen, shared.mask, scale=scale, enable_gqa=True
        )
        return output.transpose(1, 2)
    heads = len(shared.places)
    queries = query[0].unflatten(0, (heads, -1)).transpose(1, 2).contiguous()
    numbers = shared.mask.numel() * queries.shape[2] + (own.mask.numel() * keys.shape[1] if own else 0)
    some = max(1, CACHE_BYTES // (numbers * keys.itemsize)) if keys.is_cpu else heads
    parts = [slice(at, at + some) for at in range(0, heads, some)]
    outputs = [_heads(part, queries[part], keys, values, group, scale, cap).transpose(0, 1) for part in parts]
    return torch.cat(outputs, 1).flatten(1, 2)[None]


def _heads(
    heads: slice, query: Tensor, keys: Tensor, values: Tensor, group: Group, scale: float, cap: float | None
) -> Tensor:
    """`query` and the result are (key heads, tokens, queries per key head, size)."""
    parts = [(part, _rows(keys, part.places[heads])) for part in (group.shared, group.own) if part]
    if cap:  # the cap needs each score itself, in full
        query, parts = query.float(), [(part, rows.float()) for part, rows in parts]
    scores = [_scores(query, rows, part, scale, cap) for part, rows in parts if rows.numel()]
    if query.dtype != torch.float32:
        # In 16 bits a score near 100 is off by up to 0.25, and its weight by a quarter. A product adds up in
        # 32 bits, so taking the largest score off inside it leaves those that matter near 0, and exact.
        largest = torch.stack([part.amax(-1, keepdim=True) for part in scores]).amax(0)
        scores = [_scores(query, rows, part, scale, cap, largest) for part, rows in parts if rows.numel()]
    weights = (scores[0] if len(scores) == 1 else torch.cat(scores, -1)).softmax(-1).to(values.dtype)
    places = group.shared.places[heads]
    on_shared, on_own = weights.tensor_split([places.shape[1]], -1)
    summed = products.batched(on_shared.flatten(1, 2), _rows(values, places))
    output = torch.unflatten(summed, 1, query.shape[1:3])
    return output.add_(_own_sum(on_own, values, group.own.places[heads])) if group.own else output


def _scores(
    query: Tensor, rows: Tensor, keys: Keys, scale: float, cap: float | None, less: Tensor | None = None
) -> Tensor:
    """Against `rows`, which are each head's keys, or each head's for each token."""
    batch = rows.shape[:-2].numel()
    left, right = query.reshape(batch, -1, query.shape[-1]), rows.flatten(0, -3).mT
    if query.dtype == torch.float32:
        scores = products.batched(left * scale, right)
    elif less is None:
        scores = torch.baddbmm(left[..., :1], left, right, beta=0, alpha=scale)
    else:
        scores = torch.baddbmm(-less.view(batch, -1, 1), left, right, alpha=scale)
    scores = scores.view(*query.shape[:3], -1)
    if cap:
        scores.div_(cap).tanh_().mul_(cap)
    scores[..., keys.free :].add_(keys.mask[:, None, keys.free :])
    return scores


def _rows(pool: Tensor, places: Tensor) -> Tensor:
    return functional.embedding(places, pool)


def _own_sum(weights: Tensor, values: Tensor, places: Tensor) -> Tensor:
    """Where each value is read only once, a CPU is quicker to sum them in place than to copy them first."""
    if weights.shape[2] > 1 or not values.is_cpu:
        return weights @ _rows(values, places)
    sums = functional.embedding_bag(
        places.flatten(0, 1), values, mode="sum", per_sample_weights=weights.flatten(0, 2)
    )
    return sums.view(*weights.shape[:3], -1)


AttentionInterface.register(NAME, attend)
