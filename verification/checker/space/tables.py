"""The seam between a program's Python code and the engines that search it: tables over slots.

A step of the program is cut into parts, each with a `StepTable`. An `Entry` of a table lists the
slots that its part read, and what it then writes. The entries of one table form a decision tree:
equal values so far lead to the same next read. An engine keeps the entries in its own form, and
calls `Tables.ask` for one that it lacks. That is the on-the-fly learning of LTSmin's PINS
interface.

A state whose `HAS_ENDED` is 1 has no step. In any other, the `Bid`s say what is requested. An event
is blocked if a `BLOCK` table has no way for it. The unblocked events of the highest priority can be
selected. A step by one of them puts it into `EVENT`, and goes through these tables in turn. Each
reads the vector as those before it have left it, and each way through them all is a transition.

1. `EFFECT` writes entities, and `HAS_ENDED`.
2. `QUERY` writes a match. It is needed only if a slot that is linked to it has changed.
3. `INVARIANT` writes nothing.
4. One for each b-thread: `LEAVE` if its match has just ceased to hold, `START` if that has just
   begun to, and otherwise `MOVE`, which is needed only if the event is linked to it.

An engine may ask only about vectors that these stages lead to from a reachable state. On its own,
a b-thread may be endless, or fail.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from bp import EventSet, ProgramError
from bp.errors import BrokenInvariant
from bp.events import IndexKey
from bp.store import Match
from bp.threads import source_name
from verification.checker.refusal import Refusal, differs_on_replay
from verification.checker.space.contexts import Question
from verification.checker.space.outcomes import Outcome, settle
from verification.checker.space.runner import CLOSE, GO
from verification.checker.space.slots import (
    EVENT,
    HAS_ENDED,
    Holds,
    Slot,
    Slots,
    Vector,
    VectorContext,
)
from verification.checker.space.state_space import Goal, StateSpace
from verification.checker.space.stepping import ENDED, State

Cells: TypeAlias = tuple[tuple[int, int], ...]
"""Slots, each with a value."""
Ways: TypeAlias = tuple[Cells, ...] | None

_GOES_ON: Ways = ((),)
_NO_WAY: Ways = ()


class Part(Enum):
    """The part of a step that a table is for."""

    BLOCK = "block"
    EFFECT = "effect"
    QUERY = "query"
    INVARIANT = "invariant"
    LEAVE = "leave"
    START = "start"
    MOVE = "move"
    CLOSE = "close"
    """The clean-up of a b-thread that is left when a run stops."""
    GOAL = "goal"
    """It has a way where the context or the event meets a goal."""


@dataclass(eq=False)
class StepTable:
    """One part of a step. `slot` is its b-thread's or its match's, if it has one."""

    number: int
    part: Part
    slot: Slot | None
    fill: Callable[[VectorContext], Ways]

    def contradiction(self) -> Refusal:
        """Return the refusal for entries that do not form a decision tree."""
        if self.slot is None:
            parts = {Part.EFFECT: "an effect", Part.INVARIANT: "an invariant"}
            return differs_on_replay(parts.get(self.part, "a goal"))
        if self.slot.holds is Holds.MATCH:
            return differs_on_replay(f"query {self.slot.name[0]!r}")
        return differs_on_replay(source_name(self.slot.name))


class Entry(NamedTuple):
    """What a table says for all vectors that have the values in `reads`.

    The tables for `BLOCK`, `EFFECT`, `LEAVE` and `MOVE` read `EVENT` first.
    """

    reads: Cells
    ways: Ways
    """What each way writes. If it is `None`, only `StateSpace.successors` can say what happens."""
    error: ProgramError | None = None
    """Why there are no `ways`, where an effect, a query, an invariant, a block or a goal fails."""


class Bid(NamedTuple):
    """What a b-thread requests while its slot has this value."""

    slot: int
    value: int
    events: tuple[int, ...]
    priority: float
    is_hot: bool
    obstacle: str | None
    """Why only `StateSpace.successors` can take the steps from a state with this bid."""


class Link(NamedTuple):
    """When a table is needed.

    For `BLOCK` and `MOVE`, `cause` is an event. For `QUERY`, `LEAVE` and `START`, it is a slot that
    has changed.
    """

    table: StepTable
    cause: int


class Tables:
    """The tables of one `StateSpace`, which grow with each `ask` and `encode`.

    The lists `slots`, `tables`, `bids`, `links` and `outdated` are only ever appended to. An engine
    takes in what is new in them after each such call, before it stores the entry or the vector.

    >>> from bp import Event, Program, sync
    >>> def lamp():
    ...     yield sync(request=Event("on"))
    ...     yield sync(request=Event("off"))
    >>> program = Program()
    >>> _ = program.add(lamp)
    >>> with StateSpace(program) as space:
    ...     tables = Tables(space)
    ...     vector = tables.encode(space.start()[0][1])
    ...     [move] = tables.linked[Part.MOVE][vector[EVENT]]
    ...     vector, tables.ask(move, vector)
    ([0, 0, 1], Entry(reads=((0, 0), (2, 1)), ways=(((2, 2),),), error=None))
    """

    def __init__(self, space: StateSpace) -> None:
        self.space = space
        self.slots = Slots()
        self.tables: list[StepTable] = []
        self.bids: list[Bid] = []
        self.links: list[Link] = []
        self.outdated: list[StepTable] = []
        """Tables whose entries must all be dropped: they read a group of slots that has grown."""
        self.linked: dict[Part, dict[int, list[StepTable]]] = {
            part: defaultdict(list) for part in Part
        }
        """The `links`, by part and cause."""
        self.of_thread: dict[int, dict[Part, StepTable]] = {}
        """For each b-thread's slot, its tables."""
        self.effect = self._table(Part.EFFECT, None, self._effect)
        self.invariants = [
            self._table(Part.INVARIANT, None, partial(self._invariant, index))
            for index in range(len(space.recipe.invariants))
        ]
        self._cells: dict[int, tuple[int, int]] = {}
        self._known_links: set[Link] = set()
        self._queries: dict[Match, StepTable] = {}
        self._id_readers: list[StepTable] = []
        self._group_readers: dict[Question, dict[StepTable, None]] = defaultdict(dict)
        self._listeners: dict[IndexKey, dict[StepTable, None]] = defaultdict(dict)
        self._events_under: dict[IndexKey, list[int]] = defaultdict(list)
        self._breaches: dict[str, ProgramError] = {}
        self._events_seen = self._entities_seen = self._readings_seen = 0

    @property
    def asks_every_request(self) -> bool:
        """Whether each `BLOCK` table must be asked even about requests that cannot be selected.

        BPpy does that. Otherwise an engine may ask or not, as a block outweighs one that fails.
        """
        return self.space.monitor.runs_bppy

    def goal(self, goal: Goal) -> StepTable:
        """Return a new table that says which contexts meet a goal, or else which events do."""
        return self._table(Part.GOAL, None, partial(self._goal, goal))

    def encode(self, state: State) -> list[int]:
        """Return a state as a vector. `EVENT` is 0 in it."""
        cells = [self._thread_cell(number) for number in state[1:]]
        self.catch_up()
        if len(dict(cells)) < len(cells):
            raise Refusal("a child has the name of a live copy; give it another")
        vector = [0] * len(self.slots)
        vector[HAS_ENDED] = state[0] & ENDED
        context = self.space.context(state)
        for slot in self.slots.present:
            vector[slot.number] = slot.values[context.entity_number(slot.name)]
        for match in self.space.contexts.matches.among(context.matching):
            vector[self.slots.named(Holds.MATCH, match).number] = 1
        for number, value in cells:
            vector[number] = value
        return vector

    def decode(self, vector: Vector) -> State:
        """Return the state that a reachable vector stands for."""
        contexts, threads, changed = self.space.contexts, [], {}
        first = contexts.snapshots[0]
        for slot in self.slots[HAS_ENDED + 1 :]:
            value = vector[slot.number] if slot.number < len(vector) else 0
            meaning = slot.meanings[value]
            if slot.holds is Holds.THREAD and value:
                threads.append(meaning)
            elif slot.holds is Holds.ENTITY and meaning != first.entity_number(slot.name):
                changed[slot.name] = meaning
        head = 2 * contexts.changed(first, changed).number + vector[HAS_ENDED]
        return head, *sorted(threads)

    def ask(self, table: StepTable, vector: Vector) -> Entry:
        """Return a table's entry for a vector of Python integers, or raise `Refusal`.

        The program's code runs under watch, unless the space remembers the answer.
        """
        while True:
            now = VectorContext(self.slots, self.space.contexts, vector)
            ways, error, sizes = None, None, self._sizes_of_groups()
            try:
                ways = table.fill(now)
            except BrokenInvariant as breach:
                # One for all entries, since each traceback would keep a whole context alive.
                error = self._breaches.setdefault(str(breach), breach)
            except ProgramError as failure:
                error = failure
            self.catch_up()
            # An effect may add to the very group that it has read, which it must then read again.
            if not now.groups or sizes == self._sizes_of_groups():
                for group in now.groups:
                    self._group_readers[group][table] = None
                return Entry(tuple(now.reads.items()), ways, error)

    def _sizes_of_groups(self) -> tuple[int, int]:
        return len(self.slots.present), len(self._queries)

    def _table(
        self, part: Part, slot: Slot | None, fill: Callable[[VectorContext], Ways]
    ) -> StepTable:
        self.tables.append(StepTable(len(self.tables), part, slot, fill))
        return self.tables[-1]

    def _link(self, table: StepTable, cause: int) -> None:
        link = Link(table, cause)
        if link not in self._known_links:
            self._known_links.add(link)
            self.links.append(link)
            self.linked[table.part][cause].append(table)

    def catch_up(self) -> None:
        """Give slots, values and links to all that the space has found since the last call."""
        contexts, events = self.space.contexts, self.space.events
        for number in range(self._events_seen, len(events)):
            for key in (events[number], events[number].name, None):
                self._events_under[key].append(number)
                for table in self._listeners.get(key, ()):
                    self._link(table, number)
        for number in range(self._entities_seen, len(contexts.entities)):
            self._add_entity(number)
        for id, match in contexts.readings[self._readings_seen :]:
            table = self._queries.get(match) or self._add_match(match)
            if id is None:
                self._id_readers.append(table)
            read = self.slots.present if id is None else [self.slots.named(Holds.ENTITY, id)]
            for slot in read:
                self._link(table, slot.number)
        self._events_seen, self._entities_seen = len(events), len(contexts.entities)
        self._readings_seen = len(contexts.readings)

    def _add_entity(self, number: int) -> None:
        slot = self.slots.named(Holds.ENTITY, self.space.contexts.entities[number].id)
        if slot.add(number) == 1:
            self.slots.present.append(slot)
            self.outdated += self._group_readers.pop(("ids", None), ())
            for table in self._id_readers:
                self._link(table, slot.number)

    def _add_match(self, match: Match) -> StepTable:
        query, id = match
        slot = self.slots.named(Holds.MATCH, match)
        slot.add(1)
        self.slots.of_query.setdefault(query, []).append(slot)
        self.outdated += self._group_readers.pop(("query", query), ())
        bindings = self.space.stepper.bindings_of.get(query, [])
        for index, binding in enumerate(bindings):
            copy = self._thread_slot(binding.copy_name(id))
            for part, fill in (
                (Part.LEAVE, partial(self._leave, copy)),
                (Part.START, partial(self._start, copy, match, index)),
            ):
                table = self.of_thread[copy.number][part] = self._table(part, copy, fill)
                self._link(table, slot.number)
        self._queries[match] = self._table(Part.QUERY, slot, partial(self._query, slot))
        return self._queries[match]

    def _thread_slot(self, name: str) -> Slot:
        slot = self.slots.named(Holds.THREAD, name)
        if slot.number not in self.of_thread:
            fills = {Part.BLOCK: self._block, Part.MOVE: self._move, Part.CLOSE: self._close}
            self.of_thread[slot.number] = {
                part: self._table(part, slot, partial(fill, slot)) for part, fill in fills.items()
            }
        return slot

    def _thread_cell(self, number: int) -> tuple[int, int]:
        """Return the slot and the value of a b-thread's state, with its bid filed if it is new."""
        if number not in self._cells:
            local = self.space.threads.locals[number]
            slot, bid = self._thread_slot(local.thread.name), local.statement
            self._cells[number] = slot.number, slot.add(number)
            events, obstacle = self._requests(number)
            self.bids.append(Bid(*self._cells[number], events, bid.priority, bid.hot, obstacle))
            tables = self.of_thread[slot.number]
            self._listen(tables[Part.BLOCK], bid.block)
            for role in (bid.request, bid.wait_for, bid.interrupt):
                self._listen(tables[Part.MOVE], role)
        return self._cells[number]

    def _requests(self, number: int) -> tuple[tuple[int, ...], str | None]:
        local, selector = self.space.threads.locals[number], self.space.selector
        try:
            events = tuple(dict.fromkeys(selector.requests(number)))
        except Refusal as refusal:  # It is raised again if a search ever takes a step from there.
            return (), str(refusal)
        if local.is_opaque:
            return events, f"{local.thread.name} holds a value that the checker cannot see into"
        if selector.has_variant(number):
            return events, f"{local.thread.name} requests an event that equals another, but differs"
        return events, None

    def _listen(self, table: StepTable, events: tuple[Any, ...] | EventSet) -> None:
        """Link a table to these events, and to later ones that may be among them."""
        keys: Iterable[IndexKey] = events.keys if isinstance(events, EventSet) else events
        for key in keys:
            if table not in self._listeners[key]:
                self._listeners[key][table] = None
                for event in self._events_under.get(key, ()):
                    self._link(table, event)

    def _block(self, slot: Slot, now: VectorContext) -> Ways:
        event, value = now.value(EVENT), now.value(slot.number)
        if value and self.space.selector.blocks_or_fails(slot.meanings[value], event, now):
            return _NO_WAY
        return _GOES_ON

    def _effect(self, now: VectorContext) -> Ways:
        number = now.value(EVENT)
        event = self.space.events[number]
        changed = self.space.contexts.changed_by(now, event, number)
        try:
            cells = [(HAS_ENDED, 1)] if self.space.stepper.ends(event) else []
        except ProgramError:  # A query or an invariant may fail first.
            return None
        self.catch_up()
        for id, entity in changed.items():
            slot = self.slots.named(Holds.ENTITY, id)
            cells.append((slot.number, slot.values[entity]))
        return (tuple(cells),)

    def _query(self, slot: Slot, now: VectorContext) -> Ways:
        return (((slot.number, int(self.space.contexts.is_matching(now, slot.name))),),)

    def _invariant(self, index: int, now: VectorContext) -> Ways:
        self.space.contexts.require(now, index)
        return _GOES_ON

    def _goal(self, goal: Goal, now: VectorContext) -> Ways:
        is_met = goal.is_met_by(now.value(EVENT)) if goal.is_event else goal.holds_in(now)
        return _GOES_ON if is_met else _NO_WAY

    def _leave(self, slot: Slot, now: VectorContext) -> Ways:
        event, value = now.value(EVENT), now.value(slot.number)
        local = self.space.threads.locals[slot.meanings[value]]
        if value and self.space.stepper.leave(local, event, now):
            return None
        return (((slot.number, 0),),)

    def _start(self, slot: Slot, match: Match, index: int, now: VectorContext) -> Ways:
        if now.value(slot.number):  # A child has taken the copy's name.
            return None
        copy = self.space.stepper.unstarted_copies(match, now)[index]
        return self._ways(slot, settle(self.space.threads, copy, GO, GO, now))

    def _move(self, slot: Slot, now: VectorContext) -> Ways:
        event, value = now.value(EVENT), now.value(slot.number)
        if not value:
            return (((slot.number, 0),),)
        return self._ways(slot, self.space.stepper.resume(slot.meanings[value], event, now))

    def _close(self, slot: Slot, now: VectorContext) -> Ways:
        threads, value = self.space.threads, now.value(slot.number)
        if not value:
            return _GOES_ON
        result = threads.step(threads.locals[slot.meanings[value]], CLOSE, CLOSE, now)
        return None if isinstance(result, ProgramError) else _GOES_ON

    def _ways(self, slot: Slot, outcomes: list[Outcome]) -> Ways:
        # A child's name depends on all the other b-threads, so no small table could give it.
        if any(outcome.error or outcome.children for outcome in outcomes):
            return None
        return tuple(
            (self._thread_cell(outcome.states[0]) if outcome.states else (slot.number, 0),)
            for outcome in outcomes
        )
