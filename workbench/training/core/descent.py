"""The training loop, and the checkpoint that lets it go on exactly where it was."""

import json
import math
import time
import warnings
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from workbench._storage.files import replacing
from workbench._storage.formats import Format, check_version, decoded
from workbench.errors import ModelError, Stopped
from workbench.training.core.network import Network
from workbench.training.core.progress import Training, Watcher

CHECKPOINT = "checkpoint.safetensors"
FORMAT = Format("checkpoint", 1, "a checkpoint of this training", "Move it away to train from the start.")
SAVE_SECONDS = 15.0
"""About the most work that a killed process loses, beyond the step under way."""


def schedule(step: int, steps: int) -> float:
    """The share of the learning rate: up in a line for a tenth of the steps, and down in a line.

    >>> [round(schedule(step, 20), 2) for step in (0, 1, 2, 11, 19)]
    [0.5, 1.0, 1.0, 0.5, 0.06]
    """
    warm = math.ceil(steps / 10)
    return (step + 1) / warm if step < warm else (steps - step) / (steps - warm)


def batch_at(step: int, size: int, count: int, seed: int) -> list[int]:
    """A step's records, from one shuffled pass after another. No state is needed to resume."""
    places = (divmod(place, count) for place in range(step * size, (step + 1) * size))
    return [int(_order(count, seed, epoch)[at]) for epoch, at in places]


@lru_cache(maxsize=4)
def _order(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def descend(
    network: Network, state: Training, learning_rate: float, size: int, checkpoint: Path, tell: Watcher
) -> Training:
    """Adam on the mean loss of each batch's learnt tokens, with gradients clipped to length 1."""
    network.model.to(network.device)
    trained, records = network.trained, [record for record in network.records if record.learnt]
    optimiser = torch.optim.Adam(trained.values(), learning_rate)
    state = replace(state, parameters=sum(each.numel() for each in trained.values()))
    if checkpoint.exists():
        state = _restore(checkpoint, trained, optimiser)
    saved, updating = state, False
    try:
        tell(state)
        for step in range(len(state.losses), state.steps):
            started = time.perf_counter()
            batch = [records[at] for at in batch_at(step, size, len(records), network.seed)]
            optimiser.zero_grad()
            loss = network.backward(batch, [1 / sum(len(record.learnt) for record in batch)] * size)
            if not math.isfinite(loss + float(nn.utils.clip_grad_norm_(trained.values(), 1.0))):
                raise ModelError(f"The loss is not finite at step {step + 1}. Lower learning_rate.")
            optimiser.param_groups[0]["lr"] = learning_rate * schedule(step, state.steps)
            updating = True
            optimiser.step()
            state = replace(
                state,
                losses=(*state.losses, loss),
                tokens=state.tokens + sum(map(network.cost, batch)),
                seconds=state.seconds + time.perf_counter() - started,
            )
            updating = False
            if state.seconds - saved.seconds >= SAVE_SECONDS:
                _save(checkpoint, trained, optimiser, saved := state)
            tell(state)
    except BaseException as cause:
        if state is not saved and not updating:  # an interrupt can leave an update half made
            _save(checkpoint, trained, optimiser, state)
        if type(cause) is Stopped:
            done = f"{len(state.losses):,} of {state.steps:,} steps"
            raise Stopped(f"Stopped after {done}. Train again to go on from there.") from None
        raise
    return state


def _save(path: Path, trained: dict[str, nn.Parameter], optimiser: torch.optim.Adam, state: Training) -> None:
    tensors = {
        f"{part}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
        for name, each in trained.items()
        for part, tensor in {"weight": each, **optimiser.state[each]}.items()
    }
    try:
        with replacing(path) as draft:
            save_file(tensors, draft, {"format": str(FORMAT.version), "training": json.dumps(asdict(state))})
    except (OSError, SafetensorError) as error:
        warnings.warn(f"No checkpoint could be saved in {path.parent}: {error}.", stacklevel=2)


def read(path: Path) -> tuple[Training, dict[str, dict[str, Tensor]]]:
    """How far a training was, and for each parameter its `weight` and Adam's state."""
    with FORMAT.reading(path, SafetensorError), safe_open(path, "pt") as file:
        about, names = file.metadata(), file.keys()
        check_version(path, int(about["format"]), FORMAT.version)
        parts: dict[str, dict[str, Tensor]] = {}
        for key in names:
            part, name = key.split("/", 1)
            parts.setdefault(name, {})[part] = file.get_tensor(key).clone()
        return decoded(Training, json.loads(about["training"])), parts


def _restore(path: Path, trained: dict[str, nn.Parameter], optimiser: torch.optim.Adam) -> Training:
    state, parts = read(path)
    with FORMAT.reading(path, RuntimeError):
        for name, each in trained.items():
            each.data.copy_(parts[name].pop("weight"))
    moments = {place: parts[name] for place, name in enumerate(trained) if parts[name]}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return state
