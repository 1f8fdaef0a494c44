"""The text that a reader sees on an HTML page."""

from collections import Counter
from html.parser import HTMLParser

HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
UNSEEN = {"script", "style", "template", "noscript", "title", "svg", "iframe"}
BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li"),
    *("main", "nav", "ol", "p", "pre", "section", "summary", "table", "tr", "ul", *HEADINGS),
}
SPACED = {"br", "button", "option", "td", "th"}


def read_page(html: str, title_tags: set[str]) -> tuple[str, str]:
    """The first text in one of `title_tags`, and the page's text with each block as a paragraph.

    >>> read_page("<title>Tea</title><p>It is <b>h</b>ot<p>and wet<script>go()</script>", {"title"})
    ('Tea', 'It is hot\\n\\nand wet')
    """
    page = _Page(title_tags)
    try:
        page.feed(html)
        page.close()
    except AssertionError as error:  # how the parser refuses a declaration such as "<![x["
        raise ValueError("Its HTML is damaged. Open it in a browser and save it again.") from error
    paragraphs = (" ".join(paragraph.split()) for paragraph in "".join(page.text).split("\n"))
    return "".join(page.title).strip(), "\n\n".join(filter(None, paragraphs))


class _Page(HTMLParser):
    """One pass with no tree. A tree builder's time grows with the square of the tags that are not closed."""

    def __init__(self, title_tags: set[str]) -> None:
        super().__init__()
        self.title: list[str] = []
        self.text: list[str] = []
        self._title_tags, self._in_title = title_tags, False
        self._unseen: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in self._title_tags:
            self._in_title = not self.title and not self._unseen.total()
        self._pass(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._title_tags:
            self._in_title = False
        self._pass(tag, -1)

    def handle_data(self, data: str) -> None:
        if self._in_title:
            self.title.append(data)
        if not self._unseen.total():
            self.text.append(data.replace("\n", " "))

    def _pass(self, tag: str, step: int) -> None:
        if tag in UNSEEN:
            self._unseen[tag] = max(0, self._unseen[tag] + step)
        elif tag in BLOCKS:
            self.text.append("\n")
        elif tag in SPACED:
            self.text.append(" ")
