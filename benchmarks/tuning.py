"""`wb.tune` against random prompts and against the best single technique, for docs/results.md:

python -m benchmarks.tuning [trec] [banking77] [sst2] [multiarith] [trec_seeds]

Each search gets 1,000 calls, its own test included, and never sees the items that are scored here. They are
those of the other tables. Replies are cached, so a second start resumes. WORKBENCH_SMALL=1 is a dry run.
"""

import sys
from functools import partial

import numpy as np

import workbench as wb
from benchmarks import reasoning
from benchmarks.running import main, scores
from benchmarks.tables import accuracy, differences, markdown, table
from benchmarks.tasks import MODEL, SEEDS, TASKS, likeliest_label
from workbench import selection
from workbench.lessons import size

CALLS, ITEMS = size(1000, small=100), size(200, small=4)
RANDOM, TUNED = "4 random shots", "Tuned"
BEST = {  # the highest row of each task in docs/results.md: its name, its selector, and whether it calibrates
    "trec": ("Nearest, calibrated", selection.nearest, True),
    "banking77": ("Nearest", selection.nearest, False),
    "sst2": ("Label-balanced random", selection.balanced, False),
}


def measure(solver, test, metric, items=ITEMS):
    if len(getattr(solver, "labels", ())) > 20 and not solver.calibrate and not hasattr(solver, "words"):
        solver = partial(likeliest_label, solver)
    run = wb.evaluate(solver, test.head(items), metric, workers=50, progress=False).whole()
    print(f"  {run}", file=sys.stderr, flush=True)
    return scores(run)


def search(model, train, prompt, seed=0):
    def show(board):
        print(
            f"  {board.candidate[0]}: {board.score[0]:.0%} of {board['items'][0]}",
            file=sys.stderr,
            flush=True,
        )

    best = wb.tune(model, train, CALLS, prompt=prompt, seed=seed, progress=False, on_board=show)
    if best.stopped:
        sys.exit(best.stopped)
    print(best.trials[["candidate", "round", "items", "score", "tokens"]], best, sep="\n", file=sys.stderr)
    return best


def classification(name):
    task, (single, selector, calibrate) = TASKS[name], BEST[name]
    best = search(task.model, task.train, task.solver().prompt)
    draws = [{}] if selector is selection.nearest else [{"seed": seed} for seed in SEEDS]
    methods = {
        RANDOM: [task.solver(selection.at_random(task.train, 4, seed)) for seed in SEEDS],
        single: [task.solver(selector(task.train, 4, **draw), calibrate=calibrate) for draw in draws],
        TUNED: [best.solver],
    }
    return (
        task.title,
        best,
        {m: [measure(s, task.test, "label") for s in each] for m, each in methods.items()},
    )


def multiarith():
    """It has one split, so the search gets the 500 questions that are not scored. They have no rationales."""
    model, items = wb.LocalModel(MODEL, memory_gb=3), wb.load_dataset("multiarith", "test")
    test = items.sample(100, random_state=0)
    train, template = items[~items.input.isin(test.input)], "Question: {input}\nAnswer: {target}"
    best = search(model, train[["input", "target"]], template)
    chain = wb.reasoning.chain_of_thought(
        model, selection.at_random(wb.load_dataset("gsm8k", "train"), reasoning.SHOTS)("")
    )
    sizes = {"questions": size(40, 10), "validation": size(40, 5), "prompts": 5, "batch": 5, "epochs": 1}
    found = wb.reasoning.automate_cot(chain, train, reasoning.SHOTS, metric="number", progress=False, **sizes)
    methods = {
        RANDOM: [wb.answer(model, template, selection.at_random(train, 4, s), max_tokens=32) for s in SEEDS],
        "Automate-CoT": [found.solver],
        TUNED: [best.solver],
    }
    return "MultiArith", best, {m: [measure(s, test, "number") for s in each] for m, each in methods.items()}


def part(run, done):
    title, best, methods = run()
    done.append((title, best, {name: np.mean(runs, axis=0) for name, runs in methods.items()}))
    yield f"{best.winner}, in {best.cost.calls:,} calls. {' '.join(best.findings)}"
    yield table(methods)


def against(others, tuned):
    changes, verdicts = differences(list(zip(others, tuned, strict=True))).values()
    return [f"{change}, {verdict}" for change, verdict in zip(changes, verdicts, strict=True)]


def trec_seeds(_):
    """A search for each seed, scored on the 300 test items that no other table uses."""
    task, (single, selector, calibrate) = TASKS["trec"], BEST["trec"]
    test = wb.load_dataset("trec", "test").drop(task.test.index)
    solvers = {single: task.solver(selector(task.train, 4), calibrate=calibrate)}
    for seed in SEEDS:
        best = search(task.model, task.train, task.solver().prompt, seed)
        solvers[f"Seed {seed}: {best.winner}"] = best.solver
    yield table({name: [measure(s, test, "label", size(300, small=4))] for name, s in solvers.items()})


def summary(done):
    titles, results, methods = zip(*done, strict=True)
    random, single, tuned = zip(*(each.values() for each in methods), strict=True)
    names = [list(each)[1] for each in methods]
    columns = {
        "Task": titles,
        "What `tune` chose": [best.winner for best in results],
        "Calls": [f"{best.cost.calls:,}" for best in results],
        "Tuned, %": list(map(accuracy, tuned)),
        "4 random shots, %": [f"{100 * each.mean():.1f}" for each in random],
        "Against random": against(random, tuned),
        "Best single technique, %": [
            f"{n}: {100 * s.mean():.1f}" for n, s in zip(names, single, strict=True)
        ],
        "Against the best": against(single, tuned),
    }
    gain = np.mean([100 * (after - before).mean() for before, after in zip(random, tuned, strict=True)])
    return f"{markdown(columns)}\n\nThe mean gain over four random shots is {gain:+.1f} points."


if __name__ == "__main__":
    runs, done = {name: partial(classification, name) for name in BEST} | {"multiarith": multiarith}, []
    parts = {name: partial(part, run) for name, run in runs.items()}
    main(__doc__, parts | {"trec_seeds": trec_seeds}, done)
    if done:
        print(summary(done))
