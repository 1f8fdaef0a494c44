"""The pieces that every view is made of, in a notebook, a panel or a report.

Each takes plain text and keeps it text: no markup, no maths. Their look is in `_html.css`. GitHub and an
untrusted notebook drop stylesheets, so what a reader cannot do without is in the elements themselves.
"""

import html
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

_TONES = {
    **dict.fromkeys(("right", "better"), "good"),
    **dict.fromkeys(("wrong", "worse"), "bad"),
    **dict.fromkeys(("answered", "unfinished", "cannot tell", "unchanged"), "plain"),
}


class Html(str):
    """What this module has made, so that a table or a jinja2 template does not escape it again."""

    def __html__(self) -> str:
        return self


@cache
def stylesheet() -> str:
    rules = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    return Html(" ".join(re.sub(r"(?s)/\*.*?\*/", "", rules).split()))


def tone(outcome: str) -> str:
    """How to colour the outcome of an item or of a comparison: `good`, `bad`, `plain` or `odd`."""
    return _TONES.get(outcome, "odd")


def text(value: object) -> str:
    """Escape `value`. MathJax pairs delimiters after escaping, but never across elements, so fence them.

    >>> text("<b> $3")
    '&lt;b&gt; <span>$</span>3'
    """
    return html.escape(str(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _element(tag: str, classes: str, parts: Iterable[str], style: str = "") -> str:
    names = " ".join(f"wb-{name}" for name in classes.split())
    attributes = "".join(f' {key}="{value}"' for key, value in (("class", names), ("style", style)) if value)
    return Html(f"<{tag}{attributes}>{''.join(parts)}</{tag}>")


def div(classes: str, *parts: str) -> str:
    """An element around pieces that are already HTML, with the stylesheet's `wb-` classes of these names."""
    return _element("div", classes, parts)


def say(classes: str, value: object) -> str:
    """An element around plain text."""
    return div(classes, text(value))


def card(*parts: str) -> str:
    """A result as a cell's output: a frame around its pieces, which brings the stylesheet."""
    frame = '<div class="wb-view wb-frame wb-stack tex2jax_ignore mathjax_ignore">'
    return f"{frame}{''.join(parts)}<style>{stylesheet()}</style></div>"


def headline(value: object) -> str:
    return _element("div", "", [text(value)], "font-weight:600;font-size:1.1em")


def verdict(value: object, tone: str) -> str:
    return _element("div", f"verdict {tone}", [text(value)], "font-weight:600")


def pill(outcome: str) -> str:
    return say(f"pill {tone(outcome)}", outcome)


def line(value: object) -> str:
    return say("", value)


def quiet(value: object) -> str:
    return say("quiet", value)


def block(value: object, title: str = "", classes: str = "") -> str:
    """Text with its spaces and line breaks, as a prompt is shown."""
    # A browser drops the line break that follows <pre>, so the text keeps its own first one.
    shown = _element("pre", "text", ["\n", text(value)], "white-space:pre-wrap")
    return div("", say("label", title) if title else "", div(f"block {classes}", shown))


def folded(title: str, *parts: str, unfolded: bool = False) -> str:
    summary = f'<summary style="cursor:pointer">{text(title)}</summary>'
    return Html(f"<details{' open' if unfolded else ''}>{summary}{''.join(parts)}</details>")


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """A cell is plain text, or a piece from this module."""
    style = "text-align:left;white-space:pre-wrap"  # a cell may hold a program

    def row(cells: Iterable[object], tag: str) -> str:
        shown = (cell if isinstance(cell, Html) else text(cell) for cell in cells)
        return _element("tr", "", (_element(tag, "", [cell], style) for cell in shown))

    return div("rows", _element("table", "", [row(header, "th"), *(row(cells, "td") for cells in rows)]))


def scale(score: float, low: float, high: float) -> str:
    """A dot on its interval, on a line from 0 to 1."""
    score, low, high = (min(max(value, 0.0), 1.0) for value in (score, low, high))
    marks = f'<i style="left:{low:.1%};width:{high - low:.1%}"></i><b style="left:{score:.1%}"></b>'
    return div("scale", marks)


def probability_bars(probs: Mapping[str, float], target: str | None = None, most: int = 6) -> str:
    """HTML bars for the `most` likely labels, and for `target` wherever it ranks."""
    ranked = sorted(probs, key=lambda label: -probs[label])
    shown = [label for place, label in enumerate(ranked) if place < most or label == target]

    def bar(label: str) -> str:
        classes, name = ("name target", f"{label} ✓") if label == target else ("name", label)
        fill = _element("div", "", [], f"width:{probs[label]:.1%}")
        return div(
            "cells",
            _element("span", classes, [text(name)]),
            _element("span", "share", [f" {probs[label]:.0%}"]),
            div("bar best" if label == ranked[0] else "bar", fill),
        )

    hidden = len(ranked) - len(shown)
    more = quiet(f"{hidden:,} more label{'' if hidden == 1 else 's'}") if hidden else ""
    return Html(div("bars", *map(bar, shown)) + more)
