"""`tune`: split the rows, search on two parts, and test the winner once on the third."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from workbench._arguments import check, check_embedder
from workbench._progress import Progress, reporting
from workbench.datasets.provenance import under_own_name
from workbench.errors import SetupError
from workbench.evaluation import Run, metrics, units
from workbench.evaluation.evaluate import checked_examples
from workbench.evaluation.judge import RUBRIC
from workbench.evaluation.trials import until_stopped
from workbench.items import cell_text, rows_of, with_input
from workbench.models import LocalEmbedder
from workbench.models.base import Model
from workbench.models.embeddings import Embed, embed
from workbench.prompts import Prompt
from workbench.search._allowance import Allowance
from workbench.search._looks import about_look, count_look, judged
from workbench.search._marking import Marker
from workbench.search._proposals import unseen
from workbench.search._reflect import checked_teacher, needs_targets
from workbench.search._rewriting import Rewrite
from workbench.search._splitting import Split, has_targets, split, unlearned, without
from workbench.selection._space import load_faiss
from workbench.solvers import Solver, classify
from workbench.tuning import final
from workbench.tuning.adapters import label_words
from workbench.tuning.candidates import Space
from workbench.tuning.contest import Contest
from workbench.tuning.finalist import Finalist
from workbench.tuning.result import Tuned
from workbench.tuning.search import Search
from workbench.tuning.start import Start, start_of


def tune(
    model: Model | Sequence[Model] | Solver,
    examples: pd.DataFrame,
    max_calls: int | None = None,
    *,
    prompt: Prompt | str | None = None,
    teacher: Model | None = None,
    task: str | None = None,
    labels: Iterable[object] | None = None,
    schema: object = None,
    instructions: str | Sequence[str] = (),
    words: Mapping[str, str] | None = None,
    metric: metrics.Choice | None = None,
    margin: float = 0.02,
    fixed: bool = False,
    embedder: Embed | Literal[False] | None = None,
    max_tokens: int = 256,
    max_total_tokens: int | None = None,
    max_usd: float | None = None,
    seed: int = 0,
    progress: bool | Progress = True,
    on_board: Callable[[pd.DataFrame], None] | None = None,
    on_rewrite: Callable[[Sequence[Rewrite]], None] | None = None,
) -> Tuned:
    """Find the technique that suits `examples` best, and test it against `prompt` on rows held out.

    `model` may be a list of models, the cheapest first, or a solver to start from, such as a reader or an
    agent. A `teacher` reads failures and rewrites the prompt. Your `instructions` and label `words`, as
    `{label: word}`, are tried too. `task` names a row of `tuning.TASKS`, such as `label` or `number`. It, the
    `labels` and the `schema` are worked out from the targets unless you give them. `metric` is as for
    `evaluate`, with higher scores better: with a judge or checks, rows need no target.

    The caps `max_calls`, `max_total_tokens` and `max_usd` cover the search, the teacher, any judge and the
    test. With none, it makes up to 1,000 calls. `max_tokens` is for one reply.
    The result's `cheapest` is within `margin` of the winner. `fixed` keeps to prompts that are the same for
    every item, with no classifier, and `embedder=False` does without embeddings. `seed` decides the split.
    Stop returns the leader so far, untested. Running again resumes from the cache.
    `on_board` gets the leaderboard after each step, and `on_rewrite` the teacher's rewrites so far.
    """
    check("margin", margin, isinstance(margin, Real) and margin >= 0, "0 or more, such as 0.02")
    checked_teacher(teacher)
    own = [instructions] if isinstance(instructions, str) else instructions
    are_texts = isinstance(own, Iterable) and all(isinstance(text, str) for text in own)
    check("instructions", instructions, are_texts, "a list of texts")
    start = start_of(model, examples, prompt, task, labels, schema, metric is not None)
    start = start if callable(model) else start.edit(seed=seed, max_tokens=max_tokens)
    yours, first = start.settings, start.models[0]
    examples = under_own_name(with_input(examples, "examples"), yours.prompt.names)
    allowance = Allowance(max_calls, max_total_tokens, max_usd)
    metric = yours.kind.scorer(teacher or first, RUBRIC) if metric is None else metric
    if words:
        label_words(classify(first, yours.prompt, yours.labels), words)
    rows = unlearned(model, yours.kind.scorable(examples))
    if start.demos is not None and not yours.per_item:
        rows = without(rows, start.demos)  # its own examples cannot test it
    checked_examples(start.solver or yours.edit(shots=0).build(first, rows, start.embedder), rows, metric)
    parts = split(rows, yours.prompt, allowance.calls, seed, needs_targets(metric, rows))
    start = start.apart_from(parts.test)
    leaks = units.leak_notes(examples, units.columns_named(examples, yours.prompt))
    for note in leaks:
        warnings.warn(note, stacklevel=2)
    notes = [_about(start, task is None and labels is None and has_targets(rows)), *leaks, *parts.notes]
    if yours.embeds and callable(embedder) and embedder is not start.embedder:
        raise SetupError("This solver has its own embedder. Leave out embedder=, or build it with that one.")
    used = embedder or start.embedder
    vectors = None if embedder is False else _embedded(parts, used, notes, start)
    space = Space(start, parts.train, vectors is not None, fixed, allowance.calls, dict(words or {}))
    for text in unseen(own, [yours.prompt.instruction]):
        space.add_wording(yours.prompt.edit(instruction=text), "instruction")
    if not (start.solver or yours.reading):  # those fill in fields of their own
        for text in (yours.prompt.instruction, *own):
            yours.prompt.edit(instruction=text).render(rows_of(parts.search.head(1))[0])
    runs: dict[str, Run] = {}

    with allowance.enforced(), reporting(progress, allowance.calls or 100, "call") as report:
        contest = Contest(space, Marker(metric, allowance, report), vectors or used, on_board)
        search = Search(contest, parts, teacher, on_rewrite)
        with until_stopped() as ending:
            search.run()
            runs = final.final_runs(contest, [contest.leader, final.cheapest(contest, margin)], parts.test)
        if not contest.race.scores:
            ending.raise_if_stopped()
        board, thrifty = contest.board(over=ending.cause is None), final.cheapest(contest, margin)
    if search.untried:
        notes.append(f"Candidates that the budget left untried: {len(search.untried):,}.")
    if dropped := contest.race.dropped:
        notes.append(f"Rows left out of the search because a call failed: {len(dropped):,}. {dropped[0]}")
    look = count_look(runs) if runs else 1
    make = partial(Finalist.of, contest, more=parts.test if runs else None, embedder=used)
    return Tuned(
        {standing.name: partial(make, standing) for standing in contest.shown()},
        board,
        runs,
        judged(runs, contest.leader.name, look) if runs else {},
        space.name(space.yours),
        thrifty.name,
        parts,
        allowance.meter.cost,
        tuple(search.rewrites),
        (*about_look(look), *contest.cautions),
        (*notes, *contest.notes),
        ending.reason,
    )


def _about(start: Start, guessed: bool) -> str:
    settings = start.settings
    among = f" (one of {len(settings.labels):,})" if settings.labels else ""
    guess = " That is a guess from the targets, which task= overrides." if guessed else ""
    only = " Only the wording of this solver's prompt is varied." if start.solver else ""
    return f"Task: {settings.kind.title}{among}.{guess}{only}"


def _embedded(parts: Split, embedder: Embed | None, notes: list[str], start: Start) -> Embed | None:
    """An embedder that has every input ready, or None if the default one cannot be had or is of no use."""
    check_embedder(embedder)
    if start.solver:
        return None
    texts = list({cell_text(text): None for part in (parts.train, parts.test) for text in part["input"]})
    real = embedder or LocalEmbedder()
    try:
        load_faiss()
        made = np.asarray(real(texts))
    except SetupError as error:
        if embedder is not None:
            raise
        notes.append(f"Nothing that needs embeddings was tried. {error}")
        return None
    embed(lambda _: made, texts)  # which checks their shape
    if start.settings.reading or start.demos is not None:  # those have other texts to embed too
        return real
    known = dict(zip(texts, made, strict=True))
    return lambda asked: np.array([known[text] for text in asked])
