"""Each family of model, with a few random weights, against stock transformers."""

import pytest
import safetensors.torch
import torch
from test_engine_exact import MIX, PIECES, assert_like_stock
from tiny import Oracle, tiny

import workbench as wb
from workbench.models import scope
from workbench.models.local import attention, engine, layers, passes, products, trial
from workbench.models.local.prefixes import Tree

WINDOW = {"sliding_window": 8}
MIXED = WINDOW | {"layer_types": ["sliding_attention", "full_attention"], "head_dim": 8}
LLAMA_3 = {"rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 3, "long_factor": [1.0, 3.0, 9.0]}
GRANITE = {"logits_scaling": 4.0, "residual_multiplier": 0.3, "attention_multiplier": 0.2}
LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}

BATCHED = {
    "Qwen2.5": ("qwen2", {}),
    "Qwen2.5 with a window": ("qwen2", WINDOW | {"use_sliding_window": True, "max_window_layers": 1}),
    "Qwen3": ("qwen3", {"head_dim": 16}),
    "Llama 3.2": ("llama", {"rope_parameters": LLAMA_3 | {"original_max_position_embeddings": 32}}),
    "Llama with dynamic positions": ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}),
    "SmolLM3": ("smollm3", {"no_rope_layer_interval": 2}),
    "Phi-4": ("phi3", {}),
    "Phi-4-mini": (
        "phi3",
        WINDOW
        | {
            "original_max_position_embeddings": 40,
            "partial_rotary_factor": 0.75,
            "rope_parameters": LONGROPE,
        },
    ),
    "Mistral": ("mistral", WINDOW),
    "OLMo 2": ("olmo2", {}),
    "Gemma 2": ("gemma2", MIXED | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0}),
    "Gemma 3": ("gemma3_text", MIXED),
    "Granite 3": ("granite", GRANITE),
    "Granite 4": (
        "granitemoehybrid",
        GRANITE
        | {
            "layer_types": ["attention"] * 2,
            "num_local_experts": 0,
            "mamba_n_heads": 8,
            "position_embedding_type": "rope",
        },
    ),
    "GPT-NeoX": ("gpt_neox", {}),
}
PLAIN = {
    "Qwen3.5": (
        "qwen3_5_text",
        LINEAR | {"layer_types": ["linear_attention", "full_attention"], "linear_num_value_heads": 2},
    ),
    "LFM2": ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    "BLOOM": ("bloom", {}),
    "Mamba": ("mamba", {}),
    "RWKV, which reads padding as text": ("rwkv", {}),
}
# Phi-4-mini's positions change after 40 tokens. These end before that, pass it, and begin after it.
LONG = [*MIX, (PIECES[0] + "1, 2,", 14, []), (PIECES[0] * 2 + "The", [" a long way off", " no", " yes"])]
LONG += [(PIECES[0] * 2 + "1,", 5, []), ("The", 3, []), ("The", [" card_late"])]


def loaded(folder, kind, settings, dtype="float32"):
    """Biases begin as 0 and norms as 1, which would hide a layer that left them out."""
    file = tiny(folder, kind, **settings) / "model.safetensors"
    weights = safetensors.torch.load(file.read_bytes())
    shaken = {name: part + 0.1 * torch.randn_like(part) * (part.ndim == 1) for name, part in weights.items()}
    safetensors.torch.save_file(shaken, file, {"format": "pt"})
    return wb.LocalModel(folder, dtype=dtype, device="cpu", cache=False)


@pytest.mark.parametrize("family", BATCHED | PLAIN)
def test_a_family_equals_stock(tmp_path, family):
    model = loaded(tmp_path, *(BATCHED | PLAIN)[family])
    assert_like_stock(model, Oracle(tmp_path), LONG)
    assert (model.history()[0].details["path"] == "batched") == (family in BATCHED)
    quick = family in BATCHED and products.available(torch.device("cpu"), torch.float32)
    assert model._engine.weights.rows_are_cheap == quick


def test_the_plain_path_batches_and_a_bad_request_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "GATHER", 0.2)
    model, sizes = loaded(tmp_path, *PLAIN["LFM2"]), []
    prompts = ["The", "The harbour was", "1, 2,"]
    wanted = [Oracle(tmp_path).greedy(prompt, 4) for prompt in prompts]
    embeddings = model._engine.weights.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
    [bad] = model._tokenizer.encode("Bad")[1]
    embeddings.register_forward_hook(lambda _, given, rows: rows.where(given[0][..., None] != bad, torch.nan))

    def ask(prompt):
        try:
            return model.generate(prompt, 4)[0].text
        except wb.ModelError:
            return None

    assert scope.together(ask, [*prompts, "Bad"]) == [*wanted, None]
    assert max(sizes) == 4


@pytest.mark.parametrize("family", ["Qwen2.5", "Gemma 2", "Granite 4"])
def test_16_bits_are_batched_and_stay_close(tmp_path, family):
    model = loaded(tmp_path, *BATCHED[family], dtype="bfloat16")
    [score] = model.score(PIECES[0] * 5 + "The", [" a long way off"])
    wanted = Oracle(tmp_path).logprobs(PIECES[0] * 5 + "The", " a long way off")
    assert score.token_logprobs == pytest.approx(wanted, abs=0.25)
    assert model.history()[0].details["path"] == "batched"


def test_a_model_that_never_calls_our_attention_is_not_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(trial.Trial, "agrees", lambda *_: True)
    assert not loaded(tmp_path, *PLAIN["BLOOM"], dtype="bfloat16")._engine.packed


def test_an_offset_in_all_logits_hides_no_error_from_the_trial(tmp_path):
    model = loaded(tmp_path, *PLAIN["BLOOM"], dtype="bfloat16")
    stock = model._engine.weights.model
    stock.lm_head.register_forward_hook(lambda _, given, logits: logits + 30)
    tried = trial.Trial(stock, model._tokenizer)
    right = torch.cat([stock(torch.tensor([text])).logits[0] for text in tried.texts])
    assert tried.agrees(right)
    assert not tried.agrees(right.roll(1, 0))


def test_quicker_layers_that_fail_the_trial_are_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "_normed", lambda rows, norm: rows)
    model = loaded(tmp_path, "llama", {})
    assert_like_stock(model, Oracle(tmp_path), MIX)
    assert model._engine.packed


@pytest.mark.parametrize("small", [0, 10**6])
def test_large_16_bit_scores_are_not_rounded(monkeypatch, small):
    """A bias in the keys, as Qwen2 has, puts every score near 1,000, where bfloat16 comes in steps of 4."""
    monkeypatch.setattr(attention, "SMALL", small)
    query, key, value = torch.randn(3, 1, 2, 40, 16, generator=torch.Generator().manual_seed(0)).bfloat16()
    query[..., 0] = key[..., 0] = 64
    tree, nodes = Tree(64), []
    for token in range(40):
        nodes.append(tree.hold(nodes[-1] if nodes else None, token))
    packed, layer = passes.Pass(nodes, [], passes.Pool(64), query), type("Layer", (), {"layer_idx": 0})
    got, _ = attention.attend(layer, query, key, value, None, packed=packed)
    exact = (part.double() for part in (query, key, value))
    wanted = torch.nn.functional.scaled_dot_product_attention(*exact, is_causal=True).transpose(1, 2)
    assert (got - wanted).abs().max() < 0.05
