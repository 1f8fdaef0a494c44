"""What the solvers that offer tools for native calls share: their first messages, and their preview."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from workbench.demos import showing
from workbench.items import Item, as_item
from workbench.models.calls import Messages, checked
from workbench.models.tool_use.offers import ToolLike
from workbench.prompts import Preview, Request
from workbench.solvers.base import Prompted


@dataclass(frozen=True, eq=False)
class Offering(Prompted):
    """A solver whose first call is chat turns with tools, and no demonstrations."""

    @abstractmethod
    def _tools_for(self, item: Item) -> Sequence[ToolLike]: ...

    def opening(self, item: Item) -> Messages:
        """The messages before the first reply."""
        turns = checked(self.prompt.render(item, (), "chat"))
        assert not isinstance(turns, str)
        return turns

    def preview(self, item: "str | Item") -> Preview:
        """Exactly what the first call would send for `item`, with the tools. The call is not made."""
        with showing(self.prompt.fields):
            turns, tools = self.opening(as_item(item)), self._tools_for(as_item(item))
        tokens = self.model.count_tokens(turns, tools)
        return Preview(self.model.render(turns, tools), "chat", 0, tokens, self.model.exact_counts)

    def _request(self, item: Item) -> Request:
        return Request(self.opening(item), 0)
