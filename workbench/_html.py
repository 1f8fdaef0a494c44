"""Small pieces of HTML for rich views. Each takes plain text and keeps it text: no markup, no maths."""

import html
from collections.abc import Iterable

_RULE = "1px solid var(--jp-border-color2, #ddd)"
_QUIET = "color:var(--jp-content-font-color2, #666);font-size:0.92em"

_TONES = {
    **dict.fromkeys(("right", "better"), "good"),
    **dict.fromkeys(("wrong", "worse"), "bad"),
    **dict.fromkeys(("answered", "unfinished", "cannot tell"), "plain"),
}


def tone(outcome: str) -> str:
    """How to colour the outcome of an item or of a comparison: `good`, `bad`, `plain` or `odd`."""
    return _TONES.get(outcome, "odd")


def text(value: object) -> str:
    """Escape `value`. MathJax pairs delimiters after escaping, but never across elements, so fence them.

    >>> text("<b> $3")
    '&lt;b&gt; <span>$</span>3'
    """
    return html.escape(str(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def card(*parts: str) -> str:
    """A frame around pieces made by this module."""
    style = f"border:{_RULE};border-radius:6px;padding:8px 12px;margin:4px 0;line-height:1.45"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def headline(value: object) -> str:
    return f'<div style="font-weight:600;font-size:1.1em">{text(value)}</div>'


def line(value: object) -> str:
    return f"<div>{text(value)}</div>"


def quiet(value: object) -> str:
    return f'<div style="{_QUIET}">{text(value)}</div>'


def block(value: object, title: str = "") -> str:
    """Text with its spaces and line breaks, as a prompt is shown."""
    style = (
        "white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere;"
        "margin:2px 0 6px;padding:6px 8px;border-radius:4px;"
        "max-height:26em;overflow:auto;line-height:1.35;background:var(--jp-cell-editor-background, #f5f5f5)"
    )
    return (quiet(title) if title else "") + f'<pre style="{style}">{text(value)}</pre>'


def folded(title: str, *parts: str, unfolded: bool = False) -> str:
    summary = f'<summary style="cursor:pointer">{text(title)}</summary>'
    return f"<details{' open' * unfolded}>{summary}{''.join(parts)}</details>"


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    style = (
        f"text-align:left;padding:3px 10px;border-bottom:{_RULE};"
        "white-space:pre-wrap;overflow-wrap:break-word"  # a cell may hold a program
    )

    def row(cells: Iterable[object], tag: str) -> str:
        return "<tr>" + "".join(f'<{tag} style="{style}">{text(cell)}</{tag}>' for cell in cells) + "</tr>"

    body = row(header, "th") + "".join(row(cells, "td") for cells in rows)
    return f'<table style="border-collapse:collapse;margin:6px 0;table-layout:auto">{body}</table>'
