"""The one trainer. A method says which parameters to add; all else is the same for each."""

import math
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from workbench import paths
from workbench._arguments import check_count, check_positive
from workbench._progress import Progress
from workbench.errors import SetupError
from workbench.models import Model, cache, scope
from workbench.models.local.files import importing
from workbench.training.core import adapters
from workbench.training.core.progress import Training, hand_over, telling
from workbench.training.core.records import Record, checked
from workbench.training.core.trained import TrainedModel, base_of

if TYPE_CHECKING:
    from workbench.training.core.network import Network

MAX_STEPS = 1_000_000
MAX_RANK = 512


@dataclass(frozen=True)
class Method:
    """`adapt` adds the parameters to a network. `settings` are all that it depends on."""

    name: str
    settings: tuple[Any, ...]
    adapt: Callable[["Network"], None]


def require_gradients(model: Model) -> None:
    """Refuse, before any work, a model that cannot be trained here."""
    base_of(model)
    if missing := [name for name in ("torch", "transformers", "peft") if find_spec(name) is None]:
        raise SetupError(f'Training needs {missing[0]}. Run: pip install "prompt-workbench[local]"')


def fine_tune(
    model: Model,
    records: Iterable[Record],
    *,
    steps: int | None = None,
    epochs: float = 3,
    learning_rate: float = 5e-4,
    batch_size: int = 8,
    rank: int = 8,
    seed: int = 0,
    among_labels: bool = False,
    progress: bool | Progress = True,
) -> TrainedModel:
    """LoRA (Hu et al. 2021): learn a change of low `rank` to each linear layer, from the base weights.

    It takes `steps` batches or, without that, `epochs` passes over the records. After Stop or a crash,
    the same call goes on from the last checkpoint. Once it has finished, the same call returns at once.
    With `among_labels`, a target has only to beat the other targets, which is all that `wb.classify` asks.
    """
    rank = check_count("rank", rank, 1, MAX_RANK)

    def adapt(network: "Network") -> None:
        transposed = any(type(layer).__name__ == "Conv1D" for layer in network.stock.modules())  # as in GPT-2
        network.add(
            "LORA", r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed
        )

    return train(
        model,
        records,
        Method("LoRA", (rank,), adapt),
        steps=steps,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        seed=seed,
        among_labels=among_labels,
        progress=progress,
    )


def train(
    model: Model,
    records: Iterable[Record],
    method: Method,
    *,
    learning_rate: float,
    steps: int | None = None,
    epochs: float = 3,
    batch_size: int = 8,
    seed: int = 0,
    among_labels: bool = False,
    progress: bool | Progress = True,
) -> TrainedModel:
    require_gradients(model)
    base, listed = base_of(model), checked(records)
    if not listed:
        raise SetupError("There are no records to train on. Check the table or the filter that made them.")
    check_positive("learning_rate", learning_rate)
    check_positive("epochs", epochs)
    check_count("batch_size", batch_size)
    size, seed = min(int(batch_size), len(listed)), check_count("seed", seed, 0, 2**32 - 1)
    steps = check_count(
        "steps", math.ceil(epochs * len(listed) / size) if steps is None else steps, 0, MAX_STEPS
    )
    scope.current().check()

    plan = method.name, method.settings, steps, float(learning_rate), size, seed, bool(among_labels)
    key = cache.key_of(adapters.ADAPTER.version, base._identity, list(map(astuple, listed)), plan)
    folder = paths.home() / "trainings" / key
    with telling(progress, steps) as tell:
        if base.cache and (folder / adapters.HISTORY).exists():
            adapter, done = adapters.read(folder)
            if done.key == key:
                tell(done)
                hand_over(trained := TrainedModel(base, adapter, done))
                return trained
        with importing():
            from workbench.training.core.descent import CHECKPOINT, descend
            from workbench.training.core.network import Network

        network = Network(base, listed, seed)
        if among_labels:
            network.compete()
        method.adapt(network)
        begun = Training(method.name, steps, key=key)
        done = descend(network, begun, float(learning_rate), size, folder / CHECKPOINT, tell)
    hand_over(trained := TrainedModel(base, *network.result(done)))
    try:
        if base.cache:
            trained.save(folder)
    except SetupError as error:  # the work is done, so the caller still gets it
        warnings.warn(f"This training will not be remembered. {error}", stacklevel=3)
    else:
        with suppress(OSError):
            (folder / CHECKPOINT).unlink(missing_ok=True)
            folder.rmdir()  # unless it holds the adapter
    return trained
