"""`answer` and `classify`."""

import math

import pytest
from scripted import Scripted

import workbench as wb
from workbench.answers import extract_number
from workbench.models import Completion
from workbench.solvers import solve

QA = wb.Prompt("Q: {input}\nA: {target}")


def by_table(logprobs):
    return Scripted(score=lambda text, ending: logprobs[ending])


def with_top(text, top, finish="stop"):
    logprobs = {token: math.log(p) for token, p in top.items()}
    return Scripted(lambda *_: Completion(text, finish, (text,), (logprobs,)))


def test_an_answer_carries_its_call():
    made = wb.answer(Scripted(" It is 12. "), QA, parse=extract_number)("3 x 4")
    assert (made.value, made.status, made.tokens, repr(made)) == (12, "ok", 9, "Answer(12.0)")
    assert made.calls[0].reply_text == " It is 12. "


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Completion("First, 6 x 7 =", "length"), "truncated"),
        (Completion("I cannot help with 7", "refusal"), "unparsed"),
        (Completion(""), "unparsed"),
        (Completion("No idea"), "unparsed"),
    ],
)
def test_what_is_no_answer_is_never_parsed_as_one(reply, status):
    made = wb.answer(Scripted(lambda *_: reply), QA, parse=extract_number)("6 x 7")
    assert (made.value, made.status) == (None, status) and status in made._repr_html_()


def test_only_raw_text_ends_where_another_example_begins():
    rambling = "one\n\ntwo\nQ: more"
    assert wb.answer(Scripted(rambling), QA)("x").value == rambling
    assert wb.answer(Scripted(rambling, chat=False), QA)("x").value == "one"
    assert wb.answer(Scripted(rambling), QA, stop=())("x").value == rambling
    assert wb.answer(Scripted(rambling), QA, stop="wo")("x").value == "one\n\nt"


@pytest.mark.parametrize("template", ["{input}\nLabel:", "{input}\nLabel: ", "{input}\nLabel: {target}"])
def test_whole_labels_are_scored_however_the_template_ends(template):
    model = by_table({" card_lost": math.log(0.01), " card_late": math.log(0.03)})
    made = wb.classify(model, template, ["card_lost", "card_late"])("x")
    assert (made.value, made.method, model.asked) == ("card_late", "scores", ["x\nLabel:"])
    assert made.probs == pytest.approx({"card_lost": 0.25, "card_late": 0.75})


@pytest.mark.parametrize(("one", "two", "winner"), [(-9, -9, "10"), (-1, -20, "1"), (-20, -1, "1")])
def test_a_label_that_begins_another_must_be_seen_to_end(one, two, winner):
    model = by_table({" 1\n": one, " 1\n\n": two, " 10": -2})
    assert wb.classify(model, QA, [1, 10])("x").value == winner


@pytest.mark.parametrize("score", [math.nan, -math.inf])
def test_scores_that_are_no_numbers_choose_no_label(score):
    with pytest.raises(wb.ModelError, match="finite score"):
        wb.classify(Scripted(score=lambda *_: score), QA, ["a", "b"])("x")


def test_top_logprobs_add_up_spellings_and_leave_out_unseen_labels():
    model = with_top("Pos", {"Pos": 0.4, " positive": 0.2, "neg": 0.2, "The": 0.2})
    made = wb.classify(model, QA, ["positive", "negative", "mixed"])("x")
    assert (made.value, made.method) == ("positive", "top_logprobs")
    assert made.probs == pytest.approx({"positive": 0.6, "negative": 0.2})


def test_the_likeliest_label_wins_over_the_one_that_a_server_wrote():
    model = with_top("positive", {"negative": 0.6, "positive": 0.4})
    made = wb.classify(model, QA, ["positive", "negative"])("x")
    assert (made.value, made.method) == ("negative", "top_logprobs") and "less likely" in made.notes[0]


@pytest.mark.parametrize(
    ("text", "top", "labels"),
    [
        ("card_late", {"card": 0.9}, ["card_lost", "card_late"]),
        ("It is negative.", {"It": 0.9, "positive": 0.01}, ["positive", "negative"]),
    ],
)
def test_the_text_decides_where_the_first_token_cannot(text, top, labels):
    made = wb.classify(with_top(text, top), QA, labels)("x")
    assert (made.value, made.method, made.probs) == (labels[1], "text", None)


@pytest.mark.parametrize(
    ("reply", "labels", "value", "status"),
    [
        (Completion("It is not positive."), ["positive", "not positive"], "not positive", "ok"),
        (Completion("A"), list("ABCDE"), "A", "ok"),
        (Completion("A cat is a pet, so C."), list("ABCDE"), "C", "ok"),
        (Completion("Nobody knows"), ["yes", "no"], None, "unparsed"),
        (Completion("There is no", "length"), ["yes", "no"], None, "truncated"),
        (Completion("Yes. The reason is", "length"), ["yes", "no"], None, "truncated"),
        (Completion("no", "refusal"), ["yes", "no"], None, "unparsed"),
    ],
)
def test_labels_are_read_from_text(reply, labels, value, status):
    made = wb.classify(Scripted(lambda *_: reply), QA, labels)("x")
    assert (made.value, made.status, made.method) == (value, status, "text")


def test_a_method_that_the_model_lacks_is_refused():
    with pytest.raises(wb.SetupError, match="cannot give the log-probability"):
        wb.classify(Scripted("a"), QA, ["a", "b"], method="scores")
    with pytest.raises(wb.SetupError, match="no log-probabilities"):
        wb.classify(Scripted("a"), QA, ["a", "b"], method="top_logprobs")("x")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"labels": "yes"}, "Pass a list"),
        ({"labels": ["yes", "yes", None]}, "got 1"),
        ({"labels": ["Yes", "yes"]}, "letter case"),
        ({"method": "magic"}, "'magic'.*scores"),
        ({"model": "a name"}, "must be a model"),
        ({"prompt": None}, "wb.Prompt"),
        ({"demos": 4}, "DataFrame"),
    ],
)
def test_a_bad_part_is_refused_when_the_solver_is_built(change, said):
    with pytest.raises(wb.SetupError, match=said):
        wb.classify(**{"model": Scripted(), "prompt": QA, "labels": ["a", "b"]} | change)


def test_a_users_solver_sees_no_answer_and_gets_every_call_it_made():
    model = Scripted("ok")
    inner = wb.answer(model, QA)

    def mine(item):
        inner(item)
        model.generate("More", n=2)
        return sorted(item)

    made = solve(mine, {"input": "x", "topic": "y", "target": "z", "rationale": "z", "gold_id": "z"})
    assert made.value == ["input", "topic"] and len(made.calls) == 3
