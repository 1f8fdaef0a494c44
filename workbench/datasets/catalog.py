"""Data sets and collections of documents, by name."""

import gzip
from collections.abc import Iterator

import pandas as pd

from workbench import paths
from workbench.datasets.benchmarks import downloads, induction
from workbench.datasets.benchmarks.human_eval import CODE
from workbench.datasets.benchmarks.published import BENCHMARKS, Benchmark
from workbench.datasets.benchmarks.questions import QUESTIONS
from workbench.datasets.benchmarks.tool_use import TOOL_SETS

BUNDLED = (
    *("reviews", "tickets", "word_problems", "claims", "past_tense", "capitals", "last_word"),
    *("atlas_one_hop", "atlas_two_hop", "atlas_claims", "atlas_dated", "changed_facts", "common_sense"),
    *("tracker_questions", "arithmetic", "bookings", "hotel_feedback", "shop_questions"),
)
BUNDLED_DOCUMENTS = ("atlas", "atlas_news")


def dataset_names(bundled: bool | None = None) -> list[str]:
    """The names that `load_dataset` takes: all, only the bundled sets, or only the benchmarks.

    >>> dataset_names(bundled=True)[:4]
    ['reviews', 'tickets', 'word_problems', 'claims']
    """
    names = (*BUNDLED, *BENCHMARKS, *QUESTIONS, *CODE, *TOOL_SETS, *induction.TASKS)
    return [name for name in names if bundled is None or bundled == (name in BUNDLED)]


def document_names(bundled: bool | None = None) -> list[str]:
    """The names that `load_documents` takes: all, only the bundled ones, or only the benchmarks'.

    >>> document_names()
    ['atlas', 'atlas_news', 'xquad', 'hotpotqa', 'musique']
    """
    names = (*BUNDLED_DOCUMENTS, *(name for name, benchmark in QUESTIONS.items() if benchmark.documents))
    return [name for name in names if bundled is None or bundled == (name in BUNDLED_DOCUMENTS)]


def split_names(name: str) -> list[str]:
    if name in BUNDLED:
        return sorted(set(_bundled(name)["split"]))
    if name in induction.TASKS:
        return sorted(induction.SPLITS)
    if name in TOOL_SETS:
        return ["test"]
    if (benchmark := (BENCHMARKS | QUESTIONS | CODE).get(name)) is None:
        raise ValueError(
            f"No data set {name!r}. There are: {', '.join(dataset_names())}. "
            "For a file of your own, use read_examples, and for documents to search, load_documents."
        )
    return sorted(benchmark.splits)


def load_dataset(name: str, split: str = "test") -> pd.DataFrame:
    """One split of a bundled set or a public benchmark, as examples. A benchmark downloads on first use.

    These columns of the benchmarks hold JSON:

    - `gold_sources`: the `source` of each supporting document, and in `fever` the cited Wikipedia titles.
    - `gold_answers`: other accepted answers.
    - `gold_hops`: pairs of a sub-question and its answer.
    - `choices`, `knowledge`: the five choices, and statements that GPT-3 wrote, which can be wrong.
    - `tools`: the row's candidates, for `routing.select_per_row`. In `bfcl` they are in OpenAI's form.
    - `gold_arguments`: each argument's accepted values, where "" means that it may be left out.
    """
    if split not in (splits := split_names(name)):
        raise ValueError(f'No split {split!r} in {name}. It has: {", ".join(splits)}. Pass split="test".')
    if name in BUNDLED:
        table = _bundled(name)
        return table[table["split"] == split].drop(columns="split").reset_index(drop=True)
    if name in induction.TASKS:
        return pd.DataFrame(list(induction.task_examples(name, split)), dtype=str)
    if name in TOOL_SETS:
        return pd.DataFrame(list(TOOL_SETS[name].examples()), dtype=str)
    benchmark = (BENCHMARKS | QUESTIONS | CODE)[name]
    texts = _published(name, benchmark, split)
    return pd.DataFrame([row for text in texts for row in benchmark.parse(text)], dtype=str)


def load_documents(name: str) -> pd.DataFrame:
    """The documents that a set's questions are about: `source`, `title`, `text` and, for news, `date`.

    `source` is unique, and is what a question's `gold_sources` lists. A benchmark downloads on first use.
    """
    if name == "atlas":
        articles = _bundled("atlas")
        return articles.assign(source=articles["title"])[["source", "title", "text"]]
    if name == "atlas_news":
        return _notices(_bundled("atlas_dated"))
    if (benchmark := QUESTIONS.get(name)) is None or benchmark.documents is None:
        raise ValueError(f"No documents called {name!r}. Pass one of: {', '.join(document_names())}.")
    [text] = _published(name, benchmark, "test")
    return pd.DataFrame(list(benchmark.documents(text)), dtype=str)


def _notices(facts: pd.DataFrame) -> pd.DataFrame:
    """The older and the newer notice of each changing fact, in order of date."""
    notices = [
        {"source": f"{topic} ({date})", "title": topic, "text": text, "date": date}
        for gold in ("gold_old", "gold")
        for topic, text, date in facts[["gold_topic", f"{gold}_evidence", f"{gold}_date"]].to_numpy()
    ]
    return pd.DataFrame(notices, dtype=str).sort_values(["date", "source"], ignore_index=True)


def _bundled(name: str) -> pd.DataFrame:
    return pd.read_csv(paths.bundled() / f"{name}.csv", dtype=str, keep_default_na=False)


def _published(name: str, benchmark: Benchmark, split: str) -> Iterator[str]:
    """The text of each of a split's files."""
    for file, sha256 in benchmark.files(split):
        path = paths.benchmarks() / name.partition("/")[0] / (benchmark.kept_as or file)
        content = downloads.fetch(f"{downloads.HOST}/{benchmark.folder}/{file}", sha256, path)
        yield (gzip.decompress(content) if file.endswith(".gz") else content).decode("utf-8")
