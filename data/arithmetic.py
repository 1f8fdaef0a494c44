"""Writes arithmetic.csv beside itself: sentences that end in the result of one operation."""

import csv
from pathlib import Path
from random import Random

NAMES = ("Ada", "Ben", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "June", "Kofi", "Lena")
THINGS = (
    "apples",
    "books",
    "bricks",
    "candles",
    "cards",
    "eggs",
    "nails",
    "pens",
    "plates",
    "seeds",
    "stamps",
)
WORDINGS = {  # the last of each is kept for the test
    "+": [
        "{name} had {a} {things} and bought {b} more, so now has",
        "One box holds {a} {things} and another holds {b}, which makes",
        "{name} sold {a} {things} on Monday and {b} on Friday, a total of",
        "We found {a} {things} upstairs and {b} downstairs, so together there are",
    ],
    "-": [
        "{name} had {a} {things} and gave away {b}, so now has",
        "The shop had {a} {things} and sold {b}, which leaves",
        "{name} needs {a} {things} and has {b}, so is short of",
        "We packed {a} {things} but lost {b} on the way, so we arrived with",
    ],
    "*": [
        "{name} has {a} bags with {b} {things} in each, so has",
        "Each of the {a} shelves holds {b} {things}, which makes",
        "{name} bought {a} packs of {b} {things}, a total of",
        "We filled {a} trays with {b} {things} each, so together there are",
    ],
    "/": [
        "{name} shares {a} {things} equally among {b} people, so each gets",
        "The shop splits {a} {things} into {b} equal piles, each with",
        "{name} divides {a} {things} among {b} boxes, so each box holds",
        "We spread {a} {things} evenly over {b} tables, so every table has",
    ],
}
SIZES = {"train": 240, "test": 120}


def numbers(sign, dice):
    if sign in "+-":
        small, other = dice.randint(23, 499), dice.randint(101, 499)
        return (other, small, other + small) if sign == "+" else (other + small, small, other)
    few, many = dice.randint(6, 19), dice.randint(23, 97)
    return (few, many, few * many) if sign == "*" else (few * many, few, many)


def rows():
    dice, used = Random(0), set()
    for split, size in SIZES.items():
        made = []
        while len(made) < size:
            sign, new = "+-*/"[len(made) % 4], split == "test" and len(made) % 8 >= 4
            a, b, result = numbers(sign, dice)
            if (equation := f"{a} {sign} {b}") in used:
                continue
            used.add(equation)
            wording, things = WORDINGS[sign][-1 if new else dice.randrange(3)], dice.choice(THINGS)
            start = wording.format(name=dice.choice(NAMES), a=a, b=b, things=things)
            kind = "new wording" if new else "known wording"
            made.append([start, str(result), f"{start} {result} {things}.", equation, kind, split])
        dice.shuffle(made)
        yield from made


if __name__ == "__main__":
    with Path(__file__).with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        header = ["input", "target", "gold_text", "gold_equation", "gold_type", "split"]
        csv.writer(file, lineterminator="\n").writerows([header, *rows()])
