"""A program's states and the steps between them, worked out on demand.

A state is a tuple of small numbers: one for the context, and one for each b-thread's own state.
`Contexts` and `Threads` hand out the numbers, and run the program's code only for a step that they
have not seen. `Selector` says which events can be selected, and `StepFinder` where each leads.
A `Goal` asks whether an event or a state meets one of the program's claims.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from bp import Event, EventSet, Program, ProgramError, Trace
from bp.parts import Property, holds_event
from bp.program import recipe_of
from bp.statements import Sync
from verification.checker.purity.monitor import Monitor
from verification.checker.refusal import Refusal
from verification.checker.space.contexts import (
    Contexts,
    LazyTable,
    Memo,
    Numbering,
    Snapshot,
)
from verification.checker.space.outcomes import Picked, trace_of
from verification.checker.space.runner import CLOSE
from verification.checker.space.selection import Selector
from verification.checker.space.stepping import ENDED, NO_EVENT, State, Step, StepFinder
from verification.checker.space.threads import Threads, is_waiting
from verification.checker.violations import Inspections, Marked, Violation, inspect_end


class StateSpace:
    """The graph that the checker searches: a program's states, and the steps from each.

    `watched=False` skips the search for shared state and hidden randomness, for code that is ours.

    >>> from bp import Event, Program, sync
    >>> def lamp():
    ...     while True:
    ...         yield sync(request=Event("flash"))
    >>> program = Program()
    >>> _ = program.add(lamp)
    >>> with StateSpace(program) as space:
    ...     [(_, first, _)] = space.start()
    ...     [(event, second, _)] = space.successors(first)
    >>> space.events[event].name, second == first
    ('flash', True)
    """

    def __init__(self, program: Program, *, watched: bool = True) -> None:
        self.recipe = recipe_of(program)
        self.monitor = Monitor(self.recipe, watched)
        self.threads = Threads(self.monitor)
        self.contexts = Contexts(self.recipe, self.monitor)
        self._first_steps: list[Step] = []
        self._events: Numbering[Event] = Numbering(self.monitor)
        self.events = self._events.values
        parts = self.recipe, self.monitor, self.threads, self.contexts
        self.selector = Selector(*parts, self._events)
        self.stepper = StepFinder(*parts, self.events)
        self._hot = LazyTable(lambda number: self.threads.locals[number].statement.hot)
        self._clean: set[int] = set()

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
        return self.stepper.begin()

    def successors(self, state: State, selectable: Iterable[int] | None = None) -> list[Step]:
        """Return every step from a state, or those by some of its `offers`."""
        if state[0] & ENDED:
            return []
        try:
            if selectable is None:
                selectable = self.selector.selectable(state)
        except ProgramError as error:
            return [(NO_EVENT, error, ())]
        return self.stepper.steps(state, selectable)

    def unmerged_steps(self, state: State | None, most_repeats: int) -> tuple[list[Step], bool]:
        """Return the steps from a state or the start, with a step for each way of choosing.

        Of one b-thread's ways, only `most_repeats` may lead where another has led. The second
        value says whether that was enough.
        """
        threads = self.threads
        threads.repeats_kept, threads.repeats_dropped = most_repeats, 0
        try:
            steps = self.begin() if state is None else self.successors(state)
            return steps, not threads.repeats_dropped
        except Refusal:  # Too many, once they are combined with other b-threads' choices.
            threads.repeats_kept = 0
            return self.start() if state is None else self.successors(state), False
        finally:
            threads.repeats_kept = 0

    def force(self, state: State, event: Event) -> list[Step]:
        """Return the steps by one event, whether or not it can be selected."""
        return self.stepper.force(state, self._events.number(event, "the caller"))

    def offers(self, state: State) -> Iterator[Iterable[int]]:
        """Yield what can be selected, then what could if all that were blocked, and so on."""
        return self.selector.offers(state)

    @property
    def has_priorities(self) -> bool:
        """Whether the requests that were seen so far differ in priority."""
        return self.selector.has_priorities

    @property
    def has_hot_bids(self) -> bool:
        """Whether any bid that was seen so far is hot."""
        return any(is_waiting(local) and local.statement.hot for local in self.threads.locals[1:])

    def requested(self, state: State) -> set[int]:
        """Return the events that are requested, blocked or not."""
        return self.selector.requested(state)

    def requester(self, state: State, event: int) -> tuple[str, int]:
        """Return a b-thread that requests an event, and the event's index in its request."""
        return self.selector.requester(state, event)

    def blocks(self, number: int, event: Event, context: Snapshot) -> bool:
        """Return whether a b-thread's state blocks the event. A predicate that fails does not."""
        return self.selector.blocks(number, event, context)

    def surely_blocks(self, number: int, event: int, context: Snapshot) -> bool:
        """Like `blocks`, for an event that has a number, and much faster."""
        return self.selector.surely_blocks(number, event, context)

    def trace(self, steps: Iterable[tuple[int, object, Iterable[Picked]]], outcome: str) -> Trace:
        """Return the trace of some steps, of which the first is one of `start`."""
        named = [(None if n == NO_EVENT else self.events[n], picked) for n, _, picked in steps]
        return trace_of(named, outcome)

    def context(self, state: State) -> Snapshot:
        """Return a state's context."""
        return self.contexts.snapshots[state[0] >> 1]

    def bids(self, state: State) -> dict[str, Sync]:
        """Return each b-thread's bid in a state."""
        found = [self.threads.locals[number] for number in state[1:]]
        return {local.thread.name: local.statement for local in found}

    def has_ended(self, state: State) -> bool:
        """Return whether the program has declared its end."""
        return bool(state[0] & ENDED)

    def is_hot(self, state: State) -> bool:
        """Return whether any b-thread is hot."""
        return any(map(self._hot.__getitem__, state[1:]))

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


class Goal:
    """A `sometimes` or an `always_possible`. Its questions may raise `ProgramError`."""

    def __init__(self, space: StateSpace, claim: Property) -> None:
        self.claim = claim
        self.name = claim.name
        self.is_event = isinstance(claim.test, EventSet)
        self._space = space
        self._test = claim.test
        self._label = f"property {claim.name!r}"
        self._answers: dict[int, bool] = {}
        self._memo = Memo()

    def is_met_by(self, event: int) -> bool:
        """Return whether selecting the event meets the goal."""
        if not isinstance(self._test, EventSet):
            return False
        if event not in self._answers:
            action = partial(holds_event, self._test, self._space.events[event], self._label)
            self._answers[event] = self._space.monitor.run(self._label, action)
        return self._answers[event]

    def is_met_in(self, state: State) -> bool:
        """Return whether the state's context meets the goal."""
        if isinstance(self._test, EventSet):
            return False
        context = self._space.context(state)
        if context.number not in self._answers:
            self._answers[context.number] = self.holds_in(context)
        return self._answers[context.number]

    def holds_in(self, context: Snapshot) -> bool:
        """Return whether a context meets the goal, which need not be one of the numbered."""
        if isinstance(self._test, EventSet):
            return False
        holds: bool | None = self._memo.get(context)
        if holds is None:
            holds = self._space.contexts.run_test(self._label, self._test, context, self._memo)
        return holds


def inspections_at_stop(space: StateSpace, state: State, inspections: Inspections) -> Inspections:
    """Return `inspections.at_stop` for a state, with the marking's code under watch."""
    for claim in space.recipe.possibilities:
        if isinstance(claim, Marked):
            action = partial(inspections.at_stop, space.recipe, space.context(state))
            return space.monitor.run(f"property {claim.name!r}", action)
    return inspections
