"""A short answer in words, apart from what a chat model writes around it."""

import re
from itertools import dropwhile

from workbench.thoughts import split_thought

TURN = re.compile(
    r"(?im)(?:^|[.!?…]\s)[ *]{0,4}(?:however|but|actually|wait|hmm|although|though|correction|then again"
    r"|on (?:second thought|reflection|closer))"
)
"""Opens a sentence in which a reply may take back what it has said."""

DECLINES = re.compile(
    r"(?i)\b(?:i|we)(?: can(?:no|['’])t| won['’]t|(?: am| are|['’]m) (?:unable|not able) to) "
    r"(?:answer|help|assist|classify|determine|say|tell|provide|calculate|know)"
    r"|\bi do(?: not|n['’]t) (?:know|have)\b|(?:not enough|n['’]t enough|insufficient) (?:information|data)"
    r"|\bcan(?:no|['’])t be (?:determined|answered|known)|\bimpossible to (?:say|tell|know|determine)"
)
"""A model's word that it gives no answer."""

_HEADING = re.compile(r"(?i)#+ .*|\W*(?:answer|analysis|reasoning|explanation|solution|response)\W*")
_HEADED = re.compile(r"(?i)[*# ]{0,6}(?:final |short )?answer\**:(?:\*\*(?= ))? *(\S.*)")


def leads_in(line: str) -> bool:
    """Whether a line only announces what follows, as "Here is the answer:" does."""
    return line.rstrip(" *").endswith((":", "：")) or bool(_HEADING.fullmatch(line))


def undecorated(text: str) -> str:
    """`text` without Markdown's marks around the whole of it.

    >>> undecorated("**New York**."), undecorated("2 * 3 * 4")
    ('New York', '2 * 3 * 4')
    """
    marked = re.fullmatch(r"(\*{1,3}|`)([^*`]+)\1\.?", text.strip())
    return marked[2].strip() if marked else text.strip()


def content_lines(text: str) -> list[str]:
    """The reply's lines, from the first that is more than a greeting or an announcement."""
    lines = [line.strip() for line in split_thought(text)[1].split("\n") if re.search(r"[^\s`*_-]", line)]
    greeted = len(lines) > 1 and lines[0].endswith("!")
    return list(dropwhile(leads_in, lines[1:] if greeted else lines))


def _is_bare(line: str) -> bool:
    """Whether a line is a phrase, and so no sentence of a preamble, nor the first item of a list."""
    return not re.search(r"[.!?。！？]$|^(?:[-*•]|\d+[.)]) ", undecorated(line))


def extract_phrase(text: str) -> str | None:
    """The reply's answer: a line headed "Answer:", its only line, or a bare phrase that opens it.

    >>> extract_phrase("Here is the answer:\\n\\n**4**"), extract_phrase("Let me see.\\nIt may be 4.\\nOr 5.")
    ('4', None)
    """
    lines = content_lines(text)
    headed = [
        (at, found[1]) for at, line in enumerate(lines) if (found := _HEADED.fullmatch(undecorated(line)))
    ]
    if headed:
        at, said = headed[-1]
    elif len(lines) == 1 or (lines and _is_bare(lines[0])):
        at, said = 0, lines[0]
    elif len(lines) > 1 and leads_in(lines[-2]) and "answer" in lines[-2].lower():
        at, said = len(lines) - 1, lines[-1]
    else:
        return None
    return None if TURN.search("\n".join(lines[at + 1 :])) else undecorated(said)
