"""Checks on what `OpenAIModel` is given."""

import json
from collections.abc import Mapping
from typing import Any

from workbench.errors import SetupError
from workbench.models.hosted.dialect import RESERVED


def is_price(price: object) -> bool:
    pair = price if isinstance(price, tuple | list) else ()
    return len(pair) == 2 and all(isinstance(part, int | float) and part >= 0 for part in pair)


def checked_extra(extra: Mapping[str, Any]) -> dict[str, Any]:
    if taken := [name for name in RESERVED if name in extra]:
        raise SetupError(
            f"extra= cannot hold {', '.join(taken)}, which each call sets. Use the arguments of generate()."
        )
    try:
        return dict(json.loads(json.dumps(dict(extra))))
    except (TypeError, ValueError) as error:
        raise SetupError(f"extra= must be a dict of what JSON can hold: {error}.") from None
