"""The JSON object in a reply."""

import json
import re
from collections.abc import Iterator
from typing import Any

import json_repair

from workbench.thoughts import split_thought

LONGEST_REPAIR = 20_000
ANSWER_FIELDS = ("final_answer", "answer", "result", "verdict", "label", "category", "sentiment", "choice")

_FENCE = re.compile(r"(?i)[\s`]*(?:json)?[\s`]*")
_OPENING = re.compile(r"""\{\s*(?:["}]|'[^'\n]{1,80}'\s*:|[A-Za-z_]\w{0,80}:\s*["'\d\[{])""")
_TOKEN = re.compile(r"""(?s)"(?:[^"\\]|\\.)*+"?|(?<=[\s{\[,:])'(?:[^'\\\n]|\\.)*+'?|[{}]""")
_STRING = re.compile(r"""(?s)"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?""")
_LITERAL = re.compile(r"\w{1,80}\s?:|(?i:true|false|null|none)\b|-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?|//.*")


def extract_json(text: str) -> dict[str, Any] | None:
    """The first JSON object in a code fence or, failing that, anywhere in the reply.

    Slips of punctuation are mended. An object that breaks off, or leaves a value open, is not.

    >>> extract_json('Here you are: {"team": "billing",}. Anything else?')
    {'team': 'billing'}
    """
    text = split_thought(text)[1].strip()
    fences = [] if text.startswith("{") else text.split("```")[1::2]
    # A fence that names another language holds code, whose braces are no object.
    meant = [fence for fence in fences if re.match(r"(?i)json|\s|\{", fence)]
    prose = text if len(meant) == len(fences) else "\n".join(text.split("```")[::2])
    for part in (*meant, prose, *fences):
        spans = [part[start:end] for start, end in _braced(part)]
        spans.sort(key=lambda span: not re.match(r'\{\s*"', span))  # other keys are more often code
        if found := next(filter(None, map(_object, spans)), None):
            return found
    return {} if any(re.fullmatch(r"(?i)(?:json)?\s*\{\s*\}\s*", part) for part in (*meant, text)) else None


def in_words(text: str) -> str:
    """`text`, with a JSON object's answer field in the object's place.

    >>> in_words('So: {"reasoning": "2 x 40", "Final answer": 80}'), in_words('{"team": "bug"}')
    ('So: \\nThe answer is 80\\n', 'bug')
    """
    pieces, done = [], 0
    for start, end in _braced(text):
        found = _object(text[start:end]) or {}
        fields = {re.sub(r"\W", "_", key.lower()): value for key, value in found.items()}
        is_all = not done and len(text) - (end - start) < 20 and _FENCE.fullmatch(text[:start] + text[end:])
        names = list(fields) if is_all and len(fields) == 1 else [n for n in ANSWER_FIELDS if n in fields]
        if names:
            said = value if isinstance(value := fields[names[0]], str) else json.dumps(value)
            if is_all:
                return said
            pieces += [text[done:start], f"\nThe answer is {said}\n"]
            done = end
    return "".join([*pieces, text[done:]])


def _object(span: str) -> dict[str, Any] | None:
    try:
        return dict(json.loads(span, strict=False))
    except (ValueError, RecursionError):
        pass
    # json-repair makes something of anything, so it gets only what has all its values: no "…", no gap.
    outline = _LITERAL.sub(lambda m: "k:" if m[0].endswith(":") else "k", _STRING.sub("0", span))
    if len(span) > LONGEST_REPAIR or re.search(r"[^k\s{}\[\],:]|:\s*[,}]|k[ ]*k(?!:)", outline):
        return None
    try:
        mended = json_repair.loads(span)
    except (ValueError, RecursionError):
        return None
    return mended if isinstance(mended, dict) else None


def _braced(text: str) -> Iterator[tuple[int, int]]:
    """The outermost spans that open like a JSON object, so that a part never passes for a broken whole."""
    position = 0
    while start := _OPENING.search(text, position):
        depth, position = 0, len(text)
        for found in _TOKEN.finditer(text, start.start()):
            depth += (found[0] == "{") - (found[0] == "}")
            if depth == 0:
                position = found.end()
                yield start.start(), position
                break
