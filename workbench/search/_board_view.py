"""A search's board: the candidates in their order, each with its score on an interval."""

import re

import pandas as pd

from workbench._html import div, say, scale, table
from workbench.items import Row, rows_of
from workbench.search._race import YOURS

TOP = 12
STATES = {"chosen": "pill good", "leading": "pill good", "racing": "pill plain", "out": "quiet"}


def board_view(board: pd.DataFrame, percent: bool = True) -> str:
    """The first few entries, and the user's wherever they rank."""
    about = "Tokens an item" if "tokens" in board else "From"
    header = ["", "Candidate", about, "Rows", "Score in the search", "", ""]
    rows = [
        [say("share", place), *_cells(entry, ".0%" if percent else ".2f")]
        for place, entry in enumerate(rows_of(board), 1)
        if place <= TOP or entry["source"] == YOURS
    ]
    remark = (
        f"{len(board):,} candidate{'' if len(board) == 1 else 's'}, with 95% intervals. "
        "The leader comes first. These scores chose the winner, so they flatter it."
    )
    return div("stack", div("board", table(header, rows)), say("quiet", remark))


def _cells(entry: Row, style: str) -> list[str]:
    """Tokens take the place of the source, and a state that of the interval, where a search gives them."""
    name, yours = entry["candidate"], entry["source"] == YOURS
    source = say("pill good" if yours else "quiet", entry["source"])
    interval = say("quiet share", f"{entry['low']:{style}} to {entry['high']:{style}}")
    # A name such as "4 shots, instruction 2" does not say what the instruction is.
    numbered = re.search(r", (instruction|proposal|rewrite) \d", name) and name != entry["instruction"]
    return [
        div(
            "",
            say("entry target" if yours else "entry", name),
            say("quiet", entry["instruction"]) if numbered else "",
        ),
        say("share", f"{entry['tokens']:,}") if "tokens" in entry else source,
        say("share", entry["items"]),
        scale(entry["score"], entry["low"], entry["high"]),
        say("share", format(entry["score"], style)),
        say(STATES[entry["state"]], entry["state"]) if "state" in entry else interval,
    ]
