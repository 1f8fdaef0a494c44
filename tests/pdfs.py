"""Small PDF files for tests."""

import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf(*pages, password=None, algorithm="RC4-128"):
    """A page for each text. An empty text gives a page without any, like a scan."""
    writer = PdfWriter()
    font = _named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = _named(Font=_named(F1=font))
        stream = DecodedStreamObject()
        lines = " 0 -14 Td ".join(f"<{line.encode().hex()}> Tj" for line in text.split("\n"))
        stream.set_data(f"BT /F1 12 Tf 50 700 Td {lines} ET".encode() if text else b"0 0 9 9 re f")
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm=algorithm)
    writer.write(out := io.BytesIO())
    return out.getvalue()


def _named(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})
