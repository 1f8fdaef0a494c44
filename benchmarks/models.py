"""The small models on classification, arithmetic and extraction, for docs/results.md.

python -m benchmarks.models [MODEL ...]
"""

import json
import sys

import workbench as wb
from benchmarks.tables import differences, markdown
from benchmarks.tasks import TASKS

MODELS = (
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "ibm-granite/granite-4.0-350m",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
ITEMS = 100


def sample(name):
    return wb.load_dataset(name, "test").sample(ITEMS, random_state=0)


def classification(model, task):
    labels = sorted(set(task.train.target))
    prompt = wb.Prompt(task.template, task.instruction.format(labels=", ".join(labels)))
    solver = wb.classify(model, prompt, labels, wb.selection.balanced(task.train, k=8))
    return solver, sample(task.name), "label"


def arithmetic(model):
    worked = wb.load_dataset("gsm8k", "train").head(4)
    return wb.reasoning.chain_of_thought(model, worked, max_tokens=160), sample("multiarith"), "number"


def extraction(model):
    train = wb.load_dataset("snips/weather", "train")
    fields = sorted({field for target in train.target for field in json.loads(target)})
    instruction = f"Copy the fields that the request gives into a JSON object. They are: {', '.join(fields)}."
    prompt = wb.Prompt("Request: {input}\nJSON: {target}", instruction)
    return wb.answer(model, prompt, wb.selection.at_random(train, k=8)), sample("snips/weather"), "json"


WORK = {
    "TREC": lambda model: classification(model, TASKS["trec"]),
    "SST-2": lambda model: classification(model, TASKS["sst2"]),
    "MultiArith": arithmetic,
    "SNIPS": extraction,
}


def measure(name):
    model, scores = wb.LocalModel(name), {}
    for title, work in WORK.items():
        run = wb.evaluate(*work(model), name=f"{name}, {title}", progress=False).whole()
        print(run, file=sys.stderr, flush=True)
        scores[title] = run.table.score.to_numpy()
    return scores


def column(runs):
    """Each model's score, with its verdict against the first model where there is one."""
    verdicts = ["cannot tell", *differences([(runs[0], run) for run in runs[1:]])["Verdict"]]
    said = ["" if verdict == "cannot tell" else f", {verdict}" for verdict in verdicts]
    return [f"{100 * run.mean():.1f}{verdict}" for run, verdict in zip(runs, said, strict=True)]


if __name__ == "__main__":
    names = sys.argv[1:] or MODELS
    measured = [measure(name) for name in names]
    columns = {title: column([scores[title] for scores in measured]) for title in WORK}
    means = [f"{100 * sum(run.mean() for run in scores.values()) / len(WORK):.1f}" for scores in measured]
    print(markdown({"Model": [name.rpartition("/")[2] for name in names], **columns, "Mean": means}))
