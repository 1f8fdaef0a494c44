"""Runs as one HTML file to hand on. It holds no script, and loads nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from workbench import _html
from workbench._storage.files import writing
from workbench.errors import SetupError
from workbench.evaluation import views
from workbench.evaluation.compare import compare
from workbench.evaluation.pairing import differ, side_by_side
from workbench.evaluation.result import Result
from workbench.evaluation.run import Run
from workbench.items import cell_text, rows_of

MOST_ROWS, MOST_RUNS, CELL_CHARACTERS = 2000, 12, 2000


def report(
    runs: Run | Sequence[Run] | Mapping[str, Run],
    path: str | Path,
    *,
    title: str = "Prompt report",
    about: Mapping[str, Mapping[str, str]] | None = None,
) -> Path:
    """Write a page with the runs' scores, each one's test against the first, and their answers by item.

    `about` adds texts under headings, by a run's name, as in `{"v2": {"What changed": "Four shots"}}`.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise SetupError(f"Cannot write a report to {path.name!r}. End the name with .html.")
    names = list(map(str, runs)) if isinstance(runs, Mapping) else []
    listed = (
        [runs]
        if not isinstance(runs, Iterable)
        else list(runs.values() if isinstance(runs, Mapping) else runs)
    )
    if not 1 <= len(listed) <= MOST_RUNS or not all(isinstance(run, Run) for run in listed):
        raise SetupError(f"A report takes from 1 to {MOST_RUNS} runs, each made by wb.evaluate.")
    names = names or [run.name for run in listed]
    listed = [
        replace(run, name=f"{name} {place}" if names.count(name) > 1 else name)
        for place, (name, run) in enumerate(zip(names, listed, strict=True), 1)
    ]
    if unknown := set(about or ()) - {run.name for run in listed}:
        known = ", ".join(run.name for run in listed)
        raise SetupError(f"about= names {unknown.pop()!r:.60}, but the runs are: {known}.")
    page = _page(listed, title, about or {})
    with writing(path, "report") as draft:
        draft.write_bytes(page.encode(errors="replace"))
    return path


def _page(runs: Sequence[Run], title: str, about: Mapping[str, Mapping[str, str]]) -> str:
    import jinja2

    try:
        pairs, untested = compare(runs).pairs if runs[1:] else (), ""
    except SetupError as error:
        pairs, untested = (), str(error)
    examples = runs[0].examples.head(MOST_ROWS)
    columns = [name for name in ("input", "target") if name in examples]
    rows = [
        ([cell_text(example[name]) for name in columns], results, _telling(results))
        for example, results in zip(rows_of(examples), side_by_side(runs), strict=False)
    ]
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return templates.from_string(source).render(
        title=title,
        today=datetime.now(UTC).date(),
        runs=runs,
        untested=untested,
        scores=views.comparison(runs, pairs),
        methods=[_method(run, about.get(run.name, {})) for run in runs],
        columns=columns,
        rows=rows,
        most_characters=CELL_CHARACTERS,
        stylesheet=_html.stylesheet(),
        tone=_html.tone,
    )


def _telling(results: Sequence[Result | None]) -> bool:
    """Whether the runs differ on an item or, where there is one run, whether it missed the item."""
    first, *others = results
    return differ(results) if others else first is not None and first.outcome not in ("right", "answered")


def _method(run: Run, about: Mapping[str, str]) -> str:
    texts = dict(about) or {"Solver": run.solver}
    parts = [_html.block(text, heading) for heading, text in texts.items() if text]
    if call := next((answer.calls[0] for answer in run.answers if answer and answer.calls), None):
        parts += [_html.line("The first call:"), call.to_html()]
    return _html.folded(run.name, _html.div("stack", *parts))
