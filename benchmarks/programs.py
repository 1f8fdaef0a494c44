"""Programs against chains of thought, and sampling with tests, for docs/results.md:

python -m benchmarks.programs [gsm_hard_3b] [gsm_hard] [humaneval]

The first part runs on SmolLM3-3B, and the others on Granite 350M. Replies are cached, so a second start
resumes. No method sees a test item's answer or its gold tests.
"""

import warnings
from dataclasses import replace

import workbench as wb
from benchmarks.running import main, report, run_all
from benchmarks.workloads import GRANITE, LARGER
from workbench import programs, reasoning
from workbench.answers import extract_number
from workbench.programs import _pot

SAMPLES = 5
TOLERANCE = 1e-3
"""PAL's own. GSM-Hard's targets were computed in floating point, and many are not whole."""
CHAINS = [
    "On Tuesday she made half as many as on Monday: 48 / 2 = 24. In all she made 48 + 24 = 72. "
    "Both the sold and the given rolls are gone: 29 + 5 = 34. That leaves 72 - 34 = 38.",
    "The pencils are not sold. 54 pens at 6 to a box fill 54 / 6 = 9 boxes. "
    "Each box brings $4, so he earns 9 * 4 = 36.",
    "Leo has 3 times as many as Mia: 3 * 31 = 93. Ines has 14 more than Leo: 93 + 14 = 107. "
    "Together they have 31 + 93 + 107 = 231.",
    "5 tickets at $8 each cost 5 * 8 = 40, and 25% off leaves 40 * 0.75 = 30. 4 drinks cost 4 * 3 = 12. "
    "He spends 30 + 12 = 42, so his change is 50 - 42 = 8.",
]
"""The programs' own demonstrations, worked in words, so that all methods see the same questions."""


def counted(runs, holds):
    return [str(sum(map(holds, run.answers))) for run in runs.values()]


def outcomes(runs):
    return {
        "No answer": counted(runs, lambda answer: answer.status != "ok"),
        "Tried again": counted(runs, lambda answer: len(answer.steps) > 1),
        "Met unsupported Python": counted(runs, lambda a: any(s.status == "unsupported" for s in a.steps)),
    }


def close(answer, row):
    given = answer.value if isinstance(answer.value, float) else extract_number(str(answer.value))
    return given is not None and abs(given - float(row["target"])) < TOLERANCE


def repairs(run):
    """What came of the programs that failed at the first attempt."""
    tried = [result for result in run.results if result.answer.steps[1:]]
    ran = sum(result.answer.steps[-1].status == "ok" for result in tried)
    right = sum(result.score == 1 for result in tried)
    return f"First programs that failed: {len(tried)}. Repairs that ran: {ran}. Right in the end: {right}."


def gsm_hard(model, items=60, repairing=True):
    solvers = {
        "Chain of thought": reasoning.chain_of_thought(model, _pot.DEMOS.assign(rationale=CHAINS)),
        "PAL": programs.pal(model),
    }
    if repairing:
        solvers["Program of Thought"] = programs.program_of_thought(model)
    test = wb.load_dataset("gsm_hard").sample(items, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _pot.PERSISTED)  # the table counts them
        runs = run_all(solvers.items(), test, close, workers=60)
    yield report(runs, "Accuracy, %", outcomes(runs))
    if repairing:
        yield repairs(runs["Program of Thought"])


def humaneval(model, items=30):
    verified = programs.sample_and_test(model, SAMPLES)

    def first_sample(item):
        """The same draw, and so free, with a test that any program passes."""
        return replace(verified, n=1)({**item, "tests": "assert True"})

    solvers = {
        "The likeliest program, untested": programs.write_function(model),
        "One sample, untested": first_sample,
        f"The first of {SAMPLES} samples to pass": verified,
    }
    test = wb.load_dataset("humaneval").sample(items, random_state=0)
    runs = run_all(solvers.items(), test, programs.passes_gold_tests, workers=30)
    ungraded = [sum(one.status != one.answer.status for one in run.results) for run in runs.values()]
    more = outcomes(runs) | {"Unsupported when graded": list(map(str, ungraded))}
    yield report(runs, "Pass the gold tests, %", more)


PARTS = {
    "gsm_hard_3b": lambda _: gsm_hard(wb.LocalModel(LARGER, memory_gb=3), repairing=False),
    "gsm_hard": gsm_hard,
    "humaneval": humaneval,
}

if __name__ == "__main__":
    main(__doc__, PARTS, wb.LocalModel(GRANITE))
