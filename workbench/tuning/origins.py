"""Where a model or an embedder comes from, as plain data that never holds a key."""

import json
import os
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


def revive(
    origin: Mapping[str, Any], argument: str, base_url: str | None = None, api_key: str | None = None
) -> Any:
    """The model or embedder again. A file alone cannot have your rows or key sent where it chooses."""
    kind, name, address = origin["kind"], origin["name"], str(origin.get("base_url", OPENAI))
    missing = set(origin.get("withheld", ())) - ({"base_url"} if base_url else set())
    if kind not in _KINDS or missing or kind.endswith("Model") != (argument == "model"):
        raise SetupError(
            f"The recipe cannot make its {argument}, {name!r}, by itself. Pass {argument}= to wb.load_recipe."
        )
    make, options = _KINDS[kind]
    if (base_url or api_key) and "base_url" not in options:
        raise SetupError(f"The recipe's model, {name!r}, runs here. Leave out base_url= and api_key=.")
    if not (base_url or _is_trusted(address)):
        own = f"base_url={address!r}"
        raise SetupError(
            f"The recipe would send your rows to {address}. If you trust that, pass "
            f"{own if argument == 'model' else f'embedder=wb.{kind}({name!r}, {own})'} to wb.load_recipe."
        )
    given = {option: origin[option] for option in options if option in origin}
    server = {"base_url": base_url or address, "api_key": api_key} if "base_url" in options else {}
    try:
        return make(name, **given | server)
    except (TypeError, AttributeError) as error:
        raise SetupError(
            f"The recipe's {argument} is damaged ({error}). Pass {argument}= to wb.load_recipe."
        ) from None


def arguments_for(origin: Mapping[str, Any], model: object) -> list[str]:
    """What `load_recipe` needs besides the file to make this model, as code."""
    withheld, address = set(origin.get("withheld", ())), str(origin.get("base_url", OPENAI))
    if origin["kind"] not in _KINDS or withheld - {"base_url"}:
        return ["model=model"]
    arguments = []
    if withheld or not _is_trusted(address):
        arguments.append(f"base_url={json.dumps('YOUR BASE URL' if withheld else address)}")
    key = model._endpoint._key if isinstance(model, OpenAIModel) else ""
    if key and (address != OPENAI or key != os.environ.get("OPENAI_API_KEY")):
        arguments.append('api_key="YOUR KEY"')
    return arguments


def _is_trusted(address: str) -> bool:
    return address == OPENAI or urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")
