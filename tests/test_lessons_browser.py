"""Every lesson, opened and run in JupyterLab."""

import re
import shutil

import nbformat
import pytest
from jupyter_lab import KERNEL_IDLE, MODEL, jupyter_lab
from playwright.sync_api import expect

from notebooks.record import NOTEBOOKS, TRAINING

PANEL = r"(?m)^(?:\w+ = )?(?:widgets\.\w+Panel|wb\.Playground)\("


@pytest.mark.full
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_draws_its_panels(path, tmp_path, monkeypatch):
    if path in TRAINING:
        monkeypatch.setenv("WORKBENCH_SMALL", "1")
        monkeypatch.setenv("WORKBENCH_MODEL", MODEL)
    cells = [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    panels = len(re.findall(PANEL, "\n".join(cells)))
    with jupyter_lab(tmp_path) as lab:
        shutil.copy(path, lab.root)
        lab.open(name=path.name)
        lab.command("notebook:clear-all-cell-outputs")
        lab.run_all()
        lab.page.wait_for_function(KERNEL_IDLE)
        expect(lab.page.get_by_text("Not yet:")).to_be_attached()
        drawn = lab.page.locator(".jp-OutputArea-output .wb-panel")
        expect(drawn).to_have_count(panels)
        for panel in drawn.all():
            panel.scroll_into_view_if_needed()
            expect(panel.get_by_role("button").first).to_be_visible()
        assert panels and not lab.errors
        warned = lab.page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
        assert all(path in TRAINING and "yielded no" in text for text in warned if text)  # at a toy size
