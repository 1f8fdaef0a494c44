"""The layouts, code pages and quoting that evaluation data comes in."""

import json

import numpy as np
import pandas as pd
import pytest
from test_tables import cells, upload

import workbench as wb
from workbench.datasets import guess_columns, read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SAID = [
    ("system", "Be brief."),
    ("user", "Hi"),
    ("assistant", "Hello"),
    ("user", "2 + 2?"),
    ("assistant", "4"),
]
TURNS = [{"role": role, "content": text} for role, text in SAID]
SHARED = [{"from": {"user": "human", "assistant": "gpt"}.get(r, r), "value": text} for r, text in SAID]
IN_PARTS = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in SAID]


def lines(*records):
    return upload("a.jsonl", "\n".join(map(json.dumps, records)))


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    "record",
    [
        {"messages": TURNS},
        {"messages": IN_PARTS},
        {"id": "x", "conversations": SHARED, "category": "sums"},
        {"system": "Be brief.", "conversations": SHARED[1:]},
        {"input": TURNS[:-1], "ideal": "4"},
        {"input": TURNS[:-1], "ideal": ["4"]},
        {"contents": [{"role": role, "parts": [{"text": text}]} for role, text in SAID]},
        {"prompt": TURNS[:-1], "completion": TURNS[-1:]},
        {"input": {"messages": TURNS[:-1]}, "output": "4"},
    ],
)
def test_a_conversation_is_its_last_question_its_reply_and_its_history(record, copies):
    examples = wb.read_examples(lines(*[record] * copies))
    assert cells(examples[["input", "target"]])[1:] == [["2 + 2?", "4"]] * copies
    assert json.loads(examples.history[0]) == TURNS[:3]
    assert not {"messages", "conversations"} & set(examples)


def test_a_conversation_can_be_named_as_the_input_or_read_in_two_steps():
    source = lines({"messages": TURNS})
    table = read_table(source)
    assert cells(wb.read_examples(source, "messages")) == cells(
        wb.read_examples(table, *guess_columns(table))
    )


def test_a_conversation_under_any_name_never_shows_its_reply():
    examples = wb.read_examples(lines({"Dialogue": TURNS}, {"Dialogue": TURNS[1:3]}))
    assert cells(examples[["input", "target"]])[1:] == [["2 + 2?", "4"], ["Hi", "Hello"]]


def test_an_alpaca_sheet_may_have_capitals():
    source = upload("a.csv", "Instruction,Input,Output\nTranslate.,Hund,Dog\nName a colour.,,Red\n")
    assert wb.read_examples(source).input.tolist() == ["Translate.\n\nHund", "Name a colour."]


def test_earlier_turns_reach_the_model():
    row = wb.read_examples(lines({"messages": TURNS})).iloc[0]
    assert wb.Prompt().render(row, form="chat") == TURNS[:-1]


def test_an_image_is_refused():
    turn = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}
    with pytest.raises(ValueError, match=r"Record 2 .* not text"):
        wb.read_examples(lines({"messages": TURNS}, {"messages": [turn]}))


def test_several_ideal_answers_are_a_json_list():
    examples = wb.read_examples(lines({"input": TURNS[:1], "ideal": ["Netherlands", "Holland"]}))
    assert cells(examples) == [["input", "target"], ["Be brief.", '["Netherlands", "Holland"]']]


def test_an_alpaca_input_follows_its_instruction():
    source = lines(
        {"instruction": "Name a colour.", "input": "", "output": "Red"},
        {"instruction": "Translate.", "input": "Hund", "output": "Dog"},
    )
    for examples in (wb.read_examples(source), wb.read_examples(read_table(source))):
        assert examples.input.tolist() == ["Name a colour.", "Translate.\n\nHund"]
        assert examples.target.tolist() == ["Red", "Dog"]


def test_parquet_keeps_whole_numbers_and_conversations(tmp_path):
    ids = pd.array([1234567890123456789, None], "Int64")
    table = pd.DataFrame({"messages": [TURNS] * 2, "id": ids, "weight": np.float32([0.1, 2])}, [7, 3])
    table.to_parquet(tmp_path / "a.parquet")
    assert cells(wb.read_examples(tmp_path / "a.parquet").drop(columns="history")) == [
        ["input", "target", "id", "weight"],
        ["2 + 2?", "4", "1234567890123456789", "0.1"],
        ["2 + 2?", "4", "", "2"],
    ]


def test_a_damaged_parquet_file_is_refused():
    with pytest.raises(ValueError, match="not a parquet file"):
        read_table(upload("a.parquet", "text,label"))


TEXTS = ["Hello, my parcel is late", '"Great" film, truly', "Thanks, bye"]


@pytest.mark.parametrize(
    "source",
    [
        TEXTS,
        tuple(TEXTS),
        pd.Series(TEXTS),
        upload("a.json", json.dumps(TEXTS)),
        lines(*TEXTS),
        upload("a.txt", "\r\n\r\n".join(TEXTS)),
        upload("a.txt", "\n".join(["input", *TEXTS])),
    ],
)
def test_bare_texts_are_inputs_without_targets(source):
    assert wb.read_examples(source).to_dict("list") == {"input": TEXTS}


def test_a_csv_of_bare_texts_does_not_lose_its_first_to_the_header():
    with pytest.raises(ValueError, match="no header"):
        read_table(upload("a.csv", "My parcel never came\nI paid twice\n"))


@pytest.mark.parametrize(
    "rows",
    [
        [['"Best buy ever', "good"], ["Fine", "good"], ['The screen is 2"', "bad"], ["Dull", "bad"]],
        [["Quote it", '"To be'], ["How wide?", '12"'], ["Why?", "So"]],
    ],
)
def test_stray_quotes_in_a_tsv_join_no_rows(rows):
    rows = [["text", "label"], *rows]
    assert cells(read_table(upload("a.tsv", "\n".join(map("\t".join, rows))))) == rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Przesyłka nie dotarła", "cp1250"),
        ("Děkuji za rychlé doručení", "cp1250"),
        ("Faturayı yanlış kestiniz", "cp1254"),
        ("Işık ağaçta değil ki", "cp1254"),
        ("Die Lieferung kam zu spät", "mac_roman"),
        ("Посылка не пришла", "cp1251"),
        ("荷物が届きません", "cp932"),
    ],
)
def test_another_code_page_is_named_and_then_read(text, encoding):
    source = upload("a.csv", f"text,label\n{text},a\n".encode(encoding))
    with pytest.raises(ValueError, match='encoding="'):
        wb.read_examples(source)
    assert wb.read_examples(source, encoding=encoding).input[0] == text


def test_a_short_turkish_text_does_not_pass_for_western():
    with pytest.raises(ValueError, match="encoding="):
        read_table(upload("a.txt", "Işık ağaçta değil, dağda.".encode("cp1254")))


def test_utf8_with_a_stray_western_byte_is_not_garbled():
    with pytest.raises(ValueError, match="encoding="):
        read_table(upload("a.csv", "text\nLe colis est arrivé\n".encode() + "Très cassé\n".encode("cp1252")))


def test_an_unknown_encoding_is_refused():
    with pytest.raises(ValueError, match="encoding='latin-99'"):
        read_table(upload("a.csv", "text\na\n"), encoding="latin-99")


def test_half_of_a_character_in_a_cell_becomes_a_mark():
    table = read_table(lines({"text": "a\ud83d", "tags": ["\udc00"]}))
    assert cells(table)[1] == ["a\ufffd", '["\ufffd"]']
