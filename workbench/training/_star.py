"""STaR (Zelikman et al. 2022): a model learns from those of its own chains that reach the right answer.

Departures from the paper: a record leaves out the demonstrations, which makes training several times
cheaper. So the trained model is asked without them too: it has never trained with them in view, and they
undo what it learnt. A rationalised chain is dropped if it speaks of its hint, or if its sums do not lead to
its answer.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real

import pandas as pd

from workbench._arguments import check_count
from workbench._progress import Progress, each
from workbench.demos import demonstrations
from workbench.errors import SetupError
from workbench.evaluation import evaluate, metrics
from workbench.evaluation.trials import checked_rows, score_of
from workbench.fields import fill
from workbench.items import Item, Row, as_item, cell_text, require_columns, rows_of
from workbench.prompts import continued
from workbench.reasoning._cot import Reasoner
from workbench.reasoning._self_consistency import Verifier, groups, self_consistency, spelt
from workbench.solvers.base import Answer
from workbench.solvers.sampling import answer_key
from workbench.training._working import leads_to
from workbench.training.core.holding_out import hold_out
from workbench.training.core.records import Record
from workbench.training.core.rounds import (
    KEPT,
    Learned,
    Trainer,
    check_trainer,
    learning,
    outcome,
    train,
    yielded,
)
from workbench.training.core.trainer import fine_tune

HINT = "(Hint: the answer is {target}.)"
RATIONALISED = f"{KEPT} after a hint"
UNSOUND = "with sums that miss the hint"
GROWTH = 1.2
ADVICE = "A model must solve some to start. Use easier questions, better demonstrations or a larger model."


def star(
    chain: Reasoner,
    examples: pd.DataFrame,
    *,
    rounds: int = 3,
    metric: str | metrics.Metric = "number",
    hint: str | None = HINT,
    votes: int | None = None,
    verifier: Verifier | None = None,
    validation: pd.DataFrame | None = None,
    steps: int | None = None,
    trainer: Trainer = fine_tune,
    progress: bool | Progress = True,
) -> Learned:
    """Train the model of `chain`, a `reasoning.chain_of_thought`, on its own right chains for `examples`.

    A failure is tried again with `hint` after its question, unless that is None. With `votes`, the majority
    of that many samples stands in for the target. A chain must also pass `verifier(answer, item)`, if given.
    The rounds end once the score on the `validation` rows stops rising, and the result is the best of them,
    which may be the untrained model. Without those rows, a fifth of the examples is held out. `steps` is the
    first round's number of training steps, which then grows by a fifth each round.
    """
    if not isinstance(chain, Reasoner):
        raise SetupError(f"{chain!r:.60} writes no chains. Pass reasoning.chain_of_thought(model, demos).")
    check_trainer(trainer, chain.model)
    for name, count, least in (("rounds", rounds, 1), ("votes", votes, 2), ("steps", steps, 1)):
        if count is not None or name == "rounds":
            check_count(name, count, least)
    rows, judge = _checked(chain, examples, metric, hint, votes)
    given = None if validation is None else checked_rows(validation, "validation rows", metric)[0]
    rows, held = hold_out(rows, given)

    def attempt(solver: Reasoner, row: Row) -> Row:
        if votes:
            return _voted(solver, row, judge, votes, verifier)
        tried = _tried(solver, row, judge, verifier)
        if hint is None or tried["outcome"] == KEPT:
            return tried
        return _rationalised(replace(chain, model=solver.model), row, judge, verifier, hint) or tried

    def levels_off() -> bool:
        score = (
            evaluate(learned.rounds[-1].solver, pd.DataFrame(held), judge, progress=progress).whole().score
        )
        learned.rounds[-1] = replace(learned.rounds[-1], score=score)
        return any(score <= (before.score or 0.0) for before in learned.rounds[:-1])

    with learning(chain, progress) as learned:
        if votes and given is None:
            held = _labelled_by_vote(chain, held, votes, progress)
        levels_off()
        asked = chain
        for number in range(rounds):
            tried = each(partial(attempt, replace(asked, model=learned.rounds[-1].model)), rows, progress)
            if not yielded(learned, tried, ADVICE):
                break
            kept = [
                (row, one) for row, one in zip(rows, tried, strict=True) if one["outcome"].startswith(KEPT)
            ]
            records = [_record(chain, row, one["rationale"], one["answer"]) for row, one in kept]
            asked = _bare(chain, [one["answer"] for _, one in kept])
            train(
                learned, trainer, records, asked, **{"steps": round(steps * GROWTH**number)} if steps else {}
            )
            if levels_off():
                learned.stopped = f"The held-out score did not rise in round {number + 1}."
                break
    return learned


def _checked(
    chain: Reasoner,
    examples: pd.DataFrame,
    metric: str | metrics.Metric,
    hint: str | None,
    votes: int | None,
) -> tuple[list[Row], metrics.Metric]:
    require_columns(examples, "examples", "input")
    if votes:
        rows, judge = rows_of(examples), metrics.resolve(metric)[1]
        if not rows:
            raise SetupError("The table of examples is empty. Check the filter or file that made it.")
    elif "target" not in examples:
        raise SetupError(
            "The examples have no target column. Add one, or pass votes=5 to label them by vote."
        )
    else:
        rows, judge = checked_rows(examples, "examples", metric)
        if hint is not None and ("{target}" not in str(hint) or "input" not in chain.prompt.fields):
            raise SetupError(
                f"The hint {hint!r:.60} must hold {{target}}, and follows the prompt's {{input}}. "
                f"Write one like {HINT!r}, or pass hint=None."
            )
        fill(hint or "", rows[0])
    return rows, judge


def _described(row: Row, answer: Answer, verdict: str, verifier: Verifier | None) -> Row:
    if verdict == KEPT and not (answer.rationale or "").strip():
        verdict = "without reasoning"
    if verdict == KEPT and verifier is not None and not verifier(answer, as_item(row)):
        verdict = "rejected by the verifier"
    said = {"rationale": answer.rationale or "", "answer": spelt(answer) if answer.status == "ok" else ""}
    return {"input": row["input"], "target": cell_text(row.get("target")), **said, "outcome": verdict}


def _tried(solver: Reasoner, row: Row, metric: metrics.Metric, verifier: Verifier | None) -> Row:
    answer = solver(row)
    return _described(row, answer, outcome(answer, row, metric), verifier)


def _rationalised(
    solver: Reasoner, row: Row, metric: metrics.Metric, verifier: Verifier | None, hint: str
) -> Row | None:
    """A right chain that was written with the answer in view, as the demonstrations' are too."""

    def hinted(one: Item) -> Row:
        return {**one, "input": f"{one['input']} {fill(hint, one)}"}

    demos = pd.DataFrame([hinted(demo) for demo in demonstrations(solver.demos, as_item(row))])
    answer = replace(solver, demos=None if demos.empty else demos)(hinted(row))
    tried = _described(row, answer, outcome(answer, row, metric), verifier)
    chain = tried["rationale"].casefold()
    told = fill(hint, row).strip("(). ").casefold() in chain or re.search(r"\bhint", chain)
    if tried["outcome"] != KEPT or told:
        return None
    if isinstance(answer.value, Real) and not leads_to(float(answer.value), chain, _asked(solver, row)):
        return tried | {"outcome": UNSOUND}
    return tried | {"outcome": RATIONALISED}


def _asked(solver: Reasoner, row: Row) -> str:
    return " ".join(cell_text(row.get(field)) for field in solver.prompt.fields)


def _labelled_by_vote(solver: Reasoner, rows: list[Row], votes: int, progress: bool | Progress) -> list[Row]:
    """Held-out rows with the untrained model's commonest answers for targets, since votes take no others."""
    answers = zip(rows, each(self_consistency(solver, votes), rows, progress), strict=True)
    labelled = [row | {"target": spelt(answer)} for row, answer in answers if answer.status == "ok"]
    if not labelled:
        raise SetupError(f"The model answered none of the {len(rows):,} held-out examples. {ADVICE}")
    return labelled


def _voted(solver: Reasoner, row: Row, metric: metrics.Metric, votes: int, verifier: Verifier | None) -> Row:
    """A chain for the answer that most samples agree on. A target only says whether they were right."""
    answers: Sequence[Answer] = self_consistency(solver, votes).samples(row)
    most = max(groups(answers), key=len, default=[])
    verdict = KEPT if 2 * len(most) > votes else "without a majority"
    chains = [_described(row, answers[at], verdict, verifier) for at in most or [0]]
    tried = next((one for one in chains if one["outcome"] == KEPT), chains[0])
    known = bool(most and tried["target"].strip())
    right = score_of(answers[most[0]], row, metric) >= 1 if known else None
    return tried | {"agreement": len(most) / votes, "right": right}


def _bare(chain: Reasoner, answers: Sequence[str]) -> Reasoner:
    """`chain` as the records have it. With no demonstrations to show that answers are words, `parse` must."""
    numbers = all(isinstance(answer_key(Answer(answer)), float) for answer in answers)
    return replace(chain, demos=None, parse=chain.parse or (None if numbers else str))


def _record(chain: Reasoner, row: Row, rationale: str, answer: str) -> Record:
    prompt, item = chain.prompt, as_item(row)
    asked = prompt.render(item, (), prompt.form(chain.model))
    gap = " " if chain.trigger else prompt.gap if isinstance(asked, str) else ""
    reply = prompt.reply(item | {"rationale": rationale, "target": answer})
    end = prompt.separator if isinstance(asked, str) else ""
    return Record(continued(asked, chain.trigger, prompt.gap), gap + reply + end)
