"""Embedders: functions from texts to unit vectors, cached and recorded like replies."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache as remembered
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench._arguments import invalid
from workbench.errors import SetupError
from workbench.items import cell_text
from workbench.models import cache, calls, scope
from workbench.models.hosted import prices
from workbench.models.hosted.connection import Connection, Json
from workbench.models.hosted.endpoint import Endpoint
from workbench.models.hosted.faults import Fault
from workbench.models.hosted.prices import Usage
from workbench.models.hosted.replies import MALFORMED
from workbench.models.local.files import Files, importing

if TYPE_CHECKING:
    from openai import OpenAI

Vectors = NDArray[np.float32]
Embed = Callable[[list[str]], ArrayLike]
"""An embedder, or any function from texts to a row of numbers each."""
Role = Literal["query", "document"]

USUAL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 64
MAX_CHARACTERS = 8_000
"""Only the start of a longer text is embedded."""

_thread = ThreadPoolExecutor(1, "workbench-embedder")


def unit(vectors: ArrayLike) -> Vectors:
    """Rows of length 1. A row of zeros stays as it is."""
    rows = np.asarray(vectors, np.float32)
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise SetupError(f"Embeddings must be finite numbers, one row a text. These have shape {rows.shape}.")
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.ascontiguousarray(rows / np.where(lengths > 0, lengths, 1), np.float32)


class Embedder(ABC):
    """`embedder(texts)` gives one row for each text. Vectors are kept in 16 bits, whether new or cached.

    Some models treat a passage to be found differently from a query. For passages, use `documents(texts)`.
    """

    def __init__(self, name: str, cache: bool) -> None:
        self.name, self.cache = name, cache

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @property
    @abstractmethod
    def _identity(self) -> dict[str, Any]: ...

    @abstractmethod
    def _embed(self, texts: list[str]) -> ArrayLike: ...

    def __call__(self, texts: Iterable[object]) -> Vectors:
        return self._vectors(texts, "embed", self._embed)

    def documents(self, texts: Iterable[object]) -> Vectors:
        return self(texts)

    def _vectors(
        self, texts: Iterable[object], purpose: str, embed: Callable[[list[str]], ArrayLike]
    ) -> Vectors:
        """`purpose` is part of each cache key."""
        if isinstance(texts, str):
            raise SetupError(f"An embedder takes a list of texts. Pass [{texts!r:.40}].")
        # Servers refuse an empty text, so it stands as one space.
        given = [cell_text(text)[:MAX_CHARACTERS] or " " for text in texts]
        keys = {text: cache.key_of(self._identity, purpose, text) for text in given}
        found = {text: hit for text, key in keys.items() if self.cache and (hit := cache.lookup(key))}
        if any(source == "recording" for _, source in found.values()):
            scope.note(scope.RECORDED_EMBEDDINGS)
        stored = {text: value for text, (value, _) in found.items()}
        missing = sorted((text for text in keys if text not in stored), key=len)
        for at in range(0, len(missing), BATCH):
            scope.current().check()
            batch = missing[at : at + BATCH]
            rows = unit(embed(batch)).astype("<f2")
            stored |= {
                text: base64.b64encode(row.tobytes()).decode() for text, row in zip(batch, rows, strict=True)
            }
            if self.cache:
                cache.store_all({keys[text]: stored[text] for text in batch})
        vectors = [np.frombuffer(base64.b64decode(stored[text]), "<f2") for text in given]
        return np.array(vectors, np.float32) if vectors else np.empty((0, 0), np.float32)


class LocalEmbedder(Embedder):
    """A sentence-transformers model from the Hugging Face hub or a folder. It loads when a text is new.

    `prompts` are the prefixes for a "query" and a "document", for a model whose files do not name them.
    """

    def __init__(
        self,
        name: str | Path = USUAL,
        *,
        revision: str | None = None,
        prompts: Mapping[str, str] | None = None,
        cache: bool = True,
    ) -> None:
        super().__init__(str(name), cache)
        self._files = Files.named(str(name), revision)
        self._prompts = dict(prompts) if isinstance(prompts, Mapping) else {}
        if prompts and not (self._prompts and self._prompts.keys() <= {"query", "document"}):
            raise invalid("prompts", prompts, "Write {'query': 'query: ', 'document': 'passage: '}.")

    @property
    def _identity(self) -> dict[str, Any]:
        return self._files.identity | ({"prompts": self._prompts} if self._prompts else {})

    def origin(self) -> dict[str, Any]:
        """As for `Model.origin`."""
        files = {"kind": type(self).__name__, "name": self._files.name, "revision": self._files.revision}
        return files | ({"prompts": self._prompts} if self._prompts else {})

    @property
    def _is_plain(self) -> bool:
        """Whether it is known, without loading it, to have no prompts."""
        return self.name == USUAL and not self._prompts

    def __call__(self, texts: Iterable[object]) -> Vectors:
        return self._vectors(texts, "embed" if self._is_plain else "query", self._embed)

    def documents(self, texts: Iterable[object]) -> Vectors:
        if self._is_plain:
            return self(texts)
        return self._vectors(texts, "document", partial(self._embed, role="document"))

    def _encode(self, texts: list[str], role: Role) -> Any:
        encoder = _encoder(self._files)
        encode = encoder.encode_query if role == "query" else encoder.encode_document
        # The library always lists an empty "document" prompt, which would hide one named "passage".
        names = ("query",) if role == "query" else ("document", "passage", "corpus")
        own = next(filter(None, map(encoder.prompts.get, (*names, encoder.default_prompt_name))), None)
        return encode(texts, prompt=self._prompts.get(role, own), batch_size=BATCH, show_progress_bar=False)

    def _embed(self, texts: list[str], role: Role = "query") -> ArrayLike:
        if not scope.current().downloads:
            self._files.require_weights()
        # One thread for all callers: torch starts a team of threads for each thread that uses it.
        work = _thread.submit(self._encode, texts, role)
        try:
            return np.asarray(scope.wait(work))
        finally:
            work.cancel()


@remembered
def _encoder(files: Files) -> Any:
    with importing():
        from sentence_transformers import SentenceTransformer

        from workbench.models.local.loading import without_bars
    with without_bars():
        return files.load(SentenceTransformer)


class OpenAIEmbedder(Embedder):
    """An embedding model at OpenAI or on a compatible server. `price` is in dollars per million tokens.

    A request holds up to 64 texts, and counts as one call in a budget. Keys go as for `OpenAIModel`.
    """

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        client: "OpenAI | None" = None,
        price: float | None = None,
        cache: bool = True,
    ) -> None:
        super().__init__(name, cache)
        self._endpoint = endpoint = Endpoint(base_url, api_key, client)
        rates = None if price is None else (price, 0.0)
        self._connection = Connection(
            endpoint, lambda used: prices.usd(used, name, endpoint.address, rates), 4, 120
        )

    @property
    def _identity(self) -> dict[str, Any]:
        return {"hosted": self.name, "endpoint": self._endpoint.identity}

    def origin(self) -> dict[str, Any]:
        """As for `Model.origin`."""
        return {"kind": type(self).__name__, "name": self.name, **self._endpoint.origin({})}

    def _embed(self, texts: list[str]) -> ArrayLike:
        reader, body = (
            _VectorReader(len(texts)),
            {"model": self.name, "input": texts, "encoding_format": "float"},
        )
        try:
            self._connection.send("/embeddings", body, Usage(sum(map(calls.most_tokens, texts))), reader)
        except Fault as fault:
            raise fault.explained(self.name, self._endpoint) from None
        return reader.vectors


class _VectorReader:
    def __init__(self, count: int) -> None:
        self.count = count
        self.usage: Usage | None = None

    def read(self, parts: Iterator[Json]) -> None:
        [reply] = parts
        try:
            entries = sorted(reply["data"], key=lambda entry: entry.get("index") or 0)  # Gemini omits a 0
            self.vectors = unit([entries[index]["embedding"] for index in range(self.count)])
        except MALFORMED:
            raise Fault("transient", "the reply did not hold a vector for every text") from None
        if isinstance(usage := reply.get("usage"), dict) and isinstance(usage.get("prompt_tokens"), int):
            self.usage = Usage(usage["prompt_tokens"])


def embed(embedder: Embed | None, texts: Any) -> Vectors:
    """Unit vectors for `texts`, by all-MiniLM-L6-v2 unless another embedder is given."""
    listed = [cell_text(text) for text in texts]
    vectors = unit((embedder or LocalEmbedder())(listed))
    if len(vectors) != len(listed):
        raise SetupError(
            f"The embedder gave {len(vectors)} vectors for {len(listed)} texts. It must give one each."
        )
    return vectors
