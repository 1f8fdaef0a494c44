"""Answering from documents: corpora, retrievers, rerankers, generated knowledge and multi-hop search."""

from workbench.evidence import Passage
from workbench.retrieval._generated_knowledge import generated_knowledge
from workbench.retrieval._ircot import ircot
from workbench.retrieval._memory_conflict import memory_conflict
from workbench.retrieval._open_book import Reading, closed_book, evidence_order, open_book
from workbench.retrieval._rerank import rerank, tune_weights
from workbench.retrieval._rerank_factors import prior
from workbench.retrieval._self_ask import follow_ups, self_ask
from workbench.retrieval.corpus import Documents, read_corpus
from workbench.retrieval.formats import DOCUMENT_ENDINGS
from workbench.retrieval.indexes import bm25, dense, hybrid, load_index, tfidf
from workbench.retrieval.passages import Corpus, Retriever, table_of
from workbench.retrieval.support import recall, recall_of
from workbench.retrieval.web import web
from workbench.retrieval.wikipedia import wikipedia

__all__ = [
    "DOCUMENT_ENDINGS",
    "Corpus",
    "Documents",
    "Passage",
    "Reading",
    "Retriever",
    "bm25",
    "closed_book",
    "dense",
    "evidence_order",
    "follow_ups",
    "generated_knowledge",
    "hybrid",
    "ircot",
    "load_index",
    "memory_conflict",
    "open_book",
    "prior",
    "read_corpus",
    "recall",
    "recall_of",
    "rerank",
    "self_ask",
    "table_of",
    "tfidf",
    "tune_weights",
    "web",
    "wikipedia",
]
