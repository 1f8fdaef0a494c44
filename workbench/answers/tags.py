"""Tags, as a cell or a reply holds them."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pandas.api.types import is_list_like

from workbench.items import cell_text
from workbench.normalizing import folded

NO_TAGS = "[]"
MOST_TAGS = 200

_NONE = ("none", "-", "n/a", "no tags")


def tags_in(cell: Any) -> list[str]:
    """Each tag once, from a list or from text that is parted by commas, semicolons, bars or line breaks.

    >>> tags_in("card; Lost, card"), tags_in('["a, b"]'), tags_in({"tags": ["c"]}), tags_in("None")
    (['card', 'Lost'], ['a, b'], ['c'], [])
    """
    for parse in (json.loads, ast.literal_eval):
        if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                cell = parse(cell.strip())
    if isinstance(cell, dict) and len(cell) == 1:
        [cell] = cell.values()
    parts = cell if is_list_like(cell) else re.split(r"[,;|\n]", cell_text(cell).strip().strip("[]"))
    tags: dict[str, str] = {}
    for text in filter(None, (cell_text(part).strip() for part in parts)):
        tags.setdefault(folded(text), text)
    return [] if len(tags) == 1 and next(iter(tags)) in _NONE else list(tags.values())


def are_tags(targets: Sequence[str]) -> bool:
    """Whether these targets mix a small stock of short words in several ways.

    >>> are_tags(["late, rude", "late", "rude", "price; late", "price", "late"])
    True
    >>> are_tags(["Yes, fully", "No, never"] * 9), are_tags(["1,250", "1", "250", "1"] * 9)
    (False, False)
    """
    rows = [frozenset(map(folded, tags_in(text))) for text in targets]
    mixes, stock = set(rows), frozenset[str]().union(*rows)
    if not stock or any(text.startswith(("{", "[{")) for text in targets):
        return False
    are_words = all(len(tag) <= 40 and re.search(r"[^\W\d]", tag) for tag in stock)
    recombined = sum(map(len, mixes)) >= len(stock) + 2
    return are_words and recombined and len(stock) <= min(MOST_TAGS, sum(map(len, rows)) / 2)
