"""A private copy of a model's weights, the tokens that it is trained on, and the gradient of their loss."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import peft
import torch
from numpy.typing import NDArray
from safetensors.torch import save
from torch import Tensor, nn

from workbench.errors import SetupError
from workbench.models import LocalModel, scope
from workbench.models.base import _space_first
from workbench.models.local import loading
from workbench.training.core.adapters import Adapter
from workbench.training.core.progress import Training
from workbench.training.core.records import Record

MAX_TOKENS = 2048
"""In one record. The backward pass keeps some megabytes for each."""
PASS_TOKENS = {"cpu": 512, "mps": 1024, "cuda": 4096}
"""A batch goes through in parts of this size, which bounds the memory and the wait for Stop."""
PADDING = 200
"""Tokens that take a CPU about as long as one more pass does."""


@dataclass(frozen=True)
class Encoded:
    """`learnt` has the positions of the `ids` that carry loss."""

    ids: list[int]
    learnt: list[int]


def encode(model: LocalModel, record: Record) -> Encoded:
    """The same tokens as `model.score(record.prompt, [record.target])` reads."""
    tokenizer = model._tokenizer
    if not record.prompt:
        start, target = list[int](), record.target
        ending, spans = tokenizer.encode(target)[1], tokenizer.spans(target, special=True)
    else:
        prompt, [target] = _space_first(model._checked(record.prompt), [record.target])
        text, start = tokenizer.encode(prompt)
        whole = target + model.end_of_turn * isinstance(prompt, list)
        [ending], spans = tokenizer.encode_after(text, [whole]), []
        if record.given:
            spans = tokenizer.spans_after(text, whole)
    shift = len(target) - len(record.target)
    given = {
        place
        for place, (left, right) in enumerate(spans)
        if any(left - shift < end and right - shift > begin for begin, end in record.given if begin < end)
    }
    learnt = [len(start) + place for place in range(len(ending)) if place not in given]
    return Encoded([*start, *ending], [place for place in learnt if place > 0])


class Network:
    """The weights stay frozen. What `add` puts on them is kept in float32, whatever their precision."""

    def __init__(self, base: LocalModel, records: Sequence[Record] = (), seed: int = 0) -> None:
        self.base, self.seed, self.virtual = base, seed, 0
        self._kind = ""
        self._rivals: Tensor | None = None
        self.device, dtype = loading.placed(base._device, base._dtype)
        if not scope.current().downloads:
            base._files.require_weights()
        self.records = []
        for record in records:
            scope.current().check()
            self.records.append(encode(base, record))
        if records and not any(record.learnt for record in self.records):
            raise SetupError("No record has a token to learn: each target is all given, or one first token.")
        self._check_lengths()
        # Gradients underflow in float16.
        precision = torch.float32 if dtype == torch.float16 else dtype
        self.stock = scope.within(lambda: loading.load(base._files, precision))
        self.model: Any = self.stock.eval().requires_grad_(False)

    def _check_lengths(self) -> None:
        limit = min(MAX_TOKENS, (self.base.context or MAX_TOKENS) - self.virtual)
        for number, record in enumerate(self.records):
            if len(record.ids) > limit:
                raise SetupError(
                    f"Record {number} has {len(record.ids):,} tokens, and the limit for training "
                    f"{self.base.name} is {limit:,}. Shorten it, or leave it out."
                )

    def add(self, kind: str, **settings: Any) -> None:
        """Add peft's parameters of this kind. They are drawn on the CPU, and so alike for every device."""
        self._kind, self.virtual = kind, settings.get("num_virtual_tokens", 0)
        self._check_lengths()
        config = peft.get_peft_config({"peft_type": kind, "task_type": "CAUSAL_LM", **settings})
        with loading.without_bars(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            self.model = peft.get_peft_model(self.stock, config, revision=self.base._files.revision).eval()
        if self.virtual:
            self.encoder.train()  # cuDNN's LSTM has no backward pass otherwise; there is no dropout

    @property
    def encoder(self) -> Any:
        """peft's module that makes the virtual tokens."""
        return self.model.prompt_encoder["default"]

    @property
    def trained(self) -> dict[str, nn.Parameter]:
        return {name: each for name, each in self.model.named_parameters() if each.requires_grad}

    def cost(self, record: Encoded) -> int:
        """The tokens that go through the layers. A prefix's do not."""
        return len(record.ids) + self.virtual * (self._kind != "PREFIX_TUNING")

    def compete(self) -> None:
        """From now on, the first token of a target has only those of the other targets as rivals."""
        firsts = sorted({record.ids[record.learnt[0]] for record in self.records if record.learnt})
        if len(firsts) < 2:
            raise SetupError(
                "among_labels=True needs targets that begin differently, and these all begin alike. "
                "Add examples of another label, or leave the option out."
            )
        self._rivals = torch.tensor(firsts, device=self.device)

    def compete_with(self, rivals: Sequence[Record]) -> None:
        """Likewise, with the first tokens of these records' targets as the rivals."""
        encoded = (encode(self.base, record) for record in rivals)
        self._rivals = torch.tensor([one.ids[one.learnt[0]] for one in encoded], device=self.device)

    def backward(self, batch: Sequence[Encoded], weights: Sequence[float]) -> float:
        """Add the gradient of the records' summed losses, each times its weight, and give that sum."""
        total = 0.0
        for part in self._parts(batch):
            scope.current().check()
            with torch.enable_grad():
                loss = self.loss([batch[at] for at in part], [weights[at] for at in part])
                loss.backward()
            total += loss.item()
        return total

    def _parts(self, batch: Sequence[Encoded]) -> Iterator[list[int]]:
        """Records of like length together, because a CPU pays for padding in full."""
        most, on_cpu = PASS_TOKENS.get(self.device.type, 1024), self.device.type == "cpu"
        part, width = list[int](), 0
        for done, at in enumerate(sorted(range(len(batch)), key=lambda at: -len(batch[at].ids))):
            size = self.cost(batch[at])
            wasteful = on_cpu and (width - size) * (len(batch) - done) > PADDING
            if part and (wasteful or (len(part) + 1) * width > most):
                yield part
                part = []
            width = width if part else size
            part.append(at)
        yield part

    def loss(self, batch: Sequence[Encoded], weights: Sequence[float]) -> Tensor:
        """In one pass. Padding comes last, where a causal model cannot see it."""
        width = max(len(record.ids) for record in batch)
        ids = torch.tensor([r.ids + r.ids[-1:] * (width - len(r.ids)) for r in batch], device=self.device)
        wanted = [(row, place) for row, record in enumerate(batch) for place in record.learnt]
        rows, places = torch.tensor(wanted, device=self.device).T
        with self._only(rows, places - width):
            given = ids[:, :-1]
            logits = self.model(input_ids=given, attention_mask=torch.ones_like(given)).logits[0].float()
        if self._rivals is not None:
            first = places == places.new_tensor([record.learnt[0] for record in batch])[rows]
            other = first.new_ones(logits.shape[1]).index_fill(0, self._rivals, False)
            logits = logits.masked_fill(first[:, None] & other, -torch.inf)
        losses = nn.functional.cross_entropy(logits, ids[rows, places], reduction="none")
        return losses @ losses.new_tensor(weights)[rows]

    @contextmanager
    def _only(self, rows: Tensor, from_end: Tensor) -> Iterator[None]:
        """Logits only where they are read. Counting from the end passes over any virtual tokens."""
        head = self.stock.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, given: given[0][rows, from_end][None]):
            yield

    @cached_property
    def embeddings(self) -> NDArray[Any]:
        return np.asarray(self.stock.get_input_embeddings().weight.detach().float().cpu())

    def gradient_at(
        self, records: Sequence[Record], characters: Sequence[int], weights: Sequence[float]
    ) -> tuple[NDArray[Any], int]:
        """The loss's gradient at the token that holds a character of each prompt, and the tokens read."""
        self.records = [encode(self.base, record) for record in records]
        self._check_lengths()
        spans = (self.base._tokenizer.spans(str(record.prompt), special=True) for record in records)
        places = [
            max(place for place, (start, end) in enumerate(each) if start <= at < end)
            for each, at in zip(spans, characters, strict=True)
        ]
        total, made = torch.zeros(self.embeddings.shape[1]), list[Tensor]()
        embed = self.stock.get_input_embeddings()
        with embed.register_forward_hook(lambda _, ids, output: made.append(output.requires_grad_())):
            for part in self._parts(self.records):
                scope.current().check()
                with torch.enable_grad():
                    loss = self.loss([self.records[at] for at in part], [weights[at] for at in part])
                    [gradient] = torch.autograd.grad(loss, made.pop())
                total += gradient[range(len(part)), [places[at] for at in part]].float().sum(0).cpu()
        return total.numpy(), sum(len(record.ids) for record in self.records)

    def result(self, done: Training) -> tuple[Adapter, Training]:
        """What peft's `save_pretrained` would write. An encoder is left behind, and only its output kept."""
        with torch.no_grad():
            tensors = peft.get_peft_model_state_dict(self.model, save_embedding_layers=False)
        tensors = {name: each.detach().cpu().contiguous() for name, each in tensors.items()}
        config = self.model.peft_config["default"].to_dict() | {
            "inference_mode": True,
            "base_model_name_or_path": self.base._files.name,
        }
        adapter = Adapter(json.loads(json.dumps(config, default=sorted)), save(tensors, {"format": "pt"}))
        return adapter, replace(done, stored=sum(each.numel() for each in tensors.values()))
