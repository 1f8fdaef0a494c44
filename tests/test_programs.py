import math

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from benchmarks import programs as benchmark
from workbench import paths, programs, reasoning
from workbench.models.calls import Completion
from workbench.programs import _pal, _pot, writing
from workbench.programs.source import extract_code

QUESTION = "How many are 3 bags of 4?"
ADD = {
    "input": 'def add(a, b):\n    """Add two numbers."""',
    "tests": "assert add(2, 2) == 4",
    "gold_tests": "assert add(1, 5) == 6",
}


def returning(value):
    return f"\ndef solution():\n    return {value}\n```\nI hope that this helps."


def in_turn(*replies, **options):
    left = iter(replies)
    return Scripted(lambda text, sampling: next(left), cache=False, **options)


def by_sample(*replies):
    return Scripted(lambda text, sampling: replies[sampling.index])


def last_turn(call):
    return call.prompt[-2]["content"]


def published(name):
    if not (paths.benchmarks() / name).is_dir():
        pytest.skip(f"WORKBENCH_DATA lacks {name}")
    return wb.load_dataset(name)


@pytest.mark.parametrize(
    "reply",
    [
        "x = 1",
        "\nx = 1\n```",
        "```python\nx = 1\n```\nOr:\n```python\nx = 2\n```",
        "```\nx = 1\n```",
        "Here it is:\r\n```py\r\nx = 1\r\n```",
        "x = 1\n\nThis sets x. It's short.",
        "x = 1\n```\nAs in:\n```python\nx = 2\n```",
        "    x = 1",
    ],
)
def test_fences_and_words_are_stripped(reply):
    assert extract_code(reply) == "x = 1"


@pytest.mark.parametrize(
    "code", ['s = """\nThe end\n```python\n"""\nlen(s)', "x = 1\ny = (x +", "x = 1\nx +"]
)
def test_code_is_neither_damaged_nor_cut_until_it_parses(code):
    assert extract_code(code) == code


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('s = "a=1, b=2\\n"\nlen(s)', 9),
        ("x = 0", 0),
        ("1 > 2", False),
        ("x = 1\nx += 2  # three", 3),
        ("a, b = 1, 2", (1, 2)),
        ("x: int = 4", 4),
        ("print(6 * 2)", 12),
        ("print('Paris')", "Paris"),
        ("def solution():\n    return 5\nprint('It is', solution(), 'of 6')", 5),
        ("def solution():\n    print(5)", 5),
        ("def solution(n):\n    return n\nprint(solution(5))", 5),
        ("ans = 0\nfor n in range(4):\n    ans += n", 6),
        ("0.1 + 0.2", 0.3),
    ],
)
def test_the_value_of_a_program(code, value):
    answer = programs.pal(Scripted(code))(QUESTION)
    assert (answer.status, answer.value, type(answer.value)) == ("ok", value, type(value))


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("print('half', 2)\ntotal = 4", "half 2\n4"),
        ("def solution():\n    return 4\nprint(solution())", "4"),
        ("print('so far')\n1 / 0", "so far\nZeroDivisionError"),
        ("print('x' * 1005)\n4", "x" * 1000 + "… (5 more characters)\n4"),
    ],
)
def test_a_step_keeps_what_was_printed(code, shown):
    assert programs.execute(code, 30).steps[0].observation.partition(": ")[0] == shown


def test_the_repair_and_the_answer_see_what_was_printed():
    model = in_turn("print('bags', 3)\n1 / 0", "print('in all')\ntotal = 12", " 12")
    _, repair, worded = programs.program_of_thought(model)(QUESTION).calls
    assert "bags 3\nZeroDivisionError" in last_turn(repair)
    assert "Output: in all\n12" in last_turn(worded)


@pytest.mark.parametrize("chat", [True, False])
def test_pal_prefills_a_fence_and_sends_what_it_previews(chat):
    model = Scripted(returning("3 * 4"), chat=chat)
    solver = programs.pal(model)
    answer, code = solver(QUESTION + " {target}"), "def solution():\n    return 3 * 4"
    assert (answer.value, answer.rationale) == (12, code)
    assert [(step.action, step.observation, step.status) for step in answer.steps] == [(code, "12", "ok")]
    preview = solver.preview(QUESTION + " {target}")
    assert preview.sent == model.asked[0] and preview.shots == 4 and preview.text.endswith("\n```python")


def test_the_demonstrations_are_right():
    for program in zip(_pal.DEMOS.program, _pot.DEMOS.program, _pot.DEMOS.target, strict=True):
        assert [writing.execute(code, 30).value for code in program[:2]] == [program[2]] * 2
    for row in _pot.REPAIRS.itertuples():
        assert writing.execute(row.previous_code, 30).steps[0].observation == row.error
        assert writing.execute(row.program, 30).status == "ok"


def test_programs_that_ran_vote():
    model = by_sample(*map(returning, [12, "1 / 0", "24 / 2", 13]))
    answer = reasoning.self_consistency(programs.pal(model), 4)(QUESTION)
    assert answer.value == 12 and answer.probs == pytest.approx({"12": 2 / 3, "13": 1 / 3})
    assert reasoning.self_consistency(programs.pal(Scripted("1 / 0")), 2)(QUESTION).value is None
    assert reasoning.self_consistency(programs.pal(Scripted("10**400")), 2)(QUESTION).status == "ok"


def test_an_endless_loop_times_out_and_a_cut_program_is_not_run():
    looped = programs.pal(Scripted("while 1: pass"), timeout=0.05)(QUESTION)
    assert looped.status == "unparsed" and "time limit" in looped.steps[0].observation
    cut = programs.pal(Scripted(Completion("x = 6 * 7", "length")))(QUESTION)
    assert (cut.status, cut.value) == ("truncated", None)


def test_a_run_counts_unsupported_programs_apart_and_keeps_its_steps(tmp_path):
    replies = {"A?": "12", "B?": "import sympy", "C?": "1 / 0", "D?": "import numpy"}
    model = Scripted(lambda text, sampling: replies[text.rpartition("Question: ")[2][:2]])
    run = wb.evaluate(programs.pal(model), pd.DataFrame({"input": list(replies), "target": "12"}), "number")
    assert run.counts == {"right": 1, "unparsed": 3}
    assert run.notes == [
        f"{writing.UNSUPPORTED} (2 of 4 items)",
        "A program ended in an error. (1 of 4 items)",
    ]
    assert wb.load_run(run.save(tmp_path / "run.json")).answers[1].steps[0].status == "unsupported"


@pytest.mark.parametrize("chat", [True, False])
def test_success_at_once_makes_two_calls(chat):
    model = in_turn("total = 3 * 4", " twelve\nQuestion: more", chat=chat)
    assert programs.program_of_thought(model)(QUESTION).value == "twelve"
    _, worded = model.history(9)
    assert "total = 3 * 4\n```\nOutput: 12" in worded.prompt_text and worded.prompt_text.endswith("Answer:")


@pytest.mark.parametrize(("said", "value"), [(" 2.43", "2.4325"), (" 2.43 km", "2.43 km")])
def test_a_retyped_number_gives_way_to_the_programs_own(said, value):
    assert programs.program_of_thought(in_turn("far = 2.4325", said))(QUESTION).value == value


def test_two_repairs_make_four_calls_and_each_sees_the_error_before_it():
    model = in_turn("total = bags * 4", "import numpy", "total = 0", " 0")
    answer = programs.program_of_thought(model)(QUESTION)
    calls = model.history(9)
    assert (answer.value, len(calls), answer.rationale.splitlines()[-1]) == ("0", 4, "total = 0")
    assert [step.status for step in answer.steps] == ["error", "unsupported", "ok"]
    assert "total = bags * 4" in last_turn(calls[1]) and "name 'bags' is not defined" in last_turn(calls[1])
    assert "Unsupported Python" in last_turn(calls[2]) and "Unsupported" not in last_turn(calls[1])


def test_a_repair_after_a_missing_module_begins_by_doing_without_it():
    model = in_turn("from scipy.stats import gmean", "total = 1 / 0", "total = 2", " 2")
    answer = programs.program_of_thought(model)(QUESTION)
    comment = "# scipy is not here, so I use built-in functions and a loop.\n"
    assert [call.prompt_text.endswith(comment) for call in answer.calls] == [False, True, True, False]
    assert (answer.value, answer.rationale) == ("2", comment + "total = 2")


@pytest.mark.parametrize("reply", ["1 / 0", "", "x = (", "def f(): pass", Completion("1", "length")])
def test_three_failures_make_three_calls_a_warning_and_none(reply):
    model = Scripted(reply)
    with pytest.warns(UserWarning, match="Every program"):
        answer = programs.program_of_thought(model)(QUESTION)
    assert (answer.value, len(answer.steps), len(model.history(9))) == (None, 3, 3)
    assert [call.parameters["temperature"] for call in answer.calls] == [0, 0, 0.7]


def test_a_signature_lays_out_its_fields():
    model = in_turn("5 * 2", " 10\nIn: km")
    solver = programs.program_of_thought(
        model,
        "context, question -> distance, unit",
        descriptions={"unit": "a symbol, such as {m}"},
        prefixes={"unit": "In:"},
    )
    assert solver({"input": "How far?", "context": "Two laps."}).value == {"distance": "10", "unit": "km"}
    first, worded = model.history(2)
    assert last_turn(first) == "Context: Two laps.\nQuestion: How far?"
    assert "In: a symbol, such as {m}" in worded.prompt_text and "baker" not in worded.prompt_text
    with pytest.raises(wb.SetupError, match="needs 'context'"):
        solver("How far?")
    named = programs.program_of_thought(in_turn("1", " 1"), "question, context -> answer")
    assert named({"question": "How far?", "context": "A lap."}).value == "1"


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"signature": text}
            for text in ("question", "-> answer", "a -> a", "a b -> c", "target -> answer")
        ),
        {"descriptions": {"answr": "A number."}},
        {"max_iters": 0},
        {"timeout": -1},
        {"demos": pd.DataFrame({"input": ["No program?"]})},
    ],
)
def test_a_bad_setup_is_refused_before_any_call(options):
    model = Scripted()
    with pytest.raises(wb.SetupError):
        programs.program_of_thought(model, **options)(QUESTION)
    assert not model.asked


def test_the_first_sample_to_pass_is_kept_and_other_tests_grade_it():
    model = by_sample(
        "\n    return a - b", "\n    import operator", "\n    return a * b\nprint(add(", "never"
    )
    run = wb.evaluate(programs.sample_and_test(model, 4), pd.DataFrame([ADD]), programs.passes_gold_tests)
    [answer] = run.answers
    assert answer.value == ADD["input"] + "\n    return a * b" and run.counts == {"wrong": 1}
    assert [step.status for step in answer.steps] == ["error", "unsupported", "ok"]
    assert len(model.asked) == 3 and "add(1, 5)" not in str(model.asked)
    assert model.asked[0][-1] == {"role": "assistant", "content": f"```python\n{ADD['input']}\n   "}


@pytest.mark.parametrize("reply", ["\n    return 0", "\n    return 0\nreturn 1", ""])
def test_with_no_sample_that_passes_there_is_no_answer(reply):
    answer = programs.sample_and_test(Scripted(reply), 2)(ADD)
    assert (answer.value, len(answer.steps), answer.notes) == (None, 2, ("No program passed the tests.",))


@pytest.mark.parametrize("task", [ADD["input"], "Write add(a, b)."])
def test_a_model_may_write_the_whole_function(task):
    solver = programs.write_function(Scripted("```python\ndef add(a, b):\n    return a + b\n```"))
    assert programs.passes_gold_tests(solver(task), ADD) == 1


@pytest.mark.parametrize("reply", [" return a + b", "    return a + b", "\n    return a + b"])
def test_a_body_goes_on_from_the_begun_line_or_starts_its_own(reply):
    assert programs.write_function(Scripted(reply))(ADD).value == ADD["input"] + "\n    return a + b"


def test_tests_must_be_there_and_differ():
    assert math.isnan(programs.passes_gold_tests(wb.Answer("import heapq"), ADD))
    with pytest.raises(wb.SetupError, match="must not also grade"):
        programs.passes_gold_tests(wb.Answer("pass"), ADD | {"gold_tests": ADD["tests"]})
    with pytest.raises(wb.SetupError, match="tests are missing"):
        programs.sample_and_test(Scripted())(ADD["input"])
    with pytest.raises(wb.SetupError, match="temperature"):
        programs.sample_and_test(Scripted(), temperature=0)


@pytest.mark.parametrize(
    "tests",
    [
        ["assert add(1, 2) == 3", "assert add(0, 0) == 0"],
        '["assert add(1, 2) == 3"]',
        "def test_add():\n    assert add(1, 2) == 3",
        "\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n",
    ],
)
def test_tests_run_as_people_write_them(tests):
    answers = (wb.Answer(f"def add(a, b): return a {sign} b") for sign in "+-")
    assert [programs.passes_gold_tests(answer, {"gold_tests": tests}) for answer in answers] == [1, 0]


@pytest.mark.parametrize("tests", ["add(1, 2) == 3", "def check(f):\n    assert f(1, 2) == 3", "# none"])
def test_tests_that_would_pass_any_program_are_refused(tests):
    with pytest.raises(wb.SetupError, match="without an assert that runs"):
        programs.sample_and_test(Scripted())({"input": "Add.", "tests": tests})


def test_humaneval_has_two_sets_of_tests_that_its_solutions_pass():
    table = published("humaneval")
    assert (
        list(table.columns) == ["input", "target", "entry_point", "tests", "gold_tests"] and len(table) == 164
    )
    for row in table.to_dict("records"):
        visible, gold = ({x for x in row[c].split("\n") if "assert" in x} for c in ("tests", "gold_tests"))
        assert visible and gold and not visible & gold
        assert programs.passes_gold_tests(wb.Answer(row["target"]), row) == 1
        assert programs.passes_gold_tests(wb.Answer(row["target"]), {"gold_tests": row["tests"]}) == 1


def test_the_benchmark_makes_its_tables():
    published("gsm_hard"), published("humaneval")
    sums, repairs = benchmark.gsm_hard(Scripted(lambda text, _: "4" if "Python" in text else " 4"), items=3)
    assert "| PAL |" in sums and "| Program of Thought |" in sums
    assert repairs.startswith("First programs that failed: 0.")
    model = Scripted("\n    import heapq")
    [code] = benchmark.humaneval(model, items=2)
    assert code.endswith("| 2 | 2 | 2 | 0 |", 0, code.rindex("|", 0, -1) + 1)
    assert len(model.asked) == 2 * (1 + benchmark.SAMPLES)
