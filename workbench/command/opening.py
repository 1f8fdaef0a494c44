"""Starting JupyterLab with the start page and the Playground open."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from workbench import paths
from workbench.command.copying import START


def open_lessons(root: Path, folder: Path, options: Sequence[str]) -> int:
    """Serve `root`, and open the lessons in `folder`, which is in it. `options` are JupyterLab's own."""
    from jupyterlab_server.workspaces_handler import WorkspacesManager

    # A folder of our own, so that the layout of the user's other JupyterLab stays as they left it.
    layouts = paths.home() / "layouts" / paths.place_of(root)[:16]
    WorkspacesManager(str(layouts)).save("default", json.dumps(_workspace(root, folder)))
    settings = [f"--ServerApp.root_dir={root}", f"--LabApp.workspaces_dir={layouts}", *options]
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *settings], cwd=root) as lab:
        while True:
            try:
                return lab.wait()
            except KeyboardInterrupt:  # JupyterLab gets it too, and asks whether to shut down
                continue


def _workspace(root: Path, folder: Path) -> dict[str, object]:
    """Two tabs, with the start page in front. Side by side, neither would have room on a laptop."""
    start, playground = (
        path.relative_to(root).as_posix() for path in (folder / START, min(folder.glob("[0-9][0-9]_*.ipynb")))
    )
    tabs = {
        f"markdownviewer-widget:{start}": {"data": {"path": start, "factory": "Markdown Preview"}},
        f"notebook:{playground}": {"data": {"path": playground, "factory": "Notebook"}},
    }
    dock = {"type": "tab-area", "currentIndex": 0, "widgets": list(tabs)}
    layout = {
        "main": {"dock": dock, "current": next(iter(tabs))},
        "left": {"collapsed": False, "current": "filebrowser", "widgets": ["filebrowser"]},
    }
    browser = {"path": "/".join(folder.relative_to(root).parts)}
    state = {"layout-restorer:data": layout, "file-browser-filebrowser:cwd": browser, **tabs}
    return {"data": state, "metadata": {"id": "default"}}
