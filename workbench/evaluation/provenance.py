"""Where a run's replies came from: how old the stored ones are, and whether one model gave them all."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from workbench.models.calls import Call

DOUBT = "The models may differ"
SITTING = timedelta(hours=1)
"""Stored replies that were made within this time are taken for one model's."""


def request_of(call: Call) -> str:
    return repr((call.model, call.prompt, call.parameters))


def _stored(calls: Sequence[Call]) -> list[Call]:
    """The replies from the cache, apart from those that another item of the same run had just put there."""
    cached = {request_of(call): call for call in calls if call.source == "cache"}
    live = {request_of(call) for call in calls if call.source == "live"} if cached else set()
    return [call for request, call in cached.items() if request not in live]


def stored_from_servers(calls: Sequence[Call]) -> list[Call]:
    """A local model's stored reply is tied to its weights. A server may have changed since it gave one."""
    earlier = [*_stored(calls), *(call for call in calls if call.source == "recording")]
    return [call for call in earlier if "system_fingerprint" in call.details]


def _times(calls: Sequence[Call]) -> list[datetime]:
    return sorted(datetime.fromisoformat(call.made) for call in calls if call.made)


def stored_notes(calls: Sequence[Call]) -> list[str]:
    if not (stored := _stored(calls)):
        return []
    times = _times(stored)
    age = f"the oldest made on {times[0]:%Y-%m-%d at %H:%M} UTC" if times else "of unknown age"
    rest = ", and some of unknown age" if 0 < len(times) < len(stored) else ""
    return [f"{len(stored):,} of {len(set(map(request_of, calls))):,} replies were stored, {age}{rest}."]


def model_notes(a: Sequence[Call], b: Sequence[Call]) -> list[str]:
    """Where two runs asked a model of one name, the reasons to doubt that it was one model."""
    notes = []
    for name in sorted({call.model for call in a} & {call.model for call in b}):
        sides = [[call for call in calls if call.model == name] for calls in (a, b)]
        both = [*sides[0], *sides[1]]
        versions = sorted({call.version for call in both if call.version})
        if len(versions) > 1:
            notes.append(f"{DOUBT}: {name} answered as {' and as '.join(versions)}.")
        elif any(map(_unversioned, both)) and _made_apart(*sides):
            notes.append(
                f"{DOUBT}: some replies of {name} were stored earlier, and its server names "
                "no version. If it has changed since, run both again with cache=False."
            )
    return notes


def _unversioned(call: Call) -> bool:
    """A server that only repeats the name that it was asked for says nothing of the model behind it."""
    return "system_fingerprint" in call.details and call.version in (None, call.model)


def _made_apart(a: Sequence[Call], b: Sequence[Call]) -> bool:
    both = [*a, *b]
    if not (stored := _stored(both)):
        return False
    times = _times(stored)
    return any(call.source == "live" for call in both) or (
        bool(times) and (len(times) < len(stored) or times[-1] - times[0] > SITTING)
    )
