"""The Playground's data and models: uploads, tasks, servers, keys and downloads."""

import io
import json

import pandas as pd
import pytest
from ipywidgets.embed import dependency_state
from loopback import Loopback, chat, error
from panels import (
    TICKETS,
    WAIT,
    cells,
    downloaded,
    on_server,
    pasted,
    previewed,
    router,
    run,
    upload,
    visible,
)
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench.models import scope
from workbench.widgets.core import data


@pytest.mark.parametrize("pool", [None, TICKETS, pd.concat([TICKETS.head(5), TICKETS.assign(input="x")])])
def test_demonstrations_are_never_scored_items(pool):
    repeated = pd.concat([TICKETS, TICKETS.assign(input=TICKETS.input.str.upper())])
    parted = data.part("t", repeated, pool)
    assert len(parted.pool) and not set(parted.pool.input.str.lower()) & set(parted.items.input.str.lower())


def test_items_stay_the_same_whatever_the_shots_the_seed_and_the_order_of_rows():
    first = run(wb.Playground(TICKETS, router(), items=10))
    second = run(wb.Playground(TICKETS[::-1], router(), items=20, shots=5, seed=3))
    assert list(second.examples.input[:10]) == list(first.examples.input)


def test_more_shots_than_the_pool_has(errors):
    playground = wb.Playground(TICKETS, router(), shots=11)
    assert run(playground) is None
    assert "11 shots asked for, but your table has 10 rows" in errors.take()


def test_an_upload_whose_columns_must_be_chosen(errors):
    playground = wb.Playground(TICKETS, router())
    upload(playground, "t.csv", b"a;b;c\n" + b"".join(b"x%d;%d;y\n" % (n, n * 7) for n in range(8)))
    assert "Choose the input and target columns of t.csv" in playground.data_picker.notice.text
    assert run(playground) is None and "no data yet" in playground.runner.notice.text
    playground.data_picker.input.value, playground.data_picker.target.value = "a", "b"
    assert playground.task.value == "number" and previewed(playground).text.endswith("Answer:")
    playground.data_picker.target.value = "a"
    assert "cannot be both" in errors.take() and playground.data_picker.current is None


def test_a_workbook_with_two_sheets(errors):
    with pd.ExcelWriter(book := io.BytesIO(), engine="xlsxwriter") as writer:
        TICKETS.head(8).to_excel(writer, sheet_name="May", index=False)
        TICKETS.to_excel(writer, sheet_name="June", index=False)
    playground = wb.Playground(TICKETS, router())
    upload(playground, "t.xlsx", book.getvalue())
    assert "May, June" in errors.take() and playground.data_picker.sheet.layout.display is None
    playground.data_picker.sheet.value = "May"
    assert len(run(playground)) == 6


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1250", "Příliš žluťoučký kůň"), ("cp1254", "Ağır şoför ılık")]
)
def test_an_encoding_can_be_chosen_when_the_reader_asks(encoding, text, errors):
    playground = wb.Playground(TICKETS, router())
    lines = ["text,label", *(f"{text} {n},a" for n in range(12))]
    upload(playground, "t.csv", "\n".join(lines).encode(encoding))
    picker = playground.data_picker
    assert "“Encoding”" in picker.notice.text
    picker.encoding.value = encoding
    assert playground.examples.input.str.startswith(text).all()
    errors.take()


def test_a_decimal_mark_can_be_chosen_when_the_reader_asks(errors):
    playground = wb.Playground(TICKETS, router())
    upload(playground, "t.csv", b"question;answer\nhow much;1,250\nhow many;3\n")
    assert "“Decimal mark”" in playground.data_picker.notice.text
    playground.data_picker.decimal.label = "Comma"
    assert "1.250" in set(playground.examples.target)
    errors.take()


def test_a_parquet_file_and_one_text_a_line_are_uploaded():
    playground = wb.Playground(TICKETS, Scripted("bug"))
    upload(playground, "t.parquet", TICKETS.head(8).to_parquet())
    assert run(playground).metric == "label"
    upload(playground, "t.txt", "\n".join(f"Please look at {text}." for text in TICKETS.input).encode())
    assert run(playground).counts == {"ok": 40}


def test_uploaded_conversations_are_shown_with_their_earlier_turns():
    def conversation(n):
        turns = [
            ("user", f"Order {n}"),
            ("assistant", "Cancel it?"),
            ("user", "Yes"),
            ("assistant", f"Done {n}"),
        ]
        return json.dumps({"messages": [{"role": role, "content": text} for role, text in turns]})

    playground = wb.Playground(TICKETS, router())
    upload(playground, "t.jsonl", "\n".join(map(conversation, range(8))).encode())
    assert "Cancel it?" in previewed(playground).text
    assert len(run(playground)) == 8


def test_a_server_is_told_the_labels_that_a_prompt_leaves_out():
    def reply(request):
        if "chat" not in request.path:
            return error(404, "not found")
        text = " ".join(turn["content"] for turn in request.body["messages"])
        return chat(request, "bug" if "billing" in text else "It is a complaint.")

    with Loopback(reply) as server:
        prompt = wb.Prompt("Text: {input}\nLabel: {target}", instruction="Label each text.")
        playground = wb.Playground(TICKETS, wb.OpenAIModel("m", server.url), prompt=prompt, items=4)
        assert "unparsed" not in run(playground).counts
        assert "billing" in previewed(playground).text


def test_a_written_prompt_survives_a_change_of_data():
    playground = wb.Playground(TICKETS, router())
    playground.data_picker.choice.value = "reviews"
    assert "negative, positive" in previewed(playground).text
    playground.editor.instruction.value = "Mine."
    playground.data_picker.choice.value = "tickets"
    assert previewed(playground).text.startswith("Mine.")


def test_a_table_without_targets_takes_typed_labels():
    playground = wb.Playground(TICKETS[["input"]], router())
    playground.labels.value, playground.task.value = "bug, billing", "label"
    run(playground)
    assert {tuple(row[2:]) for row in cells(playground.history.results.table)} == {("bug", "answered")}


@pytest.mark.parametrize(
    ("target", "reply", "task", "score"),
    [("{n}", "It is 3.", "number", 1 / 3), ('{{"n": {n}, "a": 1}}', '{"n": 1, "a": 1}', "fields", 2 / 3)],
)
def test_generated_answers_are_scored_by_the_guessed_metric(target, reply, task, score):
    table = pd.DataFrame({"input": list("abc"), "target": [target.format(n=n) for n in (1, 2, 3)]})
    done = run(wb.Playground(table, Scripted(reply)))
    assert (done.metric, done.score) == (task, pytest.approx(score))


@pytest.mark.parametrize(
    ("targets", "reply", "task", "score"),
    [
        (["1250.50 €", "12 €", "1 300 €"], "It is 12 euros.", "number", 1 / 3),
        ([["shop", "store"], ["bank"], ["shop", "store"]], "store", "exact", 2 / 3),
        ([{"n": 1}, {"n": 2}, {"n": 1}], '{"n": 1}', "fields", 2 / 3),
        (['[{"n": 1}]', '[{"n": 1}, {"n": 2}]', "[]"], '[{"n": 1}]', "fields", 5 / 9),
    ],
)
def test_prices_lists_and_records_are_not_taken_for_labels_or_plain_text(targets, reply, task, score):
    done = run(wb.Playground(pd.DataFrame({"input": list("abc"), "target": targets}), Scripted(reply)))
    assert (done.metric, done.score) == (task, pytest.approx(score))


def test_a_key_goes_to_its_server_and_nowhere_else(home):
    key = "sk-test-0123456789abcdef"

    def reply(request):
        return chat(request, "bug") if "chat" in request.path else error(404, "not found")

    with Loopback(reply) as first, Loopback(reply) as second:
        playground = wb.Playground(TICKETS, router(), items=3)
        picker = playground.model_picker
        with picker.muted():
            picker.choice.value, picker.served.value = "server", "m"
        picker.key._handle_custom_msg({"typed": key}, [])
        for server in (first, second):
            picker.base_url.value = server.url
            picker.use_button.click()
            assert len(run(playground)) == 3
    assert {request.headers["authorization"] for request in first.requests} == {f"Bearer {key}"}
    assert second.requests and key not in repr(second.requests)
    assert key not in json.dumps(dependency_state(playground))
    assert not [path for path in home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


@pytest.mark.parametrize("path", ["/{key}/v1", "/v1?key={key}"])
@pytest.mark.parametrize("key", ["sk-0123456789abcdef", "Zq7pX2"])
def test_a_key_in_the_base_url_is_in_no_state_version_report_or_code(path, key, home, monkeypatch):
    with Loopback(lambda r: chat(r, "bug") if "chat" in r.path else error(404, "not found")) as server:
        address = server.url.removesuffix("/v1") + path.format(key=key)
        playground = wb.Playground(TICKETS, router(), items=2)
        on_server(playground, address)
        done = run(playground)
        monkeypatch.setenv("WORKBENCH_BASE_URL", address)
        assert pasted(playground).score == done.score
    assert all(key in request.path for request in server.requests)
    assert key not in downloaded(playground, playground.history.report_button, monkeypatch)
    assert key not in json.dumps(dependency_state(playground))
    assert not [file for file in home.rglob("*") if file.is_file() and key.encode() in file.read_bytes()]


def test_a_server_that_has_gone_is_named(errors):
    with Loopback() as server:
        model = wb.OpenAIModel("m", server.url)
    playground = wb.Playground(TICKETS, model)
    assert run(playground) is None and not playground.versions
    assert server.url in playground.runner.notice.text and server.url in errors.take()


def test_a_frame_with_other_column_names_is_read():
    assert run(wb.Playground(TICKETS.rename(columns={"target": "Label"}), router())).metric == "label"


def test_a_download_is_asked_about_first():
    def reply(text, sampling):
        if not scope.current().downloads:
            raise wb.DownloadNeeded("It needs big-model: a download of 3.4 GB.")
        return "bug"

    playground = wb.Playground(TICKETS, Scripted(reply))
    assert run(playground) is None and "3.4 GB" in visible(playground.runner)
    playground.runner.download_button.click()
    playground.wait(WAIT)
    assert len(playground.versions) == 1 and "3.4 GB" not in visible(playground.runner)


def test_the_suggested_prompt_lists_the_labels_unless_a_local_model_scores_them(monkeypatch):
    monkeypatch.setattr("workbench.widgets.views.trial.Trial.refresh", lambda self: None)
    playground = wb.Playground(TICKETS, router())
    assert playground.editor.prompt.instruction == "Label the text. The labels are: billing, bug."
    playground.model_picker.choice.value = "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert playground.editor.prompt.instruction == "Label the text."
    playground.editor.instruction.value = "Mine."
    playground.model_picker.choice.index = 0
    assert playground.editor.prompt.instruction == "Mine."
