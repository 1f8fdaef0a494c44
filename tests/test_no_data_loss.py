"""No label, export or save destroys what was there, and each gives the user's own columns back."""

import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from loopback import Loopback, chat, error
from scripted import Scripted
from test_tables import cells, workbook

import workbench as wb
from workbench import retrieval, training
from workbench.datasets import read_table
from workbench.tuning import Recipe, Settings

ID = 1234567890123456789
ROWS = [
    ["ID", "Team", "status", "Message"],
    [str(ID), "a", "open", "It is late"],
    ["007", "b", "shut", "I paid twice"],
]
PLAIN = Settings("exact", wb.Prompt())
POOL = pd.DataFrame({"input": ["x"], "target": ["y"]})


def recipe(reply="a"):
    return Recipe.of(PLAIN.edit(max_tokens=ord(reply)), Scripted(reply), POOL)


def run(reply="a", examples=POOL):
    return wb.evaluate(lambda item: reply, examples, progress=False)


WRITERS = {
    "labels.xlsx": lambda path, text: recipe(text).label(["x"], to=path),
    "labels.csv": lambda path, text: recipe(text).label(["x"], to=path),
    "run.xlsx": lambda path, text: run(text).export(path),
    "run.csv": lambda path, text: run(text).export(path),
    "run.json": lambda path, text: run(text).save(path),
    "recipe.json": lambda path, text: recipe(text).save(path),
    "report.html": lambda path, text: wb.report(run(text), path),
    "index.npz": lambda path, text: retrieval.bm25(retrieval.read_corpus([f"Tea {text}."])).save(path),
    "set.jsonl": lambda path, text: training.export([training.Record("Q", text)], path),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (made := tmp_path / "work").mkdir()
    monkeypatch.chdir(made)
    Path("mine.xlsx").write_bytes(workbook(tickets=ROWS, notes=[["Keep me"]]))
    return made


@pytest.mark.parametrize("name", WRITERS)
def test_a_users_file_is_left_as_it_is(name, folder):
    own = workbook(results=ROWS) if name.endswith("xlsx") else b'{"messages": []}\n'
    Path(name).write_bytes(own)
    with pytest.raises(wb.SetupError, match="left as it is"):
        WRITERS[name](name, "a")
    assert Path(name).read_bytes() == own


@pytest.mark.parametrize("name", WRITERS)
def test_a_cell_can_be_run_again_until_its_output_is_edited(name, folder):
    WRITERS[name](name, "a")
    first = Path(name).read_bytes()
    WRITERS[name](folder / name, "b")
    assert Path(name).read_bytes() != first
    assert {path.name for path in folder.iterdir()} == {name, "mine.xlsx"}
    Path(name).write_bytes(Path(name).read_bytes() + b" my note")
    with pytest.raises(wb.SetupError, match="has changed since"):
        WRITERS[name](name, "c")


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "set.jsonl"])
def test_output_from_another_machine_is_replaced_and_a_copy_kept(name, folder):
    WRITERS[name](folder / "there" / name, "a")
    first = Path(shutil.copy(folder / "there" / name, name)).read_bytes()
    with pytest.warns(UserWarning, match="is kept as"):
        WRITERS[name](name, "b")
    assert [path.read_bytes() for path in folder.glob("* (earlier 1).*")] == [first]


@pytest.mark.parametrize("spelling", ["mine.xlsx", "../work/mine.xlsx", "link.xlsx", "~/mine.xlsx"])
def test_the_source_is_refused_before_any_call(spelling, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    Path("link.xlsx").symlink_to("mine.xlsx")
    labeller, before = recipe(), Path("mine.xlsx").read_bytes()
    with pytest.raises(wb.SetupError, match="left as it is"):
        labeller.label("mine.xlsx", to=spelling)
    assert not labeller.model.asked
    assert Path("mine.xlsx").read_bytes() == before


def test_a_run_on_part_of_an_earlier_export_does_not_replace_it(folder):
    recipe().label(["x", "y"], to="out.csv")
    with pytest.raises(wb.SetupError, match="were read from"):
        run(examples=wb.read_examples("out.csv").head(1)).export("out.csv")


def test_a_link_and_the_permissions_outlive_a_save(folder):
    run().save("run.json").chmod(0o600)
    Path("link.json").symlink_to("run.json")
    run("b").save("link.json")
    assert wb.load_run("run.json").answers[0].value == "b"
    assert Path("run.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv"])
def test_a_labelled_file_has_the_users_columns_and_then_the_results(name, folder):
    recipe().label("mine.xlsx", to=name)
    written = cells(read_table(name))
    assert written[:2] == [[*ROWS[0], "answer", "status (model)"], [*ROWS[1], "a", "ok"]]
    assert written[2][0] == "007"


def test_a_workbooks_numbers_stay_numbers_and_its_digits_typed_as_text_stay_text(folder):
    Path("sums.xlsx").write_bytes(
        workbook(data=[["Message", "Paid", "Postcode"], ["It is late", 12.5, "1010"]])
    )
    recipe().label("sums.xlsx", to="out.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]][:3] == [
        "It is late",
        12.5,
        "1010",
    ]


def test_an_alpaca_export_has_the_input_as_given(folder):
    examples = wb.read_examples([{"instruction": "Translate.", "input": "Hund", "output": "Dog"}])
    run(examples=examples).export("out.csv")
    written = [row[:3] for row in cells(pd.read_csv("out.csv"))]
    assert written == [["instruction", "input", "output"], ["Translate.", "Hund", "Dog"]]


@pytest.mark.parametrize("stored", [False, True])
def test_an_export_has_the_sources_names_order_and_targets_as_typed(stored, folder):
    Path("sums.csv").write_text("Nr;answer;Question\n1;0,125;An eighth?\n2;2,5;Five halves?\n")
    done = run("2.5", wb.read_examples("sums.csv").iloc[::-1])
    (wb.load_run(done.save("run.json")) if stored else done).export("out.xlsx")
    assert [row[:5] for row in cells(read_table("out.xlsx"))] == [
        ["Nr", "answer", "Question", "answer (model)", "score"],
        ["1", "0,125", "An eighth?", "2.5", "0"],
        ["2", "2,5", "Five halves?", "2.5", "1"],
    ]


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv"])
def test_a_long_id_stays_whole(name, folder):
    table = pd.DataFrame({"input": ["x", "y"], "id": [ID, 1], "other": pd.array([None, -ID], "Int64")})
    run(examples=table).export(name)
    assert cells(read_table(name)[["id", "other"]])[1:] == [[str(ID), ""], ["1", str(-ID)]]


@pytest.mark.parametrize("rows", [["x", "", "y"], pd.DataFrame({"Message": ["x", None, "y"]}, [5, 5, 2])])
def test_a_blank_message_keeps_its_place_and_costs_no_call(rows):
    labeller = recipe()
    assert labeller.label(rows).status.tolist() == ["ok", "blank", "ok"]
    assert len(labeller.model.asked) == 2


@pytest.mark.parametrize("selector", ["fixed", "at_random"])
def test_a_row_without_a_target_is_no_demonstration(selector):
    pool = pd.DataFrame({"input": list("wxyz"), "target": ["", "a", None, "b"]})
    assert sorted(Recipe.of(PLAIN.edit(selector=selector, shots=2), Scripted(), pool).pool.target) == [
        "a",
        "b",
    ]


def test_the_line_that_uses_a_recipe_works_for_a_server_with_a_key(folder):
    key = "sk-0123456789abcdef"

    def reply(request):
        return chat(request, "a") if key in str(request.headers) else error(401, "Bad key")

    Path("mine.xlsx").rename("new.xlsx")
    with Loopback(reply) as server:
        made = Recipe.of(PLAIN, wb.OpenAIModel("m", server.url, api_key=key), POOL)
        made.save("recipe.json")
        assert key not in made.usage
        assert eval(made.usage.replace("YOUR KEY", key)).answer.tolist() == ["a", "a"]


def test_a_key_goes_to_another_host_only_if_the_caller_names_it(folder):
    made = Recipe.of(PLAIN, wb.OpenAIModel("m", "https://models.example/v1", api_key="k" * 20), POOL)
    assert 'base_url="https://models.example/v1", api_key="YOUR KEY"' in made.usage
    with pytest.raises(wb.SetupError, match="If you trust that, pass base_url="):
        wb.load_recipe(made.save("recipe.json"), api_key="k" * 20)
