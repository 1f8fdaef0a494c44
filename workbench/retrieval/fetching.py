"""What the live sources share: requests within limits and open to Stop, the cache, and ranking."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, nullcontext
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from workbench.errors import ModelError, SetupError
from workbench.evidence import Passage
from workbench.models import cache, scope
from workbench.models.hosted.faults import retry_after
from workbench.retrieval.cutting import Document, cut
from workbench.retrieval.indexes import tfidf
from workbench.retrieval.words import words

T = TypeVar("T")

MAX_REPLY_BYTES = 5_000_000
MAX_REDIRECTS = 3
TIME_LIMIT = 30.0
RETRIES = 3
USUAL_WAIT = 5.0
LONGEST_WAIT = 120.0

_not_before: dict[str, float] = {}
"""When each address may be asked again. One query's Retry-After binds the next query too."""


def check_address(name: str, url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (AttributeError, TypeError, ValueError):
        valid = False
    if not valid or not url.isprintable() or set(url) & set("@?# "):  # the value may hold a password
        raise SetupError(f"{name}= must be an http:// or https:// address, with no login, query or spaces.")


def paragraphs(text: str) -> str:
    """Both sources give a paragraph to a line, and only an empty line ends one for the sentence splitter."""
    return "\n\n".join(filter(None, map(str.strip, text.splitlines())))


def best_passages(pages: Iterable[Document], query: str, k: int) -> list[Passage]:
    passages = [passage for page in pages for passage in cut(page)]
    return tfidf(passages)(query, k) if any(words(str(passage)) for passage in passages) else []


def remembered(
    key: tuple[object, ...] | None,
    fetch: Callable[[], T],
    lock: "threading.Lock | None" = None,
    keep: Callable[[T], bool] = lambda _: True,
) -> T:
    """What is stored under `key`, or else what `fetch` gives, which JSON must hold. None bypasses the cache.

    Fetches that share a `lock` take turns, so that threads with one key fetch it once.
    """
    scope.current().check()
    name = cache.key_of(*key) if key else None
    if name and (found := cache.lookup(name)):
        return cast(T, found[0])
    with scope.holding(lock) if lock else nullcontext():
        if name and (found := cache.lookup(name)):
            return cast(T, found[0])
        value = fetch()
        if name and keep(value):
            cache.store(name, value)
        return value


def in_time(work: Callable[[], T], who: str) -> T:
    return scope.within(work, TIME_LIMIT, ModelError(f"{who} did not answer within {TIME_LIMIT:g} seconds."))


def get_json(url: str, params: Mapping[str, str], agent: str, advice: str) -> dict[str, Any]:
    """An API's reply. `advice` is the next step if the address turns out to be wrong or closed."""
    for _ in range(RETRIES + 1):
        _wait_for_turn(url)
        status, headers, body = in_time(lambda: _get(url, params, agent, advice), url)
        if status not in (429, 503):
            break
        wait = retry_after(headers)
        _not_before[url] = time.monotonic() + (USUAL_WAIT if wait is None else wait)
    if status in (401, 403, 404, 405, 410):
        raise SetupError(f"{url} answered HTTP {status}. {advice}")
    if status != 200:
        raise ModelError(f"{url} answered HTTP {status}. Try again later.")
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        reply = None
    if isinstance(reply, dict):
        return reply
    if "json" in headers.get("content-type", ""):
        raise ModelError(f"{url} sent damaged JSON. Try again later.")
    raise SetupError(f"{url} did not answer in JSON. {advice}")


def _wait_for_turn(url: str) -> None:
    while (left := _not_before.get(url, 0) - time.monotonic()) > 0:
        if left > LONGEST_WAIT:
            raise SetupError(f"{url} is busy, and asks for a pause of {left:,.0f} seconds. Try again then.")
        scope.pause(min(left, 1.0))  # another query may put the turn off meanwhile


def _get(
    url: str, params: Mapping[str, str], agent: str, advice: str
) -> tuple[int, Mapping[str, str], bytes]:
    import httpx2

    timeout = httpx2.Timeout(TIME_LIMIT, connect=10)
    try:
        with httpx2.Client(headers={"User-Agent": agent}, timeout=timeout) as client:
            request = client.build_request("GET", url, params=params)
            for _ in range(MAX_REDIRECTS + 1):  # follow_redirects would read a redirect's body, however long
                with closing(client.send(request, stream=True)) as response:
                    if response.next_request is None:
                        return response.status_code, response.headers, _capped(response.iter_bytes(), url)
                    request = response.next_request
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        raise SetupError(f"Cannot reach {url}: {error}. Check the network and the address.") from error
    except httpx2.TimeoutException as error:
        raise ModelError(f"{url} did not answer within {TIME_LIMIT:g} seconds.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ModelError(f"The request to {url} failed: {error}.") from error
    raise SetupError(f"{url} redirects more than {MAX_REDIRECTS} times. {advice}")


def _capped(chunks: Iterable[bytes], url: str) -> bytes:
    body = bytearray()
    for chunk in chunks:
        scope.current().check()
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise ModelError(f"The reply from {url} is over the limit of {MAX_REPLY_BYTES / 1e6:g} MB.")
    return bytes(body)
