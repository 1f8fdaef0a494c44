"""In a real JupyterLab: from a workbook to a recipe, and a run of ten thousand rows."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from jupyter_lab import MARKUP, MODEL, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

import workbench as wb

ELSEWHERE = """
import json, sys, workbench as wb
recipe = wb.load_recipe(sys.argv[1])
answers = recipe.label(json.loads(sys.argv[2]), progress=False).answer
assert sum(call.source == "live" for call in recipe.model.history(200)) >= len(answers)
print(json.dumps(list(answers)))
"""


@pytest.mark.full
def test_from_a_workbook_through_tune_to_a_recipe_in_a_new_process(lab, tmp_path):
    tickets = wb.load_dataset("tickets")
    sheet = pd.DataFrame({"Message": tickets.input, "Label": tickets.target})
    sheet.to_excel(tmp_path / "shop.xlsx", index=False)
    # In float32, so that no near tie depends on which calls shared a batch.
    model = f"wb.LocalModel({MODEL!r}, dtype='float32')"
    lab.open(f"import workbench as wb\npanel = wb.Playground(model={model})\npanel")
    lab.run_all()
    page, tuner = lab.page, lab.page.locator(".wb-tuner")
    page.get_by_label("Data", exact=True).select_option(index=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a file").click()
    chooser.value.set_files(tmp_path / "shop.xlsx")
    expect(page.locator(".wb-summary")).to_contain_text("shop.xlsx: 68 items")
    expect(page.locator(".wb-forecast").first).to_contain_text("50 new calls")

    page.get_by_role("tab", name="Tune").click()
    fill(tuner, "Most calls", "100")
    press(tuner, "Tune")
    download = tuner.get_by_role("button", name="Download and go on")
    board, trouble = tuner.get_by_text("Score in the search"), tuner.locator(".wb-error")
    expect(board.or_(download).or_(trouble).first).to_be_visible()
    if download.is_visible():
        download.click()
    expect(tuner.locator(".wb-verdict").or_(trouble).first).to_be_visible()
    assert not trouble.all_inner_texts() and board.is_visible()
    with page.expect_download() as recipe:
        press(tuner, "Download recipe")
    recipe.value.save_as(tmp_path / "recipe.json")

    kept = tmp_path / "tested.json"
    page.evaluate(
        "code => jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code}).done",
        f"panel.tuner.result.test_run.save({str(kept)!r})",
    )
    tested = wb.load_run(kept).table
    command = [sys.executable, "-c", ELSEWHERE, tmp_path / "recipe.json", json.dumps(list(tested.input))]
    empty_cache = os.environ | {"WORKBENCH_HOME": str(tmp_path / "elsewhere")}
    printed = subprocess.run(command, env=empty_cache, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(printed) == list(tested.answer) and tested.answer.nunique() > 1 and not lab.errors


def test_ten_thousand_rows_are_paged_searched_rated_and_corrected_as_text(lab):
    lab.open(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        "import pandas as pd, workbench as wb\nfrom scripted import Scripted\n"
        f"text = {MARKUP!r}\n"
        "table = pd.DataFrame({'input': [f'row {n}. {text}' for n in range(10_000)], 'target': 'other'})\n"
        "model = Scripted(text, name=text, cache=False)\n"
        "prompt, pool = wb.Prompt('{input}', text), table.assign(input='x')\n"
        "wb.Playground(table, model, prompt=prompt, demos=pool, items=10_000, task='exact')"
    )
    lab.run_all()
    page, panel = lab.page, lab.page.locator(".wb-panel")
    rows = page.locator(".wb-listing tbody tr")
    press(page, "Run")
    expect(page.get_by_text("Saved v1.")).to_be_visible()
    expect(rows).to_have_count(200)
    fill(page.locator(".wb-listing"), "Page", "50")
    expect(rows.last).to_have_attribute("data-key", "9999")
    rows.last.click()
    page.get_by_role("button", name="Good").click()
    expect(rows.last).to_contain_text("good")
    fill(page, "Right target", MARKUP)
    press(page, "Save target")
    expect(rows.last).to_contain_text("right")
    assert rows.count() == 200
    fill(page, "Search", "row 777.")
    expect(rows).to_have_count(1)

    press(page, "Copy as code")
    expect(page.locator(".wb-snippet:visible")).to_contain_text("<img src=x")
    fill(page, "Items", "3")
    page.get_by_role("tab", name="Grid").click()
    press(page, "Run the grid")
    page.locator(".wb-sides tbody tr").first.click()
    for place in (".wb-checklist:visible >> nth=0", ".wb-matrix", ".wb-sides", ".wb-cards"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert panel.locator("img, mjx-container, .MathJax").count() == 0
    assert page.evaluate("window.hacked") is None and not lab.errors
