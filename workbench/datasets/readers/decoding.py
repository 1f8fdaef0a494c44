"""The text of a user's file."""

import codecs
import re
from contextlib import suppress

WESTERN = "cp1252"
SAVED_AS = [
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman", "cp850", "cp874", "cp932", "cp949"),
    *("gb18030", "big5", *(f"cp{number}" for number in range(1250, 1258))),
]
"""What spreadsheets and editors save text as, besides UTF-8."""
MISREAD = re.compile(r"[ðþýÐÞÝ]|[^\W\d][³¹¿¾][^\W\d]")
"""Turkish and Polish letters, as Windows-1252 shows them. A short text can pass for Icelandic."""


def decode(content: bytes, name: str, save_as: str = "UTF-8", encoding: str | None = None) -> str:
    """Unicode and plainly Western text are read. For any other code page, a guess is only advice."""
    if encoding is not None:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, TypeError, UnicodeError) as error:
            raise ValueError(
                f"Cannot read {name} with encoding={encoding!r} ({error}). Pass the one that it was saved "
                f'in, such as "cp1250" or "mac_roman", or save it as {save_as}.'
            ) from error
    if content.count(0) <= len(content) / 20:  # UTF-16 can pass for UTF-8, but for its zero bytes
        with suppress(UnicodeError):
            return content.decode("utf-8-sig")
    import chardet

    guess = chardet.detect(content, max_bytes=len(content), include_encodings=SAVED_AS)["encoding"]
    guess = codecs.lookup(guess).name if guess else "cp1250"
    with suppress(UnicodeError):
        text = content.decode(guess)
        if guess.startswith("utf") or _is_western(content, text):
            return text
    raise ValueError(
        f'{name} is not UTF-8 text. Name its encoding, as in encoding="{guess}" (a guess, so check the '
        f"accents), or save it as {save_as}."
    )


def _is_western(content: bytes, text: str) -> bool:
    partly_utf8 = not content.decode("utf-8", "ignore").isascii()
    return text == content.decode(WESTERN) and not partly_utf8 and not MISREAD.search(text)
