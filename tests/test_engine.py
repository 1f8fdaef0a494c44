"""What the engine computes, holds and gives up, counted in tokens and passes and never in seconds."""

import threading
from collections import Counter

import numpy as np
import pytest
import torch
from tiny import tiny

import workbench as wb
from workbench.models import scope
from workbench.models.calls import Sampling
from workbench.models.local import prefixes
from workbench.models.local.requests import Generation, Scoring, choose

PREFIX = "A long prefix that every request shares. " * 20


@pytest.fixture
def model(tmp_path):
    return wb.LocalModel(tiny(tmp_path / "model"), dtype="float32", cache=False)


def watch(model, before_pass=lambda number, nodes: None):
    """The nodes of each forward pass, as they happen."""
    weights, passes = model._engine.weights, []
    compute = weights.compute

    def watched(prompt, steps, pool):
        passes.append([*prompt, *(nodes[0] for nodes, _ in steps)])
        before_pass(len(passes), passes[-1])
        return compute(prompt, steps, pool)

    weights.compute = watched
    return passes


def generation(model, ids, max_tokens):
    return Generation(ids, Sampling(max_tokens), model._tokenizer, ())


def test_a_prefix_is_computed_once_across_items_labels_and_calls(model):
    labels, shared = [" card_lost", " card_late"], model.count_tokens(PREFIX + "Item")
    scope.together(lambda letter: model.score(f"{PREFIX}Item {letter}", labels), "abcdefgh")
    assert model._engine.computed == shared + 8 * 3  # the letter, " card" and "_"
    twin = wb.LocalModel(model.name, dtype="float32", cache=False)
    twin.score(f"{PREFIX}Item z", labels)
    assert model._engine.computed == shared + 9 * 3


def test_a_growing_transcript_pays_only_for_its_new_tokens(model):
    transcript = PREFIX + "Step"
    for _ in range(5):
        model.generate(transcript, 1)
        assert model._engine.computed == model.count_tokens(transcript)
        transcript += " and then one more"


def test_rows_join_a_running_batch_and_leave_it(model):
    late = generation(model, [300, 301], 3)
    passes = watch(model, lambda number, _: number == 2 and model._engine.submit(late))
    model._engine.submit(early := generation(model, [400], 8))
    early.wait()
    assert [len(nodes) for nodes in passes] == [1, 1, 3, 2, 2, 1, 1, 1]
    assert late.wait().finish_reason == "length"


def test_stop_takes_effect_within_a_step_and_spares_other_jobs(model):
    stop = threading.Event()
    with wb.job(stop):
        stopped = generation(model, [300], 500)
    other = generation(model, [400], 10)
    watch(model, lambda number, _: model._engine.submit(other) if number == 1 else number == 4 and stop.set())
    model._engine.submit(stopped)
    with pytest.raises(wb.Stopped):
        stopped.wait()
    other.wait()
    assert (len(stopped.tokens), len(other.tokens)) == (4, 10)


def test_one_bad_request_fails_alone(model):
    wanted = model.generate("Hello there", 5)[0]
    bad = [generation(model, [5, 10**6], 5), Scoring([5], [[10**6]])]
    good = generation(model, model._tokenizer.encode("Hello there")[1], 5)
    watch(model, lambda number, _: number == 1 and [model._engine.submit(r) for r in (bad[0], good, bad[1])])
    model.generate("Another", 5)
    for request in bad:
        with pytest.raises(wb.ModelError, match="failed on this request"):
            request.wait()
    assert good.wait() == wanted


def test_memory_bounds_the_tree_and_the_batch(tmp_path):
    model = wb.LocalModel(tiny(tmp_path / "model"), dtype="float32", memory_gb=4e-5, cache=False)
    passes = watch(model)
    samples = scope.together(lambda n: model.generate(f"Item {n}", 30, 1.0)[0], range(12))
    engine = model._engine
    assert len(samples) == 12
    assert engine._pool.bytes_per_slot * engine._pool.capacity <= 40_000
    assert max(node.slot for nodes in passes for node in nodes) < engine._pool.capacity
    assert max(len(nodes) for nodes in passes if all(node.position > 4 for node in nodes)) <= 3


def test_tokens_used_once_make_way_before_those_used_again(monkeypatch):
    monkeypatch.setattr(prefixes, "FRESH", 5)
    tree = prefixes.Tree(1000)

    def visit(tokens):
        path = []
        for token in tokens:
            path.append(tree.hold(path[-1] if path else None, token))
        tree.release(path)
        return path

    kept = visit([1, 2, 3])
    assert visit([1, 2, 3]) == kept
    for start in range(100, 200):
        visit([start, 1, 2])
    assert visit([1, 2, 3]) == kept
    assert len(tree) <= 3 + 5 + 3


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"temperature": 1}, [0.5, 0.3, 0.15, 0.05]),
        ({"temperature": 0.5}, [0.685, 0.247, 0.062, 0.007]),
        ({"temperature": 1, "top_k": 2}, [0.625, 0.375, 0, 0]),
        ({"temperature": 1, "top_p": 0.9}, [0.526, 0.316, 0.158, 0]),
        ({"temperature": 1e-30}, [1, 0, 0, 0]),
    ],
)
def test_samples_follow_the_distribution(options, wanted):
    logits, random = torch.tensor([0.5, 0.3, 0.15, 0.05]).log(), np.random.default_rng(0)
    counts = Counter(choose(logits, Sampling(**options), random) for _ in range(4000))
    assert [counts[token] / 4000 for token in range(4)] == pytest.approx(wanted, abs=0.025)
    assert all(counts[token] == 0 for token in range(4) if not wanted[token])
