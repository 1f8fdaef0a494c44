"""What this machine has and lacks. Nothing is downloaded, and no server is asked."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import workbench as wb
from workbench import paths
from workbench.command.fetching import MODELS
from workbench.models import cache
from workbench.models.local.files import WEIGHTS, Files

EXTRAS = {
    "faiss": ("Searching by embeddings", ["faiss"]),
    "local": ("Local models and training", ["torch", "transformers", "sentence_transformers", "peft"]),
    "web": ("Web search", ["ddgs", "trafilatura"]),
}


@dataclass(frozen=True)
class Finding:
    """`remedy` is empty if all is well. Without a `vital` thing, even recorded lessons fail."""

    subject: str
    remedy: str = ""
    vital: bool = False

    def __str__(self) -> str:
        mark = "ok" if not self.remedy else "BROKEN" if self.vital else "missing"
        return f"{mark:8}{self.subject}" + f"\n{'':8}{self.remedy}" * bool(self.remedy)


def _storage() -> Finding:
    subject = f"The recordings, and the cache in {paths.home()}"
    try:
        cache.lookup("")
    except wb.SetupError as error:
        return Finding(subject, str(error), vital=True)
    return Finding(f"{subject} ({shutil.disk_usage(paths.home()).free / 1e9:,.1f} GB free)")


def _sandbox() -> Finding:
    try:
        error = wb.tools.run_python("1 + 1").error
    except Exception as fault:
        error = str(fault)
    remedy = f"{error} Try: pip install --force-reinstall pydantic-monty" if error else ""
    return Finding("The sandbox for programs", remedy, vital=True)


def _extras() -> Iterator[Finding]:
    for extra, (subject, modules) in EXTRAS.items():
        whole = all(map(find_spec, modules))
        yield Finding(subject, "" if whole else f'Run: pip install "prompt-workbench[{extra}]"')


def _downloads() -> Iterator[Finding]:
    for name, size in MODELS.items():
        here = find_spec("huggingface_hub") and Files(name).is_here(*WEIGHTS)
        yield Finding(name, "" if here else f"For live calls ({size} GB), run: workbench fetch {name}")


def _setting() -> Iterator[Finding]:
    if os.environ.get("WORKBENCH_MODEL") or os.environ.get("WORKBENCH_BASE_URL"):
        try:
            yield Finding(f"Lessons are set to use {wb.default_model().name}, which was not tried")
        except wb.SetupError as error:
            yield Finding("The model that is set for all lessons", str(error), vital=True)


def check() -> int:
    """Print the findings. The result is an exit status: 1 if something vital is broken."""
    findings = [_storage(), _sandbox(), *_extras(), *_downloads(), *_setting()]
    print(*findings, sep="\n")
    return int(any(one.vital and one.remedy for one in findings))
