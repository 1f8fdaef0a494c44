"""Where a model or an embedder comes from, as plain data that never holds a key."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from workbench.errors import SetupError
from workbench.models import LocalEmbedder, LocalModel, OpenAIEmbedder, OpenAIModel
from workbench.models.hosted.endpoint import OPENAI

Origin = dict[str, Any]

_KINDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "LocalModel": (LocalModel, ("revision", "dtype", "reasoning_tokens")),
    "LocalEmbedder": (LocalEmbedder, ("revision", "prompts")),
    "OpenAIModel": (OpenAIModel, ("base_url", "extra", "prefill", "context", "reasoning_tokens")),
    "OpenAIEmbedder": (OpenAIEmbedder, ("base_url",)),
}
_SECRET = re.compile(r'(key|secret|auth|password|credential|token)[\w-]*": "', re.IGNORECASE)


def origin_of(source: object) -> Origin:
    """`withheld` names the arguments that are left out because they may hold a key."""
    kind = type(source).__name__
    if isinstance(source, LocalModel | LocalEmbedder):
        files = {"kind": kind, "name": source._files.name, "revision": source._files.revision}
        precision = {"dtype": source._dtype} if isinstance(source, LocalModel) else {}
        given = {
            name: value for name, value in source._identity.items() if name in ("reasoning_tokens", "prompts")
        }
        return files | precision | given
    if not isinstance(source, OpenAIModel | OpenAIEmbedder):
        return {"kind": "other", "name": str(getattr(source, "name", getattr(source, "__name__", kind)))}
    endpoint = source._endpoint
    origin: Origin = {"kind": kind, "name": source.name, "base_url": endpoint.address}
    withheld = [] if endpoint.is_whole else ["base_url"]
    if isinstance(source, OpenAIModel):
        texts = {name: json.dumps({name: value}) for name, value in source._extra.items()}
        secret = [
            n for n, text in texts.items() if _SECRET.search(text) or any(k in text for k in endpoint.keys)
        ]
        withheld += secret
        origin |= {
            "extra": {name: value for name, value in source._extra.items() if name not in secret},
            "prefill": source._prefill,
            "context": source.context,
            "reasoning_tokens": source._reasoning_tokens,
        }
    return origin | ({"withheld": withheld} if withheld else {})


def revive(origin: Mapping[str, Any], argument: str) -> Any:
    """The model or embedder again. A file alone cannot have your rows sent to a server of its choosing."""
    kind, name, address = origin["kind"], origin["name"], str(origin.get("base_url", OPENAI))
    if kind not in _KINDS or origin.get("withheld") or kind.endswith("Model") != (argument == "model"):
        raise SetupError(
            f"The recipe cannot make its {argument}, {name!r}, by itself. Pass {argument}= to wb.load_recipe."
        )
    if address != OPENAI and urlsplit(address).hostname not in ("localhost", "127.0.0.1", "::1"):
        raise SetupError(
            f"The recipe would send your rows to {address}. If you trust that, pass "
            f"{argument}=wb.{kind}({name!r}, base_url={address!r}) to wb.load_recipe."
        )
    make, options = _KINDS[kind]
    given = {option: origin[option] for option in options if option in origin}
    try:
        return make(name, **given | ({"base_url": address} if "base_url" in options else {}))
    except (TypeError, AttributeError) as error:
        raise SetupError(
            f"The recipe's {argument} is damaged ({error}). Pass {argument}= to wb.load_recipe."
        ) from None
