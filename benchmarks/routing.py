"""Selecting tools, and two stages against one big prompt, for docs/results.md:

python -m benchmarks.routing [bfcl] [references] [diagnostic]

`references` loads only the 1.7B model. After it, `diagnostic` finds its answers in the cache, and loads
only the 360M one. Replies are cached, so a second start resumes. No method sees a test item's answer.
"""

import sys
from dataclasses import replace

import workbench as wb
from benchmarks.running import main
from benchmarks.tables import accuracy, markdown, table
from benchmarks.workloads import LARGE, SMALL
from workbench import routing
from workbench.routing.picks import NO_TOOL

BFCL_EACH = 40
"""Rows with a right tool, and as many without."""


def scores(run):
    return run.table.score.to_numpy()


def run_all(solvers, test, metric):
    runs = {}
    for name, solver in solvers.items():
        runs[name] = wb.evaluate(solver, test, metric, name=name, workers=8, progress=False).whole()
        print(runs[name], file=sys.stderr, flush=True)
    return runs


def report(runs, measure, more):
    return table({name: [scores(run)] for name, run in runs.items()}, more, measure)


def counted(runs, *statuses):
    return [str(sum(run.counts.get(status, 0) for status in statuses)) for run in runs.values()]


def tokens(runs):
    return {"Tokens an item": [f"{run.table.tokens.mean():,.0f}" for run in runs.values()]}


def by_type(runs):
    kinds = next(iter(runs.values())).examples.gold_type
    return {
        f"{kind} ({count})": [accuracy(scores(run)[(kinds == kind).to_numpy()]) for run in runs.values()]
        for kind, count in kinds.value_counts().sort_index().items()
    }


def bfcl():
    model = wb.LocalModel(LARGE, memory_gb=6)
    test = wb.load_dataset("bfcl").groupby("gold_type").sample(BFCL_EACH, random_state=0)
    solvers = {
        "Always no tool": lambda item: NO_TOOL,
        "Written": routing.select_per_row(model),
        "By score": routing.select_per_row(model, by_score=True),
    }
    runs = run_all(solvers, test, routing.routing_accuracy)
    failures = {"Routing failures": counted(runs, "unparsed", "truncated")}
    yield report(runs, "Routing accuracy, %", by_type(runs) | failures | tokens(runs))


def tracker():
    return routing.tracker_tools(), wb.load_dataset("tracker_questions", "train")


def referenced():
    """The questions with the large model's answers, from the one big prompt. Its run comes with them."""
    solver, questions = (
        routing.one_prompt(wb.LocalModel(LARGE, memory_gb=6), *tracker()),
        wb.load_dataset("tracker_questions"),
    )
    [run] = run_all({"Reference": solver}, questions, routing.routing_accuracy).values()
    return routing.with_references(questions, solver, progress=False), run


def fact(answer, row):
    return row["gold_fact"].casefold() in answer.value.casefold()


def facts(run):
    """`run` on the questions that need a tool, scored by whether the answer holds what the tool gives."""
    asked = (run.examples.gold_fact != "").to_numpy()
    results = tuple(result for result, kept in zip(run.results, asked, strict=True) if kept)
    return replace(run, examples=run.examples[asked], results=results).rescore(fact)


def references():
    test, run = referenced()
    yield f"{len(test)} of {len(run)} questions have a reference."
    yield markdown(
        {
            "Model": [LARGE],
            "Routing accuracy, %": [accuracy(scores(routing.routes_of(run)))],
            "Holds the fact, %": [accuracy(scores(facts(run)))],
        }
    )


def diagnostic():
    (test, _), model, metric = referenced(), wb.LocalModel(SMALL, memory_gb=3), routing.similarity()
    solvers = {
        "One prompt": routing.one_prompt(model, *tracker()),
        "Two stages": routing.two_stage(model, *tracker()),
    }
    runs = run_all(solvers, test, metric)
    routes = {name: routing.routes_of(run) for name, run in runs.items()}
    yield f"{len(test)} questions, {metric.__name__}"
    lost = {"No answer": counted(runs, "unparsed", "truncated")}
    yield report(runs, "Similarity × 100", by_type(runs) | lost | tokens(runs))
    failures = {"Routing failures": counted(routes, "unparsed", "truncated")}
    yield report(routes, "Routing accuracy, %", by_type(routes) | failures)
    yield report({name: facts(run) for name, run in runs.items()}, "Holds the fact, %", {})


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (bfcl, references, diagnostic)})
