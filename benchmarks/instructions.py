"""APE against the instructions that people wrote, for docs/results.md: python -m benchmarks.instructions

Each side's best instruction is chosen on the same training items, and the two then meet on the test split.
"""

import sys

import workbench as wb
from benchmarks.tables import accuracy, differences, markdown
from benchmarks.workloads import LARGE

TASKS = ("antonyms", "singular_to_plural", "larger_animal", "first_word_letter")
SIZES = {"samples": 4, "items": 20, "rounds": 2, "max_tokens": 16}

if __name__ == "__main__":
    model, pairs, texts = wb.LocalModel(LARGE, memory_gb=3), [], []
    for task in TASKS:
        name = f"induction/{task}"
        train, test = wb.load_dataset(name, "train"), wb.load_dataset(name, "test")
        found = wb.search.ape(
            model, train, test, instructions=wb.load_instructions(name), progress=False, **SIZES
        )
        runs, human = (found.comparison.a, found.comparison.b), found.board.source == "yours"
        pairs.append([run.table.score.to_numpy() for run in runs])
        sides = (found.board[human], found.board[~human])
        texts.append([f"{side.instruction.iloc[0]} (of {len(side)})" for side in sides])
        print(task, found.board.to_string(), *runs, sep="\n", file=sys.stderr, flush=True)
    names = {"Task": [f"`{task}`" for task in TASKS]}
    scores = {"Human, %": [accuracy(a) for a, _ in pairs], "APE, %": [accuracy(b) for _, b in pairs]}
    print(markdown(names | scores | differences(pairs)), end="\n\n")
    print(markdown(names | {"Human": [a for a, _ in texts], "APE": [b for _, b in texts]}))
