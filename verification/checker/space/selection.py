"""Event selection for the `StateSpace`: which events can come next, and who bids on them.

An event can be selected if it is requested, nobody blocks it, and no such event has a higher
priority. Here, `number` always stands for one b-thread's state, as an index of `Threads.locals`.

Events that are equal can still differ, as those with data 1 and True do. Such *variants* have
numbers of their own, but make one *class*, and are blocked as one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from bp import Event, ProgramError
from bp.events import IndexKey
from bp.foresight import Scene
from bp.recipe import Recipe
from bp.threads import source_name
from verification.checker.purity.monitor import Monitor
from verification.checker.purity.workload import Remedy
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
"""The rank (the negated priority, so that the best sorts first), the event and its class."""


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
        self._classes: dict[Event, int] = {}
        self._first_of_class: dict[int, int] = {}
        self._has_variants = False
        """Whether two requested events were equal, and yet had different numbers."""
        self._order = {thread.name: index for index, thread in enumerate(recipe.threads)}
        self._requests = LazyTable(self._requests_of)
        self._ranked: dict[int, tuple[_Request, ...]] = {}  # By a bid's id: states share bids.
        self._priorities: set[float] = set()
        self._blocks = LazyTable(self._blocks_of)
        # The b-thread states that block an `EventSet`, which has to be asked about each event,
        # and the answers so far, by that state and the event.
        self._event_set_blockers: set[int] = set()
        self._blockers_under: dict[IndexKey, set[int]] = defaultdict(set)
        self._event_set_answers: dict[tuple[int, int], bool | Memo] = {}

    @property
    def has_priorities(self) -> bool:
        """Whether the requests that were seen so far differ in priority."""
        return len(self._priorities) > 1

    def selectable(self, state: State, excluded: Iterable[int] = ()) -> Iterable[int]:
        """Return the unblocked requests of the highest priority, but for the `excluded` classes."""
        threads = state[1:]
        context = self._contexts.snapshots[state[0] >> 1]  # The lowest bit is `ENDED`.
        blocked = set(excluded).union(*filter(None, map(self._blocks.__getitem__, threads)))
        blockers = self._event_set_blockers and self._event_set_blockers.intersection(threads)
        candidates: list[_Request] = []
        # Best bid first. All the requests of one bid have the same rank.
        for requests in sorted(filter(None, map(self._requests.__getitem__, threads))):
            # A lower rank matters only if an event set may yet block all the candidates.
            if candidates and requests[0][0] != candidates[0][0] and not blockers:
                break
            for request in requests:
                _, _, event_class = request
                if event_class not in blocked:
                    candidates.append(request)
        candidates.sort()
        if self._has_variants:
            candidates = self._delivered(candidates, threads)
        events: dict[int, None] = {}
        best_rank = None
        for rank, event, _ in candidates:
            if events and rank != best_rank:
                break
            if blockers:
                try:
                    if self._any_blocks(blockers, event, context):
                        continue
                except ProgramError:
                    if any(
                        self.blocks(number, self._events[event], context) for number in blockers
                    ):
                        continue  # As in a run, a block outweighs a predicate that fails.
                    raise
            best_rank = rank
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

    def requests(self, number: int) -> list[int]:
        """Return the events that a b-thread's state requests."""
        return [event for _, event, _ in self._requests[number]]

    def has_variant(self, number: int) -> bool:
        """Return whether a b-thread's state requests an event that only equals an earlier one."""
        requests = self._requests[number]
        return any(self._first_of_class[alike] != event for _, event, alike in requests)

    def requester(self, state: State, event: int) -> tuple[str, int]:
        """Return a b-thread that requests an event, and the event's index in its request."""
        found = [
            (rank, self._threads.locals[number].thread.name, index)
            for number in filter(self._requests.__getitem__, state[1:])
            for index, (rank, requested, _) in enumerate(self._requests[number])
            if requested == event
        ]
        _, name, index = min(found)
        return name, index

    def blocks(self, number: int, event: Event, context: Snapshot) -> bool:
        """Return whether a b-thread's state blocks the event. A predicate that fails does not."""
        try:
            local, scene = self._threads.locals[number], Scene(self._recipe, context)
            return self._threads.bid_holds(local, "block", event, scene.blocks)
        except ProgramError:
            return False

    def surely_blocks(self, number: int, event: int, context: Snapshot) -> bool:
        """Return what `blocks` does, for an event's number. It is faster, since it remembers."""
        try:
            return self.blocks_or_fails(number, event, context)
        except ProgramError:
            return False

    def blocks_or_fails(self, number: int, event: int, context: Snapshot) -> bool:
        """Return whether a b-thread's state blocks an event, or raise its predicate's error.

        The answer is remembered for all contexts that agree on what the predicate has read.
        """
        known = self._event_set_answers.get((number, event))
        answer = known.get(context) if isinstance(known, Memo) else known
        if answer is None:
            local, reads = self._threads.locals[number], Recorder(context)
            holds = Scene(self._recipe, reads).blocks
            answer = self._threads.bid_holds(local, "block", self._events[event], holds)
            if type(block := local.statement.block) is not tuple and block.has_predicate:
                source = source_name(local.thread.name)
                source = f"the in_context of {source}" if reads.questions else source
                self._monitor.workload.note(source, Remedy.PREDICATE, reads.questions)
            memo = known if isinstance(known, Memo) else Memo()
            if not memo.put(context, reads.questions, answer):
                raise differs_on_replay(source_name(local.thread.name))
            self._event_set_answers[number, event] = memo if reads.questions else answer
        return answer

    def _any_blocks(self, blockers: set[int], event: int, context: Snapshot) -> bool:
        answers, filed, asked = self._event_set_answers, self._blockers_under, self._events[event]
        # As in a run, a set is not asked about an event that its keys rule out.
        concerned = [blockers & filed[key] for key in (asked, asked.name, None) if key in filed]
        for number in chain.from_iterable(concerned):
            if answers.get((number, event)) is False:  # The commonest case, without a call.
                continue
            if self.blocks_or_fails(number, event, context):
                return True
        return False

    def _require_answers(
        self, threads: State, blockers: Collection[int], context: Snapshot
    ) -> None:
        """Refuse a BPpy program in which an event set fails on any request.

        BPpy also asks event sets about requests that are outranked, or that others block.
        """
        requests = list(chain.from_iterable(map(self._requests.__getitem__, threads)))
        if self._has_variants:
            requests = self._delivered(requests, threads)
        for _, event, _ in requests:
            try:
                for number in blockers:
                    self.blocks_or_fails(number, event, context)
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
        starts = {number: self._threads.locals[number].thread for number in threads}
        order = {number: self._order.get(start.name, last) for number, start in starts.items()}
        first: dict[tuple[float, int], tuple[int, int]] = {}
        for number in sorted(threads, key=lambda number: (order[number], starts[number].sort_key)):
            own = {
                (rank, event_class): event
                for rank, event, event_class in self._requests[number][::-1]
            }
            for key, event in own.items():
                delivered, requester = first.setdefault(key, (event, number))
                if delivered != event and order[requester] == last and self._monitor.runs_bppy:
                    # BPpy takes the older one's, and a state does not say which that is.
                    both = f"{starts[requester].name} and {starts[number].name}"
                    raise Unrepeatable(
                        f"{both} request equal events that differ, {self._events[event]}; "
                        "put what tells them apart in their data"
                    )
        return [
            (rank, event, event_class)
            for rank, event, event_class in requests
            if first[rank, event_class][0] == event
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
            for _, event, event_class in self._ranked[id(bid)]:
                if self._first_of_class.setdefault(event_class, event) != event:
                    self._has_variants = True
        return self._ranked[id(bid)]

    def _blocks_of(self, number: int) -> tuple[int, ...]:
        """Return the classes that a state blocks by listing events, or note its event set."""
        block = self._threads.locals[number].statement.block
        if type(block) is tuple:
            return tuple(map(self._class_of, block))
        self._event_set_blockers.add(number)
        for key in block.keys:
            self._blockers_under[key].add(number)
        return ()

    def _class_of(self, event: Event) -> int:
        return self._classes.setdefault(event, len(self._classes))
