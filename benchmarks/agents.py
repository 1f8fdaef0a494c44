"""ReAct against its baselines, for docs/results.md:

python -m benchmarks.agents [hotpotqa_3b] [hotpotqa] [claims] [household] [shop]

The first part runs on SmolLM3-3B, and the others on SmolLM2-1.7B. Replies are cached, so a second start
resumes. Prompts are raw text, as in the paper.
"""

from collections import Counter
from dataclasses import replace
from functools import partial

import workbench as wb
from benchmarks.running import against, exact, main, report, run_all, scores
from benchmarks.tables import accuracy
from benchmarks.workloads import LARGE, LARGER
from workbench import agents

STEPS = 4
"""The paper has 7. Each question needs two pages."""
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
    """Columns of how many items did not finish by themselves, by reason."""
    counts = [Counter(map(agents.ending, run.answers)) for run in runs.values()]
    return {
        title: [str(sum(each[reason] for reason in reasons)) for each in counts]
        for title, reasons in ENDINGS.items()
    }


def hotpotqa(model, items=40):
    task = raw(agents.questions(wb.load_documents("hotpotqa")))
    solvers = {
        "Plain answer": agents.standard(model, task),
        "ReAct": agents.react(model, task, max_steps=STEPS),
    }
    runs = run_all(solvers.items(), wb.load_dataset("hotpotqa").sample(items, random_state=0), "f1", items)
    answered = {"Answered": [str(sum(one.status == "ok" for one in run.answers)) for run in runs.values()]}
    yield report(runs, "F1", exact(runs) | answered | endings(runs))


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
    "hotpotqa_3b": lambda _: hotpotqa(wb.LocalModel(LARGER, memory_gb=3)),
    "hotpotqa": hotpotqa,
    "claims": claims,
    "household": partial(play, agents.household),
    "shop": partial(play, agents.shop),
}

if __name__ == "__main__":
    main(__doc__, PARTS, wb.LocalModel(LARGE, memory_gb=6))
