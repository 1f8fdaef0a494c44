"""ReAct, its baselines and its back-offs, for docs/results.md:

python -m benchmarks.agents [hotpotqa] [claims] [household] [shop]

Replies are cached, so a second start resumes, and the back-offs make no new call. Prompts are raw text,
as in the paper.
"""

from collections import Counter
from dataclasses import replace
from functools import partial

import workbench as wb
from benchmarks.running import against, exact, main, report, run_all, scores
from benchmarks.tables import accuracy
from benchmarks.workloads import LARGE
from workbench import agents

CHAINS = 5
"""The paper's CoT-SC has 21."""
TOKENS = 64
WORKERS = 10
ENDINGS = {
    "Parse failures": ("unparsed",),
    "Loops": ("loop",),
    "Out of steps or tokens": ("step limit", "context", "truncated"),
}


def raw(task):
    return task.edit(prompt=task.prompt.edit(format="raw"))


def endings(runs):
    """Columns of how many items ended without an answer, by reason."""
    counts = [
        Counter(agents.ending(answer) for answer in run.answers if answer.status != "ok")
        for run in runs.values()
    ]
    return {
        title: [str(sum(each[reason] for reason in reasons)) for each in counts]
        for title, reasons in ENDINGS.items()
    }


def hotpotqa(model, items=40):
    task = raw(agents.questions(wb.load_documents("hotpotqa")))
    react, voter = agents.react(model, task, max_tokens=TOKENS), agents.cot_sc(model, task, CHAINS)
    solvers = {
        "Standard": agents.standard(model, task),
        "CoT": agents.cot(model, task),
        "CoT-SC": voter,
        "Act": agents.act(model, task, max_tokens=TOKENS),
        "ReAct": react,
        "ReAct, then CoT-SC": agents.react_then_cot_sc(react, voter),
        "CoT-SC, then ReAct": agents.cot_sc_then_react(voter, react),
    }
    runs = run_all(solvers.items(), wb.load_dataset("hotpotqa").sample(items, random_state=0), "f1", WORKERS)
    yield report(runs, "F1", exact(runs) | endings(runs))
    yield against(runs, "Act", "F1")


def claims(model, items=42):
    task = raw(agents.claims(wb.load_documents("atlas")))
    solvers = {
        "CoT": agents.cot(model, task),
        "Act": agents.act(model, task, max_tokens=TOKENS),
        "ReAct": agents.react(model, task, max_tokens=TOKENS),
    }
    runs = run_all(solvers.items(), wb.load_dataset("atlas_claims").head(items), "label", WORKERS)
    yield report(runs, "Accuracy, %", endings(runs))
    yield against(runs, "Act", "Accuracy, %")


def play(make, model, items=10):
    game = raw(make())
    react = agents.react(model, game, max_tokens=TOKENS)
    solvers = {
        "Act": agents.act(model, game, max_tokens=TOKENS),
        "ReAct": react,
        "ReAct, actions chosen by score": replace(react, choose=True),
    }
    # Tasks of one kind share their demonstrations, so they run together.
    tasks = game.examples(items).sort_values("seed", key=lambda seeds: seeds.astype(int) % 5, kind="stable")
    runs = run_all(solvers.items(), tasks, agents.reward, WORKERS)
    won = {"Won, %": [accuracy(scores(run.rescore("exact"))) for run in runs.values()]}
    yield report(runs, "Reward, %", won | endings(runs))


PARTS = {
    "hotpotqa": hotpotqa,
    "claims": claims,
    "household": partial(play, agents.household),
    "shop": partial(play, agents.shop),
}

if __name__ == "__main__":
    main(__doc__, PARTS, wb.LocalModel(LARGE, memory_gb=6))
