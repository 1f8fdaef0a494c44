"""Figures in a real JupyterLab: drawn offline, dark in the dark theme, clickable, and small when saved."""

import json
from pathlib import Path

from jupyter_lab import MARKUP, fill
from jupyter_lab import lab as lab
from playwright.sync_api import expect

SETUP = f"""import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
import numpy as np, pandas as pd
from scripted import Scripted
import workbench as wb
from workbench import widgets

pool = pd.DataFrame({{"input": [f"text {{n}}" for n in range(240)], "target": ["<b>$a$</b>", "b"] * 120}})
pool.loc[0, "input"] = {MARKUP!r}

def vectors(texts):
    return [np.random.default_rng(list(text.encode())).random(3) for text in texts]

def a_map():
    return widgets.MapPanel(Scripted("b"), "{{input}}: {{target}}", pool, embedder=vectors, k=1)
"""
FIGURE = 'wb.evaluate(lambda item: wb.Answer("b"), pool.head(2), progress=False).plot_confusion()'
NO_RENDERER = (
    "jupyterapp.shell.currentWidget.content.rendermime.removeMimeType('application/vnd.plotly.v1+json')"
)


def test_ten_redraws_of_two_plots_leave_a_small_notebook(lab):
    page, asked = lab.page, []
    page.set_viewport_size({"width": 1300, "height": 2600})
    page.on("request", lambda request: asked.append(request.url))
    lab.open(SETUP, "a_map()", "a_map()", FIGURE)
    lab.run_all()
    maps = [page.locator(".wb-panel").nth(place) for place in (0, 1)]
    for k in range(2, 12):
        for panel in maps:
            fill(panel, "Examples (k)", str(k))
        for panel in maps:
            expect(panel.locator(".scatterlayer .point")).to_have_count(240 + 2 * k + 1)
    for panel in maps:
        expect(panel.get_by_role("figure", name="Map of the pool")).to_be_visible()
        expect(panel.locator(".legendtext")).to_have_text(["<b>$a$</b>", "b"])

    maps[0].locator(".scatterlayer .trace").nth(-3).locator(".point").first.click(force=True)
    expect(maps[0].locator(".wb-opened")).to_contain_text("target: ")

    figure = page.locator(".jp-RenderedPlotly")
    figure.locator(".barlayer .point").last.hover(force=True)
    expect(figure.locator(".hovertext")).to_contain_text(MARKUP)
    expect(figure).to_have_css("filter", "none")
    lab.theme("Dark")
    for drawn in (figure, maps[0].get_by_role("figure")):
        expect(drawn).not_to_have_css("filter", "none")

    saved = lab.save()
    assert json.loads(saved)["metadata"]["widgets"]
    assert len(saved.encode()) < 1_000_000
    assert not [url for url in asked if not url.startswith(("http://127.0.0.1", "blob:", "data:"))]
    assert page.evaluate("window.hacked") is None
    assert not lab.errors


def test_a_panel_draws_where_the_host_has_no_plotly(lab):
    lab.open(SETUP, "a_map()")
    lab.page.evaluate(NO_RENDERER)
    lab.run_all()
    expect(lab.page.locator(".wb-panel .scatterlayer .point")).to_have_count(240 + 2 + 1)
    assert len(lab.save().encode()) < 1_000_000
    assert not lab.errors
