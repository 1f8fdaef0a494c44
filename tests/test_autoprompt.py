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


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return pocket(tmp_path_factory.mktemp("pocket"))


@pytest.fixture
def model(folder):
    return wb.LocalModel(folder, dtype="float32")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_swap_is_kept_only_if_the_real_loss_falls(folder, dtype):
    model = wb.LocalModel(folder, dtype=dtype)
    found = training.autoprompt(model, FEW, TEMPLATE, **SIZES)
    before, after = found.history["loss before"], found.history["loss after"]
    assert (after <= before).all() and after.iloc[-1] < before.iloc[0]
    assert found.prompt.template == TEMPLATE.replace("{triggers}", " ".join(found.words))
    assert all(word.isalpha() and word not in ("good", "bad") for word in found.words)
    scores = [model.score(found.prompt.render(row), [f" {row.target}"])[0] for _, row in FEW.iterrows()]
    assert -np.mean([score.logprob for score in scores]) == pytest.approx(after.iloc[-1])
    assert found.solver("so warm").value in ("good", "bad") and found.training.losses == tuple(before)


def test_the_gradient_is_that_of_the_labels_summed_words_at_the_trigger(folder, model):
    said, oracle = {"good": ("fine", "kind"), "bad": ("poor",)}, Peft(folder)
    search, rows = _autoprompt.Search(model, wb.Prompt(TEMPLATE), said, 3), FEW.to_dict("records")
    words = ["two", "two", "red"]
    got, _ = search._gradient(words, 1, rows, search._logprobs(words, rows))
    wanted = 0
    for row in rows:
        ids = oracle.tokenizer.encode(f"Review: {row['input']}\nIt two two red:")
        given = oracle.model.get_input_embeddings()(torch.tensor([ids], device=oracle.model.device))
        logprobs = oracle.model(inputs_embeds=given).logits[0, -1].log_softmax(-1)
        own = [oracle.tokenizer.encode(f" {word}")[0] for word in said[row["target"]]]
        wanted += torch.autograd.grad(-logprobs[own].logsumexp(0), given)[0][0, -3].cpu().numpy()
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
    assert len(training.autoprompt(model, REVIEWS, TEMPLATE, **SIZES).history) == len(steps) == 4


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
        ({"tokens": 0}, "tokens=0"),
    ],
)
def test_bad_input_is_named_before_any_call(model, options, message):
    with pytest.raises(wb.SetupError, match=message):
        training.autoprompt(**{"model": model, "examples": REVIEWS} | options)
    assert not model.history()
