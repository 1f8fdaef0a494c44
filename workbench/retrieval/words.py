"""The words of a text in any script, as a search matches them."""

import unicodedata
from functools import cache
from itertools import pairwise

import regex

# These scripts put no space between words. Korean does, but joins its particles to them.
_SIGNS = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_UNSPACED = _SIGNS + r"\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = regex.compile(rf"(?V1)({_LETTER}[{_LETTER}\p{{M}}]*)|((?:[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*)+)")
_SIGN = regex.compile(f"[{_SIGNS}]")
# Joiners, the dot that folding leaves on a Turkish İ, and the vowel marks that Arabic and Hebrew may omit.
_OPTIONAL = regex.compile(r"(?V1)[\u200c\u200d\ufe00-\ufe0f]|(?<=i)\u0307|[\p{Mn}&&[\u0590-\u06ff]]")


def _folded(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return folded if folded.isascii() else _OPTIONAL.sub("", folded)


def all_words(text: str) -> list[str]:
    """Where a script does not mark its words, each pair of neighbouring letters stands for one.

    >>> all_words("The केला"), all_words("在首都")
    (['the', 'केला'], ['在', '首', '都', '在首', '首都'])
    """
    found = []
    for word, unspaced in _RUN.findall(_folded(text)):
        if word:
            found.append(word)
        else:
            letters = regex.findall(r"\X", unspaced)
            found += [letter for letter in letters if len(letters) == 1 or _SIGN.match(letter)]
            found += map("".join, pairwise(letters))
    return found


@cache
def _stop_words() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    return frozenset(STOPWORDS_EN_PLUS)


def words(text: str) -> list[str]:
    """What TF-IDF and BM25 match on.

    >>> words("Who was Henry V's ﬁrst WIFE?")
    ['henry', 'v', 'first', 'wife']
    """
    common = _stop_words()
    return [word for word in all_words(text) if word not in common]


def begins_a_word(start: str, text: str) -> bool:
    """Whether a word of `text` begins with `start`. Arabic and Hebrew join an article to its word's front.

    >>> begins_a_word("died", "He studied."), begins_a_word("首都", "它的首都是")
    (False, True)
    """
    joined = rf"[{_UNSPACED}\p{{Arabic}}\p{{Hebrew}}]"
    edge = rf"(?:(?<![\p{{L}}\p{{M}}])|(?={joined})|(?<={joined}\p{{M}}*))"
    return bool(regex.search(edge + regex.escape(_folded(start)), _folded(text)))


def title_key(title: str) -> str:
    """Equal for titles that differ only in letter case, accents, punctuation or an opening "The".

    >>> title_key("the  Grey_Pétrel?"), title_key("C++")
    ('grey petrel', 'c++')
    """
    bare = regex.sub(r"(?<=\p{Latin})\p{Mn}+|['’]", "", unicodedata.normalize("NFD", _folded(title)))
    return " ".join(regex.sub(r"[^\P{P}#%&]", " ", bare).split()).removeprefix("the ")
