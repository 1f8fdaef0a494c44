"""Text for a figure. Plotly reads tags, entities, $…$ and %{…} in any text, so ours is escaped here."""

import html
import textwrap
import unicodedata
from collections.abc import Sequence

HOVER_WIDTH = 64


def plain(text: object) -> str:
    """
    >>> plain("<b> $3 %{x}")
    '&lt;b&gt; &#36;3 %&#123;x}'
    """
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def clipped(text: object, most: int) -> str:
    """On one line, and without its middle if it is too long: names often differ only at one end.

    >>> clipped("nearest examples, draw 12", 16)
    'nearest… draw 12'
    """
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: (most - 1) // 2]}…{line[-(most // 2) :]}"


def wrapped(text: object, width: int = HOVER_WIDTH, lines: int = 2) -> str:
    """On at most that many lines.

    >>> wrapped("one <two> three", width=10)
    'one &lt;two&gt;<br>three'
    """
    room = width * lines
    while len(parts := textwrap.wrap(clipped(text, room), width)) > lines:
        room -= 2
    return "<br>".join(map(plain, parts))


def hover(title: object, *lines: str) -> str:
    """A bold title over `lines`, which this module has made."""
    return "<br>".join([f"<b>{wrapped(title)}</b>", *filter(None, lines)])


def some(texts: Sequence[object], most: int, heading: str = "") -> str:
    """The first few of `texts`, a line each.

    >>> some(["a", "b", "c"], 2, "Fixed")
    'Fixed:<br>• a<br>• b<br>and 1 more'
    """
    lines = [f"{plain(heading)}:"] if heading and texts else []
    lines += [f"• {plain(clipped(text, HOVER_WIDTH))}" for text in texts[:most]]
    if len(texts) > most:
        lines.append(f"and {len(texts) - most:,} more")
    return "<br>".join(lines)


def pixels(text: str, size: float = 13) -> float:
    """A generous guess at the width of text that this module has made."""

    def width(letter: str) -> float:
        return 1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.72 if letter.isupper() else 0.56

    return size * max(sum(map(width, html.unescape(line))) for line in text.split("<br>"))
