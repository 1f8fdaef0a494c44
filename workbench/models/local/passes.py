"""The plan for one forward pass over tokens from many requests: which slots of the pool each token reads.

Tokens come in groups. A group reads the keys that its tokens share in one product, as in Hydragen
(Juravsky et al. 2024).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from workbench.models.local.prefixes import Node

Slots = NDArray[np.int64]
Seen = NDArray[np.bool_]
Step = tuple[Sequence[Node], Slots]
"""A row's next token and any guesses after it, with the slots of the whole path to the last of them."""

CHUNK = 128
"""The most prompt tokens in a group. Each is scored against all of the group's keys, seen or not."""
PADDED = 6144
"""The most keys that a group of decoding rows copies out of the pool, beyond its first row's."""
FEW = 1024
"""Up to this many pairs of a token and a key that it cannot see cost less than a second kind of product."""


class Pool:
    """Each slot's keys and values in every layer, and its last hidden state, as (heads, slots, size)."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.positions = np.empty(capacity, np.int64)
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


@dataclass
class Plan:
    """Tokens that attend together: to the `shared` slots that each `sees`, and to its `own`."""

    nodes: Sequence[Node]
    shared: Slots
    sees: Seen
    own: Sequence[Slots] = ()


@dataclass
class Keys:
    """Rows of the pool, counted through one head's slots after another's, and what to add to their scores.

    Every token sees the first `free` of them, so that part of `mask` is all zeros.
    """

    places: Tensor
    mask: Tensor
    free: int


@dataclass
class Group:
    """`shared.places` is (heads, keys), and `own.places` is (heads, tokens, keys)."""

    size: int
    shared: Keys
    own: Keys | None


class Pass:
    """`prefix` holds learnt keys and values for virtual tokens."""

    def __init__(
        self,
        prompt: Sequence[Node],
        steps: Sequence[Step],
        pool: Pool,
        like: Tensor,
        prefix: Tensor | None = None,
    ) -> None:
        self.pool, self._like, self.prefix = pool, like, prefix
        self._plans = [_prompt_plan(prompt[at : at + CHUNK]) for at in range(0, len(prompt), CHUNK)]
        self._plans += _step_plans(steps)
        self._groups: dict[tuple[int, int | None], list[Group]] = {}
        self.windows: list[int | None] = []
        """The window of each layer that has attended so far."""
        self.nodes = [node for plan in self._plans for node in plan.nodes]
        columns = np.array([(node.token, node.position, node.slot) for node in self.nodes], np.int64).T
        pool.positions[columns[2]] = columns[1]
        self.tokens, self.positions, self.slots = self._tensor(columns)

    def groups(self, heads: int, window: int | None) -> list[Group]:
        """For a layer in which a token sees only the last `window` tokens, itself among them."""
        self.windows.append(window)
        if (heads, window) not in self._groups:
            plans = [_within(window, plan, self.pool.positions) if window else plan for plan in self._plans]
            self._groups[heads, window] = [self._group(plan, heads) for plan in plans]
        return self._groups[heads, window]

    def _group(self, plan: Plan, heads: int) -> Group:
        starts = np.arange(heads)[:, None] * self.pool.capacity
        width = _rounded(len(plan.shared))
        sees = np.pad(plan.sees, ((0, 0), (0, width - len(plan.shared))))
        shared = self._keys(starts + _padded(plan.shared, width), sees)
        if not plan.own:
            return Group(len(plan.nodes), shared, None)
        lengths = np.array([len(slots) for slots in plan.own])
        width = _rounded(int(lengths.max()))
        places = starts[..., None] + np.stack([_padded(slots, width) for slots in plan.own])
        return Group(len(plan.nodes), shared, self._keys(places, np.arange(width) < lengths[:, None]))

    def _keys(self, places: Slots, seen: Seen) -> Keys:
        mask = self._like.new_zeros(seen.shape).masked_fill_(self._tensor(~seen), -math.inf)
        return Keys(self._tensor(places), mask, int(np.append(seen.all(0), False).argmin()) // 32 * 32)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self._like.device)


def _prompt_plan(nodes: Sequence[Node]) -> Plan:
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
    return Plan(nodes, np.array(slots), seen[:, : len(slots)].astype(bool))


def _step_plans(steps: Sequence[Step]) -> Iterator[Plan]:
    """Rows with little of their own share one product. Otherwise each reads its own slots apart."""
    if not steps:
        return
    users = np.bincount(np.concatenate([path for _, path in steps]))
    distinct = np.count_nonzero(users)
    if sum(len(nodes) * (distinct - len(path)) for nodes, path in steps) <= FEW:
        yield _plan([row for step in steps for row in _tokens(step)])
        return
    yield from (_plan(_tokens(step)) for step in steps if len(step[0]) > 1)
    rows = [(nodes[0], path) for nodes, path in steps if len(nodes) == 1]
    # Paths part for good, so the slots that a path shares with any other are its first.
    cuts = [min(int((users[path] > 1).sum()), len(path) - 1) for _, path in rows]
    parted = [(node, path[:cut], path[cut:]) for (node, path), cut in zip(rows, cuts, strict=True)]
    parted.sort(key=lambda row: -len(row[2]))
    while parted:
        count = 1 + PADDED // _rounded(len(parted[0][2]))
        some, parted = parted[:count], parted[count:]
        yield _plan([(node, start) for node, start, _ in some], [rest for _, _, rest in some])


def _tokens(step: Step) -> list[tuple[Node, Slots]]:
    nodes, path = step
    return [(node, path[: node.position + 1]) for node in nodes]


def _plan(rows: Sequence[tuple[Node, Slots]], own: Sequence[Slots] = ()) -> Plan:
    """Each row is a token and the shared slots that it sees. The slots that most of them see come first."""
    users = np.bincount(np.concatenate([slots for _, slots in rows]))
    shared = np.flatnonzero(users)
    shared = shared[np.argsort(-users[shared], kind="stable")]
    sees = np.zeros((len(rows), len(users)), bool)
    for row, (_, slots) in zip(sees, rows, strict=True):
        row[slots] = True
    return Plan([node for node, _ in rows], shared, sees[:, shared], own)


def _within(window: int, plan: Plan, positions: Slots) -> Plan:
    """`plan` without the slots that have left each token's window."""
    now = np.array([node.position for node in plan.nodes])
    sees = plan.sees & (now[:, None] - positions[plan.shared] < window)
    read = sees.any(0)
    return Plan(plan.nodes, plan.shared[read], sees[:, read], [slots[-window:] for slots in plan.own])


def slots_of(path: Sequence[Node]) -> Slots:
    return np.array([node.slot for node in path], np.int64)


def _rounded(count: int) -> int:
    """A multiple of 32: CPU kernels are compiled anew for every shape, so few shapes should occur."""
    return -(-count // 32) * 32


def _padded(slots: Slots, width: int) -> Slots:
    """Padding repeats a written slot, because an unwritten one may hold a NaN, which no mask hides."""
    return np.concatenate([slots, slots[:1].repeat(width - len(slots))])
