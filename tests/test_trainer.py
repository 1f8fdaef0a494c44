"""The trainer, on tiny real models on the best device. Stock peft is the oracle."""

import json
import math
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch
from pocket import PROMPT, REVIEWS, Peft, pocket
from scripted import Scripted

import workbench as wb
from workbench import training
from workbench.models import scope
from workbench.training import Record
from workbench.training.core import descent, network, trained

FORMATS = Path(__file__).parent / "formats"
RECORDS = training.records_from(REVIEWS, PROMPT)
TEXT = "Review: so warm\nIt is:"
METHODS = {
    "lora": lambda *given, **options: training.fine_tune(*given, learning_rate=0.01, **options),
    "prompt": lambda *given, **options: training.prompt_tuning(*given, start="one two three", **options),
    "prefix": lambda *given, **options: training.prefix_tuning(
        *given, start="one two three", hidden=32, learning_rate=0.01, **options
    ),
    "p": lambda *given, **options: training.p_tuning(
        *given, start="one two three", hidden=32, learning_rate=0.01, **options
    ),
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return pocket(tmp_path_factory.mktemp("pocket"))


@pytest.fixture
def model(folder):
    return wb.LocalModel(folder, dtype="float32")


def mean_loss(model, records=RECORDS):
    scores = scope.together(lambda record: model.score(record.prompt, [record.target])[0], records)
    return -sum(score.logprob for score in scores) / sum(len(score.token_logprobs) for score in scores)


def learnt(model, record):
    encoded = network.encode(model, record)
    return model._tokenizer.decode_after([], [encoded.ids[at] for at in encoded.learnt], special=True)


@each_method
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_loss_falls_and_the_served_model_is_the_trained_one(folder, method, dtype):
    model, seen = wb.LocalModel(folder, dtype=dtype, cache=False), []
    before = mean_loss(model)
    with training.watching(seen.append):
        tuned = method(model, RECORDS, steps=12, batch_size=len(RECORDS))
    losses = tuned.training.losses
    assert [len(state.losses) for state in seen] == list(range(13))
    assert losses[-1] < losses[0] - 1
    assert mean_loss(tuned) == pytest.approx(losses[-1], abs=0.25)  # the last update is a small one
    assert tuned.history()[0].details == model.history()[0].details
    assert mean_loss(model) == pytest.approx(before, abs=0.05 if dtype == "bfloat16" else 1e-4)


@each_method
@pytest.mark.parametrize(
    ("kind", "settings"),
    [("llama", {}), ("gpt2", {"num_key_value_heads": 4}), ("mistral", {"sliding_window": 6})],
)
def test_a_saved_adapter_gives_the_same_output_here_and_in_peft(tmp_path, method, kind, settings):
    base = pocket(tmp_path / "base", kind, **{"num_key_value_heads": 2} | settings)
    tuned = method(wb.LocalModel(base, dtype="float32", cache=False), RECORDS, steps=3)
    saved = tuned.save(tmp_path / "adapter")
    again, oracle = training.load(saved, tuned.base), Peft(base, saved)
    assert (again.training, again._identity) == (tuned.training, tuned._identity)
    texts = [TEXT, "Review: so cold", "so"]
    for each in (tuned, again):
        made = scope.together(lambda text, each=each: each.generate(text, 5)[0].text, texts)
        assert made == [oracle.greedy(text, 5) for text in texts]
        [score] = each.score(TEXT, [" good film"])
        assert score.token_logprobs == pytest.approx(oracle.logprobs(TEXT, " good film"), abs=2e-3)
        assert each.history()[0].details["path"] == "batched"
    assert training.load(saved).base.name == str(base.resolve())


def test_a_model_beyond_the_engine_takes_all_but_a_prefix(tmp_path):
    base = pocket(tmp_path / "base", "lfm2", layer_types=["conv", "full_attention"])
    model = wb.LocalModel(base, dtype="float32")
    for name in ("lora", "prompt"):
        tuned = METHODS[name](model, RECORDS, steps=2)
        oracle = Peft(base, tuned.save(tmp_path / name))
        assert tuned.generate(TEXT, 4)[0].text == oracle.greedy(TEXT, 4)
        assert tuned.score(TEXT, [" bad"])[0].logprob == pytest.approx(
            sum(oracle.logprobs(TEXT, " bad")), abs=2e-3
        )
    with pytest.raises(wb.SetupError, match=r"cannot be served.*prompt_tuning"):
        METHODS["prefix"](model, RECORDS)


@pytest.mark.parametrize("name", ["prompt", "prefix", "p"])
def test_a_soft_prompt_starts_as_its_text(model, name):
    untrained, text = METHODS[name](model, RECORDS, steps=0), " so warm\nIt is:"
    [soft], [hard] = untrained.score(text, [" good"]), model.score("one two three" + text, [" good"])
    assert soft.logprob == pytest.approx(hard.logprob, abs=2e-3)
    assert untrained.count_tokens(text) == model.count_tokens("one two three" + text)


def test_the_papers_counts_of_values(tmp_path):
    sizes = {
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "num_attention_heads": 12,
        "num_key_value_heads": 12,
    }
    model = wb.LocalModel(pocket(tmp_path, **sizes, initializer_range=0.02), dtype="float32")
    prompt = training.prompt_tuning(model, RECORDS, tokens=20, steps=0).training
    prefix = training.prefix_tuning(model, RECORDS, tokens=10, hidden=16, steps=0).training
    assert (prompt.parameters, prompt.stored, prefix.stored) == (15_360, 15_360, 184_320)


def test_the_loss_is_on_the_target_and_not_on_what_is_given(model):
    chat, target = [{"role": "user", "content": "so warm"}], " [add] -> 35 is 35"
    assert learnt(model, Record("It is:", " good")) == learnt(model, Record("It is: ", "good")) == " good"
    assert learnt(model, Record("so", target, ((10, 12),))) == " [add] -> is 35"
    assert learnt(model, Record("so ", target[1:], ((9, 11),))) == " [add] -> is 35"
    assert learnt(model, Record("", "It" + target, ((12, 14),))) == " [add] -> is 35"
    assert learnt(model, Record("so wa", "rm 12 35", ((3, 5),))) == "rm 35"
    assert learnt(model, Record(chat, "good")) == "good</s>"
    assert learnt(model, Record([*chat, {"role": "assistant", "content": "It is:"}], " bad")) == " bad</s>"
    first = training.fine_tune(model, RECORDS, steps=1, batch_size=100).training.losses[0]
    assert first == pytest.approx(mean_loss(model), abs=1e-3)


def test_among_labels_the_loss_is_that_of_the_classifier(model):
    solver = wb.classify(model, PROMPT, ["good", "bad"])
    wanted = [-math.log(solver(row).probs[row.target]) for _, row in REVIEWS.iterrows()]
    tuned = training.fine_tune(model, RECORDS, steps=2, batch_size=100, among_labels=True)
    assert tuned.training.losses[0] == pytest.approx(sum(wanted) / len(wanted), abs=1e-3)
    assert tuned.training.losses[1] < tuned.training.losses[0]


def test_a_batch_in_parts_trains_like_a_whole_one(folder, monkeypatch):
    model = wb.LocalModel(folder, dtype="float32", cache=False)
    whole = METHODS["prefix"](model, RECORDS, steps=3).training.losses
    monkeypatch.setattr(network, "PASS_TOKENS", dict.fromkeys(network.PASS_TOKENS, 1))
    assert METHODS["prefix"](model, RECORDS, steps=3).training.losses == pytest.approx(whole, abs=1e-2)


def test_a_training_is_remembered_and_never_shares_replies(model, monkeypatch):
    state = torch.random.get_rng_state()
    first, other = (training.fine_tune(model, RECORDS, steps=2, seed=seed) for seed in (0, 1))
    scores = [each.score(TEXT, [" good"])[0].logprob for each in (model, first, other)]
    assert len(set(scores)) == 3 and first.history()[0].source == other.history()[0].source == "live"
    assert torch.equal(state, torch.random.get_rng_state())
    monkeypatch.delattr(network, "Network")
    again = training.fine_tune(other, RECORDS, steps=2)  # from the base weights, whichever model is passed
    assert (again.training, again.base) == (first.training, model)
    assert again.score(TEXT, [" good"])[0].logprob == scores[1] and again.history()[0].source == "cache"


def test_only_the_last_trained_models_hold_weights(folder):
    model = wb.LocalModel(folder, dtype="float32", cache=False)
    models = [METHODS["prompt"](model, RECORDS, steps=steps) for steps in range(trained.LOADED + 1)]
    scores = [each.score(TEXT, [" good"])[0].logprob for each in models]
    assert [each._loading is None for each in models] == [True] + [False] * trained.LOADED
    assert models[0].score(TEXT, [" good"])[0].logprob == pytest.approx(scores[0], abs=1e-5)


@each_method
def test_stop_keeps_every_step_and_the_rest_is_as_if_unbroken(folder, method, home):
    model, stop, seen = wb.LocalModel(folder, dtype="float32", cache=False), threading.Event(), []
    whole = method(model, RECORDS, steps=6)
    with (
        wb.job(stop),
        training.watching(lambda state: len(state.losses) == 3 and stop.set()),
        pytest.raises(wb.Stopped, match="after 3 of 6 steps"),
    ):
        method(model, RECORDS, steps=6)
    with training.watching(seen.append):
        resumed = method(model, RECORDS, steps=6)
    assert len(seen[0].losses) == 3 and resumed.training.tokens == whole.training.tokens
    assert resumed.training.losses == pytest.approx(whole.training.losses, abs=1e-3)
    assert not list((home / "trainings").iterdir())


KILLED = """
import os, sys, workbench as wb
from workbench import training
from workbench.training.core import descent
descent.SAVE_SECONDS = 0
with training.watching(lambda state: len(state.losses) == 2 and os.kill(os.getpid(), 9)):
    training.fine_tune(wb.LocalModel(sys.argv[1], dtype="float32"), [training.Record("so", " warm")], steps=4)
"""


@pytest.mark.full
def test_a_killed_training_resumes(folder, model):
    assert subprocess.run([sys.executable, "-c", KILLED, str(folder)]).returncode
    with training.watching((seen := []).append):
        training.fine_tune(model, [Record("so", " warm")], steps=4)
    assert [len(state.losses) for state in seen] == [2, 3, 4]


def test_a_damaged_checkpoint_is_refused_and_kept(model, home):
    def interrupt(state):
        if state.losses:
            raise KeyboardInterrupt

    with training.watching(interrupt), pytest.raises(KeyboardInterrupt):
        training.fine_tune(model, RECORDS)
    [path] = home.glob("trainings/*/checkpoint.safetensors")
    assert len(descent.read(path)[0].losses) == 1
    path.write_bytes(b"half")
    with pytest.raises(wb.SetupError, match="Move it away"):
        training.fine_tune(model, RECORDS)
    assert path.read_bytes() == b"half"


def test_every_record_comes_once_in_each_pass():
    taken = [at for step in range(5) for at in descent.batch_at(step, 4, 10, seed=0)]
    assert sorted(taken[:10]) == sorted(taken[10:]) == list(range(10)) and taken[:10] != taken[10:]


@each_method
def test_a_model_without_gradients_is_refused_before_any_work(method):
    with pytest.raises(wb.SetupError, match=r"no gradients.*LocalModel"):
        method(Scripted(), RECORDS)


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], {}, "no records"),
        (REVIEWS, {}, "records_from"),
        (RECORDS[0], {}, "must be a list"),
        ([("a", "b")], {}, "not a record"),
        ([Record("so", " warm", ((0, 5),))], {}, "No record has a token"),
        ([RECORDS[0], Record("It", " warm" * 3000)], {}, "Record 1 has 3,001 tokens"),
        (RECORDS, {"learning_rate": float("nan")}, "learning_rate=nan"),
        (RECORDS[:2], {"among_labels": True}, "all begin alike"),
        (RECORDS, {"epochs": 0}, "epochs=0"),
        (RECORDS, {"steps": 2.5}, "steps=2.5"),
        (RECORDS, {"rank": 10_000}, "from 1 to 512"),
        (RECORDS, {"batch_size": 0}, "batch_size=0"),
    ],
)
def test_bad_input_is_named(model, records, options, message):
    with pytest.raises(wb.SetupError, match=message):
        training.fine_tune(model, records, **options)


def test_a_training_that_diverges_says_so(model):
    with pytest.raises(wb.ModelError, match="Lower learning_rate"):
        training.fine_tune(model, RECORDS, learning_rate=1e30)


def test_adapters_that_cannot_be_used_are_refused(model, folder, tmp_path):
    tuned = training.fine_tune(model, RECORDS, steps=1)
    with pytest.raises(wb.SetupError, match="holds a model"):
        tuned.save(folder)
    with pytest.raises(wb.SetupError, match=r"Cannot read .*adapter_config\.json"):
        training.load(tmp_path)
    saved, wider = tuned.save(tmp_path / "a"), wb.LocalModel(pocket(tmp_path / "b", hidden_size=64))
    with pytest.raises(wb.SetupError, match="does not fit"):
        training.load(saved, wider).generate("so")
    (saved / "adapter_model.safetensors").write_bytes(b"half")
    assert not training.load(saved).training.losses
    with pytest.raises(wb.SetupError, match="damaged"):
        training.load(saved).generate("so")
    (saved / "training.json").write_text('{"kind": "workbench training", "format": 2}')
    with pytest.raises(wb.SetupError, match="newer workbench"):
        training.load(saved)


def test_the_first_formats_open(model, tmp_path):
    shutil.copytree(FORMATS / "adapter-1", tmp_path / "adapter")
    tuned, oracle = training.load(tmp_path / "adapter", model), Peft(model.name, tmp_path / "adapter")
    assert (tuned.training.method, len(tuned.training.losses)) == ("prompt tuning", 2)
    assert tuned.generate(TEXT, 3)[0].text == oracle.greedy(TEXT, 3)
    state, parts = descent.read(FORMATS / "checkpoint-1.safetensors")
    assert (len(state.losses), state.steps) == (1, 2)
    assert [set(part) for part in parts.values()] == [{"weight", "step", "exp_avg", "exp_avg_sq"}]


def test_records_export_as_chat_lines(tmp_path):
    user, prefill = {"role": "user", "content": "Ça\n?"}, {"role": "assistant", "content": "So:"}
    records = [Record("Q", " A"), Record("", "text"), Record([user, prefill], " [x -> 3]", ((7, 8),))]
    lines = training.export(records, tmp_path / "new" / "set.jsonl").read_bytes().splitlines()
    assert list(map(json.loads, lines)) == [
        {"messages": [{"role": "user", "content": "Q"}, {"role": "assistant", "content": " A"}]},
        {"messages": [{"role": "assistant", "content": "text"}]},
        {"messages": [user, {"role": "assistant", "content": "So: [x -> 3]"}], "given": [[0, 3], [10, 11]]},
    ]
    assert len({*records, *records}) == 3
    for bad in ({"target": ""}, {"target": "a", "given": ((0, 2),)}, {"target": "a", "given": (0, 1)}):
        with pytest.raises(wb.SetupError, match="is not valid"):
            Record("Q", **bad)
