"""Tasks for `tune`, and models whose skill at them depends on the prompt in ways that a test chooses."""

import random
import re

import numpy as np
import pandas as pd
from scripted import Scripted

LABELS = ("ant", "bee", "cat", "dog")
PROMPT = "Text: {input}\nLabel: {target}"


def notes(count=360, topics=12):
    """A note's topic fixes its label."""
    inputs = [f"note {n} on topic {n % topics}" for n in range(count)]
    return pd.DataFrame({"input": inputs, "target": [LABELS[n % topics % 4] for n in range(count)]})


def sums(count=300):
    return pd.DataFrame(
        {"input": [f"sum {n}" for n in range(count)], "target": [str(2 * n) for n in range(count)]}
    )


def by_topic(texts):
    return np.eye(40)[[int(text.split()[-1]) % 40 if text[-1:].isdigit() else 39 for text in texts]]


def lucky(chance, *facts):
    return random.Random(repr(facts)).random() < chance


def reader(skill, salt=0, **options):
    """It scores the right label highest with the chance `skill(text, topics shown, the item's topic)`."""

    def score(text, label):
        *shown, topic = [int(n) for n in re.findall(r"on topic (\d+)", text)] or [0]
        if not re.search(r"\d\n\w+:$", text):  # a content-free input
            return -1.0
        meant = LABELS[(topic + (not lucky(skill(text, shown, topic), salt, text))) % 4]
        return -1.0 if label.strip() == meant else -3.0

    return Scripted('Sort the notes."', score, **options)


def copier(**options):
    """It needs an example of the item's topic, and then is nearly always right."""
    return reader(lambda text, shown, topic: 0.95 if shown[-1:] == [topic] else 0.4, **options)


def reckoner(**options):
    """It is poor unless it reasons, and good only after worked examples from its own table."""

    def reply(text, sampling):
        if not (asked := re.findall(r"sum (\d+)", text)) or text.endswith('The instruction: "'):
            return 'Double it."'
        n = int(asked[-1])
        if "```" in text:
            return "\ndef solution():\n    return -1"
        if text.endswith("the answer is"):
            return " " + re.findall(r"makes (\d+)", text)[-1]
        chance = 0.9 if "makes" in text else 0.45 if "step by step" in text or "rolls" in text else 0.05
        value = 2 * n + (not lucky(chance, text, sampling.index))
        return f" Twice that makes {value}.\nThe answer is {value}." if chance > 0.1 else str(value)

    return Scripted(reply, **options)
