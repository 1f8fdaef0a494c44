"""Imports point one way, and the heavy libraries stay where they are needed."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import workbench as wb

PACKAGE = Path(wb.__file__).parent
LAYERS = [
    "errors paths items fields conversations evidence answers thoughts "
    "normalizing calibration _arguments _html _diff _storage",
    "models datasets _progress",
    "prompts demos solvers evaluation checks plots",
    "biases instructions selection reasoning search retrieval tools programs agents routing training tuning",
    "widgets command lessons",
]


def name_of(path, package):
    return ".".join(path.relative_to(package.parent).with_suffix("").parts)


def imported(path, package=PACKAGE):
    """Each dotted name that a file imports, even inside a function or only for its types."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), name_of(path.parent, package))
            yield from (f"{source}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def needs(package=PACKAGE):
    """For each file of `package`, the others that it imports. A folder's name stands for its `__init__`."""
    files = {name_of(path, package).removesuffix(".__init__"): path for path in package.rglob("*.py")}
    return {
        file: {name if name in files else name.rpartition(".")[0] for name in imported(path, package)}
        & (files.keys() - {file})
        for file, path in files.items()
    }


def circle_in(graph):
    """The members of one circle, or none."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


@pytest.fixture(scope="module")
def files():
    found = needs()
    # The one way back: panels use `wb` as any program does, and `wb.Playground` fetches one when asked.
    found["workbench"].remove("workbench.widgets")
    return found


@pytest.fixture(scope="module")
def parts(files):
    """For each module or package in `workbench`, the others that it imports."""
    found = {}
    for file, uses in files.items():
        if file not in ("workbench", "workbench.__main__"):
            part, others = file.split(".")[1], {used.split(".")[1] for used in uses - {"workbench"}}
            found.setdefault(part, set()).update(others - {part})
    return found


def test_no_part_imports_from_a_layer_above_it(parts):
    level = {part: number for number, layer in enumerate(LAYERS) for part in layer.split()}
    assert not [(part, used) for part, uses in parts.items() for used in uses if level[used] > level[part]]


def test_no_parts_import_each_other_in_a_circle(parts):
    assert not circle_in(parts)


def test_the_parts_of_the_widgets_import_in_one_direction(files):
    level = {"store": 0, "core": 1, "views": 2, "playground": 3, "lessons": 3}
    inner = {file: file.split(".")[2] for file in files if file.startswith("workbench.widgets.")}
    pairs = {(part, inner[used]) for file, part in inner.items() for used in files[file] if used in inner}
    assert not [(part, used) for part, used in pairs if part != used and level[used] >= level[part]]


def test_the_store_has_no_ui():
    used = {name.split(".")[0] for path in PACKAGE.glob("widgets/store/*.py") for name in imported(path)}
    assert not used & {"ipywidgets", "anywidget", "traitlets", "IPython"}


def test_no_files_import_each_other_in_a_circle(files):
    assert not circle_in(files)


@pytest.mark.parametrize(
    ("last", "circle"),
    [
        ("import json", ""),
        ("from shop.till.sums import add", "sums tax rates"),
        ("import shop.till.sums", "sums tax rates"),
        ("from . import sums", "sums tax rates"),
        ("def late():\n    from shop.till import tax", "tax rates"),
        ("if TYPE_CHECKING:\n    from .tax import Tax", "tax rates"),
        ("from shop.till import add", "till sums tax rates"),
    ],
)
def test_a_circle_is_seen_however_it_is_closed(tmp_path, last, circle):
    sources = {
        "__init__": "from shop.till.sums import add",
        "sums": "from shop.till import tax",
        "tax": "from shop.till.rates import RATE",
        "rates": last,
    }
    (folder := tmp_path / "shop" / "till").mkdir(parents=True)
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    assert {name.split(".")[-1] for name in circle_in(needs(folder.parent))} == set(circle.split())


def test_only_models_and_code_that_trains_import_torch():
    users = {path for path in PACKAGE.rglob("*.py") if any(n.startswith("torch") for n in imported(path))}
    assert {path.relative_to(PACKAGE).parts[0] for path in users} <= {"models", "selection", "training"}


def test_heavy_libraries_load_only_when_they_are_used():
    code = (
        "import sys, workbench as wb; print(*sys.modules); "
        "[getattr(wb, name) for name in wb.__all__]; print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    at_first, with_every_technique = (set(line.split()) for line in printed.splitlines())
    assert not {"pydantic", "filelock", "scipy", "sklearn", "plotly", "ipywidgets"} & at_first
    assert not {"torch", "transformers", "peft", "openai"} & with_every_technique
