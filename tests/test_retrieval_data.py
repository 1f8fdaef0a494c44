import hashlib
import json
import re
from collections import Counter
from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

import workbench as wb
from workbench import paths
from workbench.datasets import document_names
from workbench.datasets.benchmarks.questions import QUESTIONS
from workbench.items import fingerprint, gives_answer_away
from workbench.retrieval.passages import sentences
from workbench.widgets.core import data

SIZES = {
    "atlas_one_hop": {"train": 30, "test": 60},
    "atlas_two_hop": {"train": 60, "test": 40},
    "atlas_claims": {"train": 18, "test": 42},
    "atlas_dated": {"test": 24},
    "changed_facts": {"test": 24},
}


def texts(name):
    documents = wb.load_documents(name)
    assert documents["source"].is_unique and (documents != "").all(axis=None)
    return dict(zip(documents["source"], documents["text"], strict=True))


def rows(name, *splits):
    return list(pd.concat(wb.load_dataset(name, split) for split in splits or SIZES[name]).itertuples())


def says(text, words):
    return re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text) is not None


def facts(row):
    """Each hop's article and answer."""
    return list(zip(json.loads(row.gold_sources), dict(json.loads(row.gold_hops)).values(), strict=True))


@pytest.fixture(scope="module")
def atlas():
    return texts("atlas")


@pytest.mark.parametrize("name", SIZES)
def test_a_bundled_set_has_its_rows_once_and_shows_solvers_only_the_input(name):
    for split, size in SIZES[name].items():
        table = wb.load_dataset(name, split)
        assert len(table) == size and (table != "").all(axis=None)
        assert [column for column in table if not gives_answer_away(column)] == ["input"]
    assert len({fingerprint(row.input) for row in rows(name)}) == sum(SIZES[name].values())


@pytest.mark.parametrize("name", SIZES)
def test_panels_can_offer_a_bundled_set(name):
    assert name in wb.dataset_names(bundled=True)
    chosen = data.named(name)
    assert len(chosen.items) and len(chosen.pool)


def test_the_articles_are_short_and_linked(atlas):
    documents = wb.load_documents("atlas")
    assert list(documents) == ["source", "title", "text"] and documents["source"].equals(documents["title"])
    lengths = Counter(len(sentences(text)) for text in atlas.values())
    assert (sum(lengths[n] for n in range(3, 6)), sum(lengths[n] for n in range(7, 11))) == (81, 8)
    for title, text in atlas.items():
        assert title in text
        assert any(says(text, other) for other in atlas if other != title)


@pytest.mark.parametrize("name", ["atlas_one_hop", "atlas_two_hop", "atlas_claims"])
def test_every_gold_source_is_an_article(name, atlas):
    for row in rows(name):
        assert set() < set(json.loads(row.gold_sources)) <= atlas.keys()


def test_a_one_hop_target_stands_in_its_article(atlas):
    for row in rows("atlas_one_hop"):
        [source] = json.loads(row.gold_sources)
        assert says(atlas[source], row.target) and len(row.target.split()) <= 4
        assert not says(row.input, row.target)
    kinds = Counter(row.gold_type for row in rows("atlas_one_hop"))
    assert kinds == {"direct": 52, "paraphrase": 30, "description": 8}


def test_each_hop_is_answered_by_its_article_and_by_a_line_of_the_rationale(atlas):
    for row in rows("atlas_two_hop"):
        assert len(facts(row)) == 2
        for (source, answer), line in zip(facts(row), row.rationale.split("\n"), strict=True):
            assert says(atlas[source], answer) and says(line.lower(), answer.lower())


def test_a_bridge_question_needs_both_articles(atlas):
    for row in rows("atlas_two_hop"):
        (first, bridge), (second, answer) = facts(row)
        assert first in row.input
        if row.gold_type == "comparison":
            assert second in row.input and row.target in (first, second)
            continue
        assert (bridge, answer) == (second, row.target)
        assert second in atlas[first] and second not in row.input
        assert second in json.loads(row.gold_hops)[1][0]
        assert first not in atlas[second] and answer.lower() not in atlas[first].lower()
    assert Counter(row.gold_type for row in rows("atlas_two_hop")) == {"bridge": 85, "comparison": 15}


def test_no_two_hop_demonstration_gives_away_a_hop_of_a_test_question():
    train, test = (
        {fact for row in rows("atlas_two_hop", split) for fact in facts(row)} for split in ("train", "test")
    )
    assert not train & test


@pytest.mark.parametrize(("split", "each"), [("train", 6), ("test", 14)])
def test_claims_are_balanced(split, each):
    labels = Counter(row.target for row in rows("atlas_claims", split))
    assert labels == dict.fromkeys(["supports", "refutes", "not enough info"], each)


@pytest.mark.parametrize("name", ["atlas_dated", "changed_facts"])
def test_the_newer_notice_gives_the_target_and_the_older_one_does_not(name):
    for row in rows(name):
        assert date.fromisoformat(row.gold_old_date) < date.fromisoformat(row.gold_date)
        assert says(row.gold_evidence, row.target) and says(row.gold_old_evidence, row.gold_old)
        assert not says(row.gold_old_evidence, row.target)


def test_the_news_holds_both_notices_of_each_fact():
    news, text = wb.load_documents("atlas_news"), texts("atlas_news")
    assert list(news) == ["source", "title", "text", "date"] and len(news) == 48
    dates = dict(zip(news["text"], news["date"], strict=True))
    for row in rows("atlas_dated"):
        assert [text[source] for source in json.loads(row.gold_sources)] == [row.gold_evidence]
        assert (dates[row.gold_old_evidence], dates[row.gold_evidence]) == (row.gold_old_date, row.gold_date)


def test_changed_facts_are_set_in_the_2040s_and_half_name_the_old_answer():
    assert all(row.gold_date.startswith("204") for row in rows("changed_facts"))
    assert sum(says(row.gold_evidence, row.gold_old) for row in rows("changed_facts")) == 12


def test_names():
    assert document_names(bundled=True) == ["atlas", "atlas_news"]
    assert document_names(bundled=False) == ["xquad", "hotpotqa", "musique"]
    for name in ("atlas_one_hop", "commonsenseqa"):
        with pytest.raises(ValueError, match=f"No documents called '{name}'. Pass one of: atlas, "):
            wb.load_documents(name)
    with pytest.raises(ValueError, match=r"No data set 'atlas'.*load_documents"):
        wb.load_dataset("atlas")
    with pytest.raises(ValueError, match="No split 'train' in xquad"):
        wb.load_dataset("xquad", "train")


@pytest.fixture
def load(monkeypatch, tmp_path):
    """The examples and documents of a benchmark whose downloaded file holds `records`."""
    monkeypatch.setenv("WORKBENCH_DATA", str(tmp_path))

    def load(name, records):
        content = json.dumps(records).encode()
        (tmp_path / name).mkdir()
        (tmp_path / name / "test.json").write_bytes(content)
        splits = {"test": ("test.json", hashlib.sha256(content).hexdigest())}
        monkeypatch.setitem(QUESTIONS, name, replace(QUESTIONS[name], splits=splits))
        documents = wb.load_documents(name).to_numpy().tolist() if name in document_names() else None
        return wb.load_dataset(name).to_dict("records"), documents

    return load


def test_xquad_numbers_the_paragraphs_of_an_article(load):
    question = {"question": "Q? ", "answers": [{"text": "B"}]}
    paragraphs = [{"context": "A.", "qas": []}, {"context": "B.", "qas": [question]}]
    assert load("xquad", {"data": [{"title": "Big_Cup", "paragraphs": paragraphs}]}) == (
        [{"input": "Q?", "target": "B", "gold_sources": '["Big Cup (2)"]'}],
        [["Big Cup (1)", "Big Cup", "A."], ["Big Cup (2)", "Big Cup", "B."]],
    )


def test_hotpotqa_lists_an_article_once_under_a_readable_title(load):
    record = {
        "question": "Q?",
        "answer": "yes",
        "type": "bridge",
        "supporting_facts": [["A &amp; B", 0], ["A &amp; B", 1]],
        "context": [["A &amp; B", ["One.", " Two."]]],
    }
    assert load("hotpotqa", [record, record]) == (
        [{"input": "Q?", "target": "yes", "gold_sources": '["A & B"]', "gold_type": "bridge"}] * 2,
        [["A & B", "A & B", "One. Two."]],
    )


def test_musique_tells_apart_paragraphs_of_one_title_and_keeps_the_order_of_hops(load):
    record = {
        "question": "Q?",
        "answer": "Z",
        "answer_aliases": ["Zed"],
        "paragraphs": [{"title": title, "paragraph_text": text} for title, text in ("Ax", "Ay", "Bz")],
        "question_decomposition": [
            {"question": "Who?", "answer": "A", "paragraph_support_idx": 2},
            {"question": "Where is #1?", "answer": "Z", "paragraph_support_idx": 1},
        ],
    }
    [example], documents = load("musique", [record])
    assert documents == [["A (1)", "A", "x"], ["A (2)", "A", "y"], ["B", "B", "z"]]
    assert example == {
        "input": "Q?",
        "target": "Z",
        "gold_answers": '["Zed"]',
        "gold_sources": '["B", "A (2)"]',
        "gold_hops": '[["Who?", "A"], ["Where is A?", "Z"]]',
    }


def test_commonsenseqa_has_choices_and_statements(load):
    record = {"query": "Q?", "cands": ["a", "b"], "answer": "b", "knowledges": ["K."]}
    examples, _ = load("commonsenseqa", [record])
    assert examples == [{"input": "Q?", "target": "b", "choices": '["a", "b"]', "knowledge": '["K."]'}]


def published(name, *others):
    """Skip the test unless the benchmark's file, and `others` beside it, are on this machine."""
    for file in (QUESTIONS[name].splits["test"][0], *others):
        if not (paths.benchmarks() / name / file).is_file():
            pytest.skip(f"WORKBENCH_DATA lacks {name}/{file}")
    return wb.load_dataset(name)


@pytest.mark.parametrize(
    ("name", "questions", "documents"), [("xquad", 1190, 240), ("hotpotqa", 100, 994), ("musique", 100, 1890)]
)
def test_a_real_answer_stands_in_a_gold_source(name, questions, documents):
    table, text = published(name), texts(name)
    assert (len(table), len(text)) == (questions, documents)
    assert [column for column in table if not gives_answer_away(column)] == ["input"]
    for row in table.itertuples():
        evidence = " ".join(text[source] for source in json.loads(row.gold_sources))
        assert row.target in ("yes", "no") or row.target in evidence


def test_the_recorded_statements_belong_to_the_official_commonsenseqa_questions():
    table = published("commonsenseqa", "dev_rand_split.jsonl")
    with (paths.benchmarks() / "commonsenseqa" / "dev_rand_split.jsonl").open(encoding="utf-8") as lines:
        official = [json.loads(line) for line in lines]
    assert len(table) == 1221
    for row, record in zip(table.itertuples(), official, strict=True):
        choices = {choice["label"]: choice["text"] for choice in record["question"]["choices"]}
        assert (row.input, row.target) == (record["question"]["stem"].strip(), choices[record["answerKey"]])
        assert json.loads(row.choices) == list(choices.values())
        assert 1 <= len(json.loads(row.knowledge)) <= 20
