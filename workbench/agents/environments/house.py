"""A household text game after ALFWorld (Shridhar et al. 2021): find a thing, treat it and put it away."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import pandas as pd

from workbench._arguments import check_count
from workbench.agents.environments.base import Outcome
from workbench.agents.environments.games import Game, World, played
from workbench.items import Item
from workbench.prompts import Prompt

KINDS = ("put", "clean", "heat", "cool", "use")
TREATMENTS = {"clean": ("sink", "clean"), "heat": ("stove", "hot"), "cool": ("fridge", "cold")}
"""For each verb, where it is done and what it makes a thing."""
STORES = ("table", "counter", "shelf", "cupboard", "drawer", "desk")
PLACES = (*STORES, "sink", "stove", "fridge")
DOORS = ("cupboard", "drawer", "fridge")


@dataclass(frozen=True)
class Sort:
    """Things that are kept in the same places. Only demonstrations ask for those `held_out`."""

    things: tuple[str, ...]
    held_out: tuple[str, ...]
    homes: tuple[str, ...]


FOOD = Sort(("potato", "tomato", "pie", "carrot"), ("pear", "bun"), ("counter", "table", "cupboard"))
DISHES = Sort(("mug", "plate", "bowl", "pan"), ("jug", "cup"), ("shelf", "cupboard", "counter"))
ODDS = Sort(("book", "key", "watch", "pen"), ("coin", "map"), ("shelf", "drawer", "table"))
SORTS = {"put": (FOOD, DISHES, ODDS), "clean": (DISHES,), "heat": (FOOD,), "cool": (FOOD,), "use": (ODDS,)}

ACTIONS = {
    "go[place]": "walks to a place.",
    "open[place]": "opens the place where you are.",
    "take[thing]": "picks up a thing that you see.",
    "put[thing]": "puts it down where you are.",
    "clean[thing]": "works at the sink.",
    "heat[thing]": "works at the stove.",
    "cool[thing]": "works at the fridge.",
    "use[lamp]": "works at the desk, and lights what you hold.",
}
PROMPT = Prompt("Task: {input}\n{target}", "Do each task in the house. You can hold one thing.")


def _at(place: str) -> str:
    return f"{'in' if place in (*DOORS, 'sink') else 'on'} the {place}"


class House(World):
    def build(self, seed: int, dice: Random) -> str:
        self.kind = KINDS[seed % len(KINDS)]
        self.sort = dice.choice(SORTS[self.kind])
        self.thing = dice.choice(self.sort.held_out if seed < 0 else self.sort.things)
        self.where = {
            thing: dice.choice(s.homes) for s in (FOOD, DISHES, ODDS) for thing in dice.sample(s.things, 2)
        }
        self.where[self.thing] = dice.choice(self.sort.homes)
        self.goal = dice.choice([place for place in STORES if place != self.where[self.thing]])
        self.here, self.held, self.closed = "", "", set(DOORS)
        self.states: set[tuple[str, str]] = set()
        self.wanted = TREATMENTS[self.kind][1] if self.kind in TREATMENTS else ""
        if self.kind == "use":
            goal = f"Look at a {self.thing} under the lamp."
        else:
            goal = f"Put a {f'{self.wanted} {self.thing}'.strip()} {_at(self.goal)}."
        return f"{goal} Places: {', '.join(dice.sample(PLACES, len(PLACES)))}."

    def step(self, verb: str, argument: str) -> Outcome:
        name = argument.lower().removeprefix("to ").removeprefix("the ").removeprefix("a ")
        if obstacle := self._obstacle(verb, name):
            return Outcome(obstacle, error=True)
        said, won = self._do(verb, name), False
        if self.kind == "use":
            won = verb == "use" and self.held == self.thing
        elif self.where.get(self.thing) == self.goal:
            won = not self.wanted or (self.thing, self.wanted) in self.states
        return Outcome(f"{said} The task is done.", 1.0) if won else Outcome(said)

    def options(self) -> list[str]:
        names = (*PLACES, *self._seen(), self.held, "lamp")
        verbs = (form.partition("[")[0] for form in ACTIONS)
        return [f"{verb}[{name}]" for verb in verbs for name in names if not self._obstacle(verb, name)]

    def _seen(self) -> list[str]:
        here = sorted(thing for thing, place in self.where.items() if place == self.here)
        return [] if self.here in self.closed else here

    def _obstacle(self, verb: str, name: str) -> str:
        """Why the action cannot be done, or nothing."""
        place = {"open": name, "use": "desk"}.get(verb) or TREATMENTS.get(verb, (self.here,))[0]
        needs_thing = verb == "put" or verb in TREATMENTS
        obstacles = [
            (verb in ("go", "open") and name not in PLACES, f"There is no place called {name}."),
            (verb == "go" and name == self.here, "You are there already."),
            (verb == "use" and name != "lamp", "You can use only the lamp."),
            (needs_thing and (not name or name != self.held), f"You hold {self._holding()}."),
            (place != self.here, f"Go to the {place} first."),
            (verb == "open" and name not in self.closed, f"The {name} is not closed."),
            (verb in ("take", "put") and self.here in self.closed, f"The {self.here} is closed."),
            (verb == "take" and bool(self.held), f"You hold {self._holding()} already."),
            (verb == "take" and name not in self._seen(), f"You see no {name} here."),
        ]
        return next((reason for holds, reason in obstacles if holds), "")

    def _holding(self) -> str:
        return f"the {self.held}" if self.held else "nothing"

    def _do(self, verb: str, name: str) -> str:
        if verb in ("go", "open"):
            self.here = name
            if verb == "open":
                self.closed.remove(name)
            if name in self.closed:
                return f"The {name} is closed."
            seen = [*self._seen(), "lamp"] if name == "desk" else self._seen()
            return f"{_at(name).capitalize()} you see: {', '.join(seen) or 'nothing'}."
        if verb == "take":
            self.held = name
            del self.where[name]
            return f"You take the {name}."
        if verb == "put":
            self.held, self.where[name] = "", self.here
            return f"You put the {name} {_at(self.here)}."
        if verb == "use":
            return f"The lamp lights {self._holding()}."
        state = TREATMENTS[verb][1]
        if verb != "clean":
            self.states -= {(name, "hot"), (name, "cold")}
        self.states.add((name, state))
        return f"The {name} is {state} now."

    def solve(self) -> Iterator[tuple[str, str]]:
        def visit(thought: str, place: str) -> Iterator[tuple[str, str]]:
            if place != self.here:
                yield thought, f"go[{place}]"
            if place in self.closed:
                yield thought, f"open[{place}]"

        thing, homes = self.thing, self.sort.homes
        thought = f"I need a {thing}. I will try the {homes[0]}, the {homes[1]} and the {homes[2]}."
        for place in homes:
            yield from visit(thought, place)
            if thing in self._seen():
                break
        yield thought, f"take[{thing}]"
        if self.kind == "use":
            yield from visit(thought := f"I have the {thing}. Now I use the lamp at the desk.", "desk")
            yield thought, "use[lamp]"
            return
        if self.kind in TREATMENTS:
            place = TREATMENTS[self.kind][0]
            yield (thought := f"I have the {thing}. Now I {self.kind} it at the {place}."), f"go[{place}]"
            yield thought, f"{self.kind}[{thing}]"
        yield from visit(thought := f"Now I put the {thing} {_at(self.goal)}.", self.goal)
        yield thought, f"put[{thing}]"


@dataclass(frozen=True, eq=False)
class OfItsKind:
    """A selector of the demonstrations whose goal is of the same kind as the item's."""

    table: pd.DataFrame

    def __call__(self, item: Item) -> pd.DataFrame:
        return self.table[(self.table["seed"] - int(item["seed"])) % len(KINDS) == 0]


def household(shots: int = 2) -> Game:
    """The household game, with `shots` demonstrations for each of its five kinds of goal."""
    check_count("shots", shots)
    game = Game(House, ACTIONS, PROMPT, max_steps=20, thoughts="sparse")
    return game.edit(demos=OfItsKind(played(game, range(-shots * len(KINDS), 0))))
