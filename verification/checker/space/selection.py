"""Which events can be selected in a state, and who requests and blocks them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from bp import Event, ProgramError
from bp.lowlevel import Recipe, Scene, source_name
from verification.checker.purity.monitor import Monitor
from verification.checker.refusal import Refusal, Unrepeatable, differs_on_replay
from verification.checker.space.contexts import (
    Contexts,
    LazyTable,
    Memo,
    Numbering,
    Recorder,
    Snapshot,
)
from verification.checker.space.stepping import ENDED, State
from verification.checker.space.threads import Threads

_Request = tuple[float, int, int]
"""The negated priority, the event's number, and one number for all events that equal it."""


class Selector:
    """Reads the bids of a state. A b-thread's state and an event are each given by number."""

    def __init__(
        self,
        recipe: Recipe,
        monitor: Monitor,
        threads: Threads,
        contexts: Contexts,
        events: Numbering[Event],
    ) -> None:
        self._recipe, self._monitor = recipe, monitor
        self._threads, self._contexts = threads, contexts
        self._numbering, self._events = events, events.values
        # Events that are equal, such as those with data 1 and True, are blocked as one.
        self._classes: dict[Event, int] = {}
        self._first_of_class: dict[int, int] = {}
        self._has_variants = False
        """Whether two requested events were equal, and yet had different numbers."""
        self._order = {thread.name: index for index, thread in enumerate(recipe.threads)}
        self._requests = LazyTable(self._requests_of)
        self._ranked: dict[int, tuple[_Request, ...]] = {}  # By a bid's id: states share bids.
        self._priorities: set[float] = set()
        self._blocks = LazyTable(self._blocks_of)
        # The b-thread states that block an event set, which has to be asked about each event.
        self._set_blockers: set[int] = set()
        self._set_blocks: dict[tuple[int, int], bool | Memo] = {}

    @property
    def has_priorities(self) -> bool:
        """Whether the requests that were seen so far differ in priority."""
        return len(self._priorities) > 1

    def selectable(self, state: State, excluded: Iterable[int] = ()) -> Iterable[int]:
        """Return the unblocked requests of the highest priority, but for the `excluded` classes."""
        threads, context = state[1:], self._contexts.snapshots[state[0] >> 1]
        blocked = set(excluded).union(*filter(None, map(self._blocks.__getitem__, threads)))
        blockers = self._set_blockers and self._set_blockers.intersection(threads)
        candidates: list[_Request] = []
        for requests in sorted(filter(None, map(self._requests.__getitem__, threads))):
            if candidates and requests[0][0] != candidates[0][0] and not blockers:
                break
            for request in requests:
                if request[2] not in blocked:
                    candidates.append(request)
        candidates.sort()
        if self._has_variants:
            candidates = self._delivered(candidates, threads)
        events: dict[int, None] = {}
        best = None
        for rank, event, _ in candidates:
            if events and rank != best:
                break
            if blockers:
                try:
                    if any(self._blocks_or_fails(number, event, context) for number in blockers):
                        continue
                except ProgramError:
                    if any(
                        self.blocks(number, self._events[event], context) for number in blockers
                    ):
                        continue  # As in a run, a block outweighs a predicate that fails.
                    raise
            best = rank
            events[event] = None
        if blockers and self._monitor.runs_bppy:
            self._require_answers(threads, blockers, context)
        return events

    def offers(self, state: State) -> Iterator[Iterable[int]]:
        """Yield what can be selected, then what could if all that were blocked, and so on."""
        excluded: set[int] = set()
        while not state[0] & ENDED and (events := self.selectable(state, excluded)):
            yield events
            excluded.update(self._class_of(self._events[event]) for event in events)

    def requested(self, state: State) -> set[int]:
        """Return the events that are requested, blocked or not."""
        return {event for number in state[1:] for _, event, _ in self._requests[number]}

    def requester(self, state: State, event: int) -> tuple[str, int]:
        """Return a b-thread that requests an event, and the event's index in its request."""
        found = [
            (rank, self._threads.locals[number].thread.name, index)
            for number in filter(self._requests.__getitem__, state[1:])
            for index, (rank, requested, _) in enumerate(self._requests[number])
            if requested == event
        ]
        return min(found)[1:]

    def blocks(self, number: int, event: Event, context: Snapshot) -> bool:
        """Return whether a b-thread's state blocks the event. A predicate that fails does not."""
        try:
            local, scene = self._threads.locals[number], Scene(self._recipe, context)
            return self._threads.bid_holds(local, "block", event, scene.blocks)
        except ProgramError:
            return False

    def surely_blocks(self, number: int, event: int, context: Snapshot) -> bool:
        """Like `blocks`, for an event that has a number, and much faster."""
        try:
            return self._blocks_or_fails(number, event, context)
        except ProgramError:
            return False

    def _blocks_or_fails(self, number: int, event: int, context: Snapshot) -> bool:
        """Like `surely_blocks`, but a predicate may fail. The answer is kept in a memo."""
        known = self._set_blocks.get((number, event))
        answer = known.get(context) if isinstance(known, Memo) else known
        if answer is None:
            local, reads = self._threads.locals[number], Recorder(context)
            holds = Scene(self._recipe, reads).blocks
            answer = self._threads.bid_holds(local, "block", self._events[event], holds)
            memo = known if isinstance(known, Memo) else Memo()
            if not memo.put(context, reads.questions, answer):
                raise differs_on_replay(source_name(local.thread.name))
            self._set_blocks[number, event] = memo if reads.questions else answer
        return answer

    def _require_answers(
        self, threads: State, blockers: Collection[int], context: Snapshot
    ) -> None:
        """BPpy also asks event sets about requests that are outranked, or that others block."""
        requests = list(chain.from_iterable(map(self._requests.__getitem__, threads)))
        if self._has_variants:
            requests = self._delivered(requests, threads)
        for _, event, _ in requests:
            try:
                for number in blockers:
                    self._blocks_or_fails(number, event, context)
            except ProgramError as error:
                raise Refusal(
                    f"{error.summary}, when its event set is asked about {self._events[event]}. "
                    "That event cannot be selected, but BPpy may ask all the same"
                ) from None

    def _delivered(self, requests: list[_Request], threads: State) -> list[_Request]:
        """Of equal requests at one priority, keep the one that a run delivers: the first.

        B-threads count in the order in which they were added, and then the others by name.
        """
        last = len(self._order)
        names = {number: self._threads.locals[number].thread.name for number in threads}
        order = {number: self._order.get(name, last) for number, name in names.items()}
        first: dict[tuple[float, int], tuple[int, int]] = {}
        for number in sorted(threads, key=lambda number: (order[number], names[number])):
            own = {(rank, equals): event for rank, event, equals in self._requests[number][::-1]}
            for key, event in own.items():
                delivered, requester = first.setdefault(key, (event, number))
                if delivered != event and order[requester] == last and self._monitor.runs_bppy:
                    # BPpy takes the older one's, and a state does not say which that is.
                    raise Unrepeatable(
                        f"{names[requester]} and {names[number]} request equal events that "
                        f"differ, {self._events[event]}; put what tells them apart in their data"
                    )
        return [
            (rank, event, equals)
            for rank, event, equals in requests
            if first[rank, equals][0] == event
        ]

    def _requests_of(self, number: int) -> tuple[_Request, ...]:
        local = self._threads.locals[number]
        bid = local.statement
        if id(bid) not in self._ranked:
            source = source_name(local.thread.name)
            if bid.request:
                self._priorities.add(bid.priority)
            self._ranked[id(bid)] = tuple(
                (-bid.priority, self._numbering.number(event, source), self._class_of(event))
                for event in bid.request
            )
            for _, event, equals in self._ranked[id(bid)]:
                if self._first_of_class.setdefault(equals, event) != event:
                    self._has_variants = True
        return self._ranked[id(bid)]

    def _blocks_of(self, number: int) -> tuple[int, ...]:
        block = self._threads.locals[number].statement.block
        if type(block) is tuple:
            return tuple(map(self._class_of, block))
        self._set_blockers.add(number)
        return ()

    def _class_of(self, event: Event) -> int:
        return self._classes.setdefault(event, len(self._classes))
