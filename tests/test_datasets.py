import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from workbench import paths
from workbench.datasets import dataset_names, guess_columns, load_dataset, load_instructions, read_examples
from workbench.datasets.benchmarks import downloads, induction
from workbench.datasets.benchmarks.published import BENCHMARKS
from workbench.tuning.tasks import guess_task

MESSAGES = ["Where is my parcel?", "I was charged twice", "The box never came", "Send me the invoice"]
TEAMS = ["delivery", "billing", "delivery", "billing"]
TICKETS = pd.DataFrame({"ID": ["01", "02", "03", "04"], "Label": TEAMS, "Message": MESSAGES})


@pytest.mark.parametrize(
    ("columns", "guess"),
    [
        (["target", "text", "input", "label"], ("input", "target")),
        (["id", "Question", "Answer", "category"], ("Question", "Answer")),
        (["customer_message", "Expected output"], ("customer_message", "Expected output")),
        (["label_text", "review text"], ("review text", "label_text")),
        (["text", "predicted label", "true label"], ("text", "true label")),
        (["text", "category", "sentiment"], ("text", None)),
        (["question", "text", "label"], (None, "label")),
        (["a", "b"], (None, None)),
    ],
)
def test_columns_are_found_by_name(columns, guess):
    assert guess_columns(pd.DataFrame(columns=columns)) == guess


def test_columns_are_found_by_content_only_where_it_is_obvious():
    table = pd.DataFrame({"id": list("1234"), "Abteilung": TEAMS, "Anliegen": MESSAGES})
    assert guess_columns(table) == ("Anliegen", "Abteilung")
    assert guess_columns(table.assign(Kanal=list("abab"))) == ("Anliegen", None)


@pytest.mark.parametrize("names", [{}, {"input": "MESSAGE", "target": "label "}, {"target": "Label"}])
def test_examples_have_input_and_target_first_and_no_copy_of_either(names):
    examples = read_examples(TICKETS, **names)
    assert list(examples.columns) == ["input", "target", "ID"]
    assert examples.to_dict("list") == {"input": MESSAGES, "target": TEAMS, "ID": ["01", "02", "03", "04"]}


def test_a_table_without_targets():
    assert list(read_examples(TICKETS[["ID", "Message"]], target=False).columns) == ["input", "ID"]


def test_other_columns_neither_clash_nor_show_the_answer():
    table = TICKETS.assign(input="a", target="b", Rationale="c")
    names = list(read_examples(table, "message", "label").columns)
    assert names == ["input", "target", "ID", "original_input", "gold_target", "rationale"]


def test_a_label_gets_one_spelling():
    with pytest.warns(UserWarning, match="'Delivery.' as 'delivery'"):
        examples = read_examples(TICKETS.assign(Label=["Delivery.", " billing ", "delivery", "billing"]))
    assert examples["target"].tolist() == TEAMS


def test_free_text_targets_keep_their_case():
    words = ["Polish", "polish", *(f"word {i}" for i in range(30))]
    assert read_examples(pd.DataFrame({"input": words, "target": words}))["target"].tolist() == words


@pytest.mark.parametrize(
    ("table", "names", "message"),
    [
        (
            TICKETS,
            {"target": "lable"},
            "No column 'lable' .* It has: ID, Label, Message. Pass target=\"Label\"",
        ),
        (TICKETS, {"input": "label", "target": "label"}, "both the input and the target"),
        (TICKETS[["ID", "Message"]], {}, "which column .* is the target.*target=False"),
        (TICKETS[["Label"]], {}, "which column .* is the input"),
        (TICKETS.head(0), {}, "empty"),
        (TICKETS.assign(Label=["", None, " ", ""]), {}, "'Label' .* is empty.*target=False"),
        (pd.DataFrame({"input": [*MESSAGES, "Total"], "target": [1, 2, 3, 4, 10]}), {}, "a total"),
    ],
)
def test_a_refusal_names_its_cause(table, names, message):
    with pytest.raises(ValueError, match=message):
        read_examples(table, **names)


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in for GitHub in every test here. It sends `server.body`, or 404."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200 if server.body else 404)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.asked = b"", []
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def publish(server, monkeypatch):
    """Make `text` the published test split of a benchmark, and start with nothing downloaded."""
    monkeypatch.delenv("WORKBENCH_DATA", raising=False)

    def publish(name, text):
        server.body = text.encode()
        splits = {"test": ("test.txt", hashlib.sha256(server.body).hexdigest())}
        monkeypatch.setitem(BENCHMARKS, name, replace(BENCHMARKS[name], splits=splits))
        return paths.benchmarks() / name / "test.txt"

    return publish


@pytest.mark.parametrize(
    ("name", "text", "row"),
    [
        ("sst2", "1 a fine film .\n", {"input": "a fine film .", "target": "positive"}),
        ("trec", "HUM:ind Who ?\n", {"input": "Who ?", "target": "person", "gold_fine": "ind"}),
        ("banking77", 'text,category\r\n"a,\nb",age\r\n', {"input": "a,\nb", "target": "age"}),
        (
            "gsm8k",
            r'{"question": "Q", "answer": "2*500 = <<2*500=1000>>1000\n#### 1,000"}',
            {"input": "Q", "target": "1000", "rationale": "2*500 = 1000"},
        ),
        ("gsm_hard", '{"input": "Q ", "code": "x = -2", "target": -2.0}', {"input": "Q", "target": "-2"}),
        (
            "multiarith",
            '[{"sQuestion": " Q ", "lSolutions": [30.0], "lEquations": ["X=30"]}]',
            {"input": "Q", "target": "30", "gold_equation": "X=30"},
        ),
        (
            "svamp",
            '[{"Body": "B.", "Question": "Q?", "Answer": 2.5, "Equation": "5 / 2", "Type": "Division"}]',
            {"input": "B. Q?", "target": "2.5", "gold_equation": "5 / 2"},
        ),
        (
            "fever",
            '{"claim": "C.", "label": "SUPPORTS", "evidence": [[[1, 2, "A-COLON-_B_-LRB-film-RRB-", 0]]]}',
            {"input": "C.", "target": "supports", "gold_sources": '["A: B (film)"]'},
        ),
        (
            "fever",
            '{"claim": "C.", "label": "NOT ENOUGH INFO", "evidence": [[[1, null, null, null]]]}',
            {"input": "C.", "target": "not enough info", "gold_sources": "[]"},
        ),
        (
            "snips/weather",
            '{"GetWeather": [{"data": [{"text": "Fog in "}, {"text": "Århus ", "entity": "city"}]}]}',
            {"input": "Fog in Århus", "target": '{"city": "Århus"}'},
        ),
        ("nlupp/banking", '[{"text": "Hm"}]', {"input": "Hm", "target": "[]"}),
        (
            "llmbar",
            '[{"input": "Greet.", "output_1": "No", "output_2": "Hi ", "label": 2}]',
            {"input": "Greet.", "target": "output_2", "output_1": "No", "output_2": "Hi"},
        ),
        (
            "fever_symmetric",
            '{"claim": "C .", "evidence": "E -LRB- 1 -RRB- .", "label": "REFUTES"}',
            {"input": "C .", "target": "false", "context": "E ( 1 ) ."},
        ),
    ],
)
def test_a_benchmark_downloads_once_and_becomes_examples(name, text, row, publish, server):
    publish(name, text)
    assert load_dataset(name).to_dict("records") == load_dataset(name).to_dict("records") == [row]
    assert server.asked == [f"/{BENCHMARKS[name].folder}/test.txt"]


def test_a_split_of_several_files_has_the_rows_of_each(server, monkeypatch):
    monkeypatch.delenv("WORKBENCH_DATA", raising=False)
    server.body, name = b'[{"text": "New pin", "intents": ["new", "pin"]}]', "nlupp/banking"
    folds = [(f"banking/fold{n}.json", hashlib.sha256(server.body).hexdigest()) for n in (4, 5)]
    monkeypatch.setitem(BENCHMARKS, name, replace(BENCHMARKS[name], splits={"test": folds}))
    assert load_dataset(name).target.tolist() == ['["new", "pin"]'] * 2
    assert (paths.benchmarks() / "nlupp/banking/fold5.json").is_file()


@pytest.mark.parametrize(
    ("name", "file", "sizes"),
    [
        ("snips/weather", "snips/train_GetWeather.json", {"train": 300, "test": 100}),
        ("nlupp/banking", "nlupp/banking/fold0.json", {"train": 414, "test": 211}),
        ("llmbar", "llmbar/natural.json", {"test": 100}),
    ],
)
def test_the_real_sets_of_records_tags_and_preferences(name, file, sizes):
    if not (paths.benchmarks() / file).is_file():
        pytest.skip(f"WORKBENCH_DATA lacks {name}")
    assert {split: len(load_dataset(name, split)) for split in sizes} == sizes


@pytest.mark.parametrize(
    ("name", "task", "sizes"),
    [
        ("bookings", "extract", [32, 32]),
        ("hotel_feedback", "tags", [36, 36]),
        ("shop_questions", "f1", [8, 40]),
    ],
)
def test_a_bundled_set_looks_like_its_task(name, task, sizes):
    splits = [load_dataset(name, split) for split in ("train", "test")]
    assert list(map(len, splits)) == sizes
    assert pd.concat(splits).input.is_unique
    assert {guess_task(list(split.target)).name for split in splits} == {task}


def test_a_booking_quotes_its_text():
    for row in pd.concat(load_dataset("bookings", split) for split in ("train", "test")).itertuples():
        record = json.loads(row.target)
        quoted = [record.get(field, "") for field in ("name", "day", "time")] + record.get("requests", [])
        assert all(words in row.input for words in quoted)


def test_an_induction_task_downloads_only_the_part_asked_for(server, monkeypatch):
    monkeypatch.delenv("WORKBENCH_DATA", raising=False)
    server.body = b'{"examples": {"1": {"input": "1 2", "output": "3", "x": 1}}, "annotations": ["Add."]}'
    name, sha256 = "induction/sum", hashlib.sha256(server.body).hexdigest()
    monkeypatch.setitem(induction.TASKS, name, dict.fromkeys(induction.TASKS[name], sha256))
    for split in ("train", "test", "train"):
        assert load_dataset(name, split).to_dict("records") == [{"input": "1 2", "target": "3"}]
    assert load_instructions(name) == ["Add."]
    parts = ("raw/induce", "raw/execute", "annotations")
    assert server.asked == [f"/{induction.FOLDER}/{part}/sum.json" for part in parts]


@pytest.mark.parametrize(("body", "cause"), [(b"", "answered 404"), (b"0 altered", "wrong sha256")])
def test_a_failed_download_names_the_address_and_the_place(body, cause, publish, server):
    path = publish("sst2", "1 good")
    server.body = body
    with pytest.raises(OSError, match=cause) as error:
        load_dataset("sst2")
    assert downloads.HOST in str(error.value) and str(path) in str(error.value)
    assert not path.exists()


def test_a_changed_file_is_refused_and_left_alone(publish):
    path = publish("sst2", "1 good")
    path.parent.mkdir(parents=True)
    path.write_text("0 good")
    with pytest.raises(OSError, match="not the published file"):
        load_dataset("sst2")
    assert path.read_text() == "0 good"


@pytest.mark.parametrize(
    ("name", "sizes", "labels"),
    [
        ("reviews", {"train": 200, "test": 120}, 2),
        ("tickets", {"train": 240, "test": 120}, 6),
        ("sst2", {"train": 6920, "dev": 872, "test": 1821}, 2),
        ("trec", {"train": 5452, "test": 500}, 6),
        ("banking77", {"train": 10003, "test": 3080}, 77),
        ("fever", {"test": 9999}, 3),
        ("gsm8k", {"train": 7473, "test": 1319}, None),
        ("multiarith", {"test": 600}, None),
        ("svamp", {"test": 1000}, None),
    ],
)
def test_the_real_sets(name, sizes, labels):
    files = BENCHMARKS[name].splits.values() if name in BENCHMARKS else []
    if not all((paths.benchmarks() / name / file).is_file() for file, _ in files):
        pytest.skip(f"WORKBENCH_DATA lacks {name}")
    for split, size in sizes.items():
        table = load_dataset(name, split)
        assert list(table.index) == list(range(size))
        assert list(table.columns[:2]) == ["input", "target"] and "split" not in table
        assert (
            table["target"].nunique() == labels if labels else table["target"].str.fullmatch(r"-?\d+").all()
        )


def test_names_and_splits():
    assert dataset_names() == dataset_names(bundled=True) + dataset_names(bundled=False)
    with pytest.raises(ValueError, match=r"No data set 'sst'\. There are: reviews, tickets, .*sst2"):
        load_dataset("sst")
    for name in ("reviews", "svamp", "induction/sum"):
        with pytest.raises(ValueError, match="No split 'dev'"):
            load_dataset(name, "dev")
