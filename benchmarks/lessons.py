"""The lessons from their recordings, against live, for docs/performance.md. Run it on an idle machine:

python -m benchmarks.lessons [--all]

Run `workbench fetch` first, so that no download is timed.
"""

import argparse
import tempfile
from functools import partial

from benchmarks.performance import fastest
from benchmarks.tables import markdown
from notebooks.record import NOTEBOOKS, TRAINING, execute, replay

TARGET = 10


def live(path):
    with tempfile.TemporaryDirectory() as empty:
        execute(path, empty, empty)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="go on running live after the target is met")
    whole = parser.parse_args().all
    recorded = {path: fastest(partial(replay, path), 1) for path in NOTEBOOKS if path not in TRAINING}
    total, lives = sum(recorded.values()), {}
    print(f"{len(recorded)} lessons from recordings: {total:.0f} s", flush=True)
    for path in recorded:
        if whole or sum(lives.values()) <= TARGET * total:
            lives[path] = fastest(partial(live, path), 1)
            print(f"{path.stem}: {lives[path]:.0f} s live", flush=True)
    columns = {
        "Lesson": [path.stem for path in recorded],
        "Recorded, s": [f"{each:.1f}" for each in recorded.values()],
        "Live, s": [f"{lives[path]:.0f}" if path in lives else "not run" for path in recorded],
    }
    print(markdown(columns))
    print(f"All recordings against {len(lives)} lessons live: {sum(lives.values()) / total:.1f}× faster")


if __name__ == "__main__":
    main()
