"""A program's tables as relations, which grow as more of the tables is learned.

An event's relation is the conjunction of the tables that its step goes through. It lacks the steps
for which an entry is missing, and the `SymbolicModel` knows in which states that is so. Its `learn`
methods take reachable states, and fill in what those need.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from operator import and_, or_
from typing import NamedTuple

from verification.checker.space.slots import EVENT, HAS_ENDED, Holds, Slot
from verification.checker.space.tables import Bid, Entry, Part, StepTable
from verification.checker.symbolic.encoding import MOST_BITS, Diagram, Encoding, Nodes
from verification.checker.symbolic.entries import Entries
from verification.checker.symbolic.ordering import close_order
from verification.checker.symbolic.relations import Relation, System, Union

_Key = tuple[StepTable, int | None]
"""A table, and an event if the table reads one."""

_WITNESSES = 64
"""The most states from which one event is taken, before the others have their turn."""
_IDLE_WITNESSES = 3
"""After so many states that taught nothing, it pays to bring the relations up to date."""


class Declined(Exception):
    """The symbolic engine cannot take this program or this question. The message says why."""


class Outgrown(Exception):
    """The tables no longer fit a model's encoding, so a new model has to be made."""


class _Known:
    """The entries of one table for one event."""

    def __init__(self, encoding: Encoding) -> None:
        self.answered = self.failing = encoding.nothing
        self.ways: dict[frozenset[int], Diagram] = {}
        """The steps, by the slots that they write."""
        self._encoding = encoding

    def add(self, entry: Entry) -> None:
        encoding = self._encoding
        read = encoding.having(cell for cell in entry.reads if cell[0] != EVENT)
        self.answered |= read
        if entry.ways is None:
            self.failing |= read
        for way in entry.ways or ():
            step = reduce(and_, (encoding.becomes(*cell) for cell in way), read)
            writes = frozenset(slot for slot, _ in way)
            self.ways[writes] = self.ways.get(writes, encoding.nothing) | step

    def relation(self) -> Relation:
        parts = [Relation(self._encoding, steps, writes) for writes, steps in self.ways.items()]
        empty = Relation(self._encoding, self._encoding.nothing, frozenset())
        return reduce(Relation.union, parts, empty)

    @property
    def passing(self) -> Diagram:
        """For a table that writes nothing, the vectors for which it has a way."""
        return self.ways.get(frozenset(), self._encoding.nothing)


class _Event(NamedTuple):
    """What is known of an event, whether or not it is requested."""

    passes: Diagram
    blocked: Diagram
    answered: Diagram
    """Where each b-thread has said whether it blocks the event, or has failed to."""
    fails: Diagram
    relation: Relation
    sources: Diagram


class Stage:
    """What is known of all steps at one time. The dictionaries are by event."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self.selectable: dict[int, Diagram] = {}
        self.relations: dict[int, Relation] = {}
        self.unanswered: dict[int, Diagram] = {}
        """Where it matters whether the event is blocked, and that is not known."""
        self.failing: dict[int, Diagram] = {}
        """Where it matters, and an event set fails."""
        self.unlearned: dict[int, Diagram] = {}
        """Where the event can be selected, and its relation has no step."""

    @cached_property
    def system(self) -> System:
        """The steps."""
        return System(self._encoding, self.relations)

    @cached_property
    def moving(self) -> Union:
        """The states in which something can be selected."""
        return Union(self._encoding, self.selectable.values())

    @cached_property
    def any_unanswered(self) -> Union:
        """The states that are `unanswered` for any event."""
        return Union(self._encoding, self.unanswered.values())

    @cached_property
    def any_failing(self) -> Union:
        """The states that are `failing` for any event."""
        return Union(self._encoding, self.failing.values())

    @cached_property
    def any_unlearned(self) -> Union:
        """The states that are `unlearned` for any event."""
        return Union(self._encoding, self.unlearned.values())


class SymbolicModel:
    """The entries under one encoding, which is chosen for them. `before` are the last widths."""

    def __init__(self, entries: Entries, nodes: Nodes, before: list[int]) -> None:
        self.entries, self.tables = entries, entries.tables
        widths = _widths(self.tables.slots, before)
        if sum(widths) > MOST_BITS:
            raise Declined(f"its states take more than {MOST_BITS:,} bits")
        self.encoding = encoding = Encoding(nodes, widths, close_order(len(widths), self._groups()))
        self.first = reduce(or_, map(encoding.single, entries.firsts), encoding.nothing)
        self.ended = encoding.equals(HAS_ENDED, 1)
        self.hot_thread: str | None = None
        """A b-thread that was seen to make a hot bid."""
        self._obstructed = encoding.nothing
        self.witness: list[int] | None = None
        """The last state that taught a step."""
        self._known: dict[_Key, _Known] = defaultdict(lambda: _Known(encoding))
        self._requested: dict[float, dict[int, Diagram]] = defaultdict(dict)
        """By priority and event, the states with that request."""
        self._events: dict[int, _Event] = {}
        self._users: dict[_Key, set[int]] = defaultdict(set)
        """The events that were worked out from some entries."""
        self._stage: Stage | None = None
        self._outdated = len(self.tables.outdated)
        self._entries_seen = self._bids_seen = self._links_seen = 0

    @property
    def stage(self) -> Stage:
        """All that is known now. It raises `Outgrown` if that does not fit."""
        self._catch_up()
        if self._stage is None:
            self._stage = self._staged()
        return self._stage

    @property
    def obstructed(self) -> Diagram:
        """The states with a bid that no table can follow."""
        self._catch_up()
        return self._obstructed

    def requesting(self) -> Union:
        """Return the states in which anything is requested."""
        self._catch_up()
        parts = [states for level in self._requested.values() for states in level.values()]
        return Union(self.encoding, parts)

    def selectable_in(self, states: Diagram, known: set[int]) -> Iterator[tuple[int, Diagram]]:
        """Yield each event that is not yet `known`, with the states in which it can be selected."""
        for event, selectable in sorted(self.stage.selectable.items()):
            if event not in known:
                self.encoding.nodes.heed_limits(states)
                if (sources := states & selectable).satisfiable():
                    yield event, sources

    def unsound(self) -> Union:
        """Return the states that break an invariant, fail a block or are obstructed, or may."""
        stage = self.stage
        broken = [~self._known[table, None].passing for table in self.tables.invariants]
        blocks = [*stage.unanswered.values(), *stage.failing.values()]
        return Union(self.encoding, [self._obstructed, *blocks, *broken])

    def passing(self, table: StepTable) -> Diagram:
        """Return the vectors that are known to pass a table which reads no event."""
        self._catch_up()
        return self._known[table, None].passing

    def effects(self, event: int) -> Relation:
        """Return what an event's effects are known to write, whatever happens after them."""
        self._catch_up()
        return self._known[self.tables.effect, event].relation()

    def learn_blocks(self, states: Diagram) -> None:
        """Learn what can be selected in some reachable states."""
        while (lacking := self.stage.any_unanswered.among(states)).satisfiable():
            asked = self.entries.asked
            for event, unanswered in self.stage.unanswered.items():
                self.encoding.nodes.heed_limits(lacking)
                left, idle = lacking & unanswered, 0
                while left.satisfiable() and idle < _IDLE_WITNESSES:
                    before, state = self.entries.asked, self._pick(left)
                    left &= ~self.encoding.having(self.entries.learn_blocks(state, event))
                    idle = idle + 1 if self.entries.asked == before else 0
            self._require_news(asked)

    def learn_steps(self, states: Diagram) -> None:
        """Give the relations all steps from some sound states, or raise `Untabled`.

        Steps that they once had can be missing again, when a b-thread turns out to heed an event.
        """
        self.learn_blocks(states)
        while self.learn_some_steps(states):
            self.learn_blocks(states)

    def learn_some_steps(self, states: Diagram) -> bool:
        """Learn some steps from reachable states for each event, and return whether any lacked.

        It raises `Untabled` for a step that the tables do not have.
        """
        stage, asked = self.stage, self.entries.asked
        lacking = stage.any_unlearned.among(states)
        if not lacking.satisfiable():
            return False
        for event, unlearned in stage.unlearned.items():
            self.encoding.nodes.heed_limits(lacking)
            left, idle = lacking & unlearned, 0
            for _ in range(_WITNESSES):
                if not left.satisfiable() or idle == _IDLE_WITNESSES:
                    break
                before, state = self.entries.asked, self._pick(left)
                left &= ~self.encoding.having(self.entries.step(state, event)[1])
                idle += 1
                if self.entries.asked > before:
                    idle, self.witness = 0, state
        self._require_news(asked)
        return True

    def answers(self, table: StepTable, states: Diagram) -> Iterator[tuple[Diagram, Diagram]]:
        """Put reachable states to a table that reads no event and writes nothing.

        It yields states that pass and states that fail, first all that are known and then those of
        each new entry. The table's other answer, no way, is in neither.
        """
        self._catch_up()
        encoding, known = self.encoding, self._known[table, None]
        yield states & known.passing, states & known.failing
        threads = frozenset(s.number for s in self.tables.slots if s.holds is Holds.THREAD)
        unread = threads - {table.slot.number} if table.slot else threads
        left = encoding.forgetting(states & ~known.answered, unread)
        while left.satisfiable():
            encoding.nodes.heed_limits()
            entry = self.entries.entry(table, encoding.pick(left))
            read = encoding.having(entry.reads)
            left &= ~read
            if entry.ways is None:
                yield encoding.nothing, states & read
            elif entry.ways and table.part is Part.GOAL:
                yield states & read, encoding.nothing

    def failing(self, tables: Iterable[StepTable], states: Diagram) -> Diagram:
        """Return some of the reachable states in which one of these tables fails, if any does."""
        for table in tables:
            for _, failing in self.answers(table, states):
                if failing.satisfiable():
                    return failing
        return self.encoding.nothing

    def _pick(self, states: Diagram) -> list[int]:
        self.encoding.nodes.heed_limits(states)
        return self.encoding.pick(states, self.entries.random)

    def _require_news(self, asked: int) -> None:
        if self.entries.asked == asked:
            raise Declined("its relations lack a step that its tables have")

    def _catch_up(self) -> None:
        """Take in the new entries, bids and links, and forget the events that they bear on."""
        tables, log = self.tables, self.entries.log
        news = len(log), len(tables.bids), len(tables.links)
        if len(tables.outdated) > self._outdated:
            raise Outgrown
        if news == (self._entries_seen, self._bids_seen, self._links_seen):
            return
        if not all(self.encoding.fits(s.number, len(s.meanings) - 1) for s in tables.slots):
            raise Outgrown
        for table, entry in log[self._entries_seen :]:
            self.encoding.nodes.heed_limits()
            key = _key(table, entry)
            self._known[key].add(entry)
            for event in self._users.pop(key, ()):
                self._events.pop(event, None)
                self._stage = None
        for bid in tables.bids[self._bids_seen :]:
            self._add_bid(bid)
            self._stage = None
        for table, cause in tables.links[self._links_seen :]:
            if table.part in (Part.BLOCK, Part.MOVE):
                self._events.pop(cause, None)
            else:
                self._events.clear()
            self._stage = None
        self._entries_seen, self._bids_seen, self._links_seen = news

    def _add_bid(self, bid: Bid) -> None:
        encoding = self.encoding
        encoding.nodes.heed_limits()
        bidding = encoding.equals(bid.slot, bid.value) & ~self.ended
        if bid.obstacle:
            self._obstructed |= encoding.equals(bid.slot, bid.value)
        if bid.is_hot:
            self.hot_thread = self.hot_thread or self.tables.slots[bid.slot].name
        for event in bid.events:
            level = self._requested[bid.priority]
            level[event] = level.get(event, self.encoding.nothing) | bidding

    def _staged(self) -> Stage:
        stage, nothing = Stage(self.encoding), self.encoding.nothing
        outranked = nothing  # Where a higher request is unblocked, or may be.
        priorities = sorted(self._requested, reverse=True)
        for priority in priorities:
            unblocked = []
            for number, requested in self._requested[priority].items():
                self.encoding.nodes.heed_limits()
                if number not in self._events:
                    self._events[number] = self._event(number)
                event = self._events[number]
                unblocked.append(requested & ~event.blocked)
                matters = candidate = unblocked[-1] & ~outranked
                if self.tables.asks_every_request:
                    matters = requested
                for states, more in (
                    (stage.selectable, candidate & event.passes),
                    (stage.unanswered, matters & ~event.answered),
                    (stage.failing, matters & event.answered & event.fails),
                ):
                    states[number] = states.get(number, nothing) | more
            if priority != priorities[-1]:
                outranked = reduce(or_, unblocked, outranked)
        for number, selectable in stage.selectable.items():
            self.encoding.nodes.heed_limits()
            stage.relations[number] = self._events[number].relation.where(selectable)
            stage.unlearned[number] = selectable & ~self._events[number].sources
        return stage

    def _event(self, event: int) -> _Event:
        passes = answered = self.encoding.everything
        blocked = fails = self.encoding.nothing
        for table in self.tables.linked[Part.BLOCK][event]:
            known = self._used(event, (table, event))
            passes &= known.passing
            answered &= known.answered
            blocked |= known.answered & ~known.passing & ~known.failing
            fails |= known.failing
        relation = self._relation(event)
        return _Event(passes, blocked, answered, fails, relation, relation.sources())

    def _relation(self, event: int) -> Relation:
        """Return an event's steps. Invariants are left out, and asked about the states instead."""
        encoding, linked = self.encoding, self.tables.linked
        effect = self._used(event, (self.tables.effect, event)).relation()
        causes: dict[StepTable, list[int]] = defaultdict(list)
        for slot in sorted(effect.writes):
            for query in linked[Part.QUERY][slot]:
                causes[query].append(slot)
        matches = [_slot(query) for query in causes]
        context = effect.writes.union(matches)
        to_after = encoding.variables(context).to_after

        def later(table: StepTable, read_event: int | None) -> Diagram:
            """Return the steps of a table that reads the context as the effect has left it."""
            return self._used(event, (table, read_event)).relation().steps.substitute(to_after)

        parts = {_slot(table): later(table, event) for table in linked[Part.MOVE][event]}
        for query, slots in causes.items():
            match = _slot(query)
            parts[match] = encoding.keeps(slots).ite(encoding.keeps([match]), later(query, None))
            for part, before, read_event in ((Part.LEAVE, 1, event), (Part.START, 0, None)):
                flips = encoding.equals(match, before) & encoding.becomes(match, 1 - before)
                for table in linked[part][match]:
                    otherwise = parts.get(_slot(table), encoding.keeps([_slot(table)]))
                    parts[_slot(table)] = flips.ite(later(table, read_event), otherwise)
        steps = effect.steps
        for slot in sorted(parts, key=encoding.position, reverse=True):
            encoding.nodes.heed_limits()
            steps &= parts[slot]
        return Relation(encoding, steps, context.union(parts))

    def _used(self, event: int, key: _Key) -> _Known:
        self._users[key].add(event)
        return self._known[key]

    def _groups(self) -> list[set[int]]:
        """Return the slots that are used together: by one table, and by one event."""
        of_table: dict[_Key, set[int]] = defaultdict(set)
        of_event: dict[int, set[int]] = defaultdict(set)
        for table, entry in self.entries.log:
            slots = of_table[_key(table, entry)]
            for cells in (entry.reads, *(entry.ways or ())):
                slots.update(slot for slot, _ in cells if slot != EVENT)
        for (_, event), slots in of_table.items():
            if event is not None:
                of_event[event] |= slots
        pairs = []
        for table, cause in self.tables.links:
            if table.part in (Part.BLOCK, Part.MOVE):
                of_event[cause].add(_slot(table))
            else:
                pairs.append({cause, _slot(table)})
        return [*of_table.values(), *of_event.values(), *pairs]


def _slot(table: StepTable) -> int:
    assert table.slot is not None
    return table.slot.number


def _key(table: StepTable, entry: Entry) -> _Key:
    reads_event = entry.reads and entry.reads[0][0] == EVENT
    return table, entry.reads[0][1] if reads_event else None


def _widths(slots: list[Slot], before: list[int]) -> list[int]:
    """Return how many bits each slot gets.

    Where one has outgrown its bits, those that were like it will probably do so too. They are
    widened with it, since each new encoding starts the search afresh.
    """
    widths = [(len(slot.meanings) - 1).bit_length() for slot in slots]
    grown = {
        (slot.holds, old)
        for slot, old in zip(slots, before, strict=False)
        if widths[slot.number] > old
    }
    for slot, old in zip(slots, before, strict=False):
        is_alike = old > 0 and (slot.holds, old) in grown
        widths[slot.number] = max(widths[slot.number], old + 1 if is_alike else old)
    return widths
