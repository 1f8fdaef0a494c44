"""Searching in other scripts, and for titles as people type them."""

import pytest

from workbench import agents, retrieval


@pytest.mark.parametrize("index", [retrieval.bm25, retrieval.tfidf])
@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("केला", "केला पीला है।", "किला पुराना है।"),
        ("பால்", "பால் வெள்ளை.", "புல் பச்சை."),
        ("กล้วย", "ฉันชอบกินกล้วยมาก", "วันนี้ฝนตกหนัก"),
        ("서울", "서울은 크다.", "부산은 멀다."),
        ("كتاب", "هذا كِتَاب", "هذا بَاب"),
        ("istanbul", "İstanbul büyük.", "İzmir güzel."),
    ],
)
def test_a_word_finds_only_the_text_that_holds_it(index, query, wanted, other):
    assert [hit.text for hit in index(retrieval.read_corpus([other, wanted]))(query)] == [wanted]


def test_neighbouring_characters_outrank_scattered_ones():
    corpus = retrieval.read_corpus(["海上有船。", "上海有很多的船。"])
    assert retrieval.bm25(corpus)("上海")[0].text == "上海有很多的船。"


def observed(source, *actions):
    world = agents.questions(source).environment()
    world.reset({})
    return [world.step(*action).observation for action in actions][-1]


PAGES = {
    "Émile Zola": "He wrote.",
    "tide_tables": "They rise.",
    "C": "Old.",
    "C++": "Newer.",
    "Ombry": "Far.",
}


@pytest.mark.parametrize(
    ("title", "seen"),
    [
        ("emile zola", "He wrote."),
        ("The Tide-Tables", "They rise."),
        ("c++", "Newer."),
        ("Ombrey", "(Closest page: Ombry) Far."),
    ],
)
def test_a_near_title_opens_its_page_and_so_does_a_misspelt_one(title, seen):
    assert observed(PAGES, ("search", title)) == seen


def test_a_near_title_among_a_sources_similar_ones_is_opened():
    class Exact:
        def page(self, title):
            return {"Richard Nixon": "A president.", "Pat Nixon": "A teacher."}.get(title)

        def titles(self, query, k=5):
            return ["Pat Nixon", "Richard Nixon"]

    assert observed(Exact(), ("search", "richard nixon")) == "A president."


def test_lookup_finds_the_start_of_a_word_in_any_script():
    pages = {"Зоо": "Там скот. Там кот."}
    assert observed(pages, ("search", "зоо"), ("lookup", "кот")) == "(Result 1 / 1) Там кот."
