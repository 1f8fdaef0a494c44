"""What lowered a score apart from wrong answers. It is shown wherever the score is."""

from collections import Counter
from dataclasses import dataclass

import workbench as wb


@dataclass(frozen=True)
class Troubles:
    """How many items `failed`, with the commonest `cause`, and how many replies were `cut` short.

    Of the failures, running again may cure the `mendable` ones.
    """

    failed: int = 0
    cause: str = ""
    cut: int = 0
    mendable: int = 0

    @classmethod
    def of(cls, run: wb.Run) -> "Troubles":
        causes = Counter(result.error or "" for result in run.results if result.status == "failed")
        cause = causes.most_common(1)[0][0] if causes else ""
        return cls(causes.total(), cause, run.counts.get("truncated", 0), run.pending.get("failed", 0))

    def covers(self, note: str) -> bool:
        """Whether `sentences` say what this note of a run says."""
        return bool(self.cause and self.cause in note) or bool(self.cut and "max_tokens" in note)

    @property
    def brief(self) -> str:
        """
        >>> Troubles(failed=24, cut=3).brief
        '24 failed, 3 cut short'
        """
        counts = {"failed": self.failed, "cut short": self.cut}
        return ", ".join(f"{number:,} {word}" for word, number in counts.items() if number)

    @property
    def about_failures(self) -> str:
        return f"{_items(self.failed)} failed: {self.cause}" if self.failed else ""

    @property
    def about_cuts(self) -> str:
        if not self.cut:
            return ""
        return (
            f"The reply to {_items(self.cut)} was cut short, and a cut reply counts as no answer. "
            "Raise max_tokens, or ask for less."
        )

    @property
    def sentences(self) -> list[str]:
        return [sentence for sentence in (self.about_failures, self.about_cuts) if sentence]


def _items(number: int) -> str:
    return "1 item" if number == 1 else f"{number:,} items"
