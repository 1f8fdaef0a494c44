"""The map of a pool of examples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from workbench.plots.chart import COLOURS, GREY, INK, SYMBOLS, Chart, chart
from workbench.plots.spacing import Frame, Point, span
from workbench.plots.words import clipped, hover, pixels, plain, wrapped

MARKERS = len(SYMBOLS)
UNLABELLED = "(no label)"
WIDTH, HEIGHT, KEY = 340, 330, 20
"""Pixels: the map at its narrowest, and a line of its legend."""


class Example(NamedTuple):
    """`entry` is its place in the legend."""

    x: float
    y: float
    entry: int
    label: str
    text: str


def legend_of(labels: Sequence[str]) -> tuple[list[str], dict[str, int]]:
    """The legend's entries, and the entry of each label. Past the last marker, the rarest share one.

    >>> legend_of(["b", "a", "b"])
    (['a', 'b'], {'a': 0, 'b': 1})
    """
    common = [label for label, _ in Counter(sorted(labels)).most_common()]
    own = sorted(common if len(common) <= MARKERS else common[: MARKERS - 1])
    entries = dict.fromkeys(common, len(own)) | {label: at for at, label in enumerate(own)}
    rest = [f"{len(common) - len(own):,} other labels"] if len(own) < len(common) else []
    return own + rest, dict(sorted(entries.items()))


class PoolMap:
    """Examples at their `places`. A mark's `customdata` is its position in `points`."""

    def __init__(
        self, places: Sequence[Sequence[float]], texts: Sequence[str], labels: Sequence[str]
    ) -> None:
        names = [label or UNLABELLED for label in labels]
        self.legend, entries = legend_of(names)
        self.points = [
            Example(x, y, entries[name], name, text)
            for (x, y), name, text in zip(places, names, texts, strict=True)
        ]
        self._hovers = [hover(clipped(each.label, 28), _text(each.text)) for each in self.points]

    def around(self, position: int, query: Sequence[float]) -> list[int]:
        """`position`, and then the examples that its marker hides."""
        places = [self._place(at) for at in range(len(self.points))]
        near = self._frame(query).near(places[position], places, 3)
        return [position, *(at for at in near if at != position)]

    def _place(self, position: int) -> Point:
        return self.points[position].x, self.points[position].y

    def _frame(self, query: Sequence[float]) -> Frame:
        places = [*self.points, *([query] if query else [])]
        across, up = (span([float(place[axis]) for place in places], 1e-6, margin=0.06) for axis in (0, 1))
        return Frame(across, up, WIDTH, HEIGHT)

    def figure(
        self, query: Sequence[float], text: str, chosen: Sequence[int | None], picks: Sequence[int]
    ) -> Chart:
        """The pool, with the query's place and `text`, the examples `chosen` for it, and vote-k's `picks`."""
        frame, keys = self._frame(query), [plain(clipped(name, 36)) for name in self.legend]
        columns = max(1, int(WIDTH // (max(map(pixels, keys)) + 45)))
        bottom = 14 + KEY * -(-len(keys) // columns)
        bare = {"showticklabels": False, "showgrid": False, "showline": True, "mirror": True}
        figure = chart(
            "Map of the pool",
            HEIGHT + bottom,
            WIDTH,
            margin={"l": 1, "r": 1, "t": 1, "b": bottom, "autoexpand": False},
            xaxis=bare | {"range": frame.across},
            yaxis=bare | {"range": frame.up},
            legend={
                "orientation": "h",
                "y": -0.01,
                "yanchor": "top",
                "itemsizing": "constant",
                "maxheight": 400,
            },
            uirevision="kept",  # a reader's zoom outlasts a new query
        )
        size = min(max(130 / len(self.points) ** 0.5, 4), 10)
        order = {at: place for place, at in enumerate(chosen, 1) if at is not None}
        roles = {at: f"Pick {n}" for n, at in enumerate(picks, 1)}
        roles |= {at: f"Example {n} in the prompt" for at, n in order.items()}
        for entry, key in enumerate(keys):
            own = [at for at, each in enumerate(self.points) if each.entry == entry]
            look = {"color": COLOURS[entry], "symbol": SYMBOLS[entry], "size": size}
            figure.add_scatter(**self._marks(own, key, roles), marker=look, opacity=0.4 if picks else 0.85)
        self._highlight(figure, frame, query, text, order, picks, roles)
        return figure

    def _highlight(
        self,
        figure: Chart,
        frame: Frame,
        query: Sequence[float],
        text: str,
        order: dict[int, int],
        picks: Sequence[int],
        roles: dict[int, str],
    ) -> None:
        chosen, named = [self._place(at) for at in order], list[tuple[Point, str]]()
        self._ring(figure, self._marks(picks, "picks", roles), GREY, 1)
        if query:
            x, y = query
            named.append(((x, y), "<b>query</b>"))
            across, up = ([end for place in chosen for end in (query[i], place[i], None)] for i in (0, 1))
            links = {"mode": "lines", "line": {"color": GREY, "width": 1}, "hoverinfo": "skip"}
            figure.add_scatter(x=across, y=up, name="links", showlegend=False, **links)
        self._ring(figure, self._marks(list(order), "chosen", roles), INK, 2)
        if query:
            look = {"color": INK, "size": 12, "line": {"color": "white", "width": 1.5}}
            told = {"hovertext": [hover("Query", _text(text))], "hoverinfo": "text"}
            figure.add_scatter(
                x=[x], y=[y], name="query", mode="markers", marker=look, showlegend=False, **told
            )
        numbers = list(order.values())
        for pile in frame.piles(chosen):
            more = ", …" if len(pile) > 3 else ""
            named.append((chosen[pile[0]], f"<b>{', '.join(str(numbers[at]) for at in pile[:3])}{more}</b>"))
        if picks:
            named.append((self._place(picks[-1]), f"pick {len(picks)}"))
        figure.update_layout(annotations=frame.labels(named, [*chosen, *(place for place, _ in named)]))

    def _ring(self, figure: Chart, marks: dict[str, Any], colour: str, width: int) -> None:
        """Draw some examples again, each in a ring."""
        entries = [self.points[at].entry for at in marks["customdata"]]
        ring = {"color": "white", "size": 12 + 3 * width, "line": {"color": colour, "width": width}}
        figure.add_scatter(**marks, marker=ring, showlegend=False)
        look = {
            "color": [COLOURS[at] for at in entries],
            "symbol": [SYMBOLS[at] for at in entries],
            "size": 9,
        }
        figure.add_scatter(**marks | {"name": "", "hoverinfo": "skip"}, marker=look, showlegend=False)

    def _marks(self, positions: Sequence[int], name: str, roles: dict[int, str]) -> dict[str, Any]:
        """A point tells its role as its ring does, since plotly hovers the smaller of two marks."""
        return {
            "x": [self.points[at].x for at in positions],
            "y": [self.points[at].y for at in positions],
            "name": name,
            "mode": "markers",
            "hovertext": [
                self._hovers[at] + (f"<br><i>{roles[at]}</i>" if at in roles else "") for at in positions
            ],
            "hoverinfo": "text",
            "customdata": list(positions),
        }


def _text(text: str) -> str:
    """Narrow enough to stand beside a point in the middle of the map."""
    return wrapped(text, 28, lines=6)
