"""The switch for thinking, which each kind of server takes in its own way."""

import re
import threading
from collections.abc import Callable, Mapping
from typing import Any

from workbench.errors import SetupError
from workbench.models import scope

TEMPLATE, EFFORT = "chat_template_kwargs", "reasoning_effort"
OWN_SETTINGS = (TEMPLATE, EFFORT, "reasoning", "thinking", "think")
"""With one of these in `extra=`, the user has set the switch."""
TEMPLATE_SERVERS = ("vllm", "llamacpp", "sglang")
"""What they give as a model's `owned_by`. They pass arguments to the model's chat template."""
OBJECTION = re.compile("think|reasoning", re.IGNORECASE)


class Switch:
    """With `think` None, a model that is seen to think is told not to, if its server has a chat template."""

    def __init__(self, think: bool | None, extra: Mapping[str, Any]) -> None:
        own = [name for name in OWN_SETTINGS if name in extra]
        if own and think is not None:
            raise SetupError(f"extra= has {own[0]}, which think= would also set. Leave one of them out.")
        self.think = think
        self._settled, self._name = bool(own), ""
        self._lock = threading.Lock()

    def settle(self, owner: Callable[[], str | None], is_ollama: bool = False) -> None:
        """Choose the parameter. `owner` asks the server what kind it is, until that has answered."""
        with scope.holding(self._lock):
            if self._settled:
                return
            if (kind := "ollama" if is_ollama else owner()) in TEMPLATE_SERVERS:
                self._name = TEMPLATE
            elif is_ollama or self.think is not None:
                self._name = EFFORT
            self._settled = kind is not None

    @property
    def parameters(self) -> dict[str, Any]:
        on = bool(self.think)
        values = {TEMPLATE: {"enable_thinking": on, "thinking": on}, EFFORT: "medium" if on else "none"}
        return {self._name: values[self._name]} if self._name else {}

    def notes(self, reasoned: bool) -> tuple[str, ...]:
        """A word where the model did not do as `think=` said."""
        if self.think is None or self.think == reasoned:
            return ()
        return (
            f"The model {'thought' if reasoned else 'showed no thought'}, in spite of think={self.think}.",
        )
