"""A shop in the manner of WebShop (Yao et al. 2022): search, open a product, set its options and buy it.

As there, the reward is the share of the wishes that the purchase meets, and 0 for another kind of product.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from workbench._arguments import check_count
from workbench.agents.environments.base import Outcome
from workbench.agents.environments.games import Game, World, played
from workbench.prompts import Prompt

GOODS = {
    "jacket": ("waterproof", "padded", "hooded"),
    "shirt": ("cotton", "linen", "striped"),
    "backpack": ("waterproof", "leather", "foldable"),
    "blanket": ("wool", "cotton", "heated"),
    "hat": ("wool", "straw", "foldable"),
}
HELD_OUT = {"scarf": ("silk", "knitted", "fringed"), "belt": ("canvas", "woven", "suede")}
OPTIONS = {"colour": ("red", "blue", "green", "black", "white"), "size": ("small", "medium", "large")}
MAKES, LISTED = 3, 4
"""How many products share a name, and how many a search lists."""

ACTIONS = {
    "search[words]": "lists products.",
    "click[button]": "presses a button in brackets: a product, a colour, a size, back or buy.",
}
PROMPT = Prompt("Task: {input}\n{target}", "Buy what each task asks for in the shop.")


@dataclass(frozen=True)
class Product:
    code: str
    feature: str
    kind: str
    price: int
    options: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.feature} {self.kind}, ${self.price}"


class Shop(World):
    def build(self, seed: int, dice: Random) -> str:
        goods = HELD_OUT if seed < 0 else GOODS
        names = [(feature, kind) for kind, features in goods.items() for feature in features] * MAKES
        dice.shuffle(names)
        self.products = [
            Product(
                f"p{number}",
                *name,
                dice.randrange(11, 90, 2),
                (*dice.sample(OPTIONS["colour"], 3), *dice.sample(OPTIONS["size"], 2)),
            )
            for number, name in enumerate(names, 1)
        ]
        model = dice.choice(self.products)
        colour, size = dice.choice(model.options[:3]), dice.choice(model.options[3:])
        self.wish = replace(model, price=model.price // 10 * 10 + 10, options=(colour, size))
        self.results: list[Product] = []
        self.page: Product | None = None
        self.chosen: dict[str, str] = {}
        return f"Buy a {model.feature} {model.kind} in {colour}, size {size}, for under ${self.wish.price}."

    def step(self, verb: str, argument: str) -> Outcome:
        if verb == "search":
            return self._search(argument)
        if (button := argument.lower().removesuffix(" now")) not in (buttons := self._buttons()):
            advice = f"The buttons are: {', '.join(buttons)}." if buttons else "Search first."
            return Outcome(f"There is no button {argument}. {advice}", error=True)
        if self.page is None:
            self.page, self.chosen = next(p for p in self.results if p.code == button), {}
            offers = (
                f"{name.capitalize()}: {' '.join(f'[{v}]' for v in values if v in self.page.options)}."
                for name, values in OPTIONS.items()
            )
            return Outcome(f"{self.page}. {' '.join(offers)} [back] [buy]")
        if button == "back":
            return self._list()
        if button == "buy":
            return Outcome(
                f"You bought: {', '.join([str(self.page), *self.chosen.values()])}.", self._reward()
            )
        name = next(name for name, values in OPTIONS.items() if button in values)
        self.chosen[name] = button
        return Outcome(f"The {name} is {button}.")

    def options(self) -> list[str]:
        clicks = [f"click[{button}]" for button in self._buttons() if button not in self.chosen.values()]
        return [*clicks, "search["] if self.page is None else clicks

    def _buttons(self) -> list[str]:
        return (
            [*self.page.options, "back", "buy"] if self.page else [product.code for product in self.results]
        )

    def _search(self, query: str) -> Outcome:
        words = {
            form for word in re.findall(r"\w+", query.lower()) for form in (word, word.removesuffix("s"))
        }

        def match(product: Product) -> int:
            return 2 * (product.kind in words) + (product.feature in words)

        self.results = sorted(filter(match, self.products), key=match, reverse=True)[:LISTED]
        return self._list()

    def _list(self) -> Outcome:
        self.page, self.chosen = None, {}
        return Outcome(" ".join(f"[{p.code}] {p}." for p in self.results) or "No product matches.")

    def _reward(self) -> float:
        if self.page is None or self.page.kind != self.wish.kind:
            return 0.0
        met = [self.page.feature == self.wish.feature, self.page.price < self.wish.price]
        met += [option in self.chosen.values() for option in self.wish.options]
        return sum(met) / len(met)

    def solve(self) -> Iterator[tuple[str, str]]:
        wish, (colour, size) = self.wish, self.wish.options
        yield f"I need a {wish.feature} {wish.kind}.", f"search[{wish.feature} {wish.kind}]"
        alike = [p for p in self.results if (p.feature, p.kind) == (wish.feature, wish.kind)]
        product, *others = (p for p in alike if p.price < wish.price)
        yield f"{product.code} is {wish.feature} and under ${wish.price}.", f"click[{product.code}]"
        while lacking := [option for option in wish.options if option not in product.options]:
            product, *others = others
            for button in ("back", product.code):
                yield f"It has no {lacking[0]}. I go back and try {product.code}.", f"click[{button}]"
        for button in (colour, size, "buy"):
            yield f"It has {colour} and {size}. I click both and buy.", f"click[{button}]"


def shop(shots: int = 2) -> Game:
    """The shopping game, with `shots` demonstrations."""
    check_count("shots", shots)
    game = Game(Shop, ACTIONS, PROMPT, max_steps=15, thoughts="sparse")
    return game.edit(demos=played(game, range(-shots, 0)))
