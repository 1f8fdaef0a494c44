"""Any solver from the tables as a recipe, and exported code that gives its value."""

import json
from pathlib import Path

import pandas as pd
import pytest
from loopback import Loopback
from scripted import Scripted
from topics import by_topic, notes

import workbench as wb
from workbench.tuning import Recipe, Settings
from workbench.tuning.recognising import parts_of

TEMPLATE = "Text: {input}\nAnswer: {target}"
SCHEMA = {"type": "object", "properties": {"size": {"type": "integer"}}, "required": ["size"]}
LIVE = [
    {"role": "system", "content": "You work for {{shop}}. Keep {braces}."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "{{input}}"},
]
ITEM = {"input": "a note on topic 1", "shop": "Acme", "choices": "ant | bee"}
LABELS, POOL = ["ant", "bee", "cat", "dog"], notes(8)
RECORDS = POOL.assign(target=[{"size": size} for size in range(8)])
TAGGED = POOL.head(2).assign(target=["ant, bee", ""])
FIXED = {
    "extract": (lambda model: wb.extract(model, SCHEMA, demos=RECORDS.head(2)), '{"size": 3}'),
    "tags": (lambda model: wb.tag(model, TEMPLATE, LABELS, TAGGED), '{"tags": ["cat", "ant"]}'),
    "described": (lambda model: wb.classify(model, TEMPLATE, {"ant": "small", "bee": "buzzing"}), "Bee."),
    "messages": (lambda model: wb.answer(model, wb.Prompt.from_messages(LIVE)), "Hello again"),
    "random": (lambda model: wb.classify(model, TEMPLATE, LABELS, wb.selection.at_random(POOL, k=2)), "cat"),
}
OTHERS = {
    "options": (lambda model: wb.classify(model, TEMPLATE, options="choices"), "bee"),
    "threshold": (lambda model: wb.classify(model, TEMPLATE, LABELS, threshold=0.9), "bee"),
    "nearest": (
        lambda model: wb.extract(model, SCHEMA, demos=wb.selection.nearest(RECORDS, k=2, embedder=by_topic)),
        '{"size": 3}',
    ),
    "votes": (lambda model: wb.reasoning.self_consistency(wb.answer(model, TEMPLATE), n=3), "bee"),
}


@pytest.fixture(autouse=True)
def embedder(monkeypatch):
    monkeypatch.setattr(wb.LocalEmbedder, "_embed", lambda self, texts, role="query": by_topic(texts))


def made(solver):
    answer = solver(ITEM)
    return answer.value, answer.status, sorted(repr((call.prompt, call.parameters)) for call in answer.calls)


@pytest.mark.parametrize("name", FIXED | OTHERS)
def test_a_solver_comes_back_from_its_recipe_and_its_code(name, tmp_path):
    make, reply = (FIXED | OTHERS)[name]
    solver = make(model := Scripted(reply))
    recipe = wb.load_recipe(wb.save_recipe(solver, tmp_path / "recipe.json"), model, by_topic)
    assert made(recipe.solver) == made(solver)
    exec(recipe.settings.code(), names := {"model": model, "train": recipe.pool})
    assert made(names["solver"]) == made(solver)


@pytest.mark.parametrize("name", FIXED)
def test_exported_code_gives_the_solvers_value(name):
    make, reply = FIXED[name]
    with Loopback(reply) as server:
        solver = make(wb.OpenAIModel("m", server.url))
        value, own = solver(ITEM).value, server.bodies[-1]
        exec(Recipe.of(*parts_of(solver)).export().code, names := {})
        assert value is not None
        assert names["ask"](ITEM if name == "messages" else ITEM["input"]) == value
    assert server.bodies[-1] | {"seed": own["seed"]} == own


def test_a_solver_with_a_part_of_its_own_is_refused(tmp_path):
    for solver in (wb.answer(Scripted(), TEMPLATE, parse=str.upper), lambda item: "ant"):
        with pytest.raises(wb.SetupError, match="Keep its code"):
            wb.save_recipe(solver, tmp_path / "recipe.json")


def test_a_recipe_labels_a_table_that_has_only_its_fields():
    prompt = wb.Prompt.from_messages([{"role": "user", "content": "{{shop}}: {{question}}"}])
    recipe = Recipe.of(Settings("exact", prompt), Scripted(lambda text, _: text.split()[-1]), POOL)
    table = pd.DataFrame({"shop": "Acme", "question": ["Open?", "Shut?"]})
    assert recipe.label(table, progress=False).answer.tolist() == ["Open?", "Shut?"]


def test_the_second_format_opens():
    recipe = wb.load_recipe(Path(__file__).parent / "formats/recipe-2.json", Scripted('{"size": 3}'))
    assert json.loads(recipe.settings.schema) == SCHEMA
    assert recipe.settings.prompt.to_messages() == LIVE
    assert recipe.solver(ITEM).value == {"size": 3}


@pytest.mark.parametrize(("name", "task"), [("bookings", "extract"), ("hotel_feedback", "tags")])
def test_tune_takes_records_and_tags(name, task):
    table = pd.concat([wb.load_dataset(name, split) for split in ("train", "test")], ignore_index=True)

    def copy_an_example(text, sampling):
        return text.rpartition("[assistant]\n")[2].partition("\n")[0]

    best = wb.tune(Scripted(copy_an_example), table, max_calls=150, embedder=False, progress=False)
    assert best.settings.task == task
    assert best.settings.shots > 0
    assert best.test_run.score > 0


def test_exported_code_sends_a_conversation_and_keeps_a_prefill_that_opens_json():
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    messages = [{"role": "user", "content": "{{input}}"}, {"role": "assistant", "content": '{"a":'}]
    with Loopback("1}") as server:
        solver = wb.answer(wb.OpenAIModel("m", server.url), wb.Prompt.from_messages(messages))
        value = solver({"input": "Go", "history": history}).value
        exec(Recipe.of(*parts_of(solver)).export().code, names := {})
        assert names["ask"]("Go", history) == value == '{"a":1}'
    assert server.bodies[-1]["messages"] == server.bodies[-2]["messages"]
