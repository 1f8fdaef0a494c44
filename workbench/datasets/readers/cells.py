"""A cell's value as the text that a person would have typed."""

import datetime
import json
import re
import unicodedata

import numpy as np
import pandas as pd


def as_typed(value: object) -> str:
    """For reading a file. `items.cell_text`, which shows a table's cell in a prompt, tidies nothing.

    >>> [as_typed(value) for value in (" 007 ", 7.0, 0.1 + 0.2, None, {"a": 1})]
    ['007', '7', '0.3', '', '{"a": 1}']
    """
    if isinstance(value, str):
        return _tidy(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float):
        return _number_text(value)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict | list | tuple):
        return whole_characters(json.dumps(value, ensure_ascii=False, default=_plain))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def whole_characters(text: str) -> str:
    """`text` with a mark for each half of a character, which neither UTF-8 nor a column of text can hold."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _tidy(text: str) -> str:
    """Remove the differences that nobody can see, and that depend on where the text was saved or copied."""
    if not text.isascii():
        text = re.sub(r"(?<!\d)\xa0|\xa0(?!\d)", " ", unicodedata.normalize("NFC", text))
        text = whole_characters(text)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _number_text(number: float) -> str:
    if np.isnan(number):
        return ""
    if number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    return f"{number:.15g}"  # the digits that a spreadsheet shows
