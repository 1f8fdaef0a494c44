"""In a real JupyterLab: from a workbook to a recipe, and a run of ten thousand rows."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from jupyter_lab import MARKUP, MODEL, fill, press
from jupyter_lab import lab as lab
from loopback import Loopback
from playwright.sync_api import expect

import workbench as wb

ELSEWHERE = """
import json, sys, workbench as wb
print(json.dumps(list(wb.load_recipe(sys.argv[1]).label(json.loads(sys.argv[2]), progress=False).answer)))
"""


def upload(page, table, path):
    table.to_excel(path, index=False)
    page.get_by_label("Data", exact=True).select_option(index=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a file").click()
    chooser.value.set_files(path)
    expect(page.locator(".wb-summary")).to_contain_text(path.name)
    page.get_by_role("tab", name="Tune").click()


def tune(page, calls):
    tuner = page.locator(".wb-tuner")
    fill(tuner, "Most calls", str(calls))
    press(tuner, "Tune")
    download = tuner.get_by_role("button", name="Download and go on")
    board, trouble = tuner.get_by_text("Score in the search"), tuner.locator(".wb-error")
    expect(board.or_(download).or_(trouble).first).to_be_visible()
    if download.is_visible():
        download.click()
    expect(tuner.locator(".wb-verdict").or_(trouble).first).to_be_visible()
    assert not trouble.all_inner_texts()
    return tuner


def answers_here_and_elsewhere(page, texts, folder):
    """By the search's winner in the kernel, and by its downloaded recipe in a new process with no cache."""
    with page.expect_download() as recipe:
        press(page.locator(".wb-tuner"), "Download recipe")
    recipe.value.save_as(folder / "recipe.json")
    asked = f"wb.read_examples({texts!r})"
    page.evaluate(
        "code => jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code}).done",
        f"wb.evaluate(panel.tuner.result.solver, {asked}).save({str(folder / 'here.json')!r})",
    )
    command = [sys.executable, "-c", ELSEWHERE, folder / "recipe.json", json.dumps(texts)]
    empty_cache = os.environ | {"WORKBENCH_HOME": str(folder / "elsewhere")}
    printed = subprocess.run(command, env=empty_cache, stdout=subprocess.PIPE, check=True).stdout
    return list(wb.load_run(folder / "here.json").table.answer), json.loads(printed)


def test_from_an_upload_through_tune_with_a_teacher_to_a_recipe_in_a_new_process(lab, tmp_path):
    def reply(request):
        text = json.dumps(request.body)
        if request.body["model"] == "large":
            return f"Reply with the order's code alone. {MARKUP}" if "Wanted: K" in text else ""
        code = re.findall(r"order (K\d+)", text)[-1]
        return code if "code alone" in text else f"It is about {code}, I think."

    codes = [f"K{n}" for n in range(100, 220)]
    orders = pd.DataFrame({"Message": [f"Where is order {code}?" for code in codes], "Answer": codes})
    with Loopback(reply) as server:
        small, large = (f"wb.OpenAIModel({name!r}, {server.url!r})" for name in ("small", "large"))
        lab.open(f"import workbench as wb\npanel = wb.Playground(model={small}, models=[{large}])\npanel")
        lab.run_all()
        upload(lab.page, orders, tmp_path / "orders.xlsx")
        lab.page.get_by_label("Teacher").select_option(label="large")
        tuner = tune(lab.page, 400)
        expect(tuner.locator(".wb-verdict")).to_contain_text("rewrite 1” beats your prompt")
        expect(tuner.locator(".wb-halves").first).to_contain_text("I think.")
        expect(tuner.locator(".wb-halves ins").last).to_be_visible()
        here, elsewhere = answers_here_and_elsewhere(
            lab.page, ["Is order K7 late?", "Drop order K8."], tmp_path
        )
    assert here == elsewhere == ["K7", "K8"]
    assert lab.page.evaluate("window.hacked") is None
    assert not lab.errors


@pytest.mark.full
def test_a_real_models_recipe_gives_the_same_answers_in_a_new_process(lab, tmp_path):
    # In float32, so that no near tie depends on which calls shared a batch.
    model = f"wb.LocalModel({MODEL!r}, dtype='float32')"
    lab.open(f"import workbench as wb\npanel = wb.Playground(model={model})\npanel")
    lab.run_all()
    tickets = wb.load_dataset("tickets")
    upload(
        lab.page, pd.DataFrame({"Message": tickets.input, "Label": tickets.target}), tmp_path / "shop.xlsx"
    )
    tune(lab.page, 100)
    new = list(wb.load_dataset("tickets", "train").input.head(12))
    here, elsewhere = answers_here_and_elsewhere(lab.page, new, tmp_path)
    assert here == elsewhere
    assert len(set(here)) > 1
    assert not lab.errors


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
