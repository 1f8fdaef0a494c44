"""An estimate runs none of the user's tools, and nothing of an environment of theirs."""

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import agents, routing, tools, training
from workbench.agents.environments.base import Environment, Outcome, Task

ORDERS = pd.DataFrame({"input": ["Refund order 7", "Refund order 8"], "target": "done"})


def refunding(text, sampling):
    return " So.\nAction 2: finish[done]" if "Paid back" in text else " Pay.\nAction 1: refund[7]"


@pytest.fixture
def done():
    return []


@pytest.fixture
def refund(done):
    def refund(order: str) -> str:
        """Pay an order back."""
        done.append(order)
        return "Paid back."

    return refund


def stored(solver, done):
    wb.evaluate(solver, ORDERS, progress=False)
    assert done
    done.clear()
    return solver


def test_a_stored_agent_run_calls_no_tool_again(refund, done):
    agent = stored(agents.react(Scripted(refunding), agents.toolbox([refund])), done)
    found = wb.estimate(agent, ORDERS)
    assert not done
    assert found.upper_bound
    assert "tools were not run" in str(found)


def test_a_stored_route_calls_no_tool_again(refund, done):
    wb.estimate(stored(routing.two_stage(Scripted("refund"), [refund], native=False), done), ORDERS)
    assert not done


def test_a_tool_in_a_solver_of_ones_own_is_not_run_and_nobody_is_asked_to_choose(refund, done):
    offered = training.with_choice(refund, lambda call, results: done.append("asked"))
    assert not wb.estimate(lambda item: offered(item["input"]), ORDERS).failed
    assert not done


def test_a_users_environment_is_not_made_reset_or_acted_on(done):
    class Till(Environment):
        def __init__(self):
            done.append("opened")

        def reset(self, item):
            done.append("emptied")
            return item["input"]

        def step(self, verb, argument):
            done.append(verb)
            return Outcome("Paid back.", "done")

    task = Task(Till, {"refund[order]": "pays it back."}, wb.Prompt("Task: {input}\n{target}"))
    found = wb.estimate(stored(agents.react(Scripted(refunding), task), done), ORDERS)
    assert not done
    assert not found.failed


def test_a_built_in_tool_runs_so_that_its_calls_count():
    asking = tools.question_answering(Scripted("Paris"))
    assert wb.estimate(lambda item: asking(item["input"]), ORDERS).calls >= 2


def test_an_agent_is_estimated_to_its_step_limit(refund):
    model = Scripted(lambda text, sampling: f" Pay.\nAction: refund[{len(text)}]")
    agent = agents.react(model, agents.toolbox([refund]), max_steps=6)
    found = wb.estimate(agent, ORDERS)
    wb.evaluate(agent, ORDERS, progress=False)
    assert found.calls >= len(model.asked) == 2 * (6 + 1)  # the last call asks for an answer
