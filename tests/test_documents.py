import datetime
import itertools
import os
import threading

import pandas as pd
import pytest
from pdfs import pdf

from workbench.errors import SetupError, Stopped
from workbench.evidence import Passage
from workbench.models import scope
from workbench.retrieval import corpus as reader
from workbench.retrieval import cutting, files, formats
from workbench.retrieval.corpus import read_corpus
from workbench.retrieval.passages import sentences

GOOD = {
    "b.TXT": b"Bees hum. " * 13,
    "a.md": b"```\n# not this\n```\n\n# On *ants*\nAnts [dig](http://127.0.0.1/dig).",
    "c.Htm": b"<title>On\n cats</title><p>Cats purr.",
    "d.pdf": pdf("Dogs bark at", "the moon."),
}


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def upload(contents):
    details = {"type": "", "size": 0, "last_modified": datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC)}
    return tuple({"name": name, "content": memoryview(data), **details} for name, data in contents.items())


def texts(name, content, **options):
    return [passage.text for passage in read_corpus(upload({name: content}), **options)]


def test_a_folder_is_read_in_order_without_what_is_hidden(tmp_path):
    hidden = {".ipynb_checkpoints/a.md": b"Old.", ".notes.txt": b"Mine.", "sub/.DS_Store": b"\0"}
    corpus = read_corpus(write(tmp_path / ".docs", GOOD | hidden | {"sub/e.txt": b"Eels swim."}))
    assert [(passage.source, passage.title, passage.number) for passage in corpus] == [
        ("a.md", "On ants", 1),
        *(("b.TXT", "b", number) for number in (1, 2, 3)),
        ("c.Htm", "On cats", 1),
        ("d.pdf", "d", 1),
        ("sub/e.txt", "e", 1),
    ]
    assert corpus[0].text.endswith("On ants Ants dig.")
    assert corpus[5].text == "Dogs bark at the moon."
    assert not corpus.skipped


def test_uploads_and_lists_of_paths_give_the_folders_corpus(tmp_path):
    from ipywidgets import FileUpload

    expected = read_corpus(write(tmp_path, GOOD))
    widget = FileUpload(multiple=True)
    widget.value = upload(GOOD)
    for source in (widget, widget.value, tmp_path.glob("*.*"), [str(tmp_path / name) for name in GOOD]):
        assert read_corpus(source) == expected
    assert read_corpus(widget.value[0]) == read_corpus(str(tmp_path / "b.TXT"))
    assert read_corpus(expected) is expected


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("x.txt", b"", "no text"),
        ("x.md", b" \r\n", "no text"),
        ("x.html", b"<script>go()</script>", "no text"),
        ("x.txt", bytes(range(256)) * 4, "not UTF-8"),
        ("x.pdf", pdf("Secret.", password="key"), "encrypted"),
        ("x.pdf", pdf("", ""), "OCR"),
        ("x.pdf", pdf("Cut short.")[:200], "damaged"),
        ("x.pdf", b"<html>Not found</html>", "damaged"),
        ("x.docx", b"PK", "damaged"),
        ("x.pptx", b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
        ("x.odt", b"PK", "not supported"),
        ("x.csv", b"text\nRows.", "a table"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_bad_file_is_named_and_skipped(tmp_path, capfd, name, content, reason):
    contents = {name: content, "good.txt": b"Fine."}
    with pytest.warns(UserWarning, match=f"{name}: .*({reason})") as caught:
        corpus = read_corpus(write(tmp_path, contents))
    assert (len(caught), list(corpus.skipped), [one.text for one in corpus]) == (1, [name], ["Fine."])
    with pytest.warns(UserWarning):
        assert read_corpus(upload(contents)) == corpus
    assert not capfd.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_links_and_pipes_neither_loop_nor_block(tmp_path):
    write(tmp_path, {"good.txt": b"Fine."})
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.txt").symlink_to(tmp_path / "nowhere")
    os.mkfifo(tmp_path / "pipe.txt")
    with pytest.warns(UserWarning) as caught:
        assert list(read_corpus(tmp_path).skipped) == ["gone.txt", "loop", "pipe.txt"]
    assert len(caught) == 1


def test_a_pdf_that_opens_without_a_password_is_read():
    assert texts("x.pdf", pdf("No copying.", password="")) == ["No copying."]


def test_an_empty_corpus_says_what_was_skipped(tmp_path):
    for source in (tmp_path, [], {}, (), pd.DataFrame(), ["", None]):
        with pytest.raises(SetupError, match="empty"):
            read_corpus(source)
    with pytest.raises(SetupError, match=r"(?s)empty.*scan\.pdf: .*OCR"):
        read_corpus(write(tmp_path, {"scan.pdf": pdf("")}))


def test_html_gives_what_a_reader_sees():
    html = (
        "<!DOCTYPE html><style>p {}</style><script>let a = '<p>x</p>'</script><!-- note -->"
        "<h1>Tea</h1><div>It is <b>un</b>usual\n\n&amp; hot<p>Yes</p>after</div><ul><li>one<li>two</ul>"
        "<table><tr><td>a</td><td>1</td></tr></table>line<br>break<svg><title>Icon</title></svg>"
    )
    corpus = read_corpus(upload({"page.html": html.encode()}), sentences=1)
    expected = ["Tea", "It is unusual & hot", "Yes", "after", "one", "two", "a 1", "line break"]
    assert ([passage.text for passage in corpus], corpus[0].title) == (expected, "page")
    assert len(texts("deep.html", b"<p>Unclosed." * 1200)) == 200


def test_front_matter_is_no_heading():
    (passage,) = read_corpus(upload({"x.md": b"---\r\nlayout: post\r\n---\r\nTea\r\n===\r\nHot."}))
    assert (passage.title, passage.text) == ("Tea", "Tea Hot.")


@pytest.mark.parametrize("name", ["x.txt", "x.md", "x.html"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_windows_files_give_the_clean_files_passages(name, encoding):
    text = "# Café\n\nZoë’s crème costs\n€5 – “cheap”. She left.\n\nThe end\n"
    saved = text.replace("\n", "\r\n").encode(encoding)
    clean = read_corpus(upload({name: text.encode()}), sentences=2)
    assert read_corpus(upload({name: saved}), sentences=2) == clean
    assert "Zoë’s crème costs €5" in clean[0].text


def test_unseen_characters_change_nothing():
    pasted = "\x1b[32m#\xa0Cafe\u0301\x1b[0m\nIt is un\xadusual.\0"
    assert list(read_corpus(upload({"x.md": pasted.encode()}))) == [
        Passage("Café It is unusual.", "x.md", "Café")
    ]


def test_a_table_from_a_frame_a_path_or_an_upload(tmp_path):
    frame = pd.DataFrame(
        {
            "ID": [1, 2, 3, 4],
            "Title ": ["Tea", "Tea", "", "Milk"],
            "TEXT": ["Hot.", "Cold.", "Wet.", "White."],
            "Source": ["", "", "", "dairy"],
            "date": ["2020", "2021", "", ""],
        }
    )
    expected = [
        Passage("Hot.", "Tea", "Tea", date="2020"),
        Passage("Cold.", "Tea (2)", "Tea", date="2021"),
        Passage("Wet.", "row 3"),
        Passage("White.", "dairy", "Milk"),
    ]
    frame.to_csv(tmp_path / "t.CSV", index=False)
    frame.to_excel(tmp_path / "t.xlsx", index=False, engine="xlsxwriter")
    frame.to_json(tmp_path / "t.json", orient="records")
    paths = [tmp_path / name for name in ("t.CSV", "t.xlsx", "t.json")]
    for source in (frame, frame.to_dict("records"), *paths, upload({"t.csv": paths[0].read_bytes()})):
        assert list(read_corpus(source)) == expected


def test_unclear_columns_are_listed():
    frame = pd.DataFrame({"Name": ["Tea"], "Body": ["Hot."], "Content": ["Wet."]})
    for options in ({}, {"text": "bdy"}, {"text": "body", "title": "nme"}):
        with pytest.raises(SetupError, match="It has: Name, Body, Content"):
            read_corpus(frame, **options)
    assert list(read_corpus(frame, text="content", title="NAME")) == [Passage("Wet.", "Tea", "Tea")]
    assert read_corpus(pd.DataFrame({"title": ["Tea"], "notes": ["Hot."]}))[0].text == "Hot."


def test_sources_stay_unique():
    frame = pd.DataFrame({"title": ["A (2)", "A", "A", "A", "row 6", ""], "text": "Hot."})
    assert len({passage.source for passage in read_corpus(frame)}) == 6


def test_lists_and_mappings():
    kept = Passage("One. Two.", "mine", number=7)
    with pytest.warns(UserWarning, match="text 2"):
        corpus = read_corpus(["Hot. Wet.", None, kept], sentences=1)
    assert list(corpus) == [Passage("Hot.", "text 1"), Passage("Wet.", "text 1", number=2), kept]
    assert read_corpus(pd.Series(["Hot."])) == read_corpus(["Hot."])
    assert [passage.title for passage in read_corpus({"name": "A.", "content": "B."})] == ["name", "content"]


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("no/such/folder", {}, FileNotFoundError, "No file or folder"),
        ("", {}, FileNotFoundError, "No file or folder"),
        pytest.param("A whole text " * 99, {}, FileNotFoundError, "in a list", id="text"),
        (7, {}, TypeError, "from a int"),
        (["Hot.", 7], {}, TypeError, "Item 2"),
        (["Hot."], {"sentences": 0}, SetupError, "sentences=0"),
        (["Hot."], {"text": "body"}, SetupError, "columns of a table"),
    ],
)
def test_mistakes(source, options, error, message):
    with pytest.raises(error, match=message):
        read_corpus(source, **options)


def test_limits(tmp_path, monkeypatch):
    assert cutting.MAX_PASSAGES >= 1_000_000
    write(tmp_path, {"a.txt": b"Fine.", "b.pdf": pdf("One.", "Two.")})
    with (tmp_path / "big.txt").open("wb") as big:
        big.truncate(101_000_000)
    monkeypatch.setattr(formats, "MAX_PDF_PAGES", 1)
    with pytest.warns(UserWarning, match=r"(?s)2 pages.*101 MB"):
        assert len(read_corpus(tmp_path)) == 1

    monkeypatch.setattr(files, "read_document", None)  # the rest are refused before any file is read
    for name, things in (("MAX_CORPUS_BYTES", "bytes"), ("MAX_FILES", "files")):
        monkeypatch.setattr(files, name, 2)
        with pytest.raises(SetupError, match=f"{things}, and the limit is 2"):
            read_corpus(tmp_path)
    for module in (reader, cutting):
        monkeypatch.setattr(module, "MAX_PASSAGES", 2)
    for source in (itertools.repeat("Endless."), ["It rains. " * 13]):
        with pytest.raises(SetupError, match="the limit is 2"):
            read_corpus(source)


def test_a_huge_paragraph_is_split_in_pieces_with_the_same_sentences(monkeypatch):
    text = 'Dr. Ames said "no (sic) way" today. ' * 1500
    given, split = [], cutting.split
    monkeypatch.setattr(cutting, "split", lambda text, *rest: given.append(text) or split(text, *rest))
    assert [passage.text for passage in read_corpus([text], sentences=1)] == sentences(text)
    assert max(map(len, given[0].split("\n\n"))) <= cutting.LONGEST_PARAGRAPH


def test_stop_ends_the_reading():
    stop = threading.Event()
    stop.set()
    with scope.job(stop), pytest.raises(Stopped):
        read_corpus(["Hot."])
