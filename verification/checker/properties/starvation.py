"""Why an event never happens on a loop: it is blocked, outranked, not chosen or not requested.

A plain run is asked, so a check and a replay give the same reasons.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from bp import Event, EventSet, ProgramError
from bp.machine import Machine
from bp.parts import holds_event
from verification.checker.violations import events_in, some_of

_BLOCKED, _OUTRANKED = "blocked by", "outranked by"
_NOT_CHOSEN, _NOT_REQUESTED = "possible but not chosen", "not requested"
_LEFT_TO_ENVIRONMENT = "left to the environment, which need not act"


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
        # Each wish is a verb with the text of its events.
        self._obstacles: dict[tuple[str, str], Obstacles] = defaultdict(Obstacles)
        self._present: dict[tuple[str, str], Event | EventSet] = {}
        self._granted: set[tuple[str, str]] = set()
        self._woken_by: set[str] = set()

    def note_state(
        self, machine: Machine, selectable: Collection[Event], own: Collection[Event]
    ) -> None:
        """Take in a state of the loop, as `Obstacles.note` does."""
        bid = machine.threads[self._name].statement
        roles = {"requests": bid.request, "waits for": bid.wait_for, "would end at": bid.interrupt}
        self._present = {}
        for verb, events in roles.items():
            if isinstance(events, EventSet):
                self._present[verb, events_in(events)] = events
            else:
                self._present.update({(verb, str(event)): event for event in events})
        for wish, wanted in self._present.items():
            self._obstacles[wish].note(machine, wanted, selectable, own)

    def note_event(self, event: Event) -> None:
        """Take in the event that was selected in that state."""
        for wish, wanted in self._present.items():
            if _is_among(event, wanted):
                self._granted.add(wish)
                self._woken_by.add(str(event))

    def lines(self) -> list[str]:
        """Return a sentence for each wish that the loop never grants, and one for the others."""
        name = self._name
        lines = [
            f"{name} {verb} {events}, and never gets it on the loop: it is {obstacles}"
            for (verb, events), obstacles in self._obstacles.items()
            if (verb, events) not in self._granted
        ]
        if self._woken_by:
            lines.append(f"{name} moves on at {some_of(sorted(self._woken_by))}, but stays hot")
        return lines or [f"{name} requests nothing, and waits for nothing"]


def _requested(machine: Machine, wanted: Event | EventSet) -> list[Event]:
    if isinstance(wanted, Event):
        return [wanted] if machine.agenda.is_requested(wanted) else []
    bids = [thread.statement for thread in machine.threads.values()]
    return [event for bid in bids for event in bid.request if _is_among(event, wanted)]


def _is_among(event: Event, wanted: Event | EventSet) -> bool:
    if isinstance(wanted, Event):
        return event == wanted
    try:
        return holds_event(wanted, event, "a predicate")
    except ProgramError:  # No run asks it about an event that is not selected.
        return False
