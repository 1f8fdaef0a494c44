"""The plain path, for what cannot share a pass: stock transformers, on padded batches."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from workbench.models.local.requests import Generation, Scoring
from workbench.models.local.tokenizing import Tokenizer
from workbench.models.local.trial import Trial
from workbench.models.local.weights import Weights

ROWS = 16
TOKENS = 8192
"""The most tokens in a batch of several rows, with their padding and all that they may write."""


class Plain:
    def __init__(self, weights: Weights, tokenizer: Tokenizer) -> None:
        self._model, self._longest, self._tokenizer = weights.model, weights.longest, tokenizer
        self._takes = inspect.signature(self._model.forward).parameters

    def serve(self, waiting: Sequence[Generation | Scoring]) -> None:
        """Finish the first request, and those of the others that can run with it."""
        batch = [waiting[0]]
        for request in waiting[1:]:
            if not request.over and self._fit([*batch, request]):
                batch.append(request)
        try:
            self._generate([request for request in batch if isinstance(request, Generation)])
            self._score([request for request in batch if isinstance(request, Scoring)])
        except Exception as error:
            if len(batch) == 1:
                batch[0].fail(error)
            for request in batch:  # alone, each either goes on or shows that the fault is its own
                if not request.over:
                    self.serve([request])

    def _fit(self, batch: Sequence[Generation | Scoring]) -> bool:
        lengths = {len(request.prompt) for request in batch}
        return (
            len({type(request) for request in batch}) == 1
            and len(batch) <= self._most_rows(min(lengths), max(request.longest for request in batch))
            and (isinstance(batch[0], Scoring) or len(lengths) == 1 or self._ignores_padding)
        )

    def _most_rows(self, shortest: int, longest: int) -> int:
        if self._longest and shortest <= self._longest < longest:  # one row would move the others' positions
            return 1
        return max(1, min(ROWS, TOKENS // longest))

    @cached_property
    def _ignores_padding(self) -> bool:
        """Some recurrent layers read the padding before a prompt as text."""
        try:
            trial = Trial(self._model, self._tokenizer)
            ids, mask = self._padded(trial.texts, "left")
            places = (
                {"position_ids": (mask.cumsum(1) - 1).clamp(min=0)} if "position_ids" in self._takes else {}
            )
            logits = self._model(ids, attention_mask=mask, use_cache=False, **places).logits
        except Exception:
            return False
        return trial.agrees(logits[mask.bool()])

    def _padded(self, texts: Sequence[Sequence[int]], side: str) -> tuple[Tensor, Tensor]:
        rows = [torch.tensor(text, device=self._model.device) for text in texts]
        pad: Callable[..., Tensor] = torch.nn.utils.rnn.pad_sequence
        return pad(rows, True, 0, side), pad([torch.ones_like(row) for row in rows], True, 0, side)

    def _generate(self, requests: list[Generation]) -> None:
        """`generate` keeps each architecture's own cache, and each request chooses its tokens and its end."""
        if not requests:
            return

        def choose(ids: Tensor, logits: Tensor) -> Tensor:
            chosen = torch.zeros_like(logits)
            for request, given, choice in zip(requests, logits.float().cpu(), chosen, strict=True):
                if not request.over:
                    request.take(given)
                    choice[request.tokens[-1]] = 1
            return chosen

        def over(ids: Tensor, logits: Tensor) -> Tensor:
            return torch.tensor([request.over for request in requests], device=ids.device)

        ids, mask = self._padded([request.prompt + request.tokens for request in requests], "left")
        self._model.generation_config = GenerationConfig()  # a checkpoint's penalties would change the logits
        processors: Any = [choose]
        self._model.generate(
            ids,
            attention_mask=mask,
            max_new_tokens=max(request.sampling.max_tokens for request in requests),
            logits_processor=LogitsProcessorList(processors),
            stopping_criteria=StoppingCriteriaList([over]),
        )

    def _score(self, requests: list[Scoring]) -> None:
        """Endings that differ only in their last token, as one-token labels do, are one row."""
        if not requests:
            return
        wanted: dict[tuple[int, ...], set[tuple[int, int]]] = {}
        for request in requests:
            for ending in request.endings:
                places = enumerate(ending, len(request.prompt) - 1)
                wanted.setdefault((*request.prompt, *ending[:-1]), set()).update(places)
        texts, found = list(wanted), dict[tuple[int, ...], dict[tuple[int, int], float]]()
        size = self._most_rows(min(map(len, texts)), max(map(len, texts)))
        for at in range(0, len(texts), size):
            if all(request.over for request in requests):
                return
            found |= self._logprobs({text: wanted[text] for text in texts[at : at + size]})
        for request in requests:
            start = len(request.prompt) - 1
            request.take(
                [
                    [found[*request.prompt, *ending[:-1]][place] for place in enumerate(ending, start)]
                    for ending in request.endings
                ]
            )

    def _logprobs(
        self, wanted: dict[tuple[int, ...], set[tuple[int, int]]]
    ) -> dict[tuple[int, ...], dict[tuple[int, int], float]]:
        """For each text, of each token after its position. No token sees the padding that follows it."""
        ids, _ = self._padded(list(wanted), "right")
        kept, options = list(range(ids.shape[1])), {}
        if "logits_to_keep" in self._takes:
            kept = sorted({position for places in wanted.values() for position, _ in places})
            options = {"logits_to_keep": torch.tensor(kept, device=ids.device)}
        logits = self._model(ids, attention_mask=torch.ones_like(ids), use_cache=False, **options).logits
        return {
            text: {
                (at, token): float(row[kept.index(at)].float().log_softmax(0)[token]) for at, token in places
            }
            for (text, places), row in zip(wanted.items(), logits, strict=True)
        }
