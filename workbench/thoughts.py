"""A reasoning model's thoughts, which are no part of its reply."""

import re

MARKS = (("<think>", "</think>"), ("[THINK]", "[/THINK]"))
_MENTIONS = re.compile(r"""\w \Z|(?<![\w.!?])[`"']\Z""")
"""The text before a mark that is only spoken of: in the middle of a sentence, or in quotes."""


def split_thought(text: str) -> tuple[str, str]:
    """The thought that `text` opens with, and the reply after it. A template may write the opening mark.

    >>> split_thought("Maybe 3.</think> It is 4."), split_thought("[THINK]Maybe 3")
    (('Maybe 3.', 'It is 4.'), ('Maybe 3', ''))
    >>> split_thought("Write <think>so</think>.")
    ('', 'Write <think>so</think>.')
    """
    if not (marks := _marks(text)):
        return "", text
    thought, _, reply = text.lstrip().removeprefix(marks[0]).partition(marks[1])
    return thought.strip(), reply.lstrip()


def has_thought(text: str) -> bool:
    return _marks(text) is not None


def is_thinking(text: str) -> bool:
    """Whether `text` ends inside its thought."""
    return (marks := _marks(text)) is not None and marks[1] not in text


def may_open(text: str) -> bool:
    """Whether `text` is so short that it could yet become an opening mark."""
    return any(opening.startswith(text.lstrip()) for opening, _ in MARKS)


def opened_by(prompt: str) -> str:
    """The opening mark that `prompt` ends with, if any, so that the model begins inside a thought."""
    return next((opening for opening, _ in MARKS if prompt.rstrip().endswith(opening)), "")


def _marks(text: str) -> tuple[str, str] | None:
    for opening, closing in MARKS:
        before, closed, _ = text.partition(closing)
        only_closes = closed and opening not in before and not _MENTIONS.search(before[-2:])
        if text.lstrip().startswith(opening) or only_closes:
            return opening, closing
    return None
