"""Direct answers against chains of thought, for docs/results.md: python -m benchmarks.reasoning

Replies are cached, so a second start resumes. No method sees a test item's answer.
"""

from dataclasses import replace

import workbench as wb
from benchmarks.running import against, report, run_all
from benchmarks.workloads import SMALL
from workbench import reasoning, selection

ITEMS, SHOTS, VOTES = 50, 4, 5
CHAIN = "Few-shot chain of thought"
QUIET = {"progress": False}


def methods(model, others):
    """`others` are questions like the test's, with answers alone."""
    worked = wb.load_dataset("gsm8k", "train")
    demos = selection.at_random(worked, SHOTS)("")
    zero, chain = reasoning.chain_of_thought(model), reasoning.chain_of_thought(model, demos)
    explained = reasoning.explanations(model, demos, "Question: {input}\nAnswer: ", max_tokens=256)
    longest = reasoning.most_complex(worked.sample(100, random_state=0), SHOTS)
    sizes = {"questions": 40, "validation": 40, "prompts": 5, "batch": 5, "epochs": 1}

    yield "Direct", wb.answer(model, "Question: {input}\nAnswer: {target}", demos, max_tokens=32)
    yield CHAIN, chain
    yield "Predict, then explain", explained["predict, then explain"]
    yield "Zero-shot, step by step", zero
    yield f"Self-consistency, {VOTES} samples", reasoning.self_consistency(chain, VOTES)
    yield f"Complexity consistency, 3 of {VOTES}", reasoning.complexity_consistency(chain, VOTES, 3)
    yield "Most complex examples", replace(chain, demos=longest)
    yield "Auto-CoT", reasoning.auto_cot(zero, others, SHOTS, **QUIET).solver
    learnt = reasoning.automate_cot(chain, others, SHOTS, metric="number", **sizes, **QUIET)
    yield "Automate-CoT", learnt.solver


if __name__ == "__main__":
    items = wb.load_dataset("multiarith")
    test = items.sample(ITEMS, random_state=0)
    model = wb.LocalModel(SMALL, memory_gb=3)  # room for a batch of 50 chains
    runs = run_all(methods(model, items[~items.input.isin(test.input)]), test, "number", workers=50)
    unanswered = [str((run.table.status != "ok").sum()) for run in runs.values()]
    print(report(runs, "Accuracy, %", {"No answer": unanswered}), end="\n\n")
    print(against(runs, CHAIN, "Accuracy, %"))
