"""A recipe: a solver's settings, model and examples, as one readable file."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, cast

import pandas as pd

from workbench import _html
from workbench._progress import Progress
from workbench._storage.files import writing
from workbench._storage.formats import Format, decoded
from workbench.answers import extract_number
from workbench.datasets.examples import examples_of
from workbench.datasets.provenance import under_own_name
from workbench.datasets.readers.layouts import chat_column
from workbench.datasets.tables import Source, read_named_table
from workbench.errors import SetupError
from workbench.evaluation import evaluate, spreadsheets
from workbench.items import cell_text, require_columns, rows_of, value_text, with_input
from workbench.models import LocalEmbedder
from workbench.models.base import Model
from workbench.models.embeddings import Embed
from workbench.search._splitting import columns_shown
from workbench.solvers import Answer
from workbench.tuning.adapters import input_column
from workbench.tuning.export import Export, export
from workbench.tuning.origins import Origin, arguments_for, origin_of, revive
from workbench.tuning.recognising import parts_of
from workbench.tuning.requests import AnyServer
from workbench.tuning.settings import Settings

RECIPE = Format("workbench recipe", 3, "a whole recipe", "Name a file that Recipe.save wrote.")
MAX_BYTES = 200_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """`pool` has only the rows and columns that the solver can show. `evidence` is its test's result."""

    settings: Settings
    pool: pd.DataFrame
    model_origin: Origin
    embedder_origin: Origin | None = None
    evidence: tuple[str, ...] = ()
    _model: Model | None = field(default=None)
    _embedder: Embed | None = field(default=None)

    @classmethod
    def of(cls, settings: Settings, model: Model, pool: pd.DataFrame, embedder: Embed | None = None) -> Self:
        """Examples that are the same for every item are picked now. Only a classifier keeps the rest."""
        pool = under_own_name(with_input(pool, "pool"), settings.prompt.names) if len(pool) else pool
        settings, kept = settings.settled(model, pool, embedder)
        needed = [
            "input",
            "target",
            *columns_shown(pool, settings.prompt),
            settings.method.working,
            settings.options,
        ]
        names = [name for name in dict.fromkeys(needed) if name in kept]
        cells = [[value_text(row[name]) for name in names] for row in rows_of(kept)]
        table = pd.DataFrame(cells, columns=names, dtype=object)
        uses = origin_of(embedder or LocalEmbedder()) if settings.embeds else None
        return cls(settings, table, model.origin(), uses, (), model, embedder)

    @cached_property
    def model(self) -> Model:
        return self._model or cast(Model, revive(self.model_origin, "model"))

    @cached_property
    def solver(self) -> Callable[..., Answer]:
        embedder = self._embedder or (self.embedder_origin and revive(self.embedder_origin, "embedder"))
        is_asked = not self.settings.blend or self.settings.blend.model
        return self.settings.build(
            self.model if is_asked else self._model or AnyServer(), self.pool, embedder or None
        )

    @property
    def usage(self) -> str:
        """A line of Python that labels a file with this recipe on any machine. It holds no key."""
        arguments = ", ".join(['"recipe.json"', *arguments_for(self.model_origin)])
        return f'wb.load_recipe({arguments}).label("new.xlsx")'

    def label(
        self,
        table: Source,
        input: str | None = None,
        *,
        to: str | Path | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        progress: bool | Progress = True,
    ) -> pd.DataFrame:
        """A table, a file or a list of texts, with an `answer` and a `status` for each row.

        `input` names the column to read. `to` is a new .csv or .xlsx file to write the result to as well.
        """
        text, name = read_named_table(table, sheet, encoding, blank_rows=True)
        given = table if isinstance(table, pd.DataFrame) else text
        if to is not None:
            spreadsheets.check_export(given, Path(to))
        ready = input is None and isinstance(table, pd.DataFrame) and "input" in table
        names = self.settings.prompt.names
        needs_no_input = input is None and "input" not in names and set(names) <= set(text)
        column: str | Literal[False] | None = (input_column(self.pool) or False) if needs_no_input else input
        examples = given if ready and not chat_column(text) else examples_of(text, name, column, False)
        made = self._labels(examples.drop(columns="target", errors="ignore"), progress)
        if to is not None:
            spreadsheets.export(given, made, Path(to))
        kept = given.rename(
            columns={column: spreadsheets.free_name(column, "data", {*given}) for column in made.columns}
        )
        return kept.assign(**{column: made[column].set_axis(given.index) for column in made.columns})

    def _labels(self, examples: pd.DataFrame, progress: bool | Progress) -> pd.DataFrame:
        """A row with nothing to show the model is `blank`, and costs no call."""
        shown = columns_shown(examples, self.settings.prompt) or ["input"]
        asked = [
            at for at, row in enumerate(rows_of(examples)) if any(cell_text(row[n]).strip() for n in shown)
        ]
        rows: list[tuple[Any, str, str]] = [(None, "blank", "")] * len(examples)
        results = evaluate(self.solver, examples.iloc[asked], progress=progress).results if asked else ()
        for at, result in zip(asked, results, strict=True):
            answer, status = result.answer or Answer(), result.status
            value = answer.value
            if self.settings.kind.numeric and not isinstance(value, int | float | None):
                value = extract_number(str(value))
            rows[at] = value, "unparsed" if status == "ok" and value is None else status, answer.error or ""
        made = pd.DataFrame(rows, columns=["answer", "status", "error"], dtype=object).astype({"status": str})
        return made if made["error"].any() else made.drop(columns="error")

    def export(self, model: Model | None = None) -> Export:
        """The prompt as chat messages and as code for the bare `openai` client, for its model or another."""
        model = model or self._model
        return export(self.settings, self.pool, model.origin() if model else self.model_origin, model)

    def to_bytes(self) -> bytes:
        """The file: JSON, with one line for each example."""
        stored = RECIPE.header | {
            "evidence": self.evidence,
            "model": self.model_origin,
            "embedder": self.embedder_origin,
            "settings": self.settings.to_json(),
        }
        head = json.dumps(stored, indent=1, ensure_ascii=False).removesuffix("\n}")
        rows = ",".join(f"\n  {json.dumps(row, ensure_ascii=False)}" for row in rows_of(self.pool))
        return f'{head},\n "examples": [{rows}\n ]\n}}\n'.encode(errors="backslashreplace")

    def save(self, path: str | Path) -> Path:
        """Write the file that `wb.load_recipe` reads."""
        with writing(Path(path), "recipe") as draft:
            draft.write_bytes(self.to_bytes())
        return Path(path)

    def __repr__(self) -> str:
        return f"Recipe({self.settings.name}; {self.model_origin['name']}; {len(self.pool):,} examples)"

    def _repr_html_(self) -> str:
        return _html.card(
            _html.headline(repr(self)[7:-1]),
            *map(_html.quiet, self.evidence),
            _html.block(self.settings.code(), "As code, where train is the recipe's .pool"),
        )


def load_recipe(
    path: str | Path,
    model: Model | None = None,
    embedder: Embed | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
) -> Recipe:
    """Read a saved recipe. It makes its own model and embedder when they are needed, unless you pass them.

    `base_url` and `api_key` are for its model, if that is on a server. The file holds no key.
    """
    path = Path(path).expanduser()
    if model is not None and (base_url or api_key):
        raise SetupError("A model= has its own address and key. Leave out base_url= and api_key=.")
    if model is not None and not isinstance(model, Model):
        raise SetupError(
            f"model={model!r:.60} is not a model. Pass wb.LocalModel(name) or wb.OpenAIModel(name)."
        )
    with RECIPE.reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the {MAX_BYTES // 10**6} MB that a recipe may be")
    with RECIPE.opened(path) as stored:
        rows = decoded(list[dict[str, Any]], stored["examples"])
        pool = pd.DataFrame(rows, dtype=object) if rows else pd.DataFrame(columns=["input", "target"])
        require_columns(pool, "examples", "input", "target")
        origin, embeds = _origin(stored["model"]), stored["embedder"] and _origin(stored["embedder"])
        settings = Settings.from_json(stored["settings"])
        evidence = decoded(tuple[str, ...], stored["evidence"])
    if base_url or api_key:
        model = revive(origin, "model", base_url, api_key)
    return Recipe(settings, pool, model.origin() if model else origin, embeds, evidence, model, embedder)


def save_recipe(solver: object, path: str | Path) -> Path:
    """Write a solver's prompt, settings, model and examples to a file that `load_recipe` reads."""
    return Recipe.of(*parts_of(solver)).save(path)


def _origin(stored: Any) -> Origin:
    return {**stored, "kind": decoded(str, stored["kind"]), "name": decoded(str, stored["name"])}
