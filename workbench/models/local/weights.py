"""A loaded transformers model, and the two things that the engine asks of it: a pass, and logits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from workbench.models.local import attention, layers, products, trial
from workbench.models.local.passes import Pass, Pool, Step, slots_of
from workbench.models.local.prefixes import Node, Tree
from workbench.models.local.tokenizing import Tokenizer

ROWS = 128
"""The most rows of logits that exist at once."""
HEAD_BYTES = 1 << 29
"""The largest output layer that is worth a second, quicker copy."""


class Weights:
    """`prefix` holds learnt keys and values for virtual tokens: (layers, 2, heads, tokens, size)."""

    def __init__(self, model: Any, prefix: Tensor | None = None) -> None:
        self.model, self.prefix = model.eval().requires_grad_(False), prefix
        ends = model.generation_config.eos_token_id
        self.end_tokens: list[int] = [] if ends is None else [ends] if isinstance(ends, int) else list(ends)
        self.like = torch.empty(0, dtype=model.dtype, device=model.device)
        self.head = model.get_output_embeddings()
        self.rows_are_cheap = not self.like.is_cpu
        """Whether a step of a few tokens takes about as long as a step of one."""
        self.longest = trial.longest_unscaled(model)
        config = model.config.get_text_config()
        self._scale = (getattr(config, "logit_scale", None) or 1) / getattr(config, "logits_scaling", 1)
        self._cap = getattr(config, "final_logit_softcapping", None)
        self._stock = model.config._attn_implementation
        self._trial: trial.Trial | None = None

    def compute(self, prompt: Sequence[Node], steps: Sequence[Step], pool: Pool) -> Pass:
        """Make these nodes ready, in one forward pass. An ancestor is ready already, or is among them."""
        packed = Pass(prompt, steps, pool, self.like, self.prefix)
        output = self.model.base_model(
            input_ids=packed.tokens[None], position_ids=packed.positions[None], use_cache=False, packed=packed
        )
        pool.write("hidden", packed.slots, output.last_hidden_state)
        for node in packed.nodes:
            node.ready = True
        return packed

    def logits(self, nodes: Sequence[Node], pool: Pool) -> Tensor:
        """For the token after each of `nodes`, in float32."""
        return self._finished(self.head(pool.hidden(nodes)).float())

    def _finished(self, logits: Tensor) -> Tensor:
        """What some families do after the output layer."""
        if self._scale != 1:
            logits.mul_(self._scale)
        return logits.div_(self._cap).tanh_().mul_(self._cap) if self._cap else logits

    def logprobs(self, wanted: dict[Node, list[int]], pool: Pool) -> dict[tuple[Node, int], float]:
        """The log-probability of each wanted token after its node."""
        head, nodes = self.model.get_output_embeddings(), list(wanted)
        found: dict[tuple[Node, int], float] = {}
        for at in range(0, len(nodes), ROWS):
            some = nodes[at : at + ROWS]
            pairs = [(row, token) for row, node in enumerate(some) for token in wanted[node]]
            rows, tokens = torch.tensor(pairs, device=self.like.device).T
            logits = self.logits(some, pool)
            # 16-bit logits come in steps of about 0.1, so labels would often tie. These few are done in full.
            exact = (pool.hidden(some)[rows].float() * head.weight[tokens].float()).sum(-1)
            logits[rows, tokens] = self._finished(exact if head.bias is None else exact + head.bias[tokens])
            values = logits.log_softmax(-1)[rows, tokens].tolist()
            found |= {(some[row], token): value for (row, token), value in zip(pairs, values, strict=True)}
        return found

    @torch.inference_mode()
    def pack(self, tokenizer: Tokenizer) -> int | str:
        """Switch to packed attention, and give the bytes that a token takes; or say why that is inexact."""
        if reason := trial.beyond_a_trial(self.model):
            return reason
        if self.longest and self.prefix is not None:
            return "its positions are scaled by the length of the text"
        tried = trial.Trial(self.model, tokenizer)
        if isinstance(size := self._try(tried), str):
            self.model.set_attn_implementation(self._stock)
        else:
            self._trial = tried
        return size

    @torch.inference_mode()
    def quicken(self) -> bool:
        """Once packed, take the quicker layers of a CPU. If they fail the trial, these weights are spoilt."""
        tried, self._trial = self._trial, None
        if not (tried and products.available(self.like.device, self.like.dtype)):
            return True
        layers.quicken(self.model, blocks=not self.longest)
        if type(self.head) is torch.nn.Linear and self.head.weight.nbytes <= HEAD_BYTES:
            self.head = products.Laid(self.head.weight, self.head.bias)
        self.rows_are_cheap = True
        return isinstance(self._try(tried), int)

    @contextmanager
    def unpacked(self) -> Iterator[None]:
        """The model with its own attention."""
        before = self.model.config._attn_implementation
        self.model.set_attn_implementation(self._stock)
        try:
            yield
        finally:
            self.model.set_attn_implementation(before)

    def _try(self, tried: trial.Trial) -> int | str:
        """Compute the trial's texts in two passes, as the engine would."""
        tree, pool, paths = Tree(64), Pool(64), [list[Node]() for _ in tried.texts]
        for path, text in zip(paths, tried.texts, strict=True):
            for token in text:
                path.append(tree.hold(path[-1] if path else None, token))
        try:
            self.model.set_attn_implementation(attention.NAME)
            self.compute(list(dict.fromkeys(node for path in paths for node in path[:-1])), [], pool)
            last = self.compute([], [(path[-1:], slots_of(path)) for path in paths], pool)
            logits = torch.cat([self.logits(path, pool) for path in paths])
        except Exception as fault:  # whatever an unknown architecture raises, the plain path can serve it
            return str(fault)
        if last.windows != trial.windows(self.model):
            return "not all of its layers use the shared attention"
        return (
            pool.bytes_per_slot if tried.agrees(logits) else "its output changes when requests share a pass"
        )
