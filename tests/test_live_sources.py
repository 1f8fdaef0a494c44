"""Wikipedia and the web, against a loopback server. ddgs is always a mock."""

import gzip
import socket
import sys
import threading
from unittest.mock import Mock
from urllib.parse import urlencode

import pytest
from loopback import Response
from sites import Site, html

from workbench.errors import ModelError, SetupError, Stopped
from workbench.models import scope
from workbench.retrieval import fetching
from workbench.retrieval.web import _settings, web
from workbench.retrieval.wikipedia import wikipedia

CONTACT = "me@example.org"


@pytest.fixture(autouse=True)
def site(monkeypatch):
    """The server, which is the only address that a test can look up or connect to."""
    with Site() as server:
        resolve = socket.getaddrinfo

        def only_ours(host, port, *rest, **options):
            assert (host, port) == server.server_address
            return resolve(host, port, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_ours)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(fetching, "_not_before", {})
        server.pages["/tea"] = html("Tea is a drink. Green tea is steamed in Japan.")
        server.pages["/coffee"] = html("Coffee is a drink. Its beans are roasted at the café.")
        server.hits = ["/coffee", "/tea"]
        yield server


@pytest.fixture(autouse=True)
def ddgs(monkeypatch):
    """Stands for `DDGS().text`."""
    pytest.importorskip("trafilatura")
    client = Mock(spec=["text"])
    monkeypatch.setattr(pytest.importorskip("ddgs"), "DDGS", lambda: client)
    monkeypatch.setattr("trafilatura.downloads.PROXY_URL", None)
    return client.text


@pytest.fixture
def wiki(site):
    return wikipedia(CONTACT, url=f"{site.url}/w/api.php")


@pytest.fixture
def searcher(site):
    return web(searxng=site.url, allow_private=True)


@pytest.fixture(params=["wiki", "searcher"])
def source(request):
    return request.getfixturevalue(request.param)


def busy(wait):
    return Response(b"Slow down", 429, {"Retry-After": wait})


def test_wikipedia_ranks_the_passages_of_distinct_articles(site, wiki):
    found = wiki("Where do salmon spawn in the Vell?", 9)
    assert found[0].text == "Herons nest there. Salmon spawn in the delta."
    assert [(one.source.removeprefix(site.url), one.title, one.number) for one in found] == [
        ("/wiki/Vell_(river)", "Vell (river)", 2),
        ("/wiki/Vell_(river)", "Vell (river)", 1),
        ("/wiki/Orn_%26_%C3%85s%3F", "Orn & Ås?", 1),
    ]
    assert 1 > found[0].score > found[1].score > found[2].score > 0
    assert wiki("Where do salmon spawn in the Vell?", 1) == found[:1]
    assert all(request.headers["user-agent"].endswith(f" ({CONTACT})") for request in site.requests)


def test_pages_limits_the_articles_and_another_wiki_has_its_own_addresses(site):
    found = wikipedia("Zoë", url=f"{site.url}/api.php", pages=1)("Vell", 9)
    assert {one.source for one in found} == {f"{site.url}/index.php?title=Vell_(river)"}


def test_a_page_follows_normalisation_and_redirects(site, wiki):
    wiki.page("Vell_(river)")
    site.faults = [Response(b"", 301, {"Location": f"/new/api.php?{urlencode(site.bodies[0])}"})]
    expected = "The Vell is a river in Orn.\n\nCourse\n\nIt rises at Mount Ash.\n\nDelta\n\nHerons"
    assert wiki.page("Vell (river)").startswith(expected)
    assert site.requests[2].path == "/new/api.php"
    assert wiki.page("river_Vell") == wiki.page("Vell (river)")
    assert wiki.page("Stub") == ""


@pytest.mark.parametrize("title", ["Vell", "Gone", "a[b]", "de:Vell", "Stub|Vell", " "])
def test_no_article_is_none(wiki, title):
    assert wiki.page(title) is None


@pytest.mark.parametrize("title", ["river vell", "VELL (River)"])
def test_a_page_is_found_in_any_letter_case(wiki, title):
    assert wiki.page(title).startswith("The Vell is a river")


def test_a_web_page_keeps_its_powers_and_its_tables_header(site, searcher):
    table = "<table><tr><th>Tea<th>Price<tr><td>Green<td>3<tr><td>Black<td>4</table>"
    site.pages["/tea"] = html(f"Tea sells 10<sup>5</sup> cups.</p><p hidden>Secret.</p>{table}<p>It is hot.")
    expected = "Tea sells 10^5 cups. Tea; Price. Tea: Green; Price: 3. Tea: Black; Price: 4. It is hot."
    assert searcher("tea")[0].text == expected


def test_a_proxy_does_not_silently_lift_the_check_on_private_results(site, monkeypatch):
    monkeypatch.setattr("trafilatura.downloads.PROXY_URL", site.url)
    with pytest.raises(SetupError, match="proxy"):
        web(searxng=site.url)


def test_titles(wiki):
    assert wiki.titles("vell", 2) == wiki.titles("vell " * 100, 2) == ["Vell", "River Vell"]


def test_no_hits_and_a_blank_query_give_an_empty_list(site, source):
    site.hits = []
    assert source(" \n") == []
    assert not site.requests
    assert source("zebra") == []
    with pytest.raises(SetupError, match="k=0"):
        source("zebra", 0)


def test_threads_take_turns_and_share_what_they_fetch(site, wiki):
    site.latency = 0.01
    scope.together(wiki.page, ["A", "B", "C", "D"] * 3)
    assert (site.peak, len(site.requests)) == (1, 4)


def test_results_are_cached_for_each_server_unless_told_not_to(site, wiki, searcher):
    first = wiki("Vell"), searcher("tea")
    site.requests.clear()
    assert ((wiki("Vell"), searcher("tea")), site.requests) == (first, [])
    site.pages["/tea"] = html("Tea has changed.")
    assert web(searxng=site.url, allow_private=True, cache=False)("tea")[0].text == "Tea has changed."
    for other in (
        wikipedia(CONTACT, url=wiki.url, cache=False),
        wikipedia(CONTACT, url=f"{site.url}/api.php"),
    ):
        site.requests.clear()
        assert other.page("River Vell") and site.requests


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (Response(b"", 500), ModelError, "HTTP 500"),
        (Response(b'{"query": '), ModelError, "damaged JSON"),
        (Response({"query": 7, "results": 7}), ModelError, "sent no"),
        (Response(b"", 403), SetupError, "HTTP 403. Check"),
        (html("Welcome"), SetupError, "not answer in JSON"),
        (Response(gzip.compress(b" " * 6_000_000), headers={"Content-Encoding": "gzip"}), ModelError, "5 MB"),
    ],
)
def test_a_failure_is_sorted_and_never_cached(site, source, fault, error, message):
    site.faults = [fault]
    with pytest.raises(error, match=message):
        source("Vell tea")
    assert source("Vell tea")


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        ({"error": {"code": "internal_api_error", "info": "Oops."}}, ModelError, "Oops"),
        ({"error": {"code": "readapidenied", "info": "Log in."}}, SetupError, "Log in"),
        ({"query": {"pages": [{"title": "Stub"}]}}, SetupError, "TextExtracts"),
    ],
)
def test_an_error_inside_http_200(site, wiki, reply, error, message):
    site.faults = [Response(reply)]
    with pytest.raises(error, match=message):
        wiki.page("Stub")
    assert wiki.page("Stub") == ""


def test_a_redirect_loop_and_a_dead_server_end_the_run(site, wiki, monkeypatch):
    site.faults = [Response(b"", 302, {"Location": "/w/api.php"})] * 4
    with pytest.raises(SetupError, match="redirects"):
        wiki("Vell")
    monkeypatch.setattr(socket, "create_connection", Mock(side_effect=ConnectionRefusedError("refused")))
    with pytest.raises(SetupError, match="Cannot reach"):
        wiki("Vell")


def test_retry_after_is_obeyed_within_a_bound(site, wiki, monkeypatch):
    clock = Mock(now=0.0)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(scope, "pause", lambda seconds: setattr(clock, "now", clock.now + seconds))
    monkeypatch.setattr(fetching, "time", clock)
    site.faults = [busy("7"), busy("soon")]
    assert (wiki.page("Stub"), clock.now) == ("", 7 + fetching.USUAL_WAIT)

    site.faults = [busy("1")] * 4
    with pytest.raises(ModelError, match="HTTP 429"):
        wiki.page("A")
    site.faults = [busy("3600")]
    site.requests.clear()
    for title in "AB":
        with pytest.raises(SetupError, match="3,600 seconds"):
            wiki.page(title)
    assert len(site.requests) == 1


@pytest.mark.parametrize("stall", ["429", "drip"])
def test_stop_ends_a_wait(site, source, stall):
    stop = threading.Event()

    def stalling(_):
        threading.Timer(0.05, stop.set).start()
        return busy("100") if stall == "429" else site.endless(b" ", 0.01)

    site.reply = stalling
    with scope.job(stop), pytest.raises(Stopped):
        source("Vell")
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("piece", "message"), [(b" " * 10**6, "5 MB"), (b" ", "within")], ids=["big", "slow"]
)
def test_an_endless_reply_is_cut_off(site, wiki, monkeypatch, piece, message):
    wiki.page("Stub")
    monkeypatch.setattr(fetching, "TIME_LIMIT", 0.5 if message == "within" else 30)
    site.faults = [site.endless(piece, 0.01)]
    with pytest.raises(ModelError, match=message):
        wiki("Vell")
    assert site.hung_up.wait(10)


@pytest.mark.parametrize(
    "options",
    [
        {"contact": " "},
        {"contact": None},
        {"contact": "me\r\nX-Other: 1"},
        {"language": "en/x"},
        {"url": "api.php"},
        {"url": "http://me:secret@127.0.0.1/api.php"},
        {"pages": 0},
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(SetupError, match=f"{next(iter(options))}=") as caught:
        wikipedia(**{"contact": CONTACT} | options)
    assert "secret" not in str(caught.value)


def test_the_language_picks_the_address():
    assert wikipedia(CONTACT, language="de").url == "https://de.wikipedia.org/w/api.php"


def test_the_web_gives_the_main_text_of_its_pages(site, searcher):
    site.pages["/old"] = Response(b"", 301, {"Location": "/tea"})
    site.hits.append("/old")
    text = f"Tea is a drink. It is steamed{', and then it is steamed' * 15}."
    site.pages["/tea"] = html(text, menu="<a href='/'>Home</a>")
    tea, coffee = searcher("Which drink is steamed?")
    assert (tea.source, tea.title) == (f"{site.url}/tea", "Tea")
    assert tea.text == text
    assert tea.score > coffee.score > 0
    assert coffee.text.endswith("café.")
    assert web(searxng=f"{site.url}/search/", pages=1, allow_private=True)("drink") == [coffee]


def test_a_page_that_fails_is_skipped_with_a_note_and_tried_again(site, searcher, monkeypatch):
    monkeypatch.setattr("trafilatura.downloads.MAX_BACKOFF", 0)
    bad = {
        "/gone": Response(b"Gone", 404),
        "/huge": lambda: site.endless(b"<p>tea</p>" * 10**5),
        "/empty": Response(b"<html><body></body></html>", headers={"Content-Type": "text/html"}),
        "/file": Response(b"%PDF tea", headers={"Content-Type": "application/pdf"}),
        "/busy": busy("0"),
        "/loop": Response(b"", 302, {"Location": "/loop"}),
    }
    site.pages |= bad
    site.hits += bad
    with scope.trace() as log:
        assert [one.title for one in searcher("tea")] == ["Tea"]
    assert [note.split(": ")[0] for note in log.notes] == [f"Skipped {site.url}{path}" for path in bad]
    site.pages["/gone"] = html("Tea is back.")
    assert {one.title for one in searcher("tea")} == {"Tea", "Gone"}


def test_a_page_has_a_time_limit(site, searcher, monkeypatch):
    site.hits, site.pages["/slow"] = ["/slow"], Response(b"", 404)
    with pytest.raises(ModelError, match=r"None of the 1 .*HTTP 404"):
        searcher("tea")
    monkeypatch.setattr(fetching, "TIME_LIMIT", 0.2)
    site.pages["/slow"] = site.endless(b" ", 0.01)
    with pytest.raises(ModelError, match="did not answer within"):
        searcher("tea")


def test_private_pages_are_not_requested_by_default(site, searcher):
    assert searcher("tea")
    site.requests.clear()
    with pytest.raises(ModelError, match="allow_private=True"):
        web(searxng=site.url)("tea")
    assert not site.requests


def test_certificates_are_always_checked():
    assert not any(_settings(private).getboolean("DEFAULT", "INSECURE_SSL_FALLBACK") for private in (0, 1))


def test_searxng_with_failed_engines_is_not_an_empty_result(site, searcher):
    site.faults = [Response({"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]})]
    with pytest.raises(ModelError, match="CAPTCHA"):
        searcher("tea")


def test_ddgs_tells_no_results_from_a_failure_and_stores_neither(site, ddgs):
    from ddgs.exceptions import DDGSException, TimeoutException

    ddgs.side_effect = [
        DDGSException("No results found."),
        DDGSException(DDGSException("ConnectError")),
        TimeoutException("timed out"),
        [{"title": "On tea", "href": f"{site.url}/tea", "body": "A snippet"}],
    ]
    searcher = web(pages=4, allow_private=True)
    assert searcher("tea") == []
    for message in ("ConnectError", "timed out"):
        with pytest.raises(ModelError, match=message):
            searcher("tea")
    assert searcher("tea")[0].title == searcher("tea")[0].title == "On tea"
    ddgs.assert_called_with("tea", max_results=4)


@pytest.mark.parametrize("package", ["ddgs", "trafilatura"])
def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(SetupError, match=r'pip install "prompt-workbench\[web\]"'):
        web()
