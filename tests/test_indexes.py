import math
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench import retrieval
from workbench.retrieval import Passage, indexes, passages

TEXTS = {
    "Cats": "Cats hunt mice at night.",
    "Dogs": "Dogs guard sheep. Sheep follow dogs.",
    "Boats": "A boat carries sheep across the river.",
}
CORPUS = [Passage(text, title, title) for title, text in TEXTS.items()]


def bag(texts):
    rows = np.zeros((len(texts), 64))
    for row, text in zip(rows, texts, strict=True):
        for word in indexes.words(text):
            row[zlib.crc32(word[:3].encode()) % 64] += 1
    return rows


MAKERS = {
    "tfidf": retrieval.tfidf,
    "bm25": retrieval.bm25,
    "dense": lambda corpus: retrieval.dense(corpus, embedder=bag),
    "hybrid": lambda corpus: retrieval.hybrid(corpus, embedder=bag),
}
each_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def sources(found):
    return [passage.source for passage in found]


@given(st.text(), st.integers(1, 7))
def test_splitting_loses_no_character_but_spaces(text, size):
    cut = passages.split(text, size=size)
    assert "".join("".join(p.text for p in cut).split()) == "".join(text.split())
    assert [p.number for p in cut] == list(range(1, len(cut) + 1))


def test_text_without_full_stops_is_still_cut():
    assert max(len(p.text) for p in passages.split("word " * 10_000)) <= 6 * 1001


@each_kind
def test_the_best_passage_comes_first_with_its_score(make):
    found = make(CORPUS)("Which DOGS guard sheep?", 2)
    assert sources(found) == ["Dogs", "Boats"]
    assert found[0].score > found[1].score > 0


@each_kind
def test_a_small_corpus_gives_no_phantom_passages(make):
    assert sorted(sources(make(CORPUS)("cats sheep", 50))) == sorted(TEXTS)
    assert make(CORPUS)("  ") == []


@each_kind
def test_ties_go_to_the_earlier_passage(make):
    twins = [Passage("Sheep graze.", str(n)) for n in range(200)]
    assert sources(make(twins)("sheep", 3)) == ["0", "1", "2"]


@pytest.mark.parametrize("make", [retrieval.tfidf, retrieval.bm25])
def test_no_shared_word_is_no_hit(make):
    assert make(CORPUS)("zebra") == make(CORPUS)("what is the ?") == []
    assert sources(make([Passage("東京は首都です。", "a"), Passage("大阪の城。", "b")])("首都")) == ["a"]
    with pytest.raises(wb.SetupError, match="common words"):
        make([Passage("It is the ...")])


def test_scores_are_those_worked_by_hand():
    corpus = [Passage("red fox"), Passage("blue fox fox hen")]
    assert retrieval.bm25(corpus)("red")[0].score == pytest.approx(math.log(2) / (1 + 1.5 * 0.75), abs=1e-4)
    rare = 1 + math.log(3 / 2)
    assert retrieval.tfidf(corpus)("red")[0].score == pytest.approx(rare / math.hypot(rare, 1), abs=1e-4)


def test_a_hybrid_finds_what_words_alone_miss():
    assert retrieval.bm25(CORPUS)("hunting") == []
    assert sources(MAKERS["hybrid"](CORPUS)("hunting", 1)) == ["Cats"]


@each_kind
def test_bad_input_is_named(make):
    for corpus, cause in ([], "no passages"), ("notes/", "read_corpus"), (["text"], "read_corpus"):
        with pytest.raises(wb.SetupError, match=cause):
            make(corpus)
    with pytest.raises(wb.SetupError, match="k=0"):
        make(CORPUS)("cats", 0)
    with pytest.raises(wb.SetupError, match="query is text"):
        make(CORPUS)({"input": "cats"})


@each_kind
def test_a_loaded_index_answers_alike_and_embeds_only_the_query(make, tmp_path):
    index, embedded = make(retrieval.Corpus(tuple(CORPUS), {"scan.pdf": "no text"})), []
    loaded = retrieval.load_index(
        index.save(tmp_path / "index.npz"), embedder=lambda texts: embedded.extend(texts) or bag(texts)
    )
    assert type(loaded) is type(index) and loaded.corpus == index.corpus
    assert [vars(p) for p in loaded("sheep")] == [vars(p) for p in index("sheep")]
    assert set(embedded) <= {"sheep"}


def test_an_index_refuses_another_embedder_and_a_damaged_file(tmp_path):
    path = MAKERS["dense"](CORPUS).save(tmp_path / "index.npz")
    with pytest.raises(wb.SetupError, match="embedder="):
        retrieval.load_index(path)
    with pytest.raises(wb.SetupError, match="another size"):
        retrieval.load_index(path, embedder=lambda texts: bag(texts)[:, :9])("sheep")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(wb.SetupError, match="not a saved index"):
        retrieval.load_index(path)


def test_an_index_of_format_1_opens():
    index = retrieval.load_index(Path(__file__).parent / "formats/index-1.npz", embedder=bag)
    assert list(index.corpus) == CORPUS and sources(index("hunting", 1)) == ["Cats"]


def test_recall_is_the_share_of_supporting_documents():
    questions = pd.DataFrame(
        {
            "input": ["guard sheep", "mice", "zebra"],
            "gold_sources": ['["Dogs", "Boats"]', "Cats", "Cats | Dogs"],
        }
    )
    index = retrieval.bm25(CORPUS)
    assert retrieval.recall(index, questions, 1).table.score.tolist() == [0.5, 1, 0]
    assert retrieval.recall(index, questions, 2).table.score.tolist() == [1, 1, 0]
    with pytest.raises(wb.SetupError, match="'cats', are not in the corpus"):
        retrieval.recall(index, questions.assign(gold_sources="cats"))
    with pytest.raises(wb.SetupError, match="gold_sources"):
        retrieval.recall(index, questions[["input"]])
