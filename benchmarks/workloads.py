"""The work that the speed figures are taken on: each function gives a solver and its items."""

import workbench as wb
from workbench import selection

SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def sentiment(model, items=96):
    """SST-2, with the same 16 shots for every item."""
    train = wb.load_dataset("sst2", "train")
    prompt = wb.Prompt("Review: {input}\nSentiment: {target}")
    solver = wb.classify(model, prompt, sorted(set(train.target)), selection.at_random(train, k=16))
    return solver, wb.load_dataset("sst2", "test").sample(frac=1, random_state=0).head(items)


def chains(model):
    """32 MultiArith items after 8 worked GSM8K problems, as chat turns."""
    prompt = wb.Prompt(
        "Question: {input}\nAnswer: {rationale}\nThe answer is {target}.",
        system="Solve each problem step by step.",
    )
    solver = wb.answer(model, prompt, wb.load_dataset("gsm8k", "train").head(8), max_tokens=128)
    return solver, wb.load_dataset("multiarith", "test").sample(32, random_state=0)


def intents(model, labels):
    """32 Banking77 items, each after its own 8 random shots, among the first `labels` labels."""
    train, test = (
        wb.load_dataset("banking77", "train"),
        wb.load_dataset("banking77", "test").sample(32, random_state=0),
    )
    shots = {text: train.sample(8, random_state=seed) for seed, text in enumerate(test.input)}
    prompt = wb.Prompt("Message: {input}\nIntent: {target}")
    return wb.classify(model, prompt, train.target.unique()[:labels], lambda item: shots[item["input"]]), test
