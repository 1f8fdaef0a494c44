"""An estimate is checked against what the run then spends."""

import pandas as pd
import pytest
from loopback import Loopback, chat, error
from panels import TICKETS, router
from scripted import Scripted

import workbench as wb
from workbench import programs, reasoning

ROWS, PROMPT = TICKETS.head(6), "Text: {input}\nLabel: {target}"


def spent(solver, examples=ROWS, metric=None):
    with wb.budget() as budget:
        wb.evaluate(solver, examples, metric, progress=False)
    return budget.spent


def test_it_asks_nothing_stores_nothing_and_is_exact_for_a_classifier():
    model = router()
    solver = wb.classify(model, PROMPT, ["bug", "billing"], TICKETS.tail(2), calibrate=True)
    before = wb.estimate(solver, pd.concat([ROWS, ROWS]))
    assert not model.asked and not model.history(5)
    cost = spent(solver)
    assert (before.calls, before.tokens, before.upper_bound) == (6 + 3, cost.tokens, False)
    assert cost.calls == 9 and str(before).startswith("9 new calls · up to ")
    after = wb.estimate(solver, TICKETS.head(8))
    assert (after.calls, after.cached) == (2, 9)
    assert str(wb.estimate(solver, ROWS)) == "No new calls · 9 already stored"


@pytest.mark.parametrize(
    ("build", "most"),
    [
        (lambda model: reasoning.chain_of_thought(model, max_tokens=20), 2),
        (lambda model: reasoning.self_consistency(reasoning.chain_of_thought(model, max_tokens=20), 3), 6),
        (lambda model: programs.pal(model, max_tokens=20), 1),
    ],
)
def test_a_method_of_several_steps_gets_an_upper_bound(build, most):
    solver = build(Scripted(lambda text, sampling: f" So {sampling.index} it is"))
    before = wb.estimate(solver, ROWS.head(2))
    cost = spent(solver, ROWS.head(2))
    assert cost.calls <= before.calls == 2 * most and cost.tokens <= before.tokens
    assert before.upper_bound == (most > 1) == str(before).startswith("At most")
    assert wb.estimate(solver, ROWS.head(2)).calls == 0


def test_a_judges_calls_count_and_a_model_without_a_cache_pays_for_repeats():
    model, judge = Scripted("fine", cache=False), wb.judge(Scripted("yes"))
    twice = pd.concat([ROWS, ROWS])
    assert wb.estimate(wb.answer(model, PROMPT), twice).calls == 12
    assert wb.estimate(wb.answer(model, PROMPT), ROWS, judge).calls == 18  # a verdict may need a follow-up
    assert spent(wb.answer(model, PROMPT), ROWS, judge).calls == 12


def test_a_servers_price():
    with Loopback(lambda r: chat(r, "bug") if "chat" in r.path else error(404, "not found")) as server:
        priced, unpriced = (wb.OpenAIModel("m", server.url, price=price) for price in ((0, 1000), None))
        found = wb.estimate(wb.answer(priced, PROMPT, max_tokens=50), ROWS)
        assert "price unknown" in str(wb.estimate(wb.answer(unpriced, PROMPT), ROWS))
        assert not server.requests
    assert (
        found.usd == pytest.approx(6 * 50 * 1000 / 1e6) and "about" in str(found) and "$0.3000" in str(found)
    )


def test_items_that_raise_are_named_and_bad_arguments_refused():
    assert "6 items raised an error" in str(wb.estimate(lambda item: 1 / 0, ROWS))
    with pytest.raises(wb.SetupError, match="not a solver"):
        wb.estimate("solver", ROWS)
