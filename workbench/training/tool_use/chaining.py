"""Past Toolformer's first limit: one call's result as the next one's input. This is prompted, not trained."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from workbench.demos import Demos
from workbench.fields import literal
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.reasoning._cot import split_reply
from workbench.solvers.base import checked_prompt
from workbench.training.tool_use.inline import Tools, as_tools
from workbench.training.tool_use.live_calls import ToolUser, with_tools

PROMPT = Prompt(
    "Question: {input}\nAnswer: {rationale} The answer is {target}.",
    "Answer each question. Call a tool as [name(input) -> result], and use its result in the next call.",
)
CHAINS = [
    (
        {"calculator"},
        "A van carries 14 boxes of 25 tiles, and 38 tiles break. How many are whole?",
        "It carries [calculator(14 * 25) -> 350] 350 tiles. So [calculator(350 - 38) -> 312] 312 are whole.",
        "312",
    ),
    (
        {"calculator"},
        "Jo picks 47 plums and Al picks 61. They fill 9 jars equally. How many plums are in a jar?",
        "They pick [calculator(47 + 61) -> 108] 108 plums. So a jar has [calculator(108 / 9) -> 12] 12.",
        "12",
    ),
    (
        {"calendar", "calculator"},
        "How many years ago was 1990?",
        "This year is [calendar() -> Today is Friday, May 3, 2019.] 2019. "
        "So it was [calculator(2019 - 1990) -> 29] 29 years ago.",
        "29",
    ),
    (
        {"search"},
        "Where was the author of Emma born?",
        "Emma is by [search(Emma author) -> Emma: A novel by Jane Austen.] Jane Austen. She was born in "
        "[search(Jane Austen born) -> Jane Austen: She was born in Steventon.] Steventon.",
        "Steventon",
    ),
    (
        {"search", "calculator"},
        "How many years did the Eiffel Tower take to build?",
        "It was built [search(Eiffel Tower built) -> Eiffel Tower: It was built from 1887 to 1889.] "
        "from 1887 to 1889. That is [calculator(1889 - 1887) -> 2] 2 years.",
        "2",
    ),
    (
        {"translation", "question_answering"},
        "¿Cuál es la capital de Perú?",
        "It asks [translation(¿Cuál es la capital de Perú?) -> What is the capital of Peru?] for the capital "
        "of Peru. That is [question_answering(What is the capital of Peru?) -> Lima] Lima.",
        "Lima",
    ),
]


def chained(
    model: Model,
    tools: Tools,
    demos: Demos = None,
    *,
    prompt: Prompt | str = PROMPT,
    max_calls: int = 4,
    max_tokens: int = 64,
    parse: Callable[[str], Any] | None = None,
) -> ToolUser:
    """A solver that answers a question with up to `max_calls` calls, each of which sees the earlier results.

    The tools are listed after the instruction. Without `demos`, it shows the built-in chains that use only
    these tools, or else the calculator's. Any model that generates will do.
    """
    made, prompt = as_tools(tools), checked_prompt(model, prompt, demos)
    split_reply("", prompt.reply_template)
    if demos is None:
        names = {one.name for one in made}
        shown = [chain[1:] for chain in CHAINS if chain[0] <= names] or [chain[1:] for chain in CHAINS[:2]]
        demos = pd.DataFrame(shown, columns=["input", "rationale", "target"])
    listed = (literal(f"{one.name}({', '.join(one.parameters)}): {one.description}") for one in made)
    prompt = prompt.edit(instruction="\n".join([prompt.instruction, *listed]).strip())
    options: dict[str, Any] = {"max_calls": max_calls, "max_tokens": max_tokens, "top_k": None}
    stop = prompt.stops("raw")
    return with_tools(model, made, prompt, demos, stop=stop, parse=partial(stated, prompt, parse), **options)


def stated(prompt: Prompt, parse: Callable[[str], Any] | None, reply: str) -> Any:
    """The answer that a chain ends in, if it follows the prompt's template."""
    words = (split_reply(reply, prompt.reply_template)[1] or "").partition("\n")[0].strip(" :.")
    return (parse or str)(words) if words else None
