"""The library's messages name arguments, such as `api_key=`. A panel names the field that sets each one."""

import re
from collections.abc import Callable, Mapping

_MENTION = re.compile(
    r"""(?:\w\(|\(HTTP\ )(?:[^()]|\([^()]*\))*\)  # code, and a server's own words, stay as they are
    | (?:\b(?P<lead>[Pp]ass(?:\ an?)?|as)\ )?
      (?<![\w'"`{./?&-])(?P<name>[a-z]+(?:_[a-z]+)+\b|[a-z]+(?==))
      (?:=(?P<value>"[^"]*"|'[^']*'|-?\w+(?:[.,]\d+)*)?)?""",
    re.VERBOSE,
)


class Worded:
    """A view of the library's messages. Its panel sets `reword`."""

    reword: Callable[[str], str] = staticmethod(str)


def on_screen(message: str, fields: Mapping[str, str]) -> str:
    """`message`, with each argument that `fields` has replaced by its field.

    >>> on_screen("Pass a valid one as api_key=, or pass cache=False.", {"api_key": "“API key”"})
    'Pass a valid one under “API key”, or pass cache=False.'
    >>> on_screen('Pass sheet="May". Raise max_tokens.', {"sheet": "“Sheet”", "max_tokens": "“Room”"})
    'Set “Sheet” to "May". Raise “Room”.'
    """

    def reworded(mention: re.Match[str]) -> str:
        if (field := fields.get(mention["name"])) is None:
            return mention[0]
        lead, value = mention["lead"], mention["value"]
        has_value = value is not None and value.strip("\"'.…") != ""
        if lead is None:
            return f"{field} set to {value}" if has_value else field
        if lead == "as":
            return f"{value} under {field}" if has_value else f"under {field}"
        verb = "Set" if lead.startswith("P") else "set"
        return f"{verb} {field} to {value}" if has_value else f"{verb} {field}"

    return _MENTION.sub(reworded, message)
