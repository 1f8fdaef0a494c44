"""`TrainedModel`: a local model with an adapter, served by the same engine as any other."""

import copy
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from workbench.errors import SetupError
from workbench.models import LocalModel
from workbench.models.local.files import importing
from workbench.training.core import adapters
from workbench.training.core.adapters import Adapter
from workbench.training.core.progress import Training

if TYPE_CHECKING:
    from workbench.models.local.engine import Engine
    from workbench.models.local.loading import Change
    from workbench.models.local.tokenizing import Tokenizer

LOADED = 2
"""Each has its own copy of the weights, so only those used last keep it. The others load it again."""

_used: "WeakKeyDictionary[TrainedModel, None]" = WeakKeyDictionary()
_using = threading.Lock()


class TrainedModel(LocalModel):
    """`base` is the model that it was trained from, and `training` says how that went."""

    def __init__(self, base: LocalModel, adapter: Adapter, training: Training) -> None:
        super().__init__(
            f"{base.name} + {adapters.METHODS[adapter.config['peft_type']]} {adapter.digest[:6]}",
            device=base._device,
            dtype=base._dtype,
            memory_gb=base._memory_gb,
            think=base._think,
            reasoning_tokens=base._reasoning_tokens,
            cache=base.cache,
        )
        self.base, self.training = base, training
        self._files, self._adapter = base._files, adapter

    def save(self, folder: str | Path) -> Path:
        """Write a standard peft adapter, which `training.load` and peft's `from_pretrained` both open."""
        adapters.write(path := Path(folder).expanduser(), self._adapter, self.training)
        return path

    @property
    def _identity(self) -> dict[str, Any]:
        return self.base._identity | {"adapter": self._adapter.digest}

    @property
    def _tokenizer(self) -> "Tokenizer":
        if self._loaded is None:
            own = copy.copy(self.base._tokenizer)
            own.virtual = self._adapter.virtual_tokens
            self._loaded = own
        return self._loaded

    def _change(self) -> "Change":
        with importing():
            from workbench.training.core.attaching import Attachment

        return Attachment(self._adapter.digest, self._adapter)

    @property
    def _engine(self) -> "Engine":
        with _using:
            _used.pop(self, None)
            _used[self] = None
            idle = list(_used)[:-LOADED]
            for model in idle:
                del _used[model]
        for model in idle:
            with model._lock:
                model._loading = None
        return super()._engine


def base_of(model: object) -> LocalModel:
    """The weights that any training of `model` starts from."""
    if not isinstance(model, LocalModel):
        raise SetupError(
            f"{getattr(model, 'name', repr(model))!s:.80} gives no gradients, which training needs. "
            'Use wb.LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct"), or another model in this process.'
        )
    return model.base if isinstance(model, TrainedModel) else model


def load(folder: str | Path, model: LocalModel | None = None) -> TrainedModel:
    """A saved peft adapter, on the model that it names. Pass `model` if that has moved, or for a device."""
    adapter, training = adapters.read(Path(folder).expanduser())
    if model is None:
        if not (name := adapter.config.get("base_model_name_or_path")):
            raise SetupError(f"The adapter in {folder} names no base model. Pass one as model=.")
        model = LocalModel(name, revision=adapter.config.get("revision"))
    return TrainedModel(base_of(model), adapter, training)
