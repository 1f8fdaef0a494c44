"""The trace panel in a real JupyterLab, on the scripted model."""

from pathlib import Path

from jupyter_lab import MARKUP, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

PAGES = {"Tides": f"Tides was penned by Orla Venn. {MARKUP}", "Orla Venn": "Orla Venn grew up at Marsk."}
SETUP = f"""import sys
sys.path.append({str(Path(__file__).parent)!r})
from scripted import Scripted
from workbench import agents
from workbench.widgets import TracePanel

def reply(text, sampling):
    if text.endswith("finish["):
        return "Orla Venn]"
    if text.endswith("Thought 1:"):
        return " I need the writer of Tides.\\nAction 1: search[Tides]"
    if text.endswith("her page.\\nAction 2:"):
        return " search[Orla Venn]"
    return " It is Marsk.\\nAction 3: finish[Marsk]" if "Marsk" in text else " Again.\\nAction: lookup[from]"

agent = agents.react(Scripted(reply), agents.questions({PAGES!r}))
"""
PANEL = 'TracePanel(agent, {"input": "Where is the writer of Tides from?", "target": "Marsk"})'
NATIVE = """from test_call_tools import price, shopper
TracePanel(agents.call_tools(Scripted(shopper("cake")), [price]), "What is a cake?")"""


def test_an_edited_thought_or_native_call_goes_on_in_a_branch_beside_the_old_one(lab):
    lab.open(SETUP, PANEL, NATIVE)
    lab.run_all()
    panel = lab.page.locator(".wb-panel").first
    old, new = (panel.locator(".wb-branch").nth(n) for n in (0, 1))

    press(panel, "Run")
    expect(old.locator(".wb-verdict")).to_have_text("Orla Venn ✗ (target: Marsk)")
    expect(old).to_contain_text("went round the same steps")
    fill(old, "Thought 2", "Orla Venn wrote it, so I should read her page.")
    press(old.locator(".wb-step").nth(1), "Resume")

    expect(new.locator(".wb-verdict")).to_have_text("Marsk ✓")
    expect(new.get_by_label("Action 2")).to_have_value("search[Orla Venn]")
    expect(new.locator(".wb-kept")).to_contain_text(MARKUP)
    expect(old.get_by_label("Thought 2")).to_have_value("Again.")
    expect(old.locator(".wb-step")).to_have_count(5)
    left, right = old.bounding_box(), new.bounding_box()
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    assert panel.locator("img, mjx-container, .wb-error").count() == 0
    assert lab.page.evaluate("window.hacked") is None

    native = lab.page.locator(".wb-panel").nth(1)
    press(native, "Run")
    expect(native.locator(".wb-verdict")).to_have_text("It costs 5.25.")
    for item, number, reply in [("tea", 2, "It costs 2.5."), ("jam", 3, "It costs 3.0.")]:
        last = native.locator(".wb-branch").last
        fill(last, "Action 1", f'price(item="{item}")')
        press(last.locator(".wb-step").first, "Resume")
        expect(last).to_contain_text(f"Branch {number}, from step 1")
        expect(last.locator(".wb-verdict")).to_have_text(reply)
    expect(native.locator(".wb-branch")).to_have_count(2)
    expect(native.locator(".wb-edited").last).to_be_in_viewport()
    assert not lab.errors
