"""From prompts to tokens and back, with the model's own chat template."""

import copy
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import torch  # noqa: F401  (transformers imports without it, and would fail later and less clearly)
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, AutoTokenizer

from workbench import thoughts
from workbench.errors import Rejected, SetupError
from workbench.models.calls import Text
from workbench.models.local.files import Files, varies
from workbench.models.local.template import Template
from workbench.models.tool_use import written
from workbench.models.tool_use.offers import Offer

TAIL = 256
"""Characters of a prompt that are enough to settle how the text after it is split."""

SHIELD = 0x10FF00
"""A special token's name in given text is shielded: its first character moves to this private-use block."""
_UNSHIELD = {SHIELD + code: code for code in range(254)}

Spans = list[tuple[int, int]]


class Tokenizer:
    virtual = 0
    """How many tokens of a soft prompt lead every prompt. Their ids count up to -1."""

    def __init__(self, files: Files) -> None:
        self.name = files.name
        self.config: Any = files.load(AutoConfig.from_pretrained, trust_remote_code=False)
        if self.config.is_encoder_decoder or type(self.config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
            raise SetupError(
                f"{files.name} is a {self.config.model_type} model, which does not continue text. "
                "Choose a causal language model, such as 'ibm-granite/granite-4.0-350m'."
            )
        # Given only a config, transformers builds a tokenizer with no vocabulary, and says nothing.
        here = files.is_here("tokenizer.json", "tokenizer.model", "vocab.json")
        try:
            self._inner: Any = AutoTokenizer.from_pretrained(
                files.name, revision=files.revision, local_files_only=here, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise files.unloadable(error) from error
        self.version = files.version()
        self.specials: dict[str, int] = {
            token.content: number
            for number, token in self._inner.added_tokens_decoder.items()
            if token.special
        }
        names = "|".join(map(re.escape, sorted(self.specials, key=len, reverse=True))) or "(?!)"
        self._special, self._start = re.compile(f"({names})"), re.compile(rf"(?={names})[\x00-\xfd]")
        self.template = Template(self.name, self._inner, list(self.specials))
        marks = {self.specials.get(mark) for mark in (*chain(*thoughts.MARKS), *written.ALL_MARKS)}
        # Where the marks of a thought or a tool call are special tokens, they alone are kept in a reply.
        self._unsaid = set(self.specials.values()) - marks if marks != {None} else None
        if not self._ids("a"):
            raise SetupError(f"{files.name} has no tokenizer. Save one there with tokenizer.save_pretrained.")

    def facts(self) -> dict[str, Any]:
        return {
            "chat": bool(self._inner.chat_template),
            "context": getattr(self.config.get_text_config(), "max_position_embeddings", None),
            "end_of_turn": self.template.end_of_turn,
            "version": self.version,
            "pinned": varies(self.template.source),
        }

    def render(self, prompt: Text, tools: Sequence[Offer] = (), think: bool = False) -> str:
        return prompt if isinstance(prompt, str) else self.template.render(prompt, tools, think)

    def encode(self, prompt: Text, tools: Sequence[Offer] = (), think: bool = False) -> tuple[str, list[int]]:
        """The text that the model reads, and its tokens. Only a chat template can write a special token."""
        shielded = self.render(self._all_shielded(prompt), self._all_shielded(tools), think)
        text = shielded.translate(_UNSHIELD)
        if not (ids := self._ids(shielded, special=isinstance(prompt, str))):
            raise Rejected(f"The prompt {text!r:.60} has no tokens. Give the model some text to continue.")
        return text, [*range(-self.virtual, 0), *ids]

    def encode_after(self, text: str, continuations: Sequence[str]) -> list[list[int]]:
        """Each continuation as it is split after `text`, or by itself where a token would span the two."""
        tail = text[-TAIL:]
        start = self._ids(tail)
        shielded = list(map(self._ending, continuations))
        joined = [self._ids(tail + continuation) for continuation in shielded]
        endings = [
            ids[len(start) :] if ids[: len(start)] == start else self._ids(continuation)
            for ids, continuation in zip(joined, shielded, strict=True)
        ]
        if not all(endings):
            raise Rejected(f"{continuations[endings.index([])]!r} has no tokens, so it cannot be scored.")
        return endings

    def spans(self, text: str, special: bool = False) -> Spans:
        """Where in raw `text` each of its tokens starts and ends."""
        return self._split(self._shielded(text), special)[1]

    def spans_after(self, text: str, continuation: str) -> Spans:
        """Where in `continuation` each token of `encode_after` starts and ends."""
        tail, ending = text[-TAIL:], self._ending(continuation)
        ids, spans = self._split(tail + ending)
        if ids[: len(start := self._ids(tail))] != start:
            return self._split(ending)[1]
        return [(a - len(tail), b - len(tail)) for a, b in spans[len(start) :]]

    def decode_after(self, before: Sequence[int], tokens: Sequence[int], special: bool = False) -> str:
        """The text of `tokens`. Some tokenizers drop a first space, unless other tokens come `before` it."""
        lead = [token for token in before[-4:] if token >= 0]
        if not special and self._unsaid is not None:
            tokens, special = [token for token in tokens if token not in self._unsaid], True
        start, whole = (
            self._inner.decode(ids, skip_special_tokens=not special, clean_up_tokenization_spaces=False)
            for ids in (lead, [*lead, *tokens])
        )
        return str(whole[len(start) :])

    @property
    def end_token(self) -> int | None:
        return None if self._inner.eos_token_id is None else int(self._inner.eos_token_id)

    def _shielded(self, text: str) -> str:
        return self._start.sub(lambda first: chr(SHIELD + ord(first[0])), text)

    def _all_shielded(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._shielded(name): self._all_shielded(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self._all_shielded(inner) for inner in value]
        return self._shielded(value) if isinstance(value, str) else value

    def _ending(self, continuation: str) -> str:
        """A continuation is text, but for a last `end_of_turn`."""
        text = continuation.removesuffix(self.template.end_of_turn)
        return self._shielded(text) + continuation[len(text) :]

    def _ids(self, text: str, special: bool = False) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise Rejected(f"The text is not valid Unicode ({error}). Remove that character.") from None
        if text.translate(_UNSHIELD) != text:
            return self._split(text, special)[0]
        return list(self._inner.encode(text, add_special_tokens=special, verbose=False))

    def _split(self, text: str, special: bool = False) -> tuple[list[int], Spans]:
        """Tokens and their places. A shielded name is split like any other text."""
        options = {"add_special_tokens": special, "return_offsets_mapping": True, "verbose": False}
        if text.translate(_UNSHIELD) == text:
            split = self._inner(text, **options)
            return list(split["input_ids"]), list(split["offset_mapping"])
        ids, spans, at = list[int](), Spans(), 0
        for piece in self._special.split(text):
            if piece in self.specials:
                ids.append(self.specials[piece])
                spans.append((at, at + len(piece)))
            else:
                split = self._literal(piece.translate(_UNSHIELD), **options)
                ids += split["input_ids"]
                spans += [(at + start, at + end) for start, end in split["offset_mapping"]]
            at += len(piece)
        return ids, spans

    @cached_property
    def _literal(self) -> Any:
        """A copy that knows no special token. The switch is state, which threads would share in one."""
        literal = copy.deepcopy(self._inner)
        literal.split_special_tokens = True
        literal("")
        return literal
