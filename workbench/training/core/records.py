"""What a model is trained on: a prompt, and the text that should follow it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench._arguments import invalid
from workbench._storage.files import writing
from workbench.errors import SetupError
from workbench.items import cell_text, require_columns, rows_of
from workbench.models import calls
from workbench.models.calls import Text
from workbench.prompts import Prompt

MAX_RECORDS = 1_000_000


@dataclass(frozen=True)
class Record:
    """The loss is on `target` alone, except its `given` spans of characters, such as a tool's results.

    `prompt` is raw text ("" for a plain language-model loss) or chat messages, of which a last one from
    the assistant is a prefill. After chat messages, the end of the turn is learnt too.
    """

    prompt: Text
    target: str
    given: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.prompt, str):
            object.__setattr__(self, "prompt", calls.checked(self.prompt))
        if not isinstance(self.target, str) or not self.target:
            raise invalid("target", self.target, "Pass the text to be learnt.")
        try:
            spans = tuple((int(start), int(end)) for start, end in self.given)
        except (TypeError, ValueError):
            spans = ((-1, -1),)
        if not all(0 <= start <= end <= len(self.target) for start, end in spans):
            raise invalid(
                "given",
                self.given,
                f"Pass pairs of (start, end) within the target's {len(self.target):,} characters.",
            )
        object.__setattr__(self, "given", spans)

    def __hash__(self) -> int:
        return hash((calls.as_text(self.prompt), self.target, self.given))


def checked(records: Iterable[Record]) -> list[Record]:
    if isinstance(records, pd.DataFrame):
        raise SetupError("This takes records, not a table. Pass training.records_from(table, prompt).")
    if not isinstance(records, Iterable):
        raise SetupError(f"The records must be a list, not {type(records).__name__}. Pass [record, ...].")
    listed = list(records)
    for record in listed:
        if not isinstance(record, Record):
            raise SetupError(f"{record!r:.60} is not a record. Write training.Record(prompt, target).")
    if len(listed) > MAX_RECORDS:
        raise SetupError(f"There are {len(listed):,} records, and the limit is {MAX_RECORDS:,}. Pass fewer.")
    return listed


def records_from(examples: pd.DataFrame, prompt: Prompt | str, *, end: str = "") -> list[Record]:
    """A record for each row that has a target: raw text, unless the prompt's format is `chat`.

    `end` follows each target. Raw text needs one, such as a blank line, to teach a model where to stop.

    >>> records_from(pd.DataFrame({"input": ["1 + 1"], "target": ["2"]}), "Q: {input}\\nA: {target}")
    [Record(prompt='Q: 1 + 1\\nA:', target=' 2', given=())]
    """
    require_columns(examples, "examples", "input", "target")
    layout = prompt if isinstance(prompt, Prompt) else Prompt(prompt)
    gap = layout.gap if layout.form(None) == "raw" else ""
    rows = (row for row in rows_of(examples) if cell_text(row["target"]).strip())
    return [Record(layout.render(row), gap + layout.reply(row) + end) for row in rows]


def export(records: Iterable[Record], path: str | Path) -> Path:
    """Write chat JSON Lines, for training elsewhere: `{"messages": [...]}`, with the target last.

    Where parts of the last message are not to be learnt, the line also has their spans, as `given`.
    """
    lines = [json.dumps(_as_chat(record), ensure_ascii=False) + "\n" for record in checked(records)]
    with writing(file := Path(path).expanduser(), "records") as draft:
        # Half of a character cannot be UTF-8, and becomes the escape that JSON has for it.
        draft.write_bytes("".join(lines).encode(errors="backslashreplace"))
    return file


def _as_chat(record: Record) -> dict[str, object]:
    prompt = record.prompt
    if isinstance(prompt, str):
        prompt = [{"role": "user", "content": prompt}] if prompt else []
    turns = list(prompt)
    prefill = turns.pop()["content"] if turns and turns[-1]["role"] == "assistant" else ""
    given = [(0, len(prefill))] if prefill else []
    given += [(start + len(prefill), end + len(prefill)) for start, end in record.given]
    line: dict[str, object] = {
        "messages": [*turns, {"role": "assistant", "content": prefill + record.target}]
    }
    return line | {"given": given} if given else line
