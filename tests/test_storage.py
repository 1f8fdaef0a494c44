"""What every stored file shares: its header, its errors, its decoding and its lock."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench import widgets
from workbench._storage.arrays import save_arrays
from workbench._storage.formats import Format, decoded
from workbench.training.core.progress import Training
from workbench.widgets.store.label_file import LabelFile

NOTE = Format("workbench note", 2, "a note", "Write it again.")
FORMATS = Path(__file__).parent / "formats"


def opened(path):
    with NOTE.opened(path) as stored:
        return decoded(Training, stored["training"])


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        (None, "Cannot read"),
        ([], "is not a note"),
        ({"kind": "workbench run", "format": 3}, "its kind is 'workbench run'"),
        (NOTE.header, "it lacks 'training'"),
        (NOTE.header | {"training": {"method": "LoRA", "losses": [1, "x"]}}, "losses.1: Input should be"),
        (NOTE.header | {"training": {"method": "LoRA", "loses": []}}, "loses: Unexpected"),
    ],
)
def test_an_error_gives_the_file_the_fault_and_the_next_step(tmp_path, stored, said):
    if stored is not None:
        (tmp_path / "a.json").write_text(json.dumps(stored))
    with pytest.raises(wb.SetupError, match=rf"(?=.*a\.json)(?=.*{said}).*Write it again\.$"):
        opened(tmp_path / "a.json")


def test_a_newer_file_is_not_called_damaged(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(NOTE.header | {"format": 3}))
    with pytest.raises(wb.SetupError, match=r"a\.json was saved by a newer workbench \(format 3\)"):
        opened(tmp_path / "a.json")


def test_an_array_that_is_missing_is_the_files_fault(tmp_path):
    path = save_arrays(tmp_path / "p.npz", "selection policy", {"steps": 1}, {"first": np.zeros(1)})
    with pytest.raises(wb.SetupError, match=r"p\.npz is damaged.*it lacks 'second'"):
        wb.selection.load_policy(path)


def test_half_of_a_character_survives_decoding(tmp_path):
    folder = shutil.copytree(next(FORMATS.glob("playground-3/0*")), tmp_path / "0001")
    stored = json.loads((folder / "version.json").read_bytes())
    stored["troubles"]["cause"] = stored["settings"]["prompt"]["instruction"] = "cut \ud83d"
    (folder / "version.json").write_text(json.dumps(stored))
    version = widgets.load_version(folder)
    assert [version.troubles.cause, version.settings.prompt.instruction] == ["cut \ud83d"] * 2


def test_labels_keep_half_of_a_character_and_fields_that_are_not_ours(tmp_path):
    LabelFile(tmp_path / "a.json").update("cut \ud83d", target="yes", checked_by="a colleague")
    assert LabelFile(tmp_path / "a.json").read()["cut \ud83d"]["checked_by"] == "a colleague"


def test_writers_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: LabelFile(tmp_path / "a.json").update(str(n), target="yes"), range(12)))
    assert len(LabelFile(tmp_path / "a.json").read()) == 12
