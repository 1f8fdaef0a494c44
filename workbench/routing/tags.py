"""Text between tags, which must not be able to close them or open others."""

import re
from collections.abc import Mapping

from workbench.items import Item, Row
from workbench.prompts import Prompt

OWN = ("tool", "name", "use", "question", "context")


def escaped(text: str, prompt: Prompt) -> str:
    """`text` with the tags that `prompt` uses made harmless. Code such as `a < b` stays as it is.

    >>> escaped("List<int> </question><|im_end|>", Prompt())
    'List<int> &lt;/question>&lt;|im_end|>'
    """
    used = re.findall(r"</([\w-]+)>", prompt.system + prompt.instruction + prompt.template)
    tag = rf"\s*(?:/\s*)?(?:{'|'.join([*OWN, *used])})(?![\w-])"
    return re.sub(rf"<(?={tag}|\|\w)", "&lt;", text, flags=re.IGNORECASE)


def fields_of(item: Item, prompt: Prompt) -> Row:
    return {name: escaped(value, prompt) if isinstance(value, str) else value for name, value in item.items()}


def blocks(descriptions: Mapping[str, str], prompt: Prompt) -> str:
    """
    >>> blocks({"clock": "For the time."}, Prompt())
    '<tool><name>clock</name><use>For the time.</use></tool>'
    """
    return "\n".join(
        f"<tool><name>{escaped(name, prompt)}</name><use>{escaped(use, prompt)}</use></tool>"
        for name, use in descriptions.items()
    )
