"""`OpenAIModel` against a loopback server that fails, hangs or refuses."""

import socket
import threading
import warnings

import pandas as pd
import pytest
from loopback import Loopback, Response, chat, error

import workbench as wb
from workbench.models import scope

TABLE = pd.DataFrame({"input": [f"item {i}" for i in range(20)], "target": "ok"})


@pytest.fixture
def waits(monkeypatch):
    """The pauses between attempts, which are noted and not sat out."""
    asked = []
    monkeypatch.setattr(scope, "pause", asked.append)
    return asked


def evaluate(url, workers=8, **options):
    return wb.evaluate(wb.answer(wb.OpenAIModel("m", url, **options), "{input}"), TABLE, workers=workers)


def test_retry_after_is_obeyed_and_other_waits_double(waits):
    with Loopback(
        [error(429, "Slow down", {"Retry-After": "7"}), error(500, ""), error(503, ""), "ok"]
    ) as server:
        assert wb.OpenAIModel("m", server.url).generate("Go")[0].text == "ok"
    assert waits == [7, pytest.approx(0.875, abs=0.125), pytest.approx(1.75, abs=0.25)]


def test_a_retry_after_of_an_hour_fails_at_once():
    with Loopback(error(429, "Slow down", {"Retry-After": "3600"})) as server:
        model = wb.OpenAIModel("m", server.url)
        with pytest.raises(wb.ModelError, match=r"429.*concurrency="):
            model.generate("Go")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "junk",
    [
        error(500, "Oops"),
        Response(b"<html>Bad gateway</html>", 502),
        Response(b"<html>Log in</html>"),
        Response(b"\xff\xfe\x00"),
        Response(b""),
        Response([]),
        Response({}),
        Response({"choices": "none"}),
        Response({"choices": [{"message": {"content": 7}}]}),
        Response({"error": {"message": "Overloaded"}}),
        Response({"choices": [{"message": {"role": "assistant", "content": None}, "finish_reason": None}]}),
        error(424, "CUDA out of memory"),
        error(499, "Cancelled"),
        error(400, "Upstream provider is temporarily overloaded, please try again later"),
    ],
)
def test_junk_is_retried_then_fails_and_is_not_stored(junk, waits):
    with Loopback([junk, junk, "ok"]) as server:
        model = wb.OpenAIModel("m", server.url, retries=1)
        with pytest.raises(wb.ModelError, match=r"failed.*Run again"):
            model.generate("Go")
        assert len(server.requests) == 2
        assert model.generate("Go")[0].text == "ok"


def test_a_hang_times_out():
    with Loopback(latency=60) as server, pytest.raises(wb.ModelError, match="timeout="):
        wb.OpenAIModel("m", server.url, timeout=0.2, retries=0).generate("Go")


@pytest.mark.parametrize("hangs", [True, False])
def test_stop_ends_the_wait_for_a_reply_or_a_retry(hangs):
    stop = threading.Event()

    def reply(request):
        threading.Timer(0.1, stop.set).start()
        server.closing.wait(60 * hangs)
        return error(429, "Slow down", {"Retry-After": "100"})

    with Loopback(reply) as server, wb.job(stop):
        assert evaluate(server.url, workers=1).counts == {"unfinished": 20}
    assert len(server.requests) == 1


def test_a_stream_that_breaks_off_is_not_retried_or_taken_for_a_reply():
    shown = []
    with Loopback(Response(iter([{"choices": [{"delta": {"content": "half"}}]}]))) as server:
        model = wb.OpenAIModel("m", server.url)
        with pytest.raises(wb.ModelError, match="broke off"):
            shown.extend(model.stream("Go"))
    assert (shown, len(server.requests)) == (["half"], 1)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (error(429, "You exceeded your quota", code="insufficient_quota"), "no quota.*Add credit"),
        (error(401, "Incorrect API key"), "refused the key.*api_key="),
        (error(404, "The model `m` does not exist."), "no model 'm'.*/models"),
        (error(404, "model 'm' not found"), "no model 'm'.*ollama pull"),
        (Response(b"404 page not found", 404), "ends in /v1"),
        (Response({"error": "Unexpected endpoint or method. (POST /chat/completions)"}), "ends in /v1"),
    ],
)
def test_what_would_fail_every_item_ends_the_run_at_once(fault, said):
    with Loopback(fault) as server, pytest.raises(wb.SetupError, match=said):
        evaluate(server.url, workers=1)
    assert len(server.requests) == 1


def test_a_dead_server_is_named():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    with pytest.raises(wb.SetupError, match=f"Cannot reach the server at {url}.*Start it"):
        evaluate(url)


def test_an_over_long_prompt_is_named_by_the_server_or_before_it():
    with Loopback(error(400, "This model's maximum context length is 100 tokens.")) as server:
        for context in (None, 100):
            with pytest.raises(wb.PromptTooLong, match="Shorten the prompt"):
                wb.OpenAIModel("m", server.url, context=context).generate("word " * 200)
    assert len(server.requests) == 1


def test_a_filtered_prompt_is_a_refusal():
    with Loopback(error(400, "Filtered", code="content_filter")) as server:
        assert wb.OpenAIModel("m", server.url).generate("Go")[0].finish_reason == "refusal"


def test_retries_count_against_a_cap_on_calls(waits):
    with Loopback([error(500, "Oops"), "ok"] * 20, latency=0.01) as server:
        with wb.budget(calls=10) as budget, pytest.warns(UserWarning, match="budget"):
            run = evaluate(server.url, retries=9)
        assert len(server.requests) == budget.spent.calls == 10
    assert run.counts == {"right": 5, "unfinished": 15}


def test_a_cap_on_money_holds_when_every_reply_is_as_long_as_allowed():
    with Loopback(lambda request: "word " * request.body["max_tokens"]) as server:
        with wb.budget(usd=1000) as budget, pytest.warns(UserWarning, match="budget"):
            evaluate(server.url, price=(1e6, 1e6))
        assert 700 < budget.spent.usd == 131 * len(server.requests) <= 1000


def reasoner(request):
    """It refuses one parameter at a time, and thinks for 500 tokens before it answers."""
    for name in ("n", "max_tokens", "stop", "temperature", "logprobs"):
        if name in request.body:
            return error(400, f"Unsupported parameter: '{name}'.", param=name, code="unsupported_parameter")
    if "messages" not in request.body:
        return error(404, "This is a chat model")
    thought = min(500, request.body["max_completion_tokens"])
    usage = {"completion_tokens": thought, "completion_tokens_details": {"reasoning_tokens": thought}}
    return chat(request, *(("ok\nQ: more", "stop") if thought == 500 else ("", "length")), usage=usage)


def test_a_reasoning_model_works_on_the_first_try_with_one_warning_for_each_refusal():
    with Loopback(reasoner) as server, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        solver = wb.classify(wb.OpenAIModel("m", server.url), "Q: {input}\nA:", ["ok", "more"])
        assert solver.model.generate("Q: x", stop="\nQ:")[0].text == "ok"
        run = wb.evaluate(solver, TABLE, workers=4)
    refused = ["stop,", "temperature,", "logprobs,"]
    assert [str(w.message).split()[2] for w in caught if w.category is UserWarning] == refused
    assert run.counts == {"right": 20} and "Classified by text. (20 of 20 items)" in run.notes
    assert any("refuses temperature" in note and "20 of 20" in note for note in run.notes)
    assert len(server.requests) <= 20 + 1 + 4 * 5


def test_reasoning_that_uses_all_the_room_is_truncated_and_both_attempts_are_billed():
    with Loopback(reasoner) as server, pytest.warns(UserWarning, match="temperature"):
        made = wb.answer(wb.OpenAIModel("m", server.url, reasoning_tokens=100), "{input}", max_tokens=10)("x")
    assert (made.status, made.calls[0].completion_tokens) == ("truncated", 10 + 110)


def test_thoughts_in_the_content_are_neither_shown_nor_stopped_in():
    def thinker(request):
        if "stop" in request.body:
            return chat(request, "<think>Hm")
        return chat(request, "", pieces=["<th", "ink>Hm. So", "</think>\n", "four", ". More"])

    with Loopback(thinker) as server:
        assert list(wb.OpenAIModel("m", server.url).stream("Go", stop=".")) == ["four"]


@pytest.mark.parametrize(
    ("fault", "kind", "said"),
    [
        (error(400, "temperature must be between 0 and 2"), wb.SetupError, "Change temperature"),
        (error(400, "Unsupported value", param="reasoning_effort"), wb.SetupError, "Change extra="),
        (error(400, "Roles must alternate"), wb.ModelError, "rejected.*Roles must alternate"),
    ],
)
def test_a_users_own_bad_value_is_never_dropped(fault, kind, said):
    with Loopback(fault) as server, pytest.raises(kind, match=said):
        wb.OpenAIModel("m", server.url, extra={"reasoning_effort": "x"}).generate("Go", temperature=3)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("stream", error(400, "Verify your organization to stream.", param="stream")),
        (
            "stream_options",
            Response(
                {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]},
                422,
            ),
        ),
        ("seed", error(400, 'Invalid JSON payload received. Unknown name "seed"')),
    ],
)
def test_refusals_in_other_words_are_understood(name, fault):
    with Loopback(lambda request: fault if name in request.body else "all ok") as server:
        model = wb.OpenAIModel("m", server.url)
        with pytest.warns(UserWarning, match=f"refuses {name},"):
            assert "".join(model.stream("Go")) == "all ok"


def test_a_limit_on_top_logprobs_does_not_end_classification():
    fault = error(400, "Requested sample logprobs of 20, which is greater than max allowed: 5")
    with Loopback(lambda request: fault if "logprobs" in request.body else "yes") as server:
        solver = wb.classify(wb.OpenAIModel("m", server.url), "{input}", ["yes", "no"])
        with pytest.warns(UserWarning, match="refuses logprobs"):
            assert solver("x").method == "text"
