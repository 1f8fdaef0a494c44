"""`OpenAIModel` against a real Ollama server, holding SmolLM2-135M-Instruct with a context of 512 tokens."""

import shutil
import threading

import pandas as pd
import pytest
from ollama_server import ollama_server

import workbench as wb

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not shutil.which("ollama"), reason="ollama is not on PATH; conda-forge has it"),
]

FRANCE = "What is the capital of France?"
SEA = "The sea is wide and blue. "


@pytest.fixture(scope="module")
def server():
    with ollama_server(environment={"OLLAMA_CONTEXT_LENGTH": 512}) as (url, name):
        yield {"base_url": url, "name": name}


@pytest.fixture
def model(server):
    return wb.OpenAIModel(**server, cache=False)


def test_a_reply_its_stream_and_its_stop_string_agree(model):
    [reply] = model.generate(FRANCE, max_tokens=12)
    assert "Paris" in reply.text and reply.finish_reason == "length"
    pieces = list(model.stream(FRANCE, max_tokens=12))
    assert len(pieces) > 5 and "".join(pieces) == reply.text
    assert [(call.completion_tokens, call.usd, call.notes) for call in model.history(2)] == [
        (12, None, ())
    ] * 2
    [cut] = model.generate(FRANCE, max_tokens=12, stop=" Paris")
    assert (cut.text, cut.finish_reason) == (reply.text.partition(" Paris")[0], "stop")


def test_samples_differ_and_their_seed_repeats_them(model):
    samples = model.generate("Write a line about the sea.", 8, temperature=1, n=3)
    assert len(set(samples)) == 3
    assert model.generate("Write a line about the sea.", 8, temperature=1, n=3) == samples


def test_a_prefill_is_continued(model):
    asked = {"role": "user", "content": "What is the capital of Italy?"}
    [reply] = model.generate([asked, {"role": "assistant", "content": "The capital of Italy is"}], 12)
    assert reply.text.startswith(" Rome")


def test_classifying_reads_top_logprobs_and_a_rerun_is_free(server):
    model, train = wb.OpenAIModel(**server), wb.load_dataset("reviews", "train")
    prompt = wb.Prompt("Review: {input}\nSentiment: {target}", "Is the review positive or negative?")
    solver = wb.classify(model, prompt, train.target.unique(), wb.selection.at_random(train, 4))
    test = wb.load_dataset("reviews").head(12)
    run = wb.evaluate(solver, test)
    assert not model.can("score") and set(run.table.status) == {"ok"}
    assert all(answer.method == "top_logprobs" and len(answer.probs) == 2 for answer in run.answers)
    with wb.budget(calls=0):
        assert wb.evaluate(solver, test).score == run.score


def test_stop_ends_a_stream_and_frees_the_server(model):
    stop = threading.Event()
    with pytest.raises(wb.Stopped), wb.job(stop, on_text=lambda _: stop.set()):
        model.generate("Tell a long story.", max_tokens=400)
    assert "Paris" in model.generate(FRANCE, max_tokens=12)[0].text


def conversation(rounds):
    turns = [{"role": "user", "content": SEA * 8}, {"role": "assistant", "content": "Yes."}]
    return [*turns * rounds, {"role": "user", "content": FRANCE}]


@pytest.mark.parametrize("prompt", [SEA * 150, SEA * 80, conversation(8), conversation(9)])
def test_a_prompt_that_ollama_cuts_is_an_error(model, prompt):
    with pytest.raises(wb.PromptTooLong, match=r"512 tokens.*OLLAMA_CONTEXT_LENGTH"):
        model.generate(prompt, max_tokens=2)


def test_a_prompt_that_just_fits_is_answered_and_names_the_weights(model):
    model.generate(conversation(6), max_tokens=2)
    assert model.history()[0].version.startswith(f"{model.name}@")


def test_with_its_context_given_whole_demonstrations_are_dropped_instead(server):
    demos = pd.DataFrame({"input": [f"{i}. {SEA * 5}" for i in range(30)], "target": "Yes."})
    made = wb.answer(wb.OpenAIModel(**server, context=400), "{input}", demos, max_tokens=4)(SEA)
    assert [note.split()[0] for note in made.notes] == ["Dropped"] and made.calls[0].prompt_tokens < 500


def test_a_wrong_model_or_path_names_the_next_step(server):
    with pytest.raises(wb.SetupError, match=r"no model 'absent'.*ollama pull"):
        wb.OpenAIModel("absent", server["base_url"]).generate(FRANCE)
    with pytest.raises(wb.SetupError, match="ends in /v1"):
        wb.OpenAIModel(server["name"], server["base_url"].removesuffix("/v1")).generate(FRANCE)
