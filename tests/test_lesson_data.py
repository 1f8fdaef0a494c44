"""The reader's own table in a lesson's first cell."""

import pandas as pd
import pytest

import workbench as wb
from workbench import lessons


@pytest.fixture
def sheet(tmp_path):
    table = wb.load_dataset("tickets").head(40)[["input", "target"]]
    table.set_axis(["Message", "Team"], axis="columns").to_excel(tmp_path / "mine.xlsx", index=False)
    return str(tmp_path / "mine.xlsx")


def test_a_sets_name_gives_its_own_parts_and_no_note(capsys):
    train, test = lessons.split("tickets", "labels", otherwise="reviews")
    assert train.equals(wb.load_dataset("tickets", "train"))
    assert test.equals(wb.load_dataset("tickets", "test"))
    assert not capsys.readouterr().out


def test_a_file_is_halved_the_same_way_each_time(sheet, capsys):
    train, test = lessons.split(sheet, "labels")
    assert len({*train.input, *test.input}) == len(train) + len(test) == 40
    assert 17 <= len(test) <= 20
    assert f"mine.xlsx: {len(train)} rows to learn from, and {len(test)} to" in capsys.readouterr().out
    assert lessons.split(sheet, "labels")[1].equals(test)


def test_a_rare_label_is_learnt_from_and_copies_stay_together():
    table = pd.DataFrame({"input": [f"note {n % 20}" for n in range(60)], "target": ["a", "b"] * 30})
    table.loc[60] = ["an odd one", "rare"]
    train, test = lessons.split(table, "labels")
    assert set(train.target) == {"a", "b", "rare"}
    assert not set(train.input) & set(test.input)


def test_a_tables_own_split_is_kept():
    table = wb.load_dataset("tickets").head(20).assign(split=["Train"] * 15 + ["test"] * 5)
    assert list(lessons.split(table)[1].input) == list(table.input[15:])


@pytest.mark.parametrize(
    ("need", "rows", "said"),
    [
        ("numbers", 1, "targets that are numbers"),
        ("records", 1, "targets that are records"),
        ("tags", 1, "lists of tags"),
        ("rationale", 1, "worked steps"),
        ("context", 1, "a column called context"),
        ("labels", 50, "50 different rows, and there are 40"),
    ],
)
def test_what_a_table_lacks_is_named_and_a_bundled_set_stands_in(sheet, capsys, need, rows, said):
    assert lessons.examples(sheet, need, rows=rows, otherwise="claims").equals(wb.load_dataset("claims"))
    assert said in capsys.readouterr().out
    with pytest.raises(ValueError, match=said):
        lessons.split(sheet, need, rows=rows)


@pytest.mark.parametrize(
    ("name", "need"),
    [
        ("reviews", "labels"),
        ("word_problems", "numbers"),
        ("bookings", "records"),
        ("hotel_feedback", "tags"),
    ],
)
def test_each_kind_of_target_is_known(name, need):
    assert lessons.has(wb.load_dataset(name).head(40), need)


def test_blank_targets_are_left_out_with_a_word(capsys):
    table = pd.DataFrame({"input": list("abcd"), "target": ["1", "", "2", "3"]})
    assert list(lessons.examples(table, "numbers").input) == list("acd")
    assert "blank input or target: 1." in capsys.readouterr().out


def test_a_table_without_targets_gives_way(capsys):
    assert len(lessons.split(pd.DataFrame({"text": ["Hello"]}), "labels", otherwise="tickets")[0]) == 240
    assert "needs a column called target" in capsys.readouterr().out


def test_documents_without_questions_are_kept_and_never_scored_on_the_bundled_ones(tmp_path, capsys):
    (tmp_path / "bees.txt").write_text("Ann keeps bees.")
    given, corpus, questions = lessons.library(str(tmp_path), "atlas_one_hop", otherwise="atlas_one_hop")
    assert [passage.source for passage in given] == ["bees.txt"]
    assert questions.target[0] in {passage.source for passage in corpus}
    assert "in QUESTIONS" in capsys.readouterr().out
    asked = pd.DataFrame({"question": ["Who keeps bees?"], "answer": ["Ann"]})
    given, corpus, _ = lessons.library(tmp_path, asked, otherwise="atlas_one_hop")
    assert corpus is given


def test_a_misspelt_name_or_path_is_an_error():
    with pytest.raises(ValueError, match=r"No data set or file 'tikets'.*tickets"):
        lessons.split("tikets", otherwise="tickets")
    with pytest.raises(FileNotFoundError, match=r"mine\.csv"):
        lessons.split("mine.csv", otherwise="tickets")


def test_a_table_that_nearly_fits_is_told_which_cells_do_not(capsys):
    table = pd.DataFrame({"input": list("abc"), "target": ["1", "2", "tbd"], "fact": ["x", "", ""]})
    assert not lessons.has(table, "numbers", "fact")
    said = capsys.readouterr().out
    assert "'tbd' is not one" in said and "no blank cell (it has 2)" in said
