"""`wb.tune` and `wb.search.reflect`, for docs/results.md:

python -m benchmarks.tuning [trec] [sst2] [chat] [snips] [multiarith] [reflect]

A search gets 600 labelled rows, and never sees the items that are scored here. Its calls include its test.
The part `chat` runs DSPy too, with the Python that DSPY_PYTHON names, which needs `dspy` and `optuna`.
Replies are cached, so a second start resumes. WORKBENCH_SMALL=1 is a dry run.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import workbench as wb
from benchmarks.chat_server import chat_server
from benchmarks.running import main, scores
from benchmarks.tables import table
from benchmarks.tasks import TASKS
from workbench.lessons import size
from workbench.tuning.classifier import embeddings_alone

SMALL, TEACHER = "ibm-granite/granite-4.0-350m", "HuggingFaceTB/SmolLM3-3B"
ROWS, SEEDS = size(600, small=60), range(size(3, small=1))
CALLS, ITEMS = size(1000, small=100), size(300, small=4)
CHAT_CALLS, CHAT_ITEMS = size(600, small=100), size(200, small=4)
LONG_CALLS, LONG_ITEMS = size(400, small=100), size(100, small=4)
"""Writing a label takes longer than scoring it, and writing a record or a chain far longer."""
RIVALS = ("MIPROv2", "GEPA")
OWN, ALONE, RANDOM = "The task's prompt", "Embeddings alone", "The plain prompt, 4 random shots"


def sample(table, count):
    return table.sample(min(count, len(table)), random_state=0)[["input", "target"]]


def measure(solver, test, metric="label"):
    run = wb.evaluate(solver, test, metric, progress=False).whole()
    print(f"  {run}", file=sys.stderr, flush=True)
    return [scores(run)]


def search(model, rows, calls, **options):
    best = wb.tune(model, rows, calls, progress=False, **options)
    if best.stopped:
        sys.exit(best.stopped)
    board = best.trials[["candidate", "round", "items", "score", "tokens"]].to_string()
    print(board, best, best.cost, *best.findings, sep="\n", file=sys.stderr, flush=True)
    return best


def labelling(name):
    """The rows to search on, the items to score, the labels and the task's prompt."""
    task = TASKS[name]
    solver = task.solver()
    return (
        sample(task.train, ROWS),
        sample(wb.load_dataset(name, "test"), ITEMS),
        solver.labels,
        solver.prompt,
    )


def seeds(name):
    (rows, test, labels, prompt), model = labelling(name), TASKS[name].model
    methods = {
        ALONE: measure(embeddings_alone(rows, labels), test),
        OWN: measure(wb.classify(model, prompt, labels), test),
    }
    for seed in SEEDS:
        best = search(model, rows, CALLS, prompt=prompt, seed=seed)
        methods[f"Seed {seed}: {best.winner}"] = measure(best.solver, test)
    yield table(methods)
    tuned = [100 * runs[0].mean() for runs in list(methods.values())[2:]]
    yield f"The seeds' mean is {np.mean(tuned):.1f}%, and they are {np.ptp(tuned):.1f} points apart."


def rival(optimiser, url, rows, test, labels, prompt):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "answers.json"
        job = {"optimiser": optimiser, "url": url, "calls": CHAT_CALLS, "file": str(file), "labels": labels}
        job |= {"instruction": prompt.instruction, "rows": rows.to_numpy().tolist(), "test": list(test.input)}
        command = [
            os.environ.get("DSPY_PYTHON", sys.executable),
            "-P",
            Path(__file__).with_name("dspy_rival.py"),
        ]
        subprocess.run(command, input=json.dumps(job), text=True, stdout=sys.stderr, check=True)
        found = json.loads(file.read_bytes())
    right = np.array(
        [said == target for said, target in zip(found["answers"], test.target, strict=True)], float
    )
    return f"DSPy {found['version']} {optimiser}, {found['shots']} shots", right, found["calls"]


def chat():
    rows, test, labels, prompt = labelling("trec")
    test = test.head(CHAT_ITEMS)
    with chat_server(wb.LocalModel(SMALL)) as url:
        model = wb.OpenAIModel("model", url, concurrency=16, timeout=3600)
        best = search(model, rows, CHAT_CALLS, prompt=prompt)
        bare = best.trials[[not settings.blend for settings in best.trials.settings]].candidate.iloc[0]
        ours = {
            f"`tune`: {best.winner}": measure(best.solver, test),
            f"Its best prompt with no blend: {bare}": measure(best.pick(bare).solver, test),
            ALONE: measure(embeddings_alone(rows, labels), test),
            OWN: measure(wb.classify(model, prompt, labels), test),
        }
        with ThreadPoolExecutor() as pool:  # each mostly waits for one reply, and the server batches two
            rivals = list(pool.map(lambda name: rival(name, url, rows, test, labels, prompt), RIVALS))
    rivals.sort(key=lambda each: -each[1].mean())
    calls = [*(f"{calls:,}" for _, _, calls in rivals), f"{best.cost.calls:,}", "", "", ""]
    yield table({name: [right] for name, right, _ in rivals} | ours, {"Calls": calls})


def against_random(rows, test, metric, measure_name):
    model = wb.LocalModel(SMALL)
    best = search(model, rows, LONG_CALLS)
    plain = wb.tuning.starting_point(model, rows).edit(shots=4)
    methods = {
        RANDOM: [measure(plain.edit(seed=seed).build(model, rows), test, metric)[0] for seed in SEEDS],
        f"`tune`: {best.winner}": measure(best.solver, test, metric),
    }
    yield table(methods, {"Calls": ["", f"{best.cost.calls:,}"]}, measure_name)


def snips():
    rows, test = (wb.load_dataset("snips/weather", split) for split in ("train", "test"))
    return against_random(sample(rows, ROWS), sample(test, LONG_ITEMS), "fields", "Field F1")


def multiarith():
    """It has one split, so the search gets the 500 questions that are not scored. They have no rationales."""
    items = wb.load_dataset("multiarith", "test")
    test = sample(items, LONG_ITEMS)
    return against_random(sample(items[~items.input.isin(test.input)], ROWS), test, "number", "Accuracy, %")


def reflect():
    rows, test, labels, prompt = labelling("trec")
    solver = wb.classify(wb.LocalModel(SMALL), prompt, labels)
    better = wb.search.reflect(
        solver, rows, teacher=wb.LocalModel(TEACHER), max_calls=LONG_CALLS, progress=False
    )
    print(*better.rewrites, better, sep="\n", file=sys.stderr)
    methods = {OWN: measure(solver, test), "Rewritten": measure(better.solver, test)}
    yield table(methods, {"Calls": ["", f"{better.cost.calls:,}"]})
    kept = sum(rewrite.kept for rewrite in better.rewrites)
    yield f"Of {len(better.rewrites)} rewrites, {kept} were kept. The best:\n\n{better.prompt.instruction}"


if __name__ == "__main__":
    parts = {"trec": partial(seeds, "trec"), "sst2": partial(seeds, "sst2")}
    main(__doc__, parts | {"chat": chat, "snips": snips, "multiarith": multiarith, "reflect": reflect})
