"""A column of targets as a metric needs it: no error cells, one decimal mark, one spelling of each label."""

import re
import unicodedata
import warnings
from collections import Counter

from workbench.normalizing import folded

ERROR = re.compile(
    r"#[¡¿]?(DIV/0|VALUE|REF|NAME|NUM|NULL|SPILL|CALC|ERROR|FIELD|BLOCKED|UNKNOWN|WERT|BEZUG|ZAHL|VALEUR|NOM"
    r"|NOMBRE|VALOR|VALORE|RIF|NOME|DEEL/0|WAARDE|VERW|NAAM|GETAL) ?[!?]|#N/[ADB]|#NV|Err:\d{3}|#{5,}"
)
ASSERTION = re.compile(r"(not-)?(is|contains)-[a-z-]+$|[a-z][a-z0-9-]*(\([\d.]+\))?:")
NUMBER = re.compile(
    r"(?P<before>[-+−–(]?(?:(?:[A-Z]{0,3}[$€£¥]?|[A-Za-z]{1,3}\.?(?= )) ?)[-−]?)"
    r"(?P<digits>,?\d(?:[\d.,'’\s]*\d)?)(?P<after>[eE][-+]?\d+|\D{0,30})"
)
NEGATIVE = re.compile(r"^\(([$€£¥]?\d[\d.,\s]*[%€]?)\)$|^([$€£¥]?\d[\d.,\s]*)-$")
WITH_MARK = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}([,'’\s]\d{2,3})*[,'’\s]\d{3})(\.\d+)?"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d+)?|,\d+"),
}


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def check_no_assertions(targets: list[str], column: str, name: str) -> None:
    """promptfoo's `__expected` holds checks to run, and only a cell without a type is an answer."""
    if column.startswith("__expected") and (check := next(filter(ASSERTION.match, targets), None)):
        raise ValueError(
            f"The column {column!r} of {name} holds promptfoo assertions, such as {check[:40]!r}, and not "
            "answers. Put the plain answers in a column called target, or pass target=False and give "
            "evaluate a metric of your own."
        )


def without_errors(targets: list[str], name: str) -> list[str]:
    if errors := [text for text in targets if ERROR.fullmatch(text)]:
        warn(
            f"{len(errors):,} row(s) of {name} have an error such as {errors[0]} as target, "
            "and are not scored."
        )
    return ["" if ERROR.fullmatch(text) else text for text in targets]


def with_leading_signs(targets: list[str]) -> list[str]:
    """Negative numbers as accountants write them, in a column that has plain numbers too.

    >>> with_leading_signs(["12", "(3.5)", "$40-"]), with_leading_signs(["(1)", "(2)"])
    (['12', '-3.5', '-$40'], ['(1)', '(2)'])
    """
    plain = [NEGATIVE.sub(r"-\1\2", text) for text in targets]
    numbers = [text for text in targets if NUMBER.fullmatch(text) and not NEGATIVE.match(text)]
    mostly = 2 * sum(bool(NUMBER.fullmatch(text)) for text in plain) > sum(map(bool, plain))
    return plain if numbers and mostly else targets


def with_decimal_points(targets: list[str], name: str, decimal: str | None, semicolons: bool) -> list[str]:
    """Numbers that have a decimal comma, with a point. The column as a whole shows which mark it uses.

    >>> with_decimal_points(["0,125", "1.250", "12,5 %", "N/A"], "a.csv", None, True)
    ['0.125', '1250', '12.5 %', 'N/A']
    """
    found = {text: match for text in targets if (match := NUMBER.fullmatch(text))}
    marks = {
        text: [mark for mark, form in WITH_MARK.items() if form.fullmatch(match["digits"])]
        for text, match in found.items()
    }
    # A cell such as 1,2,3 shows that the commas part a list.
    lists = any(not fitting and "," in found[text]["digits"] for text, fitting in marks.items())
    if decimal is None and (lists or 2 * sum(text in found for text in targets) < sum(map(bool, targets))):
        return targets
    shown = {fitting[0] for fitting in marks.values() if len(fitting) == 1}
    unclear = [
        t for t, fitting in marks.items() if len(fitting) == 2 and re.search("[.,]", found[t]["digits"])
    ]
    if decimal is None and unclear and (len(shown) == 2 or (semicolons and not shown)):
        raise ValueError(
            f"The target {unclear[0]!r} in data row {targets.index(unclear[0]) + 1} of {name} may "
            'have a decimal mark or a thousands separator. Pass decimal="," or decimal=".", or save the '
            "table as xlsx."
        )
    if (decimal or ("," if "," in shown else ".")) == ".":
        return targets
    changes = {
        text: match["before"] + re.sub(r"[^\d,]", "", match["digits"]).replace(",", ".") + match["after"]
        for text, match in found.items()
        if "," in marks[text] and re.search("[.,]", match["digits"])
    }
    if changes and decimal is None and not semicolons:
        old, new = next(iter(changes.items()))
        warn(f'{name} has decimal commas. Reading {old!r} as {new!r}. To keep them, pass decimal=".".')
    return [changes.get(text, text) for text in targets]


def _spelling_key(text: str) -> str:
    """
    >>> _spelling_key("Card  lost."), _spelling_key("1.0"), _spelling_key("1.10")
    ('card lost', '1', '1.10')
    """
    key = folded(unicodedata.normalize("NFKC", text)).rstrip(".")
    return whole_number(key)


def whole_number(text: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def one_spelling(targets: list[str], name: str) -> list[str]:
    """Give each label its commonest spelling. Targets that are free text stay as they are."""
    counts = Counter(filter(None, targets))
    keys = {text: _spelling_key(text) for text in counts}
    if len(set(keys.values())) > max(20, counts.total() / 2) or max(map(len, counts), default=0) > 60:
        return targets
    styles = Counter(map(_style, counts.elements()))
    best: dict[str, str] = {}
    for text in sorted(
        counts,
        key=lambda text: (
            text.lstrip("-").isdecimal() and text.isascii(),
            counts[text],
            styles[_style(text)],
        ),
        reverse=True,
    ):
        best.setdefault(keys[text], text)
    changes = {text: best[key] for text, key in keys.items() if key and best[key] != text}
    if changes:
        shown = ", ".join(f"{old!r} as {new!r}" for old, new in list(changes.items())[:5])
        warn(f"{name} spells some labels in several ways. Reading {shown}.")
    return [changes.get(text, text) for text in targets]


def _style(text: str) -> tuple[bool, ...]:
    return text.islower(), text.isupper(), text.endswith("."), unicodedata.is_normalized("NFKC", text)
