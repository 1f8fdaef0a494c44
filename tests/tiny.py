"""Real architectures with a few random weights, saved as folders that LocalModel can load."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from workbench.models.local import requests

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "initializer_range": 0.3,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 2,
}


def tiny(folder, kind="llama", seed=0, dtype=torch.float32, **settings):
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    torch.manual_seed(seed)
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SIZES | settings)
    AutoModelForCausalLM.from_config(config).to(dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def make_write(monkeypatch, model, text):
    """Make a model write `text` and end, whatever its weights say."""
    ids, take = [*model._tokenizer._ids(text), model._tokenizer.end_token], requests.Generation.take

    def forced(self, logits):
        take(self, torch.zeros_like(logits).index_fill(0, torch.tensor(ids[len(self.tokens)]), 9))

    monkeypatch.setattr(requests.Generation, "take", forced)
    return model


class Oracle:
    """Stock transformers in float32, one text at a time."""

    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def greedy(self, prompt, max_tokens, stop=()):
        given = self.tokenizer(prompt, return_tensors="pt", return_token_type_ids=False)
        ids = self.model.generate(**given, max_new_tokens=max_tokens, do_sample=False, pad_token_id=0)
        new = ids[0, given.input_ids.shape[1] :]
        text = self.tokenizer.decode(new, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return text[: min((text.index(marker) for marker in stop if marker in text), default=None)]

    @torch.inference_mode()
    def logprobs(self, prompt, continuation):
        start, ids = len(self.tokenizer.encode(prompt)), self.tokenizer.encode(prompt + continuation)
        table = self.model(torch.tensor([ids])).logits[0, start - 1 :].log_softmax(-1)
        return [float(table[row, token]) for row, token in enumerate(ids[start:])]
