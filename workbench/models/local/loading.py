"""Loading weights onto the best device, in the precision that it runs fast."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from workbench.errors import SetupError
from workbench.models.local.engine import Engine
from workbench.models.local.files import Files
from workbench.models.local.tokenizing import Tokenizer
from workbench.models.local.weights import Weights

LARGE = 1_000_000_000
"""Parameters beyond which float32 weights would crowd a laptop."""

Change = Callable[[Any], Weights]
"""Makes other weights of a freshly loaded model. Changes that are equal make equal weights."""

_engines: "WeakValueDictionary[object, Engine]" = WeakValueDictionary()
_loading = threading.Lock()
_building = threading.Lock()
"""transformers changes torch's default dtype while it loads, so two loads at once get mixed weights."""


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def fast_dtype(device: torch.device) -> torch.dtype:
    """16 bits where the hardware multiplies them itself. Elsewhere they are emulated, and slower than 32."""
    if device.type == "cpu":
        has = torch.cpu.get_capabilities()
        return torch.bfloat16 if has.get("avx512_bf16") or has.get("amx_bf16") else torch.float32
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float16


def placed(device: str | None, dtype: str) -> tuple[torch.device, torch.dtype]:
    try:
        place = torch.empty(0, device=device or best_device()).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SetupError(
            f"device={device!r} cannot be used ({error!s:.100}). Try {best_device()!r}."
        ) from None
    return place, fast_dtype(place) if dtype == "auto" else getattr(torch, dtype)


def shared_engine(
    files: Files,
    tokenizer: Tokenizer,
    device: str | None,
    dtype: str,
    memory_gb: float,
    change: Change | None = None,
) -> Engine:
    """Models with the same weights and settings share one engine, and so one batch and one tree."""
    place, precision = placed(device, dtype)
    key = files, tokenizer.version, place, precision, memory_gb, change

    def started() -> Engine:
        model = load(files, precision, thrifty=place.type == "cpu" and change is None)
        return Engine((change or Weights)(model.to(place)), tokenizer, int(memory_gb * 1e9))

    with _loading:
        if (engine := _engines.get(key)) is None:
            engine = started()
            if not engine.weights.quicken():
                del engine
                engine = started()
            _engines[key] = engine
        return engine


@contextmanager
def without_bars() -> Iterator[None]:
    """transformers' own bar would be a widget, drawn from a worker thread into whichever cell ran last."""
    with _building:
        usual = logging.set_tqdm_hook(
            lambda factory, args, options: factory(*args, **options | {"disable": True})
        )
        try:
            yield
        finally:
            logging.set_tqdm_hook(usual)


def load(files: Files, dtype: torch.dtype, thrifty: bool = False) -> Any:
    """A new copy of the model, on the CPU. If `thrifty`, a large one may have layers that take no adapter."""
    stored = "auto" if dtype == torch.float32 else dtype
    try:
        with without_bars():
            model = files.load(AutoModelForCausalLM.from_pretrained, dtype=stored, trust_remote_code=False)
    except SafetensorError as error:
        raise files.unloadable(error) from error
    if dtype != torch.float32:
        return model
    if model.dtype != torch.float32 and thrifty and model.num_parameters() > LARGE:
        for name, module in list(model.base_model.named_modules()):
            if type(module) is nn.Linear:
                model.base_model.set_submodule(name, Widening(module))
    return model.float()


class Widening(nn.Module):
    """A float32 linear layer in half the memory. It widens its 16-bit weights a block at a time."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.blocks, self.bias = linear.weight.detach().split(256), linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        output = torch.cat([nn.functional.linear(rows, block.to(rows)) for block in self.blocks], -1)
        return output if self.bias is None else output + self.bias
