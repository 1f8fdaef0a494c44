"""The many ways to write a number, brought to one: `-1250.75`, `6e4` or `1 1/2`."""

import math
import re
import unicodedata
from collections.abc import Callable

SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
SMALL += " sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = dict(zip(f"{SMALL} {TENS}".split(), [*range(20), *range(20, 100, 10)], strict=True))
SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_WORD, _SCALE = "|".join(WORDS), "|".join(SCALES)
SPELT = re.compile(
    rf"\b(?:minus |negative )?(?:{_WORD}|a(?= (?:{_SCALE})))"
    rf"(?:[ -](?:{_WORD})\b| (?:{_SCALE})(?: and(?= (?:{_WORD})\b))?)*\b"
)
NUMBER = re.compile(
    r"(?P<minus>(?<![\w)%-])-)?(?<!\w)(?<!\d\.)(?:(?P<whole>\d{1,9}) (?=\d\d?/\d))?"
    r"(?P<digits>(?:\d+(?:\.\d+)?|(?<!\.)\.\d+)(?:e[+-]?\d+)?)"
    rf"(?: ?/ ?(?P<under>\d+(?:\.\d+)?))?(?: (?P<scale>{_SCALE})\b)?"
)
_PARTS = re.compile(r"[ -](?:half|third|fourth|fifth|sixth|eighth|tenth)s?\b")
UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
NO_VALUE = "0/0"
"""Stands for what is not worked out here, such as a root. It counts as a number, and has no value."""
MYRIADS = {"千": 3, "万": 4, "萬": 4, "百万": 6, "千万": 7, "亿": 8, "億": 8}
_DECIMAL = r"(?<![\d.])(\d{1,30}(?:\.\d{1,30})?)"
_EXPONENT = r"\^ ?(?:[{(] ?([+-]?\d{1,3}) ?[})]|([+-]?\d{1,3})(?!\d|\.\d))"
_ARGUMENT = r" ?(?:\{{1,3} ?(-?[\d.]{1,30}) ?\}{1,3}|(\d))"


def _power(found: re.Match[str]) -> str:
    try:
        return repr(math.pow(float(found[1]), int(found[2] or found[3])))
    except (OverflowError, ValueError):
        return NO_VALUE


def _fraction(found: re.Match[str]) -> str:
    whole = f"{found[1]} " if found[1] else ""
    return f"{whole}{found[2] or found[3]}/{found[4] or found[5]}"


Rule = tuple[str, str | Callable[[re.Match[str]], str]]
# Applied before Unicode's own simplifying, which would make 52 of 5².
CHARACTERS: tuple[Rule, ...] = (
    ("[¼-¾⅐-⅞]", lambda found: f" {found[0]}"),
    ("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>"),
    (r"，(?!\d{3}(?!\d))|、", ", "),
    (r"(?<=\d)[MB]\b", "k"),  # a scale, where the lower-case letter would be a unit
    ("。", ". "),
    ("٫", "."),
    ("٬", ","),
)
# Applied in order to a lower-case reply whose runs of blanks are single spaces.
SPELLINGS: tuple[Rule, ...] = (
    # Markup, currencies and signs
    (r"<<[^<>]*>>|\\(?:text\w{0,2}|math\w{2}|left|right)\b|\\[,!()\[\]]|\\(?=[$%])|\bstep \d+", ""),
    (r"(?m)^ ?[-•] (?=\S)|\^\{?\\circ\}?", ""),
    (r"\\?[$€£¥₹]|\b(?:usd|eur|gbp|rs\.?)(?=\d)", ""),
    (r"\{,\}", ","),
    (r"[−–]|\b(?:negative|(?<=is )minus) (?=\d)|[负負](?=\d)", "-"),
    (r"≈|\\approx", "="),
    ("⁄", "/"),
    # Groups of thousands, then the decimal comma
    (
        r"(?<![\d.,])([1-9]\d{0,2}(?:(?:\.\d{3}){2,9}|\.\d{3}(?=,\d)))(?!\.?\d)(?:,(?=\d))?",
        lambda found: found[0].replace(".", "").replace(",", "."),
    ),
    (
        r"(?<![\d.,/])[1-9]\d{0,2}([ '’])\d{3}(?:\1\d{3}){0,8}(?![\d/]|-\w)(?:,(?=\d))?",
        lambda found: found[0].replace(found[1], "").replace(",", "."),
    ),
    (r"(?<![\d,.])0,(?=\d)(?!\d+,\d)", "0."),
    (r"(?<=\d),(?=(?:\d\d,)?\d{3}(?!\d))", ""),
    (r"(?<![\d,])(\d+),(\d\d?|\d{4,})(?!\d|,\d)", r"\1.\2"),
    # Fractions, powers and roots
    (rf"(\d?)\\[cdt]?frac{_ARGUMENT}{_ARGUMENT}", _fraction),
    (r"- (?<=[{:=]- )", "-"),
    (r"(?<=\d)\*\*(?=-?\d)", "^"),
    (rf"(?<=\d) ?(?:[x×*·⋅]|\\times|\\cdot) ?10 ?{_EXPONENT}", lambda found: f"e{found[1] or found[2]}"),
    (rf"(?<!\^){_DECIMAL} ?{_EXPONENT}(?!\^)", _power),
    (r"(?<=[a-z])(\}?)\^\{?-?\d\}?", r"\1"),
    (r"(?<!\d)\d+(?::\d+)+", NO_VALUE),  # a time or a ratio
    (rf"\bbetween {_DECIMAL}%? and {_DECIMAL}", NO_VALUE),
    (r"(?<=\d)(?:k|bn| lakhs?| crores?| million(?:en|es)| milliarden?)\b", f"*{NO_VALUE}"),
    (rf"\b(?:\d+|{_WORD}) and a half\b|\bhalf a (?:{_SCALE})\b", NO_VALUE),
    (r"\\pi\b|π|(?<=\d) ?pi\b", f"*{NO_VALUE}"),
    (r"\\?sqrt|[√∛]|\b(?:square|cube) root of|\\(?:log|ln|sin|cos|tan)(?![a-z])|分[之の]", f"*{NO_VALUE}^"),
    # Scripts without spaces
    (r"(?<=\d)([百千]万|[万萬亿億]|千(?![克米瓦卡]))", lambda found: f"e{MYRIADS[found[1]]}*"),
    (r"(?<=e\d)\*(?!\d)", ""),
    ("答案[是为為]|答えは|正解は", " answer is "),
    ("答案?:|答え:", " answer: "),
    (rf"(?<={UNSPACED.pattern})(?=[-\d])|(?<=\d)(?={UNSPACED.pattern})", " "),
)


def plain_numbers(text: str) -> str:
    """`text` in lower case, with each of its numbers in a form that `NUMBER` matches.

    >>> plain_numbers("1.250,75 or 6 x 10⁴")
    '1250.75 or 6e4'
    """
    text = unicodedata.normalize("NFKC", _applied(CHARACTERS, text))
    text = _applied(SPELLINGS, re.sub(r"[^\S\n]+", " ", text).strip().lower())
    unlisted, items = re.subn(r"(?m)^ ?\d\d?[.)] ", "", text)
    text = unlisted if items > 1 else text
    has_digits = bool(NUMBER.search(text))
    return SPELT.sub(lambda words: _digits(words, has_digits), text)


def _applied(rules: tuple[Rule, ...], text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _digits(words: re.Match[str], has_digits: bool) -> str:
    """Number words as digits, where they may be the answer and are not "no one" or "the two of them"."""
    lead = before(words)
    stated = re.search(r"answer(?: is|:)[ *:]*$", lead)
    alone = len(words.string) - len(words[0]) < 8 and not lead.strip(" *\"'")
    is_fraction = _PARTS.match(words.string, words.end())
    if is_fraction or (not (stated or alone) and (has_digits or words[0] == "one")):
        return words[0]
    total = group = 0.0
    for word in re.split("[ -]", words[0]):
        group = group * 100 if word == "hundred" else group + (word == "a") + WORDS.get(word, 0)
        if word in SCALES and word != "hundred":
            total, group = total + group * SCALES[word], 0
    return f"{'-' * words[0].startswith(('minus', 'negative'))}{total + group:.0f}"


def before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 24, 0) : match.start()]


def value_of(number: re.Match[str]) -> float:
    under = float(number["under"] or 1)
    size = float(number["whole"] or 0) + float(number["digits"]) / under if under else math.nan
    return (-size if number["minus"] else size) * SCALES.get(number["scale"], 1)
