"""The fields of a prompt."""

from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench._arguments import check
from workbench.items import gives_answer_away
from workbench.widgets.core.parts import Part, count, field, row, say, show, styled

FORMATS = [
    ("Automatic", "auto"),
    ("Chat turns", "chat"),
    ("Raw text", "raw"),
    ("Messages as written", "messages"),
]


class PromptEditor(Part):
    """System message, instruction, template, shots and their seed. `on_change` follows every edit.

    The parts of a loaded prompt that have no field here, such as its fixed turns, are kept as they are.
    """

    def __init__(
        self, prompt: wb.Prompt, shots: int = 0, seed: int = 0, on_change: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__("editor")
        self.system = field("System message", w.Textarea(rows=1, placeholder="Optional"))
        self.instruction = field("Instruction", w.Textarea(rows=4, placeholder="Optional"))
        self.template = field("Template", w.Textarea(rows=3), "code")
        self.shots = field("Shots", w.BoundedIntText(max=10_000), "number", "shots")
        self.seed = field("Seed", w.BoundedIntText(max=2**31 - 1), "number")
        self.format = field("Send as", w.Dropdown(options=FORMATS), "grow", "format")
        self._fields, self._rest = w.HTML(), w.HTML()
        self.knobs = row(self.shots, self.seed, self.format)
        texts = self.system, self.instruction, self.template
        self.children: tuple[Any, ...] = (*texts, self._rest, self._fields, self.knobs, self.notice)
        self.load(prompt, shots, seed)
        self.watch(on_change, *texts, *self.knobs.children)

    def add(self, beside_fields: Any) -> None:
        """Make room for one more widget."""
        line = row(styled(self._fields, "grow"), beside_fields, classes="level")
        self.children = tuple(line if child is self._fields else child for child in self.children)

    @property
    def prompt(self) -> wb.Prompt:
        """The prompt as it stands. This raises if the template has no field for the item."""
        return self._loaded.edit(
            template=self.template.value,
            instruction=self.instruction.value,
            system=self.system.value,
            format=self.format.value,
        )

    def holds(self, prompt: wb.Prompt) -> bool:
        try:
            return self.prompt == prompt
        except wb.SetupError:
            return False

    def load(self, prompt: wb.Prompt, shots: int | None = None, seed: int | None = None) -> None:
        """Fill in the fields, without calling `on_change`."""
        for name, value in (("shots", shots), ("seed", seed)):
            check(name, value, value is None or value >= 0, "0 or more")
        with self.muted():
            self.template.value, self.instruction.value = prompt.template, prompt.instruction
            self.system.value, self.format.value = prompt.system, prompt.format
            self._loaded = prompt
            self.shots.value = self.shots.value if shots is None else shots
            self.seed.value = self.seed.value if seed is None else seed
        rest = [count(len(prompt.turns), "fixed turn")] if prompt.turns else []
        rest += [f"the start of the reply, {prompt.prefill!r:.40}"] if prompt.prefill else []
        self._rest.value = say("quiet", f"Also sent: {', and '.join(rest)}.") if rest else ""
        show(self._rest, bool(rest))

    def list_fields(self, columns: Iterable[object]) -> None:
        """Tell the user which columns a template can name."""
        names = " ".join(f"{{{name}}}" for name in map(str, columns) if not gives_answer_away(name))
        self._fields.value = say("quiet", f"Fields: {names} {{target}}")
