"""`OpenAIModel` against loopback servers in the shapes of particular providers."""

import re
import threading

import pandas as pd
import pytest
from loopback import Loopback, Response, chat, error

import workbench as wb
from workbench.errors import Rejected
from workbench.models import scope
from workbench.models.hosted import exchange

TABLE = pd.DataFrame({"input": [f"item {i}" for i in range(20)], "target": "ok"})


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(scope, "pause", lambda seconds: None)


def asked(request):
    return request.body["messages"][-1]["content"]


def ends(text, finish, **more):
    return lambda request: chat(request, text, finish, **more)


@pytest.mark.parametrize("finish", ["error", "abort", "insufficient_system_resource", "OTHER"])
def test_an_unfinished_reply_is_retried_and_never_stored(finish):
    with Loopback([ends("The ans", finish)] * 2 + ["whole"]) as server:
        model = wb.OpenAIModel("m", server.url, retries=1)
        with pytest.raises(wb.ModelError, match=finish) as raised:
            model.generate("Go")
        assert not isinstance(raised.value, Rejected)
        assert model.generate("Go")[0].text == "whole"


@pytest.mark.parametrize(
    ("text", "finish", "reason"),
    [
        ("It was the", "content_filter: RECITATION", "refusal"),
        ("So", "SAFETY", "refusal"),
        ("", "stop", "stop"),
        (" \n", "length", "length"),
    ],
)
def test_a_refused_or_blank_reply_is_not_stored(text, finish, reason):
    with Loopback([ends(text, finish), "whole"]) as server:
        model = wb.OpenAIModel("m", server.url)
        assert model.generate("Go")[0].finish_reason == reason
        assert model.generate("Go")[0].text == "whole"


@pytest.mark.parametrize(
    ("finish", "reason"), [("eos", "stop"), ("STOP", "stop"), ("model_length", "length")]
)
def test_other_names_for_an_end_are_known_and_stored(finish, reason):
    with Loopback(ends("ok", finish)) as server:
        reasons = [wb.OpenAIModel("m", server.url).generate("Go")[0].finish_reason for _ in range(2)]
    assert (reasons, len(server.requests)) == ([reason] * 2, 1)


@pytest.mark.parametrize("begun", ["", "The"])
def test_thinking_that_is_counted_only_in_the_total_gets_room(begun):
    def gemini(request):
        thought = min(300, request.body["max_tokens"])
        text, finish = ("ok", "stop") if thought == 300 else (begun, "length")
        return chat(request, text, finish, usage={"total_tokens": 1 + thought + len(text.split())})

    with Loopback(gemini) as server:
        assert wb.OpenAIModel("m", server.url).generate("Go")[0].text == "ok"


@pytest.mark.parametrize("indexes", [[{"index": 1}, {}], [{}, {}]])
def test_an_embeddings_index_may_be_left_out(indexes):
    data = [
        {**index, "embedding": [index.get("index", at * (not any(indexes))), 0]}
        for at, index in enumerate(indexes)
    ]
    with Loopback(Response({"data": data})) as server:
        assert wb.OpenAIEmbedder("e", server.url)(["a", "bb"]).tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize(
    "fault",
    [
        Response([{"error": {"code": 400, "message": "Logprobs is not enabled for models/m"}}], 400),
        error(400, "LOGPROBS are disabled on this deployment"),
    ],
)
def test_without_logprobs_the_text_is_read(fault):
    server = Loopback(lambda request: fault if "logprobs" in request.body else "yes")
    with server, pytest.warns(UserWarning, match="refuses logprobs"):
        assert wb.OpenAIModel("m", server.url).generate("Go", top_logprobs=20)[0].text == "yes"


@pytest.mark.parametrize(
    ("fault", "most"),
    [
        (error(400, "Invalid value: must be less than or equal to 5.", param="top_logprobs"), 5),
        (error(400, "top_logprobs for gpt-4.1 must be between 0 and 8, got 20"), 8),
    ],
)
def test_a_limit_on_top_logprobs_is_kept_to(fault, most):
    with Loopback(
        lambda r: fault if r.body["top_logprobs"] > most else chat(r, "ok", logprobs=True)
    ) as server:
        model = wb.OpenAIModel("m", server.url)
        assert all(model.generate(prompt, top_logprobs=20)[0].top_logprobs for prompt in "ab")
    assert [body["top_logprobs"] for body in server.bodies] == [20, most, most]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (
            Response([{"error": {"message": "API key not valid. Pass a valid one."}}], 400),
            "refused the key.*not valid",
        ),
        (error(400, "Your credit balance is too low"), "no quota.*credit balance"),
        (error(400, "Konto gesperrt"), "every request.*Konto gesperrt"),
        (error(403, "Not in your region"), "refused the key.*Not in your region"),
        (error(401, "The token was revoked"), "refused the key.*was revoked"),
        (error(404, "This model is only supported in v1/responses."), "only by the Responses API"),
        (error(400, "Not a chat model. Use the Responses API."), "only by the Responses API"),
    ],
)
def test_what_meets_every_request_is_a_setup_error_with_its_cause(fault, said):
    with Loopback(fault) as server, pytest.raises(wb.SetupError, match=said):
        wb.evaluate(wb.answer(wb.OpenAIModel("m", server.url), "{input}"), TABLE, workers=1)
    assert len(server.requests) <= 3


@pytest.mark.parametrize(
    "fault",
    [
        error(403, "Blocked by the firewall"),
        error(400, "Provider returned error", metadata={"raw": "Blocked word"}),
    ],
)
def test_what_meets_only_some_requests_is_rejected_with_its_cause(fault):
    with Loopback(lambda request: fault if "bad" in asked(request) else "ok") as server:
        model = wb.OpenAIModel("m", server.url)
        for number in range(3):
            with pytest.raises(Rejected, match="Blocked"):
                model.generate(f"bad {number}")


@pytest.mark.parametrize(
    "fault",
    [
        error(403, 'Your input was flagged for "violence"'),
        error(
            403, "Provider returned error", metadata={"raw": '{"code": "content_filter", "for": "violence"}'}
        ),
    ],
)
def test_a_flagged_row_is_refused_and_the_cause_shows(fault):
    with Loopback(lambda request: fault if asked(request) == "item 3" else "ok") as server:
        run = wb.evaluate(wb.answer(wb.OpenAIModel("m", server.url), "{input}"), TABLE)
    assert run.counts == {"right": 19, "unparsed": 1}
    assert any("violence" in note for note in run.notes)


@pytest.mark.parametrize(
    ("said", "thought"),
    [("This model's maximum context length is 8192 tokens.", 7000), ("Exceeds the context window.", 3000)],
)
def test_the_room_to_reason_shrinks_to_the_context(said, thought):
    def vllm(request):
        if 20 + request.body["max_tokens"] > 8192:
            return error(400, said)
        done = request.body["max_tokens"] > thought
        return chat(request, "ok" if done else "", "stop" if done else "length", reasoning_content="Hm")

    with Loopback(vllm) as server:
        assert wb.OpenAIModel("m", server.url).generate("Go") == [wb.models.Completion("ok", thought="Hm")]


@pytest.mark.parametrize(
    "written",
    ["<think>Hm. 3?</think>\nfour. More", "[THINK]Hm. 3?[/THINK] four. More", "Hm. 3?</think> four. More"],
)
def test_text_tokens_and_stream_are_the_replys_and_not_the_thoughts(written):
    pieces = re.findall(r"\w+|\W", written)
    with Loopback(ends(written, "stop", pieces=pieces, logprobs=True)) as server:
        model = wb.OpenAIModel("m", server.url)
        [made] = model.generate("Go", stop=".", top_logprobs=3)
        assert "".join(model.stream("Again", stop=".")) == "four"
    assert (made.text, made.thought, made.tokens) == ("four", "Hm. 3?", ("four",))


def test_a_cut_thought_with_no_opening_mark_is_no_answer():
    with Loopback(["Hm.</think> four", ends("Maybe three. Or", "length")]) as server:
        model = wb.OpenAIModel("m", server.url)
        model.generate("Go")
        [made] = model.generate("Again", stop=".")
    assert (made.text, made.finish_reason) == ("", "length")


def ollama(context, digest="0123456789abcdef"):
    """It drops the first turns, and then words, that do not fit. Its own API refuses instead."""

    def reply(request):
        sizes = [len(turn["content"].split()) for turn in request.body["messages"]]
        if request.path == "/api/chat":
            too_long = Response({"error": "the input length exceeds the context length"}, 400)
            return too_long if sum(sizes) > context else Response({"done": True})
        while len(sizes) > 1 and sum(sizes) > context:
            sizes.pop(0)
        about = {"system_fingerprint": "fp_ollama", "model": "m"}
        return chat(request, "ok", usage={"prompt_tokens": min(sum(sizes), context - 6)}, about=about)

    server = Loopback(reply)
    server.pages["/api/ps"] = {"models": [{"name": "m:latest", "digest": digest, "context_length": context}]}
    return server


def turns(*sizes):
    return [{"role": "user", "content": "word " * size} for size in sizes]


@pytest.mark.parametrize(("context", "sizes"), [(4096, [4300]), (3000, [3001]), (1000, [90, 460, 460])])
@pytest.mark.parametrize("given", [None, 100_000])
def test_a_prompt_that_ollama_cuts_is_never_answered(context, sizes, given):
    with ollama(context) as server, pytest.raises(wb.PromptTooLong, match=f"{context:,} tokens"):
        wb.OpenAIModel("m", server.url, context=given).generate(turns(*sizes))


@pytest.mark.parametrize("sizes", [[950], [500], [30, 460, 460]])
def test_a_prompt_that_just_fits_ollama_is_answered(sizes):
    with ollama(1000) as server:
        assert wb.OpenAIModel("m", server.url).generate(turns(*sizes))[0].text == "ok"


def test_other_weights_under_one_name_at_ollama_are_noticed():
    with ollama(1000) as server:
        model = wb.OpenAIModel("m", server.url)
        model.generate("Go")
        server.pages["/api/ps"]["models"][0]["digest"] = "fedcba9876543210"
        model.generate("Other")
        model.generate("Go")
    assert [call.version for call in model.history(3)] == ["m@0123456789ab", *["m@fedcba987654"] * 2]


def test_a_wait_is_told_while_it_lasts(monkeypatch):
    monkeypatch.setattr(exchange, "PATIENCE", 0.01)
    told = []
    with (
        Loopback(latency=60) as server,
        wb.job(on_notice=lambda said: told.append(said) or server.closing.set()),
    ):
        wb.OpenAIModel("m", server.url).generate("Go")
    assert [said.partition(",")[0] for said in told] == [f"Waiting for {server.url}", ""]


@pytest.mark.parametrize(
    "ask", [lambda model, _: model.can("score"), lambda model, text: model.generate(text)]
)
def test_a_job_that_queues_behind_another_is_told_why(ask, monkeypatch):
    monkeypatch.setattr(exchange, "PATIENCE", 0.01)
    told, waits = [], threading.Event()
    with Loopback(latency=60) as server:
        model = wb.OpenAIModel("m", server.url, concurrency=1)

        def first():
            with wb.job(on_notice=lambda _: waits.set()):
                ask(model, "One")

        (ahead := threading.Thread(target=first)).start()
        assert waits.wait(60)
        with wb.job(on_notice=lambda said: told.append(said) or server.closing.set()):
            ask(model, "Two")
        ahead.join()
    assert told[0].startswith(f"Waiting for {server.url}")
    assert told[-1] == ""


def test_each_retry_is_told_with_its_cause():
    told = []
    with (
        Loopback([error(503, "Loading"), error(429, "Slow down"), "ok"]) as server,
        wb.job(on_notice=told.append),
    ):
        wb.OpenAIModel("m", server.url).generate("Go")
    assert re.fullmatch(r".*503: Loading.*Retry 1 of 4.*\|.*429: Slow down.*Retry 2 of 4.*\|", "|".join(told))


def test_with_no_watcher_a_retry_is_logged(caplog):
    with Loopback([error(503, "Loading"), "ok"]) as server:
        wb.OpenAIModel("m", server.url).generate("Go")
    assert "503: Loading" in caplog.text


def test_a_server_that_never_answers_is_given_up_once_for_all_calls():
    with Loopback(latency=60) as server:
        model = wb.OpenAIModel("m", server.url, timeout=0.3, concurrency=2)
        with pytest.raises(wb.SetupError, match=r"gave no reply.*timeout="):
            wb.evaluate(wb.answer(model, "{input}"), TABLE, workers=20)
        assert len(server.requests) <= 6


def test_a_server_that_has_answered_gets_all_its_retries():
    def hang(request):
        server.closing.wait(60)
        return "late"

    with Loopback(["ok", hang, hang, "in the end"]) as server:
        model = wb.OpenAIModel("m", server.url, timeout=1)
        assert [model.generate(prompt)[0].text for prompt in "ab"] == ["ok", "in the end"]


@pytest.mark.parametrize(
    ("pieces", "text"), [(["a \ud83d", " b"], "a \ufffd b"), (["a \ud83d", "\ude42"], "a 🙂")]
)
def test_half_a_character_is_joined_or_replaced(pieces, text):
    with Loopback(ends("", "stop", pieces=pieces)) as server:
        model = wb.OpenAIModel("m", server.url)
        assert "".join(model.stream("Go")) == model.history()[0].reply_text == text
