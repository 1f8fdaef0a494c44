"""What an agent acts on: an environment with `reset` and `step`, and the task that describes it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Literal, Self

from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.items import Item, cell_text
from workbench.models.rehearsing import not_run, rehearsing
from workbench.prompts import Prompt

Thoughts = Literal["dense", "sparse", "none"]
"""A thought before every action, a `think` action that the model takes when it chooses, or no thought."""


@dataclass(frozen=True)
class Outcome:
    """What an action led to. A `value` other than None ends the episode: it is the answer, or the reward."""

    observation: str
    value: Any = None
    error: bool = False


class Environment(ABC):
    """A world with state. It serves one episode, so it needs no lock."""

    @abstractmethod
    def reset(self, item: Item) -> str:
        """Go to the start for `item`, and return what the model is shown as `{input}`."""

    @abstractmethod
    def step(self, verb: str, argument: str) -> Outcome:
        """Do `verb[argument]`. The verb is one of the task's, in lower case."""

    def options(self) -> list[str]:
        """The actions that are valid now. One that ends in `[` leaves its argument to the model.

        With none, the model may begin any of the task's actions.
        """
        return []


class _Untouched(Environment):
    """Stands in for a user's environment in an estimate. Even making or resetting one may change things."""

    def reset(self, item: Item) -> str:
        not_run()
        return cell_text(item.get("input"))

    def step(self, verb: str, argument: str) -> Outcome:
        return Outcome(not_run())


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """`environment()` makes a fresh world, and `actions` maps each form, as in `go[place]`, to what it does.

    In `prompt`, `{target}` stands for the trace. `demos` is a table from `demonstrate`, or a selector of its
    rows. `labels` are the only answers, if there are any. Without `replay`, resuming repeats no action.
    With `strict`, as in the paper, an agent is neither told that it repeats itself nor made to answer.
    """

    environment: Callable[[], Environment]
    actions: Mapping[str, str]
    prompt: Prompt
    _: KW_ONLY
    demos: Demos = None
    max_steps: int = 7
    thoughts: Thoughts = "dense"
    labels: tuple[str, ...] = ()
    replay: bool = True
    strict: bool = False

    def __post_init__(self) -> None:
        if not callable(self.environment):
            raise SetupError(
                f"{self.environment!r:.60} cannot make an environment. Each item needs its own, "
                "so pass the class, or a function that returns a new one."
            )
        if not self.actions or not all(f"_{verb}".isidentifier() and verb for verb in self.verbs):
            raise SetupError(
                f"The actions {list(self.actions)!r:.80} are not valid. "
                'Describe each in one word and brackets, as in {"go[place]": "walks there."}.'
            )

    @property
    def verbs(self) -> list[str]:
        return [form.partition("[")[0].lower() for form in self.actions]

    def new_world(self) -> Environment:
        maker = self.environment.func if isinstance(self.environment, partial) else self.environment
        built_in = str(getattr(maker, "__module__", "")).startswith("workbench.")
        return _Untouched() if rehearsing() and not built_in else self.environment()

    def edit(self, **changes: Any) -> Self:
        """A copy with some parts changed."""
        return replace(self, **changes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.actions)})"


def check_task(task: Task) -> None:
    if not isinstance(task, Task):
        raise SetupError(
            f"{task!r:.60} is not a task. Make one with agents.questions(corpus), agents.claims(corpus), "
            "agents.household(), agents.shop() or agents.toolbox(functions)."
        )
