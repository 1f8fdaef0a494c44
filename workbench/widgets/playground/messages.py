"""A production prompt: chat messages with `{{fields}}`, pasted into the editor and copied out of it."""

import json
from collections.abc import Callable, Sequence

import ipywidgets as w

import workbench as wb
from workbench.widgets.core.browser import Snippet
from workbench.widgets.core.editor import PromptEditor
from workbench.widgets.core.parts import Part, column, field, row, say, show

EXAMPLE = '[{"role": "system", "content": "Be brief."},\n {"role": "user", "content": "{{input}}"}]'


class Messages(Part):
    """A panel places `open_button`. `on_change` follows a paste, and `columns()` are those of the data."""

    def __init__(
        self, editor: PromptEditor, columns: Callable[[], Sequence[str]], on_change: Callable[[], None]
    ) -> None:
        super().__init__("section messages")
        self._editor, self._columns, self._on_change = editor, columns, on_change
        self.open_button = self.button("Chat messages…", self._toggle, "small")
        self.pasted = field("Paste chat messages", w.Textarea(rows=7, placeholder=EXAMPLE), "code")
        self.use_button = self.button("Use these messages", self._use)
        self.current = Snippet()
        self.copy_button = self.button("Copy the messages", lambda: self.current.copy(self._text))
        title = w.HTML(say("label", "The editor's prompt as chat messages, without demonstrations"))
        coming = column(self.pasted, row(self.use_button))
        going = column(title, self.current, row(self.copy_button, self.button("Close", self._toggle)))
        self.children = (row(coming, going, classes="split"), self.notice)
        show(self, False)

    def refresh(self) -> None:
        """Show the prompt as it stands in the editor, and no longer what was said of an earlier one."""
        self.notice.tell("")
        try:
            self.current.text = self._text
        except wb.SetupError:  # the preview names a faulty template
            self.current.text = ""

    @property
    def _text(self) -> str:
        lines = (json.dumps(message, ensure_ascii=False) for message in self._editor.prompt.to_messages())
        return "[" + ",\n ".join(lines) + "]"

    def _toggle(self) -> None:
        show(self, self.layout.display == "none")

    def _use(self) -> None:
        try:
            prompt = wb.Prompt.from_messages(self.pasted.value)
        except wb.SetupError as error:
            raise wb.SetupError(f"“Paste chat messages”: {error} The editor is as it was.") from None
        self._editor.load(prompt)
        self._on_change()
        columns = self._columns()
        if unfilled := [f"{{{{{name}}}}}" for name in prompt.names if name not in columns]:
            self.notice.tell(
                f"They are in the editor, but no column fills {', '.join(unfilled)}. The data has: "
                f"{', '.join(columns) or 'none'}. Correct the name, or choose data that has it.",
                "warning",
            )
        else:
            self.notice.tell(
                "They are in the editor, where a field has single braces, and are sent as written."
            )
