"""The tables in docs/performance.md. Run it on an idle machine:

python -m benchmarks.performance [--whole] [ROW ...]

Stock transformers is timed on one batch and scaled up, and the slowest rows have fewer items. `--whole` runs
everything at full size. Each model has a process of its own, and only one works at a time.
"""

import argparse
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

from benchmarks import machine, measures
from benchmarks.workloads import GRANITE, LARGE, SMALL

LATENCY, CONCURRENCY = 0.25, 32
NAMES = {SMALL: "SmolLM2-360M", GRANITE: "Granite 350M"}
HEADER = "| Work | Measured | Result |\n|---|---|---|"


def _process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _run(process, function, *arguments):
    started = time.perf_counter()
    figures = process.submit(function, *arguments).result()
    note = f"[{time.perf_counter() - started:.0f} s] {function.__name__}{arguments!s:.100}: {figures!s:.600}"
    print(" ", note, file=sys.stderr, flush=True)
    return figures


def afresh(function, *arguments):
    with _process() as process:
        return _run(process, function, *arguments)


@cache
def _process_of(name, dtype, stock):
    return _process()


@cache
def once(function, name, dtype, *arguments):
    process = _process_of(name, dtype, function.__name__.startswith("stock"))
    return _run(process, function, name, dtype, *arguments)


@cache
def _ollama():
    """Its figures, or why there are none."""
    if not shutil.which("ollama"):
        return "`ollama` is not on PATH"
    try:
        return afresh(measures.ollama)
    except RuntimeError as error:
        return f"Ollama failed ({error!s:.100})"


def fastest(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def row(work, measured, result=""):
    return f"| {work} | {measured} | {result} |"


def faster(work, ours, theirs, rival):
    times = theirs["seconds"] / ours["seconds"]
    measured = f"{ours['seconds']:.1f} s; {rival} {theirs['seconds']:.1f} s"
    return row(work, measured, f"{times:.1f}× faster")


def ratio(work, more, less, key="seconds", unit="s"):
    times = more[key] / less[key]
    measured = f"{more[key]:.2f} {unit} against {less[key]:.2f} {unit}"
    return row(work, measured, f"{times:.2f}×")


def _rival(whole):
    return "stock" if whole else "stock, from one batch,"


def classify(dtype, whole, name=SMALL):
    ours, stock = (
        once(measures.sentiment, name, dtype, 96),
        once(measures.stock_sentiment, name, dtype, whole),
    )
    yield faster(f"{NAMES[name]}: classify 96 SST-2 items, 16 fixed shots", ours, stock, _rival(whole))


def scale(dtype, whole):
    """It follows `classify` at once, since a process's peak of memory only ever rises."""
    items = 960 if whole else 288
    few, many = (once(measures.sentiment, SMALL, dtype, count) for count in (96, items))
    yield ratio(f"{items} SST-2 items, against 96: time", many, few)
    yield ratio("The same: peak memory", many, few, "peak_gb", "GB")


def chains(dtype, whole, name=SMALL, short=False):
    ours = once(measures.chains, name, dtype, 32, short)
    stock = once(measures.stock_chains, name, dtype, short, tuple(ours["lengths"]), whole)
    work = f"{NAMES[name]}: 32 chains of thought, 8 shots, {ours['prompt_tokens'] / 32:,.0f} tokens a prompt"
    yield faster(work, ours, stock, _rival(whole))


def short(dtype, whole):
    yield from chains(dtype, whole, short=True)


def granite(dtype, whole):
    yield from classify(dtype, whole, GRANITE)
    yield from chains(dtype, whole, GRANITE)


def ollama(dtype, whole):
    chained = once(measures.chains, SMALL, dtype, 32, False)
    replies = (
        ("One reply of 96 tokens of prose", once(measures.prose, SMALL, dtype), "prose"),
        ("One record copied from a message", once(measures.records, SMALL, dtype, False), "records"),
    )
    if isinstance(theirs := _ollama(), str):
        for work, ours, _ in replies:
            yield row(work, f"{ours['rate']:.1f} tokens a second", f"not compared: {theirs}")
        return
    yield faster("32 chains of thought, against Ollama Q8_0", chained, theirs["chains"], "Ollama")
    for work, ours, key in replies:
        share = ours["rate"] / theirs[key]["rate"]
        measured = f"{ours['rate']:.1f} tokens a second; Ollama Q8_0 {theirs[key]['rate']:.1f}"
        yield row(work, measured, f"{share:.2f} of its rate")


def schema(dtype, whole):
    free, held = (once(measures.records, SMALL, dtype, held) for held in (False, True))
    work = f"Three records under a schema ({held['generated']} tokens), against none ({free['generated']})"
    yield ratio(work, held, free)


def samples(dtype, whole):
    many, one = (once(measures.samples, SMALL, dtype, n) for n in (16, 1))
    yield ratio("16 samples of 64 tokens, against one", many, one)


def labels(dtype, whole):
    items = 32 if whole else 8
    many, two = (once(measures.intents, SMALL, dtype, count, items) for count in (77, 2))
    yield ratio(f"77 Banking77 labels, against 2; {items} items, each with its own 8 shots", many, two)


def limit(dtype, whole):
    """The least that the matrix products can take, for the tokens that were computed."""
    scored, chained = (
        once(measures.sentiment, SMALL, dtype, 96),
        once(measures.chains, SMALL, dtype, 32, False),
    )
    decoded = sum(chained["lengths"]) - 32

    def floors(kernel):
        cost = once(measures.stock_products, SMALL, dtype, kernel, (1, 8, 32, 512))
        per_token, per_row = cost[512] / 512, (cost[32] - cost[1]) / 31
        steps = max(chained["lengths"]) * (cost[1] - per_row) + decoded * per_row
        return scored["computed"] * per_token, (chained["computed"] - decoded) * per_token + steps

    works = {"SST-2": scored, "chains of thought": chained}
    for (work, figures), ours, usual in zip(works.items(), floors("ours"), floors("torch"), strict=True):
        seconds, floor = figures["seconds"], min(ours, usual)
        measured = f"{seconds:.1f} s against {floor:.1f} s; with torch's linear layer, {usual:.1f} s"
        work = f"Against the matrix products alone: {work}, {figures['computed']:,} tokens"
        yield row(work, measured, f"{seconds / floor:.2f}×")


def large(dtype, whole):
    items = 32 if whole else 8
    figures = afresh(measures.chains, LARGE, dtype, items, False)
    seconds, peak = f"{figures['seconds']:.0f} s", figures["peak_gb"]
    yield row(f"SmolLM2-1.7B: {items} chains of thought", seconds, f"{peak:.1f} GB peak")


def precision(dtype, whole):
    """How far each token's log-probability is from stock transformers' in float32."""
    exact = once(measures.stock_logprobs, SMALL, "float32", False)

    def error(values):
        return statistics.mean(abs(value - wanted) for value, wanted in zip(values, exact, strict=True))

    ours = error(once(measures.logprobs, SMALL, dtype))
    stock, int8 = (error(once(measures.stock_logprobs, SMALL, dtype, int8)) for int8 in (False, True))
    work = f"Mean error of {len(exact)} log-probabilities, against float32"
    measured = f"{ours:.4f}; stock {stock:.4f}; stock with int8 weights {int8:.4f}"
    yield row(work, measured, f"{ours / stock:.2f}×" if stock else "")
    kernels = {"ours": (1, 8, 32, 512), "torch": (1, 8, 32, 512), "int8": (1, 8)}
    costs = {name: once(measures.stock_products, SMALL, dtype, name, rows) for name, rows in kernels.items()}
    measured = "; ".join(
        f"{name} {cost[1] * 1e3:.0f} and {cost[8] * 1e3:.0f} ms" for name, cost in costs.items()
    )
    yield row("A step's matrix products, for 1 and 8 tokens", measured)


def cached(dtype, whole):
    live, again = once(measures.chains, SMALL, dtype, 32, False), afresh(measures.chains_from_cache)
    times = live["seconds"] / again["seconds"]
    assert live["live"] == 32 and not again["live"], "The second run must come wholly from the cache."
    measured = f"{again['seconds']:.3f} s; torch {'' if again['torch'] else 'not '}imported"
    yield row(
        "The 32 chains again from the cache, in a new process",
        measured,
        f"{times:.0f}× faster",
    )


def hosted(dtype, whole):
    from tests.loopback import Loopback

    with Loopback(latency=LATENCY) as server:
        figures = afresh(measures.hosted, server.url)
    rate, ideal = figures["calls"] / figures["seconds"], CONCURRENCY / LATENCY
    work = "`OpenAIModel`, 32 at a time, 250 ms latency"
    yield row(work, f"{rate:.0f} of {ideal:.0f} calls a second", f"{rate / ideal:.0%}")


def imports(dtype, whole):
    def seconds(module):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"import {module}"], check=True)
        return time.perf_counter() - started

    pairs = [(seconds("workbench"), seconds("pandas")) for _ in range(9)]
    ours, theirs = ({"seconds": statistics.median(side)} for side in zip(*pairs, strict=True))
    yield ratio("`import workbench`, against `import pandas`", ours, theirs)


BOTH = (classify, scale, chains, ollama, samples, labels, limit)
TABLES = {
    "auto": (*BOTH, short, granite, schema, precision, large, cached, hosted, imports),
    "float32": BOTH,
}


def main():
    rows = [function.__name__ for function in TABLES["auto"]]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", help=f"any of: {', '.join(rows)}")
    parser.add_argument("--whole", action="store_true", help="run everything at full size")
    parser.add_argument("--dtype", choices=TABLES, help="only this table")
    given = parser.parse_args()
    if unknown := set(given.rows) - set(rows):
        parser.error(f"No row {', '.join(unknown)}. Choose from: {', '.join(rows)}.")
    from workbench import paths

    os.environ["WORKBENCH_DATA"] = str(paths.benchmarks())
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as empty:
        os.environ["WORKBENCH_HOME"] = os.environ["WORKBENCH_RECORDINGS"] = empty
        print(afresh(machine.describe))
        for dtype in [given.dtype] if given.dtype else TABLES:
            print(f'\nWith dtype="{dtype}":\n\n{HEADER}')
            for function in TABLES[dtype]:
                if function.__name__ in (given.rows or rows):
                    for line in function(dtype, given.whole):
                        print(line, flush=True)
    print(f"\nThis took {(time.perf_counter() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
