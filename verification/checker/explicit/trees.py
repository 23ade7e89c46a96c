"""The tables' entries as decision trees in flat arrays, which compiled code can walk.

A node is an index of `nodes`. An inner node holds the slot that it reads, a number of children, and
the children for that many values. Those for larger values are in the hash table `branches`, so that
no node ever moves, and a slot with very many values does not make each node large. A leaf holds
`LEAF`, the number of its ways, and for each way a count of writes and their slots and values.

Which tables a step needs is kept in linked lists, so that one more is added without moving any.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from verification.checker.edges import Failures
from verification.checker.space.slots import EVENT
from verification.checker.space.tables import Bid, Entry, Part, StepTable, Tables, Ways

LEAF = 2**32 - 1
UNKNOWN = 0
"""The leaf at which every branch ends that has not been learned."""
NEEDS_ENTRY, NEEDS_PYTHON = -1, -2
"""In place of a leaf's number of ways, which is signed. Less is the target of a failing edge."""

# The kinds of list. An event is the cause of the first two, and a slot of the next three.
BLOCKERS, MOVERS, QUERIES, LEAVERS, STARTERS = range(5)
BIDDERS, CLOSERS, INVARIANTS, GOALS, MARKS = range(5, 10)
"""There is one list of each of these, under cause 0. A b-thread is listed by one of its tables."""
KINDS = 10

IS_HOT, HAS_OBSTACLE, PRIORITY, REQUESTS = range(4)
"""The places in a bid's record. Its priority is an index, and its requests follow their number."""

MIXER = 0x9E3779B97F4A7C15
"""The multiplier of Fibonacci hashing."""

_KIND_OF = {
    Part.BLOCK: BLOCKERS,
    Part.MOVE: MOVERS,
    Part.QUERY: QUERIES,
    Part.LEAVE: LEAVERS,
    Part.START: STARTERS,
}
_FIRST_BRANCHES = 1024
_MOST_CHILDREN = 32
_MOST_CHILDREN_OF_ROOT = 256


class Trees(NamedTuple):
    """The arrays that compiled code reads. Unsigned ones spare it a test for a negative index."""

    nodes: array[int]
    branches: array[int]
    """Pairs of a key, which is a node and a value, and a child."""
    roots: array[int]
    owners: array[int]
    """For each table, its slot."""
    heads: array[int]
    """At `cause * KINDS + kind`, the first link of a list, or 0."""
    links: array[int]
    """Pairs of a table and the next link."""
    shortcuts: array[int]
    """For an event's link, the node that its table comes to after that event, if it is known."""
    bids: array[int]
    """For each b-thread's slot, a node whose children are the records of its bids."""
    priorities: array[float]


class Forest:
    """Keeps `Trees` up to date with `Tables`."""

    def __init__(self, tables: Tables, failures: Failures) -> None:
        self.trees = Trees(
            nodes=array("I", [LEAF, NEEDS_ENTRY % 2**32]),
            branches=array("q", [0, 0]) * _FIRST_BRANCHES,
            roots=array("I"),
            owners=array("I"),
            heads=array("I"),
            links=array("I", [0, 0]),
            shortcuts=array("I", [UNKNOWN] * 2),
            bids=array("I"),
            priorities=array("d"),
        )
        self.entries: dict[int, Entry] = {}
        """For each leaf, the first entry that ended there."""
        self._tables, self._failures = tables, failures
        self._hashed: dict[int, int] = {}
        self._priorities: dict[float, int] = {}
        self._leaves: dict[Hashable, int] = {}
        self._last_links: dict[int, int] = {}
        self._links_of: dict[StepTable, list[int]] = defaultdict(list)
        self._bidders: set[int] = set()
        self._bids_seen = self._links_seen = self._outdated_seen = 0
        self.catch_up()
        self.relist(INVARIANTS, tables.invariants)

    def catch_up(self) -> None:
        """Take in all that is new in the tables."""
        tables, trees = self._tables, self.trees
        causes = max(len(tables.slots), len(tables.space.events))
        lengthen(trees.heads, causes * KINDS)
        for table in tables.tables[len(trees.roots) :]:
            trees.roots.append(UNKNOWN)
            trees.owners.append(table.slot.number if table.slot else 0)
            if table.part is Part.CLOSE:
                self._link(CLOSERS, 0, table)
        for bid in tables.bids[self._bids_seen :]:
            self._add_bid(bid)
        for table, cause in tables.links[self._links_seen :]:
            self._link(_KIND_OF[table.part], cause, table)
        for table in tables.outdated[self._outdated_seen :]:
            trees.roots[table.number] = UNKNOWN
            for link in self._links_of[table]:
                trees.shortcuts[link] = UNKNOWN
        self._bids_seen, self._links_seen = len(tables.bids), len(tables.links)
        self._outdated_seen = len(tables.outdated)

    def relist(self, kind: int, tables: Iterable[StepTable]) -> None:
        """Replace one of the lists that have no cause."""
        self.trees.heads[kind] = 0
        self._last_links.pop(kind, None)
        for table in tables:
            self._link(kind, 0, table)

    def learn(self, table: StepTable, entry: Entry) -> None:
        """File an entry that the table lacked, or raise `Refusal` if it contradicts the others."""
        nodes, roots = self.trees.nodes, self.trees.roots
        parent, node, known = UNKNOWN, roots[table.number], 0
        for slot, value in entry.reads:
            if nodes[node] != slot:
                break
            parent, node, known = node, self._child(node, value), known + 1
        if node != UNKNOWN:
            raise table.contradiction()
        below = self._leaf(table, entry)
        for depth in reversed(range(known, len(entry.reads))):
            slot, value = entry.reads[depth]
            node = self._node(slot, _MOST_CHILDREN if depth else _MOST_CHILDREN_OF_ROOT)
            self._set_child(node, value, below)
            below = node
        if known:
            self._set_child(parent, entry.reads[known - 1][1], below)
        else:
            roots[table.number] = below

    def _node(self, slot: int, most_children: int) -> int:
        """Return a new inner node, with room for twice the values that its slot has so far."""
        tables, nodes = self._tables, self.trees.nodes
        values = tables.space.events if slot == EVENT else tables.slots[slot].meanings
        node, children = len(nodes), min(2 * len(values), most_children)
        nodes.extend([slot, children] + [UNKNOWN] * children)
        return node

    def _child(self, node: int, value: int) -> int:
        nodes = self.trees.nodes
        if value < nodes[node + 1]:
            return nodes[node + 2 + value]
        return self._hashed.get(node << 32 | value, UNKNOWN)

    def _set_child(self, node: int, value: int, child: int) -> None:
        nodes, branches, key = self.trees.nodes, self.trees.branches, node << 32 | value
        if value < nodes[node + 1]:
            nodes[node + 2 + value] = child
            return
        self._hashed[key] = child
        # At most a quarter of the pairs are in use, so that most keys are found at the first try.
        if len(self._hashed) * 8 <= len(branches):
            _place(branches, [(key, child)])
        else:
            branches[:] = array("q", [0]) * (len(branches) * 4)
            _place(branches, self._hashed.items())

    def _leaf(self, table: StepTable, entry: Entry) -> int:
        failure = self._failures.target(entry.error) if entry.error else None
        # Of these parts alone is it certain that their error is the one that the step meets first.
        ends_step = failure is not None and table.part in (Part.EFFECT, Part.INVARIANT)
        key = entry.ways, failure, ends_step
        if key not in self._leaves:
            nodes = self.trees.nodes
            self._leaves[key] = len(nodes)
            self.entries[len(nodes)] = entry
            count, *writes = [failure] if failure and ends_step else _written(entry.ways)
            nodes.extend([LEAF, count % 2**32, *writes])
        return self._leaves[key]

    def _add_bid(self, bid: Bid) -> None:
        trees, tables = self.trees, self._tables
        # A float cannot tell all large integers apart.
        is_exact = abs(bid.priority) < 2**53 and float(bid.priority) == bid.priority
        is_exact = is_exact or isinstance(bid.priority, float)
        has_obstacle = bool(bid.obstacle) or not is_exact
        priority = bid.priority if is_exact else 0
        if priority not in self._priorities:
            self._priorities[priority] = len(trees.priorities)
            trees.priorities.append(priority)
        lengthen(trees.bids, bid.slot + 1)
        if not trees.bids[bid.slot]:
            trees.bids[bid.slot] = self._node(bid.slot, _MOST_CHILDREN_OF_ROOT)
        self._set_child(trees.bids[bid.slot], bid.value, len(trees.nodes))
        trees.nodes.extend([int(bid.is_hot), int(has_obstacle), self._priorities[priority]])
        trees.nodes.extend([len(bid.events), *bid.events])
        if (bid.events or has_obstacle) and bid.slot not in self._bidders:
            self._bidders.add(bid.slot)
            self._link(BIDDERS, 0, tables.of_thread[bid.slot][Part.MOVE])

    def _link(self, kind: int, cause: int, table: StepTable) -> None:
        head, links = cause * KINDS + kind, self.trees.links
        if head in self._last_links:
            links[self._last_links[head] + 1] = len(links)
        else:
            self.trees.heads[head] = len(links)
        self._last_links[head] = len(links)
        self._links_of[table].append(len(links))
        links.extend((table.number, 0))
        lengthen(self.trees.shortcuts, len(links))


def lengthen(numbers: array[int] | array[float], length: int) -> None:
    """Fill an array up with zeros."""
    if len(numbers) < length:
        numbers.frombytes(bytes((length - len(numbers)) * numbers.itemsize))


def _written(ways: Ways) -> list[int]:
    """Return the numbers that follow `LEAF`."""
    if ways is None:
        return [NEEDS_PYTHON]
    written = [len(ways)]
    for way in ways:
        written.append(len(way))
        for cell in way:
            written += cell
    return written


def _place(branches: array[int], pairs: Iterable[tuple[int, int]]) -> None:
    """Put pairs where `kernel._child` looks for them."""
    even = len(branches) - 2
    for key, child in pairs:
        at = (key * MIXER >> 32) & even
        while branches[at]:
            at = (at + 2) & even
        branches[at], branches[at + 1] = key, child
