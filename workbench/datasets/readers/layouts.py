"""The layouts that evaluation data is kept in, as plain columns: conversations, and Alpaca's instructions."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from workbench.datasets.columns import guess_input, names_the_answer
from workbench.datasets.provenance import noting
from workbench.datasets.readers.cells import as_typed

CHAT_NAMES = ("messages", "conversations", "conversation", "contents", "input", "prompt")
ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "model": "assistant",
}

Turn = dict[str, str]


def is_conversation(value: object) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(
            isinstance(turn, dict) and ("role" in turn or {"from", "value"} <= turn.keys()) for turn in value
        )
    )


def chat_column(table: pd.DataFrame) -> str | None:
    """The column of conversations: one with a usual name, or any in a table with no other input."""
    named = [column for wanted in CHAT_NAMES for column in table.columns if column.lower() == wanted]
    if not named and (guessed := guess_input(table)):
        named = [guessed]
    return next((column for column in named if holds_conversations(table[column])), None)


def holds_conversations(cells: Iterable[str]) -> bool:
    return any(is_conversation(_parsed(cell)) for cell in cells)


def unfolded(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """`table` with an `input` that holds the whole question and nothing else."""
    titles = {title.lower(): title for title in table.columns}
    if column := chat_column(table):
        table = _of_conversations(table, column, name)
    elif {"instruction", "input"} <= set(titles) and not {"original_input", "target"} & set(titles):
        pairs = zip(table[titles["instruction"]], table[titles["input"]], strict=True)
        whole = ["\n\n".join(filter(None, pair)) for pair in pairs]
        own = {"original_input" if title == titles["input"] else title: title for title in table}
        table = table.set_axis(list(own), axis="columns").assign(input=whole)
        noting(table, columns=own | {"input": "instruction and input"})
    if "ideal" in table:
        table = table.assign(ideal=[_alone(cell) for cell in table["ideal"]])
    return table


def _parsed(cell: str) -> Any:
    """The list in a cell, which may be wrapped as `{"messages": […]}`."""
    try:
        value = json.loads(cell) if cell.startswith(("[", '{"messages"')) else cell
    except (ValueError, RecursionError):
        return cell
    return value["messages"] if isinstance(value, dict) else value


def _alone(cell: str) -> str:
    """A list of one accepted answer is that answer."""
    answers = _parsed(cell)
    return as_typed(answers[0]) if isinstance(answers, list) and len(answers) == 1 else cell


def _of_conversations(table: pd.DataFrame, column: str, name: str) -> pd.DataFrame:
    """The last user turn is the `input`, the turns before it the `history`, and its reply the `target`."""
    inputs, replies, histories = [], [], []
    systems = table.get("system", [""] * len(table))
    for number, (cell, system) in enumerate(zip(table[column], systems, strict=True), 1):
        turns = _turns(cell, f"Record {number} of {name}")
        if system and turns[0]["role"] != "system":
            turns.insert(0, {"role": "system", "content": system})
        asking = [at for at, turn in enumerate(turns) if turn["role"] == "user"]
        last = max(asking or [at for at, turn in enumerate(turns) if turn["role"] != "assistant"] or [0])
        said = [turn["content"] for turn in turns[last + 1 :] if turn["role"] == "assistant"]
        inputs.append(turns[last]["content"])
        replies.append(said[-1] if said else "")
        histories.append(as_typed(turns[:last]))
    others = table.drop(columns=column)
    if "completion" in others and holds_conversations(others["completion"]):
        others["completion"] = [_turns(cell, name)[-1]["content"] for cell in others["completion"]]
    made = {"input": inputs}
    if any(replies):
        made["gold_reply" if any(map(names_the_answer, others.columns)) else "target"] = replies
    if set(histories) != {"[]"}:
        made["history"] = histories
    others = others.rename(columns={title: f"original_{title}" for title in made})
    return others.assign(**made)[[*made, *others.columns]]


def _turns(cell: str, place: str) -> list[Turn]:
    if not is_conversation(turns := _parsed(cell)):
        return [{"role": "user", "content": cell}]
    roles = [str(turn.get("role") or turn.get("from")).lower() for turn in turns]
    return [
        {"role": ROLES.get(role, role), "content": _content(turn, place)}
        for role, turn in zip(roles, turns, strict=True)
    ]


def _content(turn: dict[str, Any], place: str) -> str:
    content = next((turn[key] for key in ("content", "value", "parts", "text") if key in turn), None)
    if not isinstance(content, list):
        return as_typed(content)
    texts = [part.get("text") if isinstance(part, dict) else part for part in content]
    if None in texts:
        raise ValueError(
            f"{place} holds a part that is not text, such as an image. Only text is read, so leave out "
            "such records."
        )
    return "\n".join(map(as_typed, texts))
