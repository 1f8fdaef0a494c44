"""The kinds of task, how to tell them from the targets, and a plain prompt for each."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from workbench.datasets.targets import whole_number
from workbench.items import listed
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
    """Each label once, in its commonest letter case. A blank is no label, and 1.0 is 1.

    >>> labels_of(["bug", "Bug", "bug", "Billing", ""]), labels_of(["1.0", "1", "0.0"])
    (('Billing', 'bug'), ('0', '1'))
    """
    counts = Counter(text for text in targets if text.strip())
    if all(map(str.isdecimal, (whole_number(text).lstrip("-") for text in counts))):
        counts = Counter(map(whole_number, counts))
    spelling = {text.casefold(): text for text, _ in reversed(counts.most_common())}
    return tuple(spelling[key] for key in sorted(spelling))


def guess_task(targets: Sequence[str]) -> str:
    """
    >>> guess_task(["yes", "no", "yes"]), guess_task(["12", "1,250", "-3.5"]), guess_task(['{"a": 1}'])
    ('label', 'number', 'json')
    >>> guess_task(["1", "5", "3"] * 9), guess_task(["Paris", "Rome"])
    ('label', 'exact')
    >>> guess_task(['["shop", "store"]', "bank", "bank", "bank", ""])
    'exact'
    """
    targets = [text for text in targets if text.strip()]
    if not targets:
        return "exact"
    if all(map(_is_object, targets)):
        return "json"
    accepted = [listed(text) if text.startswith("[") else [text] for text in targets]
    kinds = len(labels_of(targets)) if accepted == [[text] for text in targets] else 0
    targets = [text for texts in accepted for text in texts[:1]]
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
        named = f" The labels are: {', '.join(labels)}." if 2 <= len(labels) <= 20 else ""
        template, instruction = "Text: {input}\nLabel: {target}", f"Label the text.{named}"
    elif task == "json":
        keys = dict.fromkeys(key for text in filter(_is_object, targets[:50]) for key in json.loads(text))
        named = f" with the keys {', '.join(keys)}" if keys else ""
        template, instruction = "Text: {input}\nJSON: {target}", f"Reply with one JSON object{named}."
    elif task == "number":
        instruction = "Answer with a number."
    return Prompt(("Context: {context}\n" if context else "") + template, literal(instruction))


def _is_object(text: str) -> bool:
    try:
        return text.startswith("{") and bool(json.loads(text))
    except (ValueError, RecursionError):
        return False
