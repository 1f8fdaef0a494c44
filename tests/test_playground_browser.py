"""The Playground in a real JupyterLab, on a real model."""

import json
import re
from pathlib import Path

import pandas as pd
from jupyter_lab import MARKUP, MODEL, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

import workbench as wb


def run(page, until):
    """Press Run, and agree to the download on a machine that lacks the model."""
    press(page, "Run")
    download = page.get_by_role("button", name="Download and go on")
    reached = page.locator(".wb-runner").get_by_text(until)
    expect(reached.or_(download).or_(page.locator(".wb-runner .wb-error")).first).to_be_visible()
    if download.is_visible():
        download.click()
    assert not page.locator(".wb-runner .wb-error").all_inner_texts()
    expect(reached).to_be_visible()


def test_upload_edit_run_stop_and_compare(lab, tmp_path, home):
    reviews = wb.load_dataset("reviews")
    # So many rows that no machine finishes them before Stop is pressed.
    rows = pd.concat(reviews.assign(input=f"Order {n}: " + reviews.input) for n in range(40))
    table = pd.DataFrame({"Kommentar": rows.input, "Urteil": rows.target, "Ware": rows.topic})
    table.to_csv(tmp_path / "shop.csv", sep=";", index=False, encoding="utf-8-sig")

    lab.open(f"import workbench as wb\nwb.Playground(model=wb.LocalModel({MODEL!r}), items=12)")
    lab.run_all()
    page, preview = lab.page, lab.page.locator(".wb-preview")
    page.get_by_label("Data", exact=True).select_option(index=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a file").click()
    chooser.value.set_files(tmp_path / "shop.csv")
    page.get_by_label("Target column", exact=True).select_option("Urteil")
    expect(preview).to_contain_text(re.compile(r"Label the text\.\s+Text: Order \d+: "))
    expect(preview).to_contain_text(re.compile(r"\d+ tokens"))
    run(page, until="Saved v1.")

    fill(page, "Instruction", "Is the review negative or positive?")
    fill(page, "Shots", "2")
    expect(preview).to_contain_text("Is the review negative or positive?")
    expect(preview).to_contain_text("2 shots")
    run(page, until="Saved v2.")
    page.locator(".wb-listing tbody tr").first.click()
    expect(page.locator(".wb-detail")).to_contain_text("Is the review negative or positive?")
    expect(page.locator(".wb-detail")).to_contain_text("live")
    with page.expect_download() as download:
        press(page, "Export CSV")
    exported = pd.read_csv(download.value.path())
    assert len(exported) == 12 and set(exported.Urteil) == {"negative", "positive"}

    fill(page, "Items", "4000")
    run(page, until=re.compile(r"^[1-9][\d,]* of 4,000$"))
    press(page, "Stop")
    expect(page.get_by_text(re.compile(r"Stopped\. Saved v3 with [\d,]+ of 4,000 items"))).to_be_visible()

    page.get_by_role("tab", name="Compare").click()
    page.get_by_label("Before").select_option(index=2)
    expect(page.locator(".wb-verdict")).to_contain_text("No verdict yet")
    page.get_by_label("After").select_option(index=1)
    expect(page.locator(".wb-verdict")).to_contain_text(re.compile("v2 is .* than v1"))
    expect(page.locator(".wb-comparison:visible")).to_contain_text("of 12 items got better")
    expect(page.locator(".wb-diff ins").first).to_have_text("Is")
    assert not page.locator(".wb-error").all_inner_texts() and not lab.errors

    # Running the cell again takes the Stop button away, so it must stop the run too.
    fill(page, "Shots", "1")
    expect(preview).to_contain_text("1 shot ")
    run(page, until=re.compile(r"^[1-9][\d,]* of 4,000$"))
    lab.run_all()
    saved = home / "playground/0004/version.json"
    lab.wait_until(saved.exists)
    assert json.loads(saved.read_text())["finished"] < 4000


def test_text_stays_text_and_a_key_is_not_saved(lab):
    lab.open(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        "import pandas as pd, workbench as wb\nfrom scripted import Scripted\n"
        f"text = {MARKUP!r}\n"
        "table = pd.DataFrame({'input': [text + 'a', text + 'b'], 'target': text, text: ''})\n"
        "model = Scripted(lambda prompt, _: text + ' no' * ('Be brief' not in prompt), name=text)\n"
        "panel = wb.Playground(table, model, task='exact')\npanel"
    )
    lab.run_all()
    page, panel = lab.page, lab.page.locator(".wb-panel")
    run(page, until="Saved v1.")
    fill(page, "Instruction", f"Be brief. {MARKUP}")
    expect(page.locator(".wb-preview")).to_contain_text(f"Be brief. {MARKUP}")
    run(page, until="Saved v2.")
    press(page, "Try it")
    page.locator(".wb-listing tbody tr").first.click()
    for place in (".wb-trial .wb-reply", ".wb-listing tbody", ".wb-detail"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    for tab, place in (("Compare", ".wb-plain-rows"), ("Versions", ".wb-versions")):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert panel.locator("img, mjx-container, .MathJax").count() == 0
    assert page.evaluate("window.hacked") is None

    key = "sk-typed-0123456789abcdef"
    page.get_by_label("Model", exact=True).select_option(label="A server (OpenAI, Ollama, vLLM)…")
    fill(page, "API key", key)
    press(page, "Use this model")
    expect(page.locator(".wb-model .wb-error")).to_contain_text("Type the model's name")
    saved = lab.save()
    assert "widgets" in json.loads(saved)["metadata"] and key not in saved
    assert len(json.dumps(json.loads(saved)["cells"][0]["outputs"])) < 500
    assert not lab.errors
