"""Runs as one HTML file to hand on. It holds no script, and loads nothing."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from html import escape
from pathlib import Path

from workbench._html import tone
from workbench._storage.files import writing
from workbench.errors import SetupError
from workbench.evaluation.compare import compare, differ, side_by_side
from workbench.evaluation.run import Result, Run
from workbench.items import cell_text, rows_of

MOST_ROWS, MOST_RUNS, CELL_CHARACTERS = 2000, 12, 2000

STYLE = """
:root { color-scheme: light dark; --tint: #8881; --rule: #8884; --tone: #888; }
body { max-width: 1100px; margin: 24px auto; padding: 0 16px; font: 15px/1.5 system-ui, sans-serif; }
h1 { margin-bottom: 0; } h2 { margin: 28px 0 8px; } h4 { margin: 10px 0 2px; } p { margin: 4px 0; }
table { width: 100%; border-collapse: collapse; font-size: 14px; }
th, td { padding: 5px 10px; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
th { position: sticky; top: 0; background: Canvas; }
td { white-space: pre-wrap; overflow-wrap: break-word; max-width: 480px; }
pre { margin: 0; padding: 8px; background: var(--tint); white-space: pre-wrap; overflow-wrap: anywhere; }
details { margin: 6px 0; } summary { font-weight: 600; cursor: pointer; }
.quiet, small { opacity: 0.72; font-size: 13px; } small { display: block; }
.good { --tone: #388e3c; } .bad { --tone: #d32f2f; } .odd { --tone: #f57c00; }
.good, .bad, .odd, .verdict { background: color-mix(in srgb, var(--tone) 13%, transparent); }
.verdict { margin: 8px 0; padding: 8px 12px; border-left: 3px solid var(--tone); }
.scale { position: relative; min-width: 140px; height: 10px; margin-top: 6px; background: var(--tint); }
.scale > * { position: absolute; height: 100%; border-radius: 5px; background: #1976d266; }
.scale > b { width: 10px; margin-left: -5px; background: #1976d2; }
#only:checked ~ table .dull { display: none; }
"""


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
    page = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width">',
        f"{_tag('title', title)}<style>{STYLE}</style>{_tag('h1', title)}",
        _tag("p", f"Made by workbench on {datetime.now(UTC):%Y-%m-%d}.", "quiet"),
        *_verdicts(listed),
        _table(["Run", "Score", "95% interval", "", "Items", "Cost"], map(_score_row, listed)),
        "<h2>How each was made</h2>",
        *(_method(run, (about or {}).get(run.name, {})) for run in listed),
        *_items(listed),
        "</html>",
    ]
    with writing(path, "report") as draft:
        draft.write_bytes("\n".join(page).encode(errors="replace"))
    return path


def _tag(name: str, text: object, classes: str = "") -> str:
    return f"<{name}{f' class={classes!r}' * bool(classes)}>{escape(str(text))}</{name}>"


def _table(header: Iterable[str], rows: Iterable[str]) -> str:
    return f"<table><tr>{''.join(_tag('th', title) for title in header)}</tr>{''.join(rows)}</table>"


def _verdicts(runs: Sequence[Run]) -> list[str]:
    if len(runs) < 2:
        return []
    try:
        pairs = compare(runs).pairs
    except SetupError as error:
        return [_tag("p", f"The runs were not tested against each other. {error}", "verdict")]
    tones = {"better": "good", "worse": "bad", "withheld": "odd"}
    return [
        f'<div class="verdict {tones.get(pair.outcome, "")}">{_tag("b", pair.verdict)}'
        f"{_tag('p', f'{pair.summary}.') if pair.items else ''}</div>"
        for pair in pairs
    ] + [_tag("p", note, "quiet") for note in dict.fromkeys(note for pair in pairs for note in pair.notes)]


def _score_row(run: Run) -> str:
    ends, marks = "", ""
    if not math.isnan(run.score):
        ends = " to ".join(map(run.format, run.interval))
        score, low, high = (min(max(value, 0.0), 1.0) for value in (run.score, *run.interval))
        marks = f'<i style="left:{low:.1%};width:{high - low:.1%}"></i><b style="left:{score:.1%}"></b>'
    figures = "".join(_tag("td", cell) for cell in (run.name, run.format(run.score), ends))
    scale = f'<td><div class="scale">{marks}</div></td>' if marks else "<td></td>"
    tally = ", ".join(f"{count:,} {name}" for name, count in run.counts.items())
    return f"<tr>{figures}{scale}{_tag('td', tally)}{_tag('td', run.cost)}</tr>"


def _method(run: Run, about: Mapping[str, str]) -> str:
    texts = dict(about) or {"Solver": run.solver}
    if call := next((answer.calls[0] for answer in run.answers if answer and answer.calls), None):
        texts |= {
            f"The first prompt, as sent to {call.model}": call.prompt_text,
            "Its reply": call.reply_text,
        }
    notes = _tag("p", " ".join([f"Metric: {run.metric or 'none'}.", *run.notes[:6]]), "quiet")
    blocks = "".join(_tag("h4", heading) + _tag("pre", text) for heading, text in texts.items() if text)
    return f"<details>{_tag('summary', run.name)}{blocks}</details>{notes}"


def _items(runs: Sequence[Run]) -> list[str]:
    examples, several = runs[0].examples, len(runs) > 1
    columns = [name for name in ("input", "target") if name in examples]
    rows = []
    for example, results in zip(rows_of(examples.head(MOST_ROWS)), side_by_side(runs), strict=False):
        telling = (
            differ(results) if several else results[0] and results[0].outcome not in ("right", "answered")
        )
        cells = "".join(_tag("td", _cut(cell_text(example[name]))) for name in columns)
        rows.append(f"<tr{' class=dull' * (not telling)}>{cells}{''.join(map(_answer, results))}</tr>")
    cut = f"These are the first {MOST_ROWS:,} of {len(examples):,} items. The scores cover them all."
    only = "Only where the runs differ" if several else "Only those that are not right"
    return [
        "<h2>Item by item</h2>",
        _tag("p", cut, "quiet") * (len(examples) > MOST_ROWS),
        f'<input type="checkbox" id="only"> <label for="only">{only}</label>',
        _table([*map(str.capitalize, columns), *(run.name for run in runs)], rows),
    ]


def _answer(result: Result | None) -> str:
    if result is None:
        return _tag("td", "(not in this run)", "quiet")
    word = result.outcome
    mark = _tag("small", f"{result.score:.2f}" if word == "partly right" else word) * (word != "answered")
    return f'<td class="{tone(word)}">{escape(_cut(result.said))}{mark}</td>'


def _cut(text: str) -> str:
    return text if len(text) <= CELL_CHARACTERS else text[:CELL_CHARACTERS] + "…"
