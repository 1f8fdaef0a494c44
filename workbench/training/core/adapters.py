"""What training leaves: a peft adapter's two files, and a third that says how it was trained."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench._storage.files import replacing
from workbench._storage.formats import Format, decoded
from workbench.errors import SetupError
from workbench.models import cache
from workbench.training.core.progress import Training

CONFIG, WEIGHTS, HISTORY = "adapter_config.json", "adapter_model.safetensors", "training.json"
ADAPTER = Format("workbench training", 1, "a saved adapter", f"Name a folder with {CONFIG} and {WEIGHTS}.")
METHODS = {
    "LORA": "LoRA",
    "PROMPT_TUNING": "prompt tuning",
    "PREFIX_TUNING": "prefix-tuning",
    "P_TUNING": "P-tuning",
}
UNSERVED = ("modules_to_save", "trainable_token_indices", "alora_invocation_tokens", "megatron_config")
"""Settings of LoRA that change more than a model's inner layers."""


@dataclass(frozen=True, eq=False, repr=False)
class Adapter:
    """`config` is peft's, and `weights` a safetensors file."""

    config: dict[str, Any]
    weights: bytes

    @cached_property
    def digest(self) -> str:
        return cache.key_of(self.config, hashlib.sha256(self.weights).hexdigest())

    @property
    def virtual_tokens(self) -> int:
        return 0 if self.config["peft_type"] == "LORA" else int(self.config["num_virtual_tokens"])


def write(folder: Path, adapter: Adapter, training: Training) -> None:
    if (folder / "config.json").exists():
        raise SetupError(
            f"{folder} holds a model, which an adapter beside it would change. Name a new folder."
        )
    if (folder / CONFIG).exists() and not (folder / HISTORY).exists():
        raise SetupError(f"{folder} holds an adapter that workbench did not save. Name a new folder.")
    history = ADAPTER.header | {"adapter": adapter.digest, "training": asdict(training)}
    try:
        # No file takes its place until all three are written.
        with (
            replacing(folder / HISTORY) as last,
            replacing(folder / CONFIG) as config,
            replacing(folder / WEIGHTS) as weights,
        ):
            weights.write_bytes(adapter.weights)
            config.write_text(json.dumps(adapter.config, indent=2, sort_keys=True), encoding="utf-8")
            last.write_text(json.dumps(history), encoding="utf-8")
    except OSError as error:
        raise SetupError(f"Cannot save to {folder}: {error}. Name a folder that you can write.") from error


def read(folder: Path) -> tuple[Adapter, Training]:
    """An adapter that was made or changed elsewhere has a `Training` with no steps."""
    with ADAPTER.reading(folder):
        adapter = Adapter(json.loads((folder / CONFIG).read_bytes()), (folder / WEIGHTS).read_bytes())
        kind, stored = decoded(str, adapter.config["peft_type"]), folder / HISTORY
        history = ADAPTER.body(folder, json.loads(stored.read_bytes())) if stored.exists() else {}
        if kind in METHODS and adapter.virtual_tokens < 0:
            raise ValueError("num_virtual_tokens is below 0")
        training = (
            decoded(Training, history["training"]) if history.get("adapter") == adapter.digest else None
        )
    if kind not in METHODS:
        raise SetupError(f"{folder} holds a {kind} adapter. These can be loaded: {', '.join(METHODS)}.")
    if used := [name for name in UNSERVED if adapter.config.get(name)]:
        raise SetupError(
            f"The adapter in {folder} uses {used[0]}, which cannot be loaded here. "
            "Merge it with peft, save the whole model, and open that with wb.LocalModel."
        )
    return adapter, training or Training(METHODS[kind])
