"""What the tests of self-training share: a trainer that trains nothing, and a scripted annotator."""

import re

from scripted import Scripted


class Trainer:
    """It gives each of `models` in turn, and keeps what it was asked for."""

    def __init__(self, *models):
        self.models, self.bases, self.records, self.options = models, [], [], []

    def __call__(self, model, records, **options):
        self.bases.append(model)
        self.records.append(records)
        self.options.append(options)
        return self.models[min(len(self.bases), len(self.models)) - 1]


def learnt(record):
    """A record's target without its given spans."""
    return "".join(c for at, c in enumerate(record.target) if not any(a <= at < b for a, b in record.given))


def annotating(before, *arguments):
    """A model that opens a call before the word `before`, and samples these arguments in turn.

    Its loss on the next words is 9, or 3 after a result that holds `before`.
    """

    def score(prompt, continuation):
        if prompt.endswith("Output:"):
            text = prompt.rpartition("Input:")[2]
            return (
                -9.0 if continuation.endswith(" [") and f"{continuation[:-1]}{before}" not in text else -0.1
            )
        result = re.match(r"\[.*? -> (.*?)\] ", prompt)
        return -3.0 if result and before in result[1] and continuation.startswith(f" {before}") else -9.0

    return Scripted(lambda text, sampling: arguments[sampling.index % len(arguments)], score)
