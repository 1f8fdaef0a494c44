import hashlib
import json
from dataclasses import replace

import pytest

import workbench as wb
from workbench import paths, routing
from workbench.datasets.benchmarks import tool_use
from workbench.routing.gathering import context_of
from workbench.routing.menus import listed_tools
from workbench.routing.picks import read_route, run_tools

TOOLS = {one.name: one for one in routing.tracker_tools()}


def steps_for(row):
    route = read_route(row.target, TOOLS)
    assert str(route) == row.target
    return run_tools([TOOLS[name] for name in route.picks], row.input)


def test_the_right_tools_find_each_fact_first():
    test = wb.load_dataset("tracker_questions")
    assert test.gold_type.value_counts().to_dict() == {"code": 45, "one_tool": 30, "find_then_read": 10}
    assert (test.target == "No tool").sum() == 39 and test.input.is_unique
    assert test[test.gold_type == "one_tool"].target.value_counts().to_dict() == dict.fromkeys(TOOLS, 6)
    for row in test.itertuples():
        steps = steps_for(row)
        assert bool(row.gold_fact) == bool(steps) and all(step.status == "ok" for step in steps)
        assert not steps or row.gold_fact in steps[-1].observation.partition("\n")[0]
        assert row.gold_fact not in context_of(steps[:-1]) or not steps


def test_each_reference_is_a_real_answer():
    for row in wb.load_dataset("tracker_questions").itertuples():
        assert row.gold_fact in row.gold_reference
        assert row.gold_reference.startswith("```") == (row.gold_type == "code")


def test_the_demonstrations_show_every_route_with_what_its_tools_give():
    train, test = wb.load_dataset("tracker_questions", "train"), wb.load_dataset("tracker_questions")
    assert set(train.target) == set(test.target) and not set(train.input) & set(test.input)
    assert [context_of(steps_for(row)) for row in train.itertuples()] == train.gold_context.tolist()


def test_the_tools_say_when_they_find_nothing():
    assert TOOLS["epic_finder"]("Zebras?") == "No epic matches."
    assert TOOLS["ci_help"]("Zebras?") == "No page matches."
    assert "Use a finder" in TOOLS["resource_reader"]("Zebras?\nNo issue matches.")
    assert TOOLS["resource_reader"]("104").startswith("#104")
    assert TOOLS["resource_reader"]("Compare issue 101 with ep-2.").count("Assigned to") == 2


@pytest.fixture
def load(monkeypatch, tmp_path):
    """The rows of a benchmark whose downloaded files hold `texts`."""
    monkeypatch.setenv("WORKBENCH_DATA", str(tmp_path))

    def load(name, *texts):
        known = tool_use.TOOL_SETS[name]
        files = dict(zip(known.files, texts, strict=True))
        for file, text in files.items():
            path = tmp_path / known.source / file.removeprefix("data/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        hashes = {file: hashlib.sha256(text.encode()).hexdigest() for file, text in files.items()}
        monkeypatch.setitem(tool_use.TOOL_SETS, name, replace(known, files=hashes))
        return wb.load_dataset(name).to_dict("records")

    return load


def test_bfcl_joins_its_files(load):
    def function(record, number, **more):
        fields = {"x": {"type": "array", "items": {"type": number}}, "y": more}
        return {"name": "a.b", "description": "B.", "parameters": {"type": record, "properties": fields}}

    given = function("dict", "float", type="any", optional=True)
    record = {"question": [[{"content": "Q? "}]], "function": [given]}
    files = record | {"id": "m"}, {"id": "m", "ground_truth": [{"a.b": {"x": [1]}}]}, record | {"id": "i"}
    shared = {"input": "Q?", "tools": json.dumps([function("object", "number")])}
    assert load("bfcl", *map(json.dumps, files)) == [
        shared | {"target": "a.b", "gold_type": "multiple", "gold_arguments": '{"x": [1]}'},
        shared | {"target": "No tool", "gold_type": "irrelevance", "gold_arguments": ""},
    ]
    with pytest.raises(ValueError, match="No split 'train'"):
        wb.load_dataset("bfcl", "train")


def test_metatool_hides_the_right_tools_among_ten(load):
    plugins = json.dumps({f"t{n}": f"Does {n}." for n in range(30)})
    rows = load("metatool", plugins, "Query,Tool\n" + "Q?,t7\n" * 100)
    offers = [list(json.loads(row["tools"])) for row in rows]
    assert {len(offer) for offer in offers} == {10} and len({offer.index("t7") for offer in offers}) == 10
    assert wb.load_dataset("metatool").to_dict("records") == rows
    [pair] = load("metatool_pairs", plugins, '[{"query": "Q?", "tool": ["t1", "t2"]}]')
    assert (pair["target"], pair["gold_answers"]) == ("t1, t2", '["t2, t1"]')


@pytest.mark.parametrize(
    ("name", "size", "without"), [("bfcl", 440, 240), ("metatool", 20_614, 0), ("metatool_pairs", 497, 0)]
)
def test_the_real_benchmarks(name, size, without):
    if not (paths.benchmarks() / tool_use.TOOL_SETS[name].source).is_dir():
        pytest.skip(f"WORKBENCH_DATA lacks {name}")
    table = wb.load_dataset(name)
    assert (len(table), (table.target == "No tool").sum()) == (size, without)
    for row in table.sample(440, random_state=0).itertuples():
        assert str(read_route(row.target, listed_tools(row.tools))) == row.target
