"""Downloading ahead of time. Each thing is also used once, so that a broken one shows now."""

import sys
from collections.abc import Sequence

import workbench as wb
from workbench.datasets.catalog import dataset_names, split_names
from workbench.models import OFFERED

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
LARGEST = "HuggingFaceTB/SmolLM3-3B"
MODELS = {EMBEDDER: 0.1} | {name: offer.gigabytes for name, offer in OFFERED.items() if name != LARGEST}
"""What the lessons use, but for one large judge, with each download in GB."""


def offers() -> str:
    """The models that we suggest, a line each."""
    lines = (f"  {name:38}{offer.gigabytes} GB, for {offer.good_for}" for name, offer in OFFERED.items())
    return "\n".join([f"language models ('models' is all but {LARGEST}, and an embedder):", *lines])


def _fetch_one(name: str) -> None:
    if name in dataset_names():
        for split in split_names(name):
            wb.load_dataset(name, split)
    elif name == EMBEDDER:
        wb.LocalEmbedder(name, cache=False)(["Hello"])
    else:
        wb.LocalModel(name, cache=False, memory_gb=0.1).generate("Hello", max_tokens=1)


def fetch(names: Sequence[str]) -> int:
    """Fetch all that can be fetched. The result is an exit status."""
    groups = {"models": list(MODELS), "benchmarks": dataset_names(bundled=False)}
    wanted = dict.fromkeys(one for name in names for one in groups.get(name, [name]))
    if unknown := [name for name in wanted if "/" not in name and name not in dataset_names()]:
        raise wb.SetupError(
            f"Cannot fetch {', '.join(map(repr, unknown))}. Name 'models', 'benchmarks', a model as "
            f"owner/name, or one of: {', '.join(groups['benchmarks'])}."
        )
    failed = []
    for name in wanted:
        print(f"{name} ...", end=" ", flush=True)
        try:
            _fetch_one(name)
            print("ready")
        except (wb.SetupError, wb.ModelError, OSError) as error:
            print(f"failed. {error}")
            failed.append(name)
    if failed:
        print(f"{len(failed)} of {len(wanted)} failed. Run this again to fetch only those.", file=sys.stderr)
    return int(bool(failed))
