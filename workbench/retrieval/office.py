"""Word and PowerPoint files as HTML, so that one reader deals with every format's tables and powers."""

import io
import zipfile
from collections.abc import Iterator
from html import escape
from typing import Any

from lxml import etree

from workbench.models import scope

MAX_XML_BYTES = 50_000_000
MAX_PARTS = 20_000
LOCKED = b"\xd0\xcf\x11\xe0"
"""How both an encrypted file and one of the formats before 2007 begin."""
_WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_HIDDEN_RUNS = "//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_SLIDE = {"p": "http://schemas.openxmlformats.org/presentationml/2006/main"}


class _TooLarge(ValueError):
    pass


def office_html(content: bytes, ending: str) -> str:
    """A ValueError gives the reason why there is none."""
    if content.startswith(LOCKED):
        raise ValueError(f"It is encrypted, or in an old format. Save a copy as {ending} without a password.")
    try:
        texts = _text_parts(content)
        return _word(texts) if ending == ".docx" else "".join(_slides(texts))
    except _TooLarge:
        raise
    except Exception as error:  # a damaged file raises nearly any kind
        raise ValueError(f"It is damaged, or is no {ending} file ({error!s:.100}).") from error


def _text_parts(content: bytes) -> io.BytesIO:
    """The same archive with its pictures and films left empty, so that only a known size is ever unpacked."""
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out := io.BytesIO(), "w") as copy:
        parts = {part.filename: part for part in source.infolist()}
        sizes = {name: part.file_size for name, part in parts.items() if name.endswith((".xml", ".rels"))}
        if sum(sizes.values()) > MAX_XML_BYTES or len(parts) > MAX_PARTS:
            raise _TooLarge(
                f"It unzips to {sum(sizes.values()) / 1e6:,.0f} MB of text in {len(parts):,} parts, and the "
                f"limits are {MAX_XML_BYTES / 1e6:,.0f} MB and {MAX_PARTS:,}. Split it."
            )
        for name, part in parts.items():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("Office does not pack files in this way")
            with source.open(part) as stream:
                copy.writestr(name, _as_shown(stream.read(sizes.get(name, 0))))
    return out


def _as_shown(xml: bytes) -> bytes:
    """mammoth would show the text that Word hides, and drop that of a field, such as a date."""
    if b":vanish" not in xml and b":fldSimple" not in xml:
        return xml
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    for run in root.xpath(_HIDDEN_RUNS, namespaces=_WORD):
        run.getparent().remove(run)
    etree.strip_tags(root, f"{{{_WORD['w']}}}fldSimple")
    return bytes(etree.tostring(root))


def _word(file: io.BytesIO) -> str:
    import mammoth

    converted = mammoth.convert_to_html(
        file,
        style_map="p[style-name='Title'] => h1:fresh",
        include_embedded_style_map=False,
        convert_image=lambda image: [],
    )
    return str(converted.value).replace(">↑</a>", "></a>")  # a footnote's link back


def _slides(file: io.BytesIO) -> Iterator[str]:
    from pptx import Presentation

    for slide in Presentation(file).slides:
        scope.current().check()
        if slide.element.get("show") in ("0", "false"):
            continue
        if (title := slide.shapes.title) is not None:
            yield f"<h1>{escape(title.text_frame.text)}</h1>"
            title.element.getparent().remove(title.element)
        yield _drawn(slide.element)
        if slide.has_notes_slide:
            yield _drawn(slide.notes_slide.element)


def _drawn(element: Any) -> str:
    """The text of a slide or of a part of one, in groups and tables too."""
    tag = etree.QName(element).localname if isinstance(element.tag, str) else ""
    placeholder = element.find("p:nvSpPr/p:nvPr/p:ph", _SLIDE) if tag == "sp" else None
    if placeholder is not None and placeholder.get("type") in ("sldNum", "dt", "ftr", "hdr"):
        return ""
    if tag == "Fallback" or (tag == "tc" and {element.get("hMerge"), element.get("vMerge")} & {"1", "true"}):
        return ""  # a second copy of a shape, or a place that a merged cell covers
    inner = escape(element.text or "") if tag == "t" else "".join(map(_drawn, element))
    if tag == "r" and element.xpath("*[@strike='sngStrike' or @strike='dblStrike']"):
        inner = _tagged("s", inner)
    match tag:
        case "r" if element.find(f"{_DRAWING}rPr[@baseline]") is not None:
            shift = float(element[0].get("baseline").rstrip("%"))
            return _tagged("sup" if shift > 0 else "sub", inner) if shift else inner
        case "br":
            return " "
        case "p" | "tr":
            return _tagged(tag, inner)
        case "tc":
            columns, rows = (int(element.get(name, 1)) for name in ("gridSpan", "rowSpan"))
            return f'<td colspan="{columns}" rowspan="{rows}">{inner}</td>'
        case "tbl" if element.find(f"{_DRAWING}tblPr[@firstRow='1']") is not None:
            return _tagged("table", "<thead>" + inner.replace("</tr>", "</tr></thead>", 1))
        case "tbl":
            return _tagged("table", inner)
    return inner


def _tagged(tag: str, html: str) -> str:
    return f"<{tag}>{html}</{tag}>"
