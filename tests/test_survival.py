"""A killed process, a full disk, a crowd and a bad server lose nothing that was finished."""

import random
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import pandas as pd
import pytest
from loopback import Loopback, Response, error
from scripted import Scripted

import workbench as wb
from workbench.models import scope

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

SETUP = """
import os, signal, sys
import pandas as pd
import workbench as wb
from scripted import Scripted
table = pd.DataFrame({"input": [f"item {i}" for i in range(40)]}).assign(target=lambda t: t.input.str.upper())
model = Scripted(lambda text, _: text.upper(), name="m", chat=False)
"""
TABLE = pd.DataFrame({"input": [f"item {i}" for i in range(40)]}).assign(target=lambda t: t.input.str.upper())
DIE_AT = """
def dying(reply):
    def replied(text, sampling):
        if len(model.asked) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return reply(text, sampling)
    return replied
model.reply = dying(model.reply)
"""
RUN = "run = wb.evaluate(wb.answer(model, '{input}'), table, workers=1, progress=False)\n"


def start(code, *arguments):
    command = [sys.executable, "-c", SETUP + code, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, cwd=Path(__file__).parent, text=True, **pipes)


def outcome(code, *arguments):
    with start(code, *arguments) as child:
        out, err = child.communicate(timeout=120)
    return child.returncode, out, err


def calls_to_finish():
    model = Scripted(lambda text, _: text.upper(), name="m", chat=False)
    assert wb.evaluate(wb.answer(model, "{input}"), TABLE).score == 1
    return len(model.asked)


def test_a_killed_run_pays_only_for_what_it_had_not_finished():
    assert outcome(DIE_AT + RUN, 26)[0] == -9
    assert calls_to_finish() == 15


def test_a_killed_search_resumes_to_the_same_result(home, monkeypatch):
    search = (
        "from words import SIZES, WORDS, engineer\nmodel = engineer(name='m')\n"
        + DIE_AT
        + "found = wb.search.ape(model, WORDS, progress=False, **SIZES)\n"
        + "print(len(model.asked), found.board.to_json())"
    )
    calls, board = outcome(search, 0)[1].split(" ", 1)
    monkeypatch.setenv("WORKBENCH_HOME", str(home.with_name("another")))
    assert outcome(search, int(calls) - 5)[0] == -9
    left, resumed = outcome(search, 0)[1].split(" ", 1)
    assert resumed == board and 0 < int(left) < int(calls) / 2


def test_on_a_full_disk_a_run_ends_and_no_older_file_is_harmed(home, tmp_path):
    model = Scripted(lambda text, _: text.upper(), name="m", chat=False)
    early = wb.evaluate(wb.answer(model, "{input}"), TABLE.head(5))
    folder = tmp_path / "saved"
    before = {
        path: path.read_bytes() for path in (early.save(folder / "a.json"), early.export(folder / "a.csv"))
    }
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    saving = """
print(run.score)
for write, path in ((run.save, sys.argv[1]), (run.export, sys.argv[2])):
    try:
        write(path)
    except OSError:
        print("refused")
"""
    status, out, err = outcome(full + RUN + saving, *before)
    assert (status, out.split()) == (0, ["1.0", "refused", "refused"])
    assert err.count("Replies are not being saved") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert calls_to_finish() == 35


def test_eight_processes_create_and_share_one_cache(home):
    code = "print(flush=True)\ninput()\ntable = table.sample(frac=1, random_state=int(sys.argv[1]))\n"
    with ExitStack() as stack:
        crowd = [stack.enter_context(start(code + RUN + "print(run.score)", seed)) for seed in range(8)]
        for child in crowd:
            child.stdout.readline()
        for child in crowd:
            print(file=child.stdin, flush=True)
        assert [child.communicate(timeout=120) for child in crowd] == [("1.0\n", "")] * 8
    assert calls_to_finish() == 0
    with closing(sqlite3.connect(home / "cache.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_server_that_fails_three_calls_in_ten(monkeypatch):
    monkeypatch.setattr(scope, "pause", lambda seconds: None)
    tries, faults = Counter(), Counter()
    failures = {"429": error(429, "Slow down"), "500": error(500, "Oops"), "junk": Response(b"<html>")}

    def reply(request):
        text = request.body["messages"][-1]["content"]
        tries[text] += 1
        dice = random.Random(f"{text} {tries[text]}")
        if dice.random() >= 0.3:
            return text.upper()
        faults[kind := dice.choice([*failures, "hang"])] += 1
        server.closing.wait(60 * (kind == "hang"))
        return failures.get(kind, "too late")

    with Loopback(reply) as server:
        solver = wb.answer(wb.OpenAIModel("m", server.url, timeout=2, retries=1), "{input}")
        first, asked = wb.evaluate(solver, TABLE, workers=8), tries.copy()
        *_, last = [wb.evaluate(solver, TABLE, workers=8) for _ in range(4)]
    assert len(faults) == 4 and set(first.counts) == {"right", "failed"} and last.score == 1
    assert set(tries - asked) <= set(first.table.input[first.table.score < 1])
