"""Choosing what to search, and how: the given documents, a set by name or an upload, and a retriever."""

import warnings
from collections.abc import Callable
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
        self._own: Corpus | None = None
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
        self._form, self.status = row(self.upload, self.path), Latest()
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

    def _set(self, corpus: Corpus | None) -> None:
        self.corpus = corpus
        if corpus is not None:
            self._index = cache(lambda name: RETRIEVERS[name](corpus))
            skipped = [f"Skipped {name}: {why}" for name, why in list(corpus.skipped.items())[:MOST_NAMED]]
            self.status.tell(" ".join([f"{corpus.summary}.", *skipped]), "warning" if skipped else "quiet")
        self._on_change()

    def _choose(self) -> None:
        choice = self.choice.value
        show(self._form, choice == OWN)
        self.status.cancel()
        self._set({GIVEN: self._given, OWN: self._own}.get(choice))
        if choice not in (GIVEN, OWN):
            self.status.tell(f"Loading {choice}…")
            self.status.submit(lambda: retrieval.read_corpus(wb.load_documents(choice)), self._set)

    def _uploaded(self) -> None:
        if entries := self.upload.value:
            with self.muted():  # emptied, so that the same file can be chosen again after an edit
                self.upload.value, self.path.value = (), ""
            self._read(entries)

    def _typed(self) -> None:
        if text := self.path.value.strip().strip("\"'"):
            self._read(text)

    def _read(self, source: Any) -> None:
        def read() -> Corpus:
            with warnings.catch_warnings(action="ignore"):  # the status names what was skipped
                return retrieval.read_corpus(source)

        def use(corpus: Corpus) -> None:
            self._own = corpus
            self._set(corpus)

        self._own = None
        self._set(None)
        self.status.tell("Reading…")
        self.status.submit(read, use)
