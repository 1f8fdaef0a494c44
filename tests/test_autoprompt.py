import math
import threading

import numpy as np
import pytest
import torch
from pocket import REVIEWS, Peft, pocket
from scripted import Scripted

import workbench as wb
from workbench import training
from workbench.training import _autoprompt

TEMPLATE = "Review: {input}\nIt {triggers}: {target}"
SIZES = {"start": "one two", "steps": 4, "candidates": 3, "batch_size": 4}
FEW = REVIEWS.iloc[[0, 1, -2, -1]]
OTHERS = REVIEWS[~REVIEWS.input.isin(FEW.input)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return pocket(tmp_path_factory.mktemp("pocket"))


@pytest.fixture
def model(folder):
    return wb.LocalModel(folder, dtype="float32")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_swap_is_kept_only_if_the_real_loss_falls(folder, dtype):
    model = wb.LocalModel(folder, dtype=dtype)
    found = training.autoprompt(model, FEW, TEMPLATE, validation=OTHERS, **SIZES)
    before, after = found.history["loss before"][1:], found.history["loss after"][1:]
    assert (after <= before).all()
    assert after.iloc[-1] < before.iloc[0]
    assert found.training.losses == tuple(before)
    last = found.history.triggers.iloc[-1]
    assert all(word.isalpha() and word not in ("good", "bad") for word in last.split())
    solver = wb.classify(model, TEMPLATE.replace("{triggers}", last), ["good", "bad"])
    own = [solver(row).probs[row.target] for _, row in FEW.iterrows()]
    assert -np.log(own).mean() == pytest.approx(after.iloc[-1])


def test_the_result_is_the_step_that_does_best_on_rows_that_were_held_out(model, monkeypatch):
    seen, step = set(), _autoprompt.Search.step

    def spy(self, words, place, batch):
        seen.update(row["input"] for row in batch)
        return step(self, words, place, batch)

    monkeypatch.setattr(_autoprompt.Search, "step", spy)
    found = training.autoprompt(model, REVIEWS, TEMPLATE, **SIZES | {"batch_size": len(REVIEWS)})
    held = REVIEWS[~REVIEWS.input.isin(seen)]
    assert held.input.nunique() == REVIEWS.input.nunique() // 5
    scores = [wb.evaluate(solver, held, progress=False).score for solver in (found.start, found.solver)]
    assert scores == [found.history["held-out accuracy"][0], found.history["held-out accuracy"].max()]
    assert found.prompt.template == TEMPLATE.replace("{triggers}", found.history.triggers[found.step])


def test_a_search_that_only_hurts_the_held_out_rows_gives_its_start(model):
    start = training.autoprompt(model, FEW, TEMPLATE, **SIZES | {"steps": 0}).solver
    agreed = OTHERS.assign(target=[start(text).value for text in OTHERS.input])
    found = training.autoprompt(model, FEW, TEMPLATE, validation=agreed, **SIZES)
    assert found.history.triggers.iloc[-1] != "one two"
    assert found.words == ("one", "two")
    assert "No step beat the start" in repr(found)


def test_the_gradient_is_that_of_the_labels_summed_words_at_the_trigger(folder, model):
    said, oracle = {"good": ("fine", "kind"), "bad": ("poor",)}, Peft(folder)
    classifier = wb.classify(model, TEMPLATE, ["fine", "kind", "poor"])
    search, rows = _autoprompt.Search(classifier, said, 3), FEW.to_dict("records")
    words = ["two", "two", "red"]
    got, _ = search._gradient(words, 1, rows, search._probs(words, rows))
    wanted = 0
    for row in rows:
        ids = oracle.tokenizer.encode(f"Review: {row['input']}\nIt two two red:")
        given = oracle.model.get_input_embeddings()(torch.tensor([ids], device=oracle.model.device))
        logprobs = oracle.model(inputs_embeds=given).logits[0, -1].log_softmax(-1)
        own = [oracle.tokenizer.encode(f" {word}")[0] for word in said[row["target"]]]
        every = [oracle.tokenizer.encode(f" {word}")[0] for word in classifier.labels]
        loss = logprobs[every].logsumexp(0) - logprobs[own].logsumexp(0)
        wanted += torch.autograd.grad(loss, given)[0][0, -3].cpu().numpy()
    assert got == pytest.approx(wanted, abs=2e-3)


def test_a_label_is_the_sum_of_its_words(model):
    words = {"good": ["fine", "kind"]}
    found = training.autoprompt(model, FEW, TEMPLATE, label_words=words, **SIZES | {"steps": 1})
    scores = model.score(found.prompt.render("so"), [" fine", " kind", " bad"])
    fine, kind, bad = (math.exp(score.logprob) for score in scores)
    assert found.solver("so").probs["good"] == pytest.approx((fine + kind) / (fine + kind + bad), abs=1e-4)
    assert wb.evaluate(found.solver, FEW, progress=False).table.status.eq("ok").all()


def test_a_stopped_search_resumes(model, monkeypatch):
    stop, steps, step = threading.Event(), [], _autoprompt.Search.step
    monkeypatch.setattr(_autoprompt.Search, "step", lambda *given: steps.append(1) or step(*given))
    with (
        wb.job(stop),
        training.watching(lambda state: len(state.losses) == 2 and stop.set()),
        pytest.raises(wb.Stopped),
    ):
        training.autoprompt(model, REVIEWS, TEMPLATE, **SIZES)
    assert len(steps) == 2
    assert len(training.autoprompt(model, REVIEWS, TEMPLATE, **SIZES).training.losses) == len(steps) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": Scripted()}, "no gradients"),
        ({"prompt": "{input}: {target}"}, "needs {triggers} once"),
        ({"prompt": "{input}: {target} {triggers}"}, "needs {triggers} once"),
        ({"examples": REVIEWS.head(2)}, "different labels"),
        ({"label_words": {"god": ["fine"]}}, "the targets are: bad, good"),
        ({"label_words": {"good": ["bad"]}}, "words of its own"),
        ({"start": " "}, "start=' '"),
        ({"validation": FEW}, "also validation rows"),
        ({"validation": FEW.assign(target="")}, "None of the validation rows has a target"),
        ({"tokens": 0}, "tokens=0"),
    ],
)
def test_bad_input_is_named_before_any_call(model, options, message):
    with pytest.raises(wb.SetupError, match=message):
        training.autoprompt(**{"model": model, "examples": REVIEWS} | options)
    assert not model.history()
