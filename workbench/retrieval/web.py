"""The web as a retriever (Lazaridou et al. 2022).

Search, extract the main text of the first pages, and rank their passages by TF-IDF. The paper searched with
Google. Here it is ddgs, which needs no key, or a SearXNG server.
"""

import os
import threading
from configparser import ConfigParser
from dataclasses import dataclass
from importlib import import_module

from workbench._arguments import check_count
from workbench.errors import ModelError, SetupError
from workbench.evidence import Passage
from workbench.models import scope
from workbench.retrieval import fetching
from workbench.retrieval.cutting import Document
from workbench.retrieval.passages import is_blank

Results = dict[str, str]
"""Addresses with their titles, the best first."""

WORKERS = 8
ADVICE = "Check searxng=, and that search.formats in the server's settings.yml includes json."

_searching = threading.Lock()
_extracting = threading.Lock()  # all of trafilatura's threads would share one lxml parser


@dataclass(frozen=True)
class Web:
    searxng: str | None
    pages: int
    cache: bool
    allow_private: bool

    def __call__(self, query: str, k: int = 5) -> list[Passage]:
        """At most `k` passages of the first `pages` results, the best first."""
        if is_blank(query, k):
            return []
        results = self._search(" ".join(query.split()))
        pages = scope.together(lambda url: self._page(url, results[url]), list(results), WORKERS)
        read: dict[str, Document] = {}
        for page in pages:
            if page.problem:
                scope.note(f"Skipped {page.source}: {page.problem}")
            else:
                read.setdefault(page.source, page)  # two results may redirect to one page
        if pages and not read:
            first = f"{pages[0].source}: {pages[0].problem}"
            raise ModelError(f"None of the {len(pages)} page(s) that the search found could be read. {first}")
        return fetching.best_passages(read.values(), query, k)

    def _search(self, query: str) -> Results:
        def search() -> Results:
            found = _searxng(self.searxng, query) if self.searxng else _ddgs(query, self.pages)
            return dict(list(found.items())[: self.pages])

        # An engine that blocks a search can look like one without results, so those are not stored.
        key = ("web search", self.searxng, query, self.pages) if self.cache else None
        return fetching.remembered(key, search, _searching, keep=bool)

    def _page(self, url: str, title: str) -> Document:
        key = ("web page", url, self.allow_private) if self.cache else None
        try:
            page = fetching.remembered(key, lambda: _read(url, self.allow_private))
        except ModelError as error:
            return Document(url, problem=str(error))
        return Document(page["url"], page["text"], title)


def _ddgs(query: str, count: int) -> Results:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        hits = fetching.in_time(lambda: DDGS().text(query, max_results=count), "The web search")
    except DDGSException as error:
        if str(error) == "No results found.":  # an engine's own error would stand in place of these words
            return {}
        raise ModelError(f"The web search failed: {error!s:.300}. Try later, or pass searxng=.") from error
    return {hit["href"]: hit.get("title") or "" for hit in hits if hit.get("href")}


def _searxng(server: str, query: str) -> Results:
    url = f"{server.rstrip('/').removesuffix('/search')}/search"
    reply = fetching.get_json(url, {"q": query, "format": "json"}, "prompt-workbench", ADVICE)
    try:
        found = {str(hit["url"]): str(hit.get("title") or "") for hit in reply["results"] if hit.get("url")}
    except (AttributeError, LookupError, TypeError) as error:
        raise ModelError(f"{url} sent no SearXNG reply: {reply!r:.100}. {ADVICE}") from error
    if not found and (silent := reply.get("unresponsive_engines")):
        raise ModelError(f"{url} found nothing, and engines of its own failed: {silent!r:.200}.")
    return found


def _settings(allow_private: bool) -> ConfigParser:
    from trafilatura.settings import use_config

    settings: ConfigParser = use_config()
    settings["DEFAULT"].update(
        INSECURE_SSL_FALLBACK="off",
        SSRF_PROTECTION="off" if allow_private else "on",
        MAX_FILE_SIZE=str(fetching.MAX_REPLY_BYTES),
        MAX_REDIRECTS=str(fetching.MAX_REDIRECTS),
        DOWNLOAD_TIMEOUT="10",
    )
    return settings


def _read(url: str, allow_private: bool) -> dict[str, str]:
    """The page's address after redirects, and its main text."""
    import trafilatura

    from workbench.retrieval.pages import clarified

    settings = _settings(allow_private)
    response = fetching.in_time(lambda: trafilatura.fetch_response(url, decode=True, config=settings), "It")
    if response is None:  # trafilatura gives the reason only to its log
        private = "" if allow_private else ", or private (allow_private=True permits that)"
        size = f"{fetching.MAX_REPLY_BYTES / 1e6:g} MB"
        raise ModelError(f"It is unreachable, busy, over {size}, without a valid certificate{private}.")
    if response.status != 200:
        raise ModelError(f"It answered HTTP {response.status}.")
    if "html" not in (kind := (response.headers or {}).get("content-type", "html")).lower():
        raise ModelError(f"It is {kind:.60}, not HTML.")
    with scope.holding(_extracting):
        try:
            page = clarified(response.html or "")
        except ValueError as error:
            raise ModelError(str(error)) from error
        text = trafilatura.extract(page, include_comments=False, config=settings)
    if not text:
        raise ModelError("It holds no text.")
    return {"url": response.url, "text": fetching.paragraphs(text)}


def _through_a_proxy() -> bool:
    from trafilatura import downloads

    by_curl = downloads.HAS_PYCURL and any(map(os.environ.get, downloads.CURL_PROXY_VARS))
    return bool(downloads.PROXY_URL or by_curl)


def web(
    *, searxng: str | None = None, pages: int = 20, cache: bool = True, allow_private: bool = False
) -> Web:
    """A retriever that searches by ddgs, or by the SearXNG server at `searxng`, and reads `pages` pages.

    A result on this machine or on a private network is read only with `allow_private=True`.

    The server's `settings.yml` must list `json` under `search.formats`. A page that fails, is not HTML or has
    no valid certificate is skipped with a note. A request may take 30 seconds, 5 MB and three redirects.
    Passages are ranked by TF-IDF, and empty searches are not cached.
    """
    check_count("pages", pages)
    if searxng is not None:
        fetching.check_address("searxng", searxng)
    for package in ("trafilatura",) if searxng else ("trafilatura", "ddgs"):
        try:
            import_module(package)
        except ImportError as error:
            raise SetupError(
                f'Web search needs {package}. Run: pip install "prompt-workbench[web]"'
            ) from error
    if not allow_private and _through_a_proxy():
        raise SetupError(
            "Pages would be fetched through a proxy, where a result on a private network cannot be told from "
            "a public one. Unset the proxy's variable, such as http_proxy, or pass allow_private=True."
        )
    return Web(searxng, int(pages), cache, allow_private)
