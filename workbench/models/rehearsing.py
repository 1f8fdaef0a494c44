"""What a technique must know while an estimate walks through it."""

from workbench.models import scope

NOT_RUN = "An estimate runs no tool or action, so this has no result."


def rehearsing() -> bool:
    return scope.current().rehearse is not None


def guessing() -> bool:
    """Whether the item in hand has had a blank in place of a reply, so that its real course is unknown."""
    return rehearsing() and any(call.source == "live" for log in scope.current().traces for call in log.calls)


def not_run() -> str:
    """The observation that stands in for one that only the user's own code could give."""
    scope.note(NOT_RUN)
    return NOT_RUN
