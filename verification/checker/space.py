"""A program's states and the steps between them, worked out on demand."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from bp import Event, Program, ProgramError, Trace
from bp.lowlevel import BrokenInvariant, Scene, Sync, holds_event, id_order, recipe_of, source_name
from verification.checker.contexts import Contexts
from verification.checker.endings import Inspections, inspect_end
from verification.checker.memos import Memo
from verification.checker.monitor import Monitor
from verification.checker.numbering import Numbering
from verification.checker.outcomes import Outcome, Picked, combine, settle, start_children
from verification.checker.refusal import Refusal, Unrepeatable, differs_on_replay
from verification.checker.results import Violation
from verification.checker.runner import CLOSE, GO
from verification.checker.snapshots import Recorder, Snapshot
from verification.checker.threads import Local, Threads, is_waiting

State: TypeAlias = tuple[int, ...]
"""Twice the context's number, plus 1 once the program has ended; then b-thread states, sorted."""

Step: TypeAlias = tuple[int, State | ProgramError, tuple[Picked, ...]]
"""An event's number (`NO_EVENT` for the start), where it leads, and the choices made on the way."""

NO_EVENT = -1
_NOT_SIMPLE = -1


class _Table(dict[Any, Any]):
    """A dictionary that fills itself, so that a whole state can be mapped at C speed."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        value = self[key] = self._compute(key)
        return value


class _Change(NamedTuple):
    """What an event does apart from resuming b-threads."""

    head: int
    leaving: int
    entering: int
    """Both are bits of the context's matches."""


class StateSpace:
    """The graph that the checker searches.

    `watched=False` skips the search for shared state and hidden randomness, for code that is ours.
    """

    def __init__(self, program: Program, *, watched: bool = True) -> None:
        self.recipe = recipe_of(program)
        self.monitor = Monitor(self.recipe, watched)
        self.threads = Threads(self.monitor)
        self.contexts = Contexts(self.recipe, self.monitor)
        self._first_steps: list[Step] = []
        self._events: Numbering[Event] = Numbering(self.monitor)
        self.events = self._events.values
        # Events that are equal, such as those with data 1 and True, are blocked as one.
        self._classes: dict[Event, int] = {}
        self._requests = _Table(self._requests_of)
        self._ranked: dict[int, tuple[tuple[float, int, int], ...]] = {}  # States share bids.
        self._priorities: set[float] = set()
        self._blocks = _Table(self._blocks_of)
        self._set_blockers: set[int] = set()
        self._set_blocks: dict[tuple[int, int], bool | Memo] = {}
        self._moves = _Table(lambda event: _Table(partial(self._simple_move, event)))
        self._changes = _Table(lambda head: _Table(partial(self._change, head)))
        self._copies = _Table(self._unstarted_copies)
        self._bit_of_name: dict[str, int] = {}
        self._bits = _Table(lambda n: self._bit_of_name.get(self.threads.locals[n].thread.name, 0))
        self._entrants = _Table(self._in_order)
        # The states that leave, and what copies begin as, where that is the same in every context.
        self._leave_quietly: set[int] = set()
        self._begun = _Table(self._simple_start)
        self._hot = _Table(lambda number: self.threads.locals[number].statement.hot)
        self._breaches: dict[str, ProgramError] = {}
        self._clean: set[int] = set()
        self._context: Snapshot

    def __enter__(self) -> StateSpace:
        return self

    def __exit__(self, *details: object) -> None:
        self.threads.close()

    def start(self) -> list[Step]:
        """Return the ways in which the program can begin."""
        if not self._first_steps:
            self._first_steps = self.begin()
            if not any(choices for _, _, choices in self._first_steps):
                self.monitor.accept_set_up()
        return self._first_steps

    def begin(self) -> list[Step]:
        """Work out what `start` returns."""
        try:
            context = self.contexts.first()
        except ProgramError as error:
            return [(NO_EVENT, error, ())]
        starting = [self.threads.unstarted(thread) for thread in self.recipe.threads]
        starting += self._entering(context, context.matching)
        return self._finish(NO_EVENT, 0, [Outcome()], starting, (), context)

    def successors(self, state: State, selectable: Iterable[int] | None = None) -> list[Step]:
        """Return every step from a state, or those by some of its `offers`."""
        head, threads = state[0], state[1:]
        if head & 1:
            return []
        try:
            selectable = self._selectable(state) if selectable is None else selectable
        except ProgramError as error:
            return [(NO_EVENT, error, ())]
        steps: list[Step] = []
        changes = self._changes[head]
        for event in selectable:
            change = changes[event]
            if type(change) is not _Change:
                steps.append((event, change, ()))
                continue
            following, leaving, entering = change
            context = self._context = self.contexts.snapshots[following >> 1]
            staying: Any = threads
            if leaving:
                bits, quiet = self._bits, self._leave_quietly
                staying = [n for n in threads if not bits[n] & leaving]
                if not (quiet.issuperset([n for n in threads if bits[n] & leaving])):
                    steps += self._general_step(threads, event, change)
                    continue
            moved = [*map(self._moves[event].__getitem__, staying)]
            for query, id in self._entrants[entering] if entering else ():
                moved += self._begun[query, id, context.entity_number(id)]
            moved.sort()
            if moved and not moved[0]:
                del moved[: bisect_right(moved, 0)]
            if not moved or moved[0] > 0:
                steps.append((event, (following, *moved), ()))
            else:
                steps += self._general_step(threads, event, change)
        return steps

    def offers(self, state: State) -> Iterator[Iterable[int]]:
        """Yield what can be selected, then what could if all that were blocked, and so on."""
        passed: set[int] = set()
        while not state[0] & 1 and (events := self._selectable(state, passed)):
            yield events
            passed.update(self._class_of(self.events[event]) for event in events)

    @property
    def has_priorities(self) -> bool:
        """Whether the requests that were seen so far differ in priority."""
        return len(self._priorities) > 1

    def requested(self, state: State) -> set[int]:
        """Return the events that are requested, blocked or not."""
        return {event for number in state[1:] for _, event, _ in self._requests[number]}

    def force(self, state: State, event: Event) -> list[Step]:
        """Return the steps by one event, whether or not it can be selected."""
        number = self._events.number(event, "the caller")
        change = self._changes[state[0]][number]
        if type(change) is not _Change:
            return [(number, change, ())]
        self._context = self.contexts.snapshots[change.head >> 1]
        return self._general_step(state[1:], number, change)

    def context(self, state: State) -> Snapshot:
        """Return a state's context."""
        return self.contexts.snapshots[state[0] >> 1]

    def bids(self, state: State) -> dict[str, Sync]:
        """Return each b-thread's bid in a state."""
        found = [self.threads.locals[number] for number in state[1:]]
        return {local.thread.name: local.statement for local in found}

    def has_ended(self, state: State) -> bool:
        """Return whether the program has declared its end."""
        return bool(state[0] & 1)

    def inspect_end(
        self, state: State, inspections: Inspections, trace: Callable[[str], Trace]
    ) -> Violation | None:
        """Judge a state in which nothing can be selected."""
        ended = self.has_ended(state)
        bids = self.bids(state) if not ended or self.is_hot(state) else {}

        def blockers(event: Event) -> list[str]:
            found = [n for n in state[1:] if self.blocks(n, event, self.context(state))]
            return [self.threads.locals[n].thread.name for n in found]

        clean_up = partial(self.clean_up_error, state)
        return inspect_end(bids, ended, inspections, trace, blockers, clean_up)

    def clean_up_error(self, state: State) -> ProgramError | None:
        """Return the error, if any, from ending the b-threads that a finished run leaves."""
        for number in sorted(set(state[1:]) - self._clean):
            reads = self.threads.context_reads
            result = self.threads.step(
                self.threads.locals[number], CLOSE, CLOSE, self.context(state)
            )
            if isinstance(result, ProgramError):
                return result
            if self.threads.context_reads == reads:
                self._clean.add(number)
        return None

    def requester(self, state: State, event: int) -> tuple[str, int]:
        """Return a b-thread that requests an event, and the event's place in its request."""
        found = [
            (rank, self.threads.locals[number].thread.name, place)
            for number in filter(self._requests.__getitem__, state[1:])
            for place, (rank, requested, _) in enumerate(self._requests[number])
            if requested == event
        ]
        return min(found)[1:]

    def is_hot(self, state: State) -> bool:
        """Return whether any b-thread is hot."""
        return any(map(self._hot.__getitem__, state[1:]))

    def blocks(self, number: int, event: Event, context: Snapshot) -> bool:
        """Return whether a b-thread's state blocks the event. A predicate that fails does not."""
        try:
            scene = Scene(self.recipe, context)
            return self.threads.names(self.threads.locals[number], "block", event, scene.blocks)
        except ProgramError:
            return False

    def surely_blocks(self, number: int, event: int, context: Snapshot) -> bool:
        """Like `blocks`, for an event that has a number, and much faster."""
        try:
            return self._asked_blocks(number, event, context)
        except ProgramError:
            return False

    def _asked_blocks(self, number: int, event: int, context: Snapshot) -> bool:
        """The answer is remembered by what it read of the context. A predicate may fail."""
        known = self._set_blocks.get((number, event))
        answer = known.get(context) if isinstance(known, Memo) else known
        if answer is None:
            local, reads = self.threads.locals[number], Recorder(context)
            holds = Scene(self.recipe, reads).blocks
            answer = self.threads.names(local, "block", self.events[event], holds)
            memo = known if isinstance(known, Memo) else Memo()
            if not memo.put(context, reads.questions, answer):
                raise differs_on_replay(source_name(local.thread.name))
            self._set_blocks[number, event] = memo if reads.questions else answer
        return answer

    def _selectable(self, state: State, passed: Iterable[int] = ()) -> Iterable[int]:
        threads, context = state[1:], self.contexts.snapshots[state[0] >> 1]
        blocked = set(passed).union(*filter(None, map(self._blocks.__getitem__, threads)))
        askers = self._set_blockers and self._set_blockers.intersection(threads)
        candidates: list[tuple[float, int, int]] = []
        for requests in sorted(filter(None, map(self._requests.__getitem__, threads))):
            if candidates and requests[0][0] != candidates[0][0] and not askers:
                break
            for request in requests:
                if request[2] not in blocked:
                    candidates.append(request)
        candidates.sort()
        if askers and self.monitor.runs_bppy:
            self._require_blocked_alike(candidates, askers, context)
        events: dict[int, None] = {}
        best = None
        for rank, event, _ in candidates:
            if events and rank != best:
                break
            if askers:
                try:
                    if any(self._asked_blocks(asker, event, context) for asker in askers):
                        continue
                except ProgramError:
                    if any(self.blocks(asker, self.events[event], context) for asker in askers):
                        continue  # As in a run, a block outweighs a predicate that fails.
                    raise
            best = rank
            events[event] = None
        if askers and self.monitor.runs_bppy:
            self._require_answers(threads, askers, context)
        return events

    def _require_answers(self, threads: State, askers: Any, context: Snapshot) -> None:
        """BPpy also asks event sets about requests that are outranked, or that others block."""
        for _, event, _ in chain.from_iterable(map(self._requests.__getitem__, threads)):
            try:
                for asker in askers:
                    self._asked_blocks(asker, event, context)
            except ProgramError as error:
                raise Refusal(
                    f"{error.summary}, when its event set is asked about {self.events[event]}. "
                    "That event cannot be selected, but BPpy may ask all the same"
                ) from None

    def _require_blocked_alike(
        self, requests: list[tuple[float, int, int]], askers: Any, context: Snapshot
    ) -> None:
        """BPpy asks about only the first of equal requests, and states do not keep their order."""
        first: dict[tuple[float, int], int] = {}
        for rank, event, equals in requests:
            other = first.setdefault((rank, equals), event)
            if other != event and any(
                self._asked_blocks(asker, event, context)
                != self._asked_blocks(asker, other, context)
                for asker in askers
            ):
                raise Unrepeatable(
                    f"an event set blocks only one of two equal requests for {self.events[event]}; "
                    "put what tells them apart in their data"
                )

    def _requests_of(self, number: int) -> tuple[tuple[float, int, int], ...]:
        local = self.threads.locals[number]
        bid = local.statement
        if id(bid) not in self._ranked:
            source = source_name(local.thread.name)
            self._priorities.update([bid.priority] * bool(bid.request))
            self._ranked[id(bid)] = tuple(
                (-bid.priority, self._events.number(event, source), self._class_of(event))
                for event in bid.request
            )
        return self._ranked[id(bid)]

    def _blocks_of(self, number: int) -> tuple[int, ...]:
        block = self.threads.locals[number].statement.block
        if type(block) is tuple:
            return tuple(map(self._class_of, block))
        self._set_blockers.add(number)
        return ()

    def _class_of(self, event: Event) -> int:
        return self._classes.setdefault(event, len(self._classes))

    def _change(self, head: int, number: int) -> _Change | ProgramError:
        before, event = self.contexts.snapshots[head >> 1], self.events[number]
        endings = self.recipe.endings
        try:
            after = self.contexts.after(before, event, number)
            if endings is not None and endings.has_predicate:
                ends = self.monitor.run("end_on", partial(holds_event, endings, event, "end_on"))
            else:
                ends = endings is not None and event in endings
        except BrokenInvariant as breach:
            # One for all steps, since each traceback would keep a whole context alive.
            return self._breaches.setdefault(str(breach), breach)
        except ProgramError as error:
            return error
        old, new = before.matching, after.matching
        return _Change(after.number * 2 + ends, old & ~new, new & ~old)

    def _entering(self, context: Snapshot, matches: int) -> list[Local]:
        self._context = context
        return [
            copy
            for query, id in self._entrants[matches]
            for copy in self._copies[query, id, context.entity_number(id)]
        ]

    def _in_order(self, matches: int) -> list[tuple[str, Any]]:
        places = {query: place for place, query in enumerate(self.recipe.queries)}
        found = self.contexts.matches.among(matches)
        return sorted(found, key=lambda match: (places[match[0]], id_order(match[1])))

    def _simple_start(self, key: tuple[str, Any, int]) -> list[int]:
        """Return the first states of a match's copies, or `_NOT_SIMPLE` if there is more to say."""
        reads = self.threads.context_reads
        firsts = [self.threads.step(local, GO, GO, self._context) for local in self._copies[key]]
        waiting = [one.number for one in firsts if type(one) is Local and is_waiting(one)]
        is_simple = len(waiting) == len(firsts) and self.threads.context_reads == reads
        return waiting if is_simple else [_NOT_SIMPLE]

    def _unstarted_copies(self, key: tuple[str, Any, int]) -> list[Local]:
        entity = self._context.read(key[1])
        assert entity is not None
        bindings = [binding for binding in self.recipe.bindings if binding.query == key[0]]
        for binding in bindings:
            self._bit_of_name[binding.copy_name(key[1])] = self.contexts.matches.bit(key[:2])
        return [self.threads.unstarted(binding.copy_for(entity)) for binding in bindings]

    def _resume(self, number: int, event: int) -> list[Outcome]:
        local, selected = self.threads.locals[number], self.events[event]
        try:
            if self.threads.names(local, "interrupt", selected):
                return settle(self.threads, local, CLOSE, CLOSE, self._context)
            if selected in local.statement.request or self.threads.names(
                local, "wait_for", selected
            ):
                return settle(self.threads, local, event, ("event", selected), self._context)
        except ProgramError as error:
            return [Outcome(error=error)]
        return [Outcome((number,))]

    def _simple_move(self, event: int, number: int) -> int:
        """Return the one next state, 0 for the end, or `_NOT_SIMPLE` if there is more to say."""
        bid, selected = self.threads.locals[number].statement, self.events[event]
        listed = type(bid.wait_for) is tuple and not bid.interrupt
        if listed and selected not in bid.wait_for and selected not in bid.request:
            return number
        reads = self.threads.context_reads
        if listed:
            local = self.threads.locals[number]
            result = self.threads.step(local, event, ("event", selected), self._context)
            if type(result) is Local and is_waiting(result) and self.threads.context_reads == reads:
                return result.number
        first, *others = self._resume(number, event) or [Outcome(), Outcome()]
        if others or any(first[1:]) or self.threads.context_reads != reads:
            return _NOT_SIMPLE
        return first.states[0] if first.states else 0

    def _general_step(self, threads: State, event: int, change: _Change) -> list[Step]:
        context, states, leaving = self._context, self.threads.locals, change.leaving
        moves, settled, outcomes = self._moves[event], [], [Outcome()]
        for number in threads:
            if leaving and self._bits[number] & leaving:
                # As in a run, its predicates are asked, but it does not see the event.
                if error := self._leave(states[number], event, context):
                    return [(event, error, ())]
            elif (moved := moves[number]) > 0:
                settled.append(moved)
            elif moved:
                outcomes = combine(outcomes, self._resume(number, event))
        outcomes = combine([Outcome(tuple(settled))], outcomes)
        entering = self._entering(context, change.entering)
        return self._finish(event, change.head, outcomes, entering, threads, context)

    def _leave(self, local: Local, event: int, context: Snapshot) -> ProgramError | None:
        selected, bid = self.events[event], local.statement
        if type(bid.interrupt) is not tuple or type(bid.wait_for) is not tuple:
            try:
                if (
                    not self.threads.names(local, "interrupt", selected)
                    and selected not in bid.request
                ):
                    self.threads.names(local, "wait_for", selected)
            except ProgramError as error:
                return error
        reads = self.threads.context_reads
        result = self.threads.step(local, CLOSE, CLOSE, context)
        if isinstance(result, ProgramError):
            return result
        asks = any(
            type(role) is not tuple and role.has_predicate for role in (bid.interrupt, bid.wait_for)
        )
        if not asks and self.threads.context_reads == reads:
            self._leave_quietly.add(local.number)
        return None

    def _finish(
        self,
        event: int,
        head: int,
        outcomes: list[Outcome],
        starting: Iterable[Local],
        before: State,
        context: Snapshot,
    ) -> list[Step]:
        begun: list[int] = []
        for local in starting:
            first = self.threads.step(local, GO, GO, context)
            if type(first) is Local and type(first.statement) is Sync:
                begun.append(first.number)
            else:
                outcomes = combine(outcomes, settle(self.threads, local, GO, GO, context))
        if any(outcome.children for outcome in outcomes):
            alive = [*(self.threads.locals[number] for number in before), *starting]
            names = {local.thread.name for local in alive}
            outcomes = start_children(self.threads, outcomes, names, context)
        return [
            (event, error or (head, *sorted([*states, *begun])), choices)
            for states, choices, _, error in outcomes
        ]
