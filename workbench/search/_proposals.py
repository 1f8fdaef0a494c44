"""How APE gets instructions from a model: induced from examples, or reworded."""

import random
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from workbench.answers.phrases import extract_phrase, leads_in, undecorated
from workbench.fields import fill
from workbench.items import Row, fingerprint
from workbench.models import scope
from workbench.models.base import Model
from workbench.prompts import Prompt, continued
from workbench.solvers.turns import REPLY_TOKENS

PROPOSAL = (
    "One instruction was applied to each input below, and gave the output under it.\n\n{examples}\n\n"
    "What was the instruction? Make it one short command that would work for any new input."
)
PARAPHRASE = "Say this instruction in other words, and keep its meaning.\n\n{instruction}"
OPENING = 'The instruction: "'


def _unquoted(reply: str) -> str:
    """The text up to the quote that closes `OPENING`.

    >>> _unquoted('Add "s" to the word." It works.'), _unquoted('Add "s" to it')
    ('Add "s" to the word.', 'Add "s" to it')
    """
    return "".join(re.findall(r'^(?:"(?=\w))?((?:(?<=\s)"[^"\s][^"]*"|[^"])*)', reply.strip())).strip()


def _after_preamble(reply: str) -> str:
    """The instruction in a reply that did not go on from `OPENING`.

    >>> _after_preamble('I see a pattern.\\n\\nThe instruction was: **"Add s."**\\n\\nIt fits them all.')
    'Add s.'
    """
    quoted = re.search(r'(?m)(?:^|instruction\b[^:"\n]{0,30}:)[ *>]{0,6}["“](.+)["”][ *.]{0,4}$', reply)
    if quoted:
        return quoted[1]
    announced = [line for before, line in pairwise(filter(str.strip, reply.split("\n"))) if leads_in(before)]
    return _unquoted(undecorated(announced[0]) if announced else extract_phrase(reply) or "")


def _ask(model: Model, requests: Sequence[str], n: int, seed: int) -> list[str]:
    def ask(request: str) -> list[str]:
        text = continued(
            [{"role": "user", "content": request}] if model.can("chat") else request, OPENING, "\n\n"
        )
        replies = model.generate(text, 50, 0.9, "\n", n, seed, top_p=0.9)
        unclosed = [reply.text.strip() for reply in replies if reply.text.count('"') % 2 == 0]
        if len(unclosed) == n or any(not line or leads_in(line) for line in unclosed):
            # This model starts a reply of its own, so its first line may be a preamble. Let it finish.
            replies = model.generate(text, REPLY_TOKENS, 0.9, (), n, seed, top_p=0.9)
            return [_after_preamble(reply.text) for reply in replies if reply.finish_reason == "stop"]
        # One that ran out of tokens is still whole if its quote was closed.
        return [_unquoted(r.text) for r in replies if r.finish_reason == "stop" or r.text.count('"') % 2]

    return [said for replies in scope.together(ask, requests) for said in replies]


def propose(
    model: Model,
    prompt: Prompt,
    rows: Sequence[Row],
    subsets: int,
    shots: int,
    n: int,
    seed: int,
    request: str,
) -> list[str]:
    """`n` samples for each of some random subsets of `rows`."""
    dice = random.Random(seed)

    def shown() -> str:
        some = dice.sample(list(rows), min(shots, len(rows)))
        plain = Prompt(prompt.template)
        return "\n\n".join(f"{plain.render(row, form='raw')}{plain.gap}{plain.reply(row)}" for row in some)

    return _ask(model, [fill(request, {"examples": shown()}) for _ in range(subsets)], n, seed)


def paraphrase(model: Model, leaders: Sequence[str], n: int, seed: int, request: str) -> list[str]:
    return _ask(model, [fill(request, {"instruction": leader}) for leader in leaders], n, seed)


def unseen(instructions: Iterable[str], known: Iterable[str]) -> list[str]:
    """Without blanks, or repeats that differ only in letter case, spacing or closing punctuation."""
    first = dict.fromkeys(map(fingerprint, ["", *known]), "")
    for instruction in instructions:
        first.setdefault(fingerprint(instruction), instruction.strip())
    return list(filter(None, first.values()))
