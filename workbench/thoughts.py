"""A reasoning model's thoughts, which are no part of its reply."""

MARKS = (("<think>", "</think>"), ("[THINK]", "[/THINK]"))


def split_thought(text: str) -> tuple[str, str]:
    """The thought that `text` opens with, and the reply after it. A template may write the opening mark.

    >>> split_thought("Maybe 3.</think> It is 4."), split_thought("[THINK]Maybe 3")
    (('Maybe 3.', 'It is 4.'), ('Maybe 3', ''))
    """
    for opening, closing in MARKS:
        if closing in text or text.lstrip().startswith(opening):
            thought, _, reply = text.lstrip().removeprefix(opening).partition(closing)
            return thought.strip(), reply.lstrip()
    return "", text
