"""The `workbench` command: get the lessons, fetch what they need, and check the machine."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from workbench import paths
from workbench.command import checking, copying, fetching, opening
from workbench.errors import SetupError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("workbench", description="Prompt engineering in JupyterLab.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    lessons = verbs.add_parser(
        "lessons",
        help="copy the lessons and the manual into a folder, and open JupyterLab there",
        epilog="Options after -- go to JupyterLab, as in: workbench lessons -- --port 8900",
    )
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


def _lessons(folder: Path, only_copy: bool, options: Sequence[str]) -> int:
    root = place = folder.resolve()
    if place == paths.lessons().resolve():  # as for `make lab`, where the manual is beside the lessons
        root = place.parent
    else:
        print(copying.copy_lessons(folder), flush=True)
    return 0 if only_copy else opening.open_lessons(root, place, options)


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    ours = words.index("--") if "--" in words and words[0] == "lessons" else len(words)
    given = _parser().parse_args(words[:ours])
    try:
        if given.verb == "lessons":
            return _lessons(given.folder.expanduser(), given.no_open, words[ours + 1 :])
        return fetching.fetch(given.names) if given.verb == "fetch" else checking.check()
    except (SetupError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
