"""Instruction induction (Honovich et al. 2022): where each task's files are pinned, and how to read them."""

import json

from workbench import paths
from workbench.datasets.benchmarks import downloads
from workbench.datasets.benchmarks.published import Examples

FOLDER = "orhonovich/instruction-induction/f7304ae0a35239c9819a08f93fd58426f6b4e4c1/data"
SPLITS = {"train": "induce", "test": "execute"}
# The sha256 of each part of a task.
TASKS = {
    "induction/antonyms": {
        "induce": "974a2f48169543fdf730924bde18e1b38c14816499629aba38bc4955351f1dd9",
        "execute": "7e5916421217ee9cc3464bbd5cb98f90dcf3c41b57291e615a5742409a07bfdf",
        "annotations": "bf473bb0bb35ac7aae2e4713ad67d972c9d2df2e8f093df9d431bb1d52e7f617",
    },
    "induction/singular_to_plural": {
        "induce": "3ab766b159f7196b8a3360899333687554895614ab4bb8e85259d94f8a9068e2",
        "execute": "4233be2e5c3b420a908d7d010907e9c855ebabaa77a5d8138a8534462241e496",
        "annotations": "38430581a5ad532c058d8856f379802237b443d3820145e0316aefe6228ba059",
    },
    "induction/sentiment": {
        "induce": "199af5a33cb67446bbd60d166d78063d14797fdeb9b03dfbae2e63542ce322b0",
        "execute": "9d08dbdc71b13583ae473a1ed9828ea7a552cf0b4e9ba2dfc1bd1db409c71c5e",
        "annotations": "bee0459ec85c82e9b98ab39d47670c32b8cdb1331fee35bbb8bed38d46b95d1c",
    },
    "induction/larger_animal": {
        "induce": "9c327fe1cac4dbe00ddbeb467a033f7243196faad592d387e25f051da3bfd40e",
        "execute": "7b71725a79ca651ae76e5de00d93dd056e03b01a1cb630353579004a7cec9afe",
        "annotations": "e6467a91092f019915c663f412fe7aadece2256a2f799929dc44bfb84ae83a51",
    },
    "induction/first_word_letter": {
        "induce": "d092fd9bade25e3267010bc1296ba06262d902fa3ea8265b55de27225e7f15d1",
        "execute": "78b9505522fd8377cb47981bc9a4b726bcc4bf3d90c5b37503bb3fe6b701bcee",
        "annotations": "b54778b9f1ad2c477bf7ebcdbb6334e50f0cfcb257e6d67428915b5bbb50e56e",
    },
    "induction/negation": {
        "induce": "db42c594f4ba4a9875aab1503838b953eb1df871f78a597d16ae28da9b664105",
        "execute": "842098b79fe8d1b0762f930dedd4ad86bac44f4c37f069ce4a9edbffbb9f3c86",
        "annotations": "ce9502d48b7ea152c6c19ee9b61459d4b14aec6ad69c5aa9f3f0ad7b9af76b6a",
    },
    "induction/sum": {
        "induce": "d871e44a6020f99d87a88304f5d5d4ede938efa83f79f863cf060b1a4d0363de",
        "execute": "500afe55ceddc43d535971dbbc76b3215642d5c6a57e8c2bd20409cbe186f38a",
        "annotations": "9f0694f0314806eee5404dc3ab43ab154442399d97cf6a62f6589ad9ed8eb40a",
    },
}


def task_examples(name: str, split: str) -> Examples:
    # A record's other fields stay out: some, such as larger_animal's "large", give the answer away.
    for record in json.loads(_read(name, SPLITS[split]))["examples"].values():
        yield {"input": record["input"].strip(), "target": record["output"].strip()}


def load_instructions(name: str) -> list[str]:
    """The reference instructions that people wrote for an `induction/...` task. They download once."""
    if name not in TASKS:
        raise ValueError(f"No reference instructions for {name!r}. Pass one of: {', '.join(TASKS)}.")
    return [text.strip() for text in json.loads(_read(name, "annotations"))["annotations"]]


def _read(name: str, part: str) -> bytes:
    file = f"{part}/{name.removeprefix('induction/')}.json"
    folder = FOLDER if part == "annotations" else f"{FOLDER}/raw"
    path = paths.benchmarks() / "instruction_induction" / file
    return downloads.fetch(f"{downloads.HOST}/{folder}/{file}", TASKS[name][part], path)
