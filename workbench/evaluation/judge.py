"""A model as the judge of free text."""

import hashlib
import math
from dataclasses import dataclass, replace

from workbench._arguments import check_count
from workbench.conversations import HISTORY, earlier
from workbench.errors import ModelError, SetupError
from workbench.evaluation.metrics import Reasoned
from workbench.items import Item, Row, as_item, cell_text, input_of, value_text
from workbench.models import Model, scope
from workbench.models.calls import Text
from workbench.prompts import Prompt
from workbench.solvers import Answer, classify
from workbench.solvers.turns import stops_for

RUBRIC = "A good answer is correct, and does what the request asks."
INSTRUCTION = "Judge an answer by this rubric, and reply with yes or no.\n\nRubric: "
QUESTION = "Answer to judge: {answer}\nDoes the answer meet the rubric, yes or no?\nVerdict: {target}"
WHY = "In one sentence: where does the answer fall short of the rubric?"
VERDICT_TOKENS, REASON_TOKENS = 512, 48


@dataclass(frozen=True, eq=False)
class Judge:
    model: Model
    rubric: str
    max_tokens: int = VERDICT_TOKENS
    passages: bool = False
    explain: bool = True

    @property
    def __name__(self) -> str:
        """Runs are compared only if their metrics have one name, so two judges or rubrics never are."""
        stamp = hashlib.sha256(self.rubric.encode(errors="replace")).hexdigest()[:6]
        return f"judged by {self.model.name}, rubric {stamp}" + ", with passages" * self.passages

    def __call__(self, answer: Answer, row: Item) -> float:
        verdict = self.verdict(answer, row)
        return Reasoned(
            verdict.value == "yes" if verdict.status == "ok" else math.nan, verdict.rationale or ""
        )

    def check_columns(self, row: Item) -> None:
        """Refuse a rubric that names no column, before any answer is paid for."""
        prompt, fields = case(self.rubric, "", {**row, "passages": ""}, self.passages)
        prompt.render(fields)

    def verdict(self, answer: Answer | str, row: "str | Item") -> Answer:
        """The judge's own answer, `yes` or `no`, with its `rationale`, and its exact prompt and reply."""
        prompt, fields = case(self.rubric, answer, row, self.passages)
        solver = classify(self.model, prompt, ("yes", "no"), max_tokens=self.max_tokens)
        with scope.changed(sample=None, on_text=None):
            verdict = solver(fields)
            reason = written_reason(verdict)
            if self.explain and verdict.value == "no" and not reason:
                reason = self._why_not(prompt.render(fields, form=prompt.form(self.model)))
        return replace(verdict, rationale=reason or None)

    def _why_not(self, asked: Text) -> str:
        """The verdict stands, whatever becomes of this call."""
        if isinstance(asked, str):
            question: Text = f"{asked} no\nReason:"
        else:
            question = [*asked, {"role": "assistant", "content": "no"}, {"role": "user", "content": WHY}]
        try:
            [reply] = self.model.generate(
                question, REASON_TOKENS, stop=stops_for(self.model, question, ["\n"])
            )
        except ModelError:
            return ""
        return reply.text.strip() + "…" * (reply.finish_reason == "length")


def written_reason(verdict: Answer) -> str:
    """What a judge wrote, if that is more than a label."""
    said = next((call.completion.text.strip() for call in verdict.calls if call.completion), "")
    return said if len(said.split()) > 3 else ""


def context_lines(fields: Item) -> list[str]:
    """The lines of a judge's prompt that show what came before the request."""
    talk = [f"Conversation so far:\n{{{HISTORY}}}"] * bool(earlier(fields))
    return ["Context: {context}"] * bool(cell_text(fields.get("context"))) + talk


def case(rubric: str, answer: Answer | str, row: "str | Item", passages: bool = False) -> tuple[Prompt, Row]:
    """The judge's prompt for one answer, and the fields to fill it with."""
    fields = as_item(row)
    given = () if isinstance(row, str) else (row.get("gold_reference"), row.get("target"))
    reference = next(filter(None, (cell_text(cell).strip() for cell in given)), "")
    lines = [*context_lines(fields), *["Passages:\n{passages}"] * passages]
    lines += ["Request: {input}", *["Reference answer: {reference}"] * bool(reference), QUESTION]
    said = value_text(answer.value) if isinstance(answer, Answer) else answer
    fields |= {"input": input_of(fields), "answer": said, "reference": reference}
    if passages:
        fields["passages"] = _passages(answer, fields)
    return Prompt("\n".join(lines), INSTRUCTION + rubric), fields


def _passages(answer: Answer | str, fields: Item) -> str:
    if isinstance(answer, Answer) and answer.evidence:
        return "\n".join(f"- {passage}" for passage in answer.evidence.passages) or "(none)"
    if "passages" not in fields:
        raise SetupError(
            "The judge is to see passages, but the answer has none. Use a solver from wb.retrieval, "
            "or put them in a column called passages."
        )
    return value_text(fields["passages"])


def checked_judge(model: Model, rubric: str) -> str:
    if not isinstance(model, Model):
        raise SetupError(
            f"The judge must be a model, not {type(model).__name__}. "
            "Make one with wb.LocalModel(name) or wb.OpenAIModel(name)."
        )
    if not isinstance(rubric, str) or not rubric.strip():
        raise SetupError(f"The rubric is {rubric!r:.60}. Say in a sentence or two what a good answer does.")
    return rubric.strip()


def judge(
    model: Model,
    rubric: str = RUBRIC,
    *,
    passages: bool = False,
    explain: bool = True,
    max_tokens: int = VERDICT_TOKENS,
) -> Judge:
    """A metric: 1 if `model` says that an answer meets `rubric`, and 0 if it says that it does not.

    It reads the row's `input`, `context` and `history`, and its `gold_reference` or `target` if it has one.
    With `passages`, it also reads those that the answer was given. What it writes is kept as the reason.
    To `explain` a bare "no" takes one more call.
    A judge that writes its verdict has `max_tokens` to reason in, and is asked again if it is unclear.
    The rubric can name any other column in braces. Check the verdicts with `agreement` before you trust them.

    An unreadable verdict makes its item `unparsed`. Budgets and estimates count the judge's calls, and a
    run's `cost` leaves them out.
    """
    rubric = checked_judge(model, rubric)
    return Judge(model, rubric, check_count("max_tokens", max_tokens), bool(passages), bool(explain))
