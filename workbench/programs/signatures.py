"""A signature, such as "question, context -> answer": what a solver is given, and what it gives."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from workbench.errors import SetupError
from workbench.items import Item, cell_text, gives_answer_away


@dataclass(frozen=True)
class Signature:
    """A field's prefix labels its value in a prompt, and its description tells the model what it holds."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    descriptions: Mapping[str, str]
    prefixes: Mapping[str, str]

    @classmethod
    def parse(cls, text: str, descriptions: Mapping[str, str], prefixes: Mapping[str, str]) -> Self:
        sides = [tuple(name.strip() for name in side.split(",")) for side in str(text).split("->")]
        names = [name for side in sides for name in side]
        if len(sides) != 2 or not all(map(str.isidentifier, names)) or len(set(names)) < len(names):
            raise SetupError(
                f'{text!r:.80} is not a signature. Name each field once, as in "question, context -> answer".'
            )
        if hidden := [name for name in sides[0] if gives_answer_away(name)]:
            raise SetupError(f"A solver never sees the column {hidden[0]!r}. Take it out of the inputs.")
        if unknown := [name for name in (*descriptions, *prefixes) if name not in names]:
            raise SetupError(f"No field {unknown[0]!r} in the signature. It has: {', '.join(names)}.")
        labels = {name: name.replace("_", " ").capitalize() + ":" for name in names}
        return cls(sides[0], sides[1], dict(descriptions), labels | dict(prefixes))

    def __repr__(self) -> str:
        return repr(f"{', '.join(self.inputs)} -> {', '.join(self.outputs)}")

    @property
    def guide(self) -> str:
        """A line for each field that has a description."""
        return "".join(f"\n{self.prefixes[name]} {text}" for name, text in self.descriptions.items())

    def given(self, row: Item) -> dict[str, str]:
        """The inputs that `row` has. Its `input` stands for `question`, or for the first that it lacks."""
        lacking = [name for name in self.inputs if name not in row]
        if lacking and "input" in row and "input" not in self.inputs:
            row = {**row, "question" if "question" in lacking else lacking[0]: row["input"]}
        return {name: cell_text(row[name]) for name in self.inputs if name in row}

    def require(self, item: Item) -> None:
        if missing := [name for name in self.inputs if name not in self.given(item)]:
            raise SetupError(
                f"The signature {self!r} needs {missing[0]!r}, but the fields here are: {', '.join(item)}. "
                "Pass a dict or a table that has it."
            )

    def lines(self, values: Mapping[str, str]) -> str:
        return "\n".join(f"{self.prefixes[name]} {value}" for name, value in values.items())

    def read(self, reply: str) -> dict[str, str] | None:
        """The outputs in a reply that has a line for each, or None if one is missing.

        >>> Signature.parse("question -> size, unit", {}, {}).read("Size: 3\\nunit: km")
        {'size': '3', 'unit': 'km'}
        """
        found = {
            name: re.search(rf"(?im)^(?:\s*{re.escape(self.prefixes[name])})+[ \t]*(.*)", reply)
            for name in self.outputs
        }
        values = {name: match[1].strip() if match else "" for name, match in found.items()}
        return values if all(values.values()) else None
