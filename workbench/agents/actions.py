"""Reading a reply: its thought and its first action. Whatever it says after that is invented."""

import re
from typing import NamedTuple

_ACTION = re.compile(r"\bAction ?\d*\**:\**|(?im:^[*# ]{0,3}action ?\d*\**:\**)")
_OBSERVATION = re.compile(r"\bObservation ?\d*\**:|(?im:^[*# ]{0,3}observation ?\d*\**:)")
# Only a first word may stand apart from its bracket. In "it is [sic]", "is" is no verb.
_OPENING = re.compile(r"\A\W*(\w+) +\[|\b(\w+)\[")


class Action(NamedTuple):
    verb: str
    argument: str

    def __str__(self) -> str:
        return f"{self.verb}[{self.argument}]"


def _own(reply: str) -> str:
    return _OBSERVATION.split(reply, maxsplit=1)[0]


def parse_action(text: str) -> Action | None:
    """The first `verb[argument]`. One whose bracket never closes may have been cut short, and is none.

    >>> print(parse_action("**Python[sum([1, 2])]** and then finish[3]"))
    python[sum([1, 2])]
    >>> print(parse_action("finish[19"))
    None
    """
    opening = _OPENING.search(text)
    if not opening or opening.start() >= len(_own(text)):
        return None
    depth = 1
    for end in range(opening.end(), len(text)):
        depth += {"[": 1, "]": -1}.get(text[end], 0)
        if not depth:
            return Action((opening[1] or opening[2]).lower(), text[opening.end() : end].strip())
    return None


def first_line(reply: str) -> str:
    return _own(reply).strip().partition("\n")[0].strip()


def parse_reply(reply: str) -> tuple[str, Action | None]:
    """The thought and the action of a reply to "Thought 1:". With no action, the thought is the first line.

    >>> parse_reply(" Look it up.\\nAction 1: search[Tea]\\nObservation 1: Hot.\\nAction 2: finish[hot]")
    ('Look it up.', Action(verb='search', argument='Tea'))
    """
    marker = _ACTION.search(_own(reply))
    thought = reply[: marker.start()] if marker else reply
    action = parse_action(reply[marker.end() :]) if marker else None
    return " ".join(thought.split()) if action else first_line(thought), action
