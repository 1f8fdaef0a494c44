"""The public benchmarks: where each file is pinned, and how its records become examples."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from workbench.datasets.readers.cells import as_typed

Examples = Iterator[dict[str, str]]
File = tuple[str, str]
"""A file's name and its sha256."""
TREC_LABELS = {
    "ABBR": "abbreviation",
    "ENTY": "entity",
    "DESC": "description",
    "HUM": "person",
    "LOC": "location",
    "NUM": "number",
}
SNIPS = "sonos/nlu-benchmark/b86ac7f1577868c42158d0dec77db50956046696/2017-06-custom-intent-engines"
FEVER_LABELS = {"SUPPORTS": "true", "REFUTES": "false"}
FEVER_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-COLON-": ":"}


@dataclass(frozen=True)
class Benchmark:
    folder: str  # on GitHub: owner/repository/commit/path
    parse: Callable[[str], Examples]
    splits: dict[str, File | list[File]]
    documents: Callable[[str], Examples] | None = None  # reads the evidence in the test split's file
    kept_as: str = ""  # the name of the local copy, where that of its one file says nothing

    def files(self, split: str) -> list[File]:
        return files if isinstance(files := self.splits[split], list) else [files]


def _lines(text: str) -> list[str]:
    return text.strip().split("\n")  # splitlines would also cut at the separators inside some records


def _sst2(text: str) -> Examples:
    for line in _lines(text):
        label, sentence = line.split(" ", 1)
        yield {"input": sentence.strip(), "target": ("negative", "positive")[int(label)]}


def _trec(text: str) -> Examples:
    for line in _lines(text):
        label, question = line.split(" ", 1)
        coarse, fine = label.split(":")
        yield {"input": question.strip(), "target": TREC_LABELS[coarse], "gold_fine": fine}


def _banking77(text: str) -> Examples:
    for row in csv.DictReader(io.StringIO(text, newline="")):
        yield {"input": row["text"].strip(), "target": row["category"]}


def _gsm8k(text: str) -> Examples:
    for record in map(json.loads, _lines(text)):
        working, answer = record["answer"].rsplit("####", 1)
        yield {
            "input": record["question"].strip(),
            "target": answer.strip().replace(",", ""),
            "rationale": re.sub(r"<<[^<>]*>>", "", working).strip(),
        }


def _gsm_hard(text: str) -> Examples:
    for record in map(json.loads, _lines(text)):
        yield {"input": record["input"].strip(), "target": as_typed(record["target"])}


def _multiarith(text: str) -> Examples:
    for record in json.loads(text):
        yield {
            "input": record["sQuestion"].strip(),
            "target": as_typed(record["lSolutions"][0]),
            "gold_equation": record["lEquations"][0],
        }


def _svamp(text: str) -> Examples:
    for record in json.loads(text):
        yield {
            "input": f"{record['Body'].strip()} {record['Question'].strip()}",
            "target": as_typed(record["Answer"]),
            "gold_equation": record["Equation"],
        }


def _fever(text: str) -> Examples:
    for record in map(json.loads, _lines(text)):
        pages = dict.fromkeys(page for proof in record["evidence"] for _, _, page, _ in proof if page)
        yield {
            "input": record["claim"].strip(),
            "target": record["label"].lower(),
            "gold_sources": as_typed([as_typed(_with_brackets(page).replace("_", " ")) for page in pages]),
        }


def _fever_symmetric(text: str) -> Examples:
    for record in map(json.loads, _lines(text)):
        yield {
            "input": _with_brackets(record["claim"]),
            "target": FEVER_LABELS[record["label"]],
            "context": _with_brackets(record["evidence"]),
        }


def _snips(text: str) -> Examples:
    [queries] = json.loads(text).values()
    for pieces in (query["data"] for query in queries):
        record = {piece["entity"]: piece["text"].strip() for piece in pieces if "entity" in piece}
        yield {
            "input": "".join(piece["text"] for piece in pieces).strip(),
            "target": json.dumps(record, ensure_ascii=False),
        }


def _nlupp(text: str) -> Examples:
    for record in json.loads(text):
        yield {"input": record["text"].strip(), "target": json.dumps(record.get("intents", []))}


def _llmbar(text: str) -> Examples:
    for record in json.loads(text):
        outputs = {name: record[name].strip() for name in ("output_1", "output_2")}
        yield {"input": record["input"].strip(), "target": f"output_{record['label']}", **outputs}


def _with_brackets(text: str) -> str:
    return re.sub("|".join(FEVER_BRACKETS), lambda code: FEVER_BRACKETS[code[0]], text).strip()


BENCHMARKS = {
    "sst2": Benchmark(
        "tonyzhaozh/few-shot-learning/e04d8643be91c2cce63f33e07760ff75d5aa3ad0/data/sst2",
        _sst2,
        {
            "train": (
                "stsa.binary.train",
                "71c04bcc41291fa47454dd670df701b14ee9249156babeaac404cfe2c8d74338",
            ),
            "dev": ("stsa.binary.dev", "02fedc82855dbdcabe82c65ed1af6c6570788eaac51073cdb35ee8c7784426d1"),
            "test": ("stsa.binary.test", "6a80dc9b9a0db2d3b37f2f809304febad31c90ab67a5b4157b7d9f881c53ef5b"),
        },
    ),
    "trec": Benchmark(
        "tonyzhaozh/few-shot-learning/e04d8643be91c2cce63f33e07760ff75d5aa3ad0/data/trec",
        _trec,
        {
            "train": ("train.txt", "202e3e1ad6143ed4f147f199324277e25b2573a78c08c3af1ff840b49c0779de"),
            "test": ("test.txt", "69b2d406aa15b3b514b6bf9b3bf1fa2c3515ce7ae744651173f8e57347bfb2a9"),
        },
    ),
    "banking77": Benchmark(
        "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data",
        _banking77,
        {
            "train": ("train.csv", "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b"),
            "test": ("test.csv", "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d"),
        },
    ),
    "gsm8k": Benchmark(
        "openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data",
        _gsm8k,
        {
            "train": ("train.jsonl", "17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465"),
            "test": ("test.jsonl", "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14"),
        },
    ),
    "gsm_hard": Benchmark(
        "reasoning-machines/pal/f81ca2a9777f002f98a6b4d0f10b61bd5c8feb02/datasets",
        _gsm_hard,
        {
            "test": ("gsmhardv2.jsonl", "2032b0188a49ac0ec38cbe1e695e7d62d6dddc44bbb64f920728aca710e9ddef"),
        },
    ),
    "multiarith": Benchmark(
        "kojima-takeshi188/zero_shot_cot/5ef330fcdeec0cd26aee27943504f91f8ec1c33c/dataset/MultiArith",
        _multiarith,
        {
            "test": ("MultiArith.json", "dc9db1b6cc68b1ecc2dec830d15aaf8c9a0932aa31d5ffce88ef3628179d36f4"),
        },
    ),
    "svamp": Benchmark(
        "arkilpatel/SVAMP/689d7ccac74b9983a2ac7cc3b264f441b99e7c53",
        _svamp,
        {
            "test": ("SVAMP.json", "5be77703a6d891ae476d7c082787ad361392aa02453b132516cdd5f4e7934e3e"),
        },
    ),
    "fever": Benchmark(
        "ysymyth/ReAct/6bdb3a1fd38b8188fc7ba4102969fe483df8fdc9/data",
        _fever,
        {
            "test": ("paper_dev.jsonl", "41158707810008747946bf23471e82df53e77a513524b9e3ec1c2e674ef5ef8c"),
        },
    ),
    "fever_symmetric": Benchmark(
        "TalSchuster/FeverSymmetric/fa25d17e73ea0694edc78133ec654b9f32f6db73/symmetric_v0.2",
        _fever_symmetric,
        {
            "dev": (
                "fever_symmetric_dev.jsonl",
                "1d43d016da9264de2139cd10edd459ffbeac84f1fd85d60b70ab6ef63d283f81",
            ),
            "test": (
                "fever_symmetric_test.jsonl",
                "b2ff560615bd3337c858bc5b09256d04f39aaa034aaae2351bb2d6345c110f83",
            ),
        },
    ),
    "snips/weather": Benchmark(
        f"{SNIPS}/GetWeather",
        _snips,
        {
            "train": (
                "train_GetWeather.json",
                "2b15bd68a5af583dd65b5e20871b9462b8c7ef458016e8115a428c6f7c2b4b97",
            ),
            "test": (
                "validate_GetWeather.json",
                "60c095e193655d6ca92be220fed3926ca25e18cd70c85664145efe25d80993af",
            ),
        },
    ),
    "snips/restaurant": Benchmark(
        f"{SNIPS}/BookRestaurant",
        _snips,
        {
            "train": (
                "train_BookRestaurant.json",
                "b07de5634d4ecba87428bfbbeec6b14359ba727c92ccb3522238aa5fc6a2ba1a",
            ),
            "test": (
                "validate_BookRestaurant.json",
                "4f7258ccc768b777b2eb8916532db9aa50dbd058ddf1ffb0dc59218963e7442a",
            ),
        },
    ),
    "nlupp/banking": Benchmark(
        "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/nlupp/data",
        _nlupp,
        {
            "train": [
                ("banking/fold0.json", "bc9544ba197f5f073d07beab056466997ad986077d1ee46b434a251568034d0c"),
                ("banking/fold1.json", "ebe7cb30185e0884c9f6a20c8650636bb7ed0419d1a1a5608d63eb323f5df2ec"),
                ("banking/fold2.json", "9ce7cc6605cfa7dcb07be2b5f6ecb6cc075db5f344c998963a7a0be34727db99"),
                ("banking/fold3.json", "caff1b2b46503f85ae0ea2add66498857b341c87e87fa3dfbd3e8f12ee092fcd"),
            ],
            "test": [
                ("banking/fold4.json", "2c5121f7bcdca72c5a790b6a5ab1de6e0d89f5e9c6038bfa36507942f91aae5e"),
                ("banking/fold5.json", "fbc4252be25dfe5fd81b246eb51bcd9fccf509e43d29968832b99dcd0595449e"),
            ],
        },
    ),
    "llmbar": Benchmark(
        "princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992/Dataset/LLMBar/Natural",
        _llmbar,
        {"test": ("dataset.json", "f7127b7aa78104cb8e03a2b1b3ac0077e95b125714dd441a8ee63666145a3375")},
        kept_as="natural.json",
    ),
}
