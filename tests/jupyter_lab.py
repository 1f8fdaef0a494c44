"""A real JupyterLab in a real browser. A test file says `from jupyter_lab import lab` to get the fixture."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 180
"""Seconds. Tests wait for states and never for a time, so only a failure takes this long."""

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MARKUP = r"Tea is $3 and $5, \(x\) <img src=x onerror=window.hacked=1>"

SLOW_START = "[anywidget] Failed to initialize model."
"""What anywidget throws when a script takes two seconds to load. Our controls recover."""

KERNEL_IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
SETTINGS = {
    "@jupyter-widgets/jupyterlab-manager/plugin": {"saveState": True},
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false"},
}
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


class Lab:
    """`page` is Playwright's, `root` the server's folder, and `errors` what the page's scripts threw."""

    def __init__(self, page, root, url, token):
        self.page, self.root, self._url, self._token = page, root, url, token
        self.errors = []
        page.on("pageerror", lambda error: SLOW_START in str(error) or self.errors.append(str(error)))

    def start_slowly(self):
        """On the next page, every control misses anywidget's limit for starting, as on a busy machine."""
        self.page.add_init_script(
            "const usual = AbortSignal.timeout.bind(AbortSignal);"
            "AbortSignal.timeout = (ms) => usual(ms === 2000 ? 0 : ms);"
        )

    def open(self, *cells, name="test.ipynb"):
        """Open a new notebook of these code cells or, with none, the notebook `name` under `root`."""
        if cells:
            notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
            notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
            nbformat.write(notebook, self.root / name)
        self.page.goto(f"{self._url}lab/tree/{name}?token={self._token}")
        self.page.wait_for_function(KERNEL_IDLE)

    def visit(self):
        """Go to the address that the server's own command opens."""
        self.page.goto(f"{self._url}lab?token={self._token}")

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")
        failures = self.page.locator(
            "[data-mime-type='application/vnd.jupyter.stderr']:has-text('Traceback')"
        )
        assert not failures.all_inner_texts()

    def run_instead(self, code):
        """Put `code` in the place of the first cell's, and run it."""
        self.page.evaluate(
            """(code) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = 0;
                notebook.activeCell.model.sharedModel.setSource(code);
            }""",
            code,
        )
        self.command("notebook:run-cell")

    def screenshot(self, name):
        """Keep a picture of the window, if WORKBENCH_SHOTS names a folder for it."""
        if folder := os.environ.get("WORKBENCH_SHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png")

    def wait_until(self, holds):
        """Wait for something outside the page, such as a file."""
        deadline = time.monotonic() + PATIENCE
        while not holds():
            assert time.monotonic() < deadline, f"Still false after {PATIENCE} s: {holds}"
            self.page.wait_for_timeout(100)

    def theme(self, name):
        """Switch to "Light" or "Dark"."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {name}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def save(self, name="test.ipynb"):
        """Save the notebook, with its widget state, and return the file's text."""
        self.command("docmanager:save")
        return (self.root / name).read_text(encoding="utf-8")


def press(within, name):
    within.get_by_role("button", name=name, exact=True, disabled=False).click()


def fill(within, label, text):
    control = within.get_by_label(label, exact=True)
    control.fill(text)
    control.press("Tab")


@contextmanager
def jupyter_lab(folder, width=1300, height=1500, launch=None):
    """A server and a browser whose settings and notebooks are all in `folder`.

    `launch` gives another command that starts JupyterLab, with its own root, from the options to pass on.
    """
    with sync_playwright() as playwright:
        executable = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(executable).exists():
            pytest.skip("No browser. Put chromium on PATH, or run: .venv/bin/playwright install chromium")
        with _server(Path(folder), launch) as (root, url, token):
            browser = playwright.chromium.launch(executable_path=executable, args=BROWSER_FLAGS)
            try:
                page = browser.new_page(viewport={"width": width, "height": height})
                page.set_default_timeout(PATIENCE * 1000)
                expect.set_options(timeout=PATIENCE * 1000)
                yield Lab(page, root, url, token)
            finally:
                browser.close()


@pytest.fixture
def lab(tmp_path, home):
    with jupyter_lab(tmp_path) as opened:
        yield opened


@contextmanager
def _server(folder, launch=None):
    root, token, log = folder / "notebooks", secrets.token_hex(16), folder / "jupyter.log"
    root.mkdir(parents=True, exist_ok=True)
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(folder / name.lower()) for name in places}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for plugin, values in SETTINGS.items():
        path = folder / f"jupyter_config_dir/lab/user-settings/{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    plain = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={root}", *options]
    command = launch(options) if launch else plain
    with log.open("w") as output:
        server = subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, process_group=0 if launch else None
        )
    try:
        yield root, _address(server, folder / "jupyter_runtime_dir", log), token
    finally:
        if launch:  # JupyterLab is then a child of that command
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
        server.terminate()
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


def _address(server, runtime, log):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(StopIteration, ValueError):  # the file comes late, and is empty at first
            return json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
        time.sleep(0.1)
    pytest.fail(f"JupyterLab did not start:\n{log.read_text()}")
