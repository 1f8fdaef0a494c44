"""How long the lessons take, for docs/performance.md. Run it on an idle machine:

python -m benchmarks.lessons [NUMBER ...]

Every lesson that has a recording runs from it, and those whose numbers are given also run live. Run
`workbench fetch` first, so that no download is timed.
"""

import argparse
import tempfile
from functools import partial

from benchmarks.performance import fastest
from notebooks.record import NOTEBOOKS, TRAINING, execute, replay


def live(path):
    with tempfile.TemporaryDirectory() as empty:
        execute(path, empty, empty)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("live", nargs="*", type=int, choices=range(len(NOTEBOOKS)), metavar="NUMBER")
    chosen = parser.parse_args().live
    print("| Lesson | Recorded, s | Live, s |\n|---|---|---|")
    for number, path in enumerate(NOTEBOOKS):
        recorded = "" if path in TRAINING else f"{fastest(partial(replay, path), 1):.1f}"
        anew = f"{fastest(partial(live, path), 1):.0f}" if number in chosen else ""
        print(f"| {path.stem} | {recorded} | {anew} |", flush=True)


if __name__ == "__main__":
    main()
