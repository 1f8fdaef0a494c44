"""Why a request failed, read from the many shapes that servers give an error."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from workbench.errors import ModelError, PromptTooLong, Rejected, SetupError
from workbench.models.hosted.endpoint import Endpoint

Kind = Literal[
    "unreachable", "late", "transient", "broken",  # a rerun may mend these
    "key", "quota", "model", "path", "responses", "everything",  # every request would meet these
    "context", "filtered", "rejected",  # these belong to one request
    "forbidden",  # for the key or for the content: `Blame` finds out
]  # fmt: skip

LATE = "no reply in time; timeout= sets the limit"

_WORDINGS: dict[Kind, str] = {
    "quota": r"insufficient[_ ](quota|credits?|balance|funds)|credit balance",
    "key": r"api[_ -]?key[_ ](is )?(not valid|invalid|expired)|(invalid|incorrect)[_ ](x-)?api[_ -]?key",
    "responses": r"only (supported|available) .{0,20}responses|use (the )?(/?v1/responses|responses api)",
    "model": r"model_not_found|deploymentnotfound|\bmodel\b \S+ (is |was |does )?not (found|exist)"
    r"|model not found|(unknown|invalid|no such) model|not a valid model|no models loaded",
    "path": r"unexpected endpoint",
    "context": r"context[ _](length|size|window)|maximum model length|prompt is too long|too many tokens",
    "filtered": r"content_filter|content_policy|flagged (as|for|by)",
    "transient": r"overloaded|temporar|try again later|retry later|out of memory|at capacity|timed out",
}
_OBJECTION = re.compile(
    "support|unknown|unrecogni|unexpected|invalid|deprecated|not (allowed|permitted|available|enabled)|cannot"
    "|must|(greater|less) than|at most|disabled"
)
_REFUSED_AS_500 = re.compile(
    "unsupported param|no echo is supported|requires --jinja|json schema|grammar|required for format"
    "|role not supported"
)
"""llama-server and Ollama answer some requests that can never work with a server error."""


@dataclass(eq=False)
class Fault(Exception):
    """One failed request. `said` is free of keys, and `wait` is the server's Retry-After in seconds."""

    kind: Kind
    said: str
    status: int = 0
    param: str = ""
    wait: float | None = None

    @property
    def cause(self) -> str:
        return f"HTTP {self.status}: {self.said}" if self.status else self.said

    def blames(self, names: Iterable[str]) -> str | None:
        """Which of the parameters `names` the server objects to.

        >>> Fault("rejected", "'stop' is not supported with this seed.").blames(["seed", "stop"])
        'stop'
        """
        if self.kind not in ("rejected", "forbidden"):
            return None
        if self.param:
            return next((name for name in names if name == re.split(r"[.\[]", self.param)[0]), None)
        found = re.search(rf"\b({'|'.join(map(re.escape, names))})\b", self.said.lower())
        return found[0] if found and _OBJECTION.search(self.said.lower()) else None

    def explained(self, model: str, endpoint: Endpoint) -> Exception:
        """The error for the user: its cause, and the next step."""
        at = endpoint.address
        said = f" ({self.cause})"
        match self.kind:
            case "unreachable":
                step = "Check your connection." if endpoint.is_openai else "Start it, or correct base_url=."
                return SetupError(f"Cannot reach the server at {at}{said}. {step}")
            case "key" | "forbidden":
                source = " or set OPENAI_API_KEY" if endpoint.is_openai else " (OPENAI_API_KEY is for OpenAI)"
                return SetupError(f"{at} refused the key{said}. Pass a valid one as api_key={source}.")
            case "quota":
                return SetupError(f"The account at {at} has no quota left{said}. Add credit and run again.")
            case "model":
                return SetupError(
                    f"{at} has no model {model!r}{said}. Choose a name from {at}/models, "
                    "or load the model first (for Ollama: `ollama pull`)."
                )
            case "path":
                return SetupError(
                    f"{at} does not serve this request{said}. Check base_url=, which usually ends in /v1."
                )
            case "responses":
                return SetupError(
                    f"{model} is served only by the Responses API{said}. "
                    "workbench speaks Chat Completions, so choose another model."
                )
            case "everything":
                return SetupError(f"{at} rejects every request, even a trivial one{said}. Mend that cause.")
            case "context":
                return PromptTooLong(
                    f"The prompt and its reply do not fit the context of {model}{said}. Shorten the prompt, "
                    "lower max_tokens or reasoning_tokens, or pass context= so that prompts are fitted to it."
                )
            case "rejected" | "filtered":
                return Rejected(f"{at} rejected the request{said}. Check the prompt and its parameters.")
        step = "Lower concurrency=, and run" if self.status == 429 else "Run"
        return ModelError(f"The call to {at} failed{said}. {step} again: cached replies are free.")


def read(error: Exception, endpoint: Endpoint) -> Fault:
    """Turn whatever the client raised into a Fault."""
    import openai

    if isinstance(error, openai.APIStatusError):
        fault = from_body(error.body, error.status_code, endpoint)
        fault.wait = retry_after(error.response.headers)
        return fault
    if isinstance(error, openai.APIConnectionError):
        cause = error.__cause__ or error
        said = endpoint.redact(str(cause) or type(cause).__name__)
        if type(cause).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
            return Fault("unreachable", said)
        return Fault("late", LATE) if isinstance(error, openai.APITimeoutError) else Fault("transient", said)
    if isinstance(error, openai.APIError):  # an error inside a stream
        return from_body(error.body, 0, endpoint)
    if isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
        return Fault("transient", "the reply was not JSON")
    return Fault("broken", endpoint.redact(f"{type(error).__name__}: {error}")[:300])


def from_body(body: Any, status: int, endpoint: Endpoint) -> Fault:
    """`status` is 0 for an error that came inside a successful response."""
    if isinstance(body, list) and len(body) == 1 and isinstance(body[0], dict):  # Gemini's shape
        body = body[0].get("error", body[0])
    fields = body if isinstance(body, dict) else {}
    metadata = fields.get("metadata")
    upstream = metadata.get("raw") or metadata.get("reasons") if isinstance(metadata, dict) else None
    message = str(fields.get("message") or body or "no reason given")
    said = endpoint.redact(f"{message}: {upstream}" if upstream else message)
    kind = _kind(status, f"{fields.get('code')} {fields.get('type')} {said}".lower())
    return Fault(kind, said[:400].rstrip("."), status, str(fields.get("param") or ""))


def _kind(status: int, words: str) -> Kind:
    if status == 401:
        return "key"
    for kind, wording in _WORDINGS.items():
        if re.search(wording, words) and (status != 429 or kind == "quota"):
            return kind
    if status == 501 or (status == 500 and _REFUSED_AS_500.search(words)):
        return "rejected"
    if status in (0, 408, 409, 423, 424, 425, 429, 499) or status >= 500:
        return "transient"
    others: dict[int, Kind] = {402: "quota", 403: "forbidden", 404: "path", 405: "path", 413: "context"}
    return "path" if status < 400 else others.get(status, "rejected")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for, given as a number or a date.

    >>> retry_after({"retry-after": "2"}), retry_after({"retry-after-ms": "250"}), retry_after({})
    (2.0, 0.25, None)
    """
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d*)?", value := headers.get(name, "")):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
