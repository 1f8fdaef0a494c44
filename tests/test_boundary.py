"""What every model does at the boundary: checks, history, streaming and stopping."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench.models import calls, scope


def test_importing_workbench_loads_no_heavy_library():
    heavy = {"torch", "transformers", "openai", "scipy", "plotly", "ipywidgets"}
    code = f"import sys, workbench; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_samples_come_back_in_order_and_end_at_the_stop_string():
    model = Scripted(lambda text, sampling: f"sample {sampling.index}. More")
    assert [made.text for made in model.generate("Go", n=3, stop=".")] == [f"sample {i}" for i in range(3)]


@pytest.mark.parametrize(
    "option",
    [
        {"n": 0},
        {"max_tokens": 0},
        {"temperature": -1},
        {"temperature": float("nan")},
        {"stop": [""]},
        {"top_p": 0},
        {"top_k": 0},
        {"top_logprobs": 21},
    ],
)
def test_a_bad_parameter_is_named_before_any_call(option):
    model = Scripted()
    with pytest.raises(wb.SetupError, match=f"{next(iter(option))}=.* must be"):
        model.generate("Go", **option)
    assert not model.asked


@pytest.mark.parametrize("prompt", ["", [], None, 3, ["hi"], [{"role": "robot", "content": "hi"}]])
def test_a_bad_prompt_is_refused(prompt):
    with pytest.raises(wb.SetupError, match=r"prompt|chat message"):
        Scripted().generate(prompt)


def test_a_huge_prompt_is_refused_unsent(monkeypatch):
    monkeypatch.setattr(calls, "MAX_CHARACTERS", 100)
    with pytest.raises(wb.PromptTooLong, match=r"101 characters.*Shorten"):
        Scripted().generate("x" * 101)


def test_scores_are_the_same_wherever_the_space_is():
    model = Scripted(score=lambda text, ending: -len(text) - 10 * len(ending), cache=False)
    assert model.score("Label: ", ["yes", "no"]) == model.score("Label:", [" yes", " no"])


@pytest.mark.parametrize("endings", ["yes", [], [""], [1]])
def test_bad_continuations_are_refused(endings):
    with pytest.raises(wb.SetupError, match="Pass a list of texts"):
        Scripted(score=lambda *_: 0).score("A", endings)


def test_a_model_that_cannot_score_names_one_that_can():
    with pytest.raises(wb.SetupError, match=r"log-probability.*LocalModel"):
        Scripted().score("A", [" b"])


def test_history_holds_calls_as_sent_with_their_source_and_errors():
    model = Scripted(lambda text, _: text.upper() if text != "bad" else 1 / 0)
    messages = [{"role": "user", "content": "hi"}]
    model.generate(messages)
    model.generate(messages)
    messages[0]["content"] = "changed later"
    with pytest.raises(ZeroDivisionError):
        model.generate("bad")
    live, cached, failed = model.history(10)
    assert (live.source, cached.source) == ("live", "cache")
    assert (cached.prompt_text, cached.reply_text) == ("[user]\nhi", "[USER]\nHI")
    assert failed.error == "division by zero" and "Failed" in failed._repr_html_()
    assert model.history() == [failed] and model.history(0) == []


def test_a_stream_gives_the_same_text_live_and_cached():
    model = Scripted("abc")
    assert list(model.stream("Go")) == ["a", "b", "c"]
    assert list(model.stream("Go")) == ["abc"]


def test_a_stream_raises_the_models_error():
    with pytest.raises(wb.SetupError, match="max_tokens"):
        list(Scripted().stream("Go", max_tokens=0))


def test_leaving_a_stream_stops_the_model_and_stores_nothing():
    def endless(text, sampling):
        while not scope.current().stopped:
            scope.current().on_text("more")
            threading.Event().wait(0.001)
        return "partial"

    model = Scripted(endless)
    pieces = model.stream("Go")
    assert next(pieces) == "more"
    pieces.close()
    model.reply = lambda *_: "whole"
    assert model.generate("Go")[0].text == "whole"


@pytest.mark.parametrize("other_prompt", ["same", "different"])
def test_stop_ends_one_job_and_no_other(other_prompt):
    begun, release, stop = threading.Event(), threading.Event(), threading.Event()
    model = Scripted(lambda *_: begun.set() or (release.wait(10) and "done"))

    def run(flag, prompt):
        with wb.job(flag):
            return model.generate(prompt)[0].text

    with ThreadPoolExecutor(2) as pool:
        stopped = pool.submit(run, stop, "same")
        begun.wait(10)
        other = pool.submit(run, threading.Event(), other_prompt)
        stop.set()
        release.set()
    assert isinstance(stopped.exception(), wb.Stopped)
    assert other.result() == "done"


def test_stop_is_no_ordinary_exception_and_ends_with_its_block():
    model, stop = Scripted("ok"), threading.Event()
    stop.set()
    with pytest.raises(wb.Stopped) as raised, wb.job(stop), wb.job(threading.Event()):
        model.generate("Go", n=3)
    assert not isinstance(raised.value, Exception) and not model.asked
    assert model.generate("Go")[0].text == "ok"


def test_everything_works_inside_a_running_event_loop():
    model, table = Scripted("4"), pd.DataFrame({"input": ["2+2", "1+3"], "target": "4"})

    async def cell():
        return "".join(model.stream("Go")), wb.evaluate(wb.answer(model, "{input}"), table).score

    with ThreadPoolExecutor(1) as pool:  # a browser test may hold this thread's loop
        assert pool.submit(asyncio.run, cell()).result() == ("4", 1.0)


def test_one_setting_switches_the_default_model(monkeypatch):
    assert repr(wb.default_model("some/model")).startswith("LocalModel('some/model'")
    monkeypatch.setenv("WORKBENCH_BASE_URL", "http://127.0.0.1/v1")
    with pytest.raises(wb.SetupError, match="not WORKBENCH_MODEL"):
        wb.default_model()
    monkeypatch.setenv("WORKBENCH_MODEL", "mine/own")
    assert repr(wb.default_model("some/model")) == "OpenAIModel('mine/own', base_url='http://127.0.0.1/v1')"
    monkeypatch.delenv("WORKBENCH_BASE_URL")
    assert wb.default_model("some/model").name == "mine/own"
