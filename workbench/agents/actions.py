"""Reading a reply: its thought and its first action. Whatever it says after that is invented."""

import json
from contextlib import suppress
from typing import NamedTuple

import regex

from workbench.tools.arguments import sole_value, unfenced

_ACTION = regex.compile(r"\bAction ?\d*\**:\**|(?im:^[*# ]{0,3}action ?\d*\**:\**)")
_OBSERVATION = regex.compile(r"\bObservation ?\d*\**:|(?im:^[*# ]{0,3}observation ?\d*\**:)")
# Only a first word may stand apart from its bracket. In "it is [sic]", "is" is no verb.
_OPENING = regex.compile(r"\A\W*(\w+) +\[|\b(\w+)\[")
_INPUT = regex.compile(r"(?i)\baction[ _\d]*input[ \d]*\**:\**")
_NAMED = regex.compile(rf"\A\W*(\w+)\W*{_INPUT.pattern}")
_NEXT_STEP = regex.compile(r"(?im)^[*# ]{0,3}(?:thought|action|final answer) ?\d*\**:")
_CALLED = regex.compile(r"\A\W*(\w+)\(")
_QUOTE_OR_BRACKET = regex.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*')|[()]""")
_JSON_KEYS = (("action", "action_input"), ("name", "arguments"), ("name", "parameters"))


class Action(NamedTuple):
    verb: str
    argument: str

    def __str__(self) -> str:
        return f"{self.verb}[{self.argument}]"


def _own(reply: str) -> str:
    return str(_OBSERVATION.split(reply, maxsplit=1)[0])


def parse_action(text: str) -> Action | None:
    """The first `verb[argument]`, or the same in a form that models learn elsewhere.

    One whose bracket never closes may have been cut short, and is none.

    >>> print(parse_action("**Python[sum([1, 2])]** and then finish[3]"))
    python[sum([1, 2])]
    >>> print(parse_action("finish[19"))
    None
    >>> print(parse_action("price\\nAction Input: tea"), parse_action('finish(answer="3")'))
    price[tea] finish[3]
    """
    own = _own(text)
    if named := _NAMED.match(own):
        return _action(named[1], unfenced(_NEXT_STEP.split(own[named.end() :], maxsplit=1)[0]))
    if called := _CALLED.match(own):
        depth = 1
        for mark in _QUOTE_OR_BRACKET.finditer(own, called.end()):
            depth += {"(": 1, ")": -1}.get(mark[0], 0)
            if not depth:
                return _action(called[1], own[called.end() : mark.start()])
        return None
    return _in_json(own) or _in_brackets(text)


def _action(verb: str, argument: str) -> Action:
    """A tool reads its own quotes and names, but they are no part of an answer."""
    verb, argument = verb.lower(), argument.strip()
    return Action(verb, sole_value(argument) if verb == "finish" else argument)


def _in_json(text: str) -> Action | None:
    with suppress(ValueError, RecursionError):
        call, _ = json.JSONDecoder().raw_decode(unfenced(text))
        for verb, argument in _JSON_KEYS:
            if isinstance(call, dict) and {verb, argument} <= call.keys():
                given = call[argument]
                written = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
                return _action(str(call[verb]), written)
    return None


def _in_brackets(text: str) -> Action | None:
    opening = _OPENING.search(text)
    if not opening or opening.start() >= len(_own(text)):
        return None
    depth = 1
    for end in range(opening.end(), len(text)):
        depth += {"[": 1, "]": -1}.get(text[end], 0)
        if not depth:
            return Action((opening[1] or opening[2]).lower(), text[opening.end() : end].strip())
    return None


def without_open_input(reply: str) -> str:
    """A reply that was cut short, up to any "Action Input:", as no bracket shows whether that is whole."""
    return reply if _OBSERVATION.search(reply) else str(_INPUT.split(reply, maxsplit=1)[0])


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
