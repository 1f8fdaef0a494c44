"""Renew the lessons' recordings and saved outputs: `make recordings`, or name some notebooks.

Each runs twice. The first run is live, and its cache becomes the recording. The second has only that
recording, must need nothing else, and gives the outputs that are saved. A lesson that trains runs
once, live, and only one with a teacher model keeps a recording.
"""

import argparse
import asyncio
import base64
import os
import re
import shutil
import tempfile
from pathlib import Path

import kaleido
import nbformat
from nbclient import NotebookClient

from workbench.models.cache import write_recording
from workbench.plots.chart import MIME

FOLDER = Path(__file__).resolve().parent
NOTEBOOKS = sorted(FOLDER.glob("[0-9][0-9]_*.ipynb"))
TRAINING = [path for path in NOTEBOOKS if path.name.startswith(("12_", "13_", "14_"))]
TAUGHT = "13_self_training"
RECORDINGS = FOLDER.parent / "data" / "recordings"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")

# A panel's first view and its buttons make calls too, and an error in one would not stop the notebook.
LISTEN = """
import logging as _logging
_errors, _handler = [], _logging.Handler()
_handler.emit = _errors.append
_logging.getLogger("workbench.widgets").addHandler(_handler)
"""
PRESS = """
from workbench import widgets as _widgets
for _panel in list(_widgets.core.panel._panels):
    _panel.wait()
    if isinstance(_panel, _widgets.Playground | _widgets.PromptPanel):
        _panel.trial.runner.start()
        _panel.wait()
    if isinstance(_panel, _widgets.Playground | _widgets.ChainPanel | _widgets.LeaderboardPanel):
        _panel.runner.start()
        _panel.wait()
    if isinstance(_panel, _widgets.ChainPanel):
        _panel.plotter.start()
        _panel.wait()
    if isinstance(_panel, _widgets.RetrievalPanel | _widgets.HopPanel):
        for _panel.method.value in _panel.method.options[: None if model.can("score") else 1]:
            _panel.runner.start()
            _panel.wait()
    if isinstance(_panel, _widgets.ProgramPanel | _widgets.TracePanel | _widgets.TunePanel):
        _panel.runner.start()
        _panel.wait()
    if isinstance(_panel, _widgets.RoutingPanel):
        for _runner in (_panel.ask, _panel.compare):
            _runner.start()
            _panel.wait()
assert not _errors, [(error.getMessage(), error.exc_info) for error in _errors]
"""


def execute(path, home, recordings, *more_cells, **variables):
    """The notebook at `path`, run with this user folder and these recordings."""
    notebook = nbformat.read(path, as_version=4)
    lesson, code = list(notebook.cells), nbformat.v4.new_code_cell
    notebook.cells = [code(LISTEN), *lesson, code(PRESS), *map(code, more_cells)]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("WORKBENCH_")}
    settings |= {"WORKBENCH_HOME": str(home), "WORKBENCH_RECORDINGS": str(recordings), **variables}
    client = NotebookClient(
        notebook, timeout=None, store_widget_state=False, record_timing=False, coalesce_streams=True
    )
    with tempfile.TemporaryDirectory() as folder:  # for what a lesson saves beside itself
        client.execute(env=settings, cwd=folder)
    notebook.cells = lesson
    return notebook


def replay(path, *more_cells):
    """Run from the recordings alone. It is an error if any call goes live."""
    with tempfile.TemporaryDirectory() as home:
        notebook = execute(path, home, RECORDINGS, *more_cells)
        if live := write_recording(Path(home, "cache.sqlite"), Path(home, "live.jsonl")):
            raise RuntimeError(f"{path.name} made {live} calls that are not recorded. Run `make recordings`.")
    return notebook


def extend(path, home):
    """Make only the calls that the recording lacks, and add them to it. Returns how many those were."""
    execute(path, home, RECORDINGS)
    recording, live = RECORDINGS / f"{path.stem}.jsonl", home / "live.jsonl"
    count = write_recording(home / "cache.sqlite", live)
    header, *old = recording.read_text(encoding="utf-8").splitlines(keepends=True)
    _, *new = live.read_text(encoding="utf-8").splitlines(keepends=True)
    recording.write_text("".join([header, *sorted({*old, *new})]), encoding="utf-8", newline="\n")
    return count


def respelt(text):
    """`text`, with each anchor in the manual spelt as its heading is. JupyterLab finds it in no other way."""

    def slug(words):
        return re.sub(r"[^\w-]", "", words).lower()

    def spelt(link):
        titles = re.findall(r"(?m)^#+ ([\w ,:-]+)$", (FOLDER / link[1]).read_text(encoding="utf-8"))
        anchors = (title.replace(" ", "-") for title in titles)
        return f"]({link[1]}#{next((each for each in anchors if slug(each) == slug(link[2])), link[2])})"

    return re.sub(r"\]\((\.\./docs/\w+\.md)#([^)]+)\)", spelt, text)


def tidy(notebook):
    """Mend anchors, and drop progress bars and references to widgets whose state is not saved."""
    for cell in notebook.cells:
        cell.source = respelt(cell.source)
    cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    for count, cell in enumerate(cells, 1):
        cell.execution_count = count
        cell.outputs = [output for output in cell.outputs if output.get("text", "shown").strip()]
        for output in cell.outputs:
            if "text" in output:  # a bar leaves a line of spaces behind
                output.text = re.sub(r"[^\n]*\r", "", output.text)
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
            if "execution_count" in output:
                output.execution_count = count
    return notebook


def browser():
    """The Chromium that draws the pictures."""
    for name in BROWSERS:
        if found := shutil.which(name):
            return found
    raise SystemExit(
        f"The lessons' pictures need a browser. Put one of these on PATH: {', '.join(BROWSERS)}."
    )


def illustrate(notebook):
    """Give each figure a PNG beside its data, since GitHub runs no plotly. Nothing is loaded from the web."""
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    if figures := [output for output in outputs if MIME in output]:
        asyncio.run(_draw(figures))
    return notebook


async def _draw(outputs):
    async with kaleido.Kaleido(path=browser(), mathjax=False, timeout=300) as camera:
        for output in outputs:
            figure = {part: output[MIME][part] for part in ("data", "layout")}
            picture = await camera.calc_fig(figure, opts={"format": "png", "scale": 1})
            output["image/png"] = base64.b64encode(picture).decode()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=NOTEBOOKS)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the live replies, so that a second try resumes"
    )
    parser.add_argument("--outputs", action="store_true", help="renew only the outputs, from the recordings")
    parser.add_argument("--add", action="store_true", help="make only the calls that a recording lacks")
    arguments = parser.parse_args()
    browser()  # its lack should not show only after an hour of calls
    for path in arguments.notebooks:
        with tempfile.TemporaryDirectory() as empty:
            home = (arguments.keep or Path(empty)).resolve() / path.stem
            trains = path.name in [lesson.name for lesson in TRAINING]
            if trains and arguments.outputs:
                nbformat.write(illustrate(tidy(execute(path, home, RECORDINGS))), path)
            if arguments.add and not trains:
                print(f"{path.name}: {extend(path, home):,} entries added", flush=True)
            elif not arguments.outputs:
                live = execute(path, home, empty)
                if trains:
                    nbformat.write(illustrate(tidy(live)), path)
                if not trains or path.stem == TAUGHT:
                    count = write_recording(home / "cache.sqlite", RECORDINGS / f"{path.stem}.jsonl")
                    print(f"{path.name}: {count:,} entries recorded", flush=True)
        if not trains:
            nbformat.write(illustrate(tidy(replay(path))), path)


if __name__ == "__main__":
    main()
