"""Choosing what to search, and how: the given documents, a set by name or an upload, and a retriever."""

import warnings
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench import retrieval
from workbench._arguments import check_count
from workbench.datasets import document_names
from workbench.retrieval import DOCUMENT_ENDINGS, Corpus, Documents, Retriever
from workbench.widgets.core.data_picker import ENDINGS
from workbench.widgets.core.jobs import Latest
from workbench.widgets.core.parts import NotChosen, Part, field, row, show, styled

GIVEN, OWN = "(given)", "(own)"
MOST_PASSAGES, MOST_NAMED = 50, 10
RETRIEVERS: dict[str, Callable[[Corpus], Retriever]] = {
    "BM25": retrieval.bm25,
    "TF-IDF": retrieval.tfidf,
    "Dense": retrieval.dense,
    "Hybrid": retrieval.hybrid,
}


class CorpusPicker(Part):
    """`documents` is anything that `read_corpus` takes. `on_change` follows every choice."""

    def __init__(self, documents: Documents, k: int, on_change: Callable[[], None]) -> None:
        super().__init__("section setup")
        check_count("k", k, most=MOST_PASSAGES)
        self._on_change, self._given = on_change, retrieval.read_corpus(documents)
        self._own: dict[str, Corpus] = {}
        self._waiting: dict[str, Any] = {}
        self.corpus: Corpus | None = None
        bundled = document_names(bundled=True)
        sets = [(name if name in bundled else f"{name} (downloads once)", name) for name in document_names()]
        options = [("The given documents", GIVEN), ("Documents of your own…", OWN), *sets]
        self.choice = field("Corpus", w.Dropdown(options=options), "grow")
        self.retriever = field("Retriever", w.Dropdown(options=list(RETRIEVERS)), "grow")
        self.k = field("Passages", w.BoundedIntText(k, min=1, max=MOST_PASSAGES), "number")
        accept, tip = ",".join([*DOCUMENT_ENDINGS, ENDINGS]), "For over 10 MB, type the path"
        self.upload = styled(w.FileUpload(accept=accept, multiple=True, tooltip=tip), "upload")
        self.path = field("or the path of a folder or a file", w.Text(continuous_update=False), "grow")
        self.forget = self.button("Start afresh", self._forget, tooltip="Search none of those added so far")
        self._form, self.status = row(self.upload, self.path, self.forget), Latest()
        self.controls = row(self.choice, self.retriever, self.k)
        self.children = (self.controls, self._form, self.status, self.notice)
        self.watch(self._choose, self.choice)
        self.watch(self._uploaded, self.upload)
        self.watch(self._typed, self.path)
        self.watch(on_change, self.retriever, self.k)
        self._choose()

    def indexer(self) -> Callable[[], Retriever]:
        """A function that gives the retriever chosen now. It indexes on first use, so call it in a job."""
        if self.corpus is None:
            raise NotChosen("There are no documents yet. Choose or upload some under Corpus.")
        index, name = self._index, self.retriever.value
        return lambda: index(name)

    def _set(self, corpus: Corpus | None, failed: Mapping[str, str] | None = None) -> None:
        self.corpus, self.forget.disabled = corpus, not self._own
        problems = {**(failed or {}), **(corpus.skipped if corpus else {})}
        said = [f"Skipped {name}: {why}" for name, why in list(problems.items())[:MOST_NAMED]]
        if corpus is not None:
            self._index = cache(lambda name: RETRIEVERS[name](corpus))
            said.insert(0, f"{corpus.summary}.")
        self.status.tell(" ".join(said), "warning" if problems else "quiet")
        self._on_change()

    def _choose(self) -> None:
        choice = self.choice.value
        show(self._form, choice == OWN)
        self.status.cancel()
        self._set({GIVEN: self._given, OWN: _joined(self._own.values())}.get(choice))
        if choice == OWN and self._waiting:
            self._add({})
        if choice not in (GIVEN, OWN):
            self.status.tell(f"Loading {choice}…")
            self.status.submit(lambda: retrieval.read_corpus(wb.load_documents(choice)), self._set)

    def _uploaded(self) -> None:
        if entries := self.upload.value:
            with self.muted():  # emptied, so that the same file can be chosen again after an edit
                self.upload.value = ()
            self._add({entry["name"]: entry for entry in entries})

    def _typed(self) -> None:
        if text := self.path.value.strip().strip("\"'"):
            self._add({text: text})

    def _forget(self) -> None:
        self._own, self._waiting = {}, {}
        self._choose()

    def _add(self, sources: dict[str, Any]) -> None:
        """Each that can be read joins the reader's documents, or replaces the one of its name."""
        self._waiting = waiting = self._waiting | sources

        def use(read: tuple[dict[str, Corpus], dict[str, str]]) -> None:
            self._own, self._waiting = self._own | read[0], {}
            self._set(_joined(self._own.values()), read[1])

        self.status.tell("Reading…")
        self.status.submit(lambda: _read(waiting), use)


def _read(sources: Mapping[str, Any]) -> tuple[dict[str, Corpus], dict[str, str]]:
    """The corpus of each source that has one, and what is wrong with each of the rest."""
    read, failed = {}, {}
    for name, source in sources.items():
        try:
            with warnings.catch_warnings(action="ignore"):  # the status names what was skipped
                read[name] = retrieval.read_corpus(source)
        except (ValueError, OSError) as error:
            failed[name] = str(error).rpartition(f"\n{name}: ")[2]
    return read, failed


def _joined(parts: Collection[Corpus]) -> Corpus | None:
    passages = tuple(dict.fromkeys(passage for part in parts for passage in part))
    skipped = {name: why for part in parts for name, why in part.skipped.items()}
    return Corpus(passages, skipped) if passages else None
