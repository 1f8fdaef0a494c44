"""What the panels' tests share. A test file says `from panels import errors` to get that fixture."""

import logging
import threading

import pandas as pd
import pytest
from ipywidgets import Widget
from scripted import Scripted

from workbench.models import scope
from workbench.widgets.core import live, panel, preview

WAIT = 60
TICKETS = pd.DataFrame(
    {"input": [f"ticket {n} about a {'crash' if n % 2 else 'refund'}" for n in range(40)]}
).assign(target=["billing", "bug"] * 20)


class Shown(logging.Handler):
    """The errors that panels showed, or that ipywidgets swallowed."""

    def __init__(self):
        super().__init__(logging.WARNING)
        self.messages = []

    def emit(self, record):
        self.messages.append(record.getMessage())

    def take(self):
        taken, self.messages = self.messages, []
        return " ".join(taken)


@pytest.fixture(autouse=True)
def errors(monkeypatch, home):
    """A test fails if a panel showed an error that the test did not `take`."""
    monkeypatch.setattr(preview, "DELAY", 0.02)
    monkeypatch.setattr(live, "DELAY", 0.02)
    shown, loggers = Shown(), [logging.getLogger("workbench.widgets"), Widget().log]
    for logger in loggers:
        logger.addHandler(shown)
    yield shown
    for each in list(panel._panels):
        each.stop()
        each.wait(WAIT)
    for logger in loggers:
        logger.removeHandler(shown)
    Widget.close_all()
    assert not shown.messages


def router(**options):
    """It says "bug" to everything, unless it is told to read carefully."""

    def score(text, label):
        right = "bug" if "crash" in text.rsplit("ticket", 1)[-1] else "billing"
        return -1.0 if label.strip() == (right if "carefully" in text else "bug") else -3.0

    return Scripted(score=score, **options)


def run(playground):
    playground.runner.start_button.click()
    playground.wait(WAIT)
    return playground.history.results.run


def try_it(made):
    made.trial.runner.start_button.click()
    made.wait(WAIT)
    return made.trial.view


def previewed(made):
    made.wait(WAIT)
    return made.trial.pane.preview


def visible(widget):
    """The HTML that a widget shows."""
    if widget.layout.display == "none":
        return ""
    own = widget.value if widget._view_name == "HTMLView" else ""
    return own + "".join(map(visible, getattr(widget, "children", ())))


def cells(table):
    return [row["cells"] for row in table.rows]


def held(after):
    """A model that answers `after` calls and then waits for Stop or for `release`."""
    passes, waiting, release = threading.Semaphore(after), threading.Event(), threading.Event()

    def reply(text, sampling):
        if not passes.acquire(blocking=False):
            waiting.set()
            while not release.wait(0.01):
                scope.current().check()
        return "bug"

    return Scripted(reply), waiting, release


def on_server(playground, address):
    """Set up a model in the Model menu."""
    picker = playground.model_picker
    picker.choice.value, picker.served.value = "server", "m"
    picker.base_url._handle_custom_msg({"typed": address}, [])
    picker.use_button.click()
    playground.wait(WAIT)


def rate(playground, position, good):
    playground.history.results.table.selected = position
    review = playground.history.review
    (review.good if good else review.bad).click()


def correct(playground, position, target):
    playground.history.results.table.selected = position
    review = playground.history.review
    (review.label if review.target.layout.display == "none" else review.target).value = target
    review.save_button.click()


def add_check(playground, kind, text=""):
    playground.checks.kind.value, playground.checks.text.value = kind, text
    playground.checks.add_button.click()


def downloaded(playground, button, monkeypatch):
    sent = []
    monkeypatch.setattr(playground.history.download, "offer", lambda *file: sent.append(file))
    button.click()
    return sent[0][1].decode()


def pasted(playground, **names):
    """The run that the copied cell makes."""
    playground.history.code_button.click()
    exec(playground.history.code.text, names)
    return names["run"]


def upload(playground, name, content):
    playground.data_picker.choice.label = "A file of your own…"
    entry = {"name": name, "type": "", "size": len(content), "content": memoryview(content)}
    playground.data_picker.upload.set_state({"value": [entry | {"last_modified": 0}]})
    playground.wait(WAIT)
