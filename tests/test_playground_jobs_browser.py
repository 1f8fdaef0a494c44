"""From an uploaded file to a verdict, on a small screen: extraction, tags, and chat messages with checks."""

import json
from pathlib import Path

import pandas as pd
import pytest
from jupyter_lab import fill, jupyter_lab, press
from playground_jobs import FEEDBACK, MESSAGES, QUESTIONS, RECORDS
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with jupyter_lab(folder, width=1366, height=768) as opened:
        opened.open(
            f"import os, sys\nos.environ['WORKBENCH_HOME'] = {str(folder / 'home')!r}\n"
            f"sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
            "import workbench as wb\nfrom playground_jobs import clerk, extractor, tagger"
        )
        opened.run_all()
        yield opened
        assert not opened.errors


def start(lab, model, table, path):
    table.to_csv(path, index=False)
    lab.run_instead(f"wb.Playground(model={model}(), folder={model!r}, items=18)")
    page = lab.page
    expect(page.locator(".wb-summary")).to_contain_text("tickets")
    page.get_by_label("Data", exact=True).select_option(index=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a file").click()
    chooser.value.set_files(path)
    return page


def run(page, until):
    press(page, "Run")
    runner = page.locator(".wb-runner.wb-section")
    expect(runner.get_by_text(until).or_(runner.locator(".wb-error"))).to_be_visible()
    assert not page.locator(".wb-error:visible").all_inner_texts()


def picture(lab, place, name):
    lab.page.locator(place).first.evaluate("element => element.scrollIntoView()")
    lab.screenshot(name)


def verdict(lab, name):
    lab.page.get_by_role("tab", name="Compare").click()
    expect(lab.page.locator(".wb-pair .wb-verdict")).to_have_text("v2 is better than v1.")
    picture(lab, ".wb-history", name)


def test_extraction(lab, tmp_path):
    page = start(lab, "extractor", RECORDS, tmp_path / "bookings.csv")
    expect(page.locator(".wb-preview")).to_contain_text("- guests (number)")
    picture(lab, ".wb-panel", "extraction-start")
    draft = page.get_by_label("Schema", exact=True).input_value()
    fill(page, "Schema", draft[:-1])
    expect(page.locator(".wb-preview .wb-error")).to_contain_text("The schema is not JSON")
    fill(page, "Schema", draft)
    expect(page.locator(".wb-preview .wb-error")).to_have_count(0)
    run(page, until="Saved v1.")
    page.locator(".wb-results").get_by_label("Scores by").select_option(label="field")
    expect(page.locator(".wb-results .wb-breakdown")).to_contain_text("guests")
    page.locator(".wb-listing tbody tr", has_text="Oslo").first.click()
    expect(page.locator(".wb-detail tr", has_text="town")).to_have_text("townOsloLeedswrong")
    picture(lab, ".wb-history", "extraction-results")
    fill(page, "Schema", draft.replace('"string"', '"string", "description": "Read it carefully"'))
    expect(page.locator(".wb-preview")).to_contain_text("Read it carefully")
    run(page, until="Saved v2.")
    with page.expect_download() as download:
        press(page, "Recipe")
    assert "Read it carefully" in json.loads(download.value.path().read_text())["settings"]["schema"]
    verdict(lab, "extraction-verdict")


def test_tags_and_confirm(lab, tmp_path):
    table = pd.concat(FEEDBACK.assign(input=f"Hotel {n}. " + FEEDBACK.input) for n in range(3))
    page = start(lab, "tagger", table, tmp_path / "feedback.csv")
    expect(page.locator(".wb-preview")).to_contain_text("The tags: cold, late, rude.")
    run(page, until="Saved v1.")
    page.locator(".wb-results").get_by_label("Scores by").select_option(label="tag")
    expect(page.locator(".wb-results .wb-breakdown")).to_contain_text("rude")
    page.locator(".wb-listing tbody tr", has_text="lovely").first.click()
    expect(page.locator(".wb-detail")).to_contain_text("late is extra")
    picture(lab, ".wb-history", "tags-results")
    fill(page, "Instruction", "Read carefully.")
    expect(page.locator(".wb-preview")).to_contain_text("Read carefully.")
    run(page, until="Saved v2.")
    verdict(lab, "tags-verdict")
    page.get_by_role("tab", name="Confirm").click()
    press(page, "Confirm")
    expect(page.locator(".wb-confirm .wb-verdict")).to_have_text("v2 is better than v1.")
    picture(lab, ".wb-history", "tags-confirm")


def test_chat_messages_with_two_checks(lab, tmp_path):
    page = start(lab, "clerk", QUESTIONS, tmp_path / "questions.csv")
    page.get_by_label("Target column", exact=True).select_option(index=3)
    expect(page.locator(".wb-summary")).to_contain_text("12 items without targets")
    press(page, "Chat messages…")
    fill(page, "Paste chat messages", json.dumps(MESSAGES))
    press(page, "Use these messages")
    expect(page.locator(".wb-preview")).to_contain_text("How can I help?")
    assert json.loads(page.locator(".wb-messages pre").inner_text()) == MESSAGES
    page.get_by_text("Checks: none").click()
    for kind, text, title in ((1, "sorry", "lacks “sorry”"), (4, "5", "at most 5 words")):
        page.get_by_label("Check", exact=True).select_option(index=kind)
        fill(page, "Text or number", text)
        press(page, "Add check")
        expect(page.locator(".wb-checks button", has_text=title)).to_be_visible()
    picture(lab, ".wb-desk", "messages-start")
    run(page, until="Saved v1.")
    page.locator(".wb-listing tbody tr").first.click()
    expect(page.locator(".wb-detail")).to_contain_text("✗ at most 5 words: has 14 words")
    picture(lab, ".wb-history", "messages-results")
    fill(page, "System message", "Be {tone}, and brief.")
    expect(page.locator(".wb-preview")).to_contain_text("and brief.")
    run(page, until="Saved v2.")
    verdict(lab, "messages-verdict")
    expect(page.locator(".wb-pair .wb-comparison")).to_contain_text("lacks “sorry”")
