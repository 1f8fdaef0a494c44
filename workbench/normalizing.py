"""Text as `exact` and `f1` compare it."""

import re
import unicodedata


def normalize_text(text: str) -> str:
    """`text` without case, punctuation, articles or extra spaces, for exact match and token F1.

    >>> normalize_text("The  U.S. has -1.5, or vitamin A!")
    'us has -1.5 or vitamin a'
    """
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    bare = re.sub(r"(?<=\d),(?=\d{3}(?!\d))|['’$`]|(?<=\b[^\W\d])\.(?=[^\W\d]\b)", "", text)
    # A sign, a decimal point and the bar of a fraction belong to their number.
    bare = re.sub(r"((?<!\w)[-.]\.?(?=\d)|(?<=\d)[.,/:](?=\d)|(?<=\w)#)|[^\w\s]|_", _unpunctuated, bare)
    *words, last = bare.split() or [" ".join(text.split())]
    return " ".join([word for word in words if word not in ("a", "an", "the")] + [last])


def _unpunctuated(mark: re.Match[str]) -> str:
    return " " if not mark[1] and unicodedata.category(mark[0]).startswith("P") else mark[0]
