"""The `workbench` command."""

import subprocess
import sys

import pytest

import workbench as wb
from workbench import paths
from workbench.command import checking, fetching, main
from workbench.datasets.benchmarks import downloads

LESSONS = sorted(path.name for path in paths.lessons().glob("[0-9][0-9]_*.ipynb"))


def test_lessons_are_copied_and_never_over_an_edit(tmp_path, capsys):
    folder = tmp_path / "my lessons"
    assert main(["lessons", str(folder), "--no-open"]) == 0
    assert sorted(path.name for path in folder.iterdir()) == [*LESSONS, "start.md", "workbench-manual"]
    fresh = (folder / LESSONS[1]).read_bytes()
    (folder / LESSONS[0]).write_text("mine")
    (folder / LESSONS[1]).unlink()
    main(["lessons", str(folder), "--no-open"])
    assert (folder / LESSONS[0]).read_text() == "mine"
    assert (folder / LESSONS[1]).read_bytes() == fresh
    assert f"Added 1 lesson to {folder}. Kept your own {LESSONS[0]}." in capsys.readouterr().out


def test_a_folder_that_is_a_file_is_named(tmp_path, capsys):
    (taken := tmp_path / "taken").write_text("mine")
    assert main(["lessons", str(taken), "--no-open"]) == 1
    assert "taken" in capsys.readouterr().err and taken.read_text() == "mine"


def test_fetch_refuses_a_misspelt_name_before_any_work(capsys):
    assert main(["fetch", "reviews", "trek"]) == 1
    said = capsys.readouterr()
    assert not said.out and "'trek'" in said.err and "trec" in said.err


def test_fetch_asks_for_every_split_and_goes_on_after_a_failure(monkeypatch, tmp_path, capsys):
    asked = []

    def download(url, sha256, path):
        asked.append(path.parent.name)
        if path.parent.name == "sst2":
            raise OSError("No connection.")
        return b"HUM:ind Who?"

    monkeypatch.setattr(downloads, "fetch", download)
    assert main(["fetch", "sst2", "trec"]) == 1
    assert asked == ["sst2", "trec", "trec"]
    assert capsys.readouterr().out == "sst2 ... failed. No connection.\ntrec ... ready\n"


def test_fetch_knows_every_model_that_a_lesson_names():
    named = "".join((paths.lessons() / name).read_text(encoding="utf-8") for name in LESSONS)
    for model in (*fetching.MODELS, fetching.LARGEST):
        named = named.replace(model, "")
    assert "HuggingFaceTB/" not in named


def test_check_names_the_extra_that_is_missing(monkeypatch, capsys):
    monkeypatch.setattr(checking, "find_spec", lambda name: name not in ("torch", "huggingface_hub"))
    assert main(["check"]) == 0
    said = capsys.readouterr().out
    assert "prompt-workbench[local]" in said and "[web]" not in said and "workbench fetch" in said


@pytest.mark.parametrize("fault", ["cache", "setting"])
def test_check_fails_where_no_lesson_could_run(fault, home, monkeypatch, capsys):
    if fault == "cache":
        home.mkdir()
        (home / "cache.sqlite").write_text("This is no database. " * 20)
    else:
        monkeypatch.setenv("WORKBENCH_BASE_URL", "http://127.0.0.1/v1")
    assert main(["check"]) == 1
    assert capsys.readouterr().out.count("BROKEN") == 1


def test_the_module_runs_as_the_command():
    done = subprocess.run([sys.executable, "-m", wb.__name__, "--help"], capture_output=True, text=True)
    assert done.returncode == 0 and "fetch" in done.stdout
