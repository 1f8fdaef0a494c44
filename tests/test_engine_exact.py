"""In float32, batching and shared prefixes change nothing: stock transformers is the oracle."""

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from tiny import SMOL, Oracle, tiny

import workbench as wb
from workbench.models import scope
from workbench.models.local import attention, engine, loading, passes, prefixes

PIECES = [
    "Question: Ann has 3 bags of 12 apples. How many is that?\nAnswer: 36\n\n",
    "The harbour was quiet, and the ferry had not yet left. ",
    "Review: dull, dull, dull.\nSentiment: negative\n\n",
    "1, 2, 3, ",
    "Café Zürich 東京 ",
]
prompts = st.builds(
    lambda start, end: "".join(start) + end,
    st.lists(st.sampled_from(PIECES), max_size=4),
    st.sampled_from(["Question:", "The", "The harbour", "Review: fine.\nSentiment:", "1, 2,"]),
)
stops = st.lists(st.sampled_from(["\n", ".", " the", "e ", ", "]), max_size=2)
endings = st.lists(
    st.sampled_from([" yes", " no", " card_lost", " card_late", " card", " a long way off"]),
    min_size=1,
    max_size=3,
)
mixes = st.lists(
    st.tuples(prompts, st.integers(1, 8), stops) | st.tuples(prompts, endings), min_size=3, max_size=6
)


def assert_like_stock(model, oracle, mix):
    def ask(call):
        return model.generate(call[0], call[1], stop=call[2]) if len(call) == 3 else model.score(*call)

    for call, replies in zip(mix, scope.together(ask, mix), strict=True):
        if len(call) == 3:
            assert replies[0].text == oracle.greedy(*call)
            continue
        for ending, score in zip(call[1], replies, strict=True):
            wanted = oracle.logprobs(call[0], ending)
            assert score.token_logprobs == pytest.approx(wanted, abs=1e-3)
            assert score.logprob == pytest.approx(sum(wanted), abs=1e-3)


@pytest.fixture(scope="module", params=[SMOL, "openai-community/gpt2"])
def real(request):
    return wb.LocalModel(request.param, dtype="float32", cache=False), Oracle(request.param)


@settings(max_examples=10, phases=[Phase.generate])
@given(mixes)
def test_real_models_equal_stock(real, mix):
    assert_like_stock(*real, mix)
    assert real[0].history()[0].details["path"] == "batched"


def test_a_seeded_sample_is_the_same_alone_and_in_a_batch(real):
    model, prompt = real[0], "Once upon a time"
    options = {"max_tokens": 12, "temperature": 1.0, "seed": 7}
    [alone] = model.generate(prompt, **options)
    crowd = scope.together(
        lambda text: model.generate(text, n=3, **options), [PIECES[1], prompt, prompt + ","]
    )
    assert crowd[1][0] == alone
    assert len({sample.text for sample in crowd[1]}) == 3
    assert model.generate(prompt, **options | {"seed": 8}) != [alone]


@pytest.fixture(scope="module", params=[{}, {"kind": "mistral", "sliding_window": 7}], ids=["all", "window"])
def cramped(tmp_path_factory, request):
    """Room for about 100 tokens, so that requests queue, evict each other and outgrow the pool."""
    folder = tiny(tmp_path_factory.mktemp("cramped"), **request.param)
    return wb.LocalModel(folder, dtype="float32", memory_gb=4e-5, cache=False), Oracle(folder)


@settings(max_examples=30)
@given(mixes, st.integers(3, 40))
def test_equal_to_stock_under_eviction_and_small_steps(cramped, mix, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "STEP_TOKENS", size)
        patch.setattr(passes, "CHUNK", size // 2)
        patch.setattr(passes, "PADDED", size)
        patch.setattr(passes, "FEW", size % 4 * 100)
        patch.setattr(attention, "SMALL", size % 3 * 200)
        patch.setattr(prefixes, "FRESH", size)
        assert_like_stock(*cramped, mix)


MIX = [
    (PIECES[0] + "The", 6, []),
    (PIECES[0] + PIECES[1] + "The", 9, ["e "]),
    (PIECES[0] + "The", [" card_lost", " no"]),
]


def test_a_large_model_keeps_16_bit_weights_and_computes_in_float32(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "LARGE", 0)
    folder = tiny(tmp_path / "half", dtype=torch.bfloat16, intermediate_size=600, attention_bias=True)
    model = wb.LocalModel(folder, dtype="float32", device="cpu", cache=False)
    assert_like_stock(model, Oracle(folder), MIX)
    assert model._engine.weights.model.model.layers[0].mlp.up_proj.blocks[0].dtype == torch.bfloat16
