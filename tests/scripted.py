"""The one fake model: a function gives its replies and another its scores."""

import itertools

from workbench.models import reading, scope, spending
from workbench.models.base import Model
from workbench.models.calls import Completion, Reply, Score, as_text
from workbench.thoughts import split_thought

_serial = itertools.count()


class Scripted(Model):
    """`reply(text, sampling)` gives text or a Completion; `score(text, continuation)` a log-probability.

    A word counts as one token. `asked` holds the prompts that got past the cache and the budget.
    """

    exact_counts = True

    def __init__(self, reply="", score=None, *, name=None, chat=True, context=None, price=0.0, cache=True):
        super().__init__(name or f"scripted-{next(_serial)}", cache=cache)
        self.reply = reply if callable(reply) else lambda text, sampling: reply
        self.scorer, self.chat, self.limit, self.price = score, chat, context, price
        self.asked = []

    @property
    def _identity(self):
        return {"scripted": self.name}

    @property
    def context(self):
        return self.limit

    def can(self, ability):
        return self.scorer is not None if ability == "score" else self.chat

    def count_tokens(self, prompt, tools=()):
        return len(as_text(prompt).split()) + sum(len(str(tool).split()) for tool in tools)

    def _usd(self, tokens):
        return None if self.price is None else self.price * tokens

    def _generate(self, prompt, sampling):
        given = self.count_tokens(prompt)
        with spending.reserve(given + sampling.max_tokens, self._usd(given + sampling.max_tokens)) as cost:
            self.asked.append(prompt)
            made = self.reply(as_text(prompt), sampling)
            scope.current().check()
            if isinstance(made, str):
                made = reading.finished(Completion(made), sampling.stop)
            if on_text := scope.current().on_text:
                for letter in split_thought(made.text)[1]:
                    on_text(letter)
            cost.tokens = given + len(made.text.split())
            cost.usd = self._usd(cost.tokens)
        return Reply(
            completion=made, prompt_tokens=given, completion_tokens=cost.tokens - given, usd=cost.usd
        )

    def _score(self, prompt, continuations):
        tokens = self.count_tokens(prompt) + len(continuations)
        with spending.reserve(tokens, self._usd(tokens)) as cost:
            self.asked.append(prompt)
            values = [self.scorer(as_text(prompt), text) for text in continuations]
        return Reply(scores=tuple(Score(v, (v,)) for v in values), prompt_tokens=tokens, usd=cost.usd)
