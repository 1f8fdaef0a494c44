"""Tiny real models with a tokenizer of their own, for tests that train and must need no download."""

import pandas as pd
import torch
from peft import PeftModel
from tiny import SIZES
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

import workbench as wb
from workbench.models.local.loading import best_device

WORDS = {"good": "fine warm kind great lovely bright", "bad": "dull cold rude poor awful grey"}
REVIEWS = pd.DataFrame(
    [
        (f"{lead} {word}", label)
        for label, words in WORDS.items()
        for word in words.split()
        for lead in ("so", "the whole of the film was very very")
    ],
    columns=["input", "target"],
)
PROMPT = wb.Prompt("Review: {input}\nIt is: {target}")
OTHER_WORDS = " one two three four five six red green blue cat dog bird tree road house 12 35 [add] -> user"
CHAT = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)


def pocket(folder, kind="llama", seed=0, **settings):
    texts = [f"Review: {row.input}\nIt is: {row.target}" for row in REVIEWS.itertuples()]
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(
        [*texts, OTHER_WORDS], 600, 1, show_progress=False, special_tokens=["<unk>", "<s>", "</s>"]
    )
    folder.mkdir(parents=True, exist_ok=True)
    pieces.save(file := str(folder / "tokenizer.json"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=file, eos_token="</s>", chat_template=CHAT)
    torch.manual_seed(seed)
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SIZES | settings)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


class Peft:
    """Stock peft and transformers on a saved adapter, in float32, one text at a time."""

    def __init__(self, base, adapter=None):
        self.tokenizer = AutoTokenizer.from_pretrained(base)
        model = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
        self.model = (
            (PeftModel.from_pretrained(model, adapter) if adapter else model).to(best_device()).eval()
        )

    @torch.no_grad()
    def _logits(self, ids):
        given = torch.tensor([ids], device=best_device())
        return self.model(input_ids=given, attention_mask=torch.ones_like(given)).logits[0, -len(ids) :]

    def logprobs(self, prompt, continuation):
        start, ids = len(self.tokenizer.encode(prompt)), self.tokenizer.encode(prompt + continuation)
        table = self._logits(ids)[start - 1 :].log_softmax(-1)
        return [float(table[row, token]) for row, token in enumerate(ids[start:])]

    def greedy(self, prompt, count):
        ids, new = self.tokenizer.encode(prompt), []
        while len(new) < count and self.tokenizer.eos_token_id not in new:
            new.append(int(self._logits(ids + new)[-1].argmax()))
        return self.tokenizer.decode(new, skip_special_tokens=True, clean_up_tokenization_spaces=False)
