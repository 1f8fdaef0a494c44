"""Whether a run is a new version, or repeats or completes a saved one."""

import workbench as wb
from workbench.widgets.core.model_picker import describe
from workbench.widgets.playground import handouts
from workbench.widgets.playground.plan import Plan
from workbench.widgets.store.versions import Version, items_key


def _made(plan: Plan, version: Version) -> bool:
    """Whether `plan` is the one that made `version`."""
    made = plan.settings, describe(plan.model), plan.data.name, handouts.setup_code(plan)
    same = made == (version.settings, version.model, version.data, version.setup)
    return same and version.data_key in ("", plan.data.key)


def completes(plan: Plan, run: wb.Run, version: Version) -> bool:
    """Whether `version` is an earlier try at `run`, and got no further."""
    if version.complete or not _made(plan, version) or version.items_key != items_key(run):
        return False
    return sum(run.pending.values()) <= version.outstanding


def repeats(plan: Plan, run: wb.Run, version: Version) -> bool:
    if not _made(plan, version):
        return False

    def outcomes(run: wb.Run) -> list[list[str]]:
        return [[str(cell) for cell in row] for row in run.table.drop(columns="seconds").to_numpy(object)]

    try:
        return outcomes(run) == outcomes(version.run)
    except (OSError, wb.SetupError):
        return False
