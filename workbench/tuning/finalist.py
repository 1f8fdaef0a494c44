"""A candidate of a finished search, ready to use or to save."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from workbench.errors import SetupError
from workbench.models.embeddings import Embed
from workbench.solvers import Answer
from workbench.tuning.contest import Contest, Standing
from workbench.tuning.recipe import Recipe

NO_RECIPE = (
    "A recipe cannot hold this solver, which has tools or other parts of its own. "
    "Use .solver, or give your solver the prompt in .settings.prompt."
)


@dataclass(frozen=True, eq=False, repr=False)
class Finalist:
    """Its `solver` and its `recipe` learn from all the rows, those of the test too."""

    name: str
    _made: Recipe | Callable[..., Answer]

    @classmethod
    def of(
        cls, contest: Contest, standing: Standing, more: pd.DataFrame | None, embedder: Embed | None
    ) -> Self:
        if contest.space.start.solver:
            solver = contest.solver(standing)
            return cls(standing.name, solver)
        settings, pool = contest.parts(standing, more)
        return cls(standing.name, Recipe.of(settings, standing.candidate.model, pool, embedder))

    @property
    def has_recipe(self) -> bool:
        return isinstance(self._made, Recipe)

    @property
    def recipe(self) -> Recipe:
        if not isinstance(self._made, Recipe):
            raise SetupError(NO_RECIPE)
        return self._made

    @property
    def solver(self) -> Callable[..., Answer]:
        return self._made.solver if isinstance(self._made, Recipe) else self._made

    def save(self, path: str | Path) -> Path:
        """Write its recipe, for `wb.load_recipe`."""
        return self.recipe.save(path)

    def with_evidence(self, evidence: tuple[str, ...]) -> Self:
        """With these sentences in its recipe, so that they travel with the file."""
        return replace(self, _made=replace(self.recipe, evidence=evidence)) if self.has_recipe else self

    def __repr__(self) -> str:
        return f"Finalist({self.name})"
