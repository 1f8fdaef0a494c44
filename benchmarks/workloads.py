"""The work that the speed figures are taken on: prompts, and functions that give a solver and its items."""

import workbench as wb
from workbench import selection

SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LARGER = "HuggingFaceTB/SmolLM3-3B"
GRANITE = "ibm-granite/granite-4.0-350m"


def sentiment(model, items=96):
    """SST-2, with the same 16 shots for every item."""
    train = wb.load_dataset("sst2", "train")
    prompt = wb.Prompt("Review: {input}\nSentiment: {target}")
    solver = wb.classify(model, prompt, sorted(set(train.target)), selection.at_random(train, k=16))
    return solver, wb.load_dataset("sst2", "test").sample(frac=1, random_state=0).head(items)


def chains(model, items=32, short=False):
    """MultiArith after 8 worked GSM8K problems as chat turns: the first 8, or of under 220 characters."""
    shots = wb.load_dataset("gsm8k", "train")
    if short:
        shots = shots[shots.input.str.len() + shots.rationale.str.len() < 220]
    prompt = wb.Prompt(
        "Question: {input}\nAnswer: {rationale}\nThe answer is {target}.",
        system="Solve each problem step by step.",
    )
    solver = wb.answer(model, prompt, shots.head(8), max_tokens=128)
    return solver, wb.load_dataset("multiarith", "test").sample(32, random_state=0).head(items)


def intents(model, labels, items=32):
    """Banking77 items, each after its own 8 random shots, among the first `labels` labels."""
    train, test = (
        wb.load_dataset("banking77", "train"),
        wb.load_dataset("banking77", "test").sample(32, random_state=0).head(items),
    )
    shots = {text: train.sample(8, random_state=seed) for seed, text in enumerate(test.input)}
    prompt = wb.Prompt("Message: {input}\nIntent: {target}")
    return wb.classify(model, prompt, train.target.unique()[:labels], lambda item: shots[item["input"]]), test


def _asked(*texts):
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


PROSE = [
    _asked("Write a long story about the keeper of a lighthouse."),
    _asked("Explain at length how bread rises, for a curious child."),
    _asked("Write a long letter to a friend who is moving to another country."),
]

FIELDS = ("customer", "company", "product", "address", "problem")
RECORD = {
    "type": "object",
    "properties": {field: {"type": "string"} for field in FIELDS},
    "required": list(FIELDS),
    "additionalProperties": False,
}
_TASK = f"Copy the {', '.join(FIELDS)} from this message into a JSON record.\n\n"
_SHOWN = (
    _TASK
    + "This is Ida Moss of Moss Bakery. The steel dough mixer that you sent to 4 Mill Lane, Leeds has a "
    "fault: the bowl does not lock into place.",
    '{"customer": "Ida Moss", "company": "Moss Bakery", "product": "steel dough mixer", '
    '"address": "4 Mill Lane, Leeds", "problem": "the bowl does not lock into place"}',
)
RECORDS = [
    _asked(*_SHOWN, _TASK + message)
    for message in (
        "Hello, I am Tomasz Wielgosz from Harbour Street Dental Practice. Last week you delivered an "
        "adjustable oak standing desk to 118 Harbour Street, Aberdeen. Sadly the left motor stops halfway"
        " and makes a loud grinding noise. Please call me.",
        "Priya Raghunathan here, writing for Northfield Community Library. Our colour laser printer with "
        "two trays, at 27 Alder Crescent, Northfield, is giving trouble: every second page comes out with"
        " a grey stripe down the middle. Can someone come by?",
        "Good morning. My name is Beatriz Almeida and I run Almeida Garden Supplies, at Unit 9, Riverside"
        " Trading Estate, Bristol. We bought your solar powered irrigation timer in May, and now the "
        "display goes blank whenever it rains overnight. Thank you.",
    )
]
