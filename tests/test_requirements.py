"""The versions that the package asks for, beside those that it is tested on."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LINES = PROJECT["dependencies"] + [
    line for extra in PROJECT["optional-dependencies"].values() for line in extra
]
ASKED = {one.name: one.specifier for one in map(Requirement, LINES)}


def test_every_tested_version_is_allowed():
    text = (ROOT / "environment.yml").read_text().replace("pytorch=", "torch==")
    pins = re.findall(r"- ([\w-]+)==(\S+)", text)
    assert [name for name, version in pins if name in ASKED and version not in ASKED[name]] == []


@pytest.mark.parametrize(("name", "old"), [("ipywidgets", "7.8"), ("torch", "2.6"), ("pydantic", "1.10")])
def test_a_version_without_a_feature_that_we_use_is_refused(name, old):
    assert old not in ASKED[name]
