"""Every link of the start page and the lessons, clicked in the JupyterLab that a user's command starts."""

import os
import posixpath
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_lab import jupyter_lab
from playwright.sync_api import expect

from workbench.command import main

ROOT = Path(__file__).parents[1]
CURRENT = "jupyterapp.shell.currentWidget?.context?.path"
HEADING_IN_VIEW = """(anchor) => {
    const page = jupyterapp.shell.currentWidget.node, { top, bottom } = page.getBoundingClientRect();
    const slug = (text) => text.toLowerCase().replace(/[^\\w -]/g, "").replaceAll(" ", "-");
    return [...page.querySelectorAll("h1, h2, h3")].some((heading) => {
        const at = heading.getBoundingClientRect().bottom;
        return slug(heading.textContent) === slug(anchor) && top < at && at < bottom;
    });
}"""


def links_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = nbformat.reads(text, as_version=4).cells
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"(?s)```.*?```|`[^`]*`", "", text))


def pages_in(folder):
    return [folder / "start.md", *sorted(folder.glob("*.ipynb"))]


def follow_every_link(lab, root, folder):
    page = lab.page
    for path in folder.glob("*.ipynb"):  # links need no plots and no kernels, which take most of the time
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
        nbformat.write(notebook, path)
    page.route("**/api/sessions?*", lambda route: route.request.method == "POST" or route.continue_())
    lab.visit()
    expect(page.locator("#jp-main-dock-panel .lm-TabBar-tab")).to_have_text(
        ["start.md", "00_playground.ipynb"]
    )
    expect(page.get_by_role("heading", name="Start here")).to_be_visible()
    expect(page.locator(".jp-DirListing-item", has_text="01_prompting_basics")).to_be_visible()
    lab.screenshot("start")
    for source in pages_in(folder):
        here = source.relative_to(root).as_posix()
        factory = "Notebook" if source.suffix == ".ipynb" else "Markdown Preview"
        for link in dict.fromkeys(links_of(source)):
            file, _, anchor = link.partition("#")
            there = posixpath.normpath(posixpath.join(posixpath.dirname(here), file))
            assert (root / there).is_file(), f"{here}: {link}"
            lab.command("docmanager:open", path=here, factory=factory)
            shown = page.locator(".jp-Document:not(.lm-mod-hidden)")
            shown.locator("a[href]:not(.jp-InternalAnchorLink)").nth(links_of(source).index(link)).click()
            page.wait_for_function(f"(path) => {CURRENT} === path", arg=there)
            expect(shown.locator(".jp-RenderedMarkdown h1").first).to_be_attached()
            if anchor:
                page.wait_for_function(HEADING_IN_VIEW, arg=anchor)


def test_every_link_in_a_copy_leads_to_a_file_in_it(tmp_path):
    main(["lessons", str(tmp_path), "--no-open"])
    for page in [*pages_in(tmp_path), *tmp_path.glob("*/*.md")]:
        for file in filter(None, (link.partition("#")[0] for link in links_of(page))):
            assert (page.parent / file).resolve().is_relative_to(tmp_path), f"{page.name}: {file}"
            assert (page.parent / file).exists(), f"{page.name}: {file}"


def test_the_start_page_lists_every_lesson():
    start, *lessons = pages_in(ROOT / "notebooks")
    assert {path.name for path in lessons} <= set(links_of(start))


@pytest.mark.full
def test_every_link_opens_under_make_lab(tmp_path, monkeypatch):
    clone = tmp_path / "clone"  # so that JupyterLab saves nothing into this one
    for name in ("workbench", "notebooks", "docs"):
        shutil.copytree(ROOT / name, clone / name)
    for name in ("Makefile", "environment.yml"):
        shutil.copy(ROOT / name, clone)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def make_lab(options):
        built = ["--old-file=.venv/.ready", f"BIN={Path(sys.executable).parent}"]
        return ["make", "-C", clone, *built, "lab", f"LAB_ARGS={' '.join(options)}"]

    with jupyter_lab(tmp_path, 1366, 768, make_lab) as lab:
        follow_every_link(lab, clone, clone / "notebooks")


@pytest.mark.full
def test_every_link_opens_from_a_wheel_installed_elsewhere(tmp_path, monkeypatch):
    site, folder, pip = tmp_path / "site", tmp_path / "my lessons", [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl")], check=True)
    monkeypatch.setenv("PYTHONPATH", os.fspath(site))
    monkeypatch.chdir(tmp_path)
    where = [sys.executable, "-c", "from workbench import paths; print(paths.manual())"]
    assert subprocess.check_output(where, text=True).strip() == str(site / "workbench/docs")

    def lessons(options):
        return [site / "bin/workbench", "lessons", folder, "--", *options]

    with jupyter_lab(tmp_path, 1366, 768, lessons) as lab:
        follow_every_link(lab, folder, folder)
