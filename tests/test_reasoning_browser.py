"""The chain panel and the leaderboard in a real JupyterLab, on a real model."""

import re

from jupyter_lab import MARKUP, MODEL, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

SETUP = f"""import workbench as wb
from workbench import widgets
model = wb.LocalModel({MODEL!r})
model.generate("Hello", 1)
problems, verbs = wb.load_dataset("word_problems", "train"), wb.load_dataset("past_tense", "train")
"""
CHAINS = "widgets.ChainPanel(model, problems.head(2), problems.tail(2), max_tokens=96)"
BOARD = (
    "widgets.LeaderboardPanel(model, verbs.head(12), subsets=1, samples=6, items=6, batch=2, max_tokens=8)"
)


def test_asking_plotting_searching_and_competing(lab):
    lab.open(SETUP, CHAINS, BOARD)
    lab.run_all()
    chains, board = (lab.page.locator(".wb-panel").nth(n) for n in (0, 1))

    fill(chains, "Question (or type your own)", f"{MARKUP} What do both cost?")
    fill(chains, "Samples", "3")
    fill(chains, "Temperature", "0.5")
    fill(chains, "Trigger", "Add them up.")
    expect(chains.locator(".wb-preview")).to_contain_text(
        re.compile(r"both cost\?.*Add them up\.", re.DOTALL)
    )
    press(chains, "Ask")
    expect(chains.locator(".wb-group .wb-text")).to_have_count(3)
    expect(chains.locator(".wb-verdict")).to_contain_text("of 3 votes")
    winner = chains.locator(".wb-bars .wb-name").first.inner_text()
    expect(chains.locator("details[open] summary")).to_contain_text(f"{winner} · ")
    press(chains, "Plot what votes buy")
    expect(chains.get_by_role("figure", name="a vote against samples")).to_be_visible()
    expect(chains).to_contain_text("On 2 questions")

    press(board, "Search")
    expect(board).to_contain_text("On unseen items, the winner scores")
    entries = board.locator(".wb-entry").count()
    assert entries == board.locator(".wb-board .wb-scale").count() > 0
    fill(board, "Your instruction", f"Give the past tense. {MARKUP}")
    press(board, "Compete")
    expect(board.locator(".wb-entry.wb-target")).to_have_text(f"Give the past tense. {MARKUP}")
    expect(board.locator(".wb-comparison")).to_contain_text("your instruction")
    expect(board.locator(".wb-entry")).to_have_count(entries + 1)

    assert lab.page.locator(".wb-panel").locator("img, mjx-container, .wb-error").count() == 0
    assert lab.page.evaluate("window.hacked") is None and not lab.errors
