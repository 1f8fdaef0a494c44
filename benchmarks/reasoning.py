"""Direct answers against chains of thought, for docs/results.md:

python -m benchmarks.reasoning [multiarith] [variants] [gsm8k]

`variants` is MultiArith again, with every other method too.
Replies are cached, so a second start resumes. No method sees a test item's answer.
"""

import sys
from dataclasses import replace

import workbench as wb
from benchmarks.tables import table
from benchmarks.workloads import LARGE, SMALL
from workbench import reasoning, selection

SHOTS, VOTES, PROMPTS = 4, 5, 3
DIRECT, CHAIN = "Direct", "Few-shot chain of thought"
QUIET = {"progress": False}
SETUPS = {  # the data set, the model and the number of items
    "multiarith": ("multiarith", SMALL, 100),
    "variants": ("multiarith", SMALL, 100),
    "gsm8k": ("gsm8k", LARGE, 50),
}


def basics(model, demos):
    yield DIRECT, wb.answer(model, "Question: {input}\nAnswer: {target}", demos, max_tokens=32)
    yield CHAIN, (chain := reasoning.chain_of_thought(model, demos))
    yield f"Self-consistency, {VOTES} samples", reasoning.self_consistency(chain, VOTES)


def variants(model, demos, worked, others):
    """`worked` has rationales. `others` are questions like the test's, with answers alone."""
    zero, chain = reasoning.chain_of_thought(model), reasoning.chain_of_thought(model, demos)
    yield "Zero-shot, step by step", zero
    yield "Zero-shot, APE's trigger", replace(zero, trigger=reasoning.WORK_IT_OUT)
    yield "Most complex examples", replace(chain, demos=reasoning.most_complex(worked, SHOTS))
    yield f"Complexity consistency, 3 of {VOTES}", reasoning.complexity_consistency(chain, VOTES, 3)
    for separator in ("period", "semicolon", "step"):
        yield f"Separator: {separator}", replace(chain, demos=reasoning.separate_steps(demos, separator))
    short = "Q: {input}\nA: {rationale}\nThe answer is {target}."
    yield "`Q:` for `Question:`", reasoning.chain_of_thought(model, demos, prompt=short)
    explained = reasoning.explanations(model, demos, "Question: {input}\nAnswer: ", max_tokens=256)
    yield "Predict, then explain", explained["predict, then explain"]
    yield "Auto-CoT", reasoning.auto_cot(zero, others, SHOTS, **QUIET).solver
    sizes = {"questions": 40, "validation": 40, "prompts": 5, "batch": 5, "epochs": 1}
    yield (
        "Automate-CoT",
        reasoning.automate_cot(chain, others, SHOTS, metric="number", **sizes, **QUIET).solver,
    )
    yield f"Self-consistency, {PROMPTS} samples", reasoning.self_consistency(chain, PROMPTS)
    yield f"Shuffled orders, {PROMPTS} votes", reasoning.shuffled_orders(chain, PROMPTS)
    rewritten = reasoning.rewritten_rationales(chain, PROMPTS, metric="number", **QUIET)
    yield f"Rewritten rationales, {PROMPTS} votes", rewritten


def methods(name, model, others):
    worked = wb.load_dataset("gsm8k", "train")
    demos = selection.at_random(worked, SHOTS)("")
    yield from basics(model, demos)
    if name == "variants":
        yield from variants(model, demos, worked.sample(100, random_state=0), others)


def report(runs):
    scores = {method: [run.table.score.to_numpy()] for method, run in runs.items()}
    more = {
        "Tokens an item": [f"{run.table.tokens.mean():,.0f}" for run in runs.values()],
        "No answer": [str((run.table.status != "ok").sum()) for run in runs.values()],
    }
    against_chain = {CHAIN: scores[CHAIN]} | {method: scores[method] for method in runs if method != DIRECT}
    return f"{table(scores, more)}\n\n{table(against_chain)}\n"


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SETUPS):
        sys.exit(f"Unknown: {', '.join(unknown)}.\n{__doc__}")
    for name in sys.argv[1:] or ("variants", "gsm8k"):
        data, model, size = SETUPS[name]
        items = wb.load_dataset(data, "test")
        test, runs = items.sample(size, random_state=0), {}
        model = wb.LocalModel(model, memory_gb=6 if model == LARGE else 3)  # room for a batch of 50 chains
        for method, solver in methods(name, model, items[~items.input.isin(test.input)]):
            runs[method] = wb.evaluate(solver, test, "number", name=method, workers=50, **QUIET).whole()
            print(f"{name}: {runs[method]}", file=sys.stderr, flush=True)
        print(f"### {name}\n\n{report(runs)}", flush=True)
