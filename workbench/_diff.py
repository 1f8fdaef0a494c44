"""What changed from one text to another, as HTML."""

import re
from difflib import SequenceMatcher

from workbench import _html

MOST_WORDS = 4000
"""Matching takes quadratic time, so longer texts are matched by line."""


def text_diff(before: str, after: str) -> str:
    """
    >>> text_diff("Label the <text>.", "Route the <text>.")
    '<del>Label</del><ins>Route</ins> the &lt;text&gt;.'
    """
    old, new = (re.findall(r"\w+|\s+|.", text) for text in (before, after))
    if len(old) + len(new) > MOST_WORDS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    pieces = []
    for change, i, j, k, m in SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes():
        gone, come = _html.text("".join(old[i:j])), _html.text("".join(new[k:m]))
        pieces.append(come if change == "equal" else _struck(gone, come))
    return "".join(pieces)


def _struck(gone: str, come: str) -> str:
    return f"<del>{gone}</del>" * bool(gone) + f"<ins>{come}</ins>" * bool(come)
