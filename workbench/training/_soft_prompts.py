"""What the three kinds of soft prompt share: each starts as a text, and is then free to leave it."""

from collections.abc import Callable
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any

from workbench._arguments import check_count, invalid
from workbench.errors import SetupError
from workbench.training.core.trainer import Method

if TYPE_CHECKING:
    from torch import Tensor

    from workbench.training.core.network import Network

MAX_VIRTUAL = 128
START = "Read each example with care, and answer it.\n\n"


def soft(
    name: str, start: str, tokens: int | None, adapt: Callable[["Network", "Tensor"], None], *settings: Any
) -> Method:
    """`adapt` gets the ids of `start`, repeated or cut to `tokens` if that is given."""
    if not isinstance(start, str) or not start.strip():
        raise invalid("start", start, "Pass some text, such as an instruction.")
    count = None if tokens is None else check_count("tokens", tokens, 1, MAX_VIRTUAL)

    def with_ids(network: "Network") -> None:
        import torch

        ids = network.base._tokenizer.encode(start)[1]
        if count is None and len(ids) > MAX_VIRTUAL:
            raise SetupError(f"start has {len(ids):,} tokens, and the limit is {MAX_VIRTUAL}. Shorten it.")
        with torch.no_grad():
            adapt(network, torch.tensor(list(islice(cycle(ids), count or len(ids)))))

    return Method(name, (start, count, *settings), with_ids)


def aim(last: Any, encode: Callable[[], "Tensor"], wanted: "Tensor") -> None:
    """Change an encoder's `last` linear layer as little as makes it give `wanted`, a row for each token."""
    import torch

    seen: list[Tensor] = []
    with last.register_forward_pre_hook(lambda _, given: seen.append(given[0][0])):
        gap = wanted.double() - encode()[0].double()
    last.weight += (torch.linalg.pinv(seen[0].double()) @ gap).T.float()
