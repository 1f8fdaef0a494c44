"""The table of techniques: the ways to select examples and to reason that can be chosen by name.

The Playground's menus, `tune`, recipes, exports and written code know a technique by its row alone.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, cast

import pandas as pd

from workbench import programs, reasoning, selection
from workbench.programs import _pal
from workbench.prompts import Prompt
from workbench.reasoning._found import Found
from workbench.tuning.code import Code, Given
from workbench.tuning.tasks import Task

Kind = Literal["selector", "reasoning"]

FIXED, DIRECT = "fixed", "direct"
LARGE_SEARCH = 2000
"""The calls from which a search can afford techniques that are costly or seldom win."""


@dataclass(frozen=True)
class Technique:
    """`kind` is the field of `Settings` that takes its `name`, and the menu that shows its `title`."""

    name: str
    title: str
    kind: Kind
    code: Callable[[Given], Code]
    """A selector or a solver. It is run to build that, and written out to show it."""
    _: KW_ONLY
    short: str = ""
    """What the name of a solver calls it, if not its title."""
    serves: Callable[[Task], bool] = lambda task: True
    embeds: bool = False
    """Whether it needs an embedder."""
    per_item: bool = False
    """Whether each item gets its own examples. Then a recipe keeps the pool, and there is no export."""
    working: str = ""
    """The column in which its demonstrations show their working."""
    prompt: Callable[[Prompt], Prompt] = lambda prompt: prompt
    """The user's prompt, with room for that working."""
    calls: int = 1
    """The most that one answer takes."""
    writing_calls: int = 0
    """If the model writes the demonstrations while the solver is built, the most calls for each."""
    controls: tuple[str, ...] = ("selector", "order", "votes")
    """The other fields of `Settings` that apply to a way of reasoning."""
    hint: str = ""
    """What the Playground says under its menus."""
    left_out: str = ""
    """What an export of its first request leaves undone."""
    opens_at: int | None = 0
    """`tune` enters it in round 1 if `max_calls` is at least this. With None, `candidates.py` places it."""


def techniques(kind: Kind) -> dict[str, Technique]:
    return {name: row for name, row in TECHNIQUES.items() if row.kind == kind}


def replying(prompt: Prompt, reply: str) -> Prompt:
    """`prompt`, with `reply` as the part of its template that the model writes.

    >>> replying(Prompt("Q: {input}\\nA:"), "{target}!").template
    'Q: {input}\\nA: {target}!'
    """
    question = prompt.template.removesuffix(prompt.reply_template)
    gap = "" if question[-1:].isspace() else " " if question.endswith(":") else "\n"
    return prompt.edit(template=question + gap + reply)


def _vote_k(given: Given) -> Code:
    """The paper's smallest budget is 18 labels."""
    options = {"n": max(18, 4 * given.shots), "embedder": given.embedder, "progress": given.progress}
    picks = Code(selection.vote_k, given.pool, **options)
    return Code(selection.nearest, picks, k=given.shots, embedder=given.embedder)


def _for_a_chain(prompt: Prompt) -> Prompt:
    if "{rationale}" in prompt.template:
        return prompt
    return replying(prompt, "{rationale}\nThe answer is {target}.")


def _chain(given: Given, **options: object) -> Code:
    options |= {"prompt": given.prompt, "max_tokens": given.max_tokens, "parse": given.read}
    return Code(reasoning.chain_of_thought, given.model, demos=given.demos, **options)


def _auto_cot(given: Given) -> Code:
    if given.fixed or not given.shots:  # the chains are written already, or none is wanted
        return _chain(given, trigger=reasoning.STEP_BY_STEP)
    options = {"seed": given.seed, "embedder": given.embedder, "progress": given.progress}
    found = Code(reasoning.auto_cot, _chain(given), given.pool, k=given.shots, **options)
    return Code(getattr, Code(Found.whole, found), "solver")


def _for_a_program(prompt: Prompt) -> Prompt:
    own = prompt.instruction.removesuffix(_pal.PROMPT.instruction).strip()
    return replying(prompt, "{target}").edit(instruction=f"{own} {_pal.PROMPT.instruction}".strip())


def _program(given: Given) -> Code:
    """With no shots it shows PAL's own examples, unless the prompt has a field that they lack."""
    demos = {} if not given.shots and given.fields == ("input",) else {"demos": given.demos}
    return Code(programs.pal, given.model, **demos, prompt=given.prompt, max_tokens=given.max_tokens)


_READING_A_CHAIN = "The second call, which asks for the answer where a chain states none."
_ROWS = (
    Technique(
        "at_random",
        "Random",
        "selector",
        lambda given: Code(selection.at_random, given.pool, k=given.shots, seed=given.seed),
        short="random",
        opens_at=None,
    ),
    Technique(
        "balanced",
        "Balanced over labels",
        "selector",
        lambda given: Code(selection.balanced, given.pool, k=given.shots, seed=given.seed),
        short="balanced",
        serves=lambda task: task.picks and not task.options,
        opens_at=None,
    ),
    Technique(
        "nearest",
        "Nearest",
        "selector",
        lambda given: Code(selection.nearest, given.pool, k=given.shots, embedder=given.embedder),
        short="nearest",
        embeds=True,
        per_item=True,
        opens_at=None,
    ),
    Technique(
        "mmr",
        "Near but varied (MMR)",
        "selector",
        lambda given: Code(selection.mmr, given.pool, k=given.shots, embedder=given.embedder),
        short="MMR",
        embeds=True,
        per_item=True,
        opens_at=None,
    ),
    Technique(
        "clusters",
        "One from each cluster",
        "selector",
        lambda given: Code(
            selection.clusters, given.pool, k=given.shots, seed=given.seed, embedder=given.embedder
        ),
        short="clustered",
        embeds=True,
        opens_at=None,
    ),
    Technique(
        "vote_k",
        "Vote-k, then nearest",
        "selector",
        _vote_k,
        short="vote-k",
        embeds=True,
        per_item=True,
        hint="Vote-k picks four rows a shot, and at least 18. Each item is shown the nearest of those.",
        opens_at=LARGE_SEARCH,
    ),
    Technique(
        FIXED,
        "The pool's first rows",
        "selector",
        lambda given: Code(pd.DataFrame.head, given.pool, given.shots),
        short="fixed",
        serves=lambda task: False,  # in no menu: it is for a pool that is picked already
        opens_at=None,
    ),
    Technique(DIRECT, "Answer directly", "reasoning", lambda given: cast(Code, given.solver), opens_at=None),
    Technique(
        "chain",
        "Chain of thought",
        "reasoning",
        _chain,
        short="chain of thought",
        serves=lambda task: task.reasons,
        working="rationale",
        prompt=_for_a_chain,
        calls=2,
        left_out=_READING_A_CHAIN,
        opens_at=None,
    ),
    Technique(
        "auto_cot",
        "Chains that the model writes (Auto-CoT)",
        "reasoning",
        _auto_cot,
        short="Auto-CoT",
        serves=lambda task: task.reasons,
        embeds=True,
        working="rationale",
        prompt=_for_a_chain,
        calls=2,
        writing_calls=40,
        controls=("votes",),
        hint="Shots sets the number of clusters. Before a run, the model writes a chain for one row of each.",
        left_out=_READING_A_CHAIN,
        opens_at=LARGE_SEARCH,
    ),
    Technique(
        "program",
        "Write a program (PAL)",
        "reasoning",
        _program,
        short="program",
        serves=lambda task: task.numeric,
        working="program",
        prompt=_for_a_program,
        left_out="Running the program. Do that only in a sandbox.",
        opens_at=None,
    ),
)
TECHNIQUES = {row.name: row for row in _ROWS}
"""In the order of the menus."""
