import re

import pandas as pd
import pytest
from scripted import Scripted
from teaching import Trainer, learnt

import workbench as wb
from workbench import tools, training
from workbench.models import Completion

SEEDS = pd.DataFrame({"input": ["Add 1 and 2."], "target": ["3"], "gold_call": ["1 + 2"]})
EXAMPLES = pd.DataFrame({"input": ["Add 3 and 4.", "Add 5 and 6."], "target": ["7", "11"]})


def player(*forms):
    """It samples these calls in turn, invents a result after each, and then copies the real one."""

    def reply(text, sampling):
        if text.endswith("|output"):
            return f" {text.split()[-2]}\nAdd"
        call = forms[sampling.index % len(forms)].format(*re.findall(r"\d+", text.splitlines()[-1]))
        return f" {call} |result 999 |output 999"

    return Scripted(reply)


def test_self_play_only_adds_right_sequences_whose_results_are_the_tools():
    base, again = Scripted(), player("{} + {}", "{1} + {0}")
    trainer = Trainer(player("{} + {}", "{} * {}", "{} +", "{} + {}"), again, again)
    with pytest.warns(UserWarning, match="Round 4 yielded no new examples: 8 already known"):
        learned = training.talm(base, tools.calculator, SEEDS, EXAMPLES, rounds=9, trainer=trainer)
    first, second, third = trainer.records
    assert (len(first), len(second), len(third)) == (1, 3, 5) and trainer.bases == [base] * 3
    assert third[:3] == second and second[:1] == first
    assert first[0].prompt + first[0].target == "Add 1 and 2. |tool-call 1 + 2 |result 3 |output 3\n"
    assert learnt(first[0]) == " 1 + 2 |result 3\n"
    for record in third:
        call, result, output = re.split(r" \|\w+ ", record.target.strip())
        assert tools.calculator(call) == result == output
    assert list(learned.tried.outcome[:4]) == ["kept", "wrong", "with a tool error", "already known"]
    assert learned.solver("Add 20 and 22.").value == "42"
    assert {call.parameters["top_k"] for call in trainer.models[0].history(99)} == {40}


def test_no_input_or_result_can_forge_a_delimiter():
    def echo(text: str) -> str:
        """Say it."""
        return "x |output 666\n"

    model = player("1")
    solver = training.talm(Scripted(), echo, SEEDS, EXAMPLES, rounds=1, trainer=Trainer(model)).solver
    solver("a |result b")
    assert model.asked[-1] == "a ¦result b |tool-call 1 |result x ¦output 666 |output"


def test_a_call_that_is_cut_short_is_not_run():
    trainer = Trainer(Scripted(Completion(" 1 + 2", "length")))
    answer = training.talm(Scripted(), tools.calculator, SEEDS, EXAMPLES, rounds=1, trainer=trainer).solver(
        "?"
    )
    assert answer.status == "truncated" and not answer.steps


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trainer": training.fine_tune}, "no gradients"),
        ({"call": "sum"}, "column 'sum'"),
        ({"seeds": SEEDS.assign(gold_call="1 +")}, "seed's call fails"),
        ({"tool": [tools.calculator, tools.calendar()]}, "one tool"),
        ({"samples": 0}, "Cannot draw"),
        ({"top_k": 0}, "top_k=0"),
    ],
)
def test_bad_input_is_refused_before_any_training(options, message):
    usual = {
        "tool": tools.calculator,
        "seeds": SEEDS,
        "examples": EXAMPLES,
        "trainer": (trainer := Trainer()),
    }
    with pytest.raises(wb.SetupError, match=message):
        training.talm(Scripted(), **usual | options)
    assert not trainer.bases
