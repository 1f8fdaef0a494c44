"""What leaves the Playground: the cell that repeats a version, and the report on some versions."""

import inspect
import tempfile
from collections.abc import Mapping
from pathlib import Path

import workbench as wb
from workbench import tuning
from workbench.widgets.playground.plan import Plan
from workbench.widgets.playground.review import rating_summary
from workbench.widgets.store.notes import Notes
from workbench.widgets.store.versions import Version


def setup_code(plan: Plan) -> str:
    """Python that makes the plan's `model` and any `judge_model`. It holds no key."""
    lines = [_model_code("model", plan.model)]
    if plan.judge is not None:
        same = plan.judge is plan.model
        lines.append("judge_model = model" if same else _model_code("judge_model", plan.judge))
    imports = ["import os"] if any("os.environ" in line for line in lines) else []
    return "\n".join([*imports, *lines])


def _model_code(name: str, model: wb.Model) -> str:
    origin = model.origin()
    if origin["kind"] not in ("LocalModel", "OpenAIModel"):
        return _left_to_the_user(name, model.name)
    usual, withheld = inspect.signature(getattr(wb, origin["kind"])).parameters, origin.get("withheld", [])
    options = {
        option: repr(value)
        for option, value in origin.items()
        if option in usual and option not in ("name", "extra") and value != usual[option].default
    }
    if "base_url" in withheld:  # what the address leaves out may be a key
        options["base_url"] = f"os.environ[{'WORKBENCH_BASE_URL' if name == 'model' else 'JUDGE_BASE_URL'!r}]"
    remark = "  # add api_key= if it needs one" if "base_url" in origin else ""
    if "extra" in origin or set(withheld) - {"base_url"}:
        remark += ", and your extra= again"
    given = "".join(f", {option}={value}" for option, value in options.items())
    return f"{name} = wb.{origin['kind']}({origin['name']!r}{given}){remark}"


def _left_to_the_user(name: str, described: str) -> str:
    return f"# Set {name} to {described!r} first."


def code(version: Version) -> str:
    """A cell that makes the same calls and gives the same scores, as `run`."""
    settings, imports = version.settings, set[str]()
    if settings.shots and version.pool is None:
        raise wb.SetupError(
            f"{version.name} was saved without its demonstrations. Press Restore and Run, which takes its "
            "replies from the cache, and copy the new version."
        )
    metric = tuning.source(settings.kind.metric if version.run.metric else None, imports)
    rows = "saved.examples" if version.run.metric else "saved.run.examples"  # a run with no score stays so
    lines = [
        "import workbench as wb",
        "from workbench.widgets import load_version",
        *sorted(imports),
        "",
        version.setup or _left_to_the_user("model", version.model),
        "# The rows that the run had, with your corrections. For others, use wb.read_examples(path).",
        f"saved = load_version({str(version.folder.resolve())!r})",
        f"items, train = {rows}, saved.pool" if settings.shots else f"items = {rows}",
        "",
        settings.code().removeprefix("import workbench as wb\n").strip(),
        *([f"rubric = {settings.rubric!r}"] if settings.kind.judged else []),
        f"run = wb.evaluate(solver, items, {metric})",
        "run",
    ]
    return "\n".join(lines) + "\n"


def report(versions: Mapping[str, Version], notes: Notes) -> bytes:
    """The page for these versions, by the names to give them."""
    runs, about = {}, {}
    for name, version in versions.items():
        settings = version.settings
        runs[name], corrected = notes.rescored(version.data, version.run)
        ratings = notes.ratings(runs[name])
        rated = any(rating is not None for rating in ratings)
        about[name] = {
            "Model": version.model,
            "Data": version.data + f", with {corrected:,} corrected targets" * bool(corrected),
            "Technique": f"{settings.name}; seed {settings.seed}",
            "System message": settings.prompt.system,
            "Instruction": settings.prompt.instruction,
            "Template": settings.prompt.template,
            f"Rubric for the judge, {settings.judge}": settings.rubric,
            "The sender's ratings": rating_summary(runs[name], ratings, settings.kind.judged) * rated,
        }
    runs = dict(zip(runs, notes.comparable(list(runs.values())), strict=True))
    title = f"Prompts on {', '.join(dict.fromkeys(version.data for version in versions.values()))}"
    with tempfile.TemporaryDirectory() as folder:
        return wb.report(runs, Path(folder) / "report.html", title=title, about=about).read_bytes()
