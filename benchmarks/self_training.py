"""Models that train on what they, or a teacher, wrote, for docs/results.md:

python -m benchmarks.self_training [star] [distil] [talm] [toolformer]

Each part takes up to 20 minutes of one core.
Replies are cached and trainings remembered, so a second start resumes.
"""

from dataclasses import replace
from functools import partial

import workbench as wb
from benchmarks.agents import raw
from benchmarks.running import against, exact, main, report, run_all, scores
from benchmarks.tables import accuracy, markdown
from benchmarks.workloads import LARGER, SMALL, TINY
from workbench import agents, reasoning, selection, tools, training

ITEMS, WORKERS = 100, 32
ACCURACY = "Accuracy, %"


def load(name):
    return wb.LocalModel(name, memory_gb=3)


def options(**sizes):
    return {"trainer": partial(training.fine_tune, **{"batch_size": 4} | sizes), "progress": False}


def split(name):
    """The test items of the other benchmarks, and the rest in a fixed order."""
    items = wb.load_dataset(name)
    test = items.sample(ITEMS, random_state=0)
    return items[~items.input.isin(test.input)].drop_duplicates("input").sample(frac=1, random_state=0), test


def measured(rounds, test, metric="number"):
    """The runs of {name: round}, and columns of what each cost to train and costs to use."""
    runs = run_all(((name, one.solver) for name, one in rounds.items()), test, metric, WORKERS)
    trainings = [one.model.training if one.records else None for one in rounds.values()]
    tokens = [run.table.tokens.mean() for run in runs.values()]
    return runs, {
        "Records": [f"{len(one.records):,}" if one.records else "" for one in rounds.values()],
        "Trained parameters": [f"{each.parameters:,}" if each else "" for each in trainings],
        "Tokens trained on": [f"{each.tokens:,}" if each else "" for each in trainings],
        "Relative cost of an answer": [f"{each / tokens[0]:.2f}×" for each in tokens],
    }


def by_round(learned, first):
    return {f"Round {number}" if number else first: one for number, one in enumerate(learned.rounds)}


def account(learned):
    """What was written for each round, and what became of it."""
    counts = learned.tried.groupby(["round", "outcome"]).size().unstack(fill_value=0)
    columns = {
        str(title).capitalize(): list(map(str, cells)) for title, cells in counts.reset_index().items()
    }
    return "\n\n".join(filter(None, [markdown(columns), learned.stopped]))


def star(questions=200, rounds=1, items=50):
    others, test = split("multiarith")
    demos = selection.at_random(wb.load_dataset("gsm8k", "train"), 4)("")
    chain = reasoning.chain_of_thought(load(SMALL), demos)
    learned = training.star(chain, others.head(questions), rounds=rounds, **options(epochs=2))
    yield account(learned)
    runs, costs = measured(by_round(learned, "Few-shot chain of thought"), test.head(items))
    yield report(
        runs, ACCURACY, {"Held out, %": [f"{100 * one.score:.1f}" for one in learned.rounds]} | costs
    )


def distil():
    """The same teacher, questions and training as in lesson 13."""
    teacher = agents.react(load(LARGER), raw(agents.questions(wb.load_documents("atlas"))), max_steps=3)
    train, test = wb.load_dataset("atlas_one_hop", "train"), wb.load_dataset("atlas_one_hop")
    learned = training.distil(
        teacher, load(TINY), train, **options(steps=24, batch_size=2, learning_rate=1e-3)
    )
    yield account(learned)
    runs, costs = measured(dict(zip(["Prompted", "Fine-tuned"], learned.rounds, strict=True)), test, "f1")
    finished = [str(sum(agents.ending(a) == "finished" for a in run.answers)) for run in runs.values()]
    yield report(runs, "F1", exact(runs) | {"Ended by itself": finished} | costs)


def talm(seeds=40, questions=120):
    others, test = split("svamp")
    plain = others.gold_equation.str.replace(r"\.0\b|^\( | \)$|(?<=\() | (?=\))", "", regex=True)
    given, model = others.assign(gold_call=plain).head(seeds), load(TINY)
    learned = training.talm(
        model,
        tools.calculator,
        given,
        others[seeds : seeds + questions],
        **options(steps=45, learning_rate=1e-3),
    )
    direct = wb.answer(model, "Question: {input}\nAnswer: {target}", given.head(4), max_tokens=32)
    rounds = {"Four shots, no tool": replace(learned.rounds[0], solver=direct)}
    runs, costs = measured(rounds | by_round(learned, "Four shots, with the tool"), test)
    yield report(runs, ACCURACY, costs)
    yield against(runs, "Round 1", ACCURACY) if len(learned.rounds) > 2 else "Self-play added nothing."
    yield account(learned)


def toolformer(texts=240):
    sums = training.annotator(tools.calculator, positions=1, samples=4, temperature=0.7, max_tokens=16)
    corpus = wb.load_dataset("arithmetic", "train").gold_text.head(texts)
    learned = training.toolformer(
        load(TINY), corpus, sums, parse=training.first_number, **options(epochs=2, learning_rate=1e-3)
    )
    yield account(learned)
    tests = {
        "The generated sentences": (wb.load_dataset("arithmetic").head(ITEMS), "{input} {target}"),
        "SVAMP": (split("svamp")[1], "{input} The answer is {target}"),
    }
    for title, (test, template) in tests.items():
        prompt, last = wb.Prompt(template, format="raw"), learned.rounds[-1]
        settings = {
            "Untrained": (learned.rounds[0], 0),
            "Calculator off": (last, 0),
            "Calculator on": (last, 1),
        }
        rounds = {
            name: replace(one, solver=replace(one.solver, prompt=prompt, max_calls=calls))
            for name, (one, calls) in settings.items()
        }
        runs, costs = measured(rounds, test)
        called = {
            "Items with a call": [str(sum(bool(a.steps) for a in run.answers)) for run in runs.values()]
        }
        if "gold_type" in test:
            new = (test.gold_type == "new wording").to_numpy()
            called["On new wordings, %"] = [accuracy(scores(run)[new]) for run in runs.values()]
        yield f"{title}:\n\n{report(runs, ACCURACY, called | costs)}"
        yield against(runs, "Calculator off", ACCURACY)


PARTS = {"star": star, "distil": distil, "talm": talm, "toolformer": toolformer}

if __name__ == "__main__":
    main(__doc__, PARTS)
