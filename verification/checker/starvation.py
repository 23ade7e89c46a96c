"""Why an event does not happen, on a loop or at a stop: who blocks it, what outranks it, and so on.

A plain run is asked, so a check and a replay give the same reasons.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from bp import Event, EventSet, ProgramError
from bp.machine import Machine
from bp.parts import holds_event
from bp.spelling import some_of
from bp.statements import Sync

_BLOCKED, _OUTRANKED = "blocked by", "outranked by"
_NOT_CHOSEN, _NOT_REQUESTED = "possible but not chosen", "not requested"
_LEFT_TO_ENVIRONMENT = "left to the environment, which need not act"
_NO_WISH = "requests nothing, and waits for nothing"


class Obstacles:
    """What has kept some wanted events from happening, in the states of a run that were noted."""

    def __init__(self) -> None:
        self._culprits: dict[str, set[str]] = defaultdict(set)

    def note(
        self,
        machine: Machine,
        wanted: Event | EventSet,
        selectable: Collection[Event],
        own: Collection[Event],
    ) -> None:
        """Take in the present state. Of the selectable events, `own` are not the environment's."""
        requested = _requested(machine, wanted)
        if not requested:
            self._add(_NOT_REQUESTED)
        for event in requested:
            if event in selectable:
                self._add(_NOT_CHOSEN if event in own else _LEFT_TO_ENVIRONMENT)
            elif blockers := machine.blockers(event):
                self._add(_BLOCKED, blockers)
            else:
                self._add(_OUTRANKED, selectable)

    def __str__(self) -> str:
        parts = [
            f"{obstacle} {some_of(sorted(culprits))}".rstrip()
            for obstacle, culprits in sorted(self._culprits.items())
        ]
        return parts[0] if len(parts) == 1 else f"either {', or '.join(parts)}"

    def _add(self, obstacle: str, culprits: Collection[object] = ()) -> None:
        self._culprits[obstacle].update(map(str, culprits))


class Starvation:
    """What one hot b-thread wants all round a loop, and why it does not get it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._obstacles: dict[str, Obstacles] = defaultdict(Obstacles)
        """By wish, as `_wishes` words it."""
        self._would_grant: dict[str, list[Event]] = {}
        """For each present wish, the requested events that fit it."""
        self._constant: set[str] | None = None
        """The wishes that it has had in every state."""
        self._granted: set[str] = set()
        self._woken_by: set[str] = set()

    def note_state(
        self, machine: Machine, selectable: Collection[Event], own: Collection[Event]
    ) -> None:
        """Take in a state of the loop, as `Obstacles.note` does."""
        self._would_grant = {}
        for wish, wanted in _wishes(machine.threads[self._name].statement):
            self._obstacles[wish].note(machine, wanted, selectable, own)
            # Asked now, since a predicate may read variables that the step will change.
            self._would_grant.setdefault(wish, []).extend(_requested(machine, wanted))
        present = set(self._would_grant)
        self._constant = present if self._constant is None else self._constant & present

    def note_event(self, event: Event) -> None:
        """Take in the event that was selected in that state."""
        for wish, events in self._would_grant.items():
            if event in events:
                self._granted.add(wish)
                self._woken_by.add(str(event))

    def lines(self) -> list[str]:
        """Return a sentence for each wish that the loop never grants, and one for the others."""
        name, lines = self._name, []
        for wish, obstacles in self._obstacles.items():
            if wish in self._granted:
                continue
            if wish in (self._constant or ()):
                lines.append(f"{name} {wish}, and never gets it on the loop: it is {obstacles}")
            else:  # It may well happen at the other steps.
                lines.append(f"{name} {wish} at times, and never gets it then: it is {obstacles}")
        if self._woken_by:
            lines.append(f"{name} moves on at {some_of(sorted(self._woken_by))}, but stays hot")
        return lines or [f"{name} {_NO_WISH}"]


def why_still_hot(machine: Machine, selectable: Collection[Event]) -> list[str]:
    """Return a sentence for each wish of a hot b-thread, where a run stops or may stop.

    Any `selectable` events are the environment's.
    """
    lines = []
    for name, thread in sorted(machine.threads.items()):
        if not thread.statement.hot:
            continue
        wishes = _wishes(thread.statement)
        if not wishes:
            lines.append(f"{name} {_NO_WISH}")
        for wish, wanted in wishes:
            if machine.ended:
                lines.append(f"{name} {wish}, but the program has declared its end")
            else:
                obstacles = Obstacles()
                obstacles.note(machine, wanted, selectable, own=())
                lines.append(f"{name} {wish}, but it is {obstacles}")
    return lines


def _wishes(bid: Sync) -> list[tuple[str, Event | EventSet]]:
    """Return each event or set that would move a b-thread on, after words such as `requests a`."""
    roles = {"requests": bid.request, "waits for": bid.wait_for, "would end at": bid.interrupt}
    return [
        (f"{verb} {wanted}", wanted)
        for verb, events in roles.items()
        for wanted in ([events] if isinstance(events, EventSet) else dict.fromkeys(events))
    ]


def _requested(machine: Machine, wanted: Event | EventSet) -> list[Event]:
    if isinstance(wanted, Event):
        return [wanted] if machine.agenda.is_requested(wanted) else []
    bids = [thread.statement for thread in machine.threads.values()]
    return [event for bid in bids for event in bid.request if _is_among(event, wanted)]


def _is_among(event: Event, wanted: EventSet) -> bool:
    try:
        return holds_event(wanted, event, "a predicate")
    except ProgramError:  # No run asks it about an event that is not selected.
        return False
