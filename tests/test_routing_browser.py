"""The routing panel in a real JupyterLab, on the scripted model."""

from pathlib import Path

from jupyter_lab import MARKUP, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

CELL = f"""import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from test_routing_panel import panel_on
panel_on()
"""


def test_an_edited_description_mends_a_route_in_both_arms(lab):
    lab.open(CELL)
    lab.run_all()
    panel = lab.page.locator(".wb-panel")
    first = panel.locator(".wb-table tbody tr").first

    press(panel, "Compare")
    expect(first).to_contain_text("(routing failure)")
    fill(panel, "issue_finder", f"Knows about batteries. {MARKUP}")
    expect(panel.locator(".wb-stale .wb-table")).to_have_count(1)
    press(panel, "Compare")
    expect(first).to_contain_text("1.00 → 1.00")
    first.click()
    expect(panel.locator(".wb-pill.wb-good")).to_have_text(["issue_finder"] * 2)
    expect(panel.locator(".wb-reply")).to_have_text(["Yes, #110."] * 2)
    expect(panel).to_contain_text("similarity by digits")

    panel.get_by_text("Exact prompts and replies").first.click()
    expect(panel).to_contain_text("Tea is $3 and $5")
    assert panel.locator("img, mjx-container, .wb-error").count() == 0
    assert lab.page.evaluate("window.hacked") is None and not lab.errors
