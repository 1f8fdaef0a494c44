"""Prompts trained by gradient, against zero-shot and few-shot, for docs/results.md:

python -m benchmarks.soft_prompts [trec] [sst2] [autoprompt]

Replies and trainings are kept, so a second start resumes. No method sees a test item, and each has its
default learning rate. WORKBENCH_MODEL names another model, and WORKBENCH_SMALL=1 runs it at a toy size.
"""

import sys
from functools import partial

import workbench as wb
from benchmarks.running import against, main, report, run_all, scores
from benchmarks.tables import table
from benchmarks.tasks import ITEMS, SEEDS, TASKS
from benchmarks.workloads import TINY
from workbench import selection, training

STEPS, SWAPS = wb.lessons.size(80, small=1), wb.lessons.size(10, small=1)
BATCH, SHOTS = wb.lessons.size(8, small=2), 4
START = "given for the above text"
SOFT = {
    "Prompt tuning": training.prompt_tuning,
    "P-tuning": training.p_tuning,
    "Prefix-tuning": training.prefix_tuning,
}


def trained(model, task, prompt, labels):
    """Each method's name, solver and training. All start from the zero-shot prompt."""
    bare, start = prompt.edit(instruction=""), prompt.instruction + "\n\n"
    records = training.records_from(task.train, bare)
    for name, method in SOFT.items():
        tuned = method(
            model, records, start=start, steps=STEPS, batch_size=BATCH, among_labels=True, progress=False
        )
        print(tuned.training, file=sys.stderr, flush=True)
        yield name, wb.classify(tuned, bare, labels), tuned.training


def autoprompt(task=TASKS["trec"]):
    """Five triggers, which start as plain words. That is not the zero-shot prompt, so both are shown."""
    model, test = wb.default_model(TINY), task.test.head(wb.lessons.size(ITEMS, small=4))
    prompt, labels = task.solver().prompt, task.solver().labels
    question, answer = task.template.rsplit(":", 1)
    template = prompt.edit(template=f"{question} {{triggers}}:{answer}")
    found = training.autoprompt(model, task.train, template, start=START, steps=SWAPS, progress=False)
    solvers = {
        "Zero-shot": wb.classify(model, prompt, labels),
        "Start": found.start,
        "AutoPrompt": found.solver,
    }
    runs = run_all(solvers.items(), test, "label", workers=32)
    yield report(runs, "Accuracy, %")
    yield against(runs, "Start", "Accuracy, %")
    yield f"{found!r} {found.training.summary}"


def compare(task):
    model, test = wb.default_model(TINY), task.test.head(wb.lessons.size(ITEMS, small=4))
    prompt, labels = task.solver().prompt, task.solver().labels

    def runs_of(name, *solvers):
        named = ((f"{name} {number}", solver) for number, solver in enumerate(solvers))
        return list(run_all(named, test, "label", workers=32).values())

    shots = [selection.at_random(task.train, SHOTS, seed) for seed in SEEDS[: wb.lessons.size(3, small=1)]]
    runs = {
        "Zero-shot": runs_of("Zero-shot", wb.classify(model, prompt, labels)),
        f"{SHOTS} random shots": runs_of("Shots", *(wb.classify(model, prompt, labels, s) for s in shots)),
    }
    costs = [None, None]
    for name, solver, cost in trained(model, task, prompt, labels):
        runs[name] = runs_of(name, solver)
        costs.append(cost)

    def column(cell):
        return [cell(cost) if cost else "" for cost in costs]

    unit = next(cost for cost in costs if cost and cost.method == "prompt tuning")
    more = {
        "Trained parameters": column(lambda cost: f"{cost.parameters:,}"),
        "Values kept": column(lambda cost: f"{cost.stored:,}"),
        "Tokens to train": column(lambda cost: f"{cost.tokens:,}"),
        "Time to train, relative": column(lambda cost: f"{cost.seconds / unit.seconds:.1f}"),
        "Tokens an item": [f"{each[0].table.tokens.mean():,.0f}" for each in runs.values()],
    }
    yield table({name: list(map(scores, each)) for name, each in runs.items()}, more)


if __name__ == "__main__":
    soft = {name: partial(compare, TASKS[name]) for name in ("trec", "sst2")}
    main(__doc__, soft | {"autoprompt": autoprompt})
