"""The number that a reply gives as its answer."""

import math
import re

from workbench.answers.notation import NO_VALUE, NUMBER, UNSPACED, before, plain_numbers, value_of
from workbench.answers.objects import in_words
from workbench.answers.phrases import DECLINES
from workbench.thoughts import split_thought

STATED = re.compile(r"\\boxed ?\{|#### ?(?=-?\d[\d.]*(?![\d.]| \w))|\banswer\b[^.,;\n:=]{0,30}?\b(?:is|be)\b")
HEADED = re.compile(r"(?m)(?:^ ?a|\banswer)[*\" ]{0,3}(?:[:=]|$)")
AFTERWORD = re.compile(
    r"\n[*# ]{0,6}(?:q|question|problem|explanation|check|verification|note|confidence|sources?)\**:"
    r"|[.!\n] ?(?:let me know|feel free|i hope|see (?:page|section|also))\b|\(confidence\b"
)
SECOND_THOUGHT = re.compile(r"[.!?…\n][ *]{0,4}(?:actually,|(?:no,? )?wait[,.!]|correction|on second)")
DENIED = re.compile(
    r"(?:\bnot|n't|(?:\bis|'s|\bbe|^) ?(?:more|less|fewer) than) $|(?:^|is |: )(?:[<≤≥] ?|>)$"
)
RANGE = re.compile(r"(?:-| to )\d")
SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
ASIDE = re.compile(r"\([^()]*\)|\b(?:because|since|if|when|after|before|given|assuming)\b[^,]*")
ONWARD = re.compile(r"\b(?:so|therefore|thus|hence|leaving|leaves)\b")
CONCLUDES = re.compile(
    r" ?(?:so|therefore|thus|hence|in total|altogether|(?:that|this) (?:gives|makes|leaves))\b"
)
CLAUSE = re.compile(r"[,;:]|\b(?:so|therefore|thus|hence|and|but|leaving)\b")
CIRCUMSTANCE = re.compile(r"\b(?:in|for|of|per|on|over|from|at|than|the|all|each|every|day|week) $")
RESULT = re.compile(
    r"\b(?:is|are|was|were|be|equals|costs?|total of|left with) (?:about |approximately )?$|[是为為] $"
)
OR = re.compile(r"%? or ")
OPERATOR = r"(?:[+×÷·±^]|\\(?:times|cdot|div|pm)\b)"
OPERATOR_AFTER = re.compile(
    rf"[)}}]* ?(?:(?:{OPERATOR}|\*(?!\*)|/|(?<= )- ) ?[-({{*]*[\d\\]|\^|-[\d ]*\*{NO_VALUE})"
)
OPERATOR_BEFORE = re.compile(rf"(?:[\d)}}] ?(?:{OPERATOR}|\*|/)|\^|frac|\}}\{{) ?[({{\[]*$")


def extract_number(text: str) -> float | None:
    """The number that a reply gives as its answer. A percentage keeps its face value.

    A stated answer comes first, then a number in bold, then the main number of the last sentence.
    An expression that is not worked out, such as `5√2`, gives None.

    >>> extract_number("The answer is 4 packs of 6.")
    4.0
    >>> extract_number("So she has 31 apples left after 2 days.")
    31.0
    """
    text = plain_numbers(in_words(split_thought(text)[1]))
    afterword = AFTERWORD.search(text)
    match = _answer_in(text[: afterword.start()]) if afterword else None
    match = match or _answer_in(text)
    unclear = not match or _is_operand(match) or _is_hedged(match) or _is_taken_back(match, text)
    value = value_of(match) if match and not unclear else math.nan
    return value if math.isfinite(value) else None


def same_number(a: float, b: float) -> bool:
    """Whether two numbers are equal but for the rounding of floating-point arithmetic."""
    return math.isclose(a, b, rel_tol=1e-13, abs_tol=1e-12)


def _answer_in(text: str) -> re.Match[str] | None:
    for stated in reversed(list(STATED.finditer(text))):
        rest = text[stated.end() : stated.end() + 300]
        if re.search(r"\d", rest) and (match := _opening_number(rest, anywhere=True)):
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
    if DECLINES.search(text, text.rfind(sentences[-1])):
        return None
    bold = [span for span in BOLD.findall(text) if NUMBER.search(span) and not span.endswith(":")]
    stands_alone = len(bold) == 1 and not CONCLUDES.match(sentences[-1])
    if bold and (stands_alone or f"**{bold[-1]}**" in sentences[-1]):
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
            results = [m for m in reversed(found) if RESULT.search(before(m))]
            if len(found) > 1 and not results and UNSPACED.search(clause):
                return None  # the rule below rests on English words
            if main := results or [m for m in found if not CIRCUMSTANCE.search(before(m))]:
                return main[0]
    return NUMBER.search(sentence)


def _is_operand(number: re.Match[str]) -> bool:
    """Whether `number` is only a part of an expression that the reply did not work out."""
    after = number.string[number.end() : number.end() + 24]
    return bool(OPERATOR_AFTER.match(after) or OPERATOR_BEFORE.search(before(number)))


def _is_hedged(number: re.Match[str]) -> bool:
    """Whether the reply denies this value or offers others too: "5 or 6" and "5-6", but not "0.5 or 50%"."""
    if DENIED.search(before(number)) or RANGE.match(number.string, number.end()):
        return True
    if not (joint := OR.match(number.string, number.end())):
        return False
    other, value = NUMBER.match(number.string, joint.end()), value_of(number)
    return other is not None and not any(
        math.isclose(value * scale, value_of(other), rel_tol=0.01) for scale in (1, 100, 0.01)
    )


def _is_taken_back(number: re.Match[str], text: str) -> bool:
    """Whether the reply's last second thought comes to another number."""
    _, *thoughts = SECOND_THOUGHT.split(text)
    later = _answer_in(thoughts[-1]) if thoughts else None
    return later is not None and not same_number(value_of(later), value_of(number))
