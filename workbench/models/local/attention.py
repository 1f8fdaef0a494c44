"""Attention for a pass of tokens from many requests, over one pool of keys and values.

The pass is one packed sequence to the stock model, which calls `attend` in each layer. Its tokens come in
groups. A group reads the keys that its tokens share in one product, as in Hydragen (Juravsky et al. 2024).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AttentionInterface

from workbench.models.local.prefixes import Node

NAME = "workbench_packed"
Slots = NDArray[np.int64]

CHUNK = 128
"""The most prompt tokens in a group. Each is scored against all of the group's keys, seen or not."""
PADDED = 6144
"""The most keys that a group of decoding rows copies out of the pool, beyond its first row's."""
COPY_BYTES = 25 << 20
"""Nor more than this in one layer: glibc maps a block of over 32 MB afresh each time, page by page."""
CACHE_BYTES = 2 << 20
IGNORED = {"dropout", "position_ids", "use_cache", "output_attentions", "output_router_logits"}


class Pool:
    """Each slot's keys and values in every layer, and its last hidden state, as (heads, slots, size)."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._parts: dict[object, Tensor] = {}

    def write(self, part: object, slots: Tensor, rows: Tensor) -> Tensor:
        """Store `rows`, and return the whole part. A CPU pays only for the pages that have been written."""
        if part not in self._parts:
            self._parts[part] = rows.new_empty(len(rows), self.capacity, rows.shape[-1])
        return self._parts[part].index_copy_(1, slots, rows)

    def hidden(self, nodes: Sequence[Node]) -> Tensor:
        return self._parts["hidden"][0, [node.slot for node in nodes]]

    @property
    def bytes_per_slot(self) -> int:
        return sum(part[:, 0].nbytes for part in self._parts.values())

    @property
    def bytes_per_key(self) -> int:
        return self._parts["keys", 0][:, 0].nbytes if ("keys", 0) in self._parts else 1


@dataclass
class Group:
    """Tokens that attend together: to the `shared` slots, and each to its row of `own`, where not masked."""

    nodes: list[Node]
    shared: Tensor
    shared_mask: Tensor
    own: Tensor | None = None
    own_mask: Tensor | None = None


class Pass:
    """The plan for one forward pass. `steps` are single tokens, each with the slots of its whole path."""

    def __init__(
        self,
        prompt: Sequence[Node],
        steps: Sequence[tuple[Node, Slots]],
        pool: Pool,
        like: Tensor,
        prefix: Tensor | None = None,
    ) -> None:
        self.pool, self._like, self.prefix = pool, like, prefix
        self.groups = [self._prompt_group(prompt[at : at + CHUNK]) for at in range(0, len(prompt), CHUNK)]
        self.groups += self._step_groups(steps)
        self.nodes = [node for group in self.groups for node in group.nodes]
        columns = [(node.token, node.position, node.slot) for node in self.nodes]
        self.tokens, self.positions, self.slots = self._tensor(np.array(columns, np.int64).T)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self._like.device)

    def _mask(self, seen: NDArray[np.bool_]) -> Tensor:
        return self._like.new_zeros(seen.shape).masked_fill_(self._tensor(~seen), -math.inf)

    def _prompt_group(self, nodes: Sequence[Node]) -> Group:
        """Each node sees itself and its ancestors. What it sees is kept as one bit for each column."""
        sees: dict[Node | None, int] = {None: 0}
        slots: list[int] = []
        for node in nodes:
            unlisted, ancestor = [node], node.parent
            while ancestor is not None and ancestor not in sees:
                unlisted.append(ancestor)
                ancestor = ancestor.parent
            for new in reversed(unlisted):
                sees[new] = sees[new.parent] | 1 << len(slots)
                slots.append(new.slot)
        width = _rounded(len(slots))
        packed = b"".join(sees[node].to_bytes(width // 8, "little") for node in nodes)
        seen = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").reshape(-1, width)
        return Group(
            list(nodes), self._tensor(_padded(np.array(slots), width)), self._mask(seen.astype(bool))
        )

    def _step_groups(self, steps: Sequence[tuple[Node, Slots]]) -> Iterator[Group]:
        if not steps:
            return
        users = np.bincount(np.concatenate([path for _, path in steps]))
        # Paths part for good, so the slots that a path shares with any other are its first.
        cuts = [min(int((users[path] > 1).sum()), len(path) - 1) for _, path in steps]
        rows = [(node, path[:cut], path[cut:]) for (node, path), cut in zip(steps, cuts, strict=True)]
        rows.sort(key=lambda row: -len(row[2]))
        most = min(PADDED, COPY_BYTES // self.pool.bytes_per_key)
        while rows:
            width = _rounded(len(rows[0][2]))
            count = 1 + most // width
            (nodes, starts, rests), rows = zip(*rows[:count], strict=True), rows[count:]
            shared = np.flatnonzero(np.bincount(np.concatenate(starts), minlength=len(users)))
            sees = np.zeros((len(nodes), len(users)), bool)
            for row, start in zip(sees, starts, strict=True):
                row[start] = True
            columns = _rounded(len(shared))
            yield Group(
                list(nodes),
                self._tensor(_padded(shared, columns)),
                self._mask(np.pad(sees[:, shared], ((0, 0), (0, columns - len(shared))))),
                self._tensor(np.stack([_padded(rest, width) for rest in rests])),
                self._mask(np.arange(width) < np.array([len(rest) for rest in rests])[:, None]),
            )


def slots_of(path: Sequence[Node]) -> Slots:
    return np.array([node.slot for node in path], np.int64)


def _rounded(count: int) -> int:
    """A multiple of 32: CPU kernels are compiled anew for every shape, so few shapes should occur."""
    return -(-count // 32) * 32


def _padded(slots: Slots, width: int) -> Slots:
    """Padding repeats a written slot, because an unwritten one may hold a NaN, which no mask hides."""
    return np.concatenate([slots, slots[:1].repeat(width - len(slots))])


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    scaling: float | None = None,
    packed: Pass,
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
    keys = packed.pool.write(("keys", module.layer_idx), packed.slots, key[0])
    values = packed.pool.write(("values", module.layer_idx), packed.slots, value[0])
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    queries = (query[0] * scale).unflatten(0, (len(keys), -1)).transpose(1, 2)
    parts = queries.split([len(group.nodes) for group in packed.groups], 1)
    pairs = zip(parts, packed.groups, strict=True)
    outputs = [_attend(part.contiguous(), keys, values, group).transpose(0, 1) for part, group in pairs]
    return torch.cat(outputs).flatten(1, 2)[None], None


def _attend(query: Tensor, keys: Tensor, values: Tensor, group: Group) -> Tensor:
    """`query` and the result are (key heads, tokens, queries per key head, size)."""
    heads, capacity, _ = keys.shape
    starts = torch.arange(0, heads * capacity, capacity, device=keys.device)[:, None]
    shared = starts + group.shared

    def with_shared(each: Tensor, rows: Tensor) -> Tensor:
        return torch.bmm(each.flatten(1, 2), rows).view(*each.shape[:3], rows.shape[-1])

    scores = with_shared(query, _rows(keys, shared).mT).add_(group.shared_mask[:, None])
    if group.own is None or group.own_mask is None:
        return with_shared(scores.softmax(-1), _rows(values, shared))
    own = starts[..., None] + group.own
    weights = torch.cat([scores, _own_scores(query, keys, own).add_(group.own_mask[:, None])], -1).softmax(-1)
    on_shared, on_own = weights.tensor_split([len(group.shared)], -1)
    return _own_sum(on_own, values, own).add_(with_shared(on_shared, _rows(values, shared)))


def _rows(pool: Tensor, places: Tensor) -> Tensor:
    """A copy of the pool's rows at `places`, which count through one head's slots after another's."""
    return pool.flatten(0, 1).index_select(0, places.flatten()).view(*places.shape, pool.shape[-1])


def _own_scores(query: Tensor, keys: Tensor, places: Tensor) -> Tensor:
    """A CPU takes a few heads at a time, so that their copy is still in its cache when it is read."""
    heads = max(1, CACHE_BYTES // (places[0].numel() * keys[0, 0].nbytes)) if keys.is_cpu else len(keys)
    parts = zip(query.split(heads), places.split(heads), strict=True)
    return torch.cat([part @ _rows(keys, at).mT for part, at in parts])


def _own_sum(weights: Tensor, values: Tensor, places: Tensor) -> Tensor:
    """Where each value is read only once, a CPU is quicker to sum them in place than to copy them first."""
    if weights.shape[2] > 1 or not values.is_cpu:
        return weights @ _rows(values, places)
    sums = torch.nn.functional.embedding_bag(
        places.flatten(0, 1), values.flatten(0, 1), mode="sum", per_sample_weights=weights.flatten(0, 2)
    )
    return sums.view(*weights.shape[:3], -1)


AttentionInterface.register(NAME, attend)
