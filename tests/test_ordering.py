import math

import pytest
from geometry import pool_of
from scripted import Scripted

import workbench as wb
from workbench import selection
from workbench.selection._ordering import orders

TEMPLATE = "In: {input}\nOut: {target}"
DEMOS = pool_of("a", "b", "c", targets=["yes", "yes", "no"])


def lopsided_unless_c_is_last(text, label):
    """After `c`, the probe decides, and firmly. After any other, the model leans slightly to yes."""
    if "In: c\nOut: no\n\nIn: " + (probe := text.rpartition("In: ")[2]) in text:
        return 0.0 if ("even" in probe) == ("yes" in label) else -3.0
    return math.log(0.6 if "yes" in label else 0.4)


def solver():
    def invent(text, sampling):
        return f" {['even', 'odd', 'A'][sampling.index]}\nOut: a label to discard"

    return wb.classify(Scripted(invent, lopsided_unless_c_is_last), TEMPLATE, ["yes", "no"])


def test_many_examples_get_a_sample_of_distinct_orders():
    drawn = orders(30, 24)
    assert len(set(drawn)) == 24
    assert all(sorted(order) == list(range(30)) for order in drawn)
    assert drawn == orders(30, 24) != orders(30, 24, seed=1)


def test_probes_are_invented_after_every_order_and_pooled():
    made = solver()
    assert selection.probe_set(made, DEMOS, per_order=3) == ["even", "odd"]
    assert len(set(made.model.asked)) == 6
    assert all(text.endswith("\n\nIn:") for text in made.model.asked)
    assert made.model.history()[0].parameters["temperature"] == 2


def test_the_highest_entropy_wins_by_either_measure():
    assert selection.best_order(solver(), DEMOS).input.iloc[-1] == "c"
    assert selection.best_order(solver(), DEMOS, "local").input.iloc[-1] != "c"
    ranked = selection.rank_orders(solver(), DEMOS)
    assert ranked["global"].round(4).tolist() == [0.6931] * 2 + [0] * 4
    assert ranked["local"].round(4).tolist()[-1] == 0.673


def test_the_spread_scores_every_order():
    spread = selection.order_spread(solver(), DEMOS, pool_of("even", "odd", targets=["yes", "no"]))
    assert {(order[-1], score) for order, score in zip(spread.order, spread.score, strict=True)} == {
        (2, 1),
        (1, 0.5),
        (0, 0.5),
    }
    assert isinstance(spread.run[0], wb.Run)


@pytest.mark.filterwarnings("ignore:.*unfinished")
def test_a_spent_budget_is_not_passed_off_as_a_score():
    with wb.budget(calls=3), pytest.raises(wb.BudgetSpent):
        selection.order_spread(solver(), DEMOS, pool_of("even", "odd"))


def test_what_cannot_be_ordered_is_refused():
    with pytest.raises(wb.SetupError, match="no demonstrations"):
        selection.rank_orders(solver(), DEMOS.head(0))
    silent = wb.classify(Scripted("", lambda text, label: -1.0), TEMPLATE, ["yes", "no"])
    with pytest.raises(wb.SetupError, match="probe set is empty"):
        selection.rank_orders(silent, DEMOS)
    with pytest.raises(wb.SetupError, match=r"made by wb\.classify"):
        selection.rank_orders(lambda item: "yes", DEMOS)
