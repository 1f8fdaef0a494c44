"""Making a model or an embedder again from its `origin()`."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from workbench.errors import SetupError
from workbench.models import LocalEmbedder, LocalModel, OpenAIEmbedder, OpenAIModel
from workbench.models.hosted.endpoint import OPENAI

Origin = dict[str, Any]

_KINDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "LocalModel": (LocalModel, ("revision", "dtype", "think", "reasoning_tokens")),
    "LocalEmbedder": (LocalEmbedder, ("revision", "prompts")),
    "OpenAIModel": (OpenAIModel, ("base_url", "extra", "prefill", "context", "think", "reasoning_tokens")),
    "OpenAIEmbedder": (OpenAIEmbedder, ("base_url",)),
}


def origin_of(embedder: object) -> Origin:
    """An embedder may be any function."""
    if isinstance(embedder, LocalEmbedder | OpenAIEmbedder):
        return embedder.origin()
    name = getattr(embedder, "name", getattr(embedder, "__name__", type(embedder).__name__))
    return {"kind": "other", "name": str(name)}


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


def arguments_for(origin: Mapping[str, Any]) -> list[str]:
    """What `load_recipe` needs besides the file to make this model, as code."""
    withheld, address = set(origin.get("withheld", ())), str(origin.get("base_url", OPENAI))
    if origin["kind"] not in _KINDS or withheld - {"base_url"}:
        return ["model=model"]
    arguments = []
    if withheld or not _is_trusted(address):
        arguments.append(f"base_url={json.dumps('YOUR BASE URL' if withheld else address)}")
    if origin.get("own_key"):
        arguments.append('api_key="YOUR KEY"')
    return arguments


def _is_trusted(address: str) -> bool:
    return address == OPENAI or urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")
