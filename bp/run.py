"""One execution of a program."""

from __future__ import annotations

import itertools
import math
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from random import Random
from typing import Any

from bp.context import Context
from bp.errors import ProgramError
from bp.events import Event
from bp.inbox import Inbox
from bp.listeners import Listener, as_listener
from bp.machine import Machine
from bp.parts import call_with
from bp.recipe import Recipe
from bp.selection import Request, Strategy, WhyNot, first_in_order, random_ties
from bp.statements import Choose, as_priority, function_name
from bp.threads import source_name
from bp.trace import Choice, Trace
from bp.values import plain

# On Windows before Python 3.14, Ctrl-C takes effect only when a wait returns.
_LONGEST_SLEEP = 0.2 if sys.platform == "win32" else None


class Run:
    """A program in progress, made by `Program.start`. Use `with`, or `close`, to clean up.

    Only `post` and `stop` may be called from another thread.

    >>> from bp import Program, sync
    >>> def ringer():
    ...     yield sync(request=Event("ring"))
    >>> program = Program()
    >>> program.add(ringer)
    >>> with program.start() as run:
    ...     print(run.step())
    ring
    """

    def __init__(
        self,
        recipe: Recipe,
        *,
        seed: int | None = None,
        strategy: Strategy = random_ties,
        listeners: Iterable[Listener | Callable[[Event], object]] = (),
        choices: Iterable[Choice] = (),
    ) -> None:
        self._random = Random(plain(seed))
        self._strategy = strategy
        self._listeners = [as_listener(listener) for listener in listeners]
        self._events: list[Event] = []
        self._choices: list[Choice] = []
        self._external: list[int] = []
        self._scripted: dict[tuple[int, str], deque[int]] = {}
        for choice in choices:
            self._scripted.setdefault((choice.step, choice.thread), deque()).append(choice.option)
        self._inbox = Inbox()
        self._outcome: str | None = None
        self._machine = Machine(recipe, self._pick, self._listeners)
        try:
            self._machine.begin()
        except ProgramError as error:
            self._fail(error)
            raise

    @property
    def trace(self) -> Trace:
        """The events so far."""
        return Trace(self._events, self._choices, self._external, self._outcome or self._standing())

    @property
    def context(self) -> Context:
        """A read-only view of the entities."""
        return Context(self._machine.store)

    @property
    def threads(self) -> tuple[str, ...]:
        """The names of the b-threads that have not ended, in the order in which they started."""
        return tuple(self._machine.threads)

    def selectable(self) -> tuple[Event, ...]:
        """Return the unblocked requests of the highest priority."""
        if self._machine.ended:
            return ()
        priority, events = self._machine.agenda.selectable()
        return tuple([self._machine.agenda.as_requested(event, priority) for event in events])

    def step(self, event: Event | None = None) -> Event | None:
        """Select one event and run the b-threads to their next bids; `None` if none can be.

        Give `event` to decide the selection yourself. It must be requested and not blocked.
        """
        if self._machine.ended or self._outcome:
            if event is not None:
                raise ValueError(f"{event} cannot be selected: the run is over")
            return None
        try:
            if event is None:
                event = self._select()
                if event is None:
                    return None
            elif not self._is_open(event):
                raise ValueError(f"after {len(self._events)} events, {self.why_not(event)}")
            self._events.append(event)
            for listener in self._listeners:
                listener.selected(event)
            self._machine.fire(event)
        except ProgramError as error:
            self._fail(error)
            raise
        return event

    def finish(self, max_steps: int | None = None) -> Trace:
        """Step until nothing can be selected or `max_steps` more events have been; then close."""
        step = self.step
        with self:
            for _ in itertools.count() if max_steps is None else range(max_steps):
                if step() is None:
                    break
            else:
                if self.selectable():
                    self._close("limit")
        return self.trace

    def why_not(self, event: Event) -> WhyNot:
        """Say which b-threads request the event now, block it or outrank it."""
        threads = self._machine.threads.values()
        requests = tuple(
            Request(event, thread.statement.priority, thread.name)
            for thread in threads
            if event in thread.statement.request
        )
        blockers = tuple(t.name for t in threads if self._machine.agenda.blocks(t, event))
        own = max((request.priority for request in requests), default=math.inf)
        rivals = tuple(r for r in self._machine.agenda.unblocked_requests() if r.priority > own)
        return WhyNot(event, requests, blockers, rivals, self._machine.ended)

    def post(self, event: Event, priority: float = -math.inf) -> None:
        """Queue an external event. It waits while it is blocked.

        It is selected when no b-thread's request can be, or ahead of those below `priority`.
        """
        if not isinstance(event, Event):
            raise TypeError(f'post() takes an event, not {event!r}; write: Event("name")')
        self._inbox.put(event, as_priority(priority))

    def stop(self) -> None:
        """Make `serve` return as soon as nothing more can be selected."""
        self._inbox.stop()

    def serve(self) -> Trace:
        """Run, sleeping while there is nothing to do, until the program ends or `stop`."""
        woken = threading.Event()
        self._inbox.wake = woken.set
        with self:
            while (busy := self._serve_one(woken.clear)) is not None:
                if not busy:
                    woken.wait(_LONGEST_SLEEP)
        return self.trace

    async def serve_async(self) -> Trace:
        """Like `serve`, but let other asyncio tasks run between events."""
        import asyncio  # Slow to load, and most programs never need it.

        woken, loop = asyncio.Event(), asyncio.get_running_loop()
        self._inbox.wake = lambda: loop.is_closed() or loop.call_soon_threadsafe(woken.set)
        with self:
            while (busy := self._serve_one(woken.clear)) is not None:
                await (asyncio.sleep(0) if busy else woken.wait())
        return self.trace

    def close(self) -> None:
        """End the remaining b-threads, running their `finally` blocks."""
        if not self._outcome:
            standing = self._standing()
            self._close("stopped" if standing == "running" else standing)

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _serve_one(self, clear_signal: Callable[[], None]) -> bool | None:
        """Return whether an event was selected, or `None` when serving is over."""
        # In this order, a post or stop that comes during the step is never missed.
        clear_signal()
        stopping = self._inbox.stopping
        if self.step() is not None:
            return True
        if self._machine.ended or self._outcome:
            return None
        if stopping:
            self._close("stopped")
            return None
        return False

    def _is_open(self, event: Event) -> bool:
        agenda = self._machine.agenda
        return agenda.is_requested(event) and not agenda.is_blocked(event)

    def _select(self) -> Event | None:
        agenda = self._machine.agenda
        priority, events = agenda.selectable()
        if self._inbox.waiting:
            posted = self._inbox.take(agenda.is_blocked, priority if events else None)
            if posted is not None:
                self._external.append(len(self._events))
                return posted
        if not events:
            return None
        if self._strategy is random_ties:
            event = events[int(self._random.random() * len(events))]
            return agenda.as_requested(event, priority)
        if self._strategy is first_in_order:
            # Like the checker, it never asks a predicate about an event that is outranked.
            return first_in_order(agenda.requests_for(set(events)), self._random)
        source = f"strategy {function_name(self._strategy)}"
        event = call_with(None, source, self._strategy, agenda.unblocked_requests(), self._random)
        if not isinstance(event, Event) or not self._is_open(event):
            raise ProgramError(source, f"returned {event!r}, not one of the events it was given")
        return event

    def _pick(self, thread: str, choose: Choose) -> Any:
        step = len(self._events)
        scripted = self._scripted.get((step, thread))
        if scripted is None and self._scripted:
            scripted = self._scripted.get((step, self._machine.stable_name(thread)))
        if scripted:
            option = scripted.popleft()
            if option >= len(choose.options):
                raise ProgramError(source_name(thread), "has fewer options than in the trace")
        else:
            (option,) = self._random.choices(range(len(choose.options)), choose.weights)
        self._choices.append(Choice(step, thread, option, choose.options[option]))
        return choose.options[option]

    def _standing(self) -> str:
        if self._machine.ended:
            return "ended"
        if not self._machine.agenda.has_requests:
            return "finished"
        return "running" if self.selectable() else "deadlock"

    def _close(self, outcome: str) -> None:
        self._outcome = outcome
        try:
            self._machine.shut_down(quietly=outcome == "failed")
        except ProgramError as error:
            self._outcome = "failed"
            error.trace = self.trace
            raise
        finally:
            for listener in self._listeners:
                listener.closed(self.trace)

    def _fail(self, error: ProgramError) -> None:
        self._close("failed")
        error.trace = self.trace
