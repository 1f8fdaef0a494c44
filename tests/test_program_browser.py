"""The program panel in a real JupyterLab, on the scripted model."""

from pathlib import Path

from jupyter_lab import MARKUP, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

SETUP = f"""import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from scripted import Scripted
from workbench.widgets import ProgramPanel

def reply(text, sampling):
    if text.endswith("Answer:"):
        return " 31"
    bags = "bags = 3\\n" if "program failed" in text else ""
    return bags + "apples = bags * 12\\nleft = apples - 5"
"""
PANEL = 'ProgramPanel(Scripted(reply), "Ann has 3 bags of 12 apples and eats 5. How many are left?")'


def test_a_repair_is_seen_and_the_code_is_edited_and_run_again(lab):
    lab.open(SETUP, PANEL)
    lab.run_all()
    panel = lab.page.locator(".wb-panel")
    cards = panel.locator(".wb-passage")

    press(panel, "Ask")
    expect(panel.locator(".wb-verdict")).to_have_text("31")
    expect(cards.first).to_contain_text("NameError")
    expect(cards.nth(1).locator("ins")).to_have_text("bags = 3")

    fill(panel, "Program", "bags = 4\napples = bags * 12\nleft = apples - 5")
    press(panel, "Run the program")
    expect(cards.nth(2)).to_contain_text("Result: 43")
    expect(cards.nth(2).locator("del")).to_have_text("3")

    fill(panel, "Program", "7**7**11")
    press(panel, "Run the program")
    expect(cards.nth(2)).to_contain_text("memory limit")
    fill(panel, "Program", repr(MARKUP))
    press(panel, "Run the program")
    expect(cards.nth(2)).to_contain_text(f"Result: {MARKUP}")

    assert panel.locator("img, mjx-container, .wb-error").count() == 0
    assert lab.page.evaluate("window.hacked") is None and not lab.errors
