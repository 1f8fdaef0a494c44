"""The Playground on a small screen and a busy machine, with failing servers. One JupyterLab serves all."""

import re
from pathlib import Path

import pandas as pd
import pytest
from jupyter_lab import fill, jupyter_lab, press
from loopback import Loopback, chat, error
from playwright.sync_api import expect

KEY = "sk-0123456789abcdef"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with jupyter_lab(folder, width=1366, height=768) as opened:
        opened.start_slowly()
        opened.open(
            f"import os, sys\nos.environ['WORKBENCH_HOME'] = {str(folder / 'home')!r}\n"
            f"sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
            "import workbench as wb\nfrom panels import TICKETS, router"
        )
        opened.run_all()
        yield opened
        assert not opened.errors


def rightly(request):
    if "chat" not in request.path:
        return error(404, "not found")
    return chat(request, "bug" if "crash" in request.body["messages"][-1]["content"] else "billing")


def test_a_server_that_hangs_is_named_beside_run_and_can_be_stopped(lab):
    page, runner = lab.page, lab.page.locator(".wb-runner.wb-section")
    with Loopback(rightly, latency=3600) as server:
        lab.run_instead(f"wb.Playground(TICKETS, wb.OpenAIModel('m', {server.url!r}), folder='hanging')")
        press(page, "Run")
        expect(runner.locator(".wb-warning:visible")).to_contain_text(server.url)
        expect(runner).to_contain_text("0 of 30")
        runner.scroll_into_view_if_needed()
        lab.screenshot("playground-hanging")
        press(runner, "Stop")
        expect(runner).to_contain_text("nothing was saved")
        expect(runner.locator(".wb-warning:not(.wb-forecast *)")).to_have_count(0)


def test_a_rerun_after_503s_completes_the_version(lab):
    def overloaded(request):
        down = "chat" in request.path and "crash" in request.body["messages"][-1]["content"]
        return error(503, "Overloaded", {"Retry-After": "0"}) if down else rightly(request)

    page, runner = lab.page, lab.page.locator(".wb-runner.wb-section")
    versions = page.get_by_label("Version", exact=True).locator("option")
    with Loopback(overloaded) as server:
        lab.run_instead("wb.Playground(TICKETS, router(), folder='overloaded')")
        page.get_by_label("Model", exact=True).select_option(label="A server (OpenAI, Ollama, vLLM)…")
        fill(page, "Base URL", server.url.replace("/v1", f"/{KEY}/v1"))
        fill(page, "Model name", "m")
        press(page, "Use this model")
        expect(page.locator(".wb-model")).to_contain_text("Using m.")
        lab.screenshot("playground-server")
        press(page, "Run")
        expect(page.locator(".wb-score .wb-warning")).to_contain_text(re.compile(r"\d+ items failed: .*503"))
        expect(versions).to_have_text([re.compile(r"v1\s·\s[\d.]+%\s\(\d+\sfailed\)")])
        page.locator(".wb-listing tbody tr").first.click()
        lab.screenshot("playground-failed")
        server.reply = rightly
        press(page, "Run")
        expect(runner).to_contain_text("Completed v1.")
    expect(versions).to_have_text([re.compile(r"v1\s·\s100\.0%\s·")])
    expect(page.locator(".wb-score .wb-warning")).to_have_count(0)
    lab.screenshot("playground-completed")
    assert KEY not in lab.save()


def test_a_second_table_starts_without_the_first_ones_results(lab):
    page = lab.page
    lab.run_instead("wb.Playground(TICKETS, router(), folder='tables')")
    press(page, "Run")
    expect(page.locator(".wb-listing tbody tr")).to_have_count(30)
    lab.run_instead(
        "wb.Playground(TICKETS.head(20).replace('ticket', 'note', regex=True), router(), folder='tables')"
    )
    expect(page.locator(".wb-summary")).to_contain_text("15 items to score")
    expect(page.get_by_text("Press Run. Each run is saved")).to_be_visible()
    expect(page.locator(".wb-figure")).to_have_count(0)
    page.get_by_label("Version", exact=True).select_option(index=0)
    expect(page.locator(".wb-history .wb-warning")).to_contain_text("v1 ran on another table")
    press(page, "Restore")
    expect(page.locator(".wb-history")).to_contain_text("v1 is in the editor")
    page.locator(".wb-figure").scroll_into_view_if_needed()
    lab.screenshot("playground-second-table")
    press(page, "Run")
    expect(page.locator(".wb-listing tbody tr")).to_have_count(15)
    with page.expect_download() as download:
        press(page, "Export CSV")
    assert pd.read_csv(download.value.path()).input.str.startswith("note").all()
