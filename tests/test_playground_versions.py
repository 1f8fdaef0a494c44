"""The Playground's results and saved versions."""

import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from panels import TICKETS, router, run, visible
from panels import errors as errors

import workbench as wb
from workbench import widgets


def test_a_repeated_run_makes_no_new_version():
    playground = wb.Playground(TICKETS, router())
    run(playground)
    run(playground)
    assert len(playground.versions) == 1 and "Nothing has changed since v1" in visible(playground.runner)


def test_filters_and_a_rows_exact_prompt():
    playground = wb.Playground(TICKETS, router())
    done, results = run(playground), playground.history.results
    results.only.value = "wrong"
    assert len(results.table.rows) == done.counts["wrong"]
    results.search.value = "CRASH"
    assert not results.table.rows and "No row matches" in visible(results)
    results.only.value = "right"
    key = results.table.rows[-1]["key"]
    results.table.set_state({"selected": key})
    assert done.answers[key].calls[0].prompt_text in results.detail.value


def test_a_long_table_comes_in_pages():
    results = widgets.ResultsTable()
    results.show(wb.evaluate(lambda item: "bug", pd.concat([TICKETS] * 6), progress=False))
    assert len(results.table.rows) == 200
    results.table._handle_custom_msg({"more": True}, [])
    assert len(results.table.rows) == 240 and not results.table.footer


def test_versions_come_back_in_a_new_panel_and_can_be_restored():
    prompt = wb.Prompt("{input} => {target}", "Read carefully.", system="S", format="raw", separator="\n#\n")
    run(wb.Playground(TICKETS, router(), prompt=prompt, shots=2, seed=7, items=12))
    later = wb.Playground(TICKETS, router())
    assert later.history.results.run.score == 1
    later.history.restore_button.click()
    assert later._settings() == later.versions[0].settings and later.solver.prompt == prompt


def test_kernels_never_overwrite_each_other():
    playground = wb.Playground(TICKETS, router(), items=2)
    done, settings = run(playground), playground.versions[0].settings
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: widgets.VersionStore().save(settings, f"m{n}", "d", done), range(16)))
    playground.history.tabs.selected_index = 2
    assert len({version.model for version in playground.versions}) == 17


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda stored: json.dumps(stored)[:50], "damaged"),
        (lambda stored: "[]", "damaged"),
        (lambda stored: json.dumps(stored | {"finished": "x"}), "damaged"),
        (lambda stored: json.dumps(stored | {"format": 5}), "newer workbench"),
    ],
)
def test_a_damaged_version_is_named_and_skipped(home, damage, said):
    run(wb.Playground(TICKETS, router(), items=4))
    path = home / "playground/0001/version.json"
    path.write_text(damage(json.loads(path.read_text())))
    later = wb.Playground(TICKETS, router(), items=4)
    assert str(path) in later.history.skipped.text and said in later.history.skipped.text
    run(later)
    assert [version.name for version in later.versions] == ["v2"]


def test_a_damaged_run_is_named(home, errors):
    run(wb.Playground(TICKETS, router(), items=4))
    (home / "playground/0001/run.json").write_text("{")
    later = wb.Playground(TICKETS, router(), items=4)
    assert "run.json" in later.history.notice.text
    assert run(later).name == "v2" and "run.json" in errors.take()


def test_a_run_that_cannot_be_saved_is_still_shown(tmp_path, errors):
    (tmp_path / "file").touch()
    assert len(run(wb.Playground(TICKETS, router(), folder=tmp_path / "file"))) == 30
    assert "could not be saved" in errors.take()


@pytest.mark.parametrize("kind", ["CSV", "xlsx"])
def test_export(kind, monkeypatch):
    playground, sent = wb.Playground(TICKETS, router()), []
    monkeypatch.setattr(playground.history.download, "offer", lambda *file: sent.append(file))
    run(playground)
    playground.history.exports[kind].click()
    [(name, content)] = sent
    assert len(wb.read_examples({"name": name, "content": content})) == 30
