"""Retrievers, rerankers, multi-hop search and generated knowledge, for docs/results.md:

python -m benchmarks.retrieval [recall] [xquad] [hotpotqa] [commonsenseqa]

Replies are cached, so a second start resumes. No method sees a test item's answer.
"""

import workbench as wb
from benchmarks.running import against, exact, main, report, run_all, scores
from benchmarks.tables import accuracy, markdown, table
from benchmarks.workloads import LARGE, SMALL
from workbench import retrieval
from workbench.retrieval import _open_book

RETRIEVERS = {
    "TF-IDF": retrieval.tfidf,
    "BM25": retrieval.bm25,
    "Dense": retrieval.dense,
    "Hybrid": retrieval.hybrid,
}


def corpus_of(name):
    return retrieval.read_corpus(wb.load_documents(name))


def recall():
    for name, depths in {"xquad": (1, 3, 10), "hotpotqa": (2, 4, 10)}.items():
        corpus, questions = corpus_of(name), wb.load_dataset(name)
        indexes = [make(corpus) for make in RETRIEVERS.values()]
        columns = {
            f"Recall@{k}, %": [
                accuracy(scores(retrieval.recall(i, questions, k, progress=False))) for i in indexes
            ]
            for k in depths
        }
        yield f"{name}: {len(questions):,} questions, {corpus.summary}"
        yield markdown({"Retriever": list(RETRIEVERS)} | columns)


def xquad():
    model, index = wb.LocalModel(SMALL, memory_gb=3), retrieval.tfidf(corpus_of("xquad"))
    questions = wb.load_dataset("xquad")
    test = questions.sample(50, random_state=0)
    raw = _open_book.PROMPT.edit(format="raw")  # as the rerankers' prompts are
    orders = retrieval.evidence_order(retrieval.open_book(model, index, prompt=raw))

    def solvers():
        yield "Closed book", retrieval.closed_book(model, prompt=_open_book.CLOSED.edit(format="raw"))
        yield "Open book", orders["evidence first"]
        yield "Open book, question first", orders["question first"]
        # It scores every factor, so the other two then find theirs in the cache.
        yield "Product of experts", retrieval.rerank(model, index, k=3, samples=2)
        yield "RAG", retrieval.rerank(model, index, "rag", k=3, samples=2)
        yield "Noisy channel", retrieval.rerank(model, index, "noisy_channel", k=3, samples=2)

    runs = run_all(solvers(), test, "f1", workers=8)
    yield report(runs, "F1", exact(runs))
    yield against(runs, "Open book", "F1")


def hotpotqa():
    model, index = wb.LocalModel(LARGE, memory_gb=6), retrieval.bm25(corpus_of("hotpotqa"))
    solvers = {
        "Closed book": retrieval.closed_book(model),
        "One search": retrieval.open_book(model, index, 4),
        "Self-Ask with search": retrieval.self_ask(model, index, 2, max_hops=3),
        "IRCoT": retrieval.ircot(model, index, 2, max_steps=4),
    }
    runs = run_all(solvers.items(), wb.load_dataset("hotpotqa").sample(40, random_state=0), "f1", workers=10)
    yield report(runs, "F1", exact(runs))
    yield against(runs, "One search", "F1")
    found = {name: retrieval.recall_of(runs[name]) for name in list(runs)[1:]}
    read = [f"{sum(len(a.evidence.passages) for a in run.answers) / len(run):.1f}" for run in found.values()]
    yield table({name: [scores(run)] for name, run in found.items()}, {"Passages read": read}, "Recall, %")


def commonsenseqa():
    model = wb.LocalModel(SMALL, memory_gb=3)
    solvers = {
        "No knowledge": retrieval.generated_knowledge(model, 0),
        "The model's own statements": retrieval.generated_knowledge(model, 5),
        "GPT-3's statements": retrieval.generated_knowledge(model, 5, column="knowledge"),
    }
    test = wb.load_dataset("commonsenseqa").sample(100, random_state=0)
    yield report(run_all(solvers.items(), test, "label", workers=16), "Accuracy, %")


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (recall, xquad, hotpotqa, commonsenseqa)})
