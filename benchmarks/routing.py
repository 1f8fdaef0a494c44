"""Selecting tools, a shortlist of many, and two stages against one big prompt, for docs/results.md:

python -m benchmarks.routing [bfcl] [metatool] [diagnostic]

Replies are cached, so a second start resumes. No method sees a test item's answer.
"""

import json
from dataclasses import replace
from itertools import product

import workbench as wb
from benchmarks.running import main, report, run_all, scores
from benchmarks.tables import accuracy
from benchmarks.workloads import GRANITE
from workbench import agents, routing
from workbench.datasets.benchmarks.tool_use import NO_TOOL
from workbench.routing._shortlist import Shortlist
from workbench.routing.menus import menu_of

WORKERS = 50
LEFT_OUT = ""
"""Among an argument's accepted values in BFCL, this says that it need not be given."""


def counted(runs, *statuses):
    return [str(sum(run.counts.get(status, 0) for status in statuses)) for run in runs.values()]


def by_type(runs):
    kinds = next(iter(runs.values())).examples.gold_type
    return {
        f"{kind} ({count})": [accuracy(scores(run)[(kinds == kind).to_numpy()]) for run in runs.values()]
        for kind, count in kinds.value_counts().sort_index().items()
    }


def failures(runs):
    return {"Routing failures": counted(runs, "unparsed", "truncated")}


def only(run, column):
    """`run` on the rows that have something in `column`."""
    asked = (run.examples[column] != "").to_numpy()
    results = tuple(result for result, kept in zip(run.results, asked, strict=True) if kept)
    return replace(run, examples=run.examples[asked], results=results)


def readings(value):
    """Every value that BFCL accepts, where each field of an object lists its own."""
    if isinstance(value, list):
        return [list(each) for each in product(*map(readings, value))]
    if not isinstance(value, dict):
        return [value]
    fields = [[one for choice in choices for one in readings(choice)] for choices in value.values()]
    picked = (zip(value, each, strict=True) for each in product(*fields))
    return [{name: one for name, one in pairs if one != LEFT_OUT} for pairs in picked]


def accepted_call(answer, row):
    """One call, of the right tool, with exactly the arguments of one accepted reading."""
    calls = [call for made in answer.calls for call in made.completion.tool_calls]
    return len(calls) == 1 and any(
        agents.right_arguments(answer, {"gold_calls": [{"name": row["target"], "arguments": arguments}]})
        for arguments in readings(json.loads(row["gold_arguments"]))
        if arguments.keys() == calls[0].arguments.keys()
    )


def bfcl(model, each=60):
    test = wb.load_dataset("bfcl").groupby("gold_type").sample(each, random_state=0)
    solvers = {"Always no tool": lambda item: NO_TOOL, "Native calls": routing.select_per_row(model)}
    runs = run_all(solvers.items(), test, routing.routing_accuracy, WORKERS)
    yield report(runs, "Routing accuracy, %", by_type(runs) | failures(runs))
    fitting = only(runs["Native calls"], "gold_arguments")
    right = scores(fitting.rescore(accepted_call))
    yield (
        f"Of {len(right)} rows with a fitting tool, {scores(fitting).sum():.0f} got the right one, "
        f"and {right.sum():.0f} its arguments too: {accuracy(right)}."
    )


def metatool(model, items=100, embedder=None):
    rows = wb.load_dataset("metatool")
    tools = dict(sorted({name: use for cell in rows.tools for name, use in json.loads(cell).items()}.items()))
    test, menu = rows.sample(items, random_state=0).drop(columns="tools"), menu_of(tools)
    closest, shortlisted = Shortlist(1, embedder), routing.select(model, tools, embedder=embedder)
    solvers = {
        f"One prompt with all {len(tools)}": routing.select(model, tools, shortlist=None),
        f"A shortlist of {shortlisted.shortlist.size}": shortlisted,
        "The closest description, with no model": lambda item: next(iter(closest(menu, item))),
    }
    runs = run_all(solvers.items(), test, routing.routing_accuracy, WORKERS)
    none = [str(sum(one.value == NO_TOOL for one in run.answers)) for run in runs.values()]
    yield report(runs, "Routing accuracy, %", {"Picked none": none} | failures(runs))
    listed = sum(row["target"] in shortlisted.offered(row) for row in test.to_dict("records"))
    yield f"The shortlist holds the right tool for {listed} of {items} queries."


def fact(answer, row):
    return row["gold_fact"].casefold() in answer.value.casefold()


def diagnostic(model, embedder=None):
    test, tools = wb.load_dataset("tracker_questions"), routing.tracker_tools()
    solvers = {"One prompt": routing.one_prompt(model, tools), "Two stages": routing.two_stage(model, tools)}
    runs = run_all(solvers.items(), test, routing.similarity(embedder), WORKERS)
    routes = {name: routing.routes_of(run) for name, run in runs.items()}
    yield report(routes, "Routing accuracy, %", by_type(routes) | failures(routes))
    facts = {name: only(run, "gold_fact").rescore(fact) for name, run in runs.items()}
    yield report(facts, "Holds the fact, %")
    yield report(runs, "Similarity × 100", {"No answer": counted(runs, "unparsed", "truncated")})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bfcl, metatool, diagnostic)}
    main(__doc__, parts, wb.LocalModel(GRANITE, memory_gb=2))
