"""The training panel in a real JupyterLab, on a tiny real model."""

from pathlib import Path

import pytest
from jupyter_lab import MARKUP, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

CELL = f"""import sys, pathlib
sys.path.insert(0, {str(Path(__file__).parent)!r})
from pocket import PROMPT, REVIEWS, pocket
import workbench as wb
from workbench import training, widgets

model, records = wb.LocalModel(pocket(pathlib.Path("pocket"))), training.records_from(REVIEWS, PROMPT)

def work(method, steps, learning_rate, start):
    training.fine_tune(model, records, steps=20, learning_rate=0.01)
    method(model, records, steps=steps, learning_rate=learning_rate, start=start)
    return start

methods = [training.prompt_tuning, training.p_tuning]
widgets.TrainingPanel(work, method=methods, steps=100_000, learning_rate=0.02, start="one two")
"""


@pytest.mark.full
def test_the_plot_is_live_and_stop_ends_the_training(lab):
    lab.open(CELL)
    lab.run_all()
    panel = lab.page.locator(".wb-panel")

    press(panel, "Train")
    expect(panel.locator(".scatterlayer .js-line")).to_have_count(2)
    press(panel, "Stop")
    expect(panel).to_contain_text("Train again to go on from there.")

    fill(panel, "Steps", "30")
    fill(panel, "Start", MARKUP)
    expect(panel.locator(".wb-plot")).to_have_css("opacity", "0.45")
    press(panel, "Train")
    expect(panel.locator(".wb-text")).to_have_text(MARKUP)
    expect(panel).to_contain_text("30 of 30 steps")
    assert panel.locator("img, mjx-container, .wb-error").count() == 0
    assert lab.page.evaluate("window.hacked") is None and not lab.errors
