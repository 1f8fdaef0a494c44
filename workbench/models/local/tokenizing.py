"""From prompts to tokens and back, with the model's own chat template."""

from collections.abc import Sequence
from typing import Any

import jinja2
import torch  # noqa: F401  (transformers imports without it, and would fail later and less clearly)
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, AutoTokenizer

from workbench.errors import ModelError, SetupError
from workbench.models.calls import Text
from workbench.models.local.files import Files

TAIL = 256
"""Characters of a prompt that are enough to settle how the text after it is split."""


class Tokenizer:
    virtual = 0
    """How many tokens of a soft prompt lead every prompt. Their ids count up to -1."""

    def __init__(self, files: Files) -> None:
        self.name = files.name
        self.config: Any = files.load(AutoConfig.from_pretrained, trust_remote_code=False)
        if self.config.is_encoder_decoder or type(self.config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
            raise SetupError(
                f"{files.name} is a {self.config.model_type} model, which does not continue text. "
                "Choose a causal language model, such as 'HuggingFaceTB/SmolLM2-360M-Instruct'."
            )
        # Given only a config, transformers builds a tokenizer with no vocabulary, and says nothing.
        here = files.is_here("tokenizer.json", "tokenizer.model", "vocab.json")
        try:
            self._inner: Any = AutoTokenizer.from_pretrained(
                files.name, revision=files.revision, local_files_only=here, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise files.unloadable(error) from error
        if not self._ids("a"):
            raise SetupError(f"{files.name} has no tokenizer. Save one there with tokenizer.save_pretrained.")

    def facts(self) -> dict[str, Any]:
        chat, end_of_turn = bool(self._inner.chat_template), ""
        if chat:
            turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "REPLY"}]
            end_of_turn = (
                self._inner.apply_chat_template(turns, tokenize=False).rpartition("REPLY")[2].rstrip()
            )
        context = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        return {"chat": chat, "context": context, "end_of_turn": end_of_turn}

    def render(self, prompt: Text) -> str:
        if isinstance(prompt, str):
            return prompt
        turns, prefill = (
            (prompt[:-1], prompt[-1]["content"]) if prompt[-1]["role"] == "assistant" else (prompt, "")
        )
        turns = [turn | {"role": "system"} if turn["role"] == "developer" else turn for turn in turns]
        if not turns:
            raise SetupError(
                "The prompt is only a prefill. Put a user's message before it, or pass raw text."
            )
        try:
            return (
                str(self._inner.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))
                + prefill
            )
        except jinja2.TemplateError as error:
            raise SetupError(f"The chat template of {self.name} refuses these messages: {error}") from error

    def encode(self, prompt: Text) -> tuple[str, list[int]]:
        """The text that the model reads, and its tokens. A chat template writes its own start token."""
        text = self.render(prompt)
        if not (ids := self._ids(text, special=isinstance(prompt, str))):
            raise ModelError(f"The prompt {text!r:.60} has no tokens. Give the model some text to continue.")
        return text, [*range(-self.virtual, 0), *ids]

    def encode_after(self, text: str, continuations: Sequence[str]) -> list[list[int]]:
        """Each continuation as it is split after `text`, or by itself where a token would span the two."""
        tail = text[-TAIL:]
        start = self._ids(tail)
        joined = [self._ids(tail + continuation) for continuation in continuations]
        endings = [
            ids[len(start) :] if ids[: len(start)] == start else self._ids(continuation)
            for ids, continuation in zip(joined, continuations, strict=True)
        ]
        if not all(endings):
            raise ModelError(f"{continuations[endings.index([])]!r} has no tokens, so it cannot be scored.")
        return endings

    def spans(self, text: str, special: bool = False) -> list[tuple[int, int]]:
        """Where in `text` each of its tokens starts and ends."""
        split = self._inner(text, add_special_tokens=special, return_offsets_mapping=True, verbose=False)
        return list(split["offset_mapping"])

    def spans_after(self, text: str, continuation: str) -> list[tuple[int, int]]:
        """Where in `continuation` each token of `encode_after` starts and ends."""
        tail = text[-TAIL:]
        if self._ids(tail + continuation)[: len(start := self._ids(tail))] != start:
            return self.spans(continuation)
        return [(a - len(tail), b - len(tail)) for a, b in self.spans(tail + continuation)[len(start) :]]

    def decode_after(self, before: Sequence[int], tokens: Sequence[int], special: bool = False) -> str:
        """The text of `tokens`. Some tokenizers drop a first space, unless other tokens come `before` it."""
        lead = [token for token in before[-4:] if token >= 0]
        start, whole = (
            self._inner.decode(ids, skip_special_tokens=not special, clean_up_tokenization_spaces=False)
            for ids in (lead, [*lead, *tokens])
        )
        return str(whole[len(start) :])

    @property
    def end_token(self) -> int | None:
        return None if self._inner.eos_token_id is None else int(self._inner.eos_token_id)

    def _ids(self, text: str, special: bool = False) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ModelError(f"The text is not valid Unicode ({error}). Remove that character.") from None
        return list(self._inner.encode(text, add_special_tokens=special, verbose=False))
