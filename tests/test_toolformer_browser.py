"""The Toolformer and choice panels in a real JupyterLab, on the scripted model."""

from pathlib import Path

from jupyter_lab import MARKUP, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

SETUP = f"""import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from teaching import annotating
from test_live_calls import lookup, writer
from workbench import tools, training, widgets
"""
ANNOTATE = """sums = training.annotator(tools.calculator, positions=1, samples=4)
model = annotating("42", "6 * 7)", "6 + 7)", "42 / 7)", "7 - 6)")
widgets.ToolformerPanel(model, "Ann has 6 bags of 7 pears, so she has 42 pears.", [sums, tools.calendar()])"""
CHOOSE = """model = writer({"Answer:": " [lookup(bank) ->", "]": " The answer is clear."})
widgets.ChoicePanel(training.chained(model, lookup), "What is a bank?")"""


def test_the_slider_drops_a_call_and_a_person_chooses_a_result(lab):
    lab.open(SETUP, ANNOTATE, CHOOSE)
    lab.run_all()
    calls, choice = lab.page.locator(".wb-panel").first, lab.page.locator(".wb-panel").nth(1)

    press(calls, "Annotate")
    expect(calls.locator(".wb-call.wb-good")).to_contain_text("[calculator(6 * 7) -> 42]")
    press(choice, "Ask")
    expect(choice).to_contain_text("Choose for lookup(bank)")
    fill(choice, "Another query", MARKUP)
    press(choice, "Try it")
    expect(choice).to_contain_text(f"{MARKUP}: a place for money")
    assert choice.locator("img, mjx-container").count() == 0
    press(choice, "Use 2")
    expect(choice.locator(".wb-verdict:visible")).to_have_text("clear")

    calls.locator(".widget-readout").fill("2.5")
    calls.locator(".widget-readout").press("Enter")
    expect(calls.locator(".wb-verdict")).to_have_text("0 of 4 calls kept")
    fill(calls, "Text (or type your own)", f"{MARKUP} so 42 pears.")
    press(calls, "Annotate")
    expect(calls.locator(".wb-annotated")).to_contain_text(MARKUP)

    assert lab.page.locator(".wb-panel").locator("img, mjx-container, .wb-error").count() == 0
    assert lab.page.evaluate("window.hacked") is None and not lab.errors
