"""What extraction and tagging share: a reply that is held to a schema, after examples in the same form."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench.demos import demonstrations
from workbench.items import Item, Row, cell_text, check_rows, value_text
from workbench.models.calls import Completion
from workbench.models.schemas import Schema
from workbench.prompts import Request
from workbench.solvers.base import Answer, Prompted
from workbench.solvers.turns import no_answer


@dataclass(frozen=True, eq=False)
class Structured(Prompted):
    schema: Schema
    max_tokens: int

    @abstractmethod
    def _wanted(self, target: Any) -> Any:
        """The JSON of the right reply. A target that no reply could match is refused."""

    def _request(self, item: Item) -> Request:
        return self.prompt.fit(self.model, *self._shown(item), self.prompt.form(self.model), self.max_tokens)

    def _shown(self, item: Item) -> tuple[Item, list[Row]]:
        rows = demonstrations(self.demos, item)
        return item, [row | {"target": value_text(self._wanted(row.get("target")))} for row in rows]

    def _solve(self, item: Item) -> Answer:
        [reply] = self.model.generate(self._request(item).text, self.max_tokens, schema=self.schema)
        if reply.finish_reason == "invalid":
            return Answer(status="unparsed", notes=(f"The reply breaks the schema: {reply.misfit}.",))
        return self._read(reply) if reply.finish_reason == "stop" else no_answer(reply)

    def _read(self, reply: Completion) -> Answer:
        return Answer(reply.json())

    def check(self, row: Item) -> None:
        super().check(row)
        self._check_target(row)

    def check_demos(self) -> None:
        """Refuse now an example that a selector might otherwise come to in the middle of a run."""
        table = getattr(getattr(self.demos, "pool", None), "table", self.demos)
        if isinstance(table, pd.DataFrame):
            check_rows(table, self._check_target, "the demonstrations")

    def _check_target(self, row: Item) -> None:
        if cell_text(row.get("target")).strip():
            self._wanted(row["target"])
