"""Auto-CoT and Automate-CoT."""

import re
import threading

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import reasoning
from workbench.models.calls import as_text
from workbench.reasoning import _automate_cot

PLACES = {
    "a0": (1, 0, 0),
    "a1": (1, 0, 0.1),
    "a2": (1, 0, -0.2),
    "b0": (0, 1, 0),
    "b1": (0, 1, 0.1),
    "b2": (0, 1, -0.2),
}
QUESTIONS = pd.DataFrame({"input": list(PLACES), "target": "SECRET"})


def embed(texts):
    return np.array([PLACES[text] for text in texts], dtype=float)


def zero_shot(chains):
    def reply(text, sampling):
        return (
            " 7."
            if text.endswith("answer is")
            else chains.get(re.findall(r"[ab]\d|new", text)[-1], " It is 7.")
        )

    return reasoning.chain_of_thought(Scripted(reply))


def test_auto_cot_takes_the_most_central_simple_chain_of_each_cluster():
    solver = zero_shot({"a0": " One.\n" * 5 + "It is 7."})
    found = reasoning.auto_cot(solver, QUESTIONS, 2, embedder=embed)
    assert sorted(found.demos.input) == ["a1", "b0"] and set(found.demos.target) == {"7"}
    assert found.tried.set_index("input").why["a0"] == "too many steps"
    text = found.solver.preview("new").text
    assert text.count(reasoning.STEP_BY_STEP) == 3
    assert "SECRET" not in text + "".join(map(as_text, solver.model.asked))


def test_a_cluster_may_give_nothing():
    solver = zero_shot({"a0": " It is 7", "a1": " It is 8.", "a2": ""})
    assert reasoning.auto_cot(solver, QUESTIONS, 2, embedder=embed).demos.input.tolist() == ["b0"]
    with pytest.raises(wb.SetupError, match="No cluster gave"):
        reasoning.auto_cot(solver, QUESTIONS.head(3), 1, embedder=embed)


def test_auto_cot_keeps_what_it_has_when_the_budget_ends():
    solver = zero_shot({})
    solver("a0")
    with wb.budget(calls=1), pytest.warns(UserWarning, match="ended early"):
        found = reasoning.auto_cot(solver, QUESTIONS, 2, embedder=embed)
    assert found.demos.input.tolist() == ["a0"] and found.stopped


def test_the_gradient_and_its_step():
    p = np.array([0.5, 0.5])
    step = _automate_cot.gradient(p, np.array([0, 1]), np.array([0.2, 0.8]))
    assert step == pytest.approx([-0.6, 0.6])
    assert _automate_cot.project(p - 0.1 * step) == pytest.approx([0.56, 0.44])
    assert _automate_cot.project(np.array([0.8, 0.5, -0.1])) == pytest.approx([0.65, 0.35, 0])


PROBLEMS = pd.DataFrame({"input": [f"q{n}" for n in range(48)], "target": [str(n) for n in range(48)]})


def pupil(on_call=lambda: None):
    """Alone, it fails every fifth question, and writes a good chain for every fourth.

    Taught, it gets half the questions right for each different good example.
    """

    def reply(text, sampling):
        on_call()
        *demos, n = map(int, re.findall(r"\bq(\d+)", text))
        right = n // 4 % 2 < len({d for d in demos if d % 4 == 0}) if demos else n % 5 > 0
        value = n if right else -1
        return (
            f" {value}"
            if text.endswith("answer is")
            else f"{'Poor' if n % 4 else 'Good'}.\nThe answer is {value}."
        )

    return reasoning.chain_of_thought(Scripted(reply))


SIZES = {"k": 2, "questions": 24, "validation": 24, "batch": 4, "epochs": 4, "progress": False}


@pytest.mark.parametrize("seed", range(3))
def test_automate_cot_finds_the_demonstrations_that_teach_best(seed):
    found = reasoning.automate_cot(pupil(), PROBLEMS, seed=seed, **SIZES)
    assert found.tried.kept.tolist() == [int(target) % 5 > 0 for target in found.tried.target]
    assert found.tried[found.tried.kept].rationale.eq("Good.").mean() < 0.4
    assert found.demos.rationale.tolist() == ["Good.", "Good."] and found.demos.input.is_unique
    assert np.mean(found.losses[-5:]) < np.mean(found.losses[:5])


def test_automate_cot_stops_with_its_best_so_far_and_resumes():
    stop = threading.Event()
    solver = pupil(lambda: len(solver.model.asked) == 150 and stop.set())
    sizes = SIZES | {"epochs": 1}
    with wb.job(stop):
        early = reasoning.automate_cot(solver, PROBLEMS, **sizes)
    assert early.stopped and len(early.demos) == 2 and 0 < len(early.losses) < 6
    whole, fresh = reasoning.automate_cot(solver, PROBLEMS, **sizes), pupil()
    assert not whole.stopped and whole.losses == reasoning.automate_cot(fresh, PROBLEMS, **sizes).losses
    assert len(solver.model.asked) <= len(fresh.model.asked) + 40


def test_automate_cot_says_when_no_chain_is_right():
    with pytest.raises(wb.SetupError, match="nothing to select from"):
        reasoning.automate_cot(pupil(), PROBLEMS.assign(target="999"), **SIZES)
