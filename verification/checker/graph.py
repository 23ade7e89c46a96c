"""The state graph.

An `Exploration` alone numbers states. It keeps each state's parent, so after a breadth-first search
the way back along the parents is a shortest path. Edges are not kept: they are worked out again
where a question needs them, which is quick, since every step is in a cache or a table by then.

A small graph holds its states as tuples, and loads neither Numba nor NumPy. Once that would pay, it
packs them into an `ExplicitEngine`, whose compiled code takes all the steps that the tables have.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import TYPE_CHECKING

from bp import ProgramError, Trace
from bp.context import EntityId
from bpfiles.budget import ask_to_go_on
from verification.checker.edges import FAILS, KEPT_OUT, START, EdgeArrays, Edges, Failures, Offers
from verification.checker.explicit.errands import BATCH_ROWS, Errand, Skimmed
from verification.checker.explicit.payoff import Payoff
from verification.checker.space.slots import EVENT, Holds
from verification.checker.space.state_space import Goal, StateSpace
from verification.checker.space.stepping import NO_EVENT, State, Step
from verification.checker.space.tables import Entry, StepTable, Tables

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from verification.checker.edges import Numbers
    from verification.checker.explicit.engine import ExplicitEngine


class Exploration:
    """The state graph: states in the order found, each with the state from which it was found.

    `states`, `numbers` and `parents` become other objects when the graph is packed, so nobody
    should keep them while it grows.

    >>> from bp import Event, Program, sync
    >>> def lamp():
    ...     while True:
    ...         yield sync(request=Event("on"))
    ...         yield sync(request=Event("off"))
    >>> program = Program()
    >>> _ = program.add(lamp)
    >>> with StateSpace(program) as space:
    ...     seen = Exploration(space)
    ...     [list(seen.expand([source]).targets) for source in (START, 0, 1)], seen.path_to(1)
    ([[0], [1], [0]], [-1, 0, 1])
    """

    def __init__(self, space: StateSpace) -> None:
        self.space = space
        self.expanded = 0
        """How many states a `Search` has taken all steps from."""
        self.transitions = 0
        """How many of those steps lead to a state that has a number."""
        self.costly = array("i")
        """The states from which the program's code really ran, since no cache had the step."""
        self.first_doubted: int | None = None
        """The state from which the code first did something that may not be pure."""
        self._states: list[State] = []
        self._numbers: dict[State, int] = {}
        self._parents = array("i")
        self.states: Sequence[State] = self._states
        self.numbers: Mapping[State, int] = self._numbers
        self._engine: ExplicitEngine | None = None
        self._payoff = Payoff(space)
        self._failures = Failures()
        self._edges: tuple[tuple[int, int], EdgeArrays] | None = None

    @property
    def parents(self) -> Sequence[int]:
        """For each state, the one from which it was found, or `START`."""
        return self._engine.parents if self._engine else self._parents

    @property
    def is_packed(self) -> bool:
        """Whether compiled code takes the steps."""
        return self._engine is not None

    @cached_property
    def tables(self) -> Tables:
        """The tables of the space."""
        return Tables(self.space)

    @property
    def errors(self) -> list[ProgramError]:
        """The distinct errors of the edges that fail."""
        return self._failures.errors

    def error(self, target: int) -> ProgramError:
        """Return the error of an edge whose target is `FAILS` or less."""
        return self.errors[FAILS - target]

    def add(self, state: State, parent: int) -> int:
        """Give a new state the next number."""
        number = len(self.states)
        if self._engine:
            self._engine.add([state], [parent])
        else:
            self._numbers[state] = number
            self._states.append(state)
            self._parents.append(parent)
        return number

    def take_steps(self, number: int, events: list[int] | None = None) -> list[Step]:
        """Return the steps from a state, or those by some events, and count the work."""
        state, monitor, payoff = self.states[number], self.space.monitor, self._payoff
        runs = monitor.runs
        steps = self.space.successors(state, events)
        if monitor.runs != runs:
            self._note_cost(number)
        if events is None:
            payoff.note_selection(state)
        payoff.note_steps(state, len(steps))
        if self._engine is None and payoff.should_pack(len(self._states)):
            self._pack()
        elif self._engine and payoff.should_unpack():
            self._unpack()
        return steps

    def skim(self, errand: Errand, heed_limits: Callable[[], object]) -> Skimmed:
        """Expand some of a search's next states in compiled code. The graph must be packed.

        It stops at a state from which a step fails or meets a goal, and at one that may be a
        violation.
        """
        assert self._engine
        try:
            self._engine.skim(self.expanded, errand, heed_limits)
        finally:  # After a refusal, `expanded` says where it came from.
            skimmed = self._engine.skimmed(errand)
            self.expanded += skimmed.states
            self.transitions += skimmed.transitions
        self._payoff.note_compiled(skimmed.states)
        return skimmed

    def expand(
        self,
        numbers: Numbers,
        most_states: float = math.inf,
        heed_limits: Callable[[], object] = ask_to_go_on,
    ) -> Edges:
        """Return the steps from some states or from `START`, and number the states that are new.

        Once there are `most_states`, any other is `KEPT_OUT`, so 0 leaves the graph as it is.
        """
        return self._edges_from(numbers, None, most_states, heed_limits)

    def follow(
        self,
        numbers: Numbers,
        events: Numbers,
        heed_limits: Callable[[], object] = ask_to_go_on,
    ) -> Edges:
        """Return the steps from each state by one of its `offers`, and number the new states.

        The steps of one such pair are in the order of `StateSpace.successors`.
        """
        return self._edges_from(numbers, events, math.inf, heed_limits)

    def offers(
        self,
        numbers: Numbers,
        lower: bool = False,
        heed_limits: Callable[[], object] = ask_to_go_on,
    ) -> Offers:
        """Return what can be selected in some states. `lower` adds `StateSpace.offers`' others."""
        offers, done = Offers(array("q", [0]), array("i"), array("i")), 0
        while done < len(numbers):
            if engine := self._engine:
                done += engine.offers(offers, numbers[done : done + BATCH_ROWS], lower, heed_limits)
                if not engine.needs_python:
                    continue
            heed_limits()
            self._append_offers(offers, int(numbers[done]), lower)
            done += 1
        return offers

    def edges(self, heed_limits: Callable[[], object] = ask_to_go_on) -> EdgeArrays:
        """Return the steps from the states that a `Search` has expanded."""
        import numpy as np

        size = self.expanded, len(self.states)
        if self._edges is None or self._edges[0] != size:
            found = self.expand(range(self.expanded), 0, heed_limits)
            offsets = np.pad(np.asarray(found.offsets), (0, size[1] - size[0]), "edge")
            sources = np.repeat(np.arange(size[1], dtype=np.int32), np.diff(offsets))
            events, targets = np.asarray(found.events), np.asarray(found.targets)
            self._edges = size, EdgeArrays(offsets, sources, events, targets)
        return self._edges[1]

    def look_up(
        self,
        table: StepTable,
        numbers: Numbers,
        events: Numbers,
        heed_limits: Callable[[], object] = ask_to_go_on,
    ) -> tuple[NDArray[np.int32], list[Entry]]:
        """Return what a table says for each state and event, as an index of the list.

        Entries that say the same are listed once, with the `reads` of only one of them.
        """
        import numpy as np

        if self._engine:
            return self._engine.look_up(table, numbers, events, heed_limits)
        found: dict[object, tuple[int, Entry]] = {}
        indices = np.zeros(len(numbers), np.int32)
        for row, number in enumerate(numbers):
            heed_limits()
            vector = self.tables.encode(self._states[number])
            vector[EVENT] = int(events[row])
            entry = self.tables.ask(table, vector)
            failure = entry.error and self._failures.target(entry.error)
            indices[row] = found.setdefault((entry.ways, failure), (len(found), entry))[0]
        return indices, [entry for _, entry in found.values()]

    def threads_in(self, number: int) -> Sequence[int]:
        """Return the b-threads' states in a state. That is cheaper than all of `states[number]`."""
        return self._engine.threads_in(number) if self._engine else self._states[number][1:]

    def threads_among(self, numbers: Numbers) -> set[int]:
        """Return the b-threads' states that occur in any of some states."""
        if self._engine:
            return self._engine.threads_among(numbers)
        return {local for number in numbers for local in self._states[number][1:]}

    def thread_column(self, name: str, numbers: Numbers | None = None) -> NDArray[np.int32]:
        """Return a b-thread's own state in all states or in some. It is 0 where it is not alive."""
        import numpy as np

        if self._engine:
            return self._engine.column(Holds.THREAD, name, numbers)
        own = {one.number for one in self.space.threads.locals[1:] if one.thread.name == name}
        states = self._states if numbers is None else [self._states[n] for n in numbers]
        return np.array([min(own.intersection(state[1:]), default=0) for state in states], np.int32)

    def entity_column(self, id: EntityId, numbers: Numbers | None = None) -> NDArray[np.int32]:
        """Return an entity's number in all states or in some. Where it is not, that is `ABSENT`."""
        import numpy as np

        if self._engine:
            return self._engine.column(Holds.ENTITY, id, numbers)
        states = self._states if numbers is None else [self._states[n] for n in numbers]
        return np.array([self.space.context(state).entity_number(id) for state in states], np.int32)

    def ended_column(self) -> NDArray[np.bool_]:
        """Return for each state whether the program has declared its end."""
        import numpy as np

        if self._engine:
            return self._engine.ended_column()
        return np.array(list(map(self.space.has_ended, self._states)), bool)

    def goal_columns(
        self, goal: Goal, heed_limits: Callable[[], object] = ask_to_go_on
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return for each state whether its context meets a goal, and whether asking that fails."""
        import numpy as np

        meets, fails = np.zeros((2, len(self.states)), bool)
        if goal.is_event:
            return meets, fails
        if self._engine:
            return self._engine.goal_columns(goal, heed_limits)
        for number, state in enumerate(self._states):
            heed_limits()
            try:
                meets[number] = goal.is_met_in(state)
            except ProgramError:
                fails[number] = True
        return meets, fails

    def step(self, source: int, event: int, target: int) -> Step:
        """Return a step that an edge stands for, with its choices."""
        end = self.states[target]
        return next(step for step in self.steps(source) if step[:2] == (event, end))

    def steps(self, number: int) -> list[Step]:
        """Return the steps from a state, or from `START`."""
        return self.space.start() if number == START else self.space.successors(self.states[number])

    def path_to(self, number: int) -> list[int]:
        """Return a shortest path from `START` to a state."""
        path, parents = [number], self.parents
        while path[-1] != START:
            path.append(parents[path[-1]])
        return path[::-1]

    def steps_along(self, path: Sequence[int]) -> list[Step]:
        """Return a step from each state of a path to the next."""
        return [
            next(step for step in self.steps(source) if step[1] == self.states[target])
            for source, target in pairwise(path)
        ]

    def trace(self, path: Sequence[int], *last: Step, outcome: str = "running") -> Trace:
        """Return the trace along a path, followed by any further step."""
        return self.space.trace([*self.steps_along(path), *last], outcome)

    def _edges_from(
        self,
        numbers: Numbers,
        events: Numbers | None,
        most_states: float,
        heed_limits: Callable[[], object],
    ) -> Edges:
        edges, done = Edges(array("q", [0]), array("i"), array("i")), 0
        while done < len(numbers):
            if engine := self._engine:
                batch = slice(done, done + BATCH_ROWS)
                given = None if events is None else events[batch]
                finished = engine.expand(edges, numbers[batch], given, most_states, heed_limits)
                self._payoff.note_compiled(finished)
                done += finished
                if not engine.needs_python:
                    continue
            heed_limits()
            event = None if events is None else [int(events[done])]
            self._append_edges(edges, int(numbers[done]), event, most_states)
            done += 1
        return edges

    def _append_edges(
        self, edges: Edges, source: int, events: list[int] | None, most_states: float
    ) -> None:
        steps = self.space.start() if source == START else self.take_steps(source, events)
        for event, end, _ in steps:
            if isinstance(end, tuple):
                target = self.numbers.get(end, KEPT_OUT)
                if target == KEPT_OUT and len(self.states) < most_states:
                    target = self.add(end, source)
            else:
                target = self._failures.target(end)
            edges.events.append(event)
            edges.targets.append(target)
        edges.offsets.append(len(edges.targets))

    def _append_offers(self, offers: Offers, number: int, lower: bool) -> None:
        state, rank = self.states[number], 0
        self._payoff.note_selection(state)
        try:
            for events in islice(self.space.offers(state), None if lower else 1):
                for event in events:
                    offers.events.append(event)
                    offers.ranks.append(rank)
                rank += 1
        except ProgramError:
            offers.events.append(NO_EVENT)
            offers.ranks.append(rank)
        offers.offsets.append(len(offers.events))

    def _note_cost(self, number: int) -> None:
        if not self.costly or self.costly[-1] != number:
            self.costly.append(number)
        if self.first_doubted is None and self.space.monitor.all_doubts():
            self.first_doubted = number

    def _pack(self) -> None:
        from verification.checker.explicit.engine import ExplicitEngine

        engine = ExplicitEngine(self.tables, self._failures, self._note_cost)
        engine.add(self._states, self._parents)
        self._engine, self.states, self.numbers = engine, engine.states, engine.numbers
        self._states, self._numbers, self._parents = [], {}, array("i")

    def _unpack(self) -> None:
        self._states, self._parents = list(self.states), array("i", self.parents)
        self._numbers = {state: number for number, state in enumerate(self._states)}
        self._engine, self.states, self.numbers = None, self._states, self._numbers
