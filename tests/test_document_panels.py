from datetime import datetime

import pytest
from panels import WAIT
from panels import errors as errors
from scripted import Scripted
from test_multi_hop import AUTHOR, BOOK, QUESTION, asker, reasoner

import workbench as wb
from workbench import widgets

NOTES = {"Ann": "Ann keeps <b>bees</b> in Bree.", "Bob": "Bob keeps goats."}


def ask(panel):
    panel.wait(WAIT)
    panel.runner.start_button.click()
    panel.wait(WAIT)
    return panel.outcome.value, panel.passages.value


def upload(panel, **files):
    panel.picker.choice.value = "(own)"
    about = {"type": "", "size": 0, "last_modified": datetime.now()}
    entries = [about | {"name": n.replace("_", "."), "content": memoryview(b)} for n, b in files.items()]
    panel.picker.upload.set_trait("value", tuple(entries))
    panel.wait(WAIT)


def test_passages_are_ranked_with_the_answer_marked_and_markup_kept_as_text():
    panel = widgets.RetrievalPanel(Scripted("Bree"), NOTES, "Who keeps bees?")
    outcome, passages = ask(panel)
    assert "Cites Ann, passage 1" in outcome
    assert passages.index("1. Ann") < passages.index("<mark>Bree</mark>") < passages.index("2. Bob")
    assert passages.count(">cited<") == 1 and "% of the score" in passages
    assert "&lt;b&gt;bees" in passages and "<b>bees" not in outcome
    panel.picker.retriever.value = "TF-IDF"
    assert "wb-stale" in panel.passages._dom_classes
    assert repr(panel.solver.retriever).startswith("TfIdf")


def test_a_reranker_shows_its_factors_and_uses_the_edited_prompt():
    model = Scripted("Bree", lambda text, ending: -2.5)
    panel = widgets.RetrievalPanel(model, NOTES, "Who keeps bees?")
    panel.editor.instruction.value = "Be brief."
    panel.method.value = "Noisy channel"
    outcome, _ = ask(panel)
    assert "P(q|p)\n× -1" in outcome and outcome.count("--wb-share:33%") == 6
    assert model.asked[0].startswith("Be brief.")


def test_uploads_add_up_and_a_failed_one_is_named_and_costs_nothing(errors):
    panel = widgets.RetrievalPanel(Scripted("Marsk"), NOTES, "Who keeps bees?")
    upload(panel, hives_txt=b"Cy keeps bees in Marsk.", scan_pdf=b"junk")
    assert "Skipped scan.pdf" in panel.picker.status.text
    assert "Cites hives.txt" in ask(panel)[0]
    upload(panel, goats_txt=b"Di keeps goats.")
    upload(panel, hives_txt=b"Cy keeps wasps.")
    upload(panel, goats_txt=b"")
    assert "Skipped goats.txt" in panel.picker.status.text
    panel.picker.path.value = "no/such/folder"
    panel.wait(WAIT)
    assert "No file or folder" in panel.picker.status.text
    assert [passage.text for passage in panel.picker.corpus] == ["Cy keeps wasps.", "Di keeps goats."]
    panel.picker.forget.click()
    ask(panel)
    assert "no documents yet" in panel.runner.notice.text
    panel.picker.choice.value = "atlas"
    panel.wait(WAIT)
    assert len(panel.picker.corpus) >= 80


def test_no_hits_and_a_model_without_scores_get_a_plain_message(errors):
    panel = widgets.RetrievalPanel(Scripted("x"), NOTES, "Zebras?")
    assert "No passage matches" in ask(panel)[0]
    panel.method.value = "RAG"
    ask(panel)
    assert "log-probability" in errors.take()
    with pytest.raises(wb.SetupError, match="k=0"):
        widgets.RetrievalPanel(Scripted(), NOTES, k=0)


@pytest.mark.parametrize(
    ("method", "script", "query"),
    [
        ("IRCoT", reasoner, "It is by Orla Venn."),
        ("Self-Ask with search", asker, "Where did Orla Venn grow up?"),
    ],
)
def test_every_hop_shows_its_query_and_what_it_found(method, script, query):
    panel = widgets.HopPanel(Scripted(script), [BOOK, AUTHOR], QUESTION)
    panel.method.value = method
    outcome, hops = ask(panel)
    assert hops.index("Tides, passage 1") < hops.index(f"2. {query}") < hops.index("Orla Venn, passage 1")
    assert panel.answer.value == "Marsk" and "Cites" in outcome


def test_typed_questions_outlive_a_step():
    item = widgets.HopPanel(Scripted(), NOTES, ["First?", "Second?"]).item
    item.next.click()
    assert item.recall.layout.display == "none"
    for mine in ("Mine?", "Mine too?"):
        item.input.value = mine
        item.next.click()
    assert item.recall.layout.display is None
    recalled = [item.recall.click() or item.input.value for _ in range(3)]
    assert recalled == ["Mine too?", "Mine?", "Mine too?"]


def test_each_method_keeps_its_own_edits():
    panel = widgets.HopPanel(Scripted(), NOTES)
    panel.editor.instruction.value = "Mine."
    panel.method.value = "Self-Ask from memory"
    assert panel.solver.reader is None and panel.solver.prompt.instruction == ""
    panel.method.value = "IRCoT"
    assert panel.solver.prompt.instruction == "Mine."
