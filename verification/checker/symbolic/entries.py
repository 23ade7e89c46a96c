"""The entries that the symbolic engine has learned, and the single steps by which it learns more.

A table may be asked only about a vector that the program really comes to. So the engine takes a
reachable state for which its relations lack something, and goes through that one step, stage by
stage, as `tables.py` lays down. Walks learn ahead: an entry costs far less here than a round of
work on diagrams, and the order of the variables is chosen from what is known.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from random import Random
from typing import Any, NamedTuple

from bpfiles.budget import Budget, LimitReached
from verification.checker.space.slots import EVENT, HAS_ENDED
from verification.checker.space.tables import Bid, Cells, Entry, Part, StepTable, Tables

_COSTLY_KEPT = 20_000
# In nodes of a diagram that could be gone through in the same time.
_ENTRY_WORK, _STEP_WORK, _SLOT_WORK = 1500, 200, 10


class Untabled(Exception):
    """The tables do not say what happens in a state: a step fails, or is of a kind they lack."""

    def __init__(self, vector: list[int], cells: Cells = ()) -> None:
        self.vector = vector
        self.cells = cells
        """For a step, the cells of the state that decide that it has no entry."""


class _Read(NamedTuple):
    """An inner node of a table's decision tree."""

    slot: int
    branches: dict[int, Any]


class Entries:
    """Keeps what the tables have said. Its number of entries is held to the limit on states."""

    def __init__(self, tables: Tables, budget: Budget, spend: Callable[[int], object]) -> None:
        self.tables = tables
        self.log: list[tuple[StepTable, Entry]] = []
        """The entries in the order learned, without those of tables that were outdated."""
        self.firsts: list[list[int]] = []
        """The states in which the program can begin."""
        self.asked = 0
        """How many entries were ever learned."""
        self.costly: list[list[int]] = []
        """States whose steps taught entries. The program's code ran for these, if for any."""
        self.random = Random(0)
        self._budget, self._spend = budget, spend
        self._trees: dict[StepTable, dict[int, Any]] = defaultdict(dict)
        self._bids: dict[tuple[int, int], Bid] = {}
        self._outdated = 0
        self._taken = Counter[int]()

    def entry(self, table: StepTable, vector: list[int]) -> Entry:
        """Return a table's entry for a vector, which is learned if need be."""
        node = self._trees[table].get(0)
        while type(node) is _Read:
            node = node.branches.get(vector[node.slot] if node.slot < len(vector) else 0)
        return self._learn(table, vector) if node is None else node

    def selectable(self, state: list[int]) -> list[int]:
        """Return the events that can be selected in a state, or raise `Untabled`."""
        if state[HAS_ENDED]:
            return []
        if self.obstacle_in(state):
            raise Untabled(state)
        levels: dict[float, dict[int, None]] = defaultdict(dict)
        for bid in self._bids_in(state):
            levels[bid.priority].update(dict.fromkeys(bid.events))
        found: list[int] = []
        for priority in sorted(levels, reverse=True):
            if not found or self.tables.asks_every_request:
                passing = [self._passes(state, event) for event in levels[priority]]
                if None in passing:
                    raise Untabled(state)
                found = found or [e for e, ok in zip(levels[priority], passing, strict=True) if ok]
        return found

    def obstacle_in(self, state: list[int]) -> str | None:
        """Return why no table can give the steps from a state, if there is such a reason."""
        return next((bid.obstacle for bid in self._bids_in(state) if bid.obstacle), None)

    def learn_blocks(self, state: list[int], event: int) -> Cells:
        """Learn whether a request is blocked, and return the cells of the state that decide it."""
        return tuple(
            cell for entry in self._blocks(state, event) for cell in entry.reads if cell[0] != EVENT
        )

    def step(self, state: list[int], event: int) -> tuple[list[int], Cells]:
        """Return a state that an event leads to, and the cells that the step read.

        It raises `Untabled` where there is no such state.
        """
        tables, asked = self.tables, self.asked
        now = state.copy()
        now[EVENT] = event
        read: set[int] = set()

        def go_through(table: StepTable) -> list[int]:
            """Take one of a table's ways, and return the slots that it has changed."""
            entry = self.entry(table, now)
            if not entry.ways:
                raise Untabled(state, _cells_of(state, read.union(dict(entry.reads))))
            now.extend([0] * (len(tables.slots) - len(now)))
            if table.part is not Part.INVARIANT:
                read.update(slot for slot, _ in entry.reads)
            changed = []
            for slot, value in self.random.choice(entry.ways):
                read.add(slot)
                if now[slot] != value:
                    now[slot] = value
                    changed.append(slot)
            return changed

        queries = [
            query for s in go_through(tables.effect) for query in tables.linked[Part.QUERY][s]
        ]
        matches = [slot for query in dict.fromkeys(queries) for slot in go_through(query)]
        for invariant in tables.invariants:
            go_through(invariant)
        due = {table.slot: table for table in tables.linked[Part.MOVE][event]}
        for slot in matches:
            part = Part.START if now[slot] else Part.LEAVE
            due.update((table.slot, table) for table in tables.linked[part][slot])
        for table in due.values():
            go_through(table)
        now[EVENT] = 0
        if self.asked > asked and len(self.costly) < _COSTLY_KEPT:
            self.costly.append(state)
        return now, _cells_of(state, read)

    def walk(
        self, origin: list[int], depth: float, patience: int, *, past_failures: bool = False
    ) -> Iterator[None]:
        """Walk from a state, and from it again after a stop or `depth` events, yielding each step.

        It ends once `patience` steps in a row have taught nothing. Rare events are preferred.
        """
        state, length, idle = origin, 0, 0
        while idle < patience:
            self._spend(_STEP_WORK + _SLOT_WORK * len(state))
            asked = self.asked
            events = self.selectable(state) if length < depth else []
            if events:
                event = min(events, key=lambda e: self._taken[e] * self.random.uniform(1, 2))
                self._taken[event] += 1
                try:
                    state, length = self.step(state, event)[0], length + 1
                except Untabled:
                    if not past_failures:
                        raise
            elif length:
                state, length = origin, 0
            else:
                return
            idle = idle + 1 if self.asked == asked else 0
            yield

    def _bids_in(self, state: list[int]) -> list[Bid]:
        for bid in self.tables.bids[len(self._bids) :]:
            self._bids[bid.slot, bid.value] = bid
        return [bid for bid in map(self._bids.get, enumerate(state)) if bid]

    def _passes(self, state: list[int], event: int) -> bool | None:
        """Return whether nobody blocks an event, or `None` if an event set's failure counts."""
        answers = [entry.ways for entry in self._blocks(state, event)]
        if None in answers and (self.tables.asks_every_request or () not in answers):
            return None
        return () not in answers

    def _blocks(self, state: list[int], event: int) -> Iterator[Entry]:
        state[EVENT] = event
        try:
            for table in self.tables.linked[Part.BLOCK][event]:
                yield self.entry(table, state)
        finally:
            state[EVENT] = 0

    def _learn(self, table: StepTable, vector: list[int]) -> Entry:
        self._spend(_ENTRY_WORK + _SLOT_WORK * len(vector))
        if self.asked >= self._budget.states:
            raise LimitReached(self._budget.too_large)
        entry = self.tables.ask(table, vector)
        self.asked += 1
        if outdated := set(self.tables.outdated[self._outdated :]):
            self._outdated = len(self.tables.outdated)
            self.log = [known for known in self.log if known[0] not in outdated]
            for dropped in outdated:
                self._trees.pop(dropped, None)
        branches, answer = self._trees[table], 0
        for slot, value in entry.reads:
            node = branches.setdefault(answer, _Read(slot, {}))
            if type(node) is not _Read or node.slot != slot:
                raise table.contradiction()
            branches, answer = node.branches, value
        if answer in branches:
            raise table.contradiction()
        branches[answer] = entry
        self.log.append((table, entry))
        return entry


def _cells_of(state: list[int], slots: set[int]) -> Cells:
    return tuple((slot, state[slot] if slot < len(state) else 0) for slot in slots - {EVENT})
