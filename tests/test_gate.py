import pandas as pd
import pytest
from loopback import Loopback

import workbench as wb

TABLE = pd.DataFrame({"input": [f"q{n}" for n in range(20)], "target": "yes"})


def run_of(wrong=(), metric="exact", table=TABLE):
    def solver(item):
        return "no way" if int(item["input"][1:]) in wrong else "yes"

    return wb.evaluate(solver, table, metric, progress=False)


def test_a_score_at_the_bar_passes_and_one_below_names_its_rows():
    wb.expect(run_of([3, 4]), at_least=0.9)
    with pytest.raises(AssertionError, match=r"85.0%.* is below 90.0%") as failure:
        wb.expect(run_of([3, 4, 5]), at_least=0.9)
    assert str(failure.value).splitlines()[1:] == [
        f"  row {n}, 'q{n}': 'no way', not 'yes'." for n in (3, 4, 5)
    ]


def test_a_long_list_is_cut():
    with pytest.raises(AssertionError, match=r"and 10 more$"):
        wb.expect(run_of(range(20)), at_least=0.5)


def test_a_saved_run_is_the_bar_and_only_the_rows_that_broke_are_named(tmp_path):
    saved = run_of([0]).save(tmp_path / "baseline.json")
    wb.expect(run_of([0, 7]), no_worse_than=saved, margin=0.05)
    with pytest.raises(AssertionError, match="These broke") as failure:
        wb.expect(run_of([0, 7], table=TABLE[::-1]), no_worse_than=saved, margin=0.02)
    assert str(failure.value).splitlines()[1:] == ["  row 7, 'q7': 'no way', not 'yes'."]


def test_each_metric_has_its_bar():
    metrics = {"right": "exact", "short": wb.checks.at_most(words=1)}
    wb.expect(run_of([1], metrics), at_least={"right": 0.9})
    with pytest.raises(AssertionError, match=r"(?s)^short: .*row 1.*has 2 words"):
        wb.expect(run_of([1], metrics), at_least={"right": 0.9, "short": 1})
    with pytest.raises(AssertionError, match="lacks the earlier run's metric 'short'"):
        wb.expect(run_of([], {"right": "exact"}), no_worse_than=run_of([], metrics))


def test_leaving_out_the_hard_rows_does_not_pass():
    with pytest.raises(AssertionError, match="lacks 5 of the earlier run's 20 rows"):
        wb.expect(run_of([19], table=TABLE.head(15)), no_worse_than=run_of([19]))


def test_an_outage_does_not_pass():
    def solver(item):
        if item["input"] == "q19":
            raise ConnectionError("down")
        return "yes"

    with pytest.raises(AssertionError, match=r"incomplete.*down"):
        wb.expect(wb.evaluate(solver, TABLE, progress=False), at_least=0.5)


def test_a_servers_stored_replies_pass_only_when_allowed():
    with Loopback(lambda request: "yes") as server:
        solver = wb.answer(wb.OpenAIModel("far", server.url), "{input}\n{target}")
        live, stored = (wb.evaluate(solver, TABLE.head(3), progress=False) for _ in range(2))
    wb.expect(live, at_least=1)
    with pytest.raises(AssertionError, match=r"3 replies of far were stored.*cache=False"):
        wb.expect(stored, at_least=1)
    wb.expect(stored, at_least=1, allow_stored=True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "Say what to expect"),
        ({"at_least": {}}, "Say what to expect"),
        ({"at_least": 90}, "such as 0.9"),
        ({"at_least": float("nan")}, "such as 0.9"),
        ({"at_least": {"exakt": 0.9}}, "no metric 'exakt'"),
        ({"at_least": 0.5, "margin": 2}, "such as 0.02"),
        ({"no_worse_than": "nowhere.json"}, "nowhere.json"),
        ({"no_worse_than": 0.9}, "no_worse_than"),
    ],
)
def test_a_gate_that_could_not_work_is_an_error_and_no_failed_test(options, said):
    with pytest.raises(wb.SetupError, match=said):
        wb.expect(run_of(), **options)


@pytest.mark.parametrize(
    ("metric", "ok", "fraud"), [("label", "ok", "fraud"), ("number", 0, 1), ("f1", "ok", "fraud")]
)
def test_on_lopsided_labels_neither_the_plain_nor_the_balanced_score_may_fall(metric, ok, fraud):
    table = pd.DataFrame({"input": range(200), "target": [fraud] * 10 + [ok] * 190})
    lazy, some, jumpy = (
        wb.evaluate(lambda item, n=flagged: fraud if item["input"] < n else ok, table, metric)
        for flagged in (0, 5, 80)
    )
    for before, after in ((some, jumpy), (jumpy, lazy)):
        with pytest.raises(AssertionError, match="These broke"):
            wb.expect(after, no_worse_than=before)
    assert wb.compare(jumpy, lazy).outcome == "worse"
