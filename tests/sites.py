"""A wiki, a SearXNG server and their pages, on one loopback server."""

import json
from urllib.parse import parse_qsl, urlsplit

from loopback import Loopback, Request, Response, _Handler

ARTICLES = {
    "Vell (river)": "The Vell is a river in Orn.\n\n\n== Course ==\nIt rises at Mount Ash.\n\n=== Delta ===\n"
    + "Herons nest there. " * 3
    + "Salmon spawn in the delta.",
    "Orn & Ås?": "Orn is a country on the Vell.",
    "Vell": "Vell may refer to:\nVell (river)",
    "Stub": "",
}
REDIRECTS = {"River Vell": "Vell (river)"}


def wiki(params):
    assert (params["action"], params["format"], params["formatversion"]) == ("query", "json", "2")
    if params.get("list") == "search":
        if len(params["srsearch"]) > 300:
            return {"error": {"code": "cirrussearch-query-too-long", "info": "Too long."}}
        if params.get("srwhat") == "nearmatch":
            near = [title for title in (*ARTICLES, *REDIRECTS) if title.lower() == params["srsearch"].lower()]
            return {"query": {"search": [{"ns": 0, "title": title} for title in near]}}
        titles = ["Vell", "River Vell", "Gone", *ARTICLES] if "vell" in params["srsearch"].lower() else []
        hits = [{"ns": 0, "title": title} for title in dict.fromkeys(titles)]
        return {"query": {"searchinfo": {"totalhits": len(hits)}, "search": hits[: int(params["srlimit"])]}}
    assert (params["prop"], params["ppprop"]) == ("extracts|pageprops", "disambiguation")
    assert params["explaintext"]
    asked, query = params["titles"], {}
    if asked.startswith("de:"):
        return {"query": {"interwiki": [{"title": asked, "iw": "de"}]}}
    if "[" in asked:
        return {"query": {"pages": [{"title": asked, "invalid": True}]}}
    if (title := asked[0].upper() + asked[1:].replace("_", " ")) != asked:
        query["normalized"] = [{"from": asked, "to": title}]
    if title in REDIRECTS and params.get("redirects"):
        query["redirects"] = [{"from": title, "to": (title := REDIRECTS[title])}]
    page = {"extract": ARTICLES[title]} if title in ARTICLES else {"missing": True}
    if title == "Vell":
        page["pageprops"] = {"disambiguation": ""}
    return {"batchcomplete": True, "query": query | {"pages": [{"ns": 0, "title": title, **page}]}}


def html(text, menu=""):
    page = f"<html><body><nav>{menu}</nav><article><p>{text}</p></article><script>x()</script>"
    return Response(page.encode(), headers={"Content-Type": "text/html; charset=utf-8"})


class Site(Loopback):
    """`pages` maps a path to a Response or to a function that makes one. SearXNG finds the paths in `hits`.

    `faults` are given first, one to a request. A request's `body` holds its query's parameters.
    """

    def __init__(self):
        super().__init__(self._route)
        self.RequestHandlerClass = _Pages
        self.url = self.url.removesuffix("/v1")
        self.pages, self.hits, self.faults = {}, [], []

    def _route(self, request):
        if self.faults:
            return self.faults.pop(0)
        if request.path.endswith("/api.php"):
            return Response(wiki(request.body))
        if request.path == "/search":
            assert request.body["format"] == "json"
            results = [{"url": self.url + path, "title": path[1:].title()} for path in self.hits]
            return Response({"query": request.body["q"], "results": results, "unresponsive_engines": []})
        page = self.pages.get(request.path, Response(b"Not found", 404))
        return page() if callable(page) else page

    def endless(self, piece, pause=0.0):
        """A reply that goes on until the client hangs up or the server closes."""

        def pieces():
            while not self.closing.wait(pause):
                yield piece

        return Response(pieces(), headers={"Content-Type": "text/html"})


class _Pages(_Handler):
    def do_GET(self):
        parts = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Request(parts.path, headers, dict(parse_qsl(parts.query))))
        self.send_response(response.status)
        usual = {"Content-Type": "application/json", "Connection": "close"}
        for name, value in (usual | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        body = json.dumps(response.body).encode() if isinstance(response.body, dict) else response.body
        for piece in [body] if isinstance(body, bytes) else body:
            self.wfile.write(piece)
