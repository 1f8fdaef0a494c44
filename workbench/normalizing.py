"""Text as it is compared: apart from case and spacing, or as `exact` and `f1` do."""

import re
import unicodedata

_KEPT = (
    r"(?<![\w-])-(?=[\w(.])|(?<!\w)\.(?=\d)",  # a sign, and a decimal point
    r"(?<=\d)[.,/:](?=\d)",  # inside a number
    r"(?<=\w)#|(?<=\b[^\W\d])-(?![\w-])|(?<=\b[a-d]{2})-(?![\w-])|(?<=\b[a-d]{3})-(?![\w-])",  # C#, A-, AB-
    r"(?<=^[^\W\d])\*$|!(?==)",  # A*, !=
)
_OPERATOR = re.compile(
    r"((?<![\w-])[^\W\d]|\d[^\W\d]?|\)) ?([-*/]) ?(?=[^\W\d]\b(?!-\w\w)|\()"  # x - y, 2*x
    r"|((?<![\w-])[^\W\d]|\d[^\W\d]?|\))(?: (-) | ?(\*) ?)(?=\d)"  # x - 1, 2*3
)
_SIGNS = {"-": "−", "*": "×", "/": "÷"}
_ARTICLE = re.compile(r"(?<!\S)(?:an|the) |(?<!\S)a (?![^\W\d](?!\S)|[^\w\s] )")
# Chinese, Japanese, Thai, Lao, Tibetan, Burmese and Khmer put no space between words.
_UNSPACED = re.compile(
    "([\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff\u0e00-\u109f\u1780-\u17ff])"
)


def folded(text: str) -> str:
    """
    >>> folded(" Card\\n LOST ")
    'card lost'
    """
    return " ".join(text.casefold().split())


def normalize_text(text: str) -> str:
    """`text` without case, punctuation, articles or extra spaces. Signs, and the letter A, are kept.

    >>> normalize_text("The  U.S. has -1.5, or vitamin A!")
    'us has -1.5 or vitamin a'
    >>> normalize_text("A B"), normalize_text("A-"), normalize_text("x = -y")
    ('a b', 'a-', 'x = -y')
    """
    return _ARTICLE.sub("", with_articles(text))


def with_articles(text: str) -> str:
    text = folded(unicodedata.normalize("NFKC", text)).replace("−", "-")
    bare = re.sub(r"(?<=\d),(?=\d{3}(?!\d))|['’$`]|(?<=\b[^\W\d])\.(?=[^\W\d]\b)", "", text)
    bare = _OPERATOR.sub(lambda m: f"{m[1] or m[3]} {_SIGNS[m[2] or m[4] or m[5]]} ", bare)
    bare = re.sub(rf"({'|'.join(_KEPT)})|[^\w\s]|_", _unpunctuated, bare)
    return " ".join(bare.split()) or text


def _unpunctuated(mark: re.Match[str]) -> str:
    return " " if not mark[1] and unicodedata.category(mark[0]).startswith("P") else mark[0]


def same_text(a: str, b: str) -> bool:
    """Whether two texts normalize alike. A capital A after another word is a letter, and no article.

    >>> same_text("vitamin A deficiency", "vitamin deficiency"), same_text("A cat", "the cat")
    (False, True)
    """
    if any(re.search(r"\w,? A\b", text) and not (text.istitle() or text.isupper()) for text in (a, b)):
        a, b = (re.sub(r"(?<= )a(?= )", "a-", with_articles(text)) for text in (a, b))
    return normalize_text(a) == normalize_text(b)


def words(text: str) -> list[str]:
    """The words of the normalized text. In a script without spaces, each character is one.

    >>> words("The 首都 is")
    ['首', '都', 'is']
    """
    return _UNSPACED.sub(r" \1 ", normalize_text(text)).split()
