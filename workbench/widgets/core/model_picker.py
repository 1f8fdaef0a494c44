"""Choosing a model: the given one, one to run here, or one on a server."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench.models import OFFERED
from workbench.widgets.core.browser import Secret
from workbench.widgets.core.parts import NotChosen, Part, field, row, show

GIVEN, OTHER, SERVER = "given", "other", "server"
PLACE = "under Model ▸ A server"


class ModelPicker(Part):
    """`choice` is the menu, which a panel places. This part holds the fields that some choices need."""

    def __init__(
        self, model: wb.Model, on_change: Callable[[], None] = lambda: None, others: Iterable[wb.Model] = ()
    ) -> None:
        super().__init__("model")
        self._on_change = on_change
        self._models = {GIVEN: model}
        self._keys: dict[str, str] = {}
        self._known: dict[str, wb.Model | None] = {}
        for each in (model, *others):
            name = describe(each)
            self._known[f"{name} ({len(self._known) + 1})" if name in self._known else name] = each
        self._known |= {name: None for name in OFFERED if name not in self._known}
        options = [(short_name(model.name), GIVEN)]
        options += [
            (f"{short_name(name)}: for {offer.good_for}", name)
            for name, offer in OFFERED.items()
            if name != model.name or not _is_local(model)
        ]
        options += [("Another local model…", OTHER), ("A server (OpenAI, Ollama, vLLM)…", SERVER)]
        self.choice = field("Model", w.Dropdown(options=options), "grow")
        self.local = field("Hub name or folder", w.Text(placeholder="Qwen/Qwen2.5-0.5B-Instruct"), "grow")
        address = Secret(placeholder="Empty for OpenAI", masked=False)  # some servers take their key in it
        self.base_url = field("Base URL", address, "grow", "base_url", PLACE)
        self.served = field("Model name", w.Text(placeholder="llama3.2"), "grow")
        self.key = field("API key", Secret(placeholder="Never saved"), "grow", "api_key", PLACE)
        limits = {"timeout": "Seconds to wait", "concurrency": "Calls at once", "context": "Context tokens"}
        self.limits = {
            argument: field(label, w.Text(placeholder="Optional"), "limit", argument, PLACE)
            for argument, label in limits.items()
        }
        self._for_server = self.base_url, self.served, self.key, *self.limits.values()
        self.use_button = self.button("Use this model", self._use)
        self._form = row(self.local, *self._for_server, self.use_button)
        self.children = (self._form, self.notice)
        self._arrange()
        self.watch(self._choose, self.choice)

    @property
    def model(self) -> wb.Model:
        if (model := self._models.get(self.choice.value)) is None:
            raise NotChosen('No model is chosen yet. Fill in its fields and press "Use this model".')
        return model

    @property
    def known(self) -> dict[str, str]:
        """The names and titles of the models that were given, are in the menu, or have been set up in it."""
        shorts = {name: short_name(model.name if model else name) for name, model in self._known.items()}
        uses = Counter(shorts.values())
        return {name: short if uses[short] == 1 else name for name, short in shorts.items()}

    @property
    def current(self) -> str | None:
        """The chosen model's name among the `known`."""
        model = self._models.get(self.choice.value)
        return describe(model) if model else None

    def named(self, name: str) -> wb.Model:
        """One of the `known`. A local one that is not chosen holds its weights only while the caller does."""
        return self.model if name == self.current else self._known[name] or wb.LocalModel(name)

    def of(self, name: str, whose: str) -> wb.Model:
        """The model that a saved version names. `whose` opens the message if it is not among the `known`."""
        if name not in self._known:
            raise NotChosen(f"{whose}, {name}, is not set up here. Set it up in the Model menu first.")
        return self.named(name)

    @property
    def is_local(self) -> bool:
        return _is_local(self._models[GIVEN]) if self.choice.value == GIVEN else self.choice.value != SERVER

    def _arrange(self) -> None:
        choice = self.choice.value
        show(self._form, choice in (OTHER, SERVER))
        show(self.local, choice == OTHER)
        for control in self._for_server:
            show(control, choice == SERVER)

    def _choose(self) -> None:
        self._arrange()
        choice = self.choice.value
        # Weights take gigabytes, so only the given model and the chosen one stay in memory.
        self._models = {name: model for name, model in self._models.items() if name in (GIVEN, SERVER)}
        if choice in OFFERED:
            self._models[choice] = wb.LocalModel(choice)
        self._on_change()

    def _use(self) -> None:
        choice = self.choice.value
        self._models.pop(choice, None)
        try:
            self._models[choice] = self._on_server() if choice == SERVER else self._here()
            self._known[describe(self.model)] = self.model if choice == SERVER else None
            self.notice.tell(f"Using {self.model.name}.")
        finally:
            self._on_change()

    def _here(self) -> wb.Model:
        if not (name := self.local.value.strip()):
            raise wb.SetupError(f"Type a folder, or a hub name such as {next(iter(OFFERED))}.")
        return wb.LocalModel(name)

    def _on_server(self) -> wb.Model:
        if not (name := self.served.value.strip()):
            raise wb.SetupError("Type the model's name, as the server lists it.")
        address = self.base_url.value.strip()
        limits: dict[str, Any] = {
            name: _whole(each) for name, each in self.limits.items() if each.value.strip()
        }
        # A key stays with the address that it was typed for, and goes to no other.
        key = self._keys[address] = self.key.take() or self._keys.get(address, "")
        return wb.OpenAIModel(name, address or None, api_key=key or None, **limits)


class OtherModel(w.Dropdown):  # type: ignore[misc]
    """A menu of the models that a `ModelPicker` knows, for a second role. Its first entry is for none."""

    def __init__(self, label: str, none: str, models: ModelPicker) -> None:
        super().__init__()
        self._none, self._models = none, models
        self._held: dict[str, wb.Model] = {}
        self.value: str
        field(label, self, "grow")
        self.refresh()

    @property
    def model(self) -> wb.Model | None:
        if self.value and self.value not in self._held:  # held, so that its weights stay loaded
            self._held = {self.value: self._models.named(self.value)}
        return self._held.get(self.value)

    def refresh(self, choice: str | None = None) -> None:
        """List the models known now, and choose `choice` if it is one of them."""
        known = self._models.known
        kept = next((name for name in (choice, self.value) if name in known), "")
        self.options = [(self._none, ""), *((title, name) for name, title in known.items())]
        self.value, self._held = kept, {}


def _whole(control: Any) -> int:
    if not (text := control.value.strip()).isdecimal() or int(text) < 1:
        raise wb.SetupError(
            f"“{control.description}” is {text!r:.20}. Type a whole number from 1 up, or nothing."
        )
    return int(text)


def describe(model: wb.Model) -> str:
    return f"{model.name} at {model.base_url}" if isinstance(model, wb.OpenAIModel) else model.name


def short_name(name: str) -> str:
    """
    >>> short_name("HuggingFaceTB/SmolLM2-135M-Instruct")
    'SmolLM2-135M-Instruct'
    """
    return name.replace("\\", "/").rstrip("/").rpartition("/")[2] or name


def _is_local(model: wb.Model) -> bool:
    return isinstance(model, wb.LocalModel)
