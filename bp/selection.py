"""Strategies that pick the next event, and the reasons why an event was not picked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, TypeAlias

from bp.events import Event


class Request(NamedTuple):
    """One b-thread's request for one event."""

    event: Event
    priority: float
    thread: str


Strategy: TypeAlias = Callable[[Sequence[Request], Random], Event]
"""Gets the unblocked requests in b-thread order, and returns the event of one of them."""


def random_ties(requests: Sequence[Request], random: Random) -> Event:
    """Pick uniformly among the distinct events of the highest priority."""
    highest = max(request.priority for request in requests)
    tied = dict.fromkeys(request.event for request in requests if request.priority == highest)
    return random.choice(list(tied))


def first_in_order(requests: Sequence[Request], random: Random) -> Event:
    """Pick the first request of the highest priority."""
    return max(requests, key=lambda request: request.priority).event


@dataclass(frozen=True)
class WhyNot:
    """Where one event stands in one state: the answer to "why not?"."""

    event: Event
    requested_by: tuple[Request, ...]
    blocked_by: tuple[str, ...]
    outranked_by: tuple[Request, ...]
    ended: bool = False

    @property
    def selectable(self) -> bool:
        """Whether the event can be the next one."""
        return bool(self.requested_by) and not (self.blocked_by or self.outranked_by or self.ended)

    def __str__(self) -> str:
        lines = [f"{self.event} {'can' if self.selectable else 'cannot'} be selected"]
        if self.ended:
            lines.append("the program has ended")
        lines += [
            f"requested by {request.thread} at priority {request.priority}"
            for request in self.requested_by
        ] or ["nothing requests it"]
        lines += [f"blocked by {thread}" for thread in self.blocked_by]
        lines += [
            f"outranked by {request.thread}, which requests {request.event} "
            f"at priority {request.priority}"
            for request in self.outranked_by
        ]
        return "\n  ".join(lines)
