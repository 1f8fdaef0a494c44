"""Complexity-based prompting and consistency (Fu et al. 2023): prefer chains with more steps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from workbench._arguments import check_choice, check_count
from workbench.errors import SetupError
from workbench.evaluation.run import Run
from workbench.items import Item, cell_text, require_columns
from workbench.reasoning._self_consistency import SelfConsistent, vote
from workbench.selection._pool import distinct
from workbench.solvers import Answer, Solver

SEPARATORS = {"newline": "\n", "period": ". ", "semicolon": "; ", "step": "\n"}


def steps(chain: object) -> list[str]:
    """A chain's lines that are not blank or, if it is all on one line, its sentences.

    >>> steps("Half is 1.5 kg. Twice that is 3."), steps("One. Two.\\n\\nThree.")
    (['Half is 1.5 kg.', 'Twice that is 3.'], ['One. Two.', 'Three.'])
    """
    lines = [line.strip() for line in cell_text(chain).split("\n") if line.strip()]
    return (
        re.split(r"(?<=[.!?;])(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bMs\.) +", lines[0])
        if len(lines) == 1
        else lines
    )


def most_complex(pool: pd.DataFrame, k: int = 8) -> pd.DataFrame:
    """The `k` rows whose rationales have most steps or, without rationales, whose inputs have most words."""
    table = distinct(pool, k, "k")
    sizes = [len(steps(chain)) for chain in table.get("rationale", ())]
    if not any(sizes):
        sizes = [len(cell_text(text).split()) for text in table["input"]]
    return table.iloc[sorted(range(len(table)), key=lambda at: -sizes[at])[:k]]


@dataclass(frozen=True, eq=False)
class ComplexConsistent(SelfConsistent):
    k: int

    def decide(self, answers: Sequence[Answer], item: Item) -> Answer:
        readable = [at for at, answer in enumerate(answers) if answer.status == "ok"]
        if readable and all(answers[at].rationale is None for at in readable):
            raise SetupError("This solver gives no rationale to count. Use reasoning.chain_of_thought.")
        longest = set(sorted(readable, key=lambda at: -len(steps(answers[at].rationale)))[: self.k])
        return vote(answers, [at in longest for at in range(len(answers))])


def complexity_consistency(
    solver: Solver,
    n: int = 50,
    k: int = 40,
    *,
    temperature: float = 0.7,
    top_k: int | None = 40,
    seed: int = 0,
) -> ComplexConsistent:
    """Like `self_consistency`, but of the `n` chains only the `k` with most steps vote."""
    check_count("k", k)
    return ComplexConsistent(solver, n, temperature, top_k, seed, None, k)


def separate_steps(demos: pd.DataFrame, separator: str) -> pd.DataFrame:
    """`demos`, with their steps parted by a `newline`, `period`, `semicolon` or numbered `step`.

    >>> separate_steps(pd.DataFrame({"rationale": ["It is 1.5.\\nSo 3."]}), "semicolon").rationale[0]
    'It is 1.5; So 3.'
    """
    check_choice("separator", separator, SEPARATORS)
    require_columns(demos, "demonstrations", "rationale")

    def joined(chain: object) -> str:
        parts = steps(chain)
        if separator == "step":
            parts = [f"Step {number}: {part}" for number, part in enumerate(parts, 1)]
        elif separator != "newline":
            parts = [part.rstrip(".;") for part in parts[:-1]] + parts[-1:]
        return SEPARATORS[separator].join(parts)

    return demos.assign(rationale=[joined(chain) for chain in demos["rationale"]])


def by_steps(runs: Mapping[str, Run]) -> pd.DataFrame:
    """Each run's score by the steps that a question needs: its `gold_steps`, or those of its `rationale`."""
    columns: dict[str, pd.Series[float]] = {}
    for name, run in runs.items():
        table = run.table.dropna(subset="score")
        if "gold_steps" in table:
            needed = pd.to_numeric(table["gold_steps"]).tolist()
        elif "rationale" in table:
            needed = [len(steps(chain)) for chain in table["rationale"]]
        else:
            raise SetupError(f"The examples of {name!r} do not say how many steps they need. Add gold_steps.")
        scores = table["score"].groupby(pd.Index(needed, name="steps"))
        columns |= {"items": scores.size(), name: scores.mean()}
    return pd.DataFrame(columns)
