"""Each method on a real small model."""

import pytest
import torch
from tiny import SMOL

import workbench as wb
from workbench import training
from workbench.training.core import network

RECORDS = [training.Record("Sky:", " zebra"), training.Record("Sea:", " walnut")]
SOFT = {"start": "Code words\n", "steps": 10}


@pytest.mark.parametrize(
    ("method", "options", "moved"),
    [
        (training.fine_tune, {"steps": 4}, "lora_"),
        pytest.param(training.prompt_tuning, SOFT, "prompt_encoder", marks=pytest.mark.full),
        pytest.param(training.prefix_tuning, SOFT, "prompt_encoder", marks=pytest.mark.full),
        pytest.param(training.p_tuning, SOFT, "prompt_encoder", marks=pytest.mark.full),
    ],
)
def test_loss_falls_only_the_adapter_moves_and_it_reloads(method, options, moved, tmp_path, monkeypatch):
    made, add = [], network.Network.add

    def spy(self, *kind, **settings):
        add(self, *kind, **settings)
        made.append(self.model)

    def weights():
        return {name: each.detach().clone() for name, each in made[0].named_parameters()}

    monkeypatch.setattr(network.Network, "add", spy)
    model, start = wb.LocalModel(SMOL, dtype="float32", cache=False), {}
    with training.watching(lambda state: state.losses or start.update(weights())):
        tuned = method(model, RECORDS, **options)
    assert tuned.training.losses[-1] < tuned.training.losses[0] - 1
    changed = {name for name, each in made.pop().named_parameters() if not torch.equal(each, start[name])}
    assert changed == {name for name in start if moved in name} != set()

    [score], [reply] = tuned.score("Sky:", [" zebra"]), tuned.generate("Sky:", 3)
    assert score.logprob > model.score("Sky:", [" zebra"])[0].logprob + 1
    again = training.load(tuned.save(tmp_path / "adapter"), wb.LocalModel(SMOL, dtype="float32", memory_gb=1))
    assert again.score("Sky:", [" zebra"])[0].logprob == pytest.approx(score.logprob, abs=1e-3)
    assert again.generate("Sky:", 3) == [reply] and again._engine is not tuned._engine
