"""The number that a reply gives as its answer."""

import math
import re
import unicodedata

from workbench.thoughts import split_thought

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
# Applied in order to a lower-case reply whose runs of blanks are single spaces.
PLAIN_NUMBERS = (
    (r"<<[^<>]*>>|\\(?:text\w{0,2}|math\w{2})\b|\\[,!()\[\]]|\\(?=[$%])|\bstep \d+", ""),
    (r"(?m)^ ?[-•] (?=\S)|\^\{?\d\}?|[²³]", ""),
    (r"\\?[$€£¥₹]|\b(?:usd|eur|gbp|rs\.?)(?=\d)", ""),
    (r"\{,\}", ","),
    (r"(\d?)\\[dt]?frac\{(-?[\d.]+)\}\{([\d.]+)\}", r"\1 \2/\3"),
    (r"- (?<=[{:=]- )", "-"),
    (r"[−–]|\b(?:negative|(?<=is )minus) (?=\d)", "-"),
    (r"(?<=\d)(?:,(?=(?:\d\d,)?\d{3}(?!\d))| (?=0\d\d(?!\d)))", ""),
    (r"(?<![\d,])(\d+),(\d\d?)(?!\d|,\d)", r"\1.\2"),
    (r"≈|\\approx", "="),
)
STATED = re.compile(r"\\boxed ?\{|#### ?(?=-?\d[\d.]*(?![\d.]| \w))|\banswer\b[^.,;\n:=]{0,30}?\b(?:is|be)\b")
HEADED = re.compile(r"(?m)(?:^ ?a|\banswer)[*\" ]{0,3}(?:[:=]|$)")
AFTERWORD = re.compile(r"\n[*# ]{0,6}(?:q|question|problem|explanation|check|verification|note)\**:")
SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
ASIDE = re.compile(r"\([^()]*\)|\b(?:because|since|if|when|after|before|given|assuming)\b[^,]*")
ONWARD = re.compile(r"\b(?:so|therefore|thus|hence|leaving|leaves)\b")
CLAUSE = re.compile(r"[,;:]|\b(?:so|therefore|thus|hence|and|but|leaving)\b")
CIRCUMSTANCE = re.compile(r"\b(?:in|for|of|per|on|over|from|at|than|the|all|each|every|day|week) $")
RESULT = re.compile(r"\b(?:is|are|was|were|be|equals|total of|left with) (?:about |approximately )?$")


def extract_number(text: str) -> float | None:
    """The number that a reply gives as its answer. A percentage keeps its face value.

    A stated answer comes first, then a number in bold, then the main number of the last sentence.

    >>> extract_number("The answer is 4 packs of 6.")
    4.0
    >>> extract_number("So she has 31 apples left after 2 days.")
    31.0
    """
    text = _plain_numbers(text)
    afterword = AFTERWORD.search(text)
    match = _answer_in(text[: afterword.start()]) if afterword else None
    match = match or _answer_in(text)
    value = _value(match) if match else math.nan
    return value if math.isfinite(value) else None


def same_number(a: float, b: float) -> bool:
    """Whether two numbers are equal but for the rounding of floating-point arithmetic."""
    return math.isclose(a, b, rel_tol=1e-13, abs_tol=1e-12)


def _reply(text: str) -> str:
    """`text` without a reasoning model's thoughts, and with one space for each run of blanks."""
    return re.sub(r"[^\S\n]+", " ", split_thought(text)[1]).strip()


def _plain_numbers(text: str) -> str:
    text = _reply(re.sub(r"(?<=\d)[\xa0\u2009\u202f](?=\d{3}(?!\d))", "", text)).lower()
    for pattern, replacement in PLAIN_NUMBERS:
        text = re.sub(pattern, replacement, text)
    unlisted, items = re.subn(r"(?m)^ ?\d\d?[.)] ", "", text)
    text = unlisted if items > 1 else text
    text = re.sub("[¼-¾⅐-⅞]", lambda m: " " + unicodedata.normalize("NFKC", m[0]).replace("⁄", "/"), text)
    has_digits = bool(NUMBER.search(text))
    return SPELT.sub(lambda words: _digits(words, has_digits), text)


def _digits(words: re.Match[str], has_digits: bool) -> str:
    """Number words as digits, where they may be the answer and are not "no one" or "the two of them"."""
    before = _before(words)
    stated = re.search(r"answer(?: is|:)[ *:]*$", before)
    alone = len(words.string) - len(words[0]) < 8 and not before.strip(" *\"'")
    if not (stated or alone) and (has_digits or words[0] == "one"):
        return words[0]
    total = group = 0.0
    for word in re.split("[ -]", words[0]):
        group = group * 100 if word == "hundred" else group + (word == "a") + WORDS.get(word, 0)
        if word in SCALES and word != "hundred":
            total, group = total + group * SCALES[word], 0
    return f"{'-' * words[0].startswith(('minus', 'negative'))}{total + group:.0f}"


def _answer_in(text: str) -> re.Match[str] | None:
    for stated in reversed(list(STATED.finditer(text))):
        if match := _opening_number(text[stated.end() : stated.end() + 300], anywhere=True):
            return match
    if headings := list(HEADED.finditer(text)):
        rest = text[headings[-1].end() :]
        # "Answer:" opens either the answer or the working that leads to it.
        if match := (None if "=" in rest else _opening_number(rest)) or _conclusion(rest):
            return match
    return _conclusion(text)


def _opening_number(text: str, anywhere: bool = False) -> re.Match[str] | None:
    """The number that `text` opens with, or the result of the sum that it opens with."""
    sentence = SENTENCE_END.split(text.lstrip(' \n:*{"`'), maxsplit=1)[0]
    opening = NUMBER.match(sentence)
    if opening and not re.match(r"[^a-wyz(]*=", sentence):
        return opening
    return _main_number(sentence) if opening or anywhere else None


def _conclusion(text: str) -> re.Match[str] | None:
    if bare := NUMBER.fullmatch(text.strip().partition("\n")[0].rstrip(" *.").lstrip("*")):
        return bare
    sentences = [sentence for sentence in SENTENCE_END.split(text) if NUMBER.search(sentence)]
    if not sentences or text.rstrip().endswith("="):
        return None
    bold = [span for span in BOLD.findall(text) if NUMBER.search(span) and not span.endswith(":")]
    if bold and (len(bold) == 1 or f"**{bold[-1]}**" in sentences[-1]):
        return _main_number(bold[-1])
    return _main_number(sentences[-1])


def _main_number(sentence: str) -> re.Match[str] | None:
    """The number that a sentence asserts, as against those that set the scene ("for 3 days")."""
    if "=" in sentence:
        result, *onward = ONWARD.split(sentence.rpartition("=")[2])
        return (_main_number(onward[-1]) if onward else None) or NUMBER.search(result)
    for text in (ASIDE.sub(",", sentence), sentence):
        for clause in reversed(CLAUSE.split(text)):
            found: list[re.Match[str]] = list(NUMBER.finditer(clause))
            results = [m for m in reversed(found) if RESULT.search(_before(m))]
            if main := results or [m for m in found if not CIRCUMSTANCE.search(_before(m))]:
                return main[0]
    return NUMBER.search(sentence)


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 24, 0) : match.start()]


def _value(number: re.Match[str]) -> float:
    under = float(number["under"] or 1)
    size = float(number["whole"] or 0) + float(number["digits"]) / under if under else math.nan
    return (-size if number["minus"] else size) * SCALES.get(number["scale"], 1)
