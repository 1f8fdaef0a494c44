"""A lesson's panel: a map of the pool, on which a selector's examples light up."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench import selection
from workbench._arguments import check_count, invalid
from workbench.demos import Demos
from workbench.items import Row, as_item, cell_text, require_columns, rows_of
from workbench.models import Embed, scope
from workbench.selection import Atlas
from workbench.solvers import Classifier
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job
from workbench.widgets.core.live import LiveRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import column, count, div, field, row, say
from workbench.widgets.core.preview import PreviewPane
from workbench.widgets.lessons import lesson
from workbench.widgets.lessons.scatter import Scatter
from workbench.widgets.views.answer_view import AnswerView

Maker = Callable[[pd.DataFrame, int], Demos]
"""A function from a pool and k to a selector."""

MOST_POINTS = 5_000
MOST_SHOTS = 64
MOST_OPENED = 5
FIRST_PICKS = 18
VOTE_K = "vote-k, then nearest"


@dataclass(frozen=True)
class Choice:
    """The examples that a selector gave for one query."""

    query: Row
    place: list[float]
    examples: pd.DataFrame
    notes: list[str]


class MapPanel(Panel):
    """`pool` is a labelled table. `queries` are the rows to step through (by default, the pool's own).

    `selectors` adds to the menu: it maps a name to a function of the pool and k that returns a selector.
    """

    def __init__(
        self,
        model: wb.Model,
        prompt: wb.Prompt | str,
        pool: pd.DataFrame,
        queries: Examples | None = None,
        *,
        labels: Iterable[object] | None = None,
        k: int = 4,
        embedder: Embed | None = None,
        selectors: Mapping[str, Maker] | None = None,
    ) -> None:
        super().__init__()
        _check(pool, queries, k, selectors)
        self._pool, self._atlas = pool.copy(), Atlas(pool, embedder)
        items = items_of(self._atlas.pool if queries is None else queries)
        self._base = lesson.classifier(model, prompt, labels, [*rows_of(pool), *items])
        self._makers = self._built_in() | dict(selectors or {})
        self._made: tuple[object, Demos] = (None, None)
        self._choice: Choice | None = None
        self._picks: list[int] = []

        most = min(Atlas.MOST_PICKS, len(self._atlas.pool))
        self.selector = field("Selector", w.Dropdown(options=list(self._makers), value="nearest"), "menu")
        self.k = field("Examples (k)", w.BoundedIntText(k, max=MOST_SHOTS), "number", "k")
        self.picks = field("Vote-k's picks", w.IntSlider(min(FIRST_PICKS, most), min=1, max=most), "slider")
        self.query = ItemPicker(self._changed, "Query")
        self.query.input.rows = 4
        self.editor = lesson.wide_editor(self._base.prompt, items[0], self._predict)
        self.map, self._caption, self._notes = Scatter(), w.HTML(), w.HTML()
        self.opened = w.HTML()
        self.pane, self.view = PreviewPane(), AnswerView()
        # Two jobs, so that agreeing to download the embedder is not agreeing to download the model.
        self.chooser = LiveRunner(self._prepare_choice, on_end=self._light_up)
        self.runner = LiveRunner(self._prepare_answer, on_end=self._preview)
        atlas = column(
            w.HTML(say("label", "The pool")), self.map, self.opened, self._caption, classes="atlas"
        )
        outcome = column(self.query, self.view, self._notes, self.chooser, self.runner, classes="outcome")
        self.lay_out(
            row(self.selector, self.k, self.picks, classes="section setup"),
            row(atlas, self.pane, outcome, classes="section desk lesson"),
            self.editor,
        )
        self.watch(self._changed, self.selector, self.k)
        self.watch(self._slid, self.picks)
        self.watch(self._open, self.map, trait="clicked")
        self.query.offer(items)

    def __repr__(self) -> str:
        return f"MapPanel({count(len(self._atlas.pool), 'example')}): run this cell in JupyterLab to see it"

    @property
    def chosen(self) -> pd.DataFrame | None:
        """The examples that are lit up, in the prompt's order. None while there are none to show."""
        return None if self._choice is None else self._choice.examples

    @property
    def solver(self) -> Classifier:
        """The solver as edited, with the selector on show, ready for `wb.evaluate`."""
        return self._with(self._selector())

    def _built_in(self) -> dict[str, Maker]:
        atlas, embedder = self._atlas, self._atlas.embedder
        return {
            "random": selection.at_random,
            "balanced": selection.balanced,
            "nearest": lambda pool, k: selection.nearest(pool, k, embedder=embedder),
            "MMR": lambda pool, k: selection.mmr(pool, k, embedder=embedder),
            "clusters": lambda pool, k: selection.clusters(pool, k, embedder=embedder),
            VOTE_K: lambda _, k: selection.nearest(atlas.picks.head(self.picks.value), k, embedder=embedder),
        }

    def _selector(self) -> Demos:
        """It is kept while only the query changes, because a user's selector may be slow to make."""
        name, k, _ = settings = (self.selector.value, self.k.value, self.picks.value)
        if self._made[0] != settings:
            self._made = (settings, self._makers[name](self._pool, k))
        return self._made[1]

    def _with(self, demos: Demos) -> Classifier:
        return replace(self._base, prompt=self.editor.prompt, demos=demos)

    def _slid(self) -> None:
        with self.muted():
            self.selector.value = VOTE_K
        self._changed()

    def _changed(self) -> None:
        voting = self.selector.value == VOTE_K
        (self.picks.remove_class if voting else self.picks.add_class)("wb-idle")
        for view in (self.view, self.pane):
            view.add_class("wb-stale")
        self.chooser.refresh()

    def _prepare_choice(self) -> Job:
        query, atlas = self.query.item, self._atlas
        text = cell_text(query.get("input"))

        def job() -> None:
            self._draw_pool()
            if text.strip():
                with scope.trace() as log:
                    [place], examples = atlas.place([text]), self._select(query)
                notes = [note for note in dict.fromkeys(log.notes) if note not in atlas.notes]
                self._choice = Choice(query, place, examples, notes)
            else:
                self._choice = None

        return job

    def _select(self, query: Row) -> pd.DataFrame:
        selector = self._selector()
        examples = selector(as_item(query)) if callable(selector) else selector
        if not isinstance(examples, pd.DataFrame):
            raise wb.SetupError(
                f"The selector {self.selector.value!r} gave {type(examples).__name__}, not a table. "
                "Have it return rows of the pool, as wb.selection.nearest(pool, k) does."
            )
        require_columns(examples, "selector's examples", "input")
        return examples

    def _draw_pool(self) -> None:
        atlas = self._atlas
        if not self.map.points:
            texts, targets = (list(map(cell_text, atlas.pool[name])) for name in ("input", "target"))
            self.map.fill(atlas.place(texts), texts, [target.strip() for target in targets])
        picks = atlas.picks.head(self.picks.value) if self.selector.value == VOTE_K else atlas.pool.head(0)
        self._picks = [at for at in atlas.positions(picks) if at is not None]
        sentences = [
            f"{count(len(atlas.pool), 'example')} on the first two principal components of their embeddings, "
            f"which keep {atlas.projection.kept:.0%} of the variance. Selectors use every dimension, so the "
            "nearest examples can look far away. Numbers give the order in the prompt. "
            "Click a point to open its row.",
            *["Thin rings mark vote-k's picks."] * (self.selector.value == VOTE_K),
            *atlas.notes,
        ]
        self._caption.value = say("quiet", " ".join(sentences))

    def _light_up(self) -> None:
        self._choice = choice = self._choice if self.chooser.finished else None
        if choice:
            chosen = self._atlas.positions(choice.examples)
            self.map.light(choice.place, cell_text(choice.query.get("input")), chosen, self._picks)
        else:
            self.map.light([], "", [], self._picks)
        self._notes.value = "".join(say("quiet", note) for note in choice.notes) if choice else ""
        self._predict()

    def _open(self) -> None:
        """Show the row that was clicked, and any that lie under it."""
        positions = [] if self.map.clicked is None else self.map.around(self.map.clicked)
        rows = rows_of(self._atlas.pool.iloc[positions[:MOST_OPENED]])
        more = len(positions) - len(rows)
        rest = say("quiet", f"And {more:,} more at this spot.") if more else ""
        self.opened.value = div("opened stack", *map(_row, rows), rest) if rows else ""

    def _predict(self) -> None:
        self.view.add_class("wb-stale")
        self._preview()
        self.runner.refresh()

    def _preview(self) -> None:
        if choice := self._choice:
            self.pane.follow(lambda: self._with(choice.examples), choice.query)
        else:
            self.pane.clear()
        self.pane.remove_class("wb-stale")

    def _prepare_answer(self) -> Job:
        self.view.add_class("wb-stale")  # an outdated job may have drawn since the change
        choice = self._choice

        def job() -> None:
            if choice is None:
                self.view.clear("" if cell_text(self.query.item.get("input")).strip() else "Type a query.")
            else:
                answer = self._with(choice.examples)(choice.query)
                self.view.show(answer, cell_text(choice.query.get("target")) or None)
            if choice is self._choice and not self.chooser.working:
                self.view.remove_class("wb-stale")

        return job


def _row(example: Row) -> str:
    facts = (f"{name}: {cell_text(cell):.200}" for name, cell in example.items() if name != "input")
    return div("", say("text", cell_text(example["input"])), say("quiet", " · ".join(facts)))


def _check(
    pool: pd.DataFrame, queries: Examples | None, k: int, selectors: Mapping[str, Maker] | None
) -> None:
    require_columns(pool, "pool of examples", "input", "target")
    if isinstance(queries, pd.DataFrame):
        require_columns(queries, "queries", "input")
    if not 1 <= len(pool) <= MOST_POINTS:
        raise wb.SetupError(
            f"The pool has {len(pool):,} rows, and a map shows from 1 to {MOST_POINTS:,}. "
            + (f"Pass pool.sample({MOST_POINTS}, random_state=0)." if len(pool) else "Add rows.")
        )
    check_count("k", k, 0, MOST_SHOTS)
    if selectors is not None and not (
        isinstance(selectors, Mapping) and all(map(callable, selectors.values()))
    ):
        raise invalid(
            "selectors",
            selectors,
            "Map each name to a function of the pool and k, "
            "as in {'mine': lambda pool, k: wb.selection.mmr(pool, k, diversity=0.9)}.",
        )
