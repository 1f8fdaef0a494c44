"""Continuous batching. One thread takes the requests that wait, a step at a time; rows join and leave."""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import islice
from typing import Any

import numpy as np
import torch

from workbench.models.local.passes import Pool, Step, slots_of
from workbench.models.local.plain import Plain
from workbench.models.local.prefixes import Node, Tree
from workbench.models.local.requests import Generation, Scoring
from workbench.models.local.tokenizing import Tokenizer
from workbench.models.local.weights import Weights

STEP_TOKENS = 512
"""The most prompt tokens in a step: enough to keep a CPU busy, and few enough for Stop to be felt."""
MAX_ROWS = 64
CHEAP_TOKENS = 16
"""A step of this many tokens takes little longer than a step of one, so guesses fill it up."""
GATHER = 0.02
"""Seconds for which a padded batch waits for more requests, since none can join it later."""


class Row:
    """A request under way, and the nodes that it holds: its prompt's, and then its sample's or endings'."""

    def __init__(self, request: Generation | Scoring, tree: Tree) -> None:
        self.request = request
        self.held: list[Node] = []
        for token in request.prompt:
            self.held.append(tree.hold(self.held[-1] if self.held else None, token))
        self.path = slots_of(self.held)
        self.guessed: list[Node] = []
        self.before: list[list[Node]] = []  # for each ending, the node before each of its tokens
        if isinstance(request, Scoring):
            self._hold_endings(request.endings, tree)
        self.pending = [node for node in self.held if not node.ready]

    def _hold_endings(self, endings: list[list[int]], tree: Tree) -> None:
        start, mine = self.held[-1], dict[tuple[Node, int], Node]()
        for ending in endings:
            nodes = [start]
            for token in ending[:-1]:
                if (nodes[-1], token) not in mine:
                    mine[nodes[-1], token] = tree.hold(nodes[-1], token)
                nodes.append(mine[nodes[-1], token])
            self.before.append(nodes)
        self.held += mine.values()

    def guess(self, tokens: list[int], tree: Tree) -> None:
        for token in tokens:
            self.guessed.append(tree.hold((self.guessed or self.held)[-1], token))

    def drop_guesses(self, tree: Tree) -> None:
        tree.release(self.guessed)
        self.guessed = []

    @property
    def step(self) -> Step:
        return [self.held[-1], *self.guessed], np.append(self.path, slots_of(self.guessed))

    def extend(self, token: int, tree: Tree) -> None:
        if self.guessed and self.guessed[0].token != token:
            self.drop_guesses(tree)
        node = self.guessed.pop(0) if self.guessed else tree.hold(self.held[-1], token)
        self.held.append(node)
        self.path = np.append(self.path, node.slot)
        self.pending = [] if node.ready else [node]


def _to_come(request: Generation | Scoring) -> int:
    """The most nodes that a request may yet add to its prompt's."""
    if isinstance(request, Generation):
        return request.sampling.max_tokens - len(request.tokens)
    return len({tuple(ending[:size]) for ending in request.endings for size in range(1, len(ending))})


class Engine:
    """Serves one set of weights, holding about `memory` bytes of keys and values."""

    def __init__(self, weights: Weights, tokenizer: Tokenizer, memory: int) -> None:
        self.weights = weights
        # glibc gives freed memory back to the system, to fault it in again in the next layer, unless it
        # has once seen a larger block freed.
        torch.empty(30 << 20, dtype=torch.uint8)
        size = weights.pack(tokenizer)
        self.packed = isinstance(size, int)
        self.details: dict[str, Any] = {
            "device": weights.like.device.type,
            "dtype": str(weights.like.dtype).removeprefix("torch."),
            "path": "batched" if self.packed else f"plain: {size}",
        }
        self.computed = 0
        """Tokens put through the model so far, but for wrong guesses."""
        self._plain = Plain(weights, tokenizer)
        self._apart: list[Generation | Scoring] = []  # those that take the plain path
        self._capacity = max(1, memory // size) if isinstance(size, int) else 0
        self._tree, self._pool = Tree(self._capacity), Pool(self._capacity)
        self._waiting: deque[Generation | Scoring] = deque()
        self._rows: list[Row] = []
        self._thread = ThreadPoolExecutor(1, "workbench-engine")
        self._lock, self._serving = threading.Lock(), False

    def submit(self, request: Generation | Scoring) -> None:
        shares = self.packed and request.longest <= (self.weights.longest or request.longest)
        with self._lock:
            (self._waiting if shares else self._apart).append(request)
            if not self._serving:
                self._serving = True
                self._thread.submit(self._serve)

    def forget(self) -> None:
        """Drop every computed prefix, once the requests that have been submitted are over."""
        self._thread.submit(self._empty, self._capacity).result()

    def _empty(self, capacity: int) -> None:
        self._tree, self._pool = Tree(capacity), Pool(capacity)

    @torch.inference_mode()
    def _serve(self) -> None:
        while True:
            with self._lock:
                self._apart = [request for request in self._apart if not request.over]
                if not (self._waiting or self._rows or self._apart):
                    self._serving = False
                    return
            if not (self._waiting or self._rows):
                self._serve_apart()
                continue
            try:
                self._admit()
                self._step([row for row in self._rows if not row.request.over])
                for row in [row for row in self._rows if row.request.over]:
                    self._rows.remove(row)
                    self._tree.release(row.held)
            except Exception as error:  # a fault of the engine's own must leave no caller waiting
                for request in [row.request for row in self._rows] or [self._waiting.popleft()]:
                    request.finish(error)
                self._rows = []
                self._empty(self._capacity)

    def _serve_apart(self) -> None:
        count = 0
        while count < len(self._apart) < MAX_ROWS:
            count = len(self._apart)
            time.sleep(GATHER)
        try:
            with self.weights.unpacked() if self.packed else nullcontext():
                self._plain.serve(list(self._apart))
        except Exception as error:
            self._apart[0].fail(error)

    def _admit(self) -> None:
        """Take requests in turn while the step has room for work, and memory for their worst case."""
        pending = {node for row in self._rows for node in row.pending}
        while self._waiting and len(self._rows) < MAX_ROWS and len(pending) < STEP_TOKENS + len(self._rows):
            request = self._waiting[0]
            if not request.over:
                whole = len(request.prompt) + _to_come(request)
                if not self._rows and self._tree.capacity != (capacity := max(whole, self._capacity)):
                    self._empty(capacity)  # only a lone request may pass it
                promised = sum(
                    _to_come(row.request) for row in self._rows if isinstance(row.request, Generation)
                )
                if whole - self._tree.in_use(request.prompt) > self._tree.room - promised:
                    return
                self._rows.append(Row(request, self._tree))
                pending.update(self._rows[-1].pending)
            self._waiting.popleft()

    def _step(self, rows: list[Row]) -> None:
        try:
            self._compute(rows)
            ready = [row for row in rows if not row.pending]
            self._score([(row.request, row) for row in ready if isinstance(row.request, Scoring)])
            self._sample([(row.request, row) for row in ready if isinstance(row.request, Generation)])
        except Exception as error:
            for row in rows:
                row.drop_guesses(self._tree)
            if len(rows) == 1:
                rows[0].request.fail(error)
                return
            for row in rows:  # alone, each either goes on or shows that the fault is its own
                if not row.request.over:
                    self._step([row])

    def _compute(self, rows: list[Row]) -> None:
        decoding = {
            row.held[-1]: (row.request, row)
            for row in rows
            if isinstance(row.request, Generation) and row.pending == row.held[-1:] and not row.held[-1].ready
        }
        waiting = dict.fromkeys(
            node for row in rows for node in row.pending if not (node.ready or node in decoding)
        )
        prompt = list(islice(waiting, STEP_TOKENS))
        if self.weights.rows_are_cheap and not prompt and 0 < len(decoding) <= CHEAP_TOKENS // 2:
            for request, row in decoding.values():
                row.guess(request.guess(CHEAP_TOKENS // len(decoding) - 1), self._tree)
        if prompt or decoding:
            self.weights.compute(prompt, [row.step for _, row in decoding.values()], self._pool)
            self.computed += len(prompt) + len(decoding)
        for row in rows:
            row.pending = [node for node in row.pending if not node.ready]

    def _score(self, rows: list[tuple[Scoring, Row]]) -> None:
        pairs = [
            [
                list(zip(nodes, ending, strict=True))
                for nodes, ending in zip(row.before, request.endings, strict=True)
            ]
            for request, row in rows
        ]
        wanted: dict[Node, list[int]] = {}
        for node, token in dict.fromkeys(pair for endings in pairs for ending in endings for pair in ending):
            wanted.setdefault(node, []).append(token)
        logprobs = self.weights.logprobs(wanted, self._pool)
        for (request, _), endings in zip(rows, pairs, strict=True):
            request.take([[logprobs[pair] for pair in ending] for ending in endings])

    def _sample(self, rows: list[tuple[Generation, Row]]) -> None:
        if not rows:
            return
        nodes = [node for _, row in rows for node in (row.held[-1], *row.guessed)]
        logits = dict(zip(nodes, self.weights.logits(nodes, self._pool).cpu(), strict=True))
        for request, row in rows:
            guessed = set(row.guessed)
            while True:
                request.take(logits[row.held[-1]])
                if request.over:
                    break
                row.extend(request.tokens[-1], self._tree)
                if row.held[-1] not in guessed:
                    break
                self.computed += 1
            row.drop_guesses(self._tree)
