"""Every panel hears Stop, starts once when pressed twice, and yields to its cell's next run."""

import threading

import numpy as np
import pytest
from panels import TICKETS, WAIT, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench import agents, tools, training, widgets
from workbench.models import scope
from workbench.widgets.core import panel

PROMPT, PAGES = "Text: {input}\nLabel: {target}", ["A crash is a bug.", "A refund is billing."]
MAKERS = {
    "Playground": lambda model: wb.Playground(TICKETS, model),
    "PromptPanel": lambda model: widgets.PromptPanel(model, PROMPT, TICKETS),
    "MapPanel": lambda model: widgets.MapPanel(model, PROMPT, TICKETS, embedder=vectors),
    "OrderPanel": lambda model: widgets.OrderPanel(model, PROMPT, TICKETS.head(2), TICKETS.tail(2)),
    "ChainPanel": lambda model: widgets.ChainPanel(model, TICKETS),
    "LeaderboardPanel": lambda model: widgets.LeaderboardPanel(model, TICKETS),
    "RetrievalPanel": lambda model: widgets.RetrievalPanel(model, PAGES, "What is a crash?"),
    "HopPanel": lambda model: widgets.HopPanel(model, PAGES, "What is a crash?"),
    "ProgramPanel": lambda model: widgets.ProgramPanel(model, "1 + 1?"),
    "TracePanel": lambda model: widgets.TracePanel(agents.react(model, agents.shop())),
    "RoutingPanel": lambda model: widgets.RoutingPanel(model, [tools.calculator], "1 + 1?"),
    "TrainingPanel": lambda model: widgets.TrainingPanel(lambda: model.generate("Go")),
    "ToolformerPanel": lambda model: widgets.ToolformerPanel(model, "It is 2.", tools.calculator),
    "ChoicePanel": lambda model: widgets.ChoicePanel(training.chained(model, tools.calculator), "1 + 1?"),
    "TunePanel": lambda model: widgets.TunePanel(model, TICKETS, embedder=False),
    "ReflectPanel": lambda model: widgets.ReflectPanel(wb.answer(model, PROMPT), TICKETS),
}
each_panel = pytest.mark.parametrize("name", MAKERS)


def vectors(texts):
    return np.array([np.random.default_rng(list(text.encode())).random(8) for text in texts])


def at_work(name, notice=""):
    """A panel whose model has been called and will never answer, and the runner that waits for it."""
    called = threading.Event()

    def hang(*_):
        scope.notice(notice)
        called.set()
        while not threading.Event().wait(0.01):
            scope.current().check()

    made = MAKERS[name](Scripted(hang, hang))
    runner = (
        made.trial.runner if name == "PromptPanel" else made.ask if name == "RoutingPanel" else made.runner
    )
    if name not in ("MapPanel", "OrderPanel"):  # these start by themselves
        runner.start_button.click()
    assert called.wait(WAIT)
    return made, runner


def test_no_panel_is_left_out():
    panels = {name for name in widgets.__all__ if name.endswith("Panel")} | {"Playground"}
    assert panels - set(MAKERS) == {"Panel", "LabellingPanel"}


@each_panel
def test_a_second_press_starts_nothing_and_stop_frees_the_panel(name):
    made, runner = at_work(name)
    first = runner._thread
    runner.start_button.click()
    assert runner._thread is first and not runner.stop_button.disabled
    runner.stop_button.click()
    made.wait(WAIT)
    assert runner.stop_button.disabled and not runner.start_button.disabled


@each_panel
def test_a_server_that_keeps_a_job_waiting_shows_until_the_job_ends(name):
    made, runner = at_work(name, notice="No reply for 20 s. Still waiting.")
    assert "No reply for 20 s" in visible(made)
    runner.stop_button.click()
    made.wait(WAIT)
    assert "No reply for 20 s" not in visible(runner)


@each_panel
def test_running_the_cell_again_stops_the_old_panel(name, monkeypatch):
    monkeypatch.setattr(panel, "_origin", lambda: ("cell", "first run"))
    old, runner = at_work(name)
    monkeypatch.setattr(panel, "_origin", lambda: ("cell", "second run"))
    widgets.Panel()
    old.wait(WAIT)
    assert not runner.busy
