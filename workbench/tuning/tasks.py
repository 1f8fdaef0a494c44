"""The kinds of task, how to tell them from the targets, and a plain prompt for each."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from workbench.prompts import Prompt, literal

TASKS = {
    "label": "Pick a label",
    "number": "Give a number",
    "exact": "Free text, exact match",
    "f1": "Free text, word overlap (F1)",
    "json": "JSON, field by field",
}
"""By the name of the metric that scores each."""

MOST_LABELS = 100
_NUMBER = re.compile(r"[-+−]?[$€£]?\d[\d,]*(\.\d+)?%?")


def labels_of(targets: Sequence[str]) -> tuple[str, ...]:
    """Each label once, in its commonest letter case.

    >>> labels_of(["bug", "Bug", "bug", "Billing"])
    ('Billing', 'bug')
    """
    spelling = {text.casefold(): text for text, _ in reversed(Counter(targets).most_common())}
    return tuple(spelling[key] for key in sorted(spelling))


def guess_task(targets: Sequence[str]) -> str:
    """
    >>> guess_task(["yes", "no", "yes"]), guess_task(["12", "1,250", "-3.5"]), guess_task(['{"a": 1}'])
    ('label', 'number', 'json')
    >>> guess_task(["1", "5", "3"] * 9), guess_task(["Paris", "Rome"])
    ('label', 'exact')
    """
    if not targets:
        return "exact"
    if all(map(_is_object, targets)):
        return "json"
    kinds = len(labels_of(targets))
    if all(map(_NUMBER.fullmatch, targets)):
        return "label" if 2 <= kinds <= min(10, len(targets) / 4) else "number"
    if 2 <= kinds <= min(MOST_LABELS, 0.7 * len(targets)) and max(map(len, targets)) <= 60:
        return "label"
    return "f1" if sum(len(text.split()) for text in targets) > 4 * len(targets) else "exact"


def starting_prompt(
    task: str, labels: Sequence[str], targets: Sequence[str], context: bool = False
) -> Prompt:
    """A plain prompt to improve on. With `context`, it shows that column first."""
    template, instruction = "Question: {input}\nAnswer: {target}", "Answer briefly."
    if task == "label":
        listed = f" The labels are: {', '.join(labels)}." if 2 <= len(labels) <= 20 else ""
        template, instruction = "Text: {input}\nLabel: {target}", f"Label the text.{listed}"
    elif task == "json":
        keys = dict.fromkeys(key for text in filter(_is_object, targets[:50]) for key in json.loads(text))
        listed = f" with the keys {', '.join(keys)}" if keys else ""
        template, instruction = "Text: {input}\nJSON: {target}", f"Reply with one JSON object{listed}."
    elif task == "number":
        instruction = "Answer with a number."
    return Prompt("Context: {context}\n" * context + template, literal(instruction))


def _is_object(text: str) -> bool:
    try:
        return text.startswith("{") and bool(json.loads(text))
    except (ValueError, RecursionError):
        return False
