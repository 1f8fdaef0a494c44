"""A loaded transformers model, and the two things that the engine asks of it: a pass, and logits."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from workbench.models.local import attention
from workbench.models.local.attention import Pass, Pool, Slots
from workbench.models.local.prefixes import Node, Tree
from workbench.models.local.tokenizing import Tokenizer

ROWS = 128
"""The most rows of logits that exist at once."""
TRIAL = (
    "The old bridge was closed for repairs all winter.",
    "The old bridge crosses a wide and quiet river.",
)


class Weights:
    """`prefix` holds learnt keys and values for virtual tokens: (layers, 2, heads, tokens, size)."""

    def __init__(self, model: Any, prefix: Tensor | None = None) -> None:
        self.model, self.prefix = model.eval().requires_grad_(False), prefix
        ends = model.generation_config.eos_token_id
        self.end_tokens: list[int] = [] if ends is None else [ends] if isinstance(ends, int) else list(ends)
        self.like = torch.empty(0, dtype=model.dtype, device=model.device)

    def compute(self, prompt: Sequence[Node], steps: Sequence[tuple[Node, Slots]], pool: Pool) -> None:
        """Make these nodes ready, in one forward pass. An ancestor is ready already, or is among them."""
        packed = Pass(prompt, steps, pool, self.like, self.prefix)
        output = self.model.base_model(
            input_ids=packed.tokens[None], position_ids=packed.positions[None], use_cache=False, packed=packed
        )
        pool.write("hidden", packed.slots, output.last_hidden_state)
        for node in packed.nodes:
            node.ready = True

    def logits(self, nodes: Sequence[Node], pool: Pool) -> Tensor:
        """For the token after each of `nodes`, in float32."""
        logits: Tensor = self.model.get_output_embeddings()(pool.hidden(nodes))
        return logits.float()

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
            logits[rows, tokens] = exact if head.bias is None else exact + head.bias[tokens]
            values = logits.log_softmax(-1)[rows, tokens].tolist()
            found |= {(some[row], token): value for (row, token), value in zip(pairs, values, strict=True)}
        return found

    @torch.inference_mode()
    def pack(self, tokenizer: Tokenizer) -> int | str:
        """Switch to packed attention, and give the bytes that a token takes; or say why that is inexact."""
        if reason := _beyond_a_trial(self.model):
            return reason
        stock = self.model.config._attn_implementation
        texts = [tokenizer.encode(text)[1][tokenizer.virtual :][:32] for text in TRIAL]
        alone = (self.model(torch.tensor([text], device=self.like.device), use_cache=False) for text in texts)
        wanted = torch.cat([output.logits[0].float() for output in alone])
        try:
            self.model.set_attn_implementation(attention.NAME)
            got, size = self._trial(texts)
            error = float((got - wanted).norm() / wanted.norm())
            if error < (1e-4 if self.like.dtype == torch.float32 else 0.1):
                return size
            reason = "its output changes when requests share a pass"
        except Exception as fault:  # whatever an unknown architecture raises, the plain path can serve it
            reason = str(fault)
        self.model.set_attn_implementation(stock)
        return reason

    def _trial(self, texts: list[list[int]]) -> tuple[Tensor, int]:
        """The logits of two texts that share a start, computed in two passes as the engine would."""
        tree, pool, paths = Tree(64), Pool(64), [list[Node]() for _ in texts]
        for path, text in zip(paths, texts, strict=True):
            for token in text:
                path.append(tree.hold(path[-1] if path else None, token))
        self.compute(list(dict.fromkeys(node for path in paths for node in path[:-1])), [], pool)
        self.compute([], [(path[-1], attention.slots_of(path)) for path in paths], pool)
        return torch.cat([self.logits(path, pool) for path in paths]), pool.bytes_per_slot


def _beyond_a_trial(model: Any) -> str:
    """Features that packing would get wrong, and that a trial of a few tokens would not show."""
    config = model.config.get_text_config()
    if any(isinstance(module, torch.nn.Conv1d) for module in model.modules()):
        return "it has convolutions"
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") in ("dynamic", "longrope"):
        return "its positions are scaled by the length of the text"
    if set(getattr(config, "layer_types", None) or ()) - {"full_attention"}:
        return "not all of its layers attend to the whole text"
    for feature in ("sliding_window", "attention_chunk_size", "final_logit_softcapping"):
        if getattr(config, feature, None):
            return f"it uses {feature}"
    return ""
