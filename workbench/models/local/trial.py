"""What is checked as a model loads, so that a faster way to run it is used only where it changes nothing."""

from typing import Any

import torch
from torch import Tensor

from workbench.models.local.tokenizing import Tokenizer

TEXTS = (
    "The old bridge was closed for repairs all winter.",
    "The old bridge crosses a river.",
)


class Trial:
    """Two texts that share a start, and the log-probabilities that stock transformers gives along each."""

    def __init__(self, model: Any, tokenizer: Tokenizer) -> None:
        self.texts = [tokenizer.encode(text)[1][tokenizer.virtual :][:32] for text in TEXTS]
        alone = (model(torch.tensor([text], device=model.device), use_cache=False) for text in self.texts)
        self._wanted = torch.cat([output.logits[0].float() for output in alone]).log_softmax(-1)
        self._margin = 1e-4 if model.dtype == torch.float32 else 0.1

    def agrees(self, logits: Tensor) -> bool:
        """The error is held against the spread of the log-probabilities, which no offset can inflate."""
        spread = (self._wanted - self._wanted.mean(-1, keepdim=True)).norm()
        return bool((logits.float().log_softmax(-1) - self._wanted).norm() <= self._margin * spread)


def beyond_a_trial(model: Any) -> str:
    """Features that packing would get wrong, and that a trial of a few tokens would not show."""
    config = model.config.get_text_config()
    if any(isinstance(module, torch.nn.Conv1d) for module in model.modules()):
        return "it has convolutions"
    if other := set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        return f"it has layers of the kind {min(other)}"
    return "it attends in chunks" if getattr(config, "attention_chunk_size", None) else ""


def windows(model: Any) -> list[int | None]:
    """Each layer's window, as the configuration has it. A layer that hides its own from us is not packed."""
    config = model.config.get_text_config()
    window = getattr(config, "sliding_window", None) or None
    if kinds := getattr(config, "layer_types", None):
        return [window if kind == "sliding_attention" else None for kind in kinds]
    local = "local" in getattr(config, "attention_layers", ())
    return [config.window_size if local else window] * getattr(config, "num_hidden_layers", 1)


def longest_unscaled(model: Any) -> int | None:
    """Some models move every position once a text is longer than this. Such a text can share nothing."""
    config = model.config.get_text_config()
    given = getattr(config, "rope_parameters", None) or {}
    lengths = [
        rope["original_max_position_embeddings"] if kind == "longrope" else config.max_position_embeddings
        for rope in (given, *given.values())
        if isinstance(rope, dict) and (kind := rope.get("rope_type")) in ("dynamic", "longrope")
    ]
    return min(lengths, default=None)
