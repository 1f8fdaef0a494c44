"""`OpenAIModel` against a loopback server that behaves: requests, streams, scores and prices."""

import threading

import pandas as pd
import pytest
from loopback import Loopback, Response, chat, echo, error

import workbench as wb
from workbench.models.hosted.cuts import DROPPED
from workbench.models.hosted.model import ESTIMATED

QA = wb.Prompt("Q: {input}\nA: {target}")
PREFILLED = [{"role": "user", "content": "Name it."}, {"role": "assistant", "content": "Label:"}]


def test_a_request_holds_only_what_was_set():
    with Loopback("Hello there") as server:
        model = wb.OpenAIModel("m", server.url, extra={"reasoning_effort": "low"}, price=(1e6, 2e6))
        [reply] = model.generate("Say hi", max_tokens=5)
    [body], [call] = server.bodies, model.history()
    assert isinstance(body.pop("seed"), int)
    assert body == {
        "model": "m",
        "messages": [{"role": "user", "content": "Say hi"}],
        "temperature": 0,
        "max_tokens": 5,
        "reasoning_effort": "low",
    }
    assert (reply.text, reply.finish_reason, call.tokens, call.usd) == ("Hello there", "stop", 4, 6)
    assert call.sent == body["messages"] and call.details["system_fingerprint"] == "fp_loopback"


def test_five_samples_are_five_requests_that_never_use_n():
    with Loopback(lambda request: str(request.body["seed"])) as server:
        model = wb.OpenAIModel("m", server.url, cache=False)
        samples = model.generate("Go", temperature=1, n=5)
        assert model.generate("Go", temperature=1, n=5) == samples
    assert len(set(samples)) == 5 and not any("n" in body for body in server.bodies)


def test_stop_strings_past_the_fourth_are_applied_here():
    with Loopback(lambda request: chat(request, "one E two", "length")) as server:
        [reply] = wb.OpenAIModel("m", server.url).generate("Go", stop=list("ABCDE"))
    assert (reply.text, reply.finish_reason, server.bodies[0]["stop"]) == ("one ", "stop", list("ABCD"))


@pytest.mark.parametrize(
    ("content", "finish", "more", "status"),
    [
        ("First, 6 x 7 =", "length", {}, "truncated"),
        (None, "stop", {}, "unparsed"),
        (None, "stop", {"refusal": "No, not 7."}, "unparsed"),
        ("7", "content_filter", {}, "unparsed"),
    ],
)
def test_what_is_no_answer_is_marked(content, finish, more, status):
    with Loopback(lambda request: chat(request, content, finish, **more)) as server:
        made = wb.answer(wb.OpenAIModel("m", server.url), QA)("6 x 7")
    assert (made.value, made.status) == (None, status)


def test_two_servers_with_one_model_name_share_no_reply():
    with Loopback("first") as first, Loopback("second") as second:
        texts = [wb.OpenAIModel("m", server.url).generate("Go")[0].text for server in (first, second, first)]
    assert texts == ["first", "second", "first"] and len(first.requests) == 1


def test_calls_overlap_up_to_the_concurrency_and_no_further():
    four = threading.Barrier(4, timeout=10)
    with Loopback(lambda request: str(four.wait()), latency=0.02) as server:
        wb.OpenAIModel("m", server.url, concurrency=4).generate("Go", n=16)
    assert (server.peak, len(server.requests)) == (4, 16)


def test_a_stream_never_shows_part_of_a_stop_string_and_keeps_its_counts():
    with Loopback(lambda request: chat(request, "", pieces=["a", " EN", "x", " E", "ND", " b"])) as server:
        model = wb.OpenAIModel("m", server.url)
        pieces = list(model.stream("Go", stop="END"))
    assert pieces == ["a", " ", "ENx", " "]
    assert (model.history()[0].reply_text, model.history()[0].tokens) == ("a ENx ", 7)


def test_a_server_that_ignores_stream_gives_one_piece():
    with Loopback(Response({"choices": [{"message": {"content": "all of it"}}]})) as server:
        model = wb.OpenAIModel("m", server.url)
        assert list(model.stream("Go")) == ["all of it"]
    assert model.history()[0].notes == (ESTIMATED,)


def test_stop_closes_a_stream_and_stores_nothing():
    def endless():
        while not server.closing.wait(0.005):
            yield {"choices": [{"delta": {"content": "more "}}]}

    stop = threading.Event()
    with Loopback([Response(endless()), "whole"]) as server:
        model = wb.OpenAIModel("m", server.url)
        with pytest.raises(wb.Stopped), wb.job(stop, on_text=lambda _: stop.set()):
            model.generate("Go")
        assert server.hung_up.wait(10)
        assert model.generate("Go")[0].text == "whole"


@pytest.mark.parametrize("content", [" yes", "Label: yes"])
def test_a_prefill_becomes_an_instruction_and_is_not_repeated(content):
    with Loopback(content) as server:
        model = wb.OpenAIModel("m", server.url, cache=False)
        assert model.generate(PREFILLED)[0].text == "".join(model.stream(PREFILLED)) == " yes"
    [turn] = server.bodies[0]["messages"]
    assert turn["content"].startswith("Name it.") and turn["content"].endswith("Label:")
    assert model.render(PREFILLED) == [turn]


@pytest.mark.parametrize(("prefill", "flag"), [("message", None), ("vllm", True)])
def test_a_prefill_can_go_as_a_message(prefill, flag):
    with Loopback() as server:
        wb.OpenAIModel("m", server.url, prefill=prefill).generate(PREFILLED)
    assert (server.bodies[0]["messages"], server.bodies[0].get("continue_final_message")) == (PREFILLED, flag)


@pytest.mark.parametrize("start", [(), ("<s>",)])
def test_an_echo_scores_only_the_continuation(start):
    with Loopback(lambda request: echo(request, start)) as server:
        scores = wb.OpenAIModel("m", server.url).score("The label: ", ["no", "not sure"])
    assert [(score.logprob, score.token_logprobs) for score in scores] == [(-3, (-3,)), (-9, (-4, -5))]


def test_classifying_uses_scores_where_the_server_echoes_and_previews_the_raw_text():
    with Loopback(echo) as server:
        solver = wb.classify(wb.OpenAIModel("m", server.url), QA, ["maybe", "no"])
        made = solver("x")
        assert solver.preview("x").text == made.calls[0].prompt_text == "Q: x\nA:"
        assert wb.OpenAIModel("m", server.url).can("score")
        with pytest.raises(wb.SetupError, match="raw text only"):
            solver.model.score(PREFILLED, [" no"])
    assert (made.value, made.method, len(server.requests)) == ("no", "scores", 2)


NO_ECHO = [
    error(404, "Not found"),
    error(400, "echo is not supported"),
    error(500, "Only no echo is supported"),
    Response({"choices": [{"text": " four", "logprobs": None}]}),
    Response({"choices": [{"logprobs": {"tokens": [" four"], "text_offset": [0], "token_logprobs": [-1]}}]}),
    Response({"error": "Unexpected endpoint or method. (POST /v1/completions)"}),
]


@pytest.mark.parametrize("no_echo", NO_ECHO)
@pytest.mark.parametrize("method", ["top_logprobs", "text"])
def test_classifying_falls_back_and_says_to_what(no_echo, method):
    with Loopback([no_echo, lambda request: chat(request, "Yes", logprobs=method != "text")]) as server:
        model = wb.OpenAIModel("m", server.url)
        table = pd.DataFrame({"input": list("abc"), "target": "yes"})
        run = wb.evaluate(wb.classify(model, QA, ["yes", "other", "never"]), table)
        with pytest.raises(wb.SetupError, match="cannot give the log-probability"):
            model.score("A", [" b"])
    assert run.score == 1 and run.notes == [f"Classified by {method}. (3 of 3 items)"]
    assert list(run.answers[0].probs or []) == (["yes", "other"] if method != "text" else [])
    assert len(server.requests) == 4


def test_a_check_for_scoring_that_fails_ends_the_run_once_and_is_not_kept():
    with Loopback([error(500, "Oops"), echo], latency=0.3) as server:
        model = wb.OpenAIModel("m", server.url, retries=0)
        with pytest.raises(wb.SetupError, match=r"Oops.*method='text'"):
            wb.evaluate(wb.classify(model, QA, ["yes", "no"]), pd.DataFrame({"input": list("abc")}))
        assert len(server.requests) == 1
        assert model.can("score")


def test_a_familiar_name_on_another_server_has_no_price():
    with Loopback() as server:
        model = wb.OpenAIModel("gpt-4o", server.url)
        with wb.budget(usd=1), pytest.raises(wb.SetupError, match="price is unknown"):
            model.generate("Go")
        assert not server.requests
        model.generate("Go")
    assert "price unknown" in model.history()[0]._repr_html_()


def test_a_prompt_that_the_server_cut_silently_is_an_error_if_sure_and_else_a_note():
    with Loopback(lambda request: chat(request, "ok", usage={"prompt_tokens": 512})) as server:
        solver = wb.answer(wb.OpenAIModel("m", server.url), QA)
        assert (solver("word " * 500).notes, solver("word " * 300).notes) == ((DROPPED,), ())
        with pytest.raises(wb.PromptTooLong, match=r"only 512 tokens.*longer context"):
            solver("word " * 1000)
        assert wb.answer(wb.OpenAIModel("m", server.url, context=9000), QA)("word " * 900).notes == (DROPPED,)
        server.reply = "whole"
        assert solver("word " * 1000).value == "whole"


@pytest.mark.parametrize(
    "option",
    [
        {"name": ""},
        {"base_url": "127.0.0.1:11434"},
        {"concurrency": 0},
        {"retries": -1},
        {"timeout": 0},
        {"context": 0},
        {"price": 3},
        {"prefill": "yes"},
        {"extra": {"n": 2}},
        {"extra": {"x": {1}}},
    ],
)
def test_a_bad_setting_is_named(option):
    with pytest.raises(wb.SetupError, match=f"{next(iter(option))}="):
        wb.OpenAIModel(**{"name": "m", "base_url": "http://127.0.0.1/v1"} | option)
