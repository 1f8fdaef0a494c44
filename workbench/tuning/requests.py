"""A solver's first request, learnt by running it until it would send one."""

from collections.abc import Sequence
from typing import Any, NoReturn

from workbench.errors import SetupError
from workbench.items import Item
from workbench.models import scope
from workbench.models.base import Ability, Model
from workbench.models.calls import Sampling, Text, TextLike, checked
from workbench.models.tool_use.offers import ToolLike
from workbench.solvers import Solver, solve


class _Held(BaseException):
    """Not an `Exception`, so that no solver carries on past it."""


def first_request(solver: Solver, item: Item) -> tuple[Text, dict[str, Any]]:
    """The prompt and the parameters of the first call that `solver` would make for `item`. None is made."""

    def hold(model: Model, key: str, prompt: Text, parameters: dict[str, Any]) -> NoReturn:
        raise _Held(prompt, parameters)

    try:
        with scope.changed(rehearse=hold):
            solve(solver, item)
    except _Held as held:
        return held.args[0], held.args[1]
    raise SetupError("This solver makes no call to a model, so it has no request to show.")


class AnyServer(Model):
    """What every chat server can do, for a solver that is only asked for its `first_request`."""

    context = None

    def __init__(self) -> None:
        super().__init__("a chat server", cache=False)

    @property
    def _identity(self) -> dict[str, Any]:
        return {}

    def can(self, ability: Ability) -> bool:
        return ability == "chat"

    def render(self, prompt: TextLike, tools: Sequence[ToolLike] = ()) -> Text:
        text = checked(prompt)
        return [{"role": "user", "content": text}] if isinstance(text, str) else text

    def _generate(self, prompt: Text, sampling: Sampling) -> NoReturn:
        raise SetupError("No server stands behind this description of one.")

    def _score(self, prompt: Text, continuations: Sequence[str]) -> NoReturn:
        raise SetupError("No server stands behind this description of one.")
