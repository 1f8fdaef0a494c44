"""The README's and the docs' code runs, and their links lead somewhere."""

import json
import random
import re
import runpy
from functools import cache
from operator import attrgetter
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from loopback import Loopback
from scripted import Scripted
from tiny import tiny

import workbench as wb
from workbench import retrieval
from workbench.widgets.core.panel import _panels

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
ON_WEIGHTS = ("training", "self_training", "tuning")
"""Pages whose code needs a local model, and gets a tiny one."""
JOBS = ("classify", "extraction", "tags", "judges", "production", "documents", "gate")
CODE = pd.DataFrame({"input": ["def two():"], "tests": "assert two()", "gold_tests": "assert two() == 2"})


def code_of(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))


def reply(text, sampling):
    """Something that the code on any page can go on with."""
    dice = random.Random(f"{text}{sampling}")
    if "Thought" in text or "Action" in text:
        return " I look.\nAction 1: search[Ithry]"
    if "Evidence" in text:
        return " ".join(dice.sample(text.rpartition("Evidence")[2].split(), 5))
    return dice.choice(["No tool", "Yes", "2", "1 + 1 = 2.\nThe answer is 2.", "refund"])


def stand_in(*arguments, **options):
    return Scripted(reply, lambda *texts: -5 * random.Random(repr(texts)).random(), cache=False)


def run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    tickets = wb.load_dataset("tickets")[["input", "target"]].set_axis(["message", "team"], axis=1)
    tickets.to_excel("tickets.xlsx", index=False)
    Path("handbook").mkdir()
    Path("handbook/leave.md").write_text("Leave is booked a month ahead.")
    monkeypatch.setattr(retrieval, "wikipedia", lambda _: retrieval.bm25(retrieval.read_corpus("handbook")))
    monkeypatch.setattr("builtins.input", lambda _: "1")
    names = {}
    with Loopback() as server, patch.dict(wb.tuning.TASKS), patch.dict(wb.tuning.TECHNIQUES):
        for block in code_of(page):
            exec(compile(re.sub(r"http://localhost:\d+/v1", server.url, block), page.name, "exec"), names)
        for panel in list(_panels):
            panel.wait()
    return names


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, marks=[pytest.mark.full] * (p.stem in ON_WEIGHTS), id=p.stem)
        for p in PAGES
        if code_of(p)
    ],
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    local = wb.LocalModel(tiny(tmp_path / "tiny")) if page.stem in ON_WEIGHTS else None
    for name in ["default_model"] + ["LocalModel"] * (page.stem not in ("playground", "tuning")):
        monkeypatch.setattr(wb, name, (lambda *_: local) if local else stand_in)
    bundled = wb.load_dataset  # a public benchmark would be downloaded
    if page.stem == "data":
        monkeypatch.setattr(wb, "load_dataset", lambda *_: bundled("tickets"))
    if page.stem == "tuning":  # random weights propose no labels
        proposer = Scripted(json.dumps({"labels": [{"name": name, "description": ""} for name in "ab"]}))
        monkeypatch.setattr(wb, "draft", lambda _, *given: wb.tuning.draft(proposer, *given), raising=False)
    if page.stem == "programs":
        monkeypatch.setattr(wb, "load_dataset", lambda *name: CODE if "humaneval" in name else bundled(*name))
    assert {"wb", "retrieval"} & set(run(page, tmp_path, monkeypatch))


@pytest.mark.parametrize("job", JOBS)
def test_an_everyday_job_takes_under_fifteen_lines(job):
    lines = code_of(ROOT / f"docs/{job}.md")[0].splitlines()
    assert 0 < len(list(filter(None, lines))) < 15


def test_the_gate_of_the_docs_passes_and_then_catches_a_worse_model(tmp_path, monkeypatch):
    gate, tickets = (
        run(ROOT / "docs/gate.md", tmp_path, monkeypatch)["test_the_router"],
        wb.load_dataset("tickets"),
    )

    def knowing(rows):
        return Scripted(
            lambda text, _: next((row.target for row in rows.itertuples() if row.input in text), "bug")
        )

    monkeypatch.setattr(wb, "default_model", lambda: knowing(tickets))
    gate()
    monkeypatch.setattr(wb, "default_model", lambda: knowing(tickets.head(100)))
    with pytest.raises(AssertionError, match="These broke"):
        gate()


@pytest.mark.full
def test_the_readme_runs_on_its_real_model(tmp_path, monkeypatch):
    names = run(PAGES[0], tmp_path, monkeypatch)
    assert wb.compare(*(wb.evaluate(names[s], names["test"]) for s in ("plain", "smart"))).outcome == "better"


@cache
def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    on_github = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
    return on_github | {title.replace(" ", "-") for title in titles}  # and in JupyterLab


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))], ids=lambda path: path.name
)
def test_links_lead_somewhere(page):
    links = re.findall(
        r"\]\(([\w./-]+\.(?:md|ipynb|png|py))?(?:#([\w,:-]+))?\)", page.read_text(encoding="utf-8")
    )
    targets = [(page.parent / (name or page.name), anchor) for name, anchor in links]
    assert not [(path, a) for path, a in targets if not path.exists() or (a and a not in anchors(path))]


def test_the_index_leads_to_every_page():
    linked = set(re.findall(r"\]\((\w+\.md)", (ROOT / "docs/index.md").read_text(encoding="utf-8")))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")} - {"index.md"}


def test_the_api_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/make_api.py"))
    is_current = generator["PAGE"].read_text(encoding="utf-8") == generator["page"]()
    assert is_current, "Run docs/make_api.py."


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_names_in_the_prose_exist(page):
    for name in re.findall(r"`wb\.(\w+(?:\.\w+)*)", page.read_text(encoding="utf-8")):
        assert attrgetter(name)(wb) is not None


def test_every_function_in_the_table_of_techniques_exists():
    named = re.findall(r"`(\w+)\.(\w+)`", (ROOT / "docs/techniques.md").read_text(encoding="utf-8"))
    exported = [name in (wb if part == "wb" else getattr(wb, part)).__all__ for part, name in named]
    assert len(exported) > 40 and all(exported)


def test_each_technique_is_in_the_file_that_its_row_names():
    for row in (ROOT / "docs/techniques.md").read_text(encoding="utf-8").splitlines():
        for part, name in re.findall(r"`(?!wb\.)(\w+)\.(\w+)`", row):
            module = getattr(getattr(wb, part), name).__module__
            assert f"(../{module.replace('.', '/')}.py)" in row
