"""The title and the text of a plain-text, Markdown, HTML or PDF file."""

import io
import logging
import re
import unicodedata
import warnings
from pathlib import PurePath
from typing import TYPE_CHECKING

from workbench.datasets.tables import decode
from workbench.models import scope

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

DOCUMENT_ENDINGS = (".txt", ".md", ".markdown", ".html", ".htm", ".pdf")
MAX_PDF_PAGES = 20_000

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
UNSEEN = {"script", "style", "template", "noscript", "title", "svg", "iframe"}
BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li"),
    *("main", "nav", "ol", "p", "pre", "section", "summary", "table", "tr", "ul", *HEADINGS),
}
GAPS = dict.fromkeys(BLOCKS, "\n\n") | dict.fromkeys(("br", "button", "option", "td", "th"), " ")
FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*\n", re.DOTALL)

# pypdf logs each flaw that it works around, and a logger without a handler prints to the notebook.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_document(name: str, content: bytes) -> tuple[str, str]:
    """The title and the text. A ValueError gives the reason why there are none.

    >>> read_document("tea.md", b"# On *tea*\\nIt is [hot](hot.md).")
    ('On tea', 'On tea\\n\\nIt is hot.')
    """
    path = PurePath(name)
    ending = path.suffix.lower()
    if not content:
        return path.stem, ""
    if ending == ".pdf":
        return path.stem, _pdf_text(content)
    text = re.sub(r"\r\n?", "\n", decode(content, "It"))
    if "\0" in text:
        raise ValueError("It holds binary data, not text.")
    if ending == ".txt":
        return path.stem, text
    page = _parse(text if ending in (".html", ".htm") else _render(text))
    if ending in (".html", ".htm"):
        title = next((tag for tag in page.find_all("title") if tag.parent and tag.parent.name != "svg"), None)
    else:
        title = page.find(HEADINGS)
    return (title and title.get_text().strip()) or path.stem, _visible_text(page)


def _render(markdown: str) -> str:
    from markdown_it import MarkdownIt

    return str(MarkdownIt().enable("table").render(FRONT_MATTER.sub("", markdown)))


def _parse(html: str) -> "BeautifulSoup":
    from bs4 import BeautifulSoup, ParserRejectedMarkup, UnusualUsageWarning

    try:
        with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
            return BeautifulSoup(html, "html.parser")
    except ParserRejectedMarkup as error:
        raise ValueError("Its HTML is damaged. Open it in a browser and save it again.") from error


def _visible_text(page: "Tag") -> str:
    """Blocks become paragraphs. The walk has its own stack, because unclosed tags nest without limit."""
    from bs4 import NavigableString, Tag

    parts: list[str] = []
    stack: list[object] = [page]
    while stack:
        node = stack.pop()
        if isinstance(node, Tag) and node.name not in UNSEEN:
            gap = GAPS.get(node.name, "")
            stack += [gap, *reversed(node.contents), gap]
        elif type(node) is NavigableString:  # comments and declarations are subclasses
            parts.append(node.replace("\n", " "))
        elif type(node) is str:
            parts.append(node)
    paragraphs = (" ".join(paragraph.split()) for paragraph in "".join(parts).split("\n\n"))
    return "\n\n".join(filter(None, paragraphs))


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
    # One line break, because a sentence may go on over the page. A ligature would hide "ﬁsh" from "fish".
    return re.sub("[ﬀ-ﬆ]", lambda found: unicodedata.normalize("NFKC", found[0]), "\n".join(texts))
