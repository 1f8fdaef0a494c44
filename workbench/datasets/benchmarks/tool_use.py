"""Benchmarks of choosing tools. Each is put together from several files, and a row lists its own tools."""

import csv
import io
import json
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from workbench import paths
from workbench.datasets.benchmarks import downloads
from workbench.datasets.benchmarks.published import Examples
from workbench.datasets.readers.cells import as_typed

NO_TOOL = "No tool"
CANDIDATES = 10
"""How many of MetaTool's 199 tools a row lists."""
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}

FOLDERS = {
    "bfcl": "ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/"
    "berkeley-function-call-leaderboard/bfcl_eval/data",
    "metatool": "HowieHwong/MetaTool/35e81bb7576826e980c80fed8f8c0a2b4a1e6fbb/dataset",
}


@dataclass(frozen=True)
class ToolSet:
    source: str  # one of FOLDERS
    parse: Callable[..., Examples]  # takes the text of each file
    files: dict[str, str]  # each file's published path, and its sha256

    def examples(self) -> Examples:
        return self.parse(*map(self._published, self.files))

    def _published(self, file: str) -> str:
        url = f"{downloads.HOST}/{FOLDERS[self.source]}/{file}"
        path = paths.benchmarks() / self.source / file.removeprefix("data/")
        return downloads.fetch(url, self.files[file], path).decode("utf-8")


def _records(text: str) -> list[Any]:
    return [json.loads(line) for line in text.strip().split("\n")]


def _row(question: str, picks: Iterable[str], tools: object) -> dict[str, str]:
    return {"input": question.strip(), "target": ", ".join(picks) or NO_TOOL, "tools": as_typed(tools)}


def _bfcl(multiple: str, answers: str, irrelevance: str) -> Examples:
    calls = {record["id"]: record["ground_truth"] for record in _records(answers)}
    for kind, text in (("multiple", multiple), ("irrelevance", irrelevance)):
        for record in _records(text):
            [call] = calls[record["id"]] if kind == "multiple" else [{}]
            tools = [one | {"parameters": _schema(one["parameters"])} for one in record["function"]]
            arguments = as_typed(*call.values()) if call else ""
            row = _row(record["question"][0][-1]["content"], call, tools)
            yield row | {"gold_type": kind, "gold_arguments": arguments}


def _schema(given: Mapping[str, Any]) -> dict[str, Any]:
    """BFCL's parameters as a JSON Schema, which has other names for some types."""
    schema = {key: value for key, value in given.items() if key != "optional"}
    if schema.get("type") == "any":
        del schema["type"]
    if "type" in schema:
        schema["type"] = JSON_TYPES.get(schema["type"], schema["type"])
    if "items" in schema:
        schema["items"] = _schema(schema["items"])
    if "properties" in schema:
        schema["properties"] = {name: _schema(part) for name, part in schema["properties"].items()}
    return schema


def _candidates(picks: Sequence[str], tools: Mapping[str, str], dice: random.Random) -> dict[str, str]:
    """The right tools among others drawn at random, in an order that gives nothing away."""
    others = [name for name in tools if name not in picks]
    names = [*picks, *dice.sample(others, min(len(others), CANDIDATES - len(picks)))]
    return {name: tools[name].strip() for name in dice.sample(names, len(names))}


def _metatool(descriptions: str, queries: str) -> Examples:
    tools, dice = json.loads(descriptions), random.Random(0)
    for record in csv.DictReader(io.StringIO(queries, newline="")):
        picks = [record["Tool"]]
        yield _row(record["Query"], picks, _candidates(picks, tools, dice))


def _metatool_pairs(descriptions: str, queries: str) -> Examples:
    tools, dice = json.loads(descriptions), random.Random(0)
    for record in json.loads(queries):
        picks = record["tool"]
        row = _row(record["query"], picks, _candidates(picks, tools, dice))
        yield row | {"gold_answers": as_typed([", ".join(reversed(picks))])}


_PLUGINS = {"plugin_des.json": "c446ade5acfb8e16c477124250665021e63b11bf6cb232db04fc9ba6bed0389a"}

TOOL_SETS = {
    "bfcl": ToolSet(
        "bfcl",
        _bfcl,
        {
            "BFCL_v4_multiple.json": "aef168155ebd74b7ac2401198b201343bc7d16d7a3d7e0d4e6d8ee82c6969b2a",
            "possible_answer/BFCL_v4_multiple.json": (
                "244e00ce9395df948bcafc7bee64e8f9c87ef70887587d83cae45b13699f3047"
            ),
            "BFCL_v4_irrelevance.json": "2b6ed4c2e992cdcf5f1678a701851f944bef7550ee026ed1ddb89efed5be01a6",
        },
    ),
    "metatool": ToolSet(
        "metatool",
        _metatool,
        _PLUGINS
        | {"data/all_clean_data.csv": "cf2eb0474396677530931def51012da4e88f9f34f655332f04177b2054101baf"},
    ),
    "metatool_pairs": ToolSet(
        "metatool",
        _metatool_pairs,
        _PLUGINS
        | {
            "data/multi_tool_query_golden.json": (
                "ef37d10a8cb5b41435d6ea3ae29819afdb8d6db0852268830e5ee77259507f51"
            )
        },
    ),
}
