"""Programs against chains of thought, and sampling with tests, for docs/results.md:

python -m benchmarks.programs [svamp] [humaneval]

Replies are cached, so a second start resumes. No method sees a test item's answer or its gold tests.
"""

import warnings
from dataclasses import replace

import workbench as wb
from benchmarks.running import main, report, run_all
from benchmarks.workloads import LARGE
from workbench import programs, reasoning
from workbench.programs import _pot

SAMPLES = 5
CHAINS = [
    "She made 48 rolls and sold 29, which leaves 48 - 29 = 19. With 12 more, she has 19 + 12 = 31.",
    "The pencils do not matter. 54 pens at 6 to a box fill 54 / 6 = 9 boxes.",
    "She has 31 left after giving away 14, so at first she had 31 + 14 = 45.",
    "5 tickets cost 5 * 7 = 35 dollars, and 4 drinks cost 4 * 3 = 12. The difference is 35 - 12 = 23.",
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


def svamp(model, items=50):
    solvers = {
        "Chain of thought": reasoning.chain_of_thought(model, _pot.DEMOS.assign(rationale=CHAINS)),
        "PAL": programs.pal(model),
        "Program of Thought": programs.program_of_thought(model),
    }
    test = wb.load_dataset("svamp").sample(items, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _pot.PERSISTED)  # the table counts them
        runs = run_all(solvers.items(), test, "number", workers=25)
    yield report(runs, "Accuracy, %", outcomes(runs))


def humaneval(model, items=30):
    verified = programs.sample_and_test(model, SAMPLES)

    def first_sample(item):
        """The same draw, and so free, with a test that any program passes."""
        return replace(verified, n=1)({**item, "tests": "pass"})

    solvers = {
        "One sample, untested": first_sample,
        "The likeliest program, untested": programs.write_function(model),
        f"The first of {SAMPLES} samples to pass": verified,
    }
    test = wb.load_dataset("humaneval").sample(items, random_state=0)
    runs = run_all(solvers.items(), test, programs.passes_gold_tests, workers=15)
    ungraded = [sum(one.status != one.answer.status for one in run.results) for run in runs.values()]
    more = outcomes(runs) | {"Unsupported when graded": list(map(str, ungraded))}
    yield report(runs, "Pass the gold tests, %", more)


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (svamp, humaneval)}, wb.LocalModel(LARGE, memory_gb=6))
