"""The cache and the recordings under it."""

import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench.models import cache, scope

TESTS = Path(__file__).parent

WRITER = """
import sys
from scripted import Scripted
model = Scripted(lambda text, _: text.upper(), name="m")
print("ready", flush=True)
input()
for i in range(int(sys.argv[2])):
    model.generate(f"{sys.argv[1]} {i}")
    print(i, flush=True)
"""


def writer(word, count):
    command = [sys.executable, "-c", WRITER, word, str(count)]
    return subprocess.Popen(command, cwd=TESTS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def start(*children):
    assert all(child.stdout.readline() == "ready\n" for child in children)
    for child in children:
        print(file=child.stdin, flush=True)


def test_five_samples_then_seven_cost_two_more_calls():
    five = Scripted(lambda _, s: f"first {s.index}", name="m").generate("Go", temperature=1, n=5)
    restarted = Scripted(lambda _, s: f"second {s.index}", name="m")
    seven = restarted.generate("Go", temperature=1, n=7)
    assert seven[:5] == five and len(set(seven)) == 7 and len(restarted.asked) == 2


def test_models_never_get_each_others_replies():
    assert [Scripted(reply).generate("Go")[0].text for reply in "ab"] == ["a", "b"]


def test_every_parameter_is_in_the_key_but_not_its_spelling():
    model = Scripted("ok")
    changes = {"max_tokens": 5, "temperature": 1, "stop": "x", "seed": 1, "top_p": 0.5, "top_k": 2}
    for option in [{}, {"top_logprobs": 1}, *({name: value} for name, value in changes.items())]:
        model.generate("Go", **option)
    assert len(model.asked) == 8
    model.generate("Go", temperature=1.0)
    model.generate("Go", stop=["x"])
    assert len(model.asked) == 8


def test_a_failure_is_not_stored():
    with pytest.raises(ZeroDivisionError):
        Scripted(lambda *_: 1 / 0, name="m").generate("Go")
    assert Scripted("fine", name="m").generate("Go")[0].text == "fine"


def test_identical_calls_in_flight_are_merged():
    everyone = threading.Barrier(8, timeout=10)
    model = Scripted(lambda *_: threading.Event().wait(0.1) or "once")

    def ask(_):
        everyone.wait()
        return model.generate("Go")[0].text

    assert scope.together(ask, range(8)) == ["once"] * 8
    assert len(model.asked) == 1


def test_finished_replies_survive_a_kill(home):
    with writer("item", 1_000_000) as child:
        try:
            start(child)
            done = [int(child.stdout.readline()) for _ in range(20)]
        finally:
            child.kill()
    model = Scripted("new", name="m")
    assert [model.generate(f"item {i}")[0].text for i in done] == [f"ITEM {i}" for i in done]
    assert model.generate("another")[0].text == "new"
    with closing(sqlite3.connect(home / "cache.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_two_processes_create_and_fill_one_cache_at_once():
    with writer("left", 40) as left, writer("right", 40) as right:
        start(left, right)
        assert (left.wait(60), right.wait(60)) == (0, 0)
    model = Scripted(name="m")
    prompts = [f"{side} {i}" for side in ("left", "right") for i in range(40)]
    assert [model.generate(prompt)[0].text for prompt in prompts] == [prompt.upper() for prompt in prompts]


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_RECORDINGS", str(tmp_path / "recordings"))
    (tmp_path / "recordings").mkdir()
    return tmp_path / "recordings"


def test_a_recording_answers_for_free_and_says_so(home, tmp_path, monkeypatch):
    wb.answer(Scripted("taped\u2028é", name="m"), "{input}")("Go")
    assert cache.write_recording(home / "cache.sqlite", tmp_path / "lesson.jsonl") == 1
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "another machine"))
    monkeypatch.setenv("WORKBENCH_RECORDINGS", str(tmp_path))
    solver = wb.answer(Scripted("live", name="m"), "{input}")
    with wb.budget(calls=0):
        replayed = solver("Go")
    assert replayed.value == "taped\u2028é"
    assert "recorded" in repr(replayed) and "recorded" in replayed._repr_html_()
    assert solver("Go on").value == "live"
    assert wb.answer(Scripted("live", name="m", cache=False), "{input}")("Go").value == "live"


def test_a_plot_says_whether_it_rests_on_recordings(home, tmp_path, monkeypatch):
    def plots():
        solver = wb.answer(Scripted("yes", name="m"), "{input}")
        run = wb.evaluate(solver, pd.DataFrame({"input": ["a", "b"], "target": ["yes", "no"]}), "label")
        return run.plot_confusion(), wb.compare({"one": run, "two": run}).plot()

    assert not any("recorded" in plot.to_json() for plot in plots())
    cache.write_recording(home / "cache.sqlite", tmp_path / "lesson.jsonl")
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "another machine"))
    monkeypatch.setenv("WORKBENCH_RECORDINGS", str(tmp_path))
    assert all("From recorded replies" in plot.to_json() and "recorded" in repr(plot) for plot in plots())


def test_cache_false_neither_reads_nor_writes(home):
    model = Scripted("ok", cache=False)
    model.generate("Go")
    model.generate("Go")
    assert len(model.asked) == 2 and not home.exists()


@pytest.mark.parametrize("text", ["", "junk", '{"format": 3}\n', '{"format": 1}\n{"key": "cut sh'])
def test_a_bad_recording_is_named(recordings, text):
    (recordings / "lesson.jsonl").write_text(text)
    with pytest.raises(wb.SetupError, match=r"lesson\.jsonl .*(not a recording|newer workbench)"):
        Scripted().generate("Go")


def test_a_damaged_cache_is_named_and_left_alone(home):
    home.mkdir()
    (home / "cache.sqlite").write_text("not a database" * 100)
    with pytest.raises(wb.SetupError, match=r"cache\.sqlite.*move it away"):
        Scripted().generate("Go")
    assert (home / "cache.sqlite").read_text() == "not a database" * 100


def test_a_newer_cache_is_refused(home):
    home.mkdir()
    with closing(sqlite3.connect(home / "cache.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(wb.SetupError, match="newer workbench"):
        Scripted().generate("Go")


def test_a_reply_that_cannot_be_stored_is_still_returned():
    model = Scripted("paid for")
    cache._users_cache()._db.execute("PRAGMA query_only = ON")
    with pytest.warns(UserWarning, match="not being saved"):
        assert model.generate("Go")[0].text == "paid for"


@pytest.mark.parametrize("source", ["cache", "recording"])
def test_format_1_still_opens(source, home, recordings):
    home.mkdir()
    if source == "cache":
        shutil.copy(TESTS / "formats" / "cache-1.sqlite", home / "cache.sqlite")
    else:
        shutil.copy(TESTS / "formats" / "recording-1.jsonl", recordings)
    model = Scripted("new", lambda *_: 0.0, name="format-1")
    assert model.generate([{"role": "user", "content": "Hi"}])[0].text == "kept"
    assert model.score("Label:", [" yes"])[0].logprob == -1.5
    assert [call.source for call in model.history(2)] == [source] * 2
