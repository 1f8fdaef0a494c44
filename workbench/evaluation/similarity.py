"""A metric by meaning: how close an answer is to a reference answer."""

from dataclasses import dataclass

from workbench._arguments import check_embedder
from workbench.errors import SetupError
from workbench.items import Item, cell_text
from workbench.models.embeddings import Embed, LocalEmbedder, embed
from workbench.solvers import Answer

REFERENCE = "gold_reference"


@dataclass(frozen=True, eq=False)
class Similarity:
    embedder: Embed

    @property
    def __name__(self) -> str:
        """Runs are compared only if their metrics have one name, so two embedders never are."""
        names = (getattr(self.embedder, attribute, None) for attribute in ("name", "__name__"))
        return f"similarity by {next(filter(None, names), type(self.embedder).__name__)}"

    def __call__(self, answer: Answer, row: Item) -> float:
        if not (reference := cell_text(row.get(REFERENCE)).strip()):
            raise SetupError(
                f"Similarity needs a reference answer in each row, in a column {REFERENCE}. "
                "Add it with routing.with_references(examples, solver)."
            )
        if not (said := cell_text(answer.value).strip()):
            return 0.0
        ours, theirs = embed(self.embedder, [said, reference]).astype(float)
        return round(float(ours @ theirs), 6)  # so that every processor gives the same


def similarity(embedder: Embed | None = None) -> Similarity:
    """A metric: the cosine of an answer and its row's `gold_reference`, or 0 for an empty answer.

    It measures agreement, and not correctness. The embedder is all-MiniLM-L6-v2 unless another is given.
    """
    check_embedder(embedder)
    return Similarity(embedder or LocalEmbedder())
