"""What the panels that classify one item after given demonstrations share."""

from collections.abc import Callable, Iterable, Sequence

import workbench as wb
from workbench.items import Row, cell_text
from workbench.solvers import Classifier
from workbench.tuning import labels_of
from workbench.widgets.core.editor import PromptEditor
from workbench.widgets.core.parts import show, styled


def classifier(
    model: wb.Model, prompt: wb.Prompt | str, labels: Iterable[object] | None, rows: Sequence[Row]
) -> Classifier:
    """A solver with checked arguments. Without `labels`, it has the targets of `rows`. This makes no call."""
    if labels is None:
        labels = labels_of([text for row in rows if (text := cell_text(row.get("target")).strip())])
        if len(labels) < 2:
            raise wb.SetupError(
                f"The targets hold {f'only the label {labels[0]!r}' if labels else 'no label'}, and the "
                "panel needs two or more. Pass them as labels=['yes', 'no']."
            )
    return wb.classify(model, prompt, labels)


def wide_editor(prompt: wb.Prompt, item: Row, on_change: Callable[[], None]) -> PromptEditor:
    """An editor in one row and without shots, for a panel that chooses the demonstrations itself."""
    editor = PromptEditor(prompt, on_change=on_change)
    for control in (editor.shots, editor.seed):
        show(control, False)
    editor.system.rows = editor.instruction.rows = editor.template.rows
    editor.list_fields(item)
    styled(editor, "section wide")
    return editor
