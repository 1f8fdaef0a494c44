"""Labels beside marks, each where it covers no mark and no other label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.plots.chart import FAINT
from workbench.plots.words import pixels

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""A centre's x and y, then half the width and half the height, in pixels."""

SIZE = 13
MARK = 9
"""The pixels around a point that its marker may take."""
GAPS = (1, 14, 28, 44)
DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1), (0.8, 0.8), (-0.8, 0.8), (0.8, -0.8), (-0.8, -0.8))


def span(values: Sequence[float], least: float, margin: float = 0.08) -> Point:
    """An axis's range: the values with a margin, and no narrower than `least`.

    >>> span([10, 30], least=4, margin=0.1), span([5], least=4, margin=0)
    ((8.0, 32.0), (3.0, 7.0))
    """
    known = [value for value in values if math.isfinite(value)] or [0]
    middle, half = (max(known) + min(known)) / 2, max(max(known) - min(known), least) * (0.5 + margin)
    return middle - half, middle + half


@dataclass(frozen=True)
class Frame:
    """The ranges of a plot's two axes, and the pixels that they take."""

    across: Point
    up: Point
    width: float
    height: float

    def pixel(self, point: Point) -> Point:
        (left, right), (bottom, top) = self.across, self.up
        x, y = point
        return self.width * (x - left) / (right - left), self.height * (y - bottom) / (top - bottom)

    def near(self, point: Point, points: Sequence[Point], reach: float = 7) -> list[int]:
        """The positions of those `points` that a reader cannot tell from `point`."""
        centre = self.pixel(point)
        return [at for at, other in enumerate(points) if math.dist(centre, self.pixel(other)) <= reach]

    def piles(self, points: Sequence[Point]) -> list[list[int]]:
        """Every position once, grouped with the earliest point that it is near."""
        left, piles = list(range(len(points))), []
        while left:
            piles.append([left[at] for at in self.near(points[left[0]], [points[at] for at in left])])
            left = [at for at in left if at not in piles[-1]]
        return piles

    def labels(self, named: Sequence[tuple[Point, str]], marks: Sequence[Point]) -> list[dict[str, Any]]:
        """Plotly's annotations. Earlier labels choose first, and one that finds no room is left out."""
        taken: list[Box] = [(*self.pixel(mark), MARK, MARK) for mark in marks]
        notes = []
        for point, text in named:
            x, y = self.pixel(point)
            half_width, half_height = pixels(text, SIZE) / 2 + 2, SIZE / 2 + 2
            spots = (
                (x + dx * (MARK + gap + half_width), y + dy * (MARK + gap + half_height))
                for gap in GAPS
                for dx, dy in DIRECTIONS
            )
            boxes = ((*spot, half_width, half_height) for spot in spots)
            if box := next((box for box in boxes if self._free(box, taken)), None):
                taken.append(box)
                notes.append(_annotation(point, text, box[0] - x, y - box[1]))
        return notes

    def _free(self, box: Box, taken: Sequence[Box]) -> bool:
        x, y, across, up = box
        inside = across <= x <= self.width - across and up <= y <= self.height - up
        return inside and not any(abs(x - a) < across + w and abs(y - b) < up + h for a, b, w, h in taken)


def _annotation(point: Point, text: str, right: float, down: float) -> dict[str, Any]:
    """A thin line leads from the label to its mark."""
    line = {"showarrow": True, "arrowhead": 0, "arrowwidth": 1, "arrowcolor": FAINT, "standoff": MARK - 3}
    look = {"font": {"size": SIZE}, "bgcolor": "rgba(255,255,255,0.75)", "borderpad": 0}
    return {"x": point[0], "y": point[1], "text": text, "ax": round(right), "ay": round(down), **line, **look}
