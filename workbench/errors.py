"""What can go wrong, sorted by what a run should do about it."""


class SetupError(ValueError):
    """Every item would fail alike (a missing key, a dead server, a misspelt field), so a run ends."""


class ModelError(RuntimeError):
    """One call failed. Its item counts as `failed`, and a run goes on."""


class Rejected(ModelError):
    """A call failed for what it holds, so it would fail again. Its item is wrong, and a verdict stands."""


class PromptTooLong(Rejected, ValueError):
    """A prompt and its reply do not fit the model's context."""


class Stopped(BaseException):
    """The job was told to stop. Not an `Exception`, so that no `except Exception` carries on past it."""


class BudgetSpent(Stopped):
    """The next call could take a budget past its cap."""


class DownloadNeeded(Stopped):
    """A call needs weights that are not on this machine, in a job that must ask before it downloads."""
