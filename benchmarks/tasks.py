"""The classification tasks of docs/results.md."""

import sys
from dataclasses import dataclass
from functools import cached_property, partial

import workbench as wb

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
ITEMS = 200
SEEDS = range(3)


@dataclass
class Task:
    name: str
    title: str
    template: str
    instruction: str

    @cached_property
    def model(self):
        return wb.LocalModel(MODEL)

    @cached_property
    def train(self):
        return self._load("train")

    @cached_property
    def test(self):
        return self._load("test").sample(ITEMS, random_state=0)

    def _load(self, split):
        table = wb.load_dataset(self.name, split)
        return table.assign(target=table.target.str.replace("_", " "))

    def solver(self, demos=None, **options):
        labels = sorted(set(self.train.target))
        prompt = wb.Prompt(self.template, self.instruction.format(labels=", ".join(labels)))
        return wb.classify(self.model, prompt, labels, demos, **options)

    def scores(self, demos=None, **options):
        """1 or 0 for each test item."""
        solver = self.solver(demos, **options)
        if len(solver.labels) > 20:
            solver = partial(likeliest_label, solver)
        run = wb.evaluate(solver, self.test, "label", progress=False).whole()
        print(f"  {self.name}: {run}", file=sys.stderr, flush=True)
        return run.table.score.to_numpy()


def likeliest_label(solver, item):
    """The label that `solver` would choose, without scoring the many that cannot win.

    No label is likelier than its own first word. So this scores the first words, and then whole labels only
    while their first word beats the best label so far. No label may begin another.
    """
    text, groups = solver.preview(item).text, {}
    for label in solver.labels:
        groups.setdefault(" " + label.split()[0], []).append(label)
    firsts = dict(zip(groups, (s.logprob for s in solver.model.score(text, list(groups))), strict=True))
    scores = {}
    for word in sorted(firsts, key=firsts.get, reverse=True):
        if scores and firsts[word] <= max(scores.values()):
            break
        endings = [" " + label for label in groups[word]]
        scores |= zip(groups[word], (s.logprob for s in solver.model.score(text, endings)), strict=True)
    return max(scores, key=scores.get)


TASKS = {
    task.name: task
    for task in (
        Task(
            "trec",
            "TREC",
            "Question: {input}\nAnswer type: {target}",
            "Name the type of answer wanted.",
        ),
        Task(
            "sst2", "SST-2", "Review: {input}\nSentiment: {target}", "Name each review's sentiment: {labels}."
        ),
        Task(
            "banking77",
            "Banking77",
            "Message: {input}\nIntent: {target}",
            "Name each bank customer's intent.",
        ),
    )
}
