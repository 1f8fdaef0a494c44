import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench import paths
from workbench.answers import extract_json, extract_label, extract_number, normalize_text, same_number

NUMBERS = {
    "So 48": 48,
    "1.25": 1.25,
    "-15": -15,
    "1,000": 1000,
    "$1000": 1000,
    "1000.0": 1000,
    r"3 boxes, so **\$1,250.00**!": 1250,
    r"\boxed{12}": 12,
    r"So $\boxed{\frac{3}{4}}$ of the 8 cakes.": 0.75,
    r"\boxed{-\dfrac{1}{2}}": -0.5,
    r"\boxed{1{,}200 \text{ m}^2}": 1200,
    "The answer is 4 packs of 6.": 4,
    "The answer is 6 * 7 = 42.": 42,
    "The answer is 5. Wait, I missed one. The answer is 6.": 6,
    "The answer is 18 because 9 * 2 = 18 and 3 are left.": 18,
    "The final answer is:\n\n**72** clips in 2 months": 72,
    "The answer is 4.\n\nQ: Tom has 9 cats.\nA: The answer is 9.": 4,
    "**Answer:** 12 eggs in 3 boxes": 12,
    "Answer: 3 bags hold 3 * 12 = 36. She eats 5, so 31 are left.": 31,
    "Answer: 31\n\nExplanation: 36 - 5 = 31, from 3 bags.": 31,
    "Answer: 31\nShe starts with 3 * 12 = 36 and eats 5.": 31,
    "A: Roger has 5 balls. He buys 6. Now he has 11.": 11,
    "9 * 2 = <<9*2=18>>18\n#### 18": 18,
    "#### 1. Add\n2 + 3 = 5\n#### 2. Double\n5 * 2 = 10": 10,
    "1. She buys 12.\n2. She eats 5.\n3. That leaves her 7.\n4. Done.": 7,
    "42\n\nThat is 6 times 7.": 42,
    "She keeps **31** apples. She ate 5.": 31,
    "**Step 1:** 3 * 12 = 36\n**Step 2:** 36 - 5 = 31": 31,
    "So she has 31 apples left after 2 days": 31,
    "After 2 days, she has 31 apples.": 31,
    "In 5 years he will be 17.": 17,
    "The cost of 3 books is €12.50.": 12.5,
    "It takes 5 hours to paint 3 rooms.": 5,
    "She had 5 and now has 3.": 3,
    "She has 31 left (36 - 5).": 31,
    "The 3 friends pay $12 each. Hope that helps!": 12,
    "It falls to −6 degrees.": -6,
    "He is at -$20.": -20,
    "10-3=7": 7,
    "You save $4 + $2 = $6 for 2 tubs and 4 packets.": 6,
    "3 * 12 = 36 and she eats 5, so 31 are left.": 31,
    "To find the answer, the first step is to add 3 and 4. Doubling gives 14.": 14,
    "It takes 3-5 days.": None,
    "- 5 apples": 5,
    "3/4": 0.75,
    "1 1/2 cups": 1.5,
    "2½ cups": 2.5,
    "It rose by 25%.": 25,
    ".5": 0.5,
    "So...5": 5,
    "3,5": 3.5,
    "1\u202f234": 1234,
    "$1.5 million": 1_500_000,
    "2e3": 2000,
    "Seven.": 7,
    "One": 1,
    "twenty-one": 21,
    "two thousand three hundred and five": 2305,
    "She eats 2 of them. The answer is seventeen.": 17,
    "<think>The answer is 3.</think>4": 4,
    "First, 6 x 7 =": None,
    "No one can know that.": None,
    "H2O": None,
    "1/0": None,
    "9" * 400: None,
    "": None,
}


@pytest.mark.parametrize("reply", NUMBERS, ids=lambda reply: reply[:40])
def test_the_number_meant(reply):
    assert extract_number(reply) == NUMBERS[reply]


def test_numbers_reproduce_the_marks_of_gsm8k():
    path = paths.benchmarks() / "gsm8k" / "example_model_solutions.jsonl"
    if not path.is_file():
        pytest.skip("WORKBENCH_DATA has no gsm8k/example_model_solutions.jsonl")
    agreed = 0
    for record in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        gold = extract_number(record["ground_truth"])
        for model in (value for value in record.values() if isinstance(value, dict)):
            value = extract_number(model["solution"])
            agreed += (value is not None and same_number(value, gold)) == model["is_correct"]
    assert agreed == 5276


@given(
    st.integers(-(10**12), 10**12), st.sampled_from(["{}", "The answer is {:,}.", "So **{:,.2f}** in 2 days"])
)
def test_a_written_number_reads_back(number, form):
    assert extract_number(form.format(number)) == number


def test_same_number():
    assert same_number(0.1 + 0.2, 0.3)
    for a, b in [(123456, 123457), (-6, 6), (125, 1.25), (10**12, 10**12 + 1), (0, 1e-6)]:
        assert not same_number(a, b)


MOODS, LETTERS, CARDS = ["positive", "negative"], list("ABCDE"), ["card", "card_lost", "card_late"]


@pytest.mark.parametrize(
    ("reply", "labels", "label"),
    [
        (" **Positive**.", MOODS, "positive"),
        ("It is _negative_, I think", MOODS, "negative"),
        ("It is not positive.", ["positive", "not positive"], "not positive"),
        ("It is positive.", ["not positive", "positive"], "positive"),
        ("It is not positive.", MOODS, None),
        ("It isn't positive, it's negative.", MOODS, "negative"),
        ("Not positive, negative.", MOODS, "negative"),
        ("positive or negative", MOODS, None),
        ("Positive, negative", MOODS, None),
        ("Partly positive and partly negative.", MOODS, None),
        ("Of positive and negative, I choose negative.", MOODS, "negative"),
        ("Some positive words appear. Sentiment: negative", MOODS, "negative"),
        ("It has positive words and negative ones. Overall it is positive.", MOODS, "positive"),
        ("Negative. The positive start is sarcasm.", MOODS, "negative"),
        ("positive\n\nReview: awful\nSentiment: negative", MOODS, "positive"),
        ("positively dreadful", MOODS, None),
        ("", MOODS, None),
        ("a", LETTERS, "A"),
        ("A) Paris", LETTERS, "A"),
        ("A is right.", LETTERS, "A"),
        ("I pick A here.", LETTERS, "A"),
        ("The answer is (b).", LETTERS, "B"),
        ("A dog is a pet, e.g. a poodle.", LETTERS, None),
        ("A good choice would be D", LETTERS, "D"),
        ("I'd say B", LETTERS, "B"),
        ("A. red\nB. green\nC. blue", LETTERS, None),
        ("This is about a Card Lost.", CARDS, "card_lost"),
        (r"`card\_late`", CARDS, "card_late"),
        ("card_lost_abroad", CARDS, None),
        ("Yes, there is no doubt.", ["yes", "no"], "yes"),
        ("I know nothing.", ["yes", "no"], None),
        ("It is C++ code", ["C", "C++"], "C++"),
        ("I give it 4 stars", list("12345"), "4"),
        ("About 4.5 or 14", list("12345"), None),
        ("It scores -1 here", ["-1", "1"], "-1"),
    ],
)
def test_the_label_meant(reply, labels, label):
    assert extract_label(reply, labels) == label


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ('{"a": {"b": "}"}}', {"a": {"b": "}"}}),
        ('In the form {"a": 0}:\n```json\n{"a": 1}\n```', {"a": 1}),
        ('Use {braces}, as in {"a": "x\\"y"}. Done.', {"a": 'x"y'}),
        ('Not {"a": ...} but {"a": 2}', {"a": 2}),
        ('{"a": {"b": 1}, "c": ', None),
        ("[1, 2]", None),
    ],
)
def test_the_object_meant(reply, value):
    assert extract_json(reply) == value


def test_normalize_text():
    assert normalize_text("  The Eiffel-Tower! ") == normalize_text("eiffel tower")
    assert normalize_text("$1,000.") == "1000"
    distinct = ["A", "", "?", "1.5", "15", "-15", ".5", "5", "1/5", "C", "C++", "C#", "vitamin A", "vitamin"]
    assert len({normalize_text(text) for text in distinct}) == len(distinct)


@given(st.text() | st.text('0123456789 .,-/=*<>{}"\\\nAe'))
def test_any_text_can_be_read(text):
    extract_number(text), extract_json(text), normalize_text(text)
    assert extract_label(text, LETTERS) in [*LETTERS, None]


@pytest.mark.parametrize(
    "piece",
    [
        "1",
        "1,",
        " ",
        "\n",
        "_",
        "(",
        '{"',
        "*",
        "<<",
        "answer is ",
        "one ",
        "so A ",
        "#### 1",
        "a: ",
        "1.000",
        "^2",
    ],
)
def test_a_reply_that_loops_is_read_quickly(piece):
    text, start = f"x {piece * (50_000 // len(piece))}x", time.process_time()
    extract_number(text), extract_label(text, LETTERS), extract_json(text), normalize_text(text)
    assert time.process_time() - start < 2
