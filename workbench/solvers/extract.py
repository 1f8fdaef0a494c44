"""Extraction: a record from a text, held to a schema."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workbench._arguments import check_count
from workbench.answers.records import record_in
from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.fields import literal
from workbench.models import schemas
from workbench.models.base import JSON_TOKENS, Model
from workbench.models.schemas import Schema
from workbench.prompts import Prompt
from workbench.solvers.base import checked_prompt
from workbench.solvers.structured import Structured

PROMPT = Prompt(
    "Text: {input}\nJSON: {target}", "Copy the facts that the text states into JSON. Invent nothing."
)
DEEPEST = 4
"""The levels of a schema that a prompt lists. One that refers to itself has no end."""


@dataclass(frozen=True, eq=False)
class Extractor(Structured):
    usual_metric = "fields"

    def _wanted(self, target: Any) -> Any:
        if (record := record_in(target)) is None:
            raise SetupError(
                f'The target {target!r:.60} is not JSON. Write a record such as {{"name": "Ann"}}, or name '
                "the columns that hold its fields: wb.read_examples(table, target=[…])."
            )
        record = schemas.conformed(record, self.schema)
        if misfit := schemas.misfit(record, self.schema):
            raise SetupError(f"The target does not fit the schema: {misfit}. Correct one of the two.")
        return record


def outline(schema: Schema, root: Schema, depth: int = 0) -> Iterator[str]:
    """A line for each field. A schema only limits the reply, so the prompt must say what it is for.

    >>> schema = {"properties": {"size": {"enum": ["S", "L"], "description": "As ordered"}}}
    >>> list(outline(schema, schema))
    ['- size (one of "S", "L", optional): As ordered']
    """
    forms = schemas.forms(schema, root) if depth < DEEPEST else []
    forms += [inner for form in forms for inner in schemas.forms(form.get("items"), root)]
    for form in forms:
        for name, part in form.get("properties", {}).items():
            kinds = _kinds(part, root) or "any value"
            optional = "" if name in form.get("required", ()) else ", optional"
            said = part.get("description", "") if isinstance(part, dict) else ""
            yield f"{'  ' * depth}- {name} ({kinds}{optional}): {said}".removesuffix(": ")
            yield from outline(part, root, depth + 1)


def _kinds(part: object, root: Schema) -> str:
    def with_entries(form: Schema) -> str:
        entries = " or ".join(filter(None, map(_kind, schemas.forms(form.get("items"), root))))
        return f"{_kind(form)} of {entries}" if entries else _kind(form)

    return " or ".join(filter(None, map(with_entries, schemas.forms(part, root))))


def _kind(form: Schema) -> str:
    if "enum" in form:
        return f"one of {', '.join(json.dumps(choice, ensure_ascii=False) for choice in form['enum'])}"
    if form.get("format") == "date":
        return "date as YYYY-MM-DD"
    kind: str | list[str] = form.get("format") or form.get("type", "")
    return kind if isinstance(kind, str) else " or ".join(kind)


def extract(
    model: Model,
    schema: object,
    prompt: Prompt | str = PROMPT,
    demos: Demos = None,
    *,
    max_tokens: int = JSON_TOKENS,
) -> Extractor:
    """A solver whose value is JSON, such as a dict, that fits `schema`: a pydantic model or a JSON Schema.

    The fields and their descriptions are listed after the instruction, unless the prompt names them all.
    A reply that breaks the schema is `unparsed`, and so counts as wrong.
    """
    shape, prompt = schemas.checked(schema, "The schema"), checked_prompt(model, prompt, demos)
    lines = list(outline(shape, shape))
    names = [name for part in schemas.parts(shape) for name in part.get("properties", ())]
    is_told = prompt.mentions(names) and not any("): " in line for line in lines)
    listing = literal("\n".join(["The fields:", *lines]))
    if not (is_told or prompt.is_verbatim or listing in prompt.instruction):
        prompt = prompt.edit(instruction=f"{prompt.instruction}\n{listing}".lstrip("\n"))
    solver = Extractor(model, prompt, demos, shape, check_count("max_tokens", max_tokens))
    solver.check_demos()
    return solver
