"""Guessing a reply's next tokens from the text so far, as in prompt lookup decoding (Saxena 2023).

A step computes the guesses along with the token before them. A guess is kept only if the model then chooses
that very token, so guessing changes how many steps a reply takes, and nothing in it.
"""

from collections.abc import Sequence

import numpy as np

WORTH = (0, 2, 4, 7, 7, 7, 15)
"""How many tokens to guess when the last 0, 1, 2 and so on have occurred before. A wrong guess costs time."""


def looked_up(text: Sequence[int]) -> list[int]:
    """What followed the latest of the longest earlier matches for the end of `text`.

    >>> looked_up([1, 2, 3, 4, 5, 6, 7, 9, 2, 8, 1, 2])
    [3, 4, 5, 6]
    """
    tokens = np.array(text)
    ends, matched = np.arange(len(tokens) - 1), 0
    while matched < min(len(WORTH), len(tokens)) - 1:
        longer = ends[(ends >= matched) & (tokens[ends - matched] == tokens[-1 - matched])]
        if not len(longer):
            break
        ends, matched = longer, matched + 1
    if not matched:
        return []
    following = np.resize(tokens[ends[-1] + 1 :], WORTH[matched])  # a repeat may run on into itself
    return [token for token in following.tolist() if token >= 0]
