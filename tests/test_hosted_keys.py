"""Where keys go, and what is particular to OpenAI. Its address is only ever given to a mock transport."""

import json

import httpx2
import openai
import pandas as pd
import pytest
from loopback import Loopback, Response, error

import workbench as wb

KEY = "sk-made-up-0123456789abcdef"


def mocked(requests, kind=openai.OpenAI, **options):
    def reply(request):
        requests.append(request)
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        return httpx2.Response(200, json={"choices": [{"message": {"content": "yes"}}], "usage": usage})

    return kind(api_key=KEY, http_client=httpx2.Client(transport=httpx2.MockTransport(reply)), **options)


def test_a_missing_key_names_the_ways_on():
    with pytest.raises(wb.SetupError, match=r"OPENAI_API_KEY.*base_url=.*LocalModel"):
        wb.OpenAIModel("gpt-4o")


def test_a_key_that_cannot_be_a_header_is_refused_unshown():
    with pytest.raises(wb.SetupError, match="Copy it again") as raised:
        wb.OpenAIModel("m", "http://127.0.0.1/v1", api_key=KEY + "\nx")
    assert KEY not in str(raised.value)


def test_openai_gets_its_own_parameters_a_price_and_no_check_for_scoring():
    requests = []
    made = wb.classify(wb.OpenAIModel("gpt-4o", client=mocked(requests)), "{input}", ["yes", "no"])("x")
    [request] = requests
    body = json.loads(request.content)
    assert body["max_completion_tokens"] == 256 and not {"max_tokens", "n"} & set(body)
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert made.calls[0].usd == pytest.approx((1000 * 2.5 + 100 * 10) / 1e6)


def test_an_unlisted_model_at_openai_has_no_price():
    model = wb.OpenAIModel("made-up", client=mocked([]))
    model.generate("Go")
    assert model.history()[0].usd is None


def test_an_azure_client_routes_to_its_deployment():
    requests = []
    client = mocked(requests, openai.AzureOpenAI, azure_endpoint="http://127.0.0.1", api_version="v")
    assert wb.OpenAIModel("mine", client=client).generate("Go")[0].text == "yes"
    assert requests[0].url.path == "/openai/deployments/mine/chat/completions"
    assert requests[0].headers["api-key"] == KEY


def test_a_client_stands_alone_and_must_be_synchronous():
    with pytest.raises(wb.SetupError, match="Leave out base_url="):
        wb.OpenAIModel("m", "http://127.0.0.1/v1", client=mocked([]))
    with pytest.raises(wb.SetupError, match="not AsyncOpenAI"):
        wb.OpenAIModel("m", client=openai.AsyncOpenAI(api_key=KEY, base_url="http://127.0.0.1/v1"))


def test_openais_credentials_never_reach_another_server(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nauthorization: Bearer {KEY}")
    with Loopback() as server:
        wb.OpenAIModel("m", server.url).generate("Go")
        wb.OpenAIModel("m", server.url, api_key="its-own").generate("Again")
    assert KEY not in repr(server.requests)
    assert server.requests[1].headers["authorization"] == "Bearer its-own"


def test_the_key_goes_to_the_server_that_openai_base_url_names(monkeypatch):
    with Loopback() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        wb.OpenAIModel("m").generate("Go")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_redirect_is_not_followed():
    with Loopback() as other, Loopback(Response({}, 307, {"Location": other.url})) as server:
        model = wb.OpenAIModel("m", server.url, api_key=KEY)
        with pytest.raises(wb.SetupError, match="base_url="):
            model.generate("Go")
    assert not other.requests


@pytest.mark.parametrize("place", ["argument", "password", "query"])
def test_a_key_is_in_nothing_shown_or_saved_even_if_the_server_repeats_it(place, tmp_path):
    replies = [f"Your key is {KEY}", error(400, f"Bad {KEY}"), error(401, f"Wrong key {KEY[:14]}***")]
    with Loopback(replies) as server:
        options = {
            "argument": {"base_url": server.url, "api_key": KEY},
            "password": {"base_url": server.url.replace("//", f"//me:{KEY}@")},
            "query": {"base_url": f"{server.url}?key={KEY}"},
        }
        model = wb.OpenAIModel("m", **options[place])
        with pytest.warns(UserWarning, match="refused the key"):
            run = wb.evaluate(wb.answer(model, "{input}"), pd.DataFrame({"input": list("abc")}), workers=1)
    assert run.counts == {"ok": 1, "failed": 1, "unfinished": 1}
    run.save(tmp_path / "run.json")
    run.export(tmp_path / "run.csv")
    saved = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    shown = [model, run.solver, run._repr_html_(), [call._repr_html_() for call in model.history(3)]]
    assert {"run.json", "run.csv", "cache.sqlite"} <= {path.name for path in tmp_path.rglob("*")}
    assert KEY[:14] not in repr([saved, shown])


@pytest.mark.parametrize(
    ("secret", "address"),
    [
        ("sk-live-Ab3dEf9h", "http://{host}/{secret}/v1"),
        ("k7Qp2x", "http://{host}/v1/{secret}/openai"),
        ("correcthorsebattery", "http://{host}/proxy/{secret}"),
        ("a%2Fb%2B9zzzzzzzz", "http://{host}/v1?subscription={secret}"),
        ("hunter22", "http://{secret}@{host}/v1"),
    ],
)
def test_a_key_anywhere_in_the_address_is_in_nothing_shown_or_saved(secret, address, tmp_path):
    with Loopback(["ok", lambda request: error(400, f"Bad request to {request.path}")]) as server:
        model = wb.OpenAIModel("m", address.format(host=f"127.0.0.1:{server.server_port}", secret=secret))
        run = wb.evaluate(wb.answer(model, "{input}"), pd.DataFrame({"input": list("ab")}), workers=1)
    run.save(tmp_path / "run.json")
    wb.report({"run": run}, tmp_path / "report.html")
    saved = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert secret not in repr([saved, model, model.history(2), model.origin()])
    assert not model.base_url_is_whole


@pytest.mark.parametrize(
    "path", ["/v1", "/v1beta/openai", "/compatible-mode/v1", "/openai/deployments/gpt-4o"]
)
def test_a_usual_address_is_shown_whole(path):
    model = wb.OpenAIModel("m", f"http://127.0.0.1{path}")
    assert (model.base_url, model.base_url_is_whole) == (f"http://127.0.0.1{path}", True)
