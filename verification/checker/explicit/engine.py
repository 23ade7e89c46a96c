"""The explicit engine: packed states, and the loop that gives the kernel what it asks for."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import typed_like
from verification.checker.edges import Edges, Failures, Offers
from verification.checker.explicit import kernel
from verification.checker.explicit.errands import BATCH_ROWS, Errand, Skimmed
from verification.checker.explicit.kernel import DONE, EDGES, Scratch, StateBatch
from verification.checker.explicit.packing import PackedVectors, Store
from verification.checker.explicit.trees import (
    GOALS,
    MARKS,
    NEEDS_ENTRY,
    NEEDS_PYTHON,
    Forest,
    Trees,
    lengthen,
)
from verification.checker.space.slots import HAS_ENDED, Holds
from verification.checker.space.state_space import Goal
from verification.checker.space.stepping import State
from verification.checker.space.tables import Entry, StepTable, Tables
from verification.checker.violations import Marked

if TYPE_CHECKING:
    from verification.checker.edges import Numbers

_BATCH_EDGES = 2**16
_MOST_SUCCESSORS = 2**14
"""A state with more is left to Python, which also refuses a step with too many choices."""
_STATES_REMEMBERED = 1000
_NO_LIMIT = 2**62

_Kernel: TypeAlias = Callable[[Trees, Store, Scratch, StateBatch], int]
_Heed: TypeAlias = Callable[[], object]


class ExplicitEngine:
    """Packed states, and the compiled steps between them.

    `expand` and `offers` each take one batch from the beginning of the states that they are given,
    and return how many they finished. If `needs_python` is true then, the next state is one that no
    table can take. `on_cost` is told each state at which the program's code ran.
    """

    def __init__(self, tables: Tables, failures: Failures, on_cost: Callable[[int], None]) -> None:
        self.states, self.numbers = _States(self), _Numbers(self)
        self.vectors = PackedVectors()
        self.needs_python = False
        self._tables, self._on_cost = tables, on_cost
        self._forest = Forest(tables, failures)
        self._decoded: dict[int, State] = {}
        self._entry_points: dict[_Kernel, _Kernel] = {}
        self._goal_tables: dict[str, StepTable] = {}
        self._listed_goals: list[Goal] | None = None
        self._job = array("q", [0] * kernel.JOB_SIZE)
        self._job[kernel.EFFECT] = tables.effect.number
        self._work = Scratch(
            self._job,
            before=array("I"),
            now=array("I"),
            changed=array("I"),
            replaced=array("I"),
            requested=array("I"),
            levels=array("I"),
            place_of=array("I"),
            selected=array("I"),
            successors=np.zeros((_MOST_SUCCESSORS, 1), np.int64),
            places=array("I", [0]) * _MOST_SUCCESSORS,
        )
        self._batch = StateBatch(
            sources=np.zeros(BATCH_ROWS, np.int32),
            given_events=np.zeros(BATCH_ROWS, np.int32),
            ends=np.zeros(BATCH_ROWS, np.int64),
            answers=np.zeros(BATCH_ROWS, np.int32),
            events=np.zeros(_BATCH_EDGES, np.int32),
            targets=np.zeros(_BATCH_EDGES, np.int32),
        )

    @property
    def parents(self) -> Sequence[int]:
        """For each state, the one from which it was found."""
        return self.vectors.store.parents[: len(self.vectors)].data

    def add(self, states: Sequence[State], parents: Sequence[int]) -> None:
        """Give the next numbers to states that are all new."""
        for first in range(0, len(states), BATCH_ROWS):
            vectors = list(map(self._tables.encode, states[first : first + BATCH_ROWS]))
            for vector in vectors:
                vector += [0] * (len(vectors[-1]) - len(vector))
            self.vectors.extend(np.array(vectors, np.int64), parents[first : first + BATCH_ROWS])

    def number(self, state: State) -> int | None:
        """Return a state's number, if it has one."""
        return self.vectors.find(self._tables.encode(state))

    def state(self, number: int) -> State:
        """Return the state that has a number."""
        if number not in self._decoded:
            if len(self._decoded) >= _STATES_REMEMBERED:
                self._decoded.clear()
            self._decoded[number] = self._tables.decode(self.vectors.vector(number))
        return self._decoded[number]

    def expand(
        self,
        edges: Edges,
        numbers: Numbers,
        events: Numbers | None,
        most_states: float,
        heed_limits: _Heed,
    ) -> int:
        """Append the edges from some states: all of them, or those by one event for each."""
        self._job[kernel.MODE] = kernel.EXPANDING if events is None else kernel.FOLLOWING
        self._job[kernel.MOST_STATES] = _as_limit(most_states)
        self._load(numbers, events)
        self._run(kernel.expand, heed_limits)
        return self._append_to(edges)

    def offers(self, offers: Offers, numbers: Numbers, lower: bool, heed_limits: _Heed) -> int:
        """Append what can be selected in some states."""
        self._job[kernel.LOWER] = lower
        self._load(numbers)
        self._run(kernel.list_offers, heed_limits)
        return self._append_to(offers)

    def skim(self, first: int, errand: Errand, heed_limits: _Heed) -> None:
        """Expand a search's states from one on, until one needs a closer look. See `skimmed`."""
        self._load(range(first, first + BATCH_ROWS))
        job = self._job
        job[kernel.MODE], job[kernel.MOST_STATES] = kernel.SEARCHING, _as_limit(errand.most_states)
        job[kernel.LAYER_END], job[kernel.LAYERS_LEFT] = errand.layer_end, errand.further_layers
        job[kernel.FINDS_DEADLOCKS] = errand.inspections.deadlocks
        job[kernel.FINDS_HOT_STOPS] = errand.inspections.liveness
        if errand.goals != self._listed_goals:
            self._list_goals(errand.goals)
        self._run(kernel.expand, heed_limits)

    def skimmed(self, errand: Errand) -> Skimmed:
        """Return how far `skim` came, even if it raised."""
        job, stops, idle = self._job, [], []
        if job[kernel.STOPS]:
            sources, kinds = self._batch.sources[: job[DONE]], self._batch.answers[: job[DONE]]
            stops, idle = sources[kinds > 0].tolist(), sources[kinds == kernel.IDLE_STOP].tolist()
        return Skimmed(
            states=job[DONE],
            transitions=job[kernel.TRANSITIONS],
            kept_out=job[EDGES] - job[kernel.TRANSITIONS],
            stops=stops,
            idle=idle,
            layer_end=job[kernel.LAYER_END],
            layers_begun=errand.further_layers - job[kernel.LAYERS_LEFT],
            needs_python=self.needs_python,
        )

    def look_up(
        self, table: StepTable, numbers: Numbers, events: Numbers, heed_limits: _Heed
    ) -> tuple[NDArray[np.int32], list[Entry]]:
        """Return what a table says for each state and event, as an index of the list."""
        leaves = np.zeros(len(numbers), np.int32)
        for first in range(0, len(numbers), BATCH_ROWS):
            end = first + BATCH_ROWS
            self._job[kernel.TABLE] = table.number
            self._load(numbers[first:end], events[first:end])
            self._run(kernel.look_up, heed_limits)
            leaves[first:end] = self._batch.answers[: self._job[DONE]]
        distinct, indices = np.unique(leaves, return_inverse=True)
        return indices.astype(np.int32), [self._forest.entries[leaf] for leaf in distinct.tolist()]

    def goal_columns(
        self, goal: Goal, heed_limits: _Heed
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return for each state whether its context meets a goal, and whether asking that fails."""
        count, table = len(self.vectors), self._tables.goal(goal)
        no_events = np.zeros(count, np.int32)
        indices, entries = self.look_up(table, range(count), no_events, heed_limits)
        meets = np.array([bool(entry.ways) for entry in entries], bool)
        fails = np.array([entry.ways is None for entry in entries], bool)
        return meets[indices], fails[indices]

    def column(self, holds: Holds, name: Any, numbers: Numbers | None = None) -> NDArray[np.int32]:
        """Return the space's number of an entity or a b-thread's state, in all or some states."""
        slot = self._tables.slots.named(holds, name)
        return np.array(slot.meanings, np.int32)[self.vectors.column(slot.number, numbers)]

    def ended_column(self) -> NDArray[np.bool_]:
        """Return for each state whether the program has declared its end."""
        return self.vectors.column(HAS_ENDED).astype(bool)

    def threads_in(self, number: int) -> list[int]:
        """Return the b-threads' states in a state."""
        slots, vector = self._tables.slots, self.vectors.vector(number)
        alive = [slot for slot in self._tables.of_thread if slot < len(vector) and vector[slot]]
        return sorted([slots[slot].meanings[vector[slot]] for slot in alive])

    def threads_among(self, numbers: Numbers) -> set[int]:
        """Return the b-threads' states that occur in any of some states."""
        found, rows = set(), np.array(numbers, np.int32)
        for slot in self._tables.of_thread:
            values = np.flatnonzero(np.bincount(self.vectors.column(slot, rows)))
            found |= {self._tables.slots[slot].meanings[value] for value in values if value}
        return found

    def _list_goals(self, goals: list[Goal]) -> None:
        tables, space = self._tables, self._tables.space
        if self._listed_goals is None:
            claims = [claim for claim in space.recipe.possibilities if isinstance(claim, Marked)]
            marks = [Goal(space, claim) for claim in claims]
            self._forest.relist(MARKS, [tables.goal(mark) for mark in marks if not mark.is_event])
        for goal in goals:
            if goal.name not in self._goal_tables:
                self._goal_tables[goal.name] = tables.goal(goal)
        self._forest.relist(GOALS, [self._goal_tables[goal.name] for goal in goals])
        self._listed_goals = list(goals)

    def _load(self, numbers: Numbers, events: Numbers | None = None) -> None:
        """Make a new batch of the first of some states."""
        job, first = self._job, numbers[:BATCH_ROWS]
        job[DONE] = job[EDGES] = job[kernel.TRANSITIONS] = job[kernel.STOPS] = 0
        job[kernel.ROWS] = len(first)
        sources = self._batch.sources[: len(first)]
        if isinstance(first, range):
            sources[:] = np.arange(first.start, first.stop, first.step)
        else:
            sources[:] = first
        if events is not None:
            self._batch.given_events[: len(first)] = events[:BATCH_ROWS]

    def _run(self, function: _Kernel, heed_limits: _Heed) -> None:
        """Call the kernel until it ends for another reason than a missing entry or lack of room."""
        self._tables.catch_up()  # Python may have taken steps meanwhile.
        self._catch_up()
        if function not in self._entry_points:
            self._entry_points[function] = typed_like(function, *self._arguments())
        while True:
            heed_limits()
            ending = self._entry_points[function](*self._arguments())
            if ending == NEEDS_ENTRY:
                self._learn()
            elif ending == kernel.NEEDS_ROOM:
                self.vectors.make_room()
            else:
                self.needs_python = ending == NEEDS_PYTHON
                return

    def _arguments(self) -> tuple[Trees, Store, Scratch, StateBatch]:
        store = self.vectors.store
        if self._work.successors.shape[1] != store.rows.shape[1]:
            successors = np.zeros((_MOST_SUCCESSORS, store.rows.shape[1]), np.int64)
            self._work = self._work._replace(successors=successors)
        return self._forest.trees, store, self._work, self._batch

    def _learn(self) -> None:
        """Ask for the entry that the kernel has stopped at."""
        tables, monitor = self._tables, self._tables.space.monitor
        table, runs = tables.tables[self._job[kernel.TABLE]], monitor.runs
        entry = tables.ask(table, self._work.now)
        if monitor.runs != runs:
            self._on_cost(int(self._batch.sources[self._job[DONE]]))
        self._catch_up()
        for way in entry.ways or ():
            self.vectors.fit(way)
        self._forest.learn(table, entry)

    def _catch_up(self) -> None:
        """Make the arrays fit all the slots and events that are known by now."""
        tables, work = self._tables, self._work
        self._forest.catch_up()
        self._job[kernel.ASKS_EVERY_REQUEST] = tables.asks_every_request
        slots, events = len(tables.slots), len(tables.space.events)
        if slots > len(work.now):
            lengthen(self.vectors.store.fields, 3 * slots)
            for by_slot in (work.before, work.now, work.changed, work.replaced):
                lengthen(by_slot, slots)
        if events > len(work.requested):
            for by_event in (work.requested, work.levels, work.place_of, work.selected):
                lengthen(by_event, events)

    def _append_to(self, found: Edges | Offers) -> int:
        rows, edges, batch = self._job[DONE], self._job[EDGES], self._batch
        offsets, events, targets_or_ranks = found
        offsets.frombytes((batch.ends[:rows] + len(events)).tobytes())
        events.frombytes(batch.events[:edges].tobytes())
        targets_or_ranks.frombytes(batch.targets[:edges].tobytes())
        return rows


def _as_limit(most_states: float) -> int:
    return int(np.ceil(min(most_states, _NO_LIMIT)))


class _States(Sequence[State]):
    """The packed states, as a list would give them."""

    def __init__(self, engine: ExplicitEngine) -> None:
        self._engine = engine

    def __len__(self) -> int:
        return len(self._engine.vectors)

    def __getitem__(self, index: Any) -> Any:
        numbers = range(len(self))[index]
        if isinstance(numbers, range):
            return list(map(self._engine.state, numbers))
        return self._engine.state(numbers)


class _Numbers(Mapping[State, int]):
    """The packed states' numbers, as a dictionary would give them."""

    def __init__(self, engine: ExplicitEngine) -> None:
        self._engine = engine

    def __len__(self) -> int:
        return len(self._engine.vectors)

    def __iter__(self) -> Iterator[State]:
        return iter(self._engine.states)

    def __getitem__(self, state: State) -> int:
        number = self._engine.number(state)
        if number is None:
            raise KeyError(state)
        return number
