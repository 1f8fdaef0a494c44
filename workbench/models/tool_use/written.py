"""Tool calls in a model's text. Families differ in their marks, and in JSON, Python or tags between them."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from workbench.models import schemas
from workbench.models.tool_use.turns import ToolCall

MARKS = {
    "<tool_call>": "</tool_call>",  # Granite, Hermes, Qwen, SmolLM3
    "<|tool_call_start|>": "<|tool_call_end|>",  # LFM2
    "<|tool_call|>": "<|/tool_call|>",  # Phi-4-mini
    "[TOOL_CALLS]": "",  # Mistral
    "<|python_tag|>": "",  # Llama 3
}
ARGUMENTS, CALL_ID = "[ARGS]", "[CALL_ID]"
ALL_MARKS = {*MARKS, *filter(None, MARKS.values()), ARGUMENTS, CALL_ID}
UNREADABLE = "The call cannot be read. It needs a tool's name, and its arguments as one JSON object."

Offered = Mapping[str, schemas.Schema]

_OPENING = re.compile("|".join(map(re.escape, MARKS)))
_BARE = re.compile(r'\s*(?:\[\s*)?\{\s*(?:"type": *"function",\s*)?"name": *"([^"]*)"(,\s*"(argu|param))?')
_MISTRAL = re.compile(r"([\w.-]+)(?:\[CALL_ID\]\w+)?\[ARGS\](.*)", re.DOTALL)
_TAGGED = re.compile(r"<function=([^>\n]+)>(.*)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_NAME = re.compile(r'"name": *"([^"]*)"|<function=([^>\n]+)>|^\[?([\w.-]+)[(\[]')
_SPACE_OR_SEMICOLON = re.compile(r"[\s;]*")


def split(text: str, offered: Offered) -> tuple[str, list[ToolCall]]:
    """What `text` says, and the calls in it. One that cannot be read is kept, with an error.

    >>> split('One moment. <tool_call>{"name": "add", "arguments": {"a": 1}}</tool_call>', {})
    ('One moment.', [ToolCall(add(a=1))])
    """
    if (bare := _BARE.match(text)) and bare[2] and (bare[1] in offered or '"description"' not in text):
        return "", calls_in(text.strip(), offered)  # Llama 3.2 writes no mark
    said, found = "", []
    while opening := _OPENING.search(text):
        said, text = said + text[: opening.start()], text[opening.end() :].lstrip()
        closing = MARKS[opening[0]] or opening[0]
        # A mark inside one of the call's own strings does not end it.
        end = re.compile(f"{re.escape(closing)}|{_OPENING.pattern}|\\Z").search(text, _json_end(text))
        assert end is not None
        found += calls_in(text[: end.start()].strip(), offered)
        text = text[end.start() :].removeprefix(MARKS[opening[0]])
    return ((said + text).rstrip(), found) if found else (text, [])


def spelt(calls: Sequence[Mapping[str, Any]], opening: str) -> str:
    """Calls (each a `name` and `arguments`) as a model with this opening mark writes them."""
    if opening == "<tool_call>":
        return "\n".join(
            f"{opening}\n{json.dumps(call, ensure_ascii=False)}\n{MARKS[opening]}" for call in calls
        )
    if opening == "<|tool_call_start|>":
        body = f"[{', '.join(str(ToolCall(call['name'], call['arguments'])) for call in calls)}]"
    else:
        body = json.dumps(calls, ensure_ascii=False)
    return opening + body + MARKS[opening]


def before_any_call(text: str) -> str:
    """The start of a reply in the making that is sure to be no part of a call.

    >>> before_any_call("One moment. <tool"), before_any_call('{"na')
    ('One moment.', '')
    """
    if text.lstrip().startswith(("{", "[")):
        return ""
    if opening := _OPENING.search(text):
        return text[: opening.start()].rstrip()
    begun = (size for mark in MARKS for size in range(1, len(mark)) if text.endswith(mark[:size]))
    return text[: len(text) - max(begun, default=0)].rstrip()


def from_parts(name: str, arguments: Any) -> ToolCall:
    """A call whose arguments are an object, or the JSON of one."""
    try:
        read = schemas.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
        read = schemas.loads(json.dumps({} if read is None else read))
    except (TypeError, ValueError):
        read = None
    if name and isinstance(read, dict):
        return ToolCall(name, read)
    return ToolCall(name, error=UNREADABLE, written=str(arguments))


def _json_end(text: str, start: int = 0) -> int:
    """Where the JSON value at `start` ends, or 0 if there is none."""
    try:
        return json.JSONDecoder().raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return 0


def calls_in(body: str, offered: Offered) -> list[ToolCall]:
    """The calls in a text that holds nothing else, and no marks."""
    if named := _MISTRAL.fullmatch(body):
        return [from_parts(named[1], named[2])]
    if tagged := _TAGGED.fullmatch(body):
        fields = offered.get(tagged[1], {}).get("properties", {})
        values = {key: _typed(value, fields.get(key)) for key, value in _PARAMETER.findall(tagged[2])}
        return [from_parts(tagged[1], values)]
    return _in_json(body) or _in_python(body, offered) or [_unreadable(body)]


def _unreadable(body: str) -> ToolCall:
    named = _NAME.search(body)
    return ToolCall("".join(named.groups("")) if named else "", error=UNREADABLE, written=body)


def _in_json(body: str) -> list[ToolCall]:
    """One object, a list of them, or several in a row."""
    found, at = list[ToolCall](), 0
    while end := _json_end(body, at):
        value = json.loads(body[at:end])
        found += map(_from_object, value if isinstance(value, list) else [value])
        gap = _SPACE_OR_SEMICOLON.match(body, end)
        at = gap.end() if gap else end
    return [*found, _unreadable(body[at:])] if found and body[at:] else found


def _from_object(value: Any) -> ToolCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    known = {"name", "arguments", "parameters", "id", "type"}
    if not (isinstance(value, dict) and isinstance(value.get("name"), str) and value.keys() <= known):
        return _unreadable(json.dumps(value, ensure_ascii=False))
    return from_parts(value["name"], value.get("arguments", value.get("parameters")))


def _in_python(body: str, offered: Offered) -> list[ToolCall]:
    """A call such as `add(a=1)`, or a list of them. It is parsed and never run."""
    try:
        tree = ast.parse(body, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [_from_node(node, offered) for node in (tree.elts if isinstance(tree, ast.List) else [tree])]


def _from_node(node: ast.expr, offered: Offered) -> ToolCall:
    def value(part: ast.expr) -> Any:  # a model may write true and null here too
        return schemas.loads(part.id) if isinstance(part, ast.Name) else ast.literal_eval(part)

    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        free = list(offered.get(name, {}).get("properties", {}))[: len(node.args)]
        with suppress(TypeError, ValueError):
            unnamed = dict(zip(free, map(value, node.args), strict=True))
            return from_parts(name, unnamed | {str(one.arg): value(one.value) for one in node.keywords})
    return _unreadable(ast.unparse(node))


def _typed(text: str, schema: Any) -> Any:
    """Between tags every value is text. It stays so where its parameter takes text."""
    options = [schema, *schema.get("anyOf", ())] if isinstance(schema, dict) else [{"type": "string"}]
    if any("string" in option.get("type", "") for option in options if isinstance(option, dict)):
        return text
    try:
        return schemas.loads({"True": "true", "False": "false", "None": "null"}.get(text.strip(), text))
    except ValueError:
        return text
