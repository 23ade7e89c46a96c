"""The present bids, indexed so that a step never visits a b-thread that it does not concern."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from bp.errors import ProgramError
from bp.events import Event, IndexKey
from bp.foresight import Scene
from bp.parts import holds_event
from bp.selection import Request
from bp.statements import Sync
from bp.threads import BThread, source_name

_by_order = attrgetter("order")


class Agenda:
    """Who requests, waits for and blocks each event.

    `add` and `remove` are the runtime's inner loop, which is why they spell out their steps.
    """

    def __init__(self, scene: Scene, added_threads: int) -> None:
        self._scene = scene
        self._added_threads = added_threads
        # For each requester, the event's first place in its request.
        self._requesters: dict[Event, dict[BThread, int]] = {}
        self._waiters: dict[Event, dict[BThread, None]] = {}
        self._block_counts: dict[Event, int] = {}
        # Priority -> event -> number of requests, for the events that no list blocks.
        self._ready: dict[float, dict[Event, int]] = {}
        # Bids with an event set or an interrupt, which have to be asked about each event.
        self._askers: dict[IndexKey, dict[BThread, None]] = {}
        self._set_blockers: dict[IndexKey, dict[BThread, None]] = {}

    @property
    def has_requests(self) -> bool:
        """Whether anything is requested, blocked or not."""
        return bool(self._requesters)

    def add(self, thread: BThread, statement: Sync) -> None:
        """File a b-thread's bid."""
        thread.statement = statement
        request, wait_for, block, interrupt, priority, _ = statement
        rank = -1
        for event in request:
            rank += 1
            requesters = self._requesters.get(event)
            if requesters is None:
                self._requesters[event] = {thread: rank}
            elif thread in requesters:
                continue
            else:
                requesters[thread] = rank
            if event not in self._block_counts:
                self._offer(event, priority)
        if interrupt or type(wait_for) is not tuple:
            _file(self._askers, thread, _keys(wait_for) + _keys(interrupt))
        else:
            for event in wait_for:
                waiters = self._waiters.get(event)
                if waiters is None:
                    self._waiters[event] = {thread: None}
                else:
                    waiters[thread] = None
        if type(block) is tuple:
            for event in block:
                count = self._block_counts.get(event, 0)
                self._block_counts[event] = count + 1
                if not count and event in self._requesters:
                    for other in self._requesters[event]:
                        self._withdraw(event, other.statement.priority)
        else:
            _file(self._set_blockers, thread, _keys(block))

    def remove(self, thread: BThread) -> None:
        """Take a b-thread's bid back."""
        request, wait_for, block, interrupt, priority, _ = thread.statement
        for event in request:
            requesters = self._requesters.get(event)
            if requesters and requesters.pop(thread, None) is not None:
                if not requesters:
                    del self._requesters[event]
                if event not in self._block_counts:
                    self._withdraw(event, priority)
        if interrupt or type(wait_for) is not tuple:
            _unfile(self._askers, thread, _keys(wait_for) + _keys(interrupt))
        else:
            for event in wait_for:
                waiters = self._waiters.get(event)
                if waiters:
                    waiters.pop(thread, None)
                    if not waiters:
                        del self._waiters[event]
        if type(block) is tuple:
            for event in block:
                count = self._block_counts.pop(event)
                if count > 1:
                    self._block_counts[event] = count - 1
                elif event in self._requesters:
                    for other in self._requesters[event]:
                        self._offer(event, other.statement.priority)
        else:
            _unfile(self._set_blockers, thread, _keys(block))

    def _offer(self, event: Event, priority: float) -> None:
        level = self._ready.get(priority)
        if level is None:
            self._ready[priority] = {event: 1}
        else:
            level[event] = level.get(event, 0) + 1

    def _withdraw(self, event: Event, priority: float) -> None:
        level = self._ready[priority]
        count = level[event]
        if count > 1:
            level[event] = count - 1
        elif len(level) > 1:
            del level[event]
        else:
            del self._ready[priority]

    def selectable(self) -> tuple[float, list[Event]]:
        """Return the highest priority that has an unblocked request, and its events.

        These may only equal the ones that a run would deliver, which `as_requested` gives.
        """
        if self._ready and not self._set_blockers:
            priority = max(self._ready)
            return priority, list(self._ready[priority])
        for priority in sorted(self._ready, reverse=True):
            requested = [self.as_requested(event, priority) for event in self._ready[priority]]
            events = [event for event in requested if not self.is_blocked(event)]
            if events:
                return priority, events
        return 0, []

    def as_requested(self, event: Event, priority: float) -> Event:
        """Return the one event that stands for all equal requests at a priority.

        Equal events can differ, as with data `1` and `True`. The first requester's counts.
        """
        requesters = self._requesters[event]
        if len(requesters) == 1:
            (first,) = requesters
        else:
            rivals = [thread for thread in requesters if thread.statement.priority == priority]
            first = min(rivals, key=self._precedence)
        return first.statement.request[requesters[first]]

    def _precedence(self, thread: BThread) -> tuple[int, tuple[str, str]]:
        # Live copies and children go by name: a state does not tell the checker which is older.
        return min(thread.order, self._added_threads + 1), thread.start.sort_key

    def is_blocked(self, event: Event) -> bool:
        """Return whether any b-thread blocks the event."""
        if event in self._block_counts:
            return True
        if not self._set_blockers:
            return False
        if not (blockers := _filed_under(self._set_blockers, event)):
            return False
        # A block outweighs a predicate that fails, or the order of asking would decide a run.
        failure, scene = None, self._scene.still()
        for thread in blockers:
            try:
                if scene.blocks(thread.statement.block, event, source_name(thread.name)):
                    return True
            except ProgramError as error:
                failure = failure or error
        if failure:
            raise failure
        return False

    def blocks(self, thread: BThread, event: Event) -> bool:
        """Return whether one b-thread blocks the event."""
        return self._scene.blocks(thread.statement.block, event, source_name(thread.name))

    def is_requested(self, event: Event) -> bool:
        """Return whether any b-thread requests the event."""
        return event in self._requesters

    def unblocked_requests(self) -> list[Request]:
        """Return every request that is not blocked, in b-thread order."""
        requests = self.requests_for({e for level in self._ready.values() for e in level})
        return [request for request in requests if not self.is_blocked(request.event)]

    def requests_for(self, events: set[Event]) -> list[Request]:
        """Return every request for one of these requested events, in b-thread order."""
        threads = {thread for event in events for thread in self._requesters[event]}
        requests: list[Request] = []
        delivered: dict[tuple[Event, float], Event] = {}
        for thread in sorted(threads, key=_by_order):
            priority = thread.statement.priority
            for event in filter(events.__contains__, thread.statement.request):
                if (event, priority) not in delivered:
                    delivered[event, priority] = self.as_requested(event, priority)
                requests.append(Request(delivered[event, priority], priority, thread.name))
        return requests

    def concerned(self, event: Event) -> tuple[list[BThread], list[BThread]]:
        """Return the b-threads that the event interrupts, and those that it resumes."""
        resumed: dict[BThread, Any] = self._requesters.get(event, _NOBODY)
        resumed = resumed | self._waiters.get(event, _NOBODY)
        interrupted = []
        if self._askers:
            for thread in dict.fromkeys(_filed_under(self._askers, event)):
                source = source_name(thread.name)
                if holds_event(thread.statement.interrupt, event, source):
                    interrupted.append(thread)
                    resumed.pop(thread, None)
                elif thread in resumed or holds_event(thread.statement.wait_for, event, source):
                    resumed[thread] = None
            interrupted.sort(key=_by_order)
        return interrupted, sorted(resumed, key=_by_order)


_NOBODY: dict[BThread, Any] = {}


def _keys(events: Any) -> tuple[IndexKey, ...]:
    return events if type(events) is tuple else events.keys


def _file(
    index: dict[IndexKey, dict[BThread, None]], thread: BThread, keys: tuple[IndexKey, ...]
) -> None:
    for key in keys:
        index.setdefault(key, {})[thread] = None


def _unfile(
    index: dict[IndexKey, dict[BThread, None]], thread: BThread, keys: tuple[IndexKey, ...]
) -> None:
    for key in keys:
        threads = index.get(key)
        if threads:
            threads.pop(thread, None)
            if not threads:
                del index[key]


def _filed_under(index: dict[IndexKey, dict[BThread, None]], event: Event) -> list[BThread]:
    return [*index.get(event, ()), *index.get(event.name, ()), *index.get(None, ())]
