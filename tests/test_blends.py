"""What `tune` gets for nothing: fitted calibration, a threshold for a rare label, a classifier and blends."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted
from topics import LABELS, PROMPT, by_topic, copier, notes, reader

import workbench as wb
from workbench.tuning import Blend, Recipe, Settings, classifier, fitting
from workbench.tuning.choosing import OneLabel

random = np.random.default_rng(0)
TARGETS = np.eye(3)[random.integers(3, size=600)]
SIGNAL, NOISE, ALIKE = 2 * TARGETS + random.normal(size=(600, 3)), random.normal(size=(600, 3)), np.ones(600)


def tune(model, examples, calls=300, **options):
    return wb.tune(
        model, examples, calls, **{"embedder": by_topic, "progress": False, "prompt": PROMPT} | options
    )


def fitted(*terms):
    terms = np.array(terms)
    return fitting.fit(terms, TARGETS, ALIKE, terms.mean(axis=1))


def test_a_constant_added_to_one_labels_scores_changes_no_prediction():
    leaning = SIGNAL + np.array([7, 0, 0])
    assert fitted(leaning).probs(leaning[None]) == pytest.approx(fitted(SIGNAL).probs(SIGNAL[None]), abs=1e-6)


def test_a_useless_term_gets_a_weight_near_0():
    useful, useless = fitted(SIGNAL, NOISE).scales
    assert useful == pytest.approx(2, abs=0.3)
    assert useless < 0.1


def test_no_row_is_classified_by_what_learned_its_target():
    table = pd.DataFrame({"input": [f"word{n} {n}" for n in range(40)], "target": random.choice(LABELS, 40)})
    said = classifier.out_of_fold(table, 40, OneLabel(LABELS), by_topic, words=True).argmax(axis=2)
    assert np.mean(np.array(LABELS)[said[:, 0]] == table.target) < 0.5


def test_a_classifier_that_needs_no_model_wins_and_is_saved(tmp_path):
    model = copier(cache=False)
    best = tune(model, notes())
    assert best.winner.startswith("classifier on embeddings")
    assert best.test_run.score == 1
    assert "no call to a language model" in " ".join(best.findings)
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), model, by_topic)
    model.asked.clear()
    assert list(recipe.label(["new on topic 1", "new on topic 6"], progress=False).answer) == ["bee", "cat"]
    assert not model.asked
    assert len(recipe.pool) == len(notes())
    with pytest.raises(wb.SetupError, match="no prompt to export"):
        recipe.export()


def test_a_classifier_reads_the_column_that_it_learned_from_and_is_not_tested_on_those_rows(tmp_path):
    table = wb.read_examples(notes(90).rename(columns={"input": "subject"}), "subject", "target")
    best = tune(copier(cache=False), table, 150, prompt="Text: {subject}\nLabel: {target}")
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), embedder=by_topic)
    new = pd.DataFrame({"subject": ["on topic 1", "on topic 2"], "owner": "Ann"})
    assert list(recipe.label(new, progress=False).answer) == ["bee", "cat"]
    assert recipe.solver(new.iloc[1]).value == "cat"
    for search in (wb.tune, wb.search.reflect):
        with pytest.raises(wb.SetupError, match="has learned 90 of these 90 rows"):
            search(best.solver, table)


def half_blind(texts):
    """Topics 0 to 5 are told apart, and the rest look alike."""
    return np.eye(7)[[min(int(text.split()[-1]), 6) for text in texts]]


def writer():
    def reply(text, _):
        topic = int(text.rpartition("on topic ")[2].split()[0])
        return LABELS[topic % 4] if topic >= 6 else "I cannot say."

    return Scripted(reply, cache=False)


@pytest.mark.parametrize("chat_only", [False, True])
def test_a_blend_beats_both_its_parts_and_its_recipe_and_code_agree(chat_only, tmp_path, monkeypatch):
    monkeypatch.setattr(classifier, "MOST_WORDS", 1)  # or the topic's number would give it all away

    def score(text, label):
        topic = int(text.rpartition("on topic ")[2].split()[0])
        return -1.0 - 4 * (topic >= 6 and label.strip() != LABELS[topic % 4])

    model = writer() if chat_only else Scripted("", score, cache=False)
    best = tune(model, notes(), 500, embedder=half_blind)
    assert best.winner.endswith("blended with a classifier")
    assert best.test_run.score == 1
    assert max(best.runs[name].score for name in ("your prompt", "embeddings alone")) < 0.8
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), model, half_blind)
    monkeypatch.setattr(wb.LocalEmbedder, "_embed", lambda self, texts, role="query": half_blind(texts))
    exec(recipe.settings.code(), names := {"model": model, "train": recipe.pool})
    for solver in (recipe.solver, names["solver"]):
        assert [solver(f"new on topic {n}").value for n in range(12)] == [*LABELS] * 3


def test_tags_that_the_model_knows_are_blended_with_those_that_a_classifier_does(tmp_path):
    def reply(text, _):
        return json.dumps({"tags": ["odd"] if int(re.findall(r"note (\d+)", text)[-1]) // 12 % 2 else []})

    tags = [", ".join(["odd"] * (n // 12 % 2) + ["low"] * (n % 12 < 4)) for n in range(240)]
    best = tune(model := Scripted(reply, cache=False), notes(240).assign(target=tags), task="tags")
    assert (best.test_run.score, best.won) == (1, True)
    recipe = wb.load_recipe(best.save(tmp_path / "recipe.json"), model, by_topic)
    assert [recipe.solver(f"note {n} on topic {n % 12}").value for n in (493, 487)] == [["low", "odd"], []]


def test_the_threshold_of_a_rare_label_is_lowered():
    def score(text, label):  # fraud is never the likelier, but it is less unlikely where it is true
        number = int(text.rpartition("on topic ")[2].split()[0])
        return -1.0 if label == " ok" else -3.0 if number < 30 else -7.0

    table = notes(300, 300).assign(target=["fraud"] * 30 + ["ok"] * 270)
    best = tune(Scripted("", score, cache=False), table, embedder=False)
    assert (best.test_run.metric, best.test_run.score) == ("balanced_accuracy", 1)
    assert best.runs["your prompt"].score == 0.5


def test_fixed_keeps_to_prompts_that_can_be_exported():
    best = tune(copier(cache=False), notes(120), fixed=True)
    assert not any(settings.classifies or settings.per_item for settings in best.trials.settings)
    assert "def ask" in best.recipe.export().code


def test_an_edit_drops_the_blend_that_was_fitted_to_another_prompt():
    settings = Settings("label", wb.Prompt(PROMPT), LABELS, blend=Blend(1, 0, (0, 0, 0, 9)))
    assert settings.edit(shots=2).blend is None
    assert "fitted on top" in " ".join(Recipe.of(settings, Scripted(), notes(8)).export().left_out)


def test_the_cheapest_within_the_margin_is_offered_and_tested(tmp_path):
    small, large = (
        reader(lambda *_: 0.9, price=1e-6, cache=False),
        reader(lambda *_: 1, price=1e-4, cache=False),
    )
    best = tune([small, large], notes(), 900, embedder=False, margin=0.25)
    assert (best.recipe.model, best.cheapest.recipe.model) == (large, small)
    assert best.cheapest.name in best.runs
    assert best.cost.calls == len(small.asked) + len(large.asked) <= 900
    assert json.loads(best.cheapest.save(tmp_path / "r.json").read_bytes())["model"]["name"] == small.name
    assert tune([small, large], notes(), 900, embedder=False, margin=0).cheapest.recipe.model is large


def test_an_unknown_price_is_not_taken_for_free():
    small, large = (reader(lambda *_: 1, price=price, cache=False) for price in (1e-6, None))
    assert tune([small, large], notes(60), 300, embedder=False).cheapest.recipe.model is small


def test_the_third_format_opens():
    recipe = wb.load_recipe(Path(__file__).parent / "formats/recipe-3.json", copier(), by_topic)
    assert recipe.settings.blend == Blend(0.1, 2.0, (0.0, 0.1, 0.0, -0.1), words=True)
    assert recipe.solver("a new note on topic 3").value == "dog"
