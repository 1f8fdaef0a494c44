"""Whether a chain's own arithmetic leads to its answer. A model that is told one often just copies it."""

import re

from workbench.answers.notation import SCALES, WORDS
from workbench.tools.arithmetic import calculate
from workbench.tools.base import ToolError

NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"
TERM = rf"[( ]*{NUMBER}(?: [a-z]+){{0,4}}[ )]*"
"""A number, with its brackets and a few words for its unit."""
EQUATION = re.compile(rf"((?:{TERM}[-+*/]){{1,20}}{TERM})=(?=( ?-?{TERM}(?:[-+*/]{TERM}){{0,20}}))")
SPELLINGS = (
    (r"<<.*?>>|\\[()\[\]]|\\?[$€£]|\*\*|(?<=\d),(?=\d{3}\b)", ""),
    (r"×|\\times|\\cdot|\bx\b(?= ?[\d(])|(?<=\d)x(?=\d)", "*"),
    (r"÷|\\div", "/"),
    ("[−–]", "-"),
    ("(?<=[a-z])/(?=[a-z])", " per "),
    (r"[^\S\n]+", " "),
)
NAMED = (
    WORDS | SCALES | {"twice": 2, "double": 2, "half": 2, "pair": 2, "third": 3, "quarter": 4, "dozen": 12}
)
UNITS = {7, 12, 24, 60, 100, 1000}
"""Numbers that a chain may multiply or divide by unbidden, such as the minutes in an hour."""


def leads_to(answer: float, chain: str, question: str) -> bool:
    """Whether each sum is right and uses given numbers or earlier results, and the last is `answer`.

    >>> leads_to(9, "She has 2 * 6 = 12 eggs, and then 12 - 3 = 9.", "Two boxes of 6 eggs lose 3.")
    True
    >>> leads_to(9, "She has 2 + 6 = 9 eggs.", "Two boxes of 6 eggs lose 3.")
    False
    """
    question, result = _plain(question), None
    known = _numbers(question) | {NAMED[word] for word in re.findall("[a-z]+", question) if word in NAMED}
    for left, right in EQUATION.findall(_plain(chain)):
        value, result = _value(left), _value(right)
        factors = {float(number) for number in re.findall(rf"[*/][( ]*({NUMBER})", left)} & UNITS
        if value is None or result is None or not _near(value, result) or _numbers(left) - known - factors:
            return False
        known |= _numbers(right)
    return result is not None and _near(result, answer)


def _plain(text: str) -> str:
    text = text.lower()
    for pattern, replacement in SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text


def _numbers(text: str) -> set[float]:
    return set(map(float, re.findall(NUMBER, text)))


def _value(side: str) -> float | None:
    bare = re.sub("[a-z ]", "", side)
    # A sum may stand inside the brackets of its sentence.
    spare = bare.count("(") - bare.count(")")
    try:
        return float(calculate(bare[spare:] if spare >= 0 else bare[:spare]))
    except ToolError:
        return None


def _near(a: float, b: float) -> bool:
    """Equal but for rounding to two decimals."""
    return abs(a - b) < 0.00501
