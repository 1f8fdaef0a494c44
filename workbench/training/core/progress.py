"""How far a training has come, and who is told of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

from workbench import _html
from workbench._progress import Progress, reporting

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False)
class Training:
    """`losses` has one for each of the `steps` that is done, measured on its batch before the update.

    `parameters` were trained, and `stored` values are kept. `tokens` and `seconds` are what the steps
    took, over all sittings. `key` is the same for trainings of the same model, records and settings.
    """

    method: str
    steps: int = 0
    losses: tuple[float, ...] = ()
    parameters: int = 0
    stored: int = 0
    tokens: int = 0
    seconds: float = 0.0
    key: str = ""

    @property
    def summary(self) -> str:
        parts = [f"{len(self.losses):,} of {self.steps:,} steps"]
        if self.losses:
            few = max(1, len(self.losses) // 5)  # one batch's loss is mostly noise
            parts.append(f"loss {fmean(self.losses[:few]):.2f} → {fmean(self.losses[-few:]):.2f}")
        parts += [f"{self.parameters:,} parameters", f"{self.tokens:,} tokens", f"{self.seconds:,.0f} s"]
        return " · ".join(parts)

    def __repr__(self) -> str:
        return f"Training({self.method}: {self.summary})"

    def _repr_html_(self) -> str:
        return _html.card(_html.headline(self.method), _html.quiet(self.summary))

    def plot(self, *others: "Training") -> "Figure":
        """The loss at each step, beside that of `others`."""
        from workbench.plots import lines

        every = (self, *others)
        repeated = len({each.method for each in every}) < len(every)
        names = [f"{n}. {each.method}" if repeated else each.method for n, each in enumerate(every, 1)]
        curves = [(name, each.losses) for name, each in zip(names, every, strict=True)]
        return lines.losses(curves, max(each.steps for each in every))


Watcher = Callable[[Training], None]

_watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("workbench_training_watchers", default=())
_keepers: ContextVar[tuple[Callable[[Any], None], ...]] = ContextVar("workbench_training_keepers", default=())


@contextmanager
def watching(watcher: Watcher, finished: Callable[[Any], None] = lambda model: None) -> Iterator[None]:
    """Give `watcher` the state of each training inside the block, at its start and after every step.

    `finished` gets each model that is trained.
    """
    watchers, keepers = _watchers.set((*_watchers.get(), watcher)), _keepers.set((*_keepers.get(), finished))
    try:
        yield
    finally:
        _watchers.reset(watchers)
        _keepers.reset(keepers)


def hand_over(model: object) -> None:
    for keeper in _keepers.get():
        keeper(model)


@contextmanager
def telling(progress: bool | Progress, steps: int) -> Iterator[Watcher]:
    """A function that passes a state on to the watchers, or else to a bar."""
    watchers = _watchers.get()
    with reporting(progress if callable(progress) else progress and not watchers, steps, "step") as report:

        def tell(state: Training) -> None:
            report(len(state.losses), steps)
            for watcher in watchers:
                watcher(state)

        yield tell
