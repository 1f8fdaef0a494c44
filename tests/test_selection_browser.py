"""The panels for example selection in a real JupyterLab, on a real model and the default embedder."""

import json
import re

from jupyter_lab import MARKUP, MODEL, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

import workbench as wb

SETUP = f"""import workbench as wb
from workbench import widgets
model = wb.LocalModel({MODEL!r})
train, test = wb.load_dataset("tickets", "train"), wb.load_dataset("tickets", "test")
prompt = wb.Prompt("Ticket: {{input}}\\nTeam: {{target}}", "Route the support ticket.")
"""
MAP = "widgets.MapPanel(model, prompt, train, test)"
ORDER = "widgets.OrderPanel(model, prompt, train.head(4), test)"
LABELLING = f"""import pandas as pd
from workbench import widgets
picks = pd.DataFrame({{"input": [{MARKUP!r}, "Where is my parcel?", "Stop my plan"], "target": "SECRET"}})
widgets.LabellingPanel(picks, "mine", ["billing", "cancel", "delivery"], rationale=True)
"""


def answered(panel):
    """Wait for bars that are up to date, and agree to the downloads on a machine that lacks a model."""
    bars = panel.locator(".widget-html:not(.wb-stale) .wb-bars")
    download = panel.get_by_role("button", name="Download and go on")
    while True:
        expect(bars.or_(download).or_(panel.locator(".wb-error")).first).to_be_visible()
        assert not (shown := panel.locator(".wb-error").all_text_contents()), shown
        if not download.count():
            return bars
        asked = download.first.element_handle()
        asked.click()
        asked.wait_for_element_state("hidden")


def test_the_map_and_the_order_panel(lab):
    train = wb.load_dataset("tickets", "train")
    lab.open(SETUP, MAP, ORDER)
    lab.run_all()
    page, atlas, order = lab.page, lab.page.locator(".wb-panel").nth(0), lab.page.locator(".wb-panel").nth(1)
    preview = atlas.locator(".wb-preview")
    traces = atlas.locator(".scatterlayer .trace")
    chosen, asked = (traces.nth(place).locator(".point") for place in (-3, -1))
    answered(atlas)
    expect(traces.locator(".point")).to_have_count(len(train) + 2 * 4 + 1)
    expect(atlas.locator(".legendtext")).to_have_text(sorted(set(train.target)))

    query = f"My parcel never came. {MARKUP}"
    before = asked.get_attribute("transform")
    fill(atlas, "Query (or type your own)", query)
    expect(preview).to_contain_text(query)
    expect(asked).not_to_have_attribute("transform", before)
    expect(chosen).to_have_count(4)
    chosen.last.hover(force=True)
    expect(atlas.locator(".hovertext")).to_contain_text("Example 4 in the prompt")
    chosen.last.click(force=True)
    expect(preview).to_contain_text(atlas.locator(".wb-opened .wb-text").first.inner_text())

    atlas.get_by_label("Selector").select_option("random")
    fill(atlas, "Examples (k)", "2")
    expect(preview).to_contain_text("2 shots")
    for text in wb.selection.at_random(train, 2)(query).input:
        expect(preview).to_contain_text(text)
    expect(chosen).to_have_count(2)

    for picks in (19, 20):
        atlas.get_by_role("slider").press("ArrowRight")
        expect(traces.nth(len(set(train.target))).locator(".point")).to_have_count(picks)
    expect(atlas.get_by_label("Selector")).to_have_value("vote-k, then nearest")
    answered(atlas)

    answered(order)
    press(order, "Reverse")
    expect(order.locator(".wb-line").first).to_contain_text(train.input.iloc[3])
    expect(order.locator(".wb-bar i").first).to_be_visible()
    order.get_by_label("Label of demonstration 4").select_option("account")
    expect(order.locator(".wb-preview")).to_contain_text(f"{train.input.iloc[0]} Team: account")
    expect(answered(order)).to_contain_text(re.compile("Raw.*Calibrated.*%"))

    assert page.locator(".wb-panel").locator("img, mjx-container").count() == 0
    assert all(len(json.dumps(cell["outputs"])) < 500 for cell in json.loads(lab.save())["cells"][1:3])
    assert not lab.errors


def test_labelling_is_saved_and_resumes(lab, home):
    lab.open(LABELLING)
    lab.run_all()
    page, question = lab.page, lab.page.locator(".wb-question")
    expect(question).to_have_text(MARKUP)
    page.get_by_label("Rationale").press_sequentially("It names prices.")
    press(page, "billing")
    expect(question).to_have_text("Where is my parcel?")
    expect(page.get_by_label("Rationale")).to_have_value("")
    press(page, "Skip")
    expect(question).to_have_text("Stop my plan")
    press(page, "cancel")
    expect(page.get_by_text("2 of 3 labelled")).to_be_visible()
    rows = json.loads((home / "labels/mine.json").read_text())["rows"]
    assert [(row["input"], row["target"], row["rationale"]) for row in rows] == [
        (MARKUP, "billing", "It names prices."),
        ("Stop my plan", "cancel", ""),
    ]

    old = question.element_handle()
    lab.run_all()
    old.wait_for_element_state("hidden")
    expect(question).to_have_text("Where is my parcel?")
    expect(page.get_by_text("2 of 3 labelled")).to_be_visible()
    press(page, "Back")
    expect(page.get_by_label("Rationale")).to_have_value("It names prices.")
    expect(page.locator(".wb-panel")).not_to_contain_text("SECRET")
    assert page.locator(".wb-panel").locator("img, mjx-container").count() == 0
    assert page.evaluate("window.hacked") is None and not lab.errors
