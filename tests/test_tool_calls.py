"""Whichever way a model writes a call, the tool gets the arguments that were meant."""

import asyncio
from typing import Annotated, Literal

import pytest
from pydantic import Field
from scripted import Scripted

from workbench import agents, tools
from workbench.agents.actions import parse_action
from workbench.models.calls import Completion
from workbench.routing.picks import run_tools
from workbench.tools import tool


def price(item: str, count: int = 1, size: Literal["small", "large"] = "small"):
    """Give a price."""
    return item, count, size


def recipe(dish: str):
    """Give a recipe."""
    return f"Cook {dish}."


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("tea, 2", ("tea", 2, "small")),
        ("salt, fine, 3, large", ("salt, fine", 3, "large")),
        ('"tea", 2', ("tea", 2, "small")),
        ("green tea, count=2", ("green tea", 2, "small")),
        ("size=large, item=green tea", ("green tea", 1, "large")),
        ("{'item': 'tea', 'count': 2}", ("tea", 2, "small")),
        ('{item: "tea", "count": 2,}', ("tea", 2, "small")),
        ('```json\n{"item": "tea"}\n```', ("tea", 1, "small")),
        ("tea, hot", ("tea, hot", 1, "small")),
        ("diary for March 3, 2020", ("diary for March 3, 2020", 1, "small")),
    ],
)
def test_arguments_in_any_usual_form(text, meant):
    assert tool(price)(text) == str(meant)


@pytest.mark.parametrize("text", ["{'dish': 'dal'}", '{"dish": "dal"}', "dish='dal'"])
def test_a_tool_of_one_text_is_not_given_the_object_around_it(text):
    assert tool(recipe)(text) == "Cook dal."


def test_code_keeps_a_variable_with_the_parameters_name():
    assert tools.python("code=3\ncode + 1") == "4"


def test_a_routed_question_reaches_its_tool_whole():
    assert run_tools([tool(price)], "Is it tea, 2")[0].observation == str(("Is it tea, 2", 1, "small"))


def test_a_pydantic_field_gives_its_default_and_its_limits():
    def order(dish: Annotated[str, "name"] = Field(description="What"), count: int = Field(2, gt=0)):
        """Order."""
        return dish, count

    made = tool(order)
    assert made("rice, fried") == "('rice, fried', 2)"
    assert "dish is missing" in made("")
    assert "greater than 0" in made("dal, 0")
    assert made.usage.endswith("count: int = 2)")


def test_async_callables_and_generators_give_their_results():
    async def fetch(dish: str):
        """Fetch."""
        await asyncio.sleep(0)
        return dish.upper()

    class Kitchen:
        """Cook."""

        async def __call__(self, dish: str = Field("dal")):
            return await fetch(dish)

    def letters(word: str):
        """Spell."""
        yield from word

    async def in_a_kernel():
        return tool(fetch)("dal")

    assert asyncio.run(in_a_kernel()) == "DAL"
    assert tool(Kitchen(), name="cook")() == "DAL"
    assert tool(letters)("ab") == "['a', 'b']"


CALLS = [
    "recipe\nAction Input: dal",
    '`recipe`\n**Action Input:** {"dish": "dal"}\nObservation: Boil it.',
    'recipe({"dish": "dal"})',
    "Recipe(dish='dal') should do it",
    '```json\n{"name": "recipe", "arguments": {"dish": "dal"}}\n```',
]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("method", "start"), [(agents.react, " I cook.\nAction: "), (agents.act, " ")])
def test_an_agent_runs_actions_in_other_forms(method, start, call):
    answer = method(Scripted(start + call), agents.toolbox([recipe]), max_steps=1)("How is dal made?")
    assert answer.steps[0].observation == "Cook dal."


@pytest.mark.parametrize("cut", ["recipe\nAction Input: da", 'recipe("dal :)'])
def test_a_call_that_was_cut_short_is_not_run(cut):
    model = Scripted(Completion(f" I cook.\nAction: {cut}", "length"))
    assert agents.react(model, agents.toolbox([recipe]), max_steps=1)("How?").steps[0].status == "unparsed"


def test_an_answer_loses_the_quotes_of_its_call():
    assert parse_action('finish("Fine :)")') == ("finish", "Fine :)")
