"""The readers take what a reply plainly states, and nothing else."""

import pytest

from workbench.answers import extract_json, extract_label, extract_number, extract_phrase
from workbench.models.schemas import json_in
from workbench.thoughts import split_thought

NUMBERS = {
    "6 × 10^4": 6e4,
    r"So it is $6.5 \times 10^{-7}$ metres.": 6.5e-7,
    "About 3 x 10⁸ m/s": 3e8,
    "3^12": 531441,
    r"\boxed{2^{10}}": 1024,
    "The answer is 2**5.": 32,
    "It is 5² in all": 25,
    "The floor is 12 m².": 12,
    r"\boxed{90^\circ}": 90,
    "The answer is 5 or 6.": None,
    "The answer is 0.5 or 50%.": 0.5,
    "It leaves at 12:30": None,
    "The answer is 42. Actually, it's 43.": None,
    "Answer: 12\n\nCorrection: 14": None,
    "The answer is 42.\nWait, I slipped. The answer is 48.": 48,
    "The answer is 42. Wait, let me check: 6 * 7 = 42.": 42,
    "It is not 12.": None,
    "Each costs **$5**. So 4 cost $20.": 20,
    "First add **3** and 4.\nThat gives 7.": 7,
    "She has **31** apples. That is 4 more than before.": 31,
    "As of my 2023 knowledge cutoff, I don't have that information.": None,
    "There is not enough information to say how many of the 12 eggs remain.": None,
    "He had 9 pens. The rest cannot be determined.": None,
    "I can't say who won. Together they scored 9.": 9,
    "Total: 42\n\n(Confidence 95%)": 42,
    "42 apples.\nSee page 7 for details.": 42,
    "The answer is 5-6.": None,
    "About 5 to 6 hours": None,
    "It's more than 40.": None,
    "She needs at least 5 buses.": 5,
    "two thirds": None,
    "2024-01-02": None,
    "1.2M": None,
    "1.2m": 1.2,
    "<5": None,
    "Somewhere between 12 and 15.": None,
    "The total is 84.\n\nConfidence: 95%": 84,
    "There are 12 apples. Let me know if you have 1 more question!": 12,
    "About $10k": None,
    "2,5 Millionen": None,
    "two and a half": None,
    "half a million": None,
    "9^999": None,
    "2^{1/2}": None,
    "The answer is 2^n.": None,
    "The answer is (-2)^2.": None,
    "2^3^2": None,
    r"\boxed{5\sqrt{2}}": None,
    r"Both sides are 5. \boxed{\sqrt3}": None,
    r"\boxed{\frac{\sqrt{3}}{2}}": None,
    r"\boxed{\frac{x}{2}}": None,
    r"\boxed{1 + \sqrt{5}}": None,
    r"\boxed{5-2\sqrt{3}}": None,
    "The area is 25π.": None,
    "It is 3√2 long": None,
    "The answer is 3 + 4.": None,
    r"5\sqrt{2} \approx 7.07": 7.07,
    r"-\frac 34": -0.75,
    r"\frac{\mathbf{9}}{4}": 2.25,
    r"\boxed{\dfrac1{8}}": 0.125,
    r"The answer is $2\tfrac{1}{2}$": 2.5,
    "2.400.000": 2_400_000,
    "It costs 1.234.567,5 €.": 1_234_567.5,
    "37 250": 37250,
    "The town has 1 204 300 people.": 1_204_300,
    "12'500": 12500,
    "CHF 1’200.50": 1200.5,
    "1.250,75": 1250.75,
    "0,125": 0.125,
    "1.250": 1.25,
    "She buys 3 100-gram bars.": 3,
    "１２．５": 12.5,
    "－３": -3,
    "共卖出16本。": 16,
    "りんごは12個です。": 12,
    "每天卖4本，所以答案是16本，共4天。": 16,
    "3天共卖出16本。": None,
    "人口是3.5万。": 35000,
    "3万5000": None,
    'The final answer is:\n{"reasoning": "Mia has 40, and doubles it.", "answer": "80"}': 80,
    '```json\n{"result": 7, "steps": ["3 + 4", "checked 2 times"]}\n```': 7,
    '{"answer": null, "reason": "2 facts are missing"}': None,
    'With {"apple": 3}, four cost 12.': 12,
    "[THINK]The answer is 3.[/THINK]4": 4,
    "<think>The answer is 3.": None,
}


@pytest.mark.parametrize("reply", NUMBERS)
def test_a_number_has_its_value_or_none(reply):
    assert extract_number(reply) == NUMBERS[reply]


LABELS = ["urgent", "billing", "bug", "accurate", "positiv"]


@pytest.mark.parametrize(
    "reply",
    [
        "I don't believe this is urgent.",
        "Only partly accurate.",
        "nicht positiv",
        "Ce n'est pas urgent.",
        "Far from **accurate**.",
        "Accurate, but only in part.",
        "It would be a stretch to call it urgent.",
        "If it were late, it would be urgent.",
        "Is it urgent?",
        "Urgent: no",
        "Maybe billing",
        "Ruled out:\nbilling",
        "I can't classify this. An example of a valid reply would be:\nbilling",
        "It could be billing.\nOr it could be\nbug",
        "Wrong answer: bug",
        "~~urgent~~",
        "This is a billing issue. However, the log shows a crash.",
        "Answer: billing. A bug is just as likely.",
        "Answer: billing\nAnswer: bug",
        "billing\nbug",
        '{"urgent": false}',
        "<think>It is urgent.",
    ],
)
def test_a_label_that_is_denied_hedged_or_left_open_is_not_read(reply):
    assert extract_label(reply, LABELS) is None


@pytest.mark.parametrize(
    "reply",
    [
        "This is a billing issue.",
        "Label: billing",
        "**billing**",
        "**Category:** Billing",
        "I would classify this ticket as **billing**, because of the double charge.",
        "Sure! Here is the label:\n\n`billing`\n\nLet me know if you need more.",
        "The card was charged twice. It is not a bug.\n\nbilling",
        "Billing - the customer was charged twice.",
        "Answer: bug\nOn second thought, nothing crashed.\nFinal answer: billing",
        '{"reasoning": "It is no bug.", "label": "billing"}',
        '```json\n{"queue": "billing"}\n```',
        "Billing (the card was charged twice)",
        "<answer>billing</answer>",
        "It is a bug.</think>billing",
    ],
)
def test_a_label_that_is_plainly_stated_is_read(reply):
    assert extract_label(reply, LABELS) == "billing"


@pytest.mark.parametrize(
    ("reply", "labels", "label"),
    [
        ("Answer: C\nOn second thought…\nFinal answer: A", "ABCD", "A"),
        ("B\n\nWait, I misread it.\n\nThe final answer is $\\boxed{D}$", "ABCD", "D"),
        ("The answer is B) Paris.", "ABCD", "B"),
        ("Answer: B\n\nQuestion: And the next?\nAnswer: C", "ABCD", "B"),
        ("正确选项是C。", "ABCD", "C"),
        ("正解はAです。", "ABCD", "A"),
        ("不是C。", "ABCD", None),
        ("答案是正面。", ["正面", "负面"], "正面"),
        ("并非正面。", ["正面", "负面"], None),
        ("I see no mistakes here, so the rubric is met.", ["yes", "no"], None),
        ('It just says "yes", so it fails.', ["yes", "no"], None),
        ('The answer is "yes". That is wrong.', ["yes", "no"], None),
        ("No errors were found.", ["yes", "no"], None),
        ("Is it rude? No. Is it right? It is.\nIt has no slips.\n\n**Yes**", ["yes", "no"], "yes"),
        ("No, the date is wrong.", ["yes", "no"], "no"),
        ("No. I'm sorry, but I cannot answer this.", ["yes", "no"], None),
    ],
)
def test_letters_verdicts_and_other_scripts(reply, labels, label):
    assert extract_label(reply, labels) == label


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ('{"a": 1, "b": [2, 3,],}', {"a": 1, "b": [2, 3]}),
        (r'{"a": "solve \(x\)"}', {"a": r"solve \(x\)"}),
        ('```sh\nfind . -exec rm {} +\n```\n{"a": 1}', {"a": 1}),
        ('```bash\ncurl -d \'{"q": 0}\'\n```\nIt gives {"a": 1}', {"a": 1}),
        ("{'a': True, 'b': None}", {"a": True, "b": None}),
        ('{a: "x"}', {"a": "x"}),
        ('{\n"a": 1, // first\n"b": 2\n}', {"a": 1, "b": 2}),
        ('Given {x: 1}, I get {"a": 2}', {"a": 2}),
        ("{}", {}),
        ('{"a": 1, "b": "half a wo', None),
        ('```json\n{"a": [1, 2\n```', None),
        ('{"a": , "b": 2}', None),
        ('{"a": <number>}', None),
    ],
)
def test_slips_in_json_are_mended_but_gaps_are_not(reply, value):
    assert extract_json(reply) == value


@pytest.mark.parametrize(
    ("reply", "phrase"),
    [
        ("Here is the answer:\n\n**4**", "4"),
        ("Good question!\n\nMary Shelley", "Mary Shelley"),
        ("## Answer\nParis\n\nThe passage says so.", "Paris"),
        ("The passage names two towns.\n**Answer:** Paris", "Paris"),
        ("I read it all.\nThe answer is:\nParis", "Paris"),
        ("Paris\nIt lies on the Seine.", "Paris"),
        ("Let me look.\nIt names two towns.", None),
        ("They are:\n- Paris\n- Lyon", None),
        ("Paris\n\nWait, it is Lyon.", None),
        ("Here is the answer:", None),
    ],
)
def test_a_short_answer_is_found_after_a_preamble(reply, phrase):
    assert extract_phrase(reply) == phrase


@pytest.mark.parametrize(
    "reply", ["Close the tag with </think> at the end.", '{"name": "a </think> b"}', "Write `</think>` last."]
)
def test_a_mark_that_is_only_spoken_of_closes_no_thought(reply):
    assert split_thought(reply) == ("", reply)


def test_a_number_too_large_for_a_float_is_no_json():
    assert json_in('{"total": 1e999}') is None
