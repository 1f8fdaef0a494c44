"""The search: what it finds, what it spends, and what it claims."""

import itertools
import re
import threading

import pandas as pd
import pytest
from loopback import Loopback
from scripted import Scripted
from topics import LABELS, PROMPT, by_topic, copier, notes, reader, reckoner, sums

import workbench as wb
from workbench.models.costs import Cost
from workbench.search._halving import Halving
from workbench.search._splitting import split
from workbench.tuning import Allowance, final


def tune(model, examples=None, calls=300, **options):
    examples = notes() if examples is None else examples
    return wb.tune(model, examples, calls, **{"embedder": by_topic, "progress": False} | options)


def copy_the_last_example(text, _):
    return text.rpartition("[assistant]\n")[2].partition("\n")[0] if "[assistant]" in text else "ant"


def test_it_finds_retrieval_where_that_is_what_helps():
    model = Scripted(copy_the_last_example, cache=False)
    best = tune(model, calls=600, prompt=PROMPT, task="exact")
    assert best.settings.selector in ("nearest", "mmr")
    assert best.won
    assert best.test_run.score > 0.85 > 0.6 > best.runs["your prompt"].score
    assert best.cost.calls == len(model.asked) <= 600
    assert best.trials["items"].min() < best.trials["items"].max() / 2, "losers leave early"
    assert "beats your prompt" in best._repr_html_()
    assert best.solver("note 999 on topic 2").value == "cat"
    assert len(best.recipe.pool) == len(notes()), "after the test, examples come from all the rows"
    assert len(best.plot().data) == len(best.trials) + len(best.runs)


def test_it_finds_chains_and_writes_worked_examples_where_the_table_has_none():
    best = tune(reckoner(cache=False), sums(), 1000)
    assert best.settings.task == "number" and best.settings.reasoning == "chain" and best.settings.shots
    assert best.won and best.test_run.score > 0.75 and best.cost.calls <= 1000
    assert all(f"makes {row.target}." in row.rationale for row in best.recipe.pool.itertuples())
    assert set(best.recipe.pool.input) <= set(best.split.pool.input)


@pytest.mark.parametrize(
    ("cue", "options"),
    [
        ("Sort the notes.", {}),
        ("Mind the topic.", {"instructions": "Mind the topic."}),
        ("Input:", {}),
    ],
)
def test_it_finds_the_instruction_or_template_that_helps(cue, options):
    model = reader(lambda text, *_: 1 if cue in text else 0.3, cache=False)
    best = tune(model, notes(60), 1000, prompt=PROMPT, embedder=False, **options)
    assert cue in best.settings.prompt.instruction + best.settings.prompt.template and best.won


def test_it_finds_calibration_and_label_words():
    def leaning(text, label):
        return -1.0 + 5 * (label == " ant") + (text.endswith(f"{LABELS.index(label.strip())}\nLabel:"))

    calibrated = tune(Scripted(score=leaning), notes(90, 4), prompt=PROMPT, fixed=True)
    assert calibrated.winner.endswith("fitted calibration")
    assert calibrated.test_run.score == 1

    codes = notes(90, 4).assign(target=lambda table: table.target.map(lambda name: f"L{LABELS.index(name)}"))
    words = {f"L{at}": name for at, name in enumerate(LABELS)}
    best = tune(reader(lambda *_: 1, cache=False), codes, words=words, embedder=False)
    assert best.settings.words == LABELS and best.test_run.score == 1
    assert "The labels are: ant, bee" in best.settings.prompt.instruction


def test_two_changes_that_mend_different_errors_are_joined():
    def reply(text, _):
        n = int(re.findall(r"sum (\d+)", text)[-1])
        shots = text.count("[assistant]")
        helped = [shots >= 4, shots >= 8, "Mind it." in text][n % 3]
        return f"total {n}" if helped else "no"

    table = sums(240).assign(target=lambda table: table.input.str.replace("sum", "total"))
    best = tune(
        Scripted(reply, cache=False), table, 1200, instructions="Mind it.", embedder=False, prompt=PROMPT
    )
    assert best.winner == "8 random shots, instruction 1"
    assert best.test_run.score == 1


def claims(trials, skill, monkeypatch, folder):
    """Each search is another user's, so none is corrected for those before it."""
    results = []
    for salt in range(trials):
        monkeypatch.setenv("WORKBENCH_HOME", str(folder / str(salt)))
        results.append(tune(reader(skill, salt, cache=False), prompt=PROMPT, embedder=False, seed=salt))
    return sum(best.won for best in results), results


@pytest.mark.parametrize("trials", [20, pytest.param(200, marks=pytest.mark.full)])
def test_equally_good_candidates_seldom_give_a_claimed_win(trials, monkeypatch, tmp_path):
    wins, results = claims(trials, lambda *_: 0.6, monkeypatch, tmp_path)
    print(f"{wins} of {trials} searches claim a win")
    assert wins <= 0.05 * trials
    lucky = [best for best in results if best.outcome == "cannot tell"]
    assert len(lucky) > trials / 2, "the search itself is fooled, so it is the test that holds"
    assert all(
        "Nothing is shown to beat" in best.verdict and "test rows" in best.findings[1] for best in lucky
    )


def test_a_prompt_that_nothing_beats_is_kept():
    best = tune(
        reader(lambda text, shown, _: 0.2 if shown else 1, cache=False), prompt=PROMPT, embedder=False
    )
    assert (best.outcome, best.winner, best.won) == ("unchanged", "your prompt", False)
    assert best.verdict.startswith("Keep your prompt") and best.test_run.score == 1


def test_the_test_rows_are_met_last_and_never_shown_as_examples():
    model, table = copier(cache=False), notes(120)
    shouted = table.assign(input=table.input.str.upper())
    best = tune(model, pd.concat([table, shouted, table.head(1).assign(target="bee")]))
    parts = [set(part.input) for part in (best.split.pool, best.split.search, best.split.test)]
    assert sum(map(len, parts)) == 120 and set.union(*parts) == set(table.input)
    assert "repeats: 121" in " ".join(best.notes) and "disagree (the first is used): 1" in " ".join(
        best.notes
    )
    met = [sum(f"{text}\n" in str(prompt) for text in parts[2]) for prompt in model.asked]
    assert met == sorted(met)
    assert sum(met) == sum(len(run.calls) for run in best.runs.values())


def test_rows_that_differ_in_a_shown_column_are_not_repeats():
    table = pd.DataFrame({"input": "Is it so?", "context": list(map(str, range(60))), "target": "yes"})
    assert len(split(table, wb.Prompt("{context} {input}"), None, 0).test) == 20


@pytest.mark.parametrize("cap", [{"max_total_tokens": 12_000}, {"max_usd": 0.12}])
def test_a_cap_in_tokens_or_money_is_kept_with_the_test_inside_it(cap):
    with wb.budget() as bill:
        best = tune(copier(price=1e-5, cache=False), calls=None, **cap)
    assert 6_000 < bill.spent.tokens == best.cost.tokens <= 12_000 and best.test_run is not None


def test_stop_keeps_the_leader_and_running_again_repeats_the_search_from_the_cache():
    model, stop, boards = copier(), threading.Event(), []

    def watch(board):
        boards.append(board)
        if len(boards) == 3:
            stop.set()

    with wb.job(stop):
        early = tune(model, calls=200, on_board=watch)
    assert early.outcome == "untested" and early.test_run is None and "No verdict" in early._repr_html_()
    assert early.solver("note 1 on topic 1").value
    assert len(early.plot().data) == len(early.trials)
    model.asked.clear()
    whole = tune(model, calls=200)
    assert len(model.asked) == whole.cost.calls - early.cost.calls
    with wb.budget(calls=0):
        again = tune(model, calls=200)
    assert again.trials.equals(whole.trials) and again.table.equals(whole.table)


def test_a_server_that_cannot_score_sees_no_more_than_the_cap():
    with Loopback("ant") as server:
        best = tune(wb.OpenAIModel("m", server.url), calls=100, embedder=False)
        assert len(server.requests) <= 100
    assert best.test_run is not None and not any(trial.calibrate for trial in best.trials.settings)


def test_a_failed_call_is_never_taken_for_a_wrong_answer():
    table = notes(90)
    parts = split(table, wb.Prompt(PROMPT), 300, 0)

    def failing_on(text):
        def skill(prompt, *_):
            if prompt.endswith(f"{text}\nLabel:"):
                raise wb.ModelError("The server is down.")
            return 0.3 + 0.7 * (prompt.count("Label:") > 1)

        return reader(skill, cache=False)

    assert tune(failing_on(parts.test.input.iloc[0]), table, prompt=PROMPT).outcome == "withheld"
    for position in (0, 5):
        best = tune(failing_on(parts.search.input.iloc[position]), table, prompt=PROMPT)
        assert best.outcome == "better"
        assert best.trials.score.iloc[0] == 1
        assert "because a call failed: 1. The server is down." in " ".join(best.notes)


def test_an_outage_ends_the_search_untested():
    calls = itertools.count()

    def skill(*_):
        if next(calls) > 150:
            raise wb.ModelError("The server is down.")
        return 0.5

    with pytest.warns(UserWarning, match="server is down"):
        assert tune(reader(skill, cache=False), notes(90), prompt=PROMPT).outcome == "untested"


def test_a_metric_that_always_raises_ends_the_search_with_its_cause():
    with pytest.raises(wb.SetupError, match="ZeroDivisionError"):
        tune(copier(cache=False), metric=lambda answer, row: 1 / 0)


def test_an_item_too_long_for_the_model_counts_as_wrong():
    table = notes(60).assign(input=lambda t: t.input.where(t.index % 5 > 0, "word " * 400 + t.input))
    best = tune(reader(lambda *_: 1, context=300, cache=False), table, embedder=False)
    assert 0 < best.test_run.score < 1 and "does not fit" in " ".join(best.notes)


def test_without_an_embedder_it_goes_on_and_says_so(monkeypatch):
    def missing(self, texts):
        raise wb.SetupError("This needs torch.")

    monkeypatch.setattr(wb.LocalEmbedder, "_embed", missing)
    best = tune(copier(cache=False), calls=100, embedder=None)
    assert "This needs torch." in " ".join(best.notes) and final.EMBEDDINGS not in best.runs


def test_free_text_is_scored_by_its_own_metric():
    table = sums(60).assign(target=lambda t: "the total here is " + t.target + " in all")
    best = tune(Scripted(lambda text, _: "in all" if "total" in text else "no", cache=False), table)
    assert best.test_run.metric == "f1" and best.settings.shots and best.won
    assert best.plot().layout.yaxis.title.text == "Score"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"examples": notes(20)}, "Only 20 different rows.*About 210 would show"),
        ({"examples": notes().drop(columns="target")}, "No column 'target' has anything"),
        ({"calls": 50}, "Allow 100 or more"),
        ({"max_usd": -1}, "max_usd=-1"),
        ({"max_usd": 1, "calls": None}, "price is unknown"),
        ({"task": "poem"}, "Choose from label, number"),
        ({"task": "number"}, "holds no number"),
        ({"prompt": "{inptu}\n{target}"}, "uses {inptu}"),
        ({"instructions": "Mind {this}."}, "uses {this}"),
        ({"labels": ["ant", "bee"]}, "'cat' is not among the labels"),
        ({"words": {"eel": "fish"}}, "'eel' is not a label"),
        ({"teacher": "large"}, "teacher='large'"),
        ({"instructions": [None]}, "a list of texts"),
        ({"margin": -1}, "margin=-1"),
        ({"embedder": "small"}, "not an embedder"),
    ],
)
def test_bad_input_is_refused_before_any_call(options, message):
    model = copier(price=None)
    with pytest.raises(wb.SetupError, match=message):
        tune(model, **options)
    assert not model.asked


def race_of(judge, calls):
    allowance = Allowance(calls, None, None)

    def paid(candidate, row):
        with lock:
            allowance.meter.cost += Cost(1)
        return judge(candidate, row)

    lock, rows = threading.Lock(), [{"n": 7 * n} for n in range(500)]
    race = Halving(
        *(rows, paid, 4, lambda: None),
        allowance=allowance,
        price=lambda _: 1 / calls,
        merit=lambda candidate, depth: (race.mean(candidate, depth),),
    )
    return race


def test_halving_gives_each_round_an_equal_part_and_the_better_half_goes_on():
    race = race_of(lambda candidate, row: float(row["n"] % 10 < int(candidate)), 400)
    race.halve(["0", "3", "7", "8"], 1)
    assert race.leader == "8"
    assert [race.seen(candidate) for candidate in "0378"] == [49, 49, 149, 149]
    assert race.allowance.meter.cost.calls <= 400


def test_a_holder_with_a_bad_start_still_meets_the_last_challenger():
    race = race_of(lambda name, row: float(row["n"] > 200 if name == "holder" else row["n"] % 2), 400)
    race.halve(["a", "b", "c", "d"], 1, holder="holder")
    assert race.leader == "holder"
