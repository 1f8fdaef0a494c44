"""Rows that a method never learns from, so that it can tell whether it has got better."""

from collections.abc import Sequence

import numpy as np

from workbench.errors import SetupError
from workbench.items import Row, fingerprint

SHARE, MOST = 5, 100
"""One input in five is held out, up to a hundred."""


def hold_out(rows: Sequence[Row], validation: Sequence[Row] | None) -> tuple[list[Row], list[Row]]:
    """The rows to learn from, and those to check on: `validation`, or else a fixed random share of `rows`.

    >>> [len(part) for part in hold_out([{"input": str(number)} for number in range(10)], None)]
    [8, 2]
    """
    inputs = [fingerprint(row["input"]) for row in rows]
    if validation is not None:
        held = {fingerprint(row["input"]) for row in validation}
        if shared := sum(one in held for one in inputs):
            raise SetupError(f"{shared:,} of the examples are also validation rows. Keep the two apart.")
        return list(rows), list(validation)
    distinct = list(dict.fromkeys(inputs))
    if len(distinct) < 2:
        raise SetupError(
            "One example cannot be both learnt from and held out. Add more, or pass validation=."
        )
    count = min(MOST, max(1, len(distinct) // SHARE))
    held = {distinct[at] for at in np.random.default_rng(0).permutation(len(distinct))[:count]}
    pairs = list(zip(rows, inputs, strict=True))
    return [row for row, one in pairs if one not in held], [row for row, one in pairs if one in held]
