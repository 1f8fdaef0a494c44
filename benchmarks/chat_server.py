"""A local model behind a server that only chats: it gives text, with no scores and no log-probabilities."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MOST_TOKENS = 512


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.path.endswith("/chat/completions"):
            return self._send(404, {"error": {"message": "This server only chats."}})
        model, messages = self.server.model, body["messages"]
        room = min(body.get("max_tokens") or body.get("max_completion_tokens") or MOST_TOKENS, MOST_TOKENS)
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        sampling = body.get("temperature") or 0, body.get("stop") or ()
        [reply] = model.generate(messages, room, *sampling, seed=body.get("seed") or 0, schema=schema)
        message = {"role": "assistant", "content": reply.text}
        finish = "length" if reply.finish_reason == "length" else "stop"
        given, written = model.count_tokens(messages), model.count_tokens(reply.text or " ")
        usage = {"prompt_tokens": given, "completion_tokens": written, "total_tokens": given + written}
        about = {"id": "reply", "object": "chat.completion", "created": 0, "model": body["model"]}
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return self._send(200, about | {"choices": choices, "usage": usage})

    def _send(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def chat_server(model):
    """Yield its `base_url`."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.model = model
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
