"""ReAct's baselines without actions (Yao et al. 2023), cut from the same demonstrations."""

from collections.abc import Callable
from functools import partial

from workbench.agents.environments.base import Task, check_task
from workbench.agents.environments.games import Game
from workbench.answers import extract_label
from workbench.errors import SetupError
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.reasoning._cot import Reasoner, chain_of_thought
from workbench.reasoning._self_consistency import SelfConsistent, self_consistency
from workbench.solvers.answer import Answerer, answer_briefly
from workbench.solvers.turns import REPLY_TOKENS

STANDARD = "Answer: {target}"
COT = "Thought: {rationale}\nAnswer: {target}"


def _prompt(task: Task, reply: str, given: Prompt | str | None) -> Prompt | str:
    check_task(task)
    if isinstance(task, Game):
        raise SetupError(
            "A game is won by actions, and this method takes none. Use agents.act or agents.react."
        )
    asked = task.prompt.template.removesuffix(task.prompt.reply_template).rstrip()
    return task.prompt.edit(template=f"{asked}\n{reply}") if given is None else given


def _reader(task: Task) -> Callable[[str], str | None]:
    return partial(extract_label, labels=task.labels) if task.labels else str


def standard(
    model: Model, task: Task, *, prompt: Prompt | str | None = None, max_tokens: int = REPLY_TOKENS
) -> Answerer:
    """A solver whose demonstrations keep only their answers."""
    prompt = _prompt(task, STANDARD, prompt)
    return answer_briefly(model, prompt, task.demos, max_tokens=max_tokens, parse=_reader(task))


def cot(model: Model, task: Task, *, prompt: Prompt | str | None = None, max_tokens: int = 128) -> Reasoner:
    """A solver whose demonstrations keep their thoughts and answers."""
    prompt = _prompt(task, COT, prompt)
    return chain_of_thought(
        model, task.demos, prompt=prompt, extractor="Answer:", max_tokens=max_tokens, parse=_reader(task)
    )


def cot_sc(
    model: Model,
    task: Task,
    n: int = 21,
    *,
    temperature: float = 0.7,
    seed: int = 0,
    prompt: Prompt | str | None = None,
    max_tokens: int = 128,
) -> SelfConsistent:
    """A solver that takes the commonest answer of `n` sampled chains of `cot`."""
    chains = cot(model, task, prompt=prompt, max_tokens=max_tokens)
    return self_consistency(chains, n, temperature=temperature, seed=seed)
