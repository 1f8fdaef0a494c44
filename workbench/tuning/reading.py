"""What can be varied in a solver that answers from documents: the retriever, passage size and k."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from workbench import retrieval
from workbench._arguments import check_choice, check_count
from workbench.retrieval import indexes
from workbench.retrieval._open_book import Reader
from workbench.retrieval.passages import SENTENCES, Corpus, sentences, split
from workbench.tuning.code import Code, Given, Name

RETRIEVERS: dict[str, tuple[Callable[..., indexes.Index], type[indexes.Index]]] = {
    "hybrid": (retrieval.hybrid, indexes.Hybrid),
    "bm25": (retrieval.bm25, indexes.BM25),
    "dense": (retrieval.dense, indexes.Dense),
    "tfidf": (retrieval.tfidf, indexes.TfIdf),
}
MOST_PASSAGES = 8


def recut(corpus: Corpus, sentences: int) -> Corpus:
    """The same documents, in passages of another size."""
    documents = groupby(corpus, lambda passage: (passage.source, passage.title, passage.date))
    texts = ((" ".join(passage.text for passage in passages), about) for about, passages in documents)
    return replace(corpus, passages=tuple(p for text, about in texts for p in split(text, *about, sentences)))


@dataclass(frozen=True)
class Reading:
    """`k` passages of `corpus` by `retriever`. They are cut anew into `sentences`, unless that is 0."""

    retriever: str
    k: int
    sentences: int
    corpus: Corpus = field(compare=False, repr=False)

    def __post_init__(self) -> None:
        check_choice("retriever", self.retriever, RETRIEVERS)
        check_count("k", self.k)
        check_count("sentences", self.sentences, least=0)

    @classmethod
    def of(cls, reader: Reader) -> "Reading | None":
        """None if its retriever is not one of ours, with the usual settings."""
        index = reader.retriever
        scorer = getattr(getattr(index, "by_words", index), "scorer", None)
        name = next((name for name, (_, kind) in RETRIEVERS.items() if type(index) is kind), None)
        if name and isinstance(index, indexes.Index) and (not scorer or (scorer.k1, scorer.b) == (1.5, 0.75)):
            return cls(name, reader.k, 0, index.corpus)
        return None

    @property
    def embeds(self) -> bool:
        return self.retriever in ("dense", "hybrid")

    @property
    def size(self) -> int:
        """The sentences in a passage."""
        return self.sentences or max(
            (len(sentences(p.text)) for p in self.corpus.passages[:20]), default=SENTENCES
        )

    @property
    def name(self) -> str:
        cut = f" of {self.sentences} sentence{'' if self.sentences == 1 else 's'}" if self.sentences else ""
        return f"{self.k} passage{'' if self.k == 1 else 's'}{cut} by {self.retriever}"

    def code(self, given: Given) -> Code:
        corpus = Code(recut, Name("corpus"), self.sentences) if self.sentences else Name("corpus")
        index = Code(
            RETRIEVERS[self.retriever][0], corpus, **{"embedder": given.embedder} if self.embeds else {}
        )
        options = {"demos": given.demos, "prompt": given.prompt, "max_tokens": given.max_tokens}
        return Code(retrieval.open_book, given.model, index, k=self.k, **options)

    def approaches(self) -> Iterator["Reading"]:
        """Each retriever, with more passages and then with as many."""
        for k in (max(self.k, 3), self.k):
            yield from (replace(self, retriever=name, k=k) for name in list(RETRIEVERS)[:3])

    def changes(self) -> Iterator["Reading"]:
        smaller, more = max(1, self.size // 2), min(2 * self.k, max(self.k, MOST_PASSAGES))
        yield replace(self, sentences=smaller)
        yield replace(self, k=more)
        yield replace(self, k=max(1, self.k // 2))
        yield replace(self, sentences=2 * self.size)
        yield from (replace(self, retriever=name) for name in RETRIEVERS)
