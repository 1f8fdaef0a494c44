"""An OpenAI-protocol server on 127.0.0.1 whose replies and faults a test writes. A word is one token."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict


@dataclass
class Response:
    """`body` is JSON, raw bytes, or an iterator of chunks to stream."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def words(text):
    return re.findall(r"\s*\S+|\s+", text)


def error(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def chat(request, content, finish="stop", *, usage=None, logprobs=False, pieces=None, about=None, **message):
    """One choice, streamed if the request asks so. `usage` changes the counts, and False leaves them out.

    `about` adds fields beside the choices, such as `model`.
    """
    pieces = words(content or "") if pieces is None else pieces
    given = sum(len((turn["content"] or "").split()) for turn in request.body["messages"])
    counts = {"prompt_tokens": given, "completion_tokens": len(pieces), **(usage or {})}
    tail = {"system_fingerprint": "fp_loopback", "usage": None if usage is False else counts, **(about or {})}

    def steps(tokens):
        return {"content": [_step(token) for token in tokens]} if logprobs else None

    if not request.body.get("stream"):
        whole = {"role": "assistant", "content": content, **message}
        return Response(
            {"choices": [{"message": whole, "finish_reason": finish, "logprobs": steps(pieces)}], **tail}
        )
    choices = [
        {"delta": {"role": "assistant", **message}},
        *({"delta": {"content": piece}, "logprobs": steps([piece])} for piece in pieces),
        {"delta": {}, "finish_reason": finish},
    ]
    last = [{"choices": [], **tail}] if request.body.get("stream_options") else []
    return Response(iter([*({"choices": [choice]} for choice in choices), *last]))


def _step(token):
    rivals = {token: -0.1, " other": -3.0, " never": -9999.0}
    top = [{"token": text, "logprob": value} for text, value in rivals.items()]
    return {"token": token, "logprob": -0.1, "top_logprobs": top}


def echo(request, start=()):
    """Legacy completions with the prompt echoed. A token's log-probability is minus its length."""
    prompts, choices = request.body["prompt"], []
    for index, text in enumerate([prompts] if isinstance(prompts, str) else prompts):
        tokens = [*start, *words(text), " generated"]
        logprobs = {
            "tokens": tokens,
            "token_logprobs": [None, *(-len(token) for token in tokens[1:])],
            "text_offset": [len("".join(tokens[:n])) for n in range(len(tokens))],
        }
        choices.append({"index": index, "text": text + " generated", "logprobs": logprobs})
    given = sum(len(choice["logprobs"]["tokens"]) - 1 for choice in choices)
    usage = {"prompt_tokens": given, "completion_tokens": len(choices)}
    return Response({"choices": choices[::-1], "usage": usage})


class Loopback(ThreadingHTTPServer):
    """`with Loopback(reply, latency=0.25) as server` serves at `server.url`.

    `reply` is text or a Response, a function from a Request to one, or a list of these to give in turn
    (the last repeats). `requests` holds what came in, and `peak` the most that were open at once.
    `pages` holds the JSON that a GET of each path gives.
    """

    request_queue_size = 1024

    def __init__(self, reply="ok", latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.latency = reply, latency
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.peak, self._open = [], 0, 0
        self.pages = {}
        self.closing, self.hung_up = threading.Event(), threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    def answer(self, request):
        with self._lock:
            replies = self.reply if isinstance(self.reply, list) else [self.reply]
            reply = replies[min(len(self.requests), len(replies) - 1)]
            self.requests.append(request)
            self._open += 1
            self.peak = max(self.peak, self._open)
        try:
            self.closing.wait(self.latency)
            made = reply(request) if callable(reply) else reply
        finally:
            with self._lock:
                self._open -= 1
        if isinstance(made, Response):
            return made
        return chat(request, made) if "messages" in request.body else error(404, "No such path")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.server.hung_up.set()

    def do_GET(self):
        self.send_response(200 if self.path in self.server.pages else 404)
        self._send(json.dumps(self.server.pages.get(self.path)).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Request(self.path, headers, body))
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if hasattr(response.body, "__next__"):
            self._stream(response.body)
        else:
            self._send(
                response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            )

    def _send(self, data):
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, chunks):
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            self._event(json.dumps(chunk))
        self._event("[DONE]", then=b"0\r\n\r\n")

    def _event(self, text, then=b""):
        data = f"data: {text}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n%s" % (len(data), data, then))
