"""Single measurements, which return their figures as a dict. A process holds one model.

The model is loaded and has answered one unrelated prompt before the clock starts, and it keeps no prefix from
an earlier measurement.
"""

import resource
import statistics
import sys
import time
from functools import cache, wraps

import workbench as wb
from benchmarks import workloads

SAMPLED_STEPS = 16
"""The steps of a batch that stock transformers takes, where its time is estimated."""


@cache
def _loaded(name, dtype):
    model = wb.LocalModel(name, dtype=dtype, cache=False)
    model.generate("Warm up", 4)
    return model


def _fresh(name, dtype):
    model = _loaded(name, dtype)
    model._engine.forget()
    return model


def _best_of_three(measure):
    """For work of a few seconds, whose time a busy neighbour can move by a quarter."""

    @wraps(measure)
    def best(*arguments):
        return min((measure(*arguments) for _ in range(3)), key=lambda figures: figures["seconds"])

    return best


def peak_gb():
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def _evaluate(solver, items, metric=None):
    started = time.perf_counter()
    run = wb.evaluate(solver, items, metric, progress=False)
    seconds = time.perf_counter() - started
    if {"failed", "unfinished"} & set(run.counts):
        raise RuntimeError(f"The run did not finish: {run.notes}")
    calls = [call for answer in run.answers for call in answer.calls]
    return {
        "seconds": seconds,
        "peak_gb": peak_gb(),
        "right": run.counts.get("right", 0),
        "prompt_tokens": sum(call.prompt_tokens for call in calls),
        "lengths": [call.completion_tokens for call in calls],
        "live": sum(call.source == "live" for call in calls),
    }


def _local(engine, work, metric=None):
    before = engine.computed
    return _evaluate(*work, metric) | {"computed": engine.computed - before, **engine.details}


def sentiment(name, dtype, items):
    model = _fresh(name, dtype)
    return _local(model._engine, workloads.sentiment(model, items))


def chains(name, dtype, items, short):
    """With an empty cache, which `chains_from_cache` then reads."""
    engine = _fresh(name, dtype)._engine
    return _local(engine, workloads.chains(wb.LocalModel(name, dtype=dtype), items, short), "number")


def chains_from_cache():
    """The clock includes opening the cache, and the first use of everything but imports."""
    figures = _evaluate(*workloads.chains(wb.LocalModel(workloads.SMALL)), "number")
    return figures | {"torch": "torch" in sys.modules}


def intents(name, dtype, labels, items):
    model = _fresh(name, dtype)
    return _local(model._engine, workloads.intents(model, labels, items))


@_best_of_three
def samples(name, dtype, n):
    model = _fresh(name, dtype)
    started = time.perf_counter()
    model.generate(workloads.PROSE[0], 64, temperature=0.7, n=n)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "generated": sum(call.completion_tokens for call in model.history(n))}


def _in_turn(model, prompts, **options):
    """One reply after another. The time includes reading each prompt."""
    started = time.perf_counter()
    for prompt in prompts:
        model.generate(prompt, 96, **options)
    seconds = time.perf_counter() - started
    generated = sum(call.completion_tokens for call in model.history(len(prompts)))
    return {"seconds": seconds, "generated": generated, "rate": generated / seconds}


@_best_of_three
def prose(name, dtype):
    return _in_turn(_fresh(name, dtype), workloads.PROSE)


@_best_of_three
def records(name, dtype, held):
    options = {"schema": workloads.RECORD} if held else {}
    _loaded(name, dtype).generate("Warm up", 4, **options)
    return _in_turn(_fresh(name, dtype), workloads.RECORDS, **options)


def _worked_problems():
    """Pairs of a prompt and an ending, for comparing precisions."""
    rows = wb.load_dataset("gsm8k", "train").head(6).itertuples()
    return [("Question:", f" {row.input}\nAnswer: {row.rationale}") for row in rows]


def logprobs(name, dtype):
    scores = [_fresh(name, dtype).score(prompt, [ending])[0] for prompt, ending in _worked_problems()]
    return [value for score in scores for value in score.token_logprobs]


@cache
def _stock(name, dtype):
    from benchmarks.stock import Stock

    return Stock(name, dtype)


def _batches(solver, items):
    from benchmarks.stock import BATCH

    texts = [solver.preview(text).text for text in items.input]
    return [texts[at : at + BATCH] for at in range(0, len(texts), BATCH)]


def stock_sentiment(name, dtype, whole):
    """Unless `whole`, the first batch stands for all."""
    batches = _batches(*workloads.sentiment(wb.LocalModel(name, cache=False)))
    times = [_stock(name, dtype).classify(batch) for batch in batches[: None if whole else 1]]
    return {"seconds": statistics.mean(times) * len(batches), "timed": sum(times)}


def stock_chains(name, dtype, short, lengths, whole):
    """Unless `whole`, the start of the first batch stands for all, with replies of the given `lengths`."""
    solver, items = workloads.chains(wb.LocalModel(name, cache=False), short=short)
    stock, batches = _stock(name, dtype), _batches(solver, items)
    if whole:
        return {"seconds": sum(sum(stock.generate(batch, solver.max_tokens)) for batch in batches)}
    first, *later = stock.generate(batches[0], SAMPLED_STEPS)
    size, step = len(batches[0]), statistics.median(later)
    steps = sum(max(lengths[at : at + size]) - 1 for at in range(0, len(lengths), size))
    return {"seconds": first * len(batches) + step * steps, "first": first, "step": step, "steps": steps}


def stock_logprobs(name, dtype, int8):
    return [value for pair in _worked_problems() for value in _stock(name, dtype).logprobs(*pair, int8)]


def stock_products(name, dtype, kernel, counts):
    return _stock(name, dtype).products(kernel, counts)


def ollama():
    from tests.ollama_server import ollama_server

    settings = {"OLLAMA_NUM_PARALLEL": 1, "OLLAMA_CONTEXT_LENGTH": 2048}
    with ollama_server(workloads.SMALL, "q8_0", settings) as (url, name):
        model = wb.OpenAIModel(name, url, cache=False, concurrency=1, timeout=900)
        model.generate("Warm up", 4)
        return {
            "prose": _best_of_three(_in_turn)(model, workloads.PROSE),
            "records": _best_of_three(_in_turn)(model, workloads.RECORDS),
            "chains": _evaluate(*workloads.chains(model), "number"),
        }


def hosted(url, calls=640):
    model = wb.OpenAIModel("loopback", url, cache=False)
    model.generate("Warm up")
    items = wb.load_dataset("tickets", "train").sample(calls, replace=True, random_state=0)
    return _evaluate(wb.answer(model, "{input}\n{target}"), items) | {"calls": calls}
