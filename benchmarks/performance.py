"""The table in docs/performance.md. Run it on an idle machine:

python -m benchmarks.performance [ROW ...]

Every measurement has a process of its own, so none inherits a computed prefix or a peak of memory.
"""

import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from benchmarks import machine, measures, workloads

OLLAMA_PARALLEL = (1, 2, 4)
LATENCY, CONCURRENCY = 0.25, 32


def afresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(function, *arguments).result()
    print(f"  {function.__name__}{arguments}: {figures}", file=sys.stderr, flush=True)
    return figures


once = cache(afresh)


def fastest(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def row(work, measured, result, target, met):
    return f"| {work} | {measured} | {result} | {target} | {'met' if met else 'missed'} |"


def faster(work, ours, theirs, rival, target):
    times = theirs["seconds"] / ours["seconds"]
    measured = f"{ours['seconds']:.1f} s; {rival} {theirs['seconds']:.1f} s"
    return row(work, measured, f"{times:.1f}× faster", f"{target}×", times >= target)


def within(work, more, less, target, key="seconds", unit="s"):
    times = more[key] / less[key]
    measured = f"{more[key]:.2f} {unit} against {less[key]:.2f} {unit}"
    return row(work, measured, f"{times:.2f}×", f"at most {target}×", times <= target)


def classify():
    ours, stock = once(measures.sentiment), once(measures.stock_sentiment)
    yield faster("Classify 96 SST-2 items, 16 fixed shots", ours, stock, "stock", 10)


def chains():
    ours, stock = once(measures.chains), once(measures.stock_chains)
    yield faster("Chain of thought, 32 MultiArith items, 8 shots", ours, stock, "stock", 6)


def ollama():
    if not shutil.which("ollama"):
        yield "| The same, against Ollama | not measured: `ollama` is not on PATH | | | |"
        return
    ours = once(measures.chains)
    best = min(OLLAMA_PARALLEL, key=lambda parallel: once(measures.ollama_chains, parallel)["seconds"])
    theirs = once(measures.ollama_chains, best)
    yield faster("The same, against Ollama Q8_0", ours, theirs, f"Ollama, {best} at a time,", 2.5)


def samples():
    yield within(
        "16 samples of 64 tokens, against one", once(measures.samples, 16), once(measures.samples, 1), 2.5
    )


def labels():
    many, two = once(measures.intents, 77), once(measures.intents, 2)
    yield within("77 Banking77 labels, against 2; 8 shots that differ per item", many, two, 3)


def scale():
    many, few = once(measures.sentiment, 960), once(measures.sentiment)
    yield within("960 SST-2 items, against 96: time", many, few, 12)
    yield within("The same: peak memory", many, few, 1.2, "peak_gb", "GB")


def large():
    figures = once(measures.chains, workloads.LARGE)
    peak = figures["peak_gb"]
    yield row(
        "Chain of thought on the 1.7B model",
        f"{figures['seconds']:.0f} s",
        f"{peak:.1f} GB peak",
        "under 6 GB",
        peak < 6,
    )


def cached():
    first, again = afresh(measures.chains_with_cache), afresh(measures.chains_with_cache)
    live = once(measures.chains)["seconds"]
    times = live / again["seconds"]
    clean = first["live"] == 32 and not again["live"] and not again["torch"]
    measured = f"{again['seconds']:.3f} s; torch {'' if again['torch'] else 'not '}imported"
    yield row(
        "The 32 chains again from the cache, in a new process",
        measured,
        f"{times:.0f}× faster",
        "100×",
        clean and times >= 100,
    )


def hosted():
    from tests.loopback import Loopback

    with Loopback(latency=LATENCY) as server:
        figures = afresh(measures.hosted, server.url)
    rate, ideal = figures["calls"] / figures["seconds"], CONCURRENCY / LATENCY
    work = "`OpenAIModel`, 32 at a time, 250 ms latency"
    yield row(
        work, f"{rate:.0f} of {ideal:.0f} calls a second", f"{rate / ideal:.0%}", "90%", rate >= 0.9 * ideal
    )


def imports():
    def seconds(module):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"import {module}"], check=True)
        return time.perf_counter() - started

    pairs = [(seconds("workbench"), seconds("pandas")) for _ in range(9)]
    ours, theirs = ({"seconds": statistics.median(side)} for side in zip(*pairs, strict=True))
    yield within("`import workbench`, against `import pandas`", ours, theirs, 1.5)


def limit():
    """The least that the matrix products can take, for the tokens that were computed."""
    cost, sentiment, reasoning = once(measures.limit), once(measures.sentiment), once(measures.chains)
    decoded = reasoning["generated"] - 32
    per_row = (cost["step_32"] - cost["step_1"]) / 31
    steps = reasoning["longest"] * (cost["step_1"] - per_row) + decoded * per_row
    floors = sentiment["computed"] * cost["token"], (reasoning["computed"] - decoded) * cost["token"] + steps
    for work, figures, floor in zip(
        ("SST-2", "chain of thought"), (sentiment, reasoning), floors, strict=True
    ):
        times = figures["seconds"] / floor
        yield f"| Matrix products alone: {work} | {floor:.1f} s | {times:.1f}× the limit | | |"


def int8():
    small, usual = once(measures.chains_in_int8), once(measures.chains)
    measured = "; ".join(
        f"{name} {f['generated'] / f['seconds']:.0f} tokens a second, {f['right']} of 32 right"
        for name, f in (("int8", small), (usual["dtype"], usual))
    )
    yield f"| Chain of thought with int8 weights | {measured} | | | |"


ROWS = {
    f.__name__: f
    for f in (classify, chains, ollama, samples, labels, scale, large, cached, hosted, imports, limit, int8)
}


def main(names):
    if unknown := set(names) - set(ROWS):
        sys.exit(f"No row {', '.join(unknown)}. Choose from: {', '.join(ROWS)}.")
    from workbench import paths

    os.environ["WORKBENCH_DATA"] = str(paths.benchmarks())
    with tempfile.TemporaryDirectory() as empty:
        os.environ["WORKBENCH_HOME"] = os.environ["WORKBENCH_RECORDINGS"] = empty
        print(afresh(machine.describe), "\n\n| Work | Measured | Result | Target | |\n|---|---|---|---|---|")
        for name in names or ROWS:
            for line in ROWS[name]():
                print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
