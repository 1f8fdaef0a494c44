"""What the panel says of a version: in a menu, in the list of all, and once it is run or corrected."""

from dataclasses import dataclass
from datetime import datetime

from workbench.evaluation import METRICS
from workbench.widgets.core.data import TABLE
from workbench.widgets.core.model_picker import short_name
from workbench.widgets.core.parts import count
from workbench.widgets.store.versions import Version

HEADER = ["Version", "Saved", "Data", "Model", "Instruction", "Technique", "Items", "Score"]


@dataclass(frozen=True)
class Caption:
    """`data` is what to call its data. `corrected` says that targets of that data have been corrected."""

    version: Version
    data: str
    corrected: bool

    @property
    def title(self) -> str:
        version = self.version
        model = short_name(version.model.partition(" at http")[0])
        facts = [version.name, self._score, self.data, version.settings.name, model]
        return " · ".join([*facts, f"{self._items} items", *(["recorded"] if version.recorded else [])])

    @property
    def cells(self) -> list[str]:
        version = self.version
        saved = datetime.fromisoformat(version.saved).astimezone().strftime("%b %d, %H:%M")
        about = [version.name, saved, self.data, version.model, version.settings.prompt.instruction]
        remarks = ["(recorded)" if version.recorded else "", version.troubles.cause]
        score = " ".join(filter(None, [self._score, *remarks]))
        checks = f"; {count(len(version.settings.checks), 'check')}" if version.settings.checks else ""
        return [*about, version.settings.name + checks, self._items, score]

    @property
    def _items(self) -> str:
        finished, total = self.version.finished, self.version.settings.items
        return f"{total:,}" if finished == total else f"{finished:,} of {total:,}"

    @property
    def _score(self) -> str:
        version = self.version
        words = [
            version.score,
            f"on {count(version.scored, 'target')}" if 0 < version.scored < version.finished else "",
            "as saved" if self.corrected else "",
            f"({version.troubles.brief})" if version.troubles.brief else "",
        ]
        return " ".join(filter(None, words))


def other_data(name: str, chosen: str) -> str:
    """What to call the data of a version that did not run on the `chosen` data.

    >>> other_data("your table", "tickets"), other_data("a.xlsx", "a.xlsx"), other_data("tickets", "a.xlsx")
    ('another table', 'other rows of a.xlsx', 'tickets')
    """
    if name == TABLE:
        return "another table"
    return f"other rows of {name}" if name == chosen else name


def since(version: Version, corrected: int) -> str:
    """What corrections have done to a version's score."""
    if not corrected:
        return ""
    since = f"{count(corrected, 'target')} corrected since {version.name} ran"
    if version.run.metric not in METRICS:
        return f"{since}. Run again to score against {'it' if corrected == 1 else 'them'}."
    return f"{since}, so it is scored again here. The menus show its score as saved, {version.score}."


def next_step(version: Version) -> str:
    troubles = version.troubles
    failed = f"{count(troubles.failed, 'item')} failed." if troubles.failed else ""
    failed += " Run again to complete it." if troubles.mendable else ""
    return f"{failed} {troubles.about_cuts}".strip()
