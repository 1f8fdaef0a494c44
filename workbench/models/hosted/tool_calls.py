"""Gathering a server's tool calls, which a stream sends in fragments."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from workbench.models.hosted.endpoint import hide
from workbench.models.tool_use import written
from workbench.models.tool_use.turns import ToolCall


@dataclass
class _Draft:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: dict[str, Any] = field(default_factory=dict)


class Gathered:
    def __init__(self) -> None:
        self._drafts: list[_Draft] = []

    def add(self, message: dict[str, Any], is_whole: bool) -> None:
        """`message` is a whole one or a delta. The protocol's first form had a single `function_call`."""
        single = [{"function": message["function_call"]}] if message.get("function_call") else []
        for part in message.get("tool_calls") or single:
            function = part.get("function") or {}
            given, name = str(part.get("id") or ""), str(function.get("name") or "")
            if is_whole or not (draft := self._continued(part.get("index"), given, name)):
                self._drafts.append(draft := _Draft(part.get("index")))
            arguments = function.get("arguments") or ""
            draft.id, draft.name = draft.id or given, draft.name or name
            draft.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
            draft.extra |= part.get("extra_content") or {}

    def _continued(self, index: object, given: str, name: str) -> _Draft | None:
        """Gemini sends no index, or one for all calls. So a name opens a call, unless it repeats an id."""
        draft = next((draft for draft in reversed(self._drafts) if index in (None, draft.index)), None)
        if draft and name and draft.name and not (given and given == draft.id):
            return None
        return draft

    def calls(self, keys: tuple[str, ...]) -> tuple[ToolCall, ...]:
        return tuple(
            replace(
                written.from_parts(hide(draft.name, keys), hide(draft.arguments, keys)),
                id=hide(draft.id, keys),
                extra=json.loads(hide(json.dumps(draft.extra), keys)),
            )
            for draft in self._drafts
        )
