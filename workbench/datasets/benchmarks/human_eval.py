"""HumanEval (Chen et al. 2021). Some of each problem's tests choose a program, and the others grade it."""

import ast
import json
import string

from workbench.datasets.benchmarks.published import Benchmark, Examples

OWN_TESTS = {
    "HumanEval/32": "assert abs(poly([-6, 3], candidate([-6, 3]))) < 1e-4",
    "HumanEval/34": "assert candidate([2, 1, 2]) == [1, 2]",
    "HumanEval/38": "assert candidate('bcaefdg') == 'abcdefg'",
    "HumanEval/50": "assert candidate('fgh') == 'abc'",
}
"""Visible tests, written for this project, for the problems that have only one assertion to part."""


def _humaneval(text: str) -> Examples:
    for record in map(json.loads, text.strip().split("\n")):
        visible, hidden = _parted(record["test"], OWN_TESTS.get(record["task_id"]))
        yield {
            "input": record["prompt"].strip(),
            "target": (record["prompt"] + record["canonical_solution"]).strip(),
            "entry_point": record["entry_point"],
            "tests": _check(visible, record["entry_point"]),
            "gold_tests": _check(hidden, record["entry_point"]),
        }


def _parted(test: str, own: str | None) -> tuple[list[str], list[str]]:
    """The first third of the distinct assertions, and every other statement of the published `check`."""
    # The sandbox has no module called string.
    test = test.replace("import string", "pass").replace(
        "string.ascii_lowercase", repr(string.ascii_lowercase)
    )
    [check] = (node for node in ast.parse(test).body if isinstance(node, ast.FunctionDef))
    statements = [ast.unparse(node) for node in check.body if not isinstance(node, ast.Pass)]
    assertions = list(dict.fromkeys(s for s in statements if s.startswith("assert") and "candidate" in s))
    visible = [own] if own else assertions[: max(1, len(assertions) // 3)]
    return visible, [statement for statement in statements if statement not in visible]


def _check(statements: list[str], entry_point: str) -> str:
    body = "\n".join(statements).replace("\n", "\n    ")
    return f"def check(candidate):\n    {body}\n\ncheck({entry_point})"


CODE = {
    "humaneval": Benchmark(
        "openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data",
        _humaneval,
        {"test": ("HumanEval.jsonl.gz", "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef")},
    ),
}
