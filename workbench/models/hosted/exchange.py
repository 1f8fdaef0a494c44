"""One request and its response. Another thread waits on the socket, so that the caller can be stopped."""

import queue
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from workbench.models import scope
from workbench.models.hosted import faults
from workbench.models.hosted.endpoint import Endpoint
from workbench.models.hosted.faults import Fault

if TYPE_CHECKING:
    from openai import OpenAI

PATIENCE = 10.0
"""Seconds of silence after which a job's watcher is told."""

_END = object()


class Exchange:
    """With no `body` it is a GET. `seconds` is the time from sending to the end of the response."""

    def __init__(
        self,
        connect: Callable[[], "OpenAI"],
        endpoint: Endpoint,
        path: str,
        body: dict[str, Any] | None,
        timeout: float,
    ) -> None:
        self._connect, self._endpoint, self._path, self._body = connect, endpoint, path, body
        self._timeout, self.seconds = timeout, 0.0
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._abandoned = threading.Event()

    def parts(self, report: Callable[[str], None]) -> Generator[dict[str, Any], None, None]:
        """The response, whole or chunk by chunk. `report` is told of a long silence, and of its end."""
        threading.Thread(target=self._fetch, daemon=True).start()
        try:
            while (part := self._take(report)) is not _END:
                if isinstance(part, Fault):
                    raise part
                if not isinstance(part, dict):
                    raise Fault("transient", "the reply was not a JSON object; check base_url=")
                if part.get("error"):
                    raise faults.from_body(part["error"], 0, self._endpoint)
                report("")
                yield part
        finally:
            self._abandoned.set()

    def _take(self, report: Callable[[str], None]) -> Any:
        since, told = time.monotonic(), False
        while True:
            try:
                part = self._inbox.get(timeout=scope.POLL)
            except queue.Empty:
                scope.current().check()
            else:
                scope.current().check()
                return part
            if not told and (told := time.monotonic() - since > PATIENCE):
                report(
                    f"Waiting for {self._endpoint.address}, which has sent no reply for over {PATIENCE:g} s. "
                    f"After {self._timeout:g} s a call times out, and any retries begin."
                )

    def _fetch(self) -> None:
        try:
            client = self._connect()
            if self._abandoned.is_set():
                return
            started = time.perf_counter()
            with closing(_request(client, self._path, self._body)) as parts:
                for part in parts:
                    if self._abandoned.is_set():
                        return
                    self.seconds = time.perf_counter() - started
                    self._inbox.put(part)
            self._inbox.put(_END)
        except Exception as error:
            self._inbox.put(faults.read(error, self._endpoint))


def _request(client: "OpenAI", path: str, body: dict[str, Any] | None) -> Generator[Any, None, None]:
    """Plain JSON in and out: the client's typed methods cost time, and check nothing in a reply."""
    import openai

    options: openai.RequestOptions = {"follow_redirects": False}
    if path.startswith(("/api/", "/props")):  # Ollama's and llama-server's own, beside /v1
        path = str(client.base_url).rstrip("/").removesuffix("/v1") + path
    if body is None:
        yield client.get(path, cast_to=object, options=options)
    elif not body.get("stream"):
        yield client.post(path, cast_to=object, body=body, options=options)
    else:
        with client.post(
            path, cast_to=object, body=body, options=options, stream=True, stream_cls=openai.Stream[object]
        ) as stream:
            if stream.response.headers.get("content-type", "").startswith("application/json"):
                stream.response.read()  # the server ignored `stream`
                yield stream.response.json()
            else:
                yield from stream
