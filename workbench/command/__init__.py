"""The `workbench` command: get the lessons, fetch what they need, and check the machine."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from workbench.command import checking, copying, fetching
from workbench.errors import SetupError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("workbench", description="Prompt engineering in JupyterLab.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    lessons = verbs.add_parser("lessons", help="copy the lessons into a folder, and open JupyterLab there")
    lessons.add_argument("folder", nargs="?", type=Path, default="workbench-lessons")
    lessons.add_argument("--no-open", action="store_true", help="only copy")
    fetch = verbs.add_parser(
        "fetch",
        help="download models and benchmarks, to work offline later",
        epilog=fetching.offers(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    fetch.add_argument(
        "names",
        nargs="*",
        default=["models"],
        metavar="NAME",
        help="'models' (the default), 'benchmarks', one benchmark, or a model on the Hugging Face hub",
    )
    verbs.add_parser("check", help="say what is missing on this machine, and how to get it")
    return parser


def _lessons(folder: Path, opening: bool) -> int:
    print(copying.copy_lessons(folder), flush=True)
    if not opening:
        return 0
    first = min(folder.resolve().glob("[0-9][0-9]_*.ipynb"))
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", first.name], cwd=folder) as lab:
        while True:
            try:
                return lab.wait()
            except KeyboardInterrupt:  # JupyterLab gets it too, and asks whether to shut down
                continue


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        if given.verb == "lessons":
            return _lessons(given.folder.expanduser(), not given.no_open)
        return fetching.fetch(given.names) if given.verb == "fetch" else checking.check()
    except (SetupError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
