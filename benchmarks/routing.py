"""Selecting tools, and two stages against one big prompt, for docs/results.md:

python -m benchmarks.routing [bfcl] [references] [diagnostic]

`references` loads only the 1.7B model. After it, `diagnostic` finds its answers in the cache, and loads
only the 360M one. Replies are cached, so a second start resumes. No method sees a test item's answer.
"""

from dataclasses import replace

import workbench as wb
from benchmarks.running import main, report, run_all, scores
from benchmarks.tables import accuracy, markdown
from benchmarks.workloads import LARGE, SMALL
from workbench import routing
from workbench.datasets.benchmarks.tool_use import NO_TOOL
from workbench.routing._select import SELECT_PER_ROW

WORKERS = 16
BFCL_EACH = 30
"""Rows with a right tool, and as many without."""
ONE_TOOL = SELECT_PER_ROW.edit(
    system='You pick a tool for a question. After "Tools:", name the one tool that the question needs. '
    f'If none fits, write "{NO_TOOL}". Give your reason on the next line.'
)


def counted(runs, *statuses):
    return [str(sum(run.counts.get(status, 0) for status in statuses)) for run in runs.values()]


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
        "Written, told to pick one": routing.select_per_row(model, prompt=ONE_TOOL),
    }
    runs = run_all(solvers.items(), test, routing.routing_accuracy, WORKERS)
    failures = {"Routing failures": counted(runs, "unparsed", "truncated")}
    several = [str(sum("," in (one.value or "") for one in run.answers)) for run in runs.values()]
    yield report(runs, "Routing accuracy, %", by_type(runs) | {"Named several": several} | failures)


def tracker():
    return routing.tracker_tools(), wb.load_dataset("tracker_questions", "train")


def referenced():
    """The questions with the large model's answers, from the one big prompt. Its run comes with them."""
    solver = routing.one_prompt(wb.LocalModel(LARGE, memory_gb=6), *tracker(), by_score=True)
    questions = wb.load_dataset("tracker_questions")
    [run] = run_all([("Reference", solver)], questions, routing.routing_accuracy, WORKERS).values()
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
    runs = run_all(solvers.items(), test, metric, WORKERS)
    routes = {name: routing.routes_of(run) for name, run in runs.items()}
    yield f"{len(test)} questions, {metric.__name__}"
    lost = {"No answer": counted(runs, "unparsed", "truncated")}
    yield report(runs, "Similarity × 100", by_type(runs) | lost)
    failures = {"Routing failures": counted(routes, "unparsed", "truncated")}
    yield report(routes, "Routing accuracy, %", by_type(routes) | failures)
    yield report({name: facts(run) for name, run in runs.items()}, "Holds the fact, %")


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (bfcl, references, diagnostic)})
