"""Stock transformers on the same prompts, in left-padded batches of 8, and the time of its products alone."""

import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from workbench.models.local import products
from workbench.models.local.loading import placed

BATCH = 8


class Stock:
    def __init__(self, name, dtype):
        self.tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=placed("cpu", dtype)[1])
        self.generate(["Warm up"], 4)

    def _batch(self, texts):
        return self.tokenizer(texts, padding=True, return_tensors="pt", return_token_type_ids=False)

    @torch.inference_mode()
    def classify(self, texts):
        """Seconds for one pass over a batch, with logits for the last position only."""
        started = time.perf_counter()
        self.model(**self._batch(texts), logits_to_keep=1, use_cache=False)
        return time.perf_counter() - started

    def generate(self, texts, max_tokens):
        """Seconds for each step of a batch. The first step reads the prompts."""
        times = [time.perf_counter()]

        def note(ids, logits):
            times.append(time.perf_counter())
            return logits

        batch = self._batch(texts)
        self.model.generate(**batch, max_new_tokens=max_tokens, do_sample=False, logits_processor=[note])
        return torch.tensor(times, dtype=torch.float64).diff().tolist()

    @torch.inference_mode()
    def logprobs(self, prompt, ending, int8=False):
        """With `int8`, each row of each linear layer's weights is first rounded to 255 levels."""
        weights = {}
        for name, layer in self.model.base_model.named_modules(prefix=self.model.base_model_prefix):
            if int8 and isinstance(layer, torch.nn.Linear):
                levels, scale = _int8(layer.weight)
                weights[f"{name}.weight"] = levels * scale[:, None]
        start, ids = (
            len(self.tokenizer.encode(prompt)),
            torch.tensor([self.tokenizer.encode(prompt + ending)]),
        )
        logits = torch.func.functional_call(self.model, weights, ids).logits[0, start - 1 : -1]
        return logits.float().log_softmax(-1).gather(1, ids[0, start:, None])[:, 0].tolist()

    @torch.inference_mode()
    def products(self, kernel, counts=(1, 32, 512)):
        """Seconds for the linear layers, by the rows of a step. 512 are a prompt, with no logits."""
        weights = [part.weight for part in self.model.modules() if isinstance(part, torch.nn.Linear)]
        layers = [(KERNELS[kernel](weight), weight.shape[1]) for weight in weights]

        def seconds(count):
            inputs = {size: torch.randn(count, size, dtype=self.model.dtype) for _, size in set(layers)}
            started = time.perf_counter()
            for layer, size in layers[: -1 if count == 512 else None]:
                layer(inputs[size])
            return time.perf_counter() - started

        return {count: min(seconds(count) for _ in range(2 if count == 512 else 5)) for count in counts}


def _int8(weight):
    scale = (weight.abs().amax(1) / 127).clamp(min=1e-9)
    return (weight.float() / scale[:, None]).round().clamp(-127, 127).to(torch.int8), scale


def _torch_kernel(weight):
    return lambda rows: torch.nn.functional.linear(rows, weight)


def _our_kernel(weight):
    return products.Laid(weight) if products.available(weight.device, weight.dtype) else _torch_kernel(weight)


def _int8_kernel(weight):
    levels, scale = _int8(weight)
    return lambda rows: torch._weight_int8pack_mm(rows, levels, scale)


KERNELS = {"torch": _torch_kernel, "ours": _our_kernel, "int8": _int8_kernel}
