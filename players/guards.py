"""A controller's rules, grouped by the events that they guard."""

from __future__ import annotations

from typing import NamedTuple

from players.controllers import Controller
from players.plants.patterns import Pattern


class Guard(NamedTuple):
    """The rules that name exactly these events, each by its index. A rule is in one such group."""

    events: tuple[Pattern, ...]
    """Empty for the rules that apply to every controllable event."""
    rules: tuple[int, ...]
    also: tuple[int, ...]
    """The rules of other groups that apply to all these events too."""


def guards_of(controller: Controller) -> list[Guard]:
    """Return the groups: first those of one event, then of several, and last that of all.

    >>> from players.controllers import BlockingRule
    >>> start, stop = Pattern("start"), Pattern("stop")
    >>> rules = BlockingRule((start, stop)), BlockingRule((start,)), BlockingRule((stop, start))
    >>> [(guard.rules, guard.also) for guard in guards_of(Controller(rules))]
    [((1,), (0, 2)), ((0, 2), ())]
    """
    members: dict[tuple[Pattern, ...], list[int]] = {}
    for index, rule in enumerate(controller.rules):
        events = controller.events_of(rule)
        if not rule.block and len(events) > 1:
            events = ()
        members.setdefault(tuple(sorted(set(events), key=str)), []).append(index)
    guards = []
    for events in sorted(members, key=lambda own: (not own, len(own) > 1, list(map(str, own)))):
        wider = [other for other in members if other != events and _includes(other, events)]
        also = sorted(index for other in wider for index in members[other])
        guards.append(Guard(events, tuple(members[events]), tuple(also)))
    return guards


def _includes(wider: tuple[Pattern, ...], events: tuple[Pattern, ...]) -> bool:
    if not wider or not events:
        return not wider
    return all(any(pattern.covers(event) for pattern in wider) for event in events)
