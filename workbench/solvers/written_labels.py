"""A label that a model writes: telling it the labels, and reading its reply."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from workbench.answers.labels import bare_label, extract_label
from workbench.fields import literal
from workbench.items import Row, cell_text
from workbench.models.base import Model
from workbench.models.calls import Completion, Text
from workbench.prompts import Prompt
from workbench.solvers.base import Answer
from workbench.solvers.turns import follow_up, is_turn, no_answer
from workbench.thoughts import split_thought

OVERRULED = "The reply names a less likely label than the one chosen from its log-probabilities."


def one_of(labels: Sequence[str]) -> str:
    if any("," in label for label in labels):
        return "one of these labels:\n" + "\n".join(labels)
    return f"one of these labels: {', '.join(labels)}."


def listing(prompt: Prompt, labels: Sequence[str], demos: Sequence[Row]) -> Prompt:
    """`prompt`, with the labels in its instruction, unless its own words and `demos` show them all.

    >>> listing(Prompt(instruction="Sort it."), ["bug", "billing"], [{"target": "bug"}]).instruction
    'Sort it.\\nAnswer with one of these labels: bug, billing.'
    """
    words = prompt.text
    targets = {cell_text(row.get("target")).strip().casefold() for row in demos}

    def shown(label: str) -> bool:
        case = re.IGNORECASE if len(label) > 1 else re.NOFLAG
        return label.casefold() in targets or bool(
            re.search(rf"(?<!\w){re.escape(label)}(?!\w)", words, case)
        )

    if prompt.is_verbatim or all(map(shown, labels)):
        return prompt
    return prompt.edit(
        instruction=f"{prompt.instruction}\nAnswer with {literal(one_of(labels))}".lstrip("\n")
    )


def first_token_probs(reply: Completion, labels: Sequence[str]) -> dict[str, float]:
    """How likely each label was to open the reply, if the likely tokens tell the labels apart.

    They need not sum to 1: the rest went to other words. A label outside the server's list is left out, for
    its probability is unknown and not 0.
    """
    words = zip(reply.tokens, reply.top_logprobs, strict=False)
    choices = next((top for token, top in words if any(map(str.isalnum, token))), {})
    probs: dict[str, float] = {}
    for token, logprob in choices.items():
        start = token.strip().casefold()
        begun = [label for label in labels if start and label.casefold().startswith(start)]
        if len(start) < 3 and start not in map(str.casefold, begun):
            continue  # "a" and "in" begin sentences more often than labels
        if len(begun) > 1:
            return {}
        for label in begun:
            probs[label] = min(probs.get(label, 0.0) + math.exp(max(logprob, -700)), 1.0)
    return probs


def written_label(
    model: Model, prompt: Prompt, labels: Sequence[str], asked: Text, reply: Completion
) -> Answer:
    """The label in `reply`, or else the one that the model gives when it is asked for that alone."""
    unread = replace(no_answer(reply), method="text")
    if reply.finish_reason == "refusal":
        return unread
    text = split_thought(reply.text)[1].strip()
    rationale, stated = _parts(prompt, text)
    named = extract_label(stated, labels) if reply.finish_reason == "stop" else None
    if weighed := _by_first_token(reply, labels, named):
        return weighed
    if reply.finish_reason == "length":
        if "\n" in text and not is_turn(model, asked):  # in raw text, the line's end is the answer's end
            named = bare_label(text.partition("\n")[0], labels)
        if not named and not bare_label(re.split(r"\n|\.\s", text, maxsplit=1)[0], labels):
            return unread
    request = f"If you reached an answer, reply with nothing but {one_of(labels)}"
    named = named or extract_label(follow_up(model, asked, reply.text, request), labels)
    return Answer(named, rationale=rationale, method="text") if named else unread


def _parts(prompt: Prompt, reply: str) -> tuple[str | None, str]:
    """The rationale, if the template asks for one, and what follows the template's cue for the label."""
    cue = prompt.template.partition("{target}")[0].rpartition("}")[2].strip().rpartition("\n")[2]
    marks = list(re.finditer(rf"(?im)(?:^|(?<=\. ))[ *]{{0,4}}{re.escape(cue)}", reply)) if cue else []
    if prompt.reasons_first:
        return (reply[: marks[-1].start()].strip(), reply[marks[-1].end() :]) if marks else (reply, reply)
    return None, reply[marks[0].end() :] if marks and marks[0].start() == 0 else reply


def _by_first_token(reply: Completion, labels: Sequence[str], named: str | None) -> Answer | None:
    """The likeliest label, if the reply opens with its label. Any other first word says nothing about it."""
    if not (probs := first_token_probs(reply, labels)):
        return None
    likeliest, said = max(probs, key=probs.__getitem__), reply.text.strip().casefold()
    if named is None:
        alone = len(reply.tokens) == 1 and said == reply.tokens[0].strip().casefold()
        if not (alone and likeliest.casefold().startswith(said) and probs[likeliest] > 0.5):
            return None
    elif named not in probs or not re.match(rf"\W*{re.escape(named.casefold())}(?! ?\w)", said):
        return None
    # A server's sampler can pass over the likeliest token even at temperature 0, as Ollama's does.
    notes = () if named in (None, likeliest) else (OVERRULED,)
    return Answer(likeliest, probs=probs, method="top_logprobs", notes=notes)
