"""Fields in a text: `{name}` in our prompts, and `{{name}}` in the chat messages of other tools."""

import re

from workbench.errors import SetupError
from workbench.items import Item, cell_text, gives_answer_away

# A field is a name in braces, and {{name}} is the text {name}. Other braces, as in JSON, are plain text.
BRACES = re.compile(r"\{\{(?P<escaped>[^{}\n\"]+)\}\}|\{(?P<name>[^{}\n]+)\}")
_NAME = re.compile(r"[^\W\d][\w -]*")
_LOGIC = re.compile(r"\{%.*?%\}|\{\{\{[^{}\n\"]+\}\}\}")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text.strip()))


def found_in(template: str) -> list[re.Match[str]]:
    """The braces that can name a column. Those that open with a quote are a JSON sample."""
    named = (match for match in BRACES.finditer(template) if match["name"])
    return [match for match in named if not match["name"].lstrip().startswith(('"', "'"))]


def fill(template: str, fields: Item) -> str:
    """Put in each field once: braces inside a value stay as they are.

    >>> fill('{input} -> {"ok": 1} {{input}}', {"input": "{target}"})
    '{target} -> {"ok": 1} {input}'
    """

    def put(match: re.Match[str]) -> str:
        name = match["escaped"] or match["name"]
        if name not in fields and not is_name(name):
            return match[0]
        if match["escaped"]:
            return "{" + name + "}"
        if (name := name if name in fields else name.strip()) not in fields:
            raise SetupError(
                f"The prompt uses {{{name}}}, but the fields here are: {', '.join(fields)}. "
                f"Correct the name, or write {{{{{name}}}}} to keep the braces as text."
            )
        return cell_text(fields[name])

    return BRACES.sub(put, template)


def literal(text: str) -> str:
    """`text`, written so that `fill` gives it back: for a model's words that become part of a prompt.

    >>> literal('Use {input} or {"ok": 1}')
    'Use {{input}} or {"ok": 1}'
    """
    return re.sub(r"\{([^{}\n]+)\}", lambda m: f"{{{m[0]}}}" if is_name(m[1]) else m[0], text)


def swapped(text: str) -> str:
    """`text` in the other spelling, in either direction.

    >>> swapped('Greet {{ name }} as {title}, in {"to": {{name}}}')
    'Greet { name } as {{title}}, in {"to": {name}}'
    """

    def swap(match: re.Match[str]) -> str:
        if not is_name(match["escaped"] or match["name"]):
            return match[0]
        return "{" + match["escaped"] + "}" if match["escaped"] else "{" + match[0] + "}"

    return BRACES.sub(swap, text)


def from_doubled(text: str, place: str) -> str:
    """A message with `{{fields}}` in our spelling. What another tool would work out is refused."""
    doubled = [match for match in BRACES.finditer(text) if match["escaped"]]
    unknown = (match for match in doubled if not is_name(match["escaped"]))
    if logic := _LOGIC.search(text) or next(unknown, None):
        raise SetupError(
            f"{place} holds {logic[0]!r:.60}, and only a column's name, as in {{{{name}}}}, can be filled "
            "in. Work the value out in a column of its own, and name that."
        )
    for match in doubled:
        if gives_answer_away(match["escaped"]):
            raise SetupError(
                f"{place} holds {match[0]}, which is a name for the answer, so no model is shown it. "
                "Rename that field and its column."
            )
    return swapped(text)
