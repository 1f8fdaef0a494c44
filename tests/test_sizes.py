"""What is past a limit is refused before it fills the memory, and the rest takes memory in proportion."""

import subprocess
import sys
import tracemalloc
import zipfile

import pytest
import xlsxwriter
from loopback import Loopback
from scripted import Scripted

import workbench as wb
from workbench import retrieval

CAPPED = """
import resource, psutil
import workbench as wb
from workbench import retrieval
import python_calamine, chardet
model = wb.OpenAIModel("m", "http://127.0.0.1:{port}/v1")
room = psutil.Process().memory_info().vms + 400_000_000
resource.setrlimit(resource.RLIMIT_AS, (room, room))
try:
    print({work})
except (ValueError, wb.SetupError, wb.ModelError) as error:
    print(error)
"""


def hollow(path, size):
    with path.open("wb") as file:
        file.truncate(size)


def bomb(path):
    """A small workbook that unpacks to 400 MB."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/workbook.xml", "")
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.writelines([bytes(1_000_000)] * 400)


def far_cell(path):
    """Two cells, in opposite corners of the largest sheet."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "input")
        sheet.write("XFD1048576", "stray")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
@pytest.mark.parametrize(
    ("name", "make", "work"),
    [
        ("huge.csv", lambda path: hollow(path, 2 * 10**9), "wb.read_examples('huge.csv')"),
        ("bomb.xlsx", bomb, "wb.read_examples('bomb.xlsx')"),
        ("far.xlsx", far_cell, "wb.read_examples('far.xlsx')"),
        ("huge.txt", lambda path: hollow(path, 2 * 10**9), "retrieval.read_corpus('.').skipped"),
        ("prompt", lambda path: None, "model.generate('x' * 20_000_000)"),
    ],
)
def test_a_thing_past_its_limit_is_refused_under_a_memory_cap(name, make, work, tmp_path):
    (folder := tmp_path / "files").mkdir()
    make(folder / name)
    with Loopback() as server:
        code = CAPPED.format(work=work, port=server.server_port)
        ended = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert "limit" in ended.stdout and not server.requests, ended.stderr


def table(size, folder):
    (path := folder / "rows.csv").write_text("input,target\n" + "".join(f"row {n},a\n" for n in range(size)))
    return lambda: wb.read_examples(path)


def documents(size, folder):
    texts = [f"Page {n} is about thing{n}. It is short." for n in range(size)]
    return lambda: retrieval.bm25(retrieval.read_corpus(texts))


def prompt(size, folder):
    return lambda: wb.answer(Scripted("Yes", cache=False), "Q: {input}\nA: {target}")("word " * 10 * size)


@pytest.mark.parametrize("make", [table, documents, prompt])
def test_ten_times_the_size_takes_about_ten_times_the_memory(make, tmp_path):
    def peak(size):
        work = make(size, tmp_path)
        tracemalloc.start()
        try:
            work()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    _, usual, tenfold = map(peak, (10, 500, 5000))  # the first loads the libraries
    assert tenfold < 12 * usual
