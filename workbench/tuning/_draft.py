"""From nothing but texts and a goal: labels, a prompt, and the rows most worth labelling."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench import _html, selection
from workbench._arguments import check, check_count
from workbench.datasets import read_examples
from workbench.datasets.tables import Source
from workbench.errors import ModelError, SetupError
from workbench.fields import fill, literal
from workbench.items import cell_text
from workbench.models.base import Model
from workbench.models.embeddings import Embed
from workbench.prompts import Prompt, fitted
from workbench.selection._pool import distinct
from workbench.solvers.base import checked_prompt
from workbench.solvers.labels import described
from workbench.tuning.tasks import LABEL

REQUEST = (
    "Here are some texts.\n\n{texts}\n\nThe goal: {goal}\n\n"
    "Propose from 2 to {most} labels that serve this goal, so that each text has exactly one. "
    "Give each a name of one or two words, and a description of one short sentence. Reply in JSON."
)
LEAST_TEXTS, MOST_TEXTS, MOST_LABELS = 10, 20_000, 50
SHOWN, LONGEST, LABEL_TOKENS = 40, 300, 60
"""The texts that the model reads, the characters of each, and its room for a label."""


@dataclass(frozen=True, eq=False, repr=False)
class Draft:
    """`labels` maps each name to its description, and `prompt` lists them.

    `to_label` are the rows most worth labelling, with an empty `target` to fill in, the best first.
    """

    labels: dict[str, str]
    prompt: Prompt
    to_label: pd.DataFrame

    def __repr__(self) -> str:
        return f"Draft({', '.join(self.labels)}; {len(self.to_label):,} rows to label)"

    def _repr_html_(self) -> str:
        return _html.card(
            _html.table(["Label", "Description"], self.labels.items()),
            _html.quiet(
                "A model proposed these, so correct them. Then fill in the targets of the "
                f"{len(self.to_label):,} rows of .to_label, and pass those to wb.tune."
            ),
            _html.folded("The prompt", _html.block(self.prompt.text.strip())),
        )


def _schema(most: int) -> dict[str, Any]:
    def record(**fields: object) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }

    label = record(name={"type": "string"}, description={"type": "string"})
    return record(labels={"type": "array", "items": label, "minItems": 2, "maxItems": most})


def draft(
    model: Model,
    texts: Source,
    goal: str,
    *,
    most_labels: int = 8,
    to_label: int = 100,
    embedder: Embed | None = None,
    request: str = REQUEST,
    seed: int = 0,
) -> Draft:
    """Turn unlabelled `texts` and a `goal` into labels with descriptions, a prompt, and rows to label.

    `texts` is a list, a table or a file. In one call, `model` reads a text from each of 40 clusters, and
    proposes up to `most_labels`. Vote-k picks the `to_label` rows that best cover the rest.
    Of a table with over 20,000 different texts, a sample is used.
    """
    checked_prompt(model, Prompt(), None)
    check(
        "goal",
        goal,
        isinstance(goal, str) and bool(goal.strip()),
        "a sentence, such as 'Sort these by topic'",
    )
    check_count("most_labels", most_labels, least=2, most=MOST_LABELS)
    check_count("to_label", to_label)
    is_ready = isinstance(texts, pd.DataFrame) and "input" in texts
    table = texts if isinstance(texts, pd.DataFrame) and is_ready else read_examples(texts, target=False)
    table = distinct(table, 0)
    if len(table) < LEAST_TEXTS:
        raise SetupError(
            f"Only {len(table)} different texts were given, and a draft needs {LEAST_TEXTS}. Add more."
        )
    table = table.sample(MOST_TEXTS, random_state=seed) if len(table) > MOST_TEXTS else table
    inputs = table[["input"]]
    varied = selection.clusters(inputs, min(SHOWN, len(table)), seed, embedder=embedder)("")

    def asking(rows: Any) -> Any:
        lines = "\n".join(f"- {' '.join(cell_text(row['input']).split()):.{LONGEST}}" for row in rows)
        asked = fill(request, {"texts": lines, "goal": goal.strip(), "most": most_labels})
        return [{"role": "user", "content": asked}] if model.can("chat") else asked

    room = LABEL_TOKENS * most_labels
    text = fitted(model, asking, [{"input": each} for each in varied["input"]], room).text
    [reply] = model.generate(text, room, schema=_schema(most_labels))
    labels = _labels_in(reply.json()["labels"]) if reply.finish_reason == "stop" else {}
    if len(labels) < 2:
        raise ModelError(
            f"{model.name} proposed fewer than two usable labels. Make the goal plainer, or use a larger one."
        )
    picks = selection.vote_k(table, to_label, embedder=embedder, progress=False)
    prompt = described(Prompt(LABEL.template, literal(goal.strip())), labels)
    return Draft(labels, prompt, picks if "target" in picks else picks.assign(target=""))


def _labels_in(proposed: list[dict[str, str]]) -> dict[str, str]:
    """Without blanks or repeats. Commas part labels where they are typed, so a name has none.

    >>> _labels_in([{"name": name, "description": "A\\nparcel"} for name in (" Late, lost ", "late lost")])
    {'Late lost': 'A parcel'}
    """
    labels: dict[str, str] = {}
    for each in proposed:
        name = " ".join(each["name"].replace(",", " ").split())
        if any(map(str.isalnum, name)) and name.casefold() not in map(str.casefold, labels):
            labels[name] = " ".join(each["description"].split())
    return labels
