"""`tune`: split the rows, search on one part, and test the winner once on another."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from workbench._arguments import check_choice, check_embedder
from workbench._progress import Progress, reporting
from workbench.datasets.provenance import under_own_name
from workbench.datasets.readers.cells import as_typed
from workbench.errors import BudgetSpent, SetupError
from workbench.evaluation import Run, metrics, units
from workbench.evaluation.evaluate import checked_examples
from workbench.evaluation.judge import RUBRIC
from workbench.evaluation.trials import checked_rows, until_stopped
from workbench.items import cell_text, rows_of, with_input
from workbench.models import LocalEmbedder
from workbench.models.base import Model
from workbench.models.embeddings import Embed, embed
from workbench.prompts import Prompt
from workbench.search._proposals import unseen
from workbench.selection._space import load_faiss
from workbench.solvers import Solver, classify
from workbench.solvers.base import checked_prompt
from workbench.solvers.labels import checked_labels, described
from workbench.tuning import final
from workbench.tuning.adapters import label_words
from workbench.tuning.allowance import TEST_SHARE, Allowance
from workbench.tuning.candidates import SHOTS, Space, offered
from workbench.tuning.recipe import Recipe
from workbench.tuning.result import Tuned
from workbench.tuning.search import Contest
from workbench.tuning.settings import Settings, choices
from workbench.tuning.splitting import Split, labelled, split
from workbench.tuning.targets import options_column, schema_text
from workbench.tuning.tasks import TASKS, guess_task
from workbench.tuning.techniques import DIRECT


def starting_point(
    model: Model,
    examples: pd.DataFrame,
    prompt: Prompt | str | None = None,
    task: str | None = None,
    labels: Iterable[object] | None = None,
    schema: object = None,
) -> Settings:
    """The user's prompt with no shots. Whatever is not given is worked out from the targets."""
    checked_prompt(model, Prompt(), None)
    targets = [metrics.label_text(as_typed(target)) for target in labelled(examples)["target"]]
    options = options_column(examples) if labels is None else ""
    if task is None:
        task = guess_task(
            targets, labels=labels is not None, schema=schema is not None, options=bool(options)
        ).name
    check_choice("task", task, TASKS)
    kind = TASKS[task]
    names: Sequence[str] = ()
    if kind.labels:
        names = checked_labels(kind.labels(targets) if labels is None else labels, "tune", 1 + kind.picks)
        known = set(map(metrics.label_key, names))
        if strays := [label for label in kind.labels(targets) if metrics.label_key(label) not in known]:
            raise SetupError(
                f"The target {min(strays)!r:.60} is not among the labels. Add it, or correct it."
            )
    if prompt is None:
        prompt = kind.starting_prompt(names, targets, "context" in examples)
    prompt = checked_prompt(model, prompt, None)
    method = "chain" if "{rationale}" in prompt.template else DIRECT
    shape = "" if not kind.schema else kind.schema(targets) if schema is None else schema_text(schema)
    parts = {"schema": shape, "options": options * kind.options}
    return Settings(kind.name, described(prompt, labels), tuple(names), reasoning=method).edit(**parts)


def tune(
    model: Model,
    examples: pd.DataFrame,
    max_calls: int | None = None,
    *,
    prompt: Prompt | str | None = None,
    task: str | None = None,
    labels: Iterable[object] | None = None,
    schema: object = None,
    instructions: str | Sequence[str] = (),
    words: Mapping[str, str] | None = None,
    metric: str | metrics.Metric | None = None,
    fixed: bool = False,
    embedder: Embed | Literal[False] | None = None,
    max_tokens: int = 256,
    max_total_tokens: int | None = None,
    max_usd: float | None = None,
    seed: int = 0,
    progress: bool | Progress = True,
    on_board: Callable[[pd.DataFrame], None] | None = None,
) -> Tuned:
    """Find the technique that suits `examples` best, and test it against `prompt` on rows held out.

    The caps cover the search and the test, and with none it makes up to 1,000 calls. `task` names a row
    of `tuning.TASKS`, such as `label` or `number`. Your `instructions` and label `words` are tried too.
    For extraction, the `schema` is drafted from the targets unless you give one.
    `fixed` keeps to prompts that are the same for every item, and `embedder=False` does without embeddings.
    Stop returns the leader so far, untested. Running again resumes from the cache.
    """
    yours = starting_point(model, examples, prompt, task, labels, schema).edit(
        seed=seed, max_tokens=max_tokens
    )
    examples = under_own_name(with_input(examples, "examples"), yours.prompt.names)
    allowance = Allowance(max_calls, max_total_tokens, max_usd, model.cache)
    metric = yours.kind.scorer(model, RUBRIC) if metric is None else metric
    if words:
        label_words(classify(model, yours.prompt, yours.labels), words)
    parts = split(yours.kind.scorable(examples), yours.prompt, allowance.calls, seed)
    for part in (parts.search, parts.test):
        yours.prompt.render(checked_rows(part, "examples", metric)[0][0])
    checked_examples(yours.build(model, parts.pool), examples, None)
    leaks = units.leak_notes(examples, units.columns_named(examples, yours.prompt))
    for note in leaks:
        warnings.warn(note, stacklevel=2)
    notes = [_about(yours, task is None and labels is None), *leaks, *parts.notes]
    vectors = None if embedder is False else _embedded(parts, embedder, notes)
    own = unseen(
        [instructions] if isinstance(instructions, str) else instructions, [yours.prompt.instruction]
    )
    for text in own:
        yours.prompt.edit(instruction=text).render(rows_of(parts.search.head(1))[0])
    runs: dict[str, Run] = {}

    with allowance.enforced(), reporting(progress, allowance.calls or 100, "call") as report:
        menu = offered(choices(model, parts.pool, yours.task), yours.prompt, vectors is not None, fixed)
        space = Space(yours, prompt is None, menu, parts.pool, dict(words or {}), own, allowance.calls)

        def on_call() -> None:
            cap = allowance.calls
            report(
                *((allowance.meter.cost.calls, cap) if cap else (min(100, int(100 * allowance.spent())), 100))
            )

        contest = Contest(
            model, space, parts.search, metric, allowance, vectors, len(parts.test), on_board, on_call
        )
        with until_stopped() as ending:
            try:
                with allowance.enforced(1 - TEST_SHARE):
                    contest.run()
            except BudgetSpent:  # an estimate was low, and the test's share is still whole
                if not contest.race.scores:
                    raise
            solvers, priced = _finalists(contest, vectors)
            runs = final.final_runs(contest, solvers, priced, parts.test)
    if not contest.race.scores:
        ending.raise_if_stopped()
    if contest.skipped:
        notes.append(f"Candidates that the budget left untried: {len(contest.skipped):,}.")
    if dropped := contest.race.dropped:
        notes.append(f"Rows left out of the search because a call failed: {len(dropped):,}. {dropped[0]}")
    winner = contest.leader
    chosen, pool = contest.ready(contest.entered[winner])
    tuned = Tuned(
        Recipe.of(chosen, model, pool, embedder or None),
        contest.board(over=ending.cause is None),
        runs,
        final.against_baselines(runs, winner) if runs else {},
        space.name(yours),
        parts,
        allowance.meter.cost,
        (*notes, *contest.notes),
        ending.reason,
    )
    return tuned.signed()


def _finalists(contest: Contest, vectors: Embed | None) -> tuple[dict[str, Solver], list[Settings]]:
    """The baselines and the winner by name, and the settings of those that call the model."""
    model, space, winner = contest.model, contest.space, contest.entered[contest.leader]
    random = space.direct.edit(shots=SHOTS)
    solvers: dict[str, Solver] = {
        space.name(space.yours): space.yours.build(model, space.pool),
        final.RANDOM: final.random_prompts(random, model, space.pool),
    }
    if (
        winner.kind.picks
        and winner.labels
        and vectors
        and (alone := final.embeddings_alone(space.pool, vectors))
    ):
        solvers[final.EMBEDDINGS] = alone
    ready, pool = contest.ready(winner)
    solvers[contest.leader] = Recipe.of(ready, model, pool, vectors).solver
    return solvers, [random, *dict.fromkeys([space.yours, winner])]


def _about(settings: Settings, guessed: bool) -> str:
    among = f" (one of {len(settings.labels):,})" if settings.labels else ""
    guess = " That is a guess from the targets, which task= overrides." if guessed else ""
    return f"Task: {settings.kind.title}{among}.{guess}"


def _embedded(parts: Split, embedder: Embed | None, notes: list[str]) -> Embed | None:
    """An embedder that has every input ready, or None if the default one cannot be had."""
    check_embedder(embedder)
    texts = list(
        {cell_text(text): None for part in (parts.pool, parts.search, parts.test) for text in part["input"]}
    )
    try:
        load_faiss()
        made = np.asarray((embedder or LocalEmbedder())(texts))
    except SetupError as error:
        if embedder is not None:
            raise
        notes.append(f"Nothing that needs embeddings was tried. {error}")
        return None
    embed(lambda _: made, texts)  # which checks their shape
    known = dict(zip(texts, made, strict=True))
    return lambda asked: np.array([known[text] for text in asked])
