"""Imports point one way, and the heavy libraries stay where they are needed."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import workbench as wb

PACKAGE = Path(wb.__file__).parent
LAYERS = [
    {
        "errors",
        "_arguments",
        "paths",
        "_html",
        "items",
        "evidence",
        "answers",
        "thoughts",
        "normalizing",
        "calibration",
    },
    {"models", "datasets"},
    {"prompts", "demos", "solvers", "evaluation", "plots", "lessons"},
    {"biases", "instructions", "selection", "reasoning", "search", "retrieval"}
    | {"tools", "programs", "agents", "routing", "training", "tuning"},
    {"widgets", "command"},
]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def needs():
    """For each module or package in `workbench`, the others that it imports."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        if not (part := path.relative_to(PACKAGE).parts[0].removesuffix(".py")).startswith("__"):
            ours = {name.split(".")[1] for name in imported(path) if name.startswith("workbench.")}
            found.setdefault(part, set()).update(ours - {part})
    return found


def test_no_part_imports_from_a_layer_above_it():
    level = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    upward = [(part, used) for part, uses in needs().items() for used in uses if level[used] > level[part]]
    assert not upward


def test_no_two_parts_depend_on_each_other():
    assert set(TopologicalSorter(needs()).static_order()) == set(needs())


def test_only_models_and_code_that_trains_import_torch():
    users = {path for path in PACKAGE.rglob("*.py") if any(n.startswith("torch") for n in imported(path))}
    assert {path.relative_to(PACKAGE).parts[0] for path in users} <= {"models", "selection", "training"}


def test_importing_every_technique_loads_no_heavy_library():
    code = "import sys, workbench as wb; [getattr(wb, name) for name in wb.__all__]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "transformers", "peft", "openai"} & set(loaded.split())
