"""Extraction, tags and preferences, for docs/results.md:

python -m benchmarks.jobs [snips] [nlupp] [llmbar] [--items N] [--model NAME] [--judge NAME]

`--items` is for each data set. Replies are cached, so a second start resumes.
"""

import argparse
import json

import numpy as np

import workbench as wb
from benchmarks.running import report, run_all, scores
from benchmarks.tables import table
from benchmarks.workloads import LARGER
from workbench.answers.records import drafted_schema
from workbench.models import schemas

SHOTS, WORKERS, MAX_TOKENS = 8, 16, 160
FOLLOWS = "The better answer follows the request precisely, and is correct. Style and length do not count."


def sample(name, items):
    return wb.load_dataset(name).sample(frac=1, random_state=0).head(items)


def fitting(run, schema):
    """The share of replies that hold JSON which fits."""
    found = [schemas.json_in(answer.calls[-1].reply_text) for answer in run.answers]
    fits = [text is not None and schemas.misfit(json.loads(text), schema) is None for text in found]
    return f"{100 * np.mean(fits):.0f}"


def snips(given):
    """The free solver gets the very prompt of the held one."""
    for name in ("snips/weather", "snips/restaurant"):
        train, solvers = wb.load_dataset(name, "train"), {}
        schema = drafted_schema(list(map(json.loads, train.target)))
        train["target"] = [
            json.dumps(schemas.conformed(json.loads(t), schema), ensure_ascii=False) for t in train.target
        ]
        for shots, demos in {
            "0 shots": None,
            f"{SHOTS} nearest": wb.selection.nearest(train, k=SHOTS),
        }.items():
            held = wb.extract(given.model, schema, demos=demos, max_tokens=MAX_TOKENS)
            solvers[f"{shots}, free"] = wb.answer(given.model, held.prompt, demos, max_tokens=MAX_TOKENS)
            solvers[f"{shots}, held to the schema"] = held
        runs = run_all(solvers.items(), test := sample(name, given.items), "fields", WORKERS)
        yield f"{name}, {len(test)} items"
        yield report(runs, "Field F1", {"Fit the schema, %": [fitting(run, schema) for run in runs.values()]})


def nlupp(given):
    train, test = wb.load_dataset("nlupp/banking", "train"), sample("nlupp/banking", given.items)
    targets = [*train.target, *wb.load_dataset("nlupp/banking").target]
    tags, prompt = (
        sorted({tag for cell in targets for tag in json.loads(cell)}),
        "Message: {input}\nTags: {target}",
    )
    closest, nearest = (wb.selection.nearest(train, k=k) for k in (1, SHOTS))
    solvers = {
        "Copy the nearest row's tags": lambda item: json.loads(closest(item).target.iloc[0]),
        "0 shots": wb.tag(given.model, prompt, tags, max_tokens=MAX_TOKENS),
        f"{SHOTS} nearest": wb.tag(given.model, prompt, tags, nearest, max_tokens=MAX_TOKENS),
    }
    yield f"{len(test)} items, {len(tags)} tags"
    yield report(run_all(solvers.items(), test, "tags", WORKERS), "Tag F1")


def llmbar(given):
    """A tie counts a half, as a coin would."""
    test = sample("llmbar", given.items)
    first, second = (
        wb.evaluate(lambda item, column=column: item[column], test.drop(columns="target"), progress=False)
        for column in ("output_1", "output_2")
    )
    agreed, ties = {}, []
    for judge in (given.model, wb.LocalModel(given.judge)):
        wins = scores(wb.prefer(judge, first, second, FOLLOWS, progress=False).b.whole())
        agreed[judge.name] = [np.where(test.target == "output_2", wins, 1 - wins)]
        ties.append(str((wins == 0.5).sum()))
    yield f"{len(test)} pairs"
    yield table(agreed, {"Ties": ties}, "Agrees with the published preference, %")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (snips, nlupp, llmbar)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--items", type=int, default=100)
    parser.add_argument("--model", type=wb.LocalModel, default=wb.default_model())
    parser.add_argument("--judge", default=LARGER, help="the second judge, which is compared with the model")
    given = parser.parse_args()
    if set(given.parts) - set(parts) or given.items < 2 or given.judge == given.model.name:
        parser.error(f"Choose from {', '.join(parts)}, with at least 2 items and two different models.")
    for name in given.parts or parts:
        print(f"### {name}, {given.model.name}\n", flush=True)
        for text in parts[name](given):
            print(text, end="\n\n", flush=True)
