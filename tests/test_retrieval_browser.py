"""The document panels in a real JupyterLab, on a real model."""

from jupyter_lab import MARKUP, MODEL, fill, press
from jupyter_lab import lab as lab
from playwright.sync_api import expect

SETUP = f"""import workbench as wb
from workbench import widgets
model, atlas = wb.LocalModel({MODEL!r}), wb.load_documents("atlas")
model.generate("Hello", 1)
"""
HOPS = 'widgets.HopPanel(model, atlas, wb.load_dataset("atlas_two_hop"), k=1)'


def test_an_uploaded_document_gives_a_live_answer_that_cites_it(lab, tmp_path):
    (note := tmp_path / "ferry.md").write_text(f"The ferry to Quill was built in 1974. {MARKUP}")
    (other := tmp_path / "garden.txt").write_text("The garden wall was built from flint.")
    lab.open(SETUP, "widgets.RetrievalPanel(model, atlas)", HOPS)
    lab.run_all()
    panel, hops = (lab.page.locator(".wb-panel").nth(n) for n in (0, 1))

    panel.get_by_label("Corpus").select_option(label="Documents of your own…")
    with lab.page.expect_file_chooser() as chooser:
        panel.locator(".wb-upload").click()
    chooser.value.set_files([note, other])
    expect(panel).to_contain_text("2 passages from 2 documents")
    fill(panel, "Question (or type your own)", "In which year was the ferry to Quill built?")
    press(panel, "Ask")
    expect(panel.locator(".wb-verdict")).to_have_text("1974")
    expect(panel.locator(".wb-cites")).to_have_text("Cites ferry.md, passage 1")
    expect(panel.locator(".wb-passage mark")).to_have_text("1974")
    expect(panel).to_contain_text("tokens · live")
    expect(panel.locator(".wb-passage").first).to_contain_text("Tea is $3 and $5")

    panel.get_by_label("Retriever").select_option(label="TF-IDF")
    panel.get_by_label("Reranker").select_option(label="Noisy channel")
    press(panel, "Ask")
    expect(panel.locator(".wb-factors")).to_contain_text("P(q|a,p)")

    press(hops, "Ask")
    expect(hops.locator(".wb-hop").first.locator(".wb-passage")).to_have_count(1)

    assert lab.page.locator(".wb-panel").locator("img, mjx-container, .wb-error").count() == 0
    assert lab.page.evaluate("window.hacked") is None and not lab.errors
