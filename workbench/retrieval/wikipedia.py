"""Wikipedia as a retriever, through the MediaWiki API.

Search for titles, read their pages as plain text, and rank the passages by TF-IDF (Lazaridou et al. 2022).
"""

import re
import string
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import quote, urljoin

from workbench._arguments import check_count, invalid
from workbench.errors import ModelError, SetupError
from workbench.evidence import Passage
from workbench.retrieval import fetching
from workbench.retrieval.cutting import Document
from workbench.retrieval.passages import is_blank
from workbench.retrieval.words import title_key

T = TypeVar("T")

LONGEST_QUERY = 300
"""Characters. Wikipedia refuses a longer search."""
MOST_TITLES = 500
ADVICE = "Check language=, or that url= is a wiki's api.php, and that contact= is a real address."
SETUP_CODES = {"readapidenied", "permissiondenied", "badvalue", "unknown_action", "search-text-disabled"}
HEADING = re.compile(r"^(={2,6})(.*)\1$", re.MULTILINE)

_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Wikipedia:
    contact: str = field(repr=False)
    url: str
    pages: int
    cache: bool

    def __call__(self, query: str, k: int = 5) -> list[Passage]:
        """At most `k` passages of the first `pages` articles that a search finds, the best first."""
        if is_blank(query, k):
            return []
        articles: dict[str, Document] = {}
        for title in self.titles(query, self.pages + 2):  # some may be disambiguation pages
            if article := self._article(title):
                articles[article.title] = article
            if len(articles) == self.pages:
                break
        return fetching.best_passages(articles.values(), query, k)

    def titles(self, query: str, k: int = 5) -> list[str]:
        """The titles of at most `k` pages, in the order of Wikipedia's search."""
        if is_blank(query, k):
            return []
        search = " ".join(query.split())
        if len(search) > LONGEST_QUERY:
            search = search[:LONGEST_QUERY].rsplit(" ", 1)[0]
        return self._query(_titles, list="search", srsearch=search, srlimit=str(min(k, MOST_TITLES)))[:k]

    def page(self, title: str) -> str | None:
        """An article as plain text, in any letter case. None for a missing or a disambiguation page."""
        article = self._article(title) or self._near(title)
        return article.text if article else None

    def _near(self, title: str) -> Document | None:
        """MediaWiki itself ignores the case of a title's first letter, and of no other."""
        if title[1:].lower() == title[1:].upper() or len(title) > LONGEST_QUERY:
            return None
        found = self._query(_titles, list="search", srwhat="nearmatch", srsearch=title, srlimit="1")
        return self._article(found[0]) if found and title_key(found[0]) == title_key(title) else None

    def _article(self, title: str) -> Document | None:
        if is_blank(title, 1) or "|" in title:  # no title has a bar, which would ask for two pages
            return None
        found = self._query(
            _extract,
            prop="extracts|pageprops",
            explaintext="1",
            ppprop="disambiguation",
            redirects="1",
            titles=" ".join(title.split()),
        )
        if not found:
            return None
        text = fetching.paragraphs(HEADING.sub(r"\2", found["text"]))
        return Document(self._address(found["title"]), text, found["title"])

    def _address(self, title: str) -> str:
        name = quote(title.replace(" ", "_"), safe="/:(),")
        if self.url.endswith("/w/api.php"):
            return f"{self.url.removesuffix('/w/api.php')}/wiki/{name}"
        return urljoin(self.url, f"index.php?title={name}")

    def _query(self, read: Callable[[Any], T], **params: str) -> T:
        key = ("wikipedia", self.url, params) if self.cache else None
        return fetching.remembered(key, lambda: self._fetch(read, params), _one_at_a_time)

    def _fetch(self, read: Callable[[Any], T], params: dict[str, str]) -> T:
        contact = quote(self.contact, safe=string.punctuation + " ")  # a header is ASCII
        agent = f"prompt-workbench/{version('prompt-workbench')} ({contact})"
        params = {"action": "query", "format": "json", "formatversion": "2", **params}
        reply = fetching.get_json(self.url, params, agent, ADVICE)
        try:
            if error := reply.get("error"):  # it comes with HTTP 200
                said = f"{self.url} reports {error['code']}: {error.get('info', '')!s:.300}"
                raise SetupError(f"{said} {ADVICE}") if error["code"] in SETUP_CODES else ModelError(said)
            return read(reply["query"])
        except (AttributeError, LookupError, TypeError) as error:
            raise ModelError(f"{self.url} sent no MediaWiki reply: {reply!r:.100}. {ADVICE}") from error


def _titles(found: Any) -> list[str]:
    return [hit["title"].strip() for hit in found["search"]]


def _extract(found: Any) -> dict[str, str]:
    """The page bears its final title, after normalisation and redirects. Empty if there is no article."""
    page = (found.get("pages") or [{"missing": True}])[0]  # a title in another wiki has no entry
    if page.keys() & {"missing", "invalid", "special"} or "disambiguation" in page.get("pageprops", {}):
        return {}
    if "extract" not in page:
        raise SetupError("This wiki gives no plain text. It needs the TextExtracts extension.")
    return {"title": page["title"].strip(), "text": page["extract"].strip()}


def wikipedia(
    contact: str, *, language: str = "en", url: str | None = None, pages: int = 3, cache: bool = True
) -> Wikipedia:
    """A retriever that searches Wikipedia, or the wiki whose api.php is at `url`, and reads `pages` articles.

    `contact` is your own email or web address. Wikimedia asks for one, and it is sent with every request.

    Another wiki needs the TextExtracts extension. Only a query's first 300 characters are sent, and passages
    are ranked by TF-IDF.
    """
    if not (isinstance(contact, str) and contact.strip() and contact.isprintable()):
        raise invalid(
            "contact",
            contact,
            "Wikimedia asks who is calling: give your own email or "
            "web address, on one line and without control characters.",
        )
    if not (isinstance(language, str) and re.fullmatch(r"(?i)simple|[a-z]{2,3}(-[a-z]+)*", language)):
        raise invalid("language", language, 'Give a code such as "en" or "de".')
    url = f"https://{language.lower()}.wikipedia.org/w/api.php" if url is None else url
    fetching.check_address("url", url)
    check_count("pages", pages)
    return Wikipedia(contact.strip(), url, int(pages), cache)
