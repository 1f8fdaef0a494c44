"""On a laptop's screen, a click's result or error is in view of its button, and nothing typed is lost."""

import json

from jupyter_lab import jupyter_lab, press
from playwright.sync_api import expect

PANELS = """import ipywidgets as w, pandas as pd
from workbench import widgets
from workbench.widgets.core.parts import Outcome, row

def room(height):
    return w.Box(layout={"height": f"{height}px"})

panel, outcome = widgets.Panel(), Outcome()
ask = panel.button("Ask", lambda: outcome.drawer()("<p>Found it.</p>"))
panel.lay_out(room(900), row(ask, panel.button("Fail", lambda: int("<b>"))), room(300), outcome, room(900))
picks = pd.DataFrame({"input": ["One", "Two", "Three"]})
display(panel, widgets.LabellingPanel(picks, "mine", ["yes", "no"], rationale=True))
"""


def test_results_errors_a_double_click_and_a_reload(tmp_path, home):
    def saved():
        rows = json.loads((home / "labels/mine.json").read_text())["rows"]
        return [(row["input"], row["target"], row["rationale"]) for row in rows]

    with jupyter_lab(tmp_path, 1366, 768) as lab:
        lab.open(PANELS)
        lab.run_all()
        page = lab.page
        page.wait_for_function("window.workbenchUsher")
        ask = page.get_by_role("button", name="Ask", exact=True)
        ask.evaluate("(button) => button.scrollIntoView({ block: 'end' })")
        ask.click()
        expect(page.locator(".wb-result p")).to_be_in_viewport(ratio=1)
        expect(ask).to_be_in_viewport(ratio=1)

        press(page, "Fail")
        expect(
            page.locator("[data-echo*=\"invalid literal for int() with base 10: '<b>'\"]")
        ).to_be_in_viewport()
        lab.screenshot("echo")
        ask.click()
        expect(page.locator("[data-echo]")).to_have_count(0)

        page.get_by_role("button", name="yes", exact=True).dblclick()
        press(page, "Skip")  # heard after any second label, and leads to Three only if there was none
        expect(page.locator(".wb-question")).to_have_text("Three")
        page.get_by_label("Rationale").press_sequentially("Half a thou")
        page.on("dialog", lambda dialog: dialog.accept())
        page.reload()
        lab.wait_until(lambda: len(saved()) > 1)
        assert saved() == [("One", "yes", ""), ("Three", "", "Half a thou")]
        assert not lab.errors
