"""What leaves the Playground: the cell that repeats a version, its recipe, and the report on some."""

import inspect
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

import workbench as wb
from workbench import tuning
from workbench.widgets.playground.plan import Plan
from workbench.widgets.playground.review import rating_summary
from workbench.widgets.store.checks import ALL_PASS, led_by_checks
from workbench.widgets.store.notes import Notes
from workbench.widgets.store.versions import Version, checked_alike
from workbench.widgets.views.diff import texts_of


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


def _pool(version: Version) -> pd.DataFrame:
    if version.settings.shots and version.pool is None:
        raise wb.SetupError(
            f"{version.name} was saved without its demonstrations. Press Restore and Run, which takes its "
            "replies from the cache, and use the new version."
        )
    return pd.DataFrame(columns=["input", "target"]) if version.pool is None else version.pool


def _scoring_code(version: Version, imports: set[str]) -> list[str]:
    """The lines that score `solver` on `items`."""
    settings, run = version.settings, version.run
    metric = tuning.source(settings.kind.metric if run.metric else None, imports)
    lines = [f"rubric = {settings.rubric!r}"] if settings.kind.judged else []
    if settings.checks:
        imports.add("from workbench.widgets import all_pass")
        lines += ["checks = {", *(f"    {c.title!r}: {tuning.source(c.code)}," for c in settings.checks), "}"]
        first = "" if led_by_checks(run) else f"{settings.task!r}: {metric}, "
        metric = f"{{{first}{ALL_PASS!r}: all_pass(checks), **checks}}"
    return [*lines, f"run = wb.evaluate(solver, items, {metric})"]


def code(version: Version) -> str:
    """A cell that makes the same calls and gives the same scores, as `run`."""
    settings, imports = version.settings, set[str]()
    _pool(version)
    scoring = _scoring_code(version, imports)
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
        *scoring,
        "run",
    ]
    return "\n".join(lines) + "\n"


def recipe(version: Version, model: wb.Model) -> tuning.Recipe:
    """This may embed the pool, or have the model write demonstrations. So call it in a job."""
    evidence = f"{version.name} scored {version.run.summary} of {version.data}, which it was edited on."
    made = tuning.Recipe.of(version.settings, model, _pool(version))
    return replace(made, evidence=(evidence,) if version.scored else ())


def report(versions: Mapping[str, Version], notes: Notes) -> bytes:
    """The page for these versions, by the names to give them."""
    runs, about = {}, {}
    for name, version in versions.items():
        settings = version.settings
        runs[name], corrected = version.rescored()
        ratings = notes.ratings(runs[name])
        rated = any(rating is not None for rating in ratings)
        about[name] = {
            "Model": version.model,
            "Data": version.data + f", with {corrected:,} corrected targets" * bool(corrected),
            "Technique": f"{settings.name}; seed {settings.seed}",
            **texts_of(version),
            "Judge": settings.judge,
            "Checks": "\n".join(check.title for check in settings.checks),
            "The sender's ratings": rating_summary(runs[name], ratings, settings.kind.judged) * rated,
        }
    alike = notes.comparable(checked_alike(list(versions.values()), list(runs.values())))
    runs = dict(zip(runs, alike, strict=True))
    title = f"Prompts on {', '.join(dict.fromkeys(version.data for version in versions.values()))}"
    with tempfile.TemporaryDirectory() as folder:
        return wb.report(runs, Path(folder) / "report.html", title=title, about=about).read_bytes()
