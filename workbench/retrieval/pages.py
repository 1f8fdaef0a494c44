"""The text that a reader sees on an HTML page. inscriptis lays it out, once the tree says what is meant."""

import re
from collections import Counter

from inscriptis import Inscriptis
from lxml import etree
from lxml.html import Element, HtmlElement, HTMLParser

from workbench.retrieval.grids import spell_out

UNSEEN = {"script", "style", "template", "noscript", "title", "iframe"}
# inscriptis would run these together, or give them bullets and line breaks that pass for sentences.
BLOCKS = (
    *("caption", "center", "dd", "details", "dialog", "dl", "dt", "fieldset", "form", "hr", "legend", "li"),
    *("ol", "pre", "section", "summary", "ul"),
)
HIDING = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
NO_POWER = re.compile(r"st|nd|rd|th|TM|[®™*†‡]+|\[.*\]|")
TOO_DEEP = "Its HTML nests tags hundreds deep. Open it in a browser, and save it as text or PDF."


def read_page(html: str, title_tags: set[str]) -> tuple[str, str]:
    """The first text in one of `title_tags`, and the page's text with each block as a paragraph.

    >>> read_page("<title>Tea</title><p>It is <b>h</b>ot<p>10<sup>5</sup><script>go()</script>", {"title"})
    ('Tea', 'It is hot\\n\\n10^5')
    """
    page = _parsed(html)
    title = next((element.text_content().strip() for element in page.iter(*title_tags)), "")
    _clarify(page)
    return title, _text(page)


def clarified(html: str) -> HtmlElement:
    """The page without what is hidden, and with powers and tables written out, for another extractor."""
    _clarify(page := _parsed(html))
    return page


def _clarify(page: HtmlElement) -> None:
    _drop_unseen(page)
    _mark_up(page)
    for table in reversed(list(page.iter("table"))):
        spell_out(table, _text)


def _parsed(html: str) -> HtmlElement:
    parser = HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # A browser reads on after the closing tags, and lxml would not.
    whole = re.sub(r"(?i)</(?:body|html)\s*>", "", html)
    page = etree.fromstring(whole.encode(errors="replace"), parser) if whole.strip() else None
    if page is None:
        return Element("html")
    if parser.error_log.filter_from_fatals():  # the parser has dropped the rest
        raise ValueError(TOO_DEEP)
    etree.strip_elements(page, "svg", with_tail=False)  # a drawing has a title of its own
    return page


def _text(element: HtmlElement) -> str:
    for block in element.iter(*BLOCKS):
        block.tag = "div"
    try:
        laid_out = Inscriptis(element).get_text()
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    lines = (" ".join(line.split()) for line in laid_out.split("\n"))
    return "\n\n".join(filter(None, lines))


def _drop_unseen(page: HtmlElement) -> None:
    hidden = _hidden_names(" ".join(style.text or "" for style in page.iter("style")))
    for element in list(page.iterdescendants()):
        names = {f"#{element.get('id')}", *(f".{name}" for name in element.get("class", "").split())}
        marked = element.get("hidden") not in (None, "until-found") or HIDING.search(element.get("style", ""))
        if element.tag in UNSEEN or (element.tag != "body" and (marked or names & hidden)):
            element.drop_tree()


def _hidden_names(css: str) -> set[str]:
    """The classes and ids that a style sheet always hides: by a plain rule, and with no other that shows."""
    hiding, mentions, depth = Counter[str](), Counter[str](), 0
    pieces = re.split(r"([{}])", re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", css))
    for selectors, brace, body in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        if brace == "{" and not HIDING.search(body) and re.search("display|visibility", body):
            mentions.update(re.findall(r"[.#][\w-]+", selectors))
        elif brace == "{" and depth == 0 and HIDING.search(body):  # deeper ones are for print or a phone
            hiding.update(selector.strip() for selector in selectors.split(","))
        depth += 1 if brace == "{" else -1
    return hiding.keys() - mentions.keys()


def _mark_up(page: HtmlElement) -> None:
    """Write out what only a text's position or style shows, so that 10⁵ does not become 105."""
    for element in list(page.iter("sup", "sub", "del", "s", "strike")):
        text = element.text_content().strip()
        if element.tag == "sup" and not NO_POWER.fullmatch(text):
            _surround(element, *(("^", "") if re.fullmatch(r"[-−]?[\w.]+", text) else ("^(", ")")))
        elif element.tag == "sub" and _text_before(element)[-1:].isdigit():
            _surround(element, "_", "")
        elif element.tag not in ("sup", "sub") and text:
            _surround(element, "~~", "~~")
    for element in list(page.iter("br", "button", "option")):
        _surround(element, " ", " ")
    etree.strip_attributes(page, "style")
    etree.strip_tags(page, "br", "button", "option", "span", "font", "i", "sup", "sub")


def _text_before(element: HtmlElement) -> str:
    previous = element.getprevious()
    return str((element.getparent().text if previous is None else previous.tail) or "")


def _surround(element: HtmlElement, before: str, after: str) -> None:
    element.text, element.tail = before + (element.text or ""), after + (element.tail or "")
