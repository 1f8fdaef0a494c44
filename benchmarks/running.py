"""Running several solvers on the same items, and a command line that picks a benchmark's parts."""

import sys

import workbench as wb
from benchmarks.tables import table


def scores(run):
    return run.table.score.to_numpy()


def run_all(solvers, test, metric, workers):
    runs = {}
    for name, solver in solvers:
        runs[name] = wb.evaluate(solver, test, metric, name=name, workers=workers, progress=False).whole()
        print(runs[name], file=sys.stderr, flush=True)
    return runs


def report(runs, measure, more=None):
    tokens = {"Tokens an item": [f"{run.table.tokens.mean():,.0f}" for run in runs.values()]}
    return table({name: [scores(run)] for name, run in runs.items()}, (more or {}) | tokens, measure)


def against(runs, first, measure):
    """The rows from `first` on, with that as their baseline."""
    names = list(runs)[list(runs).index(first) :]
    return table({name: [scores(runs[name])] for name in names}, measure=measure)


def exact(runs):
    return {"Exact, %": [f"{100 * run.rescore('exact').score:.0f}" for run in runs.values()]}


def main(usage, parts, *arguments):
    """Print all that each chosen part of {name: function} yields."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"Unknown: {', '.join(unknown)}.\n{usage}")
    for name in sys.argv[1:] or parts:
        print(f"### {name}\n", flush=True)
        for text in parts[name](*arguments):
            print(text, end="\n\n", flush=True)
