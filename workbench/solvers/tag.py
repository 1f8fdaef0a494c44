"""Tagging: any number of labels for an item, or none."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench._arguments import check_count
from workbench.answers.tags import tags_in
from workbench.demos import Demos, showing_blanks
from workbench.errors import SetupError
from workbench.fields import literal
from workbench.items import Item, Row
from workbench.models.base import Model
from workbench.models.calls import Completion
from workbench.normalizing import folded
from workbench.prompts import Prompt
from workbench.solvers.base import Answer, checked_prompt
from workbench.solvers.labels import checked_labels, described
from workbench.solvers.structured import Structured
from workbench.solvers.turns import REPLY_TOKENS, no_answer, stops_for

REQUEST = 'Reply as {"tags": [...]}, with every tag that applies and no other. The list may be empty.'


@dataclass(frozen=True, eq=False)
class Tagger(Structured):
    tags: tuple[str, ...]
    usual_metric = "tags"

    @cached_property
    def _spelling(self) -> dict[str, str]:
        return {folded(tag): tag for tag in self.tags}

    def _unknown(self, tags: list[str]) -> list[str]:
        return [tag for tag in tags if folded(tag) not in self._spelling]

    def _tidy(self, tags: list[str]) -> list[str]:
        """In the labels' own spelling and order, so that equal sets are equal lists."""
        given = set(map(folded, tags))
        return [tag for key, tag in self._spelling.items() if key in given]

    def _wanted(self, target: Any) -> Any:
        if unknown := self._unknown(tags := tags_in(target)):
            raise SetupError(
                f"The tag {unknown[0]!r:.60} is not among the labels ({', '.join(self.tags):.200}). "
                "Add it to them, or correct it."
            )
        return {"tags": [self._spelling[folded(tag)] for tag in tags]}

    def _shown(self, item: Item) -> tuple[Item, list[Row]]:
        with showing_blanks():
            return super()._shown(item)

    def _solve(self, item: Item) -> Answer:
        if not self.prompt.is_verbatim:
            return super()._solve(item)
        text = self._request(item).text  # a production prompt asks for tags in its own way
        [reply] = self.model.generate(text, self.max_tokens, stop=stops_for(self.model, text, ()))
        return self._read(reply) if reply.finish_reason == "stop" else no_answer(reply)

    def _read(self, reply: Completion) -> Answer:
        if unknown := self._unknown(tags := tags_in(reply.text.strip().strip("`").removeprefix("json"))):
            return Answer(status="unparsed", notes=(f"The reply has {unknown[0]!r:.60}, which is no tag.",))
        return Answer(self._tidy(tags))


def tag(
    model: Model,
    prompt: Prompt | str,
    labels: Iterable[object],
    demos: Demos = None,
    *,
    max_tokens: int = REPLY_TOKENS,
) -> Tagger:
    """A solver whose value is a list of those `labels` that apply, perhaps empty.

    `labels` may be a dict that describes each. They are listed after the instruction, and the reply is
    held to them.
    """
    prompt = checked_prompt(model, prompt, demos)
    names = checked_labels(labels, "tag", least=1)
    prompt = described(prompt, labels)
    if not prompt.is_verbatim and REQUEST not in prompt.instruction:
        listed = prompt.mentions(names)
        lines = [prompt.instruction, "" if listed else literal(f"The tags: {', '.join(names)}."), REQUEST]
        prompt = prompt.edit(instruction="\n".join(filter(None, lines)))
    chosen = {"type": "array", "items": {"type": "string", "enum": list(names)}, "maxItems": len(names)}
    schema = {
        "type": "object",
        "properties": {"tags": chosen},
        "required": ["tags"],
        "additionalProperties": False,
    }
    solver = Tagger(model, prompt, demos, schema, check_count("max_tokens", max_tokens), names)
    solver.check_demos()
    return solver
