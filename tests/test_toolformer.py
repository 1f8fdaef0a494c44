import runpy

import pytest
from scripted import Scripted
from teaching import Trainer, annotating, learnt

import workbench as wb
from workbench import paths, retrieval, tools, training
from workbench.training.tool_use.annotating import WEIGHTS, Candidate, kept, losses, weighted_loss

TEXT = "Ann has 6 bags of 7 pears, so 42 pears."


def test_the_worked_example():
    assert [round(weight, 4) for weight in WEIGHTS] == [0.3333, 0.2667, 0.2, 0.1333, 0.0667]
    three = tuple(map(weighted_loss, [(4, 3, 1, 1, 1), (3.5, 3, 1, 1, 1), (0.5, 0.5, 1, 1, 1)]))
    call = Candidate(0, 1.0, "f()", losses=three)
    assert [round(value, 4) for value in (min(three[:2]), three[2], call.gain)] == [2.3667, 0.7, 1.6667]
    assert kept([call], 1.0) == kept([call], call.gain) == [call] and not kept([call], 1.7)


def test_a_call_goes_before_the_whole_text_and_all_losses_cover_the_same_words():
    model = annotating("42")
    losses(model, TEXT, TEXT.index(" 42"), "calculator(6 * 7)", "42")
    start = "Ann has 6 bags of 7 pears, so"
    assert set(model.asked) == {
        start,
        f"[calculator(6 * 7) -> ] {start}",
        f"[calculator(6 * 7) -> 42] {start}",
    }
    assert [call.parameters["continuations"] for call in model.history(3)] == [[" 42 pears."]] * 3


def test_the_best_call_of_a_position_is_trained_on_and_the_others_say_why_not():
    model = annotating("42", "6 * 7)] 42", "7 * 6)", "6 + 7)", "6 *", "6 / 0)", "42)", "6 * 7)")
    annotator, trainer = training.annotator(tools.calculator, positions=1, samples=7), Trainer(Scripted())
    learned = training.toolformer(model, [TEXT, TEXT], annotator, trainer=trainer)
    [record] = learned.records
    assert (record.prompt, record.target) == ("", TEXT.replace(" 42", " [calculator(6 * 7) -> 42] 42") + "\n")
    assert "[calculator(6 * 7) -> 42 pears" in learnt(record) and "]" not in learnt(record)
    dropped = ["beaten by another", "below the threshold", "unclosed", "with a tool error", "looking ahead"]
    assert list(learned.tried.outcome) == ["kept", *dropped]
    assert (learned.rounds[0].solver.max_calls, learned.solver.max_calls) == (0, 1)


@pytest.mark.parametrize(
    ("make", "text", "call"),
    [
        (
            lambda: tools.calendar("2024-02-29"),
            "Today is Thursday again.",
            "calendar() -> Today is Thursday,",
        ),
        (lambda: tools.question_answering(Scripted("Lima")), "It is Lima now.", "answering(Ithry) -> Lima]"),
        (lambda: tools.translation(Scripted("cat [n.]")), "Ithry means cat here.", "(Ithry) -> cat (n.)]"),
        (
            lambda: tools.search(retrieval.bm25(retrieval.read_corpus(wb.load_documents("atlas")))),
            "We saw Ithry today.",
            "search(Ithry) -> ",
        ),
    ],
)
def test_each_of_the_other_four_tools_has_a_prompt_and_is_learnt(make, text, call):
    model = annotating(text.split()[2], "Ithry)")
    [record] = training.toolformer(model, [text], make(), trainer=Trainer(Scripted())).records
    assert call in record.target and record.target.count("]") == 1


def test_texts_that_keep_no_call_say_why():
    for tool, why in [
        (tools.calculator, r"\d+ below the threshold"),
        (tools.calendar(), "nothing was proposed"),
    ]:
        with pytest.warns(UserWarning, match=why):
            training.toolformer(annotating("none", "6 + 7)"), [TEXT], tool, trainer=Trainer())


def test_bad_input_is_refused_before_any_call():
    model = annotating("42", "6 * 7)")
    usual = {"model": model, "texts": [TEXT], "tools": tools.calculator, "trainer": Trainer()}
    for options, message in [
        ({"trainer": training.fine_tune}, "no gradients"),
        ({"model": Scripted()}, "log-probability"),
        ({"texts": TEXT}, "must be a list"),
        ({"texts": [TEXT, "word " * 201]}, "200 words"),
        ({"texts": [TEXT, None]}, "no place for a call"),
        ({"tools": []}, "one or more"),
        ({"tools": tools.python}, "annotation prompt"),
    ]:
        with pytest.raises(wb.SetupError, match=message):
            training.toolformer(**usual | options)
    for options in ({"prompt": "Output:"}, {"prompt": "{input} {text}"}, {"positions": 0}, {"likelihood": 1}):
        with pytest.raises(wb.SetupError):
            training.annotator(tools.calculator, **options)
    assert not model.asked


def test_the_bundled_sums_are_right_distinct_and_as_their_script_makes_them():
    made = list(runpy.run_path(str(paths.bundled() / "arithmetic.py"))["rows"]())
    stored = [
        [*row, split] for split in ("train", "test") for row in wb.load_dataset("arithmetic", split).values
    ]
    assert made == stored and len({row[3] for row in stored}) == 360
    assert all(tools.calculator(row[3]) == row[1] for row in stored)


def test_on_a_real_model_the_filter_keeps_a_helpful_call_and_drops_a_useless_one():
    model, text = (
        wb.LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct"),
        "Bo bought 17 packs of 43 pens, or 731 pens.",
    )
    at = text.index(" 731")
    helpful, useless = (
        Candidate(at, 1.0, call, result, losses(model, text, at, call, result))
        for call, result in [("calculator(17 * 43)", "731"), ("calculator(17 + 43)", "60")]
    )
    threshold = training.annotator(tools.calculator).threshold
    assert kept([helpful], threshold) == [helpful] and not kept([useless], threshold)
