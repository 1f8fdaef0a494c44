"""Ways to choose and order 4 examples, against random ones, for docs/results.md:

python -m benchmarks.choosing [trec] [sst2] [banking77]

Replies are cached, so a second start resumes. No method sees a test item's label.
"""

import sys

import workbench as wb
from benchmarks.tables import accuracy, table
from benchmarks.tasks import SEEDS, TASKS
from workbench import selection

K = 4
TO_LABEL = 100
QUIET = {"progress": False}


def untrained(task):
    pool = task.train
    yield "Random", [task.scores(selection.at_random(pool, K, seed)) for seed in SEEDS]
    yield "Label-balanced random", [task.scores(selection.balanced(pool, K, seed)) for seed in SEEDS]
    yield "Clusters", [task.scores(selection.clusters(pool, K, seed)) for seed in SEEDS]
    yield "Nearest", [task.scores(selection.nearest(pool, K))]
    yield "MMR", [task.scores(selection.mmr(pool, K))]
    fast = selection.vote_k(pool, TO_LABEL)
    yield "Nearest of 100 by fast vote-k", [task.scores(selection.nearest(fast, K))]
    drawn = pool.sample(TO_LABEL, random_state=0)
    yield "Nearest of 100 at random", [task.scores(selection.nearest(drawn, K))]


def calibrated(task):
    runs = [task.scores(selection.at_random(task.train, K, seed), calibrate=True) for seed in SEEDS]
    yield "Random, calibrated", runs
    yield "Nearest, calibrated", [task.scores(selection.nearest(task.train, K), calibrate=True)]


def ordered(task):
    runs = []
    for seed in SEEDS:
        demos = selection.at_random(task.train, K, seed)("")
        probes = selection.probe_set(task.solver(), demos, per_order=1, seed=seed)
        best = selection.rank_orders(task.solver(), demos, "global", probes=probes, **QUIET).order[0]
        runs.append(task.scores(demos.iloc[list(best)]))
    yield "Random, ordered by GlobalE", runs


def active(task):
    runs = []
    for seed in SEEDS:
        solver = task.solver(selection.at_random(task.train, K, seed))
        questions = task.train.sample(100, random_state=seed)
        chosen = selection.active_prompt(questions, K, solver, measure="entropy", seed=seed, **QUIET)
        runs.append(task.scores(chosen))
    yield "Active-Prompt", runs


def epr(task):
    solver = task.solver()
    scores = selection.score_candidates(
        task.train, solver.model, solver.prompt, pairs=100, candidates=15, **QUIET
    )
    yield "EPR", [task.scores(selection.epr(task.train, selection.train_epr(task.train, scores), K))]


def q_learning(task):
    solver, validation = task.solver(), task.train.sample(40, random_state=0)
    episodes = selection.play_episodes(task.train, solver, validation, episodes=20, candidates=12, **QUIET)
    policies = [selection.train_policy(episodes, seed=seed) for seed in SEEDS]
    chosen = [
        policy.choose(task.train, solver, candidates=30, seed=seed) for seed, policy in enumerate(policies)
    ]
    print(f"  Q-learning chose {[len(demos) for demos in chosen]} examples", file=sys.stderr)
    yield "Q-learning", [task.scores(demos) for demos in chosen]


def copied(task):
    """The accuracy of giving each item its nearest example's label, with no language model."""
    nearest = selection.nearest(task.train, 1)
    run = wb.evaluate(lambda item: nearest(item).target.item(), task.test, "label", **QUIET).whole()
    return accuracy(run.table.score.to_numpy())


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        task, methods = TASKS[name], {}
        more = (calibrated, ordered, active, epr, q_learning) if name == "trec" else ()
        for group in (untrained, *more):
            for method, runs in group(task):
                methods[method] = runs
                print(f"{name}: {method} is done", file=sys.stderr, flush=True)
        print(f"### {task.title}\n\n{table(methods)}\n")
        print(f"The nearest example's label alone scores {copied(task)}.\n", flush=True)
