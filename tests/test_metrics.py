"""What the built-in metrics count as right, and when two metrics are one."""

import io
import json
import re
from dataclasses import dataclass
from functools import partial, wraps

import pandas as pd
import pytest

import workbench as wb
from workbench.evaluation import metrics


def score(metric, value, target, **columns):
    return metrics.METRICS[metric](wb.Answer(value), {"input": "x", "target": target, **columns})


@pytest.mark.parametrize("metric", ["label", "exact", "f1", "number"])
def test_numbers_beside_a_blank_are_still_their_labels(metric):
    table = pd.read_csv(io.StringIO("input,target\n1,1\nb,\n0,0\n"))
    assert wb.evaluate(lambda item: item["input"], table, metric).score == 1


def test_a_whole_number_has_one_label_and_other_numbers_their_own():
    assert score("label", "1", "1.0") == 1
    assert score("label", "1.1", "1.10") == 0
    assert score("label", "7", "007") == 0


@pytest.mark.parametrize(
    ("value", "target"),
    [
        ("A", "A-"),
        ("AB", "AB-"),
        ("A", "A*"),
        ("B+", "B-"),
        ("x = -y", "x = y"),
        ("x - y", "x * y"),
        ("x/y", "x-y"),
        ("2 - 3", "2*3"),
        ("x != 1", "x = 1"),
        ("-(1 + x)", "(1 + x)"),
        ("B", "A B"),
        ("C", "A, C"),
        ("+ b", "a + b"),
        ("vitamin deficiency", "vitamin A deficiency"),
        ("1", "[1, 2, 3]"),
    ],
)
def test_exact_keeps_signs_and_letters(value, target):
    assert score("exact", value, target) == 0


@pytest.mark.parametrize(
    ("value", "target"),
    [
        ("a-", "A−."),
        ("**A**", "A"),
        ("x-y", "x - y"),
        ("a cat", "The cat."),
        ("- Paris", "Paris"),
        ("X-ray", "x ray"),
        ("Once Upon A Time", "once upon a time"),
        ("vitamin a deficiency", "vitamin A deficiency"),
        ("1990-1995", "1990–1995"),
    ],
)
def test_exact_still_forgives_spelling(value, target):
    assert score("exact", value, target) == 1


@pytest.mark.parametrize("metric", ["label", "exact", "f1"])
@pytest.mark.parametrize(
    "row",
    [
        {"target": ["Netherlands", "Holland"]},
        {"target": '["Netherlands", "Holland"]'},
        {"target": "Netherlands", "gold_answers": "Low Countries | Holland"},
    ],
)
def test_any_accepted_answer_is_right(metric, row):
    assert (score(metric, "holland", **row), score(metric, "Belgium", **row)) == (1, 0)


def test_accepted_numbers_and_objects_count_too():
    assert score("number", "It is 12.", [3, 12]) == 1
    assert score("number", "0.5", "50", gold_answers="1/2 | 0.50") == 1
    assert score("json", '{"n": 2}', '{"n": 1}', gold_answers=[{"n": 2}]) == 1


@pytest.mark.parametrize(
    ("value", "target"),
    [
        ("首都是堪培拉", "堪培拉"),
        ("首都は東京です", "東京"),
        ("เมืองหลวงคือกรุงเทพ", "กรุงเทพ"),
    ],
)
def test_f1_gives_credit_in_scripts_without_spaces(value, target):
    assert 0.3 < score("f1", value, target) < 1


ANN, BO, CY, DI = ({"name": name, "age": age} for age, name in enumerate(["Ann", "Bo", "Cy", "Di"]))


@pytest.mark.parametrize(
    ("value", "target", "credit"),
    [
        ([ANN, DI], [ANN, BO, CY], 1 / 3),
        ([DI, ANN], [ANN, BO, CY], 1 / 3),
        ([CY, BO, ANN], [ANN, BO, CY], 1),
        ([ANN, ANN], [ANN], 1 / 2),
        ({"people": [BO, ANN]}, {"people": [ANN, BO, CY]}, 2 / 3),
        ({"home": {"town": "Oslo", "zip": 1}}, {"home": {"town": "Oslo", "zip": 2}}, 1 / 2),
        (ANN | {"pets": ["cat", "dog"]}, ANN, 1 / 2),
        ({"tags": []}, {"tags": ["a"]}, 0),
        ([], [], 1),
    ],
)
def test_json_scores_by_leaf_in_any_order(value, target, credit):
    assert score("json", f"Here:\n```json\n{json.dumps(value)}\n```", json.dumps(target)) == credit


TABLE = pd.DataFrame({"input": list("abcdefgh"), "target": "x"})
LIMIT = 1


def longer_than(limit):
    return lambda answer, row: len(answer.value) > limit


def longer(answer, row, limit):
    return len(answer.value) > limit


@dataclass
class Longer:
    limit: int

    def __call__(self, answer, row):
        return len(answer.value) > self.limit


def matching(pattern):
    compiled = re.compile(pattern)
    return lambda answer, row: bool(compiled.match(answer.value))


@pytest.fixture
def run():
    return wb.evaluate(lambda item: "xx", TABLE)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (lambda answer, row: 1, lambda answer, row: 0),
        (longer_than(1), longer_than(5)),
        (partial(longer, limit=1), partial(longer, limit=5)),
        (Longer(1), Longer(5)),
        (Longer(1).__call__, Longer(5).__call__),
        (wraps(metrics.f1)(lambda answer, row: 1), metrics.f1),
        (matching("x"), matching("y")),
    ],
)
def test_two_functions_never_pass_for_one_metric(run, one, other):
    with pytest.raises(wb.SetupError, match="rescore"):
        wb.compare(run.rescore(one), run.rescore(other))


def test_a_function_is_another_metric_once_a_setting_changes(run, monkeypatch):
    def metric(answer, row):
        return len(answer.value) > LIMIT

    before = run.rescore(metric)
    monkeypatch.setitem(globals(), "LIMIT", 5)
    with pytest.raises(wb.SetupError, match="rescore"):
        wb.compare(before, run.rescore(metric))


def test_a_function_of_ones_own_is_not_the_built_in_of_its_name(run):
    def exact(answer, row):
        return 1

    with pytest.raises(wb.SetupError, match="rescore"):
        wb.compare(run, run.rescore(exact))


@pytest.mark.parametrize("make", [longer_than, Longer, lambda limit: partial(longer, limit=limit)])
def test_the_same_function_passes_in_a_reloaded_run(run, make, tmp_path):
    loaded = wb.load_run(run.rescore(make(1)).save(tmp_path / "run.json"))
    assert wb.compare(loaded, run.rescore(make(1))).outcome == "cannot tell"


def test_a_metric_that_keeps_a_log_stays_itself(run):
    log = []
    runs = [run.rescore(lambda answer, row: log.append(row) or 1) for _ in range(3)]
    assert wb.compare(runs[0], runs[2]).outcome == "cannot tell"
