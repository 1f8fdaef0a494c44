"""The lessons' panels for asking documents: with a reranker, and in several hops."""

from collections.abc import Callable, Mapping
from functools import partial

import ipywidgets as w

import workbench as wb
from workbench import retrieval
from workbench.items import cell_text
from workbench.retrieval import Documents, Retriever
from workbench.solvers import Prompted, checked_prompt
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, column, default_of, field, row
from workbench.widgets.lessons import lesson
from workbench.widgets.lessons.corpus_picker import CorpusPicker
from workbench.widgets.views import evidence_view

READING = default_of(retrieval.open_book, "prompt")

Method = tuple[str, Callable[..., Prompted]]
"""The name of its prompt, and a function of `retriever`, `k` and `prompt` that makes the solver."""


class DocumentPanel(Panel):
    """`answer` is the one on show. Methods that name the same prompt share its edits."""

    def __init__(
        self,
        documents: Documents,
        questions: Examples,
        k: int,
        label: str,
        methods: Mapping[str, Method],
        prompts: Mapping[str, wb.Prompt],
    ) -> None:
        super().__init__()
        rows, self._methods = items_of(questions), methods
        self.answer: wb.Answer | None = None
        self.outcome, self.passages = Outcome(), Outcome("Press Ask, and what was found appears here.")
        self.picker = CorpusPicker(documents, k, self._changed)
        self.method = field(label, w.Dropdown(options=list(methods)), "grow")
        self.picker.controls.children = (*self.picker.controls.children, self.method)
        self.item = ItemPicker(self._changed, "Question")
        fields = {"evidence": "", **rows[0]}
        self._editors = {
            name: lesson.wide_editor(prompt, fields, self._changed) for name, prompt in prompts.items()
        }
        self.runner = JobRunner("Ask", self._prepare)
        self._desk = row(
            column(self.item, self.runner, self.outcome),
            column(self.passages),
            classes="section split documents",
        )
        self.watch(self._switch, self.method)
        self.item.offer(rows)
        self._switch()

    def __repr__(self) -> str:
        return f"{type(self).__name__}: run this cell in JupyterLab to ask a question"

    @property
    def solver(self) -> Prompted:
        """The solver as edited, ready for `wb.evaluate`."""
        return self._maker()(retriever=self.picker.indexer()())

    def _maker(self) -> Callable[..., Prompted]:
        return partial(self._methods[self.method.value][1], k=self.picker.k.value, prompt=self.editor.prompt)

    def _switch(self) -> None:
        self.editor = self._editors[self._methods[self.method.value][0]]
        self.lay_out(self.picker, self._desk, self.editor)
        self._changed()

    def _changed(self) -> None:
        self.outcome.outdate()
        self.passages.outdate()

    def _prepare(self) -> Job:
        index, make, item = self.picker.indexer(), self._maker(), self.item.item
        draw_outcome, draw_passages = self.outcome.drawer(), self.passages.drawer()
        if not cell_text(item.get("input")).strip():
            raise wb.SetupError("The question is empty. Type one.")

        def job() -> None:
            solver, self.answer = make(retriever=index()), None
            found = solver.search(item["input"]) if isinstance(solver, retrieval.Reading) else []
            draw_outcome("")
            draw_passages(evidence_view.ranked_passages(found))  # these need no model, so they come at once
            self.answer = answer = solver(item)
            draw_outcome(evidence_view.outcome(answer, found, getattr(solver, "weights", {})))
            draw_passages(evidence_view.hops(answer) or evidence_view.ranked_passages(found, answer))

        return job


class RetrievalPanel(DocumentPanel):
    """Ask `documents`, with any retriever and reranker. `weights` are those of the product of experts."""

    def __init__(
        self,
        model: wb.Model,
        documents: Documents,
        questions: Examples = "",
        *,
        k: int = 3,
        samples: int = 2,
        weights: Mapping[str, float] | None = None,
        prompt: wb.Prompt | str = READING,
    ) -> None:
        rerank = partial(retrieval.rerank, model, samples=samples)
        methods: dict[str, Method] = {
            "None: read them together": ("reading", partial(retrieval.open_book, model)),
            "RAG": ("reading", partial(rerank, method="rag")),
            "Noisy channel": ("reading", partial(rerank, method="noisy_channel")),
            "Product of experts": ("reading", partial(rerank, weights=weights)),
        }
        super().__init__(
            documents, questions, k, "Reranker", methods, {"reading": checked_prompt(model, prompt, None)}
        )


class HopPanel(DocumentPanel):
    """Ask `documents` a question of several steps, and see each search. `k` is the passages of one search."""

    def __init__(
        self, model: wb.Model, documents: Documents, questions: Examples = "", *, k: int = 2
    ) -> None:
        def from_memory(retriever: Retriever, k: int, prompt: wb.Prompt) -> Prompted:
            return retrieval.self_ask(model, prompt=prompt)

        methods: dict[str, Method] = {
            "IRCoT": ("interleaved", partial(retrieval.ircot, model)),
            "Self-Ask with search": ("asking", partial(retrieval.self_ask, model)),
            "Self-Ask from memory": ("asking", from_memory),
            "One search": ("reading", partial(retrieval.open_book, model)),
        }
        reader = checked_prompt(model, READING, None)
        prompts = {
            "interleaved": default_of(retrieval.ircot, "prompt"),
            "asking": default_of(retrieval.self_ask, "prompt"),
            "reading": reader,
        }
        super().__init__(documents, questions, k, "Method", methods, prompts)
