"""A paired comparison: the verdict, the interval of the difference, and the items that flipped."""

from typing import Any

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.answers.records import record_in
from workbench.items import rows_of, value_text
from workbench.widgets.core.browser import Table
from workbench.widgets.core.parts import Part, show


class ComparisonView(Part):
    """Shows `comparison`, which `show` sets. A panel places `flipped`, the table, where it has room."""

    def __init__(self) -> None:
        super().__init__("comparison")
        self._verdict, self.flipped = w.HTML(), Table()
        self.flipped.add_class("wb-plain-rows")
        self.children = (self._verdict, self.notice)
        self.show(None)

    def show(self, comparison: wb.Comparison | None) -> None:
        self.comparison = comparison
        show(self.flipped, comparison is not None and len(comparison.flipped) > 0)
        self._verdict.value = "" if comparison is None else comparison.to_html()
        if comparison is None:
            return
        rows = []
        for key, item in enumerate(rows_of(comparison.flipped)):
            values = [item.get(name) for name in ("target", "answer_a", "answer_b")]
            values = _what_changed(values) if comparison.a.metric == "fields" else values
            cells = list(map(value_text, [item.get("input"), *values]))
            change = "better" if item["change"] > 0 else "worse"
            rows.append((key, _html.tone(change), [*cells, change]))
        self.flipped.fill(["Input", "Target", comparison.a.name, comparison.b.name, "Change"], rows)


def _what_changed(values: list[Any]) -> list[Any]:
    """A target and two answers, cut to the fields in which the answers differ, if all are records.

    >>> _what_changed(['{"a": 1, "b": 2}', {"a": 1}, {"a": 1, "b": 2}])
    [{'b': 2}, {}, {'b': 2}]
    """
    _, a, b = records = list(map(record_in, values))
    if not all(isinstance(record, dict) for record in records):
        return values
    return [{name: each for name, each in record.items() if a.get(name) != b.get(name)} for record in records]
