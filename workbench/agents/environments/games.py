"""What the games share: a world from a seed, a table of their tasks, and demonstrations by a scripted player.

Tasks have seeds from 0 up. Demonstrations have negative seeds, whose goals are about other things.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from random import Random

import pandas as pd

from workbench._arguments import check_count
from workbench.agents.environments.base import Environment, Task
from workbench.agents.episode import Play, demonstrate
from workbench.errors import SetupError
from workbench.items import Item, cell_text
from workbench.solvers.base import Answer


class World(Environment):
    """Its episodes end in a reward, from 0 to 1."""

    def reset(self, item: Item) -> str:
        try:
            seed = int(item["seed"])
        except (KeyError, TypeError, ValueError):
            raise SetupError("A game's item needs its seed. Take a row of the game's .examples().") from None
        opening = self.build(seed, Random(f"{type(self).__name__} {seed}"))
        if cell_text(item.get("input", opening)) != opening:
            raise SetupError(f"This item's input is not the goal of seed {seed}. Take a row of .examples().")
        return opening

    @abstractmethod
    def build(self, seed: int, dice: Random) -> str:
        """Lay out the world, and return the goal."""

    @abstractmethod
    def solve(self) -> Iterator[tuple[str, str]]:
        """The thoughts and actions of a player who sees only what is shown. Do each before the next."""


@dataclass(frozen=True, eq=False, repr=False)
class Game(Task):
    environment: Callable[[], World]

    def examples(self, n: int = 20, seed: int = 0) -> pd.DataFrame:
        """`n` tasks, from the worlds `seed`, `seed` + 1 and so on. Their `target` is the full reward."""
        check_count("n", n)
        check_count("seed", seed, least=0)
        seeds = range(seed, seed + n)
        goals = [self.environment().reset({"seed": each}) for each in seeds]
        return pd.DataFrame({"input": goals, "target": "1", "seed": list(map(str, seeds))})


def solution(game: Game, seed: int) -> Play:
    world, play = game.environment(), []
    world.reset({"seed": seed})
    for thought, action in world.solve():
        verb, _, argument = action.removesuffix("]").partition("[")
        world.step(verb, argument)
        play.append((thought, action))
    return play


def played(game: Game, seeds: Iterable[int]) -> pd.DataFrame:
    return demonstrate(game, [({"seed": seed}, solution(game, seed)) for seed in seeds])


def reward(answer: Answer, row: Item) -> float:
    """A metric for the games: the reward that the episode ended in."""
    if not isinstance(answer.value, float):
        raise SetupError(f"{answer.value!r:.60} is no reward. This metric is for an agent in a game.")
    return answer.value
