"""Choosing data: the given table, a set by name, or a file whose columns the user maps."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.datasets import guess_columns, read_table
from workbench.widgets.core import data
from workbench.widgets.core.browser import Checklist
from workbench.widgets.core.data import Data
from workbench.widgets.core.jobs import Latest
from workbench.widgets.core.parts import NotChosen, Part, field, row, show, styled

GIVEN, FILE, SEVERAL = "(given)", "(file)", "(several columns, as one record)"
ENDINGS = ".csv,.tsv,.txt,.xlsx,.xlsm,.json,.jsonl,.parquet"
ENCODINGS = ["cp1252", "cp1250", "cp1251", "cp1254", "mac_roman", "shift_jis", "gb18030", "big5", "euc_kr"]


class DataPicker(Part):
    """`choice` is the menu, which a panel places. This part holds the fields for a file.

    `on_change` is called when `data` has changed, and when there is none for the moment.
    """

    def __init__(self, given: Data, on_change: Callable[[], None] = lambda: None) -> None:
        super().__init__("data")
        self._on_change, self._given = on_change, given
        self.current: Data | None = given
        self._source: Path | dict[str, object] | None = None
        self._name, self._table = "", pd.DataFrame()
        bundled = wb.dataset_names(bundled=True)
        sets = [name for name in wb.dataset_names() if name != given.name]
        options = [(given.name, GIVEN), ("A file of your own…", FILE)]
        options += [(name if name in bundled else f"{name} (downloads once)", name) for name in sets]
        self.choice = field("Data", w.Dropdown(options=options), "grow")
        self.upload = styled(w.FileUpload(accept=ENDINGS, tooltip="For over 10 MB, type the path"), "upload")
        self.path = field("or a path", w.Text(continuous_update=False, placeholder="tickets.xlsx"), "grow")
        self.sheet = field("Sheet", w.Text(continuous_update=False, placeholder="Its name"), "grow", "sheet")
        self.input = field("Input column", w.Dropdown(), "grow", "input")
        self.target = field("Target column", w.Dropdown(), "grow", "target")
        self.targets = Checklist(title="Target columns")
        encodings = w.Combobox(options=ENCODINGS, continuous_update=False, placeholder="cp1252")
        self.encoding = field("Encoding", encodings, "grow", "encoding")
        marks = w.Dropdown(options=[("As the file shows", None), ("Comma", ","), ("Point", ".")])
        self.decimal = field("Decimal mark", marks, "grow", "decimal")
        self._on_request = self.encoding, self.decimal
        self._loading = Latest()
        self._form = row(
            self.upload, self.path, self.sheet, self.encoding, self.input, self.target, self.decimal
        )
        self.children = (self._form, self.targets, self._loading, self.notice)
        self._put_away()
        self._arrange()
        self.watch(self._choose, self.choice)
        self.watch(self._uploaded, self.upload)
        self.watch(self._typed, self.path)
        self.watch(self._read, self.sheet, self.encoding)
        self.watch(self._map, self.input, self.target, self.targets, self.decimal)

    @property
    def data(self) -> Data:
        if self.current is None:
            raise NotChosen("There is no data yet. Choose a set, or a file and its columns, under Data.")
        return self.current

    def _set(self, chosen: Data | None) -> None:
        self.current = chosen
        self._arrange()
        self._on_change()

    def _arrange(self) -> None:
        show(self._form, self.choice.value == FILE)
        show(self.sheet, self._is_workbook)
        for control in (self.input, self.target):
            show(control, not self._table.empty)
        mapping = self.choice.value == FILE and not self._table.empty
        show(self.targets, mapping and self.target.value == SEVERAL)

    @property
    def _is_workbook(self) -> bool:
        return self._name.lower().endswith((".xlsx", ".xlsm"))

    def _choose(self) -> None:
        choice = self.choice.value
        self._loading.cancel()
        self._set(self._given if choice == GIVEN else None)
        if choice == FILE and not self._table.empty:
            self._map()
        elif choice not in (GIVEN, FILE):
            self._loading.tell(f"Loading {choice}…")
            self._loading.submit(lambda: data.named(choice), self._set)

    def _uploaded(self) -> None:
        if self.upload.value:
            [entry] = self.upload.value
            with self.muted():  # emptied, so that the same file can be chosen again after an edit
                self.upload.value, self.path.value = (), ""
            self._open(entry["name"], {"name": entry["name"], "content": bytes(entry["content"])})

    def _typed(self) -> None:
        if text := self.path.value.strip().strip("\"'"):
            self._open(Path(text).name, Path(text))

    def _open(self, name: str, source: Path | dict[str, object]) -> None:
        self._name, self._source = name, source
        with self.muted():
            self.sheet.value, self.encoding.value, self.decimal.index = "", "", 0
        self._put_away()
        self._read()

    def _put_away(self) -> None:
        for control in self._on_request:
            show(control, False)

    def _offer(self, message: str) -> None:
        """Show the fields that the reader's `message` asks for."""
        for control in self._on_request:
            if f"{control.argument}=" in message:
                show(control, True)

    def _warn(self, message: str) -> None:
        self._offer(message)
        self.notice.tell(f"{self.notice.text} {message}".strip(), "warning")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Show the reader's warnings, and the fields that they or its error ask for."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                yield
            except ValueError as error:
                self._offer(str(error))
                raise
        self._warn(" ".join(str(warning.message) for warning in caught))

    def _read(self) -> None:
        if self._source is None:
            return
        self._table = pd.DataFrame()
        self._set(None)
        typed = {"sheet": self.sheet.value.strip(), "encoding": self.encoding.value.strip()}
        options: dict[str, Any] = {name: text for name, text in typed.items() if text}
        with self._reading():
            self._table = read_table(self._source, **options)
        columns = [(name, name) for name in self._table.columns]
        with self.muted():
            self.input.options = [*columns, ("(all the other columns)", False)]
            self.target.options = [*columns, (SEVERAL, SEVERAL), ("(no target)", False)]
            self.targets.offer(dict(columns))
            self.input.value, target = guess_columns(self._table)
            self.target.value = target if len(columns) > 1 else False
        self._map()

    def _map(self) -> None:
        self._set(None)
        if self.input.value is None or self.target.value is None:
            self._warn(f"Choose the input and target columns of {self._name}.")
            return
        target = list(self.targets.value) if self.target.value == SEVERAL else self.target.value
        if self.target.value == SEVERAL and (not target or self.input.value in target):
            self._warn("Under “Target columns”, tick those that hold the answer, and not the input column.")
            return
        with self._reading():
            examples = wb.read_examples(self._table, self.input.value, target, decimal=self.decimal.value)
        self._set(data.part(self._name, examples))
