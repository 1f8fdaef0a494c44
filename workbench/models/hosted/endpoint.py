"""Where requests go, which key goes with them, and what must never be shown."""

import base64
import inspect
import json
import os
import re
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from workbench.errors import SetupError

if TYPE_CHECKING:
    from openai import OpenAI

OPENAI = "https://api.openai.com/v1"
HIDDEN = "[hidden]"
CONNECT_SECONDS = 3.0
KEY_LENGTH = 12
"""A shorter key, such as "ollama", is a stand-in. Hiding it in a reply would damage ordinary text."""

_SECRET_NAME = re.compile("key|token|secret|sig|auth|pass|code", re.IGNORECASE)
_SECRET_FIELD = re.compile(r'(key|secret|auth|password|credential|token)[\w-]*": "', re.IGNORECASE)
_PLAIN_SEGMENT = re.compile(r"v\d{1,2}[a-z]{0,5}\d?|[a-z]{0,11}|[a-z]+-(mode|endpoints|inference|ai)")
"""Nothing marks a key in a path, so only the words that addresses are usually made of are shown."""


class Endpoint:
    """A server and its credentials. `address` is safe to show. `identity` is only ever hashed."""

    def __init__(self, base_url: str | None, api_key: str | None, client: "OpenAI | None") -> None:
        if client is not None and (base_url or api_key):
            raise SetupError("A client= has its own address and key. Leave out base_url= and api_key=.")
        if client is not None and (not hasattr(client, "post") or inspect.iscoroutinefunction(client.post)):
            raise SetupError(f"client= takes an openai.OpenAI or AzureOpenAI, not {type(client).__name__}.")
        usual = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI
        self._given = client
        self._url = url = _split(str(client.base_url) if client is not None else base_url or usual)
        self._query = dict(parse_qsl(url.query))
        host = f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}"
        steps = url.path.split("/")
        self._hidden = {step for before, step in pairwise(steps) if not _is_plain(step, before)}
        self.is_openai = url.scheme == "https" and f".{url.hostname}".endswith(".api.openai.com")
        self._trusted = self.is_openai or url.geturl() == usual.rstrip("/") or not base_url
        self._key = self._choose_key(api_key) if client is None else client.api_key
        self._secrets = sorted(filter(None, self._find_secrets()), key=len, reverse=True)
        self.keys = tuple(secret for secret in self._secrets if len(secret) >= KEY_LENGTH)
        self.address = hide(host + "/".join(HIDDEN if s in self._hidden else s for s in steps), self.keys)
        self.is_whole = HIDDEN not in self.address and not url.query and "@" not in url.netloc
        self.identity = [
            host + url.path,
            {k: v for k, v in self._query.items() if not _SECRET_NAME.search(k)},
        ]

    def _choose_key(self, given: str | None) -> str:
        key = (given or (os.environ.get("OPENAI_API_KEY", "") if self._trusted else "")).strip()
        if self.is_openai and not key:
            raise SetupError(
                "OpenAI needs a key: set OPENAI_API_KEY, or pass api_key=. For your own server, pass "
                'base_url=. To work with no key, use wb.LocalModel("ibm-granite/granite-4.0-350m").'
            )
        if not (key.isascii() and key.isprintable()):
            raise SetupError("The API key holds a line break or a character outside ASCII. Copy it again.")
        return key

    def _find_secrets(self) -> set[str]:
        user, password = self._url.username or "", self._url.password or ""
        login = f"{unquote(user)}:{unquote(password)}".encode() if user or password else b""
        return {
            self._key,
            password or user,
            unquote(password or user),
            base64.b64encode(login).decode(),
            *self._hidden,
            *map(unquote, self._hidden),
            *(part for part in re.split("[&=]", self._url.query) if len(part) >= KEY_LENGTH),
            *(v for k, v in self._query.items() if _SECRET_NAME.search(k) or len(v) >= KEY_LENGTH),
            *(_ambient_headers().values() if self._trusted else ()),
        }

    def origin(self, extra: dict[str, Any]) -> dict[str, Any]:
        """This server's part of a model's `origin`. `own_key` says that the environment's would not do."""
        texts = {name: json.dumps({name: value}) for name, value in extra.items()}
        secret = [
            n for n, text in texts.items() if _SECRET_FIELD.search(text) or hide(text, self.keys) != text
        ]
        withheld = secret if self.is_whole else ["base_url", *secret]
        own_key = bool(self._key) and (
            self.address != OPENAI or self._key != os.environ.get("OPENAI_API_KEY")
        )
        shown = {name: value for name, value in extra.items() if name not in secret}
        facts = {"base_url": self.address, "extra": shown, "withheld": withheld, "own_key": own_key}
        return {name: fact for name, fact in facts.items() if fact}

    def redact(self, said: str) -> str:
        """A server's or a library's own words, without any credential, or a word that quotes part of one."""
        said = hide(said, tuple(secret for secret in self._secrets if len(secret) >= 4))
        parts = ["***", *(part for key in self.keys for part in (key[:8], key[-8:], f"...{key[-4:]}"))]
        return " ".join(HIDDEN if any(part in word for part in parts) else word for word in said.split())

    def connect(self, timeout: float) -> "OpenAI":
        """A client that never retries by itself."""
        import openai

        limit = openai.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS))
        if self._given is not None:
            return self._given.with_options(max_retries=0, timeout=limit)
        key = self._key or "none"
        headers: dict[str, Any] = {}
        if not self._trusted:  # the client reads these from the environment, whatever its address
            ambient = ["OpenAI-Organization", "OpenAI-Project", *_ambient_headers()]
            headers = {name: openai.omit for name in ambient if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {key}"
        client = openai.OpenAI(
            base_url=self._url._replace(query="").geturl(),
            api_key=key,
            default_headers=headers,
            default_query=self._query,
            max_retries=0,
            timeout=limit,
        )
        client.admin_api_key = None
        return client


def _is_plain(segment: str, before: str) -> bool:
    return before == "deployments" or bool(_PLAIN_SEGMENT.fullmatch(segment))


def hide(text: str, secrets: tuple[str, ...]) -> str:
    """`text` made safe to keep: without `secrets`, or the half characters that JSON can carry."""
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _ambient_headers() -> dict[str, str]:
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def _split(address: str) -> SplitResult:
    try:
        url = urlsplit(address.strip())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url._replace(path=url.path.rstrip("/"), fragment="")
    except ValueError:
        pass
    # The address is not repeated here, because a key may be part of it.
    raise SetupError(
        'The server\'s address is not a URL. Write it in full, as in base_url="http://localhost:11434/v1".'
    )
