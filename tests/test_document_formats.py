"""What is read from PDF, HTML, Markdown, Word and PowerPoint files."""

import io
import zipfile

import pytest
from pdfs import pdf
from PIL import Image
from pptx import Presentation
from test_documents import texts, upload

from workbench import retrieval
from workbench.errors import SetupError
from workbench.retrieval import grids, office

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def said(name, content):
    return texts(name, content.encode() if isinstance(content, str) else content, sentences=1)


def docx(body, **parts):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:document {W}><w:body>{body}</w:body></w:document>")
        for name, xml in parts.items():
            archive.writestr(f"word/{name}.xml", xml)
    return out.getvalue()


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def word_table(*rows):
    cells = ("".join(f"<w:tc><w:p>{run(cell)}</w:p></w:tc>" for cell in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


@pytest.mark.parametrize(
    ("pages", "text"),
    [
        (["Do the mainte-\nnance."], "Do the maintenance."),
        (["It is infra-", "structure."], "It is infrastructure."),
        (["A long-\nterm plan is long-term."], "A long-term plan is long-term."),
        (["The Anglo-\nSaxon king."], "The Anglo-Saxon king."),
    ],
)
def test_a_word_broken_over_a_line_is_whole(pages, text):
    assert said("x.pdf", pdf(*pages)) == [text]


@pytest.mark.parametrize(
    ("opening", "closing"), [("(see\nbelow", "it)"), ("[1,\n2", "3]"), ('a 5" nail', '6"')]
)
def test_a_bracket_does_not_swallow_a_papers_sentences(opening, closing):
    found = said(
        "x.pdf", pdf(f"Start {opening} here.\n" + "The tide rises daily.\n" * 90 + f"End {closing}.")
    )
    assert found.count("The tide rises daily.") == 90


@pytest.mark.parametrize("algorithm", ["AES-128", "AES-256"])
def test_aes_without_a_password_is_read(algorithm):
    assert said("x.pdf", pdf("No copying.", password="", algorithm=algorithm)) == ["No copying."]


@pytest.mark.parametrize(
    "hidden",
    [
        '<div style="display:none"><p>Secret.</div>',
        '<span style="color: red; DISPLAY: none !important">Secret.</span>',
        "<p hidden>Secret.</p>",
        '<style>/* x */ p, .off { display: none }</style><p class="a off">Secret.</p>',
    ],
)
def test_hidden_text_is_left_out(hidden):
    assert said("x.html", f"<div>Shown.</div>{hidden}After.") == ["Shown.", "After."]


@pytest.mark.parametrize(
    "css", ["@media print { .a { display: none } }", ".a {display:none} .a.b {display:block}"]
)
def test_text_that_a_style_only_sometimes_hides_is_kept(css):
    assert said("x.html", f'<style>{css}</style><p class="a b">Shown.') == ["Shown."]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>5</sup> m", "10^5 m"),
        ("2<sup><i>n</i> + 1</sup> ways", "2^(n + 1) ways"),
        ("H<sub>2</sub>O on the 1<sup>st</sup>, 101<sub>2</sub>", "H2O on the 1st, 101_2"),
        ("$<del>10</del>8", "$~~10~~8"),
    ],
)
@pytest.mark.parametrize("name", ["x.html", "x.md"])
def test_numbers_do_not_run_together(name, html, text):
    assert said(name, html) == [text]


def test_every_row_of_a_long_table_has_its_header():
    table = "| Tea | Price |\n|---|---|\n" + "".join(f"| Blend {n} | {n}0 |\n" for n in range(1, 8))
    assert texts("x.md", table.encode())[1] == "Tea: Blend 6; Price: 60. Tea: Blend 7; Price: 70."


def test_merged_cells_keep_their_columns():
    html = (
        "<table><tr><th rowspan=2>Town<th colspan=2>Rain<tr><th>May<th>June"
        "<tr><td rowspan=2>Elm<td>1<td>1<tr><td><td><p>4</table>"
    )
    assert said("x.html", html)[2:] == ["Town: Elm; Rain May: 1; Rain June: 1.", "Town: Elm; Rain June: 4."]


def test_names_beside_their_values_are_no_header():
    html = "<table><tr><td>Name<td>Ada<tr><td>Town<td>Elm</table>"
    assert said("x.html", html) == ["Name; Ada.", "Town; Elm."]


def test_a_table_that_lays_out_a_page_keeps_its_paragraphs():
    html = "<table><tr><td>Menu<td><h1>Tea</h1><p>Hot.<tr><td>Foot</table></body></html><p>More."
    assert said("x.html", html) == ["Menu", "Tea", "Hot.", "Foot", "More."]


def test_a_page_is_read_whole_or_refused(monkeypatch):
    assert len(said("x.html", "<font>It rains. " * 1200)) == 1200
    with pytest.raises(SetupError, match="nests"):
        said("x.html", "<div>It rains. " * 5000)
    monkeypatch.setattr(grids, "MAX_TABLE_CELLS", 100)
    with pytest.raises(SetupError, match="over 100 cells"):
        said("x.html", "<table><tr><td colspan=999>a<td>b<tr><td>c</table>")


def test_a_word_file_with_a_table_a_footnote_and_hidden_text():
    power = run("5", '<w:vertAlign w:val="superscript"/>')
    body = (
        f'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr>{run("Teas")}</w:p>'
        f"<w:p>{run('Sold 10')}{power}{run(' secretly', '<w:vanish/>')}{run(' &lt;cups&gt;')}"
        '<w:r><w:footnoteReference w:id="1"/></w:r></w:p>' + word_table(("Tea", "Price"), ("Green", "3"))
    )
    notes = f'<w:footnotes {W}><w:footnote w:id="1"><w:p>{run("In May.")}</w:p></w:footnote></w:footnotes>'
    corpus = retrieval.read_corpus(upload({"x.DOCX": docx(body, footnotes=notes)}))
    assert corpus[0].title == "Teas"
    assert corpus[0].text == "Teas Sold 10^5 <cups>[1] Tea; Price. Tea: Green; Price: 3. In May."


def test_a_word_file_shows_its_fields_and_not_its_tracked_deletions():
    deleted = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del>"
    field = f'<w:fldSimple w:instr="REF clause">{run("7")}</w:fldSimple>'
    body = f"<w:p>{run('It takes ')}{deleted}<w:ins>{run('14')}</w:ins>{run(' days, by rule ')}{field}</w:p>"
    assert said("x.docx", docx(body)) == ["It takes 14 days, by rule 7"]


def test_slides_with_a_group_a_table_and_notes():
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Teas <hot>", "Green\vleaves\nBlack"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    Image.new("L", (1, 1)).save(picture := io.BytesIO(), "png")
    slide.shapes.add_picture(picture, 0, 0)
    table = slide.shapes.add_table(2, 2, 0, 0, 9, 9).table
    for cell, text in zip(table.iter_cells(), ["Tea", "From", "Green", "Japan"], strict=True):
        cell.text = text
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    deck.slides.add_slide(deck.slide_layouts[6])
    deck.save(out := io.BytesIO())
    assert said("x.pptx", out.getvalue()) == [
        *("Teas <hot>", "Green leaves", "Black", "Grouped"),
        *("Tea; From.", "Tea: Green; From: Japan.", "Speak slowly."),
    ]


@pytest.mark.parametrize("name", ["x.docx", "x.pptx"])
def test_a_file_that_unzips_to_too_much_is_refused(monkeypatch, name):
    monkeypatch.setattr(office, "MAX_XML_BYTES", 1_000_000)
    with pytest.raises(SetupError, match=r"unzips to 2 MB.*limits are 1 MB"):
        said(name, docx(" " * 2_000_000))


@pytest.mark.parametrize(
    ("name", "content"), [("x.docx", docx("<w:p>")), ("x.pptx", docx(""))], ids=["xml", "kind"]
)
def test_a_damaged_office_file_is_refused(name, content):
    with pytest.raises(SetupError, match="damaged"):
        said(name, content)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Příliš žluťoučký kůň úpěl.", "cp1250"),
        ("Çocuklar bahçede oynuyor, öğretmen şarkı söylüyor.", "cp1254"),
    ],
)
def test_another_code_page_is_named_and_never_garbled(text, encoding):
    old = {"old.txt": text.encode(encoding)}
    with pytest.raises(SetupError, match="encoding="):
        retrieval.read_corpus(upload(old))
    mixed = retrieval.read_corpus(upload(old | {"new.txt": text.encode()}), encoding=encoding)
    assert [passage.text for passage in mixed] == [text, text]
    assert texts("t.csv", f'text\n"{text}"'.encode(encoding), encoding=encoding) == [text]
    assert said("x.html", f'<meta charset="{encoding}"><p>{text}'.encode(encoding)) == [text]


def test_a_hidden_slide_is_left_out_and_struck_text_is_marked():
    deck = Presentation()
    shown, hidden = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    line = shown.placeholders[1].text_frame.paragraphs[0]
    old, new = line.add_run(), line.add_run()
    old.text, new.text, hidden.shapes.title.text = "90", "60 euros", "Draft"
    old.font._element.set("strike", "sngStrike")
    hidden.element.set("show", "0")
    deck.save(out := io.BytesIO())
    assert said("x.pptx", out.getvalue()) == ["~~90~~60 euros"]
