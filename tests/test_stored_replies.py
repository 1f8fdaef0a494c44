"""What is stored with a reply, and which stored replies are given again."""

import shutil
import sqlite3
import stat
import sys
from contextlib import closing
from datetime import UTC, datetime
from itertools import count, cycle
from pathlib import Path
from types import SimpleNamespace

import pytest
from loopback import Loopback, chat, error
from scripted import Scripted

import workbench as wb
from workbench.models import Completion, cache
from workbench.models.hosted import exchange

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize(
    "written", ["<think>Hm. 3?</think> 4. So", "Hm. 3?</think>\n4.", "[THINK]Hm. 3?[/THINK]4"]
)
@pytest.mark.parametrize("form", [str, Completion])
def test_any_models_thought_is_set_aside_and_kept(written, form):
    model = Scripted(lambda *_: form(written))
    assert [model.generate("Go", stop=".") for _ in range(2)] == [[Completion("4", thought="Hm. 3?")]] * 2
    assert len(model.asked) == 1


def test_a_reply_that_only_speaks_of_the_marks_is_whole():
    said = "Put it in <think> and </think> tags."
    assert Scripted(said).generate("Go") == [Completion(said)]


def test_a_reply_with_an_unknown_end_fails_for_any_model():
    with pytest.raises(wb.ModelError, match="abort"):
        Scripted(lambda *_: Completion("half", "abort")).generate("Go")


def test_a_cached_call_has_the_time_and_date_of_the_live_one():
    model = Scripted("ok")
    model.generate("Go")
    model.generate("Go")
    live, cached = model.history(2)
    assert (cached.source, cached.seconds, cached.made) == ("cache", live.seconds, live.made)
    assert datetime.fromisoformat(live.made).tzinfo == UTC


def test_a_servers_time_is_that_of_the_attempt_that_succeeded(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(exchange, "time", SimpleNamespace(perf_counter=lambda: now[0], monotonic=lambda: 0))

    def slow(request):
        now[0] += 3
        return error(503, "Busy", {"Retry-After": "0"}) if now[0] == 3 else "ok"

    with Loopback(slow) as server:
        model = wb.OpenAIModel("m", server.url, concurrency=1)
        model.generate("Go", n=3)
    assert [call.seconds for call in model.history(3)] == [3, 3, 3]


def serving(version):
    return lambda request: chat(request, version, about={"model": version})


def reply(server, prompt):
    """From a new model, as after a restart."""
    return wb.OpenAIModel("m", server.url).generate(prompt)[0].text


def test_a_replaced_models_replies_are_replaced_and_so_again_after_a_return():
    with Loopback(serving("old")) as server:
        reply(server, "Go")
        for version in ("new", "old"):
            server.reply = serving(version)
            reply(server, f"Go {version}")
            assert [reply(server, "Go"), reply(server, "Go")] == [version] * 2
    assert len(server.requests) == 5


@pytest.mark.parametrize(
    ("field", "values"), [("system_fingerprint", count), ("model", count), ("model", lambda: cycle("ab"))]
)
def test_what_varies_call_by_call_does_not_defeat_the_cache(field, values):
    varying = values()
    with Loopback(lambda r: chat(r, "ok", about={"model": "m", field: f"v{next(varying)}"})) as server:
        model = wb.OpenAIModel("m", server.url)
        for prompt in "abcdefgh" * 2:
            model.generate(prompt)
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    ("text", "finish", "given"),
    [
        ("kept", "stop", "kept"),
        ("kept, though cut", "length", "kept, though cut"),
        ("", "stop", "new"),
        ("Hm</think> 4", "stop", "new"),
        ("[THINK]Hm", "length", "new"),
        ("Sorry", "refusal", "new"),
        ("half", "error", "new"),
    ],
)
def test_a_format_1_entry_is_given_again_only_if_it_is_an_answer(text, finish, given):
    with Loopback("new") as server:
        model = wb.OpenAIModel("m", server.url)
        model.generate("Go")
        key = cache.key_of(model._identity, ["Go", model.history()[0].parameters])
        old = {k: v for k, v in cache.lookup(key)[0].items() if k not in ("seconds", "made", "version")}
        completion = {"text": text, "finish_reason": finish, "tokens": [], "top_logprobs": []}
        cache.store(key, old | {"completion": completion})
        assert reply(server, "Go") == given
    assert cache.lookup(key)[0]["completion"]["text"] == given


@pytest.mark.parametrize(("tokens", "source"), [(4090, "live"), (2048, "live"), (3000, "cache")])
def test_a_format_1_answer_to_a_prompt_that_filled_ollama_is_made_again(tokens, source):
    with Loopback() as server:
        model = wb.OpenAIModel("m", server.url)
        model.generate("Go")
        key = cache.key_of(model._identity, ["Go", model.history()[0].parameters])
        old = {"made": None, "prompt_tokens": tokens, "details": {"system_fingerprint": "fp_ollama"}}
        cache.store(key, cache.lookup(key)[0] | old)
        model.generate("Go")
    assert model.history()[0].source == source


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
@pytest.mark.parametrize("exists", [False, True])
def test_the_cache_is_its_owners_alone_and_of_this_format(home, exists):
    if exists:
        home.mkdir()
        Path(shutil.copy(FORMATS / "cache-1.sqlite", home / "cache.sqlite")).chmod(0o664)
    Scripted("ok").generate("Go")
    assert stat.S_IMODE((home / "cache.sqlite").stat().st_mode) == 0o600
    with closing(sqlite3.connect(home / "cache.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (cache.FORMAT,)


@pytest.mark.parametrize("sample", ["cache-2.sqlite", "recording-2.jsonl"])
def test_format_2_opens(home, monkeypatch, sample):
    home.mkdir()
    monkeypatch.setenv("WORKBENCH_RECORDINGS", str(home))
    shutil.copy(FORMATS / sample, home / sample.replace("-2", ""))
    model = Scripted("new", name="format-2")
    assert model.generate("Hi") == [Completion("kept", thought="Hm")]
    assert model.history()[0].made.startswith("2026-12")
