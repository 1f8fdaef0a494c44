"""A lesson's panel: a person labels the rows that a method picked."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.items import Row, cell_text, gives_answer_away, require_columns, rows_of
from workbench.widgets.core.browser import Table, shortened
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import column, count, div, field, row, say, show, styled
from workbench.widgets.store.label_file import LabelFile

MOST_BUTTONS = 200


class LabellingPanel(Panel):
    """`picks` is a table with `input`. Its own answers, if it has any, are neither shown nor kept.

    With `labels` there is a button for each, and otherwise a box for the answer. Every change is saved to
    `path`, which is under `labels` in WORKBENCH_HOME unless it is absolute.
    """

    def __init__(
        self,
        picks: pd.DataFrame,
        path: str | Path,
        labels: Iterable[object] | None = None,
        *,
        rationale: bool = False,
    ) -> None:
        super().__init__()
        self._picks, names = _unanswered(picks), _names(labels)
        self._rows, self._file = rows_of(self._picks), LabelFile(path)
        self._inputs = [cell_text(pick["input"]) for pick in self._rows]
        self._entries, self._position = self._file.read(), 0
        # A box sends its text when it is left, and so always before the click that left it.
        self.rationale = field("Rationale", w.Textarea(rows=3, continuous_update=False))
        self.rationale.placeholder = "The steps that lead to the answer"
        self.answer = field("Answer", w.Text(continuous_update=False), "grow")
        self._boxes = {"rationale": self.rationale} if rationale else {}
        self._boxes |= {} if names else {"target": self.answer}
        self._loaded: dict[str, str] = {}
        self.buttons = {name: self.button(name, partial(self._label, name), "choice once") for name in names}
        self.save = self.button("Save and go on", self._submit, "primary once")
        self.back = self.button("Back", lambda: self._go(self._position - 1))
        self.skip = self.button("Skip", lambda: self._go(self._position + 1))
        self.clear = self.button("Remove label", self._unlabel)
        self._progress, self._card, self.table = styled(w.HTML(), "grow"), w.HTML(), Table()
        show(self.rationale, rationale)
        answering = row(*self.buttons.values()) if names else row(self.answer, self.save)
        moves = row(self.back, self.skip, styled(w.HTML(), "grow"), self.clear)
        place = w.HTML(say("quiet", f"Saved as you go, in {self.path}"))
        self.lay_out(
            column(self._progress, place, classes="section setup tally"),
            row(
                column(self._card, self.rationale, answering, moves, classes="card"),
                column(self.table, classes="picks"),
                classes="section desk",
            ),
        )
        self.watch(self._keep, *self._boxes.values())
        self.watch(lambda: self._go(self.table.selected or 0), self.table, trait="selected")
        self._open(self._first_unlabelled(0))

    def __repr__(self) -> str:
        return f"LabellingPanel({count(len(self._rows), 'pick')}): run this cell in JupyterLab to label them"

    @property
    def path(self) -> Path:
        return self._file.path

    @property
    def labelled(self) -> pd.DataFrame:
        """The picks that have a label in the file now, in their order and with their other columns."""
        saved = self._file.read()
        places = [at for at, text in enumerate(self._inputs) if saved.get(text, {}).get("target")]
        entries, table = [saved[self._inputs[at]] for at in places], self._picks.iloc[places].copy()
        explained = "rationale" in self._boxes or any(entry["rationale"] for entry in entries)
        for at, name in enumerate(["target", "rationale"] if explained else ["target"], 1):
            table.insert(at, name, pd.Index([entry[name] for entry in entries], dtype="str"))
        return table

    def _saved(self, position: int, name: str = "target") -> str:
        return self._entries.get(self._inputs[position], {}).get(name, "")

    def _first_unlabelled(self, start: int) -> int:
        """From `start` on and round again. If all have labels, the pick on show."""
        onwards = (at % len(self._rows) for at in range(start, start + len(self._rows)))
        return next((at for at in onwards if not self._saved(at)), self._position)

    def _keep(self, **fields: str) -> None:
        """Save `fields`, and only the boxes that were edited here: another panel may have set the rest."""
        typed = {name: box.value.strip() for name, box in self._boxes.items()}
        changes = {name: text for name, text in typed.items() if text != self._loaded[name]} | fields
        if changes:
            self._entries, self._loaded = self._file.update(self._inputs[self._position], **changes), typed
            self._draw()

    def _label(self, label: str) -> None:
        self._keep(target=label)
        self._open(self._first_unlabelled(self._position + 1))

    def _submit(self) -> None:
        if self.answer.value.strip():
            self._label(self.answer.value.strip())
        else:
            self.notice.tell("Type an answer, or press Skip.", "warning")

    def _unlabel(self) -> None:
        self._keep(target="")
        self._open(self._position)

    def _go(self, position: int) -> None:
        try:
            self._keep()
            self._entries = self._file.read()
            self._open(position % len(self._rows))
        finally:
            with self.muted():
                self.table.selected = self._position

    def _open(self, position: int) -> None:
        self._position = position
        self._loaded = {name: self._saved(position, name).strip() for name in self._boxes}
        with self.muted():
            self.table.selected = position
            for name, box in self._boxes.items():
                box.value = self._loaded[name]
        title = say("label", f"Pick {position + 1:,} of {len(self._rows):,}")
        self._card.value = div("stack", title, *_shown(self._rows[position]))
        self._draw()

    def _draw(self) -> None:
        targets = [self._saved(at) for at in range(len(self._rows))]
        done, total = sum(map(bool, targets)), len(targets)
        words = f"{done:,} of {total:,} labelled" + (". That is all of them." if done == total else "")
        bar = f'<progress value="{done}" max="{total}"></progress>'
        self._progress.value = div("progress", say("status", words), bar)
        for name, button in self.buttons.items():
            (button.add_class if name == targets[self._position] else button.remove_class)("wb-primary")
        self.clear.disabled = not targets[self._position]
        lines = enumerate(zip(self._inputs, targets, strict=True))
        self.table.fill(
            ["Pick", "Input", "Your label" if self.buttons else "Your answer"],
            [(at, "good" if target else "", [str(at + 1), text, target]) for at, (text, target) in lines],
            least=self._position + 1,
        )


def _unanswered(picks: pd.DataFrame) -> pd.DataFrame:
    """Each input once, with `input` first and no column that gives the answer away."""
    require_columns(picks, "picks", "input")
    others = [name for name in picks.columns if name != "input" and not gives_answer_away(str(name))]
    texts = pd.Series([cell_text(text) for text in picks["input"]], dtype=object)
    wanted = (~texts.duplicated() & texts.map(str.strip).astype(bool)).to_numpy()
    if not wanted.any():
        raise wb.SetupError("There is nothing to label. Pass picks, such as wb.selection.vote_k(pool, 20).")
    return picks.loc[wanted, ["input", *others]]


def _names(labels: Iterable[object] | None) -> list[str]:
    if labels is None:
        return []
    if isinstance(labels, str):
        raise wb.SetupError(f"labels={labels!r} is one text. Pass a list, such as ['yes', 'no'].")
    names = list(dict.fromkeys(filter(None, (cell_text(label).strip() for label in labels))))
    if not 1 <= len(names) <= MOST_BUTTONS:
        raise wb.SetupError(
            f"There are {len(names):,} labels, and the panel takes from 1 to {MOST_BUTTONS}. "
            "To type the answers instead, leave labels out."
        )
    return names


def _shown(pick: Row) -> list[str]:
    """The input, the other columns, and what Active-Prompt measured."""
    others = {name: _plain(value) for name, value in pick.items() if name not in ("input", "sampled")}
    if isinstance(doubt := pick.get("uncertainty"), float) and others["uncertainty"]:
        others["uncertainty"] = f"{doubt:.3g}"
    facts = " · ".join(f"{name}: {text}" for name, text in others.items() if text)
    parts = [say("question", cell_text(pick["input"])), say("quiet facts", facts) if facts else ""]
    if pd.api.types.is_list_like(sampled := pick.get("sampled", "")):
        tally = Counter(_plain(value) or "no answer" for value in sampled).most_common()
        pills = [say("pill plain", f"{shortened(text)} ({times} of {len(sampled)})") for text, times in tally]
    else:
        pills = [say("pill plain", shortened(text)) for text in [cell_text(sampled)] if text]
    return [*parts, div("figures", say("quiet", "The model's samples:"), *pills) if pills else ""]


def _plain(value: object) -> str:
    """
    >>> _plain(12.0), _plain(0.5), _plain(None)
    ('12', '0.5', '')
    """
    return cell_text(value).removesuffix(".0") if isinstance(value, float) else cell_text(value)
