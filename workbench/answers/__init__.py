"""Reading a model's reply: the number, the label, the short answer or the JSON object that it states.

Each reader gives None where the reply states none plainly. Whether a reply was cut short is for the caller to
tell, from its finish reason.
"""

from workbench.answers.labels import extract_label
from workbench.answers.numbers import extract_number, same_number
from workbench.answers.objects import extract_json
from workbench.answers.phrases import extract_phrase
from workbench.normalizing import normalize_text

__all__ = [
    "extract_json",
    "extract_label",
    "extract_number",
    "extract_phrase",
    "normalize_text",
    "same_number",
]
