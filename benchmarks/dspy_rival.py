"""DSPy's optimisers on a job from benchmarks/tuning.py. This needs `dspy` and `optuna`, and not workbench.

It reads the job as JSON from its input, and writes each test item's answer to the file that the job names.
"""

import json
import sys
from pathlib import Path
from typing import Literal

import dspy

THREADS = 16
job = json.load(sys.stdin)
server = {"api_base": job["url"], "api_key": "none", "model_type": "chat", "cache": False, "timeout": 3600}
student = dspy.LM("openai/model", temperature=0, max_tokens=48, **server)
teacher = dspy.LM("openai/model", temperature=0.7, max_tokens=400, **server)
dspy.configure(lm=student, max_errors=10**6)

fields = {"question": (str, dspy.InputField()), "label": (Literal[tuple(job["labels"])], dspy.OutputField())}
program = dspy.Predict(dspy.Signature(fields, job["instruction"]))
rows = [dspy.Example(question=text, label=label).with_inputs("question") for text, label in job["rows"]]
calls = job["calls"]


def right(row, said, *_):
    return float(said.label == row.label)


def with_feedback(row, said, trace=None, pred_name=None, pred_trace=None):
    return dspy.Prediction(score=right(row, said), feedback=f"The right label is {row.label}.")


def mipro():
    """Its trials, its full evaluations and its proposals come to about `calls`."""
    options = {"auto": None, "num_candidates": 6, "max_labeled_demos": 16, "max_bootstrapped_demos": 4}
    search = dspy.MIPROv2(right, teacher, student, num_threads=THREADS, max_errors=10**6, seed=0, **options)
    sizes = {"num_trials": 12, "minibatch_size": max(2, calls * 35 // 1000), "view_data_batch_size": 10}
    return search.compile(program, trainset=rows[calls // 10 :], valset=rows[: calls // 10], **sizes)


def gepa():
    search = dspy.GEPA(
        with_feedback, max_metric_calls=calls, reflection_lm=teacher, num_threads=THREADS, seed=0
    )
    return search.compile(program, trainset=rows[calls // 10 :], valset=rows[: calls // 10])


tuned = {"MIPROv2": mipro, "GEPA": gepa}[job["optimiser"]]()
spent = len(student.history) + len(teacher.history)
items = [dspy.Example(question=text).with_inputs("question") for text in job["test"]]
answers = tuned.batch(items, num_threads=THREADS, max_errors=10**6)
found = {"answers": [said and said.label for said in answers], "calls": spent, "version": dspy.__version__}
Path(job["file"]).write_text(json.dumps(found | {"shots": len(tuned.demos)}))
