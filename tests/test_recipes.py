"""Taking a result away: settings as code, recipes as files, and prompts for the bare client."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from loopback import Loopback
from scripted import Scripted
from topics import LABELS, PROMPT, by_topic, copier, notes

import workbench as wb
from workbench.tuning import Recipe, Settings, choices

ODD = "a \"quote\", a 'tick', {input}, \\n, é and\nimport os # $3"
POOL = notes(24).assign(rationale="Think.", program="print(1)", extra="private")
POOL.loc[:, "input"] = ODD + " " + POOL.input
LABEL = Settings("label", wb.Prompt(PROMPT, 'Say {{which}} "one".', system="Be brief."), LABELS)
NUMBER = Settings("number", wb.Prompt("Q: {input}\nA:"))
FIXED = [
    LABEL,
    LABEL.edit(shots=3, selector="balanced", order="shuffled", seed=2, words=("1", "2", "3", "4")),
    LABEL.edit(shots=2, prompt=LABEL.prompt.edit(format="raw", separator="\n--\n")),
    LABEL.edit(reasoning="chain", shots=2, selector="fixed"),
    NUMBER.edit(shots=2, selector="clusters", max_tokens=9),
    NUMBER.edit(reasoning="chain"),
    NUMBER.edit(reasoning="program"),
    NUMBER.edit(reasoning="program", shots=1),
    NUMBER.edit(reasoning="program", prompt=wb.Prompt("{extra}: {input}")),
    Settings("f1", wb.Prompt("{extra}: {input}\n{target}", "Mind {extra}."), shots=1),
]
OTHERS = [
    LABEL.edit(shots=3, selector="nearest", order="reversed", calibrate=True),
    LABEL.edit(shots=3, selector="mmr", words=("w", "x", "y", "z"), calibrate=True),
    NUMBER.edit(votes=3, seed=4),
    LABEL.edit(shots=2, selector="vote_k"),
    NUMBER.edit(reasoning="auto_cot", shots=2, votes=2),
    Settings("exact", wb.Prompt(), reasoning="chain", votes=2),
]
ITEM = {"input": f"{ODD} on topic 3", "extra": "more"}
SAMPLE = Path(__file__).parent / "formats" / "recipe-1.json"


@pytest.fixture(autouse=True)
def embedder(monkeypatch):
    monkeypatch.setattr(wb.LocalEmbedder, "_embed", lambda self, texts, role="query": by_topic(texts))


def made(solver):
    answer = solver(ITEM)
    return answer.value, answer.probs, sorted(repr((call.prompt, call.parameters)) for call in answer.calls)


@pytest.mark.parametrize("settings", FIXED + OTHERS, ids=lambda settings: settings.name)
def test_the_code_and_the_recipe_make_the_same_solver(settings, tmp_path):
    model = Scripted("It is 7.\nThe answer is cat 7.", lambda text, label: -((len(text) + ord(label[1])) % 5))
    expected, names = made(settings.build(model, POOL)), {"model": model, "train": POOL}
    exec(settings.code(), names)
    assert made(names["solver"]) == expected and len(expected[2]) <= settings.calls
    assert Settings.from_json(json.loads(json.dumps(settings.to_json()))) == settings
    path = Recipe.of(settings, model, POOL).save(tmp_path / "recipe.json")
    assert made(wb.load_recipe(path, model).solver) == expected
    assert ("private" in path.read_text()) == ("{extra}" in settings.prompt.template and settings.shots > 0)


def test_the_code_leaves_out_rows_without_a_target_as_the_solver_does():
    pool, settings = POOL.assign(target=["", *POOL.target[1:]]), LABEL.edit(shots=3)
    names = {"model": (model := copier()), "train": pool}
    exec(settings.code(), names)
    assert made(names["solver"]) == made(settings.build(model, pool))


def test_label_words_reach_the_model_and_the_labels_come_back():
    model = Scripted(score=lambda text, label: -1.0 - (label != " 3"))
    answer = FIXED[1].build(model, POOL)("x")
    assert answer.value == "cat" and tuple(answer.probs) == LABELS and "Label: ant" not in model.asked[0]


@pytest.mark.parametrize("settings", FIXED, ids=lambda settings: settings.name)
def test_the_snippet_sends_the_solvers_own_request(settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    said, value = ("3" if settings.words else "cat"), "cat"
    if settings.task == "number":
        said, value = "It is 1,250.", "It is 1,250." if settings.reasoning == "program" else 1250
    with Loopback(said) as server:
        recipe = Recipe.of(settings, wb.OpenAIModel("m", server.url, extra={"min_p": 0.1}), POOL)
        recipe.solver(ITEM)
        own = next(body for body in server.bodies if "messages" in body)
        exported, names = recipe.export(), {}
        exec(exported.code, names)
        assert names["ask"](ITEM if "extra" in settings.prompt.fields else ITEM["input"]) == value
    assert server.bodies[-1] | {"seed": own["seed"]} == own
    assert "sk-for" not in str(server.requests[-1].headers)
    assert len(exported.messages) == len(own["messages"]) and "{input}" in exported.messages[-1]["content"]


def test_an_export_names_what_it_cannot_carry():
    model = wb.LocalModel("some/model")
    exported = Recipe.of(LABEL.edit(calibrate=True), model, POOL).export()
    assert exported.left_out[0].startswith("Calibration") and "# - The model. Serve it" in exported.code
    assert "The 3 votes" in Recipe.of(OTHERS[2], model, POOL).export().code
    with pytest.raises(wb.SetupError, match="fixed=True"):
        Recipe.of(OTHERS[0], model, POOL).export()


def test_a_tuned_recipe_gives_the_same_predictions_in_a_new_process(tmp_path):
    def reply(request):
        turns = request.body.get("messages", [])
        return turns[-2]["content"] if len(turns) > 2 else "ant"

    new = pd.DataFrame({"Message": [f"new note on topic {n}" for n in range(8)]})
    new.to_csv(tmp_path / "new.csv", index=False)
    with Loopback(reply) as server:
        best = wb.tune(wb.OpenAIModel("m", server.url), notes(150), 150, task="exact", progress=False)
        best.save(tmp_path / "recipe.json")
        here, before = list(best.recipe.label(new).answer), len(server.requests)
        code = (
            "import topics, workbench as wb;"
            "recipe = wb.load_recipe('recipe.json', embedder=topics.by_topic);"
            "print(*recipe.label('new.csv', progress=False).answer)"
        )
        places = {
            "WORKBENCH_HOME": str(tmp_path / "empty"),
            "PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[:2])),
        }
        ran = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=places, capture_output=True, text=True
        )
        assert ran.stdout.split() == here == [*LABELS, *LABELS], ran.stderr
        assert len(server.requests) >= before + 8
    assert wb.load_recipe(tmp_path / "recipe.json").evidence[0] == best.verdict


def test_labelling_keeps_the_table_and_writes_a_safe_file(tmp_path):
    recipe = Recipe.of(NUMBER, Scripted(lambda text, _: "So $1,200." if "=" in text else "No idea."), POOL)
    table = pd.DataFrame({"input": ["=1+1", "why"], "answer": ["mine", "too"]}, index=[7, 7])
    done = recipe.label(table, to=tmp_path / "out.csv")
    assert done.to_numpy().tolist() == [["=1+1", "mine", 1200, "ok"], ["why", "too", None, "unparsed"]]
    assert '"\'=1+1"' in (tmp_path / "out.csv").read_text() and list(recipe.label(["="]).answer) == [1200]
    with pytest.raises(wb.SetupError, match=r"\.csv or \.xlsx"):
        recipe.label(table, to="out.txt")


def test_a_recipe_holds_no_key_and_asks_for_a_model_that_it_cannot_safely_make(tmp_path):
    key, path = "sk-0123456789abcdef", tmp_path / "recipe.json"
    for model, message in [
        (wb.OpenAIModel("m", "https://models.example/v1", api_key=key), "would send your rows to"),
        (wb.OpenAIModel("m", "http://localhost:1/v1", extra={"api_key": key}), "Pass model="),
        (copier(), "Pass model="),
    ]:
        recipe = Recipe.of(LABEL, model, POOL)
        assert key not in recipe.save(path).read_text() + recipe.export().code
        with pytest.raises(wb.SetupError, match=message):
            wb.load_recipe(path).solver  # noqa: B018


def test_the_first_format_still_opens():
    recipe = wb.load_recipe(SAMPLE)
    assert recipe.model.name == "HuggingFaceTB/SmolLM2-360M-Instruct" and recipe.settings.calibrate
    assert wb.load_recipe(SAMPLE, copier()).solver("note 9 on topic 1").value == "bee"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "newer workbench"),
        ({"kind": "workbench run"}, "not a whole recipe"),
        ({"examples": 3}, "not a whole recipe"),
        ({"model": None}, "not a whole recipe"),
        ({"settings": {"prompt": {}}}, "not a solver's settings"),
        ({"settings": LABEL.to_json() | {"selector": "load_epr"}}, "Choose from at_random"),
    ],
)
def test_a_damaged_or_newer_recipe_is_refused(change, message, tmp_path):
    (tmp_path / "recipe.json").write_text(json.dumps(json.loads(SAMPLE.read_bytes()) | change))
    with pytest.raises(wb.SetupError, match=message):
        wb.load_recipe(tmp_path / "recipe.json")


def test_the_choices_follow_the_model_and_the_table():
    assert (
        choices(copier(), notes(), "label").calibrate and not choices(Scripted(), notes(), "label").calibrate
    )
    assert choices(None, notes(), "number").with_shots == ("direct", "auto_cot")
    assert choices(None, POOL, "number").with_shots == ("direct", "chain", "auto_cot", "program")
    with pytest.raises(wb.SetupError, match="No example has a rationale"):
        NUMBER.edit(reasoning="chain", shots=2).build(Scripted(), notes())
    with pytest.raises(wb.SetupError, match="Votes add nothing"):
        LABEL.edit(votes=3)
