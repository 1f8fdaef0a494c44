"""EPR and Q-learning, on models for which the helpful examples are known."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from geometry import pool_of
from scripted import Scripted

import workbench as wb
from workbench import selection

TEMPLATE, FORMATS = "In: {input}\nOut: {target}", Path(__file__).parent / "formats"
KINDS, TOPICS = ["who", "where", "when"], ["cats", "ships", "tea", "rome"]


def by_topic(texts):
    """The topic outweighs the kind of question, which is what helps the model."""
    return [[(word in text) * (3 if word in TOPICS else 1) for word in KINDS + TOPICS] for text in texts]


def kinds_match(text, continuation):
    shown, asked = re.findall(r"In: (\w+)", text)
    return -1.0 if shown == asked else -5.0


QUESTIONS = pool_of(*(f"{kind} {topic} {n}" for kind in KINDS for topic in TOPICS for n in range(3)))


@pytest.fixture(scope="module")
def encoders():
    scores = selection.score_candidates(
        QUESTIONS, Scripted(score=kinds_match, cache=False), TEMPLATE, candidates=35
    )
    return selection.train_epr(QUESTIONS, scores, top=11, epochs=150, learning_rate=0.05, embedder=by_topic)


def test_candidates_share_the_target_and_never_include_the_pair():
    pool = QUESTIONS.assign(target=QUESTIONS.input.str.split().str[0])
    model = Scripted(score=kinds_match)
    scores = selection.score_candidates(pool, model, TEMPLATE, pairs=5, candidates=4)
    assert len(model.asked) == len(scores) == 20
    assert (scores.pair != scores.candidate).all()
    assert list(pool.target[scores.pair]) == list(pool.target[scores.candidate])
    assert model.history()[0].parameters["continuations"][0].strip() in KINDS


def test_epr_learns_what_helps_where_nearness_misleads(encoders):
    def same_kind(select):
        return np.mean([select(f"{k} {t} 9").input.str.startswith(k).mean() for k in KINDS for t in TOPICS])

    assert same_kind(selection.nearest(QUESTIONS, 8, embedder=by_topic)) < 0.5
    assert same_kind(selection.epr(QUESTIONS, encoders, 8, embedder=by_topic)) == 1
    assert encoders.losses[-1] < encoders.losses[0]


def test_epr_keeps_the_rules_of_every_selector(encoders):
    pool = pool_of("who tea 1", "WHO TEA 1", "", "who tea 2", "who tea 2")
    assert list(selection.epr(pool, encoders, 4, embedder=by_topic)("who tea 1").input) == ["who tea 2"]
    with pytest.raises(wb.SetupError, match="3 or more different labelled"):
        selection.score_candidates(pool, Scripted(score=kinds_match), TEMPLATE)


def test_saved_encoders_choose_alike_and_only_over_their_embedder(encoders, tmp_path):
    for loaded in map(selection.load_epr, [encoders.save(tmp_path / "epr.npz"), FORMATS / "epr-1.npz"]):
        chosen = selection.epr(QUESTIONS, loaded, embedder=by_topic)("when tea 9")
        assert chosen.input.str.startswith("when").all()
    assert np.array_equal(selection.load_epr(tmp_path / "epr.npz").inputs, encoders.inputs)
    with pytest.raises(wb.SetupError, match="trained over by_topic"):
        selection.epr(QUESTIONS, loaded)


EXAMPLES = pool_of(*(f"{'hard' if n % 3 == 0 else 'easy'} {n}" for n in range(60)), targets=["yes"] * 60)
VALIDATION = pool_of(*(f"check {n}" for n in range(4)), targets=["yes"] * 4)


def hard_ones_teach():
    """The model is unsure of hard examples, and each that it is shown fixes one more validation item."""

    def score(text, label):
        shown, _, asked = text.rpartition("In: ")
        kind, number = asked.split()[:2]
        yes = {"hard": 0.55, "easy": 0.95, "check": 0.9 if int(number) < shown.count("hard") else 0.1}[kind]
        return math.log(yes if "yes" in label else 1 - yes)

    return wb.classify(Scripted(score=score, cache=False), TEMPLATE, ["yes", "no"])


@pytest.fixture(scope="module")
def episodes():
    return selection.play_episodes(EXAMPLES, hard_ones_teach(), VALIDATION, episodes=40, candidates=10)


def test_a_reward_is_the_change_in_accuracy(episodes):
    for step in (step for episode in episodes for step in episode):
        assert step.reward == (0.25 if step.actions[step.taken, 0] < 0.6 else 0)


@pytest.mark.parametrize("seed", range(3))
def test_the_policy_learns_to_choose_what_teaches(episodes, seed):
    policy = selection.train_policy(episodes, seed=seed)
    chosen = policy.choose(EXAMPLES[["input"]].assign(target="yes"), hard_ones_teach(), candidates=30)
    assert chosen.input.str.startswith("hard").tolist() == [True] * 4
    assert policy.losses[-1] < policy.losses[0]


def test_a_candidates_label_and_the_validation_items_stay_out_of_episodes():
    def features(pool):
        solver = hard_ones_teach()
        [[step]] = selection.play_episodes(pool, solver, pool.tail(30), episodes=1, steps=1)
        return step.actions

    assert np.array_equal(features(EXAMPLES), features(EXAMPLES.assign(target="no")))
    assert len(features(EXAMPLES)) == 30 + 1


def test_a_saved_policy_opens_and_other_files_are_refused(episodes, tmp_path):
    policy = selection.train_policy(episodes, rounds=1)
    loaded, some = selection.load_policy(policy.save(tmp_path / "policy")), episodes[0][0].actions
    assert np.array_equal(loaded.values(some), policy.values(some))
    kept = selection.load_policy(FORMATS / "policy-1.npz")
    assert kept.choose(EXAMPLES, hard_ones_teach()).input.str.startswith("hard").tolist() == [True] * 4
    with pytest.raises(wb.SetupError, match="its kind is 'workbench selection policy'"):
        selection.load_epr(tmp_path / "policy")
    (tmp_path / "policy").write_bytes((tmp_path / "policy").read_bytes()[:200])
    with pytest.raises(wb.SetupError, match="not a saved selection policy"):
        selection.load_policy(tmp_path / "policy")
