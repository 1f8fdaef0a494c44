"""What the notebooks share: the reader's data, sizes, a stand-in model and self-checking exercises."""

from workbench.lessons.data import documents, examples, has, library, split
from workbench.lessons.exercises import check
from workbench.lessons.setting import able, size
from workbench.lessons.showing import rows

__all__ = ["able", "check", "documents", "examples", "has", "library", "rows", "size", "split"]
