"""EPR (Rubin et al. 2022): a retriever trained on which examples helped the language model.

The paper fine-tunes two BERT encoders. Here each encoder is a linear map over frozen embeddings, which
trains in seconds on a laptop, and on a hosted embedder too. Candidates whose targets match equally well, as
all of one label do, are ranked by their inputs.
"""

import random
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench._arguments import check_count
from workbench._progress import Progress, each
from workbench._storage.arrays import opened_arrays, save_arrays
from workbench._storage.formats import decoded
from workbench.errors import SetupError
from workbench.items import Item, cell_text, require_columns, rows_of
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.embeddings import Embed, LocalEmbedder, Vectors, embed
from workbench.models.local.files import importing
from workbench.prompts import Prompt
from workbench.selection._knn import Nearest
from workbench.selection._pool import Pool
from workbench.selection._random import shuffled
from workbench.solvers.base import checked_prompt

if TYPE_CHECKING:
    from torch import Tensor

SHARPNESS = 3.0
"""Both maps start as this times the identity: cosines alone are too close together for a softmax."""


def _bm25(texts: "pd.Series[Any]", queries: list[int]) -> list[Any]:
    """For each query, which is a position in `texts`, every text's score."""
    import bm25s

    words = [re.findall(r"\w+", cell_text(text).casefold()) or [""] for text in texts]
    index = bm25s.BM25()
    index.index(words, show_progress=False)
    return [index.get_scores(words[query]).round(4) for query in queries]


def score_candidates(
    pool: pd.DataFrame,
    model: Model,
    prompt: Prompt | str,
    *,
    pairs: int = 200,
    candidates: int = 50,
    seed: int = 0,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """For `pairs` rows, the `logprob` of the target after each of `candidates` found by BM25, one call each.

    `pair` and `candidate` are positions in `pool`.
    """
    template = checked_prompt(model, prompt, None)
    require_columns(pool, "pool of examples", "input", "target")
    check_count("pairs", pairs)
    check_count("candidates", candidates, least=2)
    model.require("score")
    checked, rows = Pool(pool), rows_of(pool)
    usable = [position for position in checked.usable if cell_text(rows[position]["target"]).strip()]
    if len(usable) < 3:
        raise SetupError(f"EPR needs 3 or more different labelled examples, and the pool has {len(usable)}.")
    chosen = [usable[at] for at in shuffled(len(usable), seed)[:pairs]]
    tries = []
    for pair, by_target, by_input in zip(
        chosen, _bm25(pool["target"], chosen), _bm25(pool["input"], chosen), strict=True
    ):
        ranked = np.array(usable)[np.lexsort((-by_input[usable], -by_target[usable]))]
        tries += [(pair, other) for other in checked.positions(candidates, ranked.tolist(), rows[pair])]
    tries.sort(
        key=lambda both: both[::-1]
    )  # a candidate is the start of its prompts, and so is computed once

    def logprob(both: tuple[int, int]) -> float:
        row, candidate = rows[both[0]], rows[both[1]]
        [score] = model.score(template.render(row, [candidate], "raw"), [template.gap + template.reply(row)])
        return score.logprob

    table = pd.DataFrame(tries, columns=["pair", "candidate"]).assign(logprob=each(logprob, tries, progress))
    return table.sort_values(["pair", "logprob"], ascending=[True, False], kind="stable", ignore_index=True)


def contrastive_loss(similarities: "Tensor") -> "Tensor":
    """Row i holds item i's similarity to the batch's positives, and then to its hard negatives.

    >>> import torch
    >>> [round(contrastive_loss(torch.tensor([row])).item(), 4) for row in ([2.0, 0, 1, 0], [1.0, 1, 1, 1])]
    [0.4938, 1.3863]
    """
    return -similarities.log_softmax(dim=1).diagonal().mean()


@dataclass(frozen=True, eq=False, repr=False)
class Encoders:
    """EPR's maps for `inputs` and for whole `examples`, over the named embedder. `losses` is by epoch."""

    inputs: Vectors
    examples: Vectors
    embedder: str
    losses: tuple[float, ...]

    def __repr__(self) -> str:
        return f"Encoders(over {self.embedder}, loss {self.losses[0]:.2f} → {self.losses[-1]:.2f})"

    def save(self, path: str | Path) -> Path:
        """Write a file that `load_epr` reads."""
        about = {"embedder": self.embedder, "losses": self.losses}
        return save_arrays(path, "EPR retriever", about, {"inputs": self.inputs, "examples": self.examples})


def load_epr(path: str | Path) -> Encoders:
    """Read the encoders that `Encoders.save` wrote."""
    with opened_arrays(path, "EPR retriever") as (about, arrays):
        losses = decoded(tuple[float, ...], about["losses"])
        return Encoders(arrays["inputs"], arrays["examples"], decoded(str, about["embedder"]), losses)


def _name(embedder: Embed | None) -> str:
    chosen = embedder or LocalEmbedder()
    return str(getattr(chosen, "name", getattr(chosen, "__name__", type(chosen).__name__)))


def _whole(pool: pd.DataFrame) -> list[str]:
    require_columns(pool, "pool of examples", "input", "target")
    return [f"{cell_text(row['input'])}\n{cell_text(row['target'])}" for row in rows_of(pool)]


def train_epr(
    pool: pd.DataFrame,
    scores: pd.DataFrame,
    *,
    top: int = 5,
    epochs: int = 30,
    batch: int = 32,
    learning_rate: float = 3e-3,
    seed: int = 0,
    embedder: Embed | None = None,
) -> Encoders:
    """Train on `score_candidates`: a pair's `top` best are its positives, and as many worst its negatives."""
    with importing():
        import torch

    for name, value in {"top": top, "epochs": epochs, "batch": batch}.items():
        check_count(name, value)
    require_columns(scores, "scores", "pair", "candidate", "logprob")
    if scores.empty or scores[["pair", "candidate"]].to_numpy().max() >= len(pool):
        raise SetupError("These scores are not of this pool. Make them with score_candidates(pool, …).")
    ranked = (
        scores.sort_values("logprob", ascending=False, kind="stable").groupby("pair")["candidate"].agg(list)
    )
    inputs = torch.tensor(embed(embedder, pool["input"].iloc[ranked.index])).double()
    examples = torch.tensor(embed(embedder, _whole(pool))).double()
    maps = [(SHARPNESS * torch.eye(inputs.shape[1]).double()).requires_grad_() for _ in range(2)]
    optimiser, dice, losses = torch.optim.Adam(maps, learning_rate), random.Random(seed), []

    def draw(best_first: list[int]) -> int:
        return best_first[int(dice.random() * min(top, len(best_first) // 2))]

    for _ in range(epochs):
        order, total = sorted(range(len(ranked)), key=lambda _: dice.random()), 0.0
        for at in range(0, len(order), batch):
            scope.current().check()
            lists = ranked.iloc[rows := order[at : at + batch]]
            shown = [draw(found) for found in lists] + [draw(found[::-1]) for found in lists]
            loss = contrastive_loss((inputs[rows] @ maps[0]) @ (examples[shown] @ maps[1]).T)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item() * len(rows)
        losses.append(total / len(order))
    for_inputs, for_examples = (weights.detach().float().numpy() for weights in maps)
    return Encoders(for_inputs, for_examples, _name(embedder), tuple(losses))


@dataclass(frozen=True, eq=False)
class Retrieved(Nearest):
    encoders: Encoders

    @cached_property
    def _vectors(self) -> Vectors:
        return _mapped(embed(self.embedder, _whole(self.pool.table)), self.encoders.examples)

    def query(self, item: "str | Item") -> Vectors:
        return _mapped(super().query(item), self.encoders.inputs)


def _mapped(vectors: Vectors, weights: Vectors) -> Vectors:
    return np.asarray(vectors.astype(float) @ weights, np.float32)


def epr(pool: pd.DataFrame, encoders: Encoders, k: int = 4, *, embedder: Embed | None = None) -> Retrieved:
    """For each item, the `k` examples that the trained `encoders` match to it. The best is shown last."""
    require_columns(pool, "pool of examples", "input", "target")
    if not isinstance(encoders, Encoders):
        raise SetupError("epr needs trained encoders. Make them with train_epr, or read them with load_epr.")
    if encoders.embedder != _name(embedder):
        raise SetupError(f"These encoders were trained over {encoders.embedder}. Pass that as embedder=.")
    return Retrieved(Pool(pool), k, embedder, encoders)
