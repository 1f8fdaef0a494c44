"""The label that a reply states.

No list could hold every way to deny or to hedge. So the list here is of the words that do neither: a clause
states a label only if all its other words are on it.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from workbench.answers.objects import in_words
from workbench.answers.phrases import DECLINES, TURN
from workbench.thoughts import split_thought

NAMES = "answer label class category classification sentiment intent type verdict choice option topic output"
THINGS = "review text message ticket email input sentence statement claim question request issue problem"
LINKS = """a an the this that it its i my we is s are be d would will as of for to in on into under with about
so therefore thus hence overall then here based sure final correct right best good most likely appropriate
clearly definitely think say believe choose pick select give go rate classify classified categorize categorise
labeled labelled belongs falls fits seems appears looks like expresses scores conclusion tone json
customer related very one letter code star stars team department priority result response prediction
正 确 確 选 選 项 項 答 案 是 为 為 应 應 该 該 最 终 終 所 以 因 此 择 擇 解 え は で す 故"""
PLAIN = frozenset(f"{NAMES} {THINGS} {LINKS}".split())

# These read a reply's outline, in which each label is written as <its position among the labels>.
_LABEL = re.compile(r"<(\d+)>")
_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。]*")
_CLAUSE_END = re.compile(r"[,;]|\s[-–]\s|—|(?<=>) ?[:(](?= ?(?:the|this|it)\b)")
_REASON = re.compile(r"\b(?:because|since|given|based on|due to|as (?:it|the|there))\b[^,;]*")
_CONTRAST = re.compile(r"(?:\b(?:it|this) (?:is not|isn't)|\bnot) (?:an? )?<\d+>(?= ?[,;]|$)")
_CONCLUDES = re.compile(r" ?(?:so|therefore|thus|hence|overall|i (?:choose|pick))\b")
_EXPLAINS = re.compile(r" ?(?:the|this|it|there)\b")
_NAMED = re.compile(rf"\b(?:{NAMES.replace(' ', '|')})(?: is| ?:)|答 案|正 解")
_IN_PASSING = re.compile(r"\b(?:the|some|any|no) <\d+> (?=\w)|\bnot <\d+>")
_OPEN_ENDED = re.compile(r"(?::|\b(?:be|is|or|not|as))\s*$")
_NEXT_EXAMPLE = re.compile(rf"\n ?(?:q|{THINGS.replace(' ', '|')}):")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


class Statement(NamedTuple):
    label: int
    end: int
    final: bool


def extract_label(text: str, labels: Iterable[str]) -> str | None:
    """The label that a reply plainly states, or None if it hedges, denies or leaves the choice open.

    >>> extract_label("That is **not positive**.", ["positive", "not positive"])
    'not positive'
    >>> extract_label("A cat is a pet, so C.", "ABCDE"), extract_label("Hardly urgent.", ["urgent", "low"])
    ('C', None)
    """
    text, choices = in_words(split_thought(text)[1]), sorted(dict.fromkeys(labels), key=len, reverse=True)
    if (bare := bare_label(text, choices)) is not None:
        return bare
    outline = _outline(text, choices)
    if not (stated := _statements(outline)):
        return None
    if invented := _NEXT_EXAMPLE.search(outline, stated[0].end):
        outline = outline[: invented.start()]
        stated = [statement for statement in stated if statement.end <= len(outline)]
    last = stated[-1]
    if not last.final and any(statement.label != last.label for statement in stated):
        return None
    rest = outline[last.end :]
    rivals = set(map(int, _LABEL.findall(_IN_PASSING.sub("", rest)))) - {last.label}
    return None if rivals or TURN.search(rest.lstrip()) or DECLINES.search(rest) else choices[last.label]


def bare_label(text: str, labels: Iterable[str]) -> str | None:
    """The label that is all of `text`, but for letter case and the marks around it."""
    for form in (str.strip, lambda s: s.strip(" \n\t.*`\"'()").casefold().removesuffix(".0")):
        said = form(text)
        if exact := [label for label in labels if form(label) == said != ""]:
            return exact[0]
    return None


def _statements(outline: str) -> list[Statement]:
    """The sentences that state a label and stand out: the first, the last, a whole line, or "Answer: …"."""
    sentences = [found for found in _SENTENCE.finditer(outline) if re.search(r"\w", found[0])]
    stated: list[Statement] = []
    for at, found in enumerate(sentences):
        sentence, is_last = found[0].strip(), at == len(sentences) - 1
        opens_line = outline[max(found.start() - 1, 0) : found.start()] in ("", "\n")
        stands_out = opens_line or is_last or _NAMED.search(sentence)
        if not stands_out or (label := _stated(sentence)) is None:
            continue
        lead = sentences[at - 1][0] if at else ""
        if _OPEN_ENDED.search(lead) and _is_bare(sentence) and _stated(f"{lead} <{label}>") is None:
            continue  # it only ends a sentence that began on the line before, such as "Ruled out:"
        # A label alone on the last line is the conclusion, unless it only ends a list of them.
        listed = bool(stated) and stated[-1].end == sentences[at - 1].end()
        closes = is_last and opens_line and not listed and _is_bare(sentence)
        stated.append(Statement(label, found.end(), closes or bool(re.search(r"\bfinal\b|最 终", sentence))))
    return stated


def _is_bare(sentence: str) -> bool:
    return not re.search(r"\w", _LABEL.sub("", sentence))


def _stated(sentence: str) -> int | None:
    if "?" in sentence:
        return None
    clauses = _CLAUSE_END.split(_CONTRAST.sub("", _REASON.sub("", sentence.rstrip(".!。"))))
    plain = [all(word in PLAIN for word in re.findall(r"\w+", _LABEL.sub("", each))) for each in clauses]
    at = max((at for at, clause in enumerate(clauses) if plain[at] and _LABEL.search(clause)), default=None)
    if at is None:
        return None
    start = max((n for n in range(at + 1) if _CONCLUDES.match(clauses[n])), default=0)
    explained = next((n for n in range(at + 1, len(clauses)) if _EXPLAINS.match(clauses[n])), len(clauses))
    labels = set(_LABEL.findall(_IN_PASSING.sub("", ",".join(clauses[explained:]))))
    labels |= set(_LABEL.findall(",".join(clauses[start:explained])))
    return int(labels.pop()) if len(labels) == 1 and all(plain[start:explained]) else None


def _outline(text: str, labels: list[str]) -> str:
    text = re.sub(r"\\boxed ?\{|<answer>", " final answer: ", text.replace("\\_", "_"))
    text = re.sub(r"\\(?:text|math)\w{0,2}|</answer>|[<>]|(?<!\w)_+|(?<!_)_+(?!\w)", "", text)
    text = re.sub(r"~~|[¬≠✗✘❌]|!=", " not ", text)  # marks that deny, as a word would
    mentions = "|".join(f"({_mention(label)})" for label in labels) or "(?!)"
    whole = rf"(?<!\w)(?<!\w['’])(?!(?<=[\d ][.-])\d)(?:{mentions})(?!\w|(?<=\d)[.,]\d)"
    text = re.sub(whole, lambda m: f"<{(m.lastindex or 0) - 1}>", _spaced(text), flags=re.IGNORECASE)
    text = re.sub(r"[*`#$]", "", text.lower().replace("’", "'"))
    if all(len(label) == 1 for label in labels):  # an option's own words may follow its letter
        text = re.sub(r"(<\d+>)(?:\)| \(|:)(?! ?(?:is|was|or|and|would)\b)[^<.\n]*", r"\1", text)
    return re.sub(" +", " ", text)


def _spaced(text: str) -> str:
    """`text` with single spaces, and with each Chinese or Japanese character as a word."""
    return re.sub(r"[^\S\n]+", " ", _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))).strip()


def _mention(label: str) -> str:
    """A pattern for the ways to write `label`, but not for "a cat", "I think", "e.g." or "no doubt"."""
    if len(label) == 1 and label.isascii() and label.isalpha():
        verb = r"(?:is|was|and|or|because|seems|fits|would)\b"
        word = rf"(?! (?!{verb})[a-zA-Z\d])" if label in "AaIi" else ""
        upper = rf"(?<=[a-z,] ){label.upper()}|" if label in "Aa" else ""
        return rf"(?:(?-i:{upper}{label.upper()}{word})|{label}(?! \w))(?![.'’-]\w)"
    words = re.split(r"(?<=\w)[\s_-]+(?=\w)", _spaced(re.sub("[<>]", "", label)))
    pattern = "[ _-]".join(map(re.escape, words)) or "(?!)"
    if label.casefold() in ("yes", "no"):  # in quotes, these are someone else's words
        return rf"(?<![\"“]){pattern}(?![ -](?!because|since|or\b)\w)"
    return pattern
