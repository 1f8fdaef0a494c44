"""The title and the text of a plain-text, Markdown, HTML, PDF, Word or PowerPoint file."""

import codecs
import io
import logging
import re
import unicodedata
from pathlib import PurePath

import regex

from workbench.datasets.readers.decoding import decode
from workbench.models import scope
from workbench.retrieval.cutting import tidy

DOCUMENT_ENDINGS = (".txt", ".md", ".markdown", ".html", ".htm", ".pdf", ".docx", ".pptx")
HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
MAX_PDF_PAGES = 20_000
FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*\n", re.DOTALL)
# A page that says Latin-1 or ASCII is Windows-1252 to a browser, and `decode` reads that untold.
DECLARED = re.compile(rb"""(?i)<meta[^>]*charset=["']?(?!utf|iso-8859-1\b|latin-?1|(?:us-)?ascii)([\w-]+)""")
BROKEN_WORD = regex.compile(r"\b(\p{L}[\p{L}\p{M}]*+)([-‐\xad]) *\n *(\p{L}[\p{L}\p{M}]*)")

# pypdf logs each flaw that it works around, and a logger without a handler prints to the notebook.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_document(name: str, content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The title and the text. A ValueError gives the reason why there are none.

    >>> read_document("tea.md", b"# On *tea*\\nIt is [hot](hot.md).")
    ('On tea', 'On tea\\n\\nIt is hot.')
    """
    from workbench.retrieval.office import office_html
    from workbench.retrieval.pages import read_page

    path = PurePath(name)
    ending = path.suffix.lower()
    if not content:
        return path.stem, ""
    if ending == ".pdf":
        return path.stem, _pdf_text(content)
    if ending in (".docx", ".pptx"):
        title, text = read_page(office_html(content, ending), HEADINGS)
        return title or path.stem, text
    html = ending in (".html", ".htm")
    text = tidy(decode(content, "It", encoding=_code_page(content, html, encoding)))
    if ending == ".txt":
        return path.stem, text
    title, text = read_page(text, {"title"}) if html else read_page(_render(text), HEADINGS)
    return title or path.stem, text


def _code_page(content: bytes, html: bool, given: str | None) -> str | None:
    """One that is given for a folder is not meant for its Unicode files, and a page may name its own."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or _is_utf8(content):
        return None
    declared = DECLARED.search(content[:4096]) if html else None
    return given or (declared[1].decode() if declared else None)


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def _render(markdown: str) -> str:
    from markdown_it import MarkdownIt

    return str(MarkdownIt().enable("table").render(FRONT_MATTER.sub("", markdown)))


def _pdf_text(content: bytes) -> str:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    texts = []
    try:
        pages = PdfReader(io.BytesIO(content)).pages
        count = len(pages)
        for page in pages if count <= MAX_PDF_PAGES else ():
            scope.current().check()
            texts.append(page.extract_text().strip())
    except FileNotDecryptedError as error:
        raise ValueError("It is encrypted. Save a copy without a password.") from error
    except DependencyError as error:
        raise ValueError(f"It is encrypted or packed in a way that needs a package: {error}.") from error
    except Exception as error:  # a damaged file raises nearly any kind
        raise ValueError(f"It is damaged, or is no PDF ({error!s:.100}).") from error
    if count > MAX_PDF_PAGES:
        raise ValueError(f"It has {count:,} pages, and the limit is {MAX_PDF_PAGES:,}. Split it.")
    if not any(texts):
        raise ValueError("Its pages hold no text, only images if anything. Run OCR on it first.")
    # A sentence may go on over the page. A ligature would hide "ﬁsh" from "fish".
    text = re.sub("[ﬀ-ﬆ]", lambda found: unicodedata.normalize("NFKC", found[0]), "\n".join(texts))
    return _unwrapped(text)


def _unwrapped(text: str) -> str:
    """Without the line breaks that the page's width made. The rest of the text shows which hyphens are real.

    >>> _unwrapped("A well-\\nknown mainte-\\nnance tip (see\\nbelow) is well-known.")
    'A well-known maintenance tip (see below) is well-known.'
    """
    rest = BROKEN_WORD.sub(" ", text).casefold()
    known = {*regex.findall(r"\w+", rest), *regex.findall(r"\b\w+-\w+", rest, overlapped=True)}

    def mended(broken: "regex.Match[str]") -> str:
        start, end = str(broken[1]), str(broken[3])
        if broken[2] == "\xad" or (start + end).casefold() in known:
            return start + end
        named = end[0].isupper() and not start.isupper()
        compound = f"{start}-{end}".casefold() in known or {start.casefold(), end.casefold()} <= known
        return f"{start}-{end}" if named or compound else start + end

    return re.sub(r"(?<!\n)\n(?!\s*\n)", " ", BROKEN_WORD.sub(mended, text))
