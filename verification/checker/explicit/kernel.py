"""The compiled steps of the explicit engine, as `space/tables.py` describes them.

Each of the three entry points works through a batch of states, and stops at the first that it
cannot finish. It leaves no trace of that state, so Python can learn an entry or make room and call
again, or take that state's steps itself. Helpers pass on why they stopped as a negative number:
`NEEDS_ENTRY`, `NEEDS_PYTHON`, or the target of an edge that fails.
"""

from __future__ import annotations

from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place, inlined, spliced
from verification.checker.edges import FAILS, KEPT_OUT, START
from verification.checker.explicit.packing import (
    VACANT,
    Store,
    final_place,
    first_place,
    prefetch,
    signed,
    small,
    unsigned,
)
from verification.checker.explicit.trees import (
    BIDDERS,
    BLOCKERS,
    CLOSERS,
    GOALS,
    HAS_OBSTACLE,
    INVARIANTS,
    IS_HOT,
    KINDS,
    LEAF,
    LEAVERS,
    MARKS,
    MIXER,
    MOVERS,
    NEEDS_ENTRY,
    NEEDS_PYTHON,
    PRIORITY,
    QUERIES,
    REQUESTS,
    STARTERS,
    UNKNOWN,
    Trees,
)
from verification.checker.space.slots import EVENT, HAS_ENDED

FINISHED, NEEDS_ROOM, OUTPUT_FULL = range(3)
"""How a call ends, besides `NEEDS_ENTRY` and `NEEDS_PYTHON`."""

EXPANDING, SEARCHING, FOLLOWING = range(3)
"""The modes of `expand`. A search also looks at stops and goals, and leaves failures to Python."""

STOP, IDLE_STOP = 1, 2
"""In a search, a state without steps. In an idle one, b-threads wait and nothing is requested."""

# The places in `Scratch.job`. Python sets these:
MODE, ROWS, MOST_STATES, EFFECT, ASKS_EVERY_REQUEST, LOWER = range(6)
FINDS_DEADLOCKS, FINDS_HOT_STOPS = range(6, 8)
# These count what is done, and Python sets them to 0 for a new batch:
DONE, EDGES, TRANSITIONS, STOPS = range(8, 12)
# The table that was walked last, and how much of `Scratch.changed` is in use:
TABLE, CHANGES = range(12, 14)
# The number after the last state of a search's layer, and how many more layers it may begin:
LAYER_END, LAYERS_LEFT = range(14, 16)
JOB_SIZE = 16

_NO_LEVEL = 2**32 - 1


class Scratch(NamedTuple):
    """The state in hand."""

    job: array[int]
    before: array[int]
    """The state as a vector."""
    now: array[int]
    """The same, with the event in hand and what it has changed in the context so far."""
    changed: array[int]
    """The slots in which `now` differs."""
    replaced: array[int]
    """For a live copy that an event starts or ends, 1 more than the row of its first successor."""
    requested: array[int]
    """The distinct events that are requested."""
    levels: array[int]
    """For each of those, the index of its highest priority, or `_NO_LEVEL` once dealt with."""
    place_of: array[int]
    """For each event that is requested, its place among those."""
    selected: array[int]
    successors: NDArray[np.int64]
    """The packed states to which the steps lead."""
    places: array[int]
    """For each of those, where to look first in the hash table."""


class StateBatch(NamedTuple):
    """A row for each state, and then the edges that were found."""

    sources: NDArray[np.int32]
    given_events: NDArray[np.int32]
    ends: NDArray[np.int64]
    """Where the row's edges end."""
    answers: NDArray[np.int32]
    """The row's leaf, or its kind of stop."""
    events: NDArray[np.int32]
    targets: NDArray[np.int32]


@inlined
def _child(trees: Trees, node: int, value: int) -> int:
    """Return the child of a node for a value, which may be `UNKNOWN`."""
    if value < trees.nodes[node + 1]:
        return trees.nodes[node + 2 + value]
    key, even = signed(node) << 32 | value, len(trees.branches) - 2
    at = signed(unsigned(key) * unsigned(MIXER) >> unsigned(32)) & even
    while trees.branches[at] != key and trees.branches[at]:
        at = (at + 2) & even
    return small(trees.branches[at + 1])


@inlined
def _walk(trees: Trees, work: Scratch, table: int) -> int:
    """Return a table's leaf for `now`."""
    return _walk_from(trees, work, table, trees.roots[table])


@inlined
def _walk_linked(trees: Trees, work: Scratch, link: int) -> int:
    """Like `_walk`, for the table of an event's link. The way past that event is remembered."""
    table = trees.links[link]
    if trees.shortcuts[link] == UNKNOWN and trees.roots[table] != UNKNOWN:
        trees.shortcuts[link] = _child(trees, trees.roots[table], work.now[EVENT])
    return _walk_from(trees, work, table, trees.shortcuts[link])


@inlined
def _walk_from(trees: Trees, work: Scratch, table: int, node: int) -> int:
    work.job[TABLE] = table
    while trees.nodes[node] != LEAF:
        node = _child(trees, node, work.now[trees.nodes[node]])
    return node


@inlined
def _ways(trees: Trees, leaf: int) -> int:
    """Return how many ways a leaf has, or else why a step cannot go on from it."""
    return signed(np.int32(trees.nodes[leaf + 1]))


@inlined
def _any_has_way(trees: Trees, work: Scratch, link: int) -> int:
    """Return 1 if one of a list's tables has a way, and else 0."""
    while link:
        ways = _ways(trees, _walk(trees, work, trees.links[link]))
        if ways:
            return ways
        link = trees.links[link + 1]
    return 0


@inlined
def _unpack(store: Store, work: Scratch, number: int) -> None:
    for slot in range(len(work.now)):
        word, shift = store.fields[3 * slot], store.fields[3 * slot + 1]
        value = store.rows[unsigned(number), unsigned(word)] >> shift & store.fields[3 * slot + 2]
        work.before[slot] = work.now[slot] = value
        work.replaced[slot] = 0


@inlined
def _copy_row(rows: NDArray[np.int64], row: int, to_rows: NDArray[np.int64], to_row: int) -> None:
    for word in range(rows.shape[1]):
        to_rows[unsigned(to_row), word] = rows[unsigned(row), word]


@inlined
def _set_field(
    fields: array[int], rows: NDArray[np.int64], row: int, slot: int, value: int
) -> None:
    word, shift, largest = fields[3 * slot], fields[3 * slot + 1], fields[3 * slot + 2]
    place = unsigned(row), unsigned(word)
    rows[place] = rows[place] & ~(largest << shift) | signed(value) << shift


@inlined
def _note_request(trees: Trees, work: Scratch, count: int, event: int, level: int) -> int:
    """Put an event among the `count` that are requested, and return their new count."""
    at = work.place_of[event]  # It may be left from another state, so it is tested.
    if at < count and work.requested[at] == event:
        if trees.priorities[level] > trees.priorities[work.levels[at]]:
            work.levels[at] = level
        return count
    work.requested[count], work.levels[count], work.place_of[event] = event, level, count
    return count + 1


@inlined
def _gather_requests(trees: Trees, work: Scratch) -> int:
    """Fill `requested`, and return how many events it has."""
    count, link = signed(0), trees.heads[BIDDERS]
    while link and not work.before[HAS_ENDED]:
        slot = trees.owners[trees.links[link]]
        if work.before[slot]:
            record = _child(trees, trees.bids[slot], work.before[slot])
            if trees.nodes[record + HAS_OBSTACLE]:
                return NEEDS_PYTHON
            for at in range(trees.nodes[record + REQUESTS]):
                event = trees.nodes[record + REQUESTS + 1 + at]
                count = _note_request(trees, work, count, event, trees.nodes[record + PRIORITY])
        link = trees.links[link + 1]
    return count


@inlined
def _is_free(trees: Trees, work: Scratch, event: int) -> int:
    """Return 1 if no b-thread blocks an event, and else 0."""
    work.now[EVENT] = event
    is_free, link = 1, trees.heads[event * KINDS + BLOCKERS]
    while link and (is_free or work.job[ASKS_EVERY_REQUEST]):
        if work.before[trees.owners[trees.links[link]]]:
            ways = _ways(trees, _walk_linked(trees, work, link))
            if ways < 0:
                return ways
            is_free &= ways
        link = trees.links[link + 1]
    return is_free


@inlined
def _highest_level(trees: Trees, work: Scratch, requests: int) -> int:
    """Return the highest priority that has not been dealt with, as an index, or `_NO_LEVEL`."""
    best = small(_NO_LEVEL)
    for at in range(requests):
        level = work.levels[at]
        if level == _NO_LEVEL:
            continue
        if best == _NO_LEVEL or trees.priorities[level] > trees.priorities[best]:
            best = level
    return best


@inlined
def _select(trees: Trees, work: Scratch, requests: int) -> int:
    """Fill `selected` from the next level of priority that has any unblocked event.

    Return how many it has, which is 0 if there is no such level.
    """
    count = 0
    while not count or work.job[ASKS_EVERY_REQUEST]:
        best, is_outranked = _highest_level(trees, work, requests), count > 0
        if best == _NO_LEVEL:
            break
        for at in range(requests):
            if work.levels[at] == best:
                work.levels[at] = _NO_LEVEL
                is_free = _is_free(trees, work, work.requested[at])
                if is_free < 0:
                    return is_free
                if not is_outranked:
                    work.selected[count] = work.requested[at]
                    count += is_free
    return count


@inlined
def _write_context(trees: Trees, work: Scratch, table: int) -> int:
    """Apply to `now` the one way that an effect, a query or an invariant has."""
    leaf = _walk(trees, work, table)
    if _ways(trees, leaf) < 0:
        return _ways(trees, leaf)
    for write in range(signed(trees.nodes[leaf + 2])):
        slot, value = trees.nodes[leaf + 3 + 2 * write], trees.nodes[leaf + 4 + 2 * write]
        if work.now[slot] != value:
            work.now[slot] = value
            work.changed[work.job[CHANGES]] = slot
            work.job[CHANGES] += 1
    return 0


@inlined
def _write_by_all(trees: Trees, work: Scratch, link: int) -> int:
    while link:
        trouble = _write_context(trees, work, trees.links[link])
        if trouble:
            return trouble
        link = trees.links[link + 1]
    return 0


@inlined
def _change_context(trees: Trees, work: Scratch) -> int:
    """Run the effect, the queries that read what it has changed, and the invariants."""
    work.job[CHANGES] = 0
    trouble = _write_context(trees, work, small(work.job[EFFECT]))
    if trouble or not work.job[CHANGES]:  # The invariants held before.
        return trouble
    for at in range(work.job[CHANGES]):
        trouble = _write_by_all(trees, work, trees.heads[work.changed[at] * KINDS + QUERIES])
        if trouble:
            return trouble
    return _write_by_all(trees, work, trees.heads[INVARIANTS])


@inlined
def _move_thread(trees: Trees, store: Store, work: Scratch, leaf: int, first: int, end: int) -> int:
    """Apply a b-thread's leaf to the successors from `first` to `end`, and return their new end.

    Each further way makes a copy of them all.
    """
    ways, rows, size = _ways(trees, leaf), work.successors, end - first
    if ways <= 0:
        return ways or NEEDS_PYTHON
    slot = trees.nodes[leaf + 3]  # Each way is three numbers: one write, this slot, and a value.
    if ways == 1 and size == 1:
        _set_field(store.fields, rows, first, slot, trees.nodes[leaf + 4])
        return end
    # How the choices of several b-threads are ordered depends on more than their tables.
    if first + size * ways > len(rows) or (size > 1 and ways > 1 and work.job[MODE] == FOLLOWING):
        return NEEDS_PYTHON
    for copy in range(size * ways):
        _copy_row(rows, first + copy % size, rows, first + copy)
        _set_field(
            store.fields, rows, first + copy, slot, trees.nodes[leaf + 4 + 3 * (copy // size)]
        )
    return first + size * ways


@inlined
def _replace_copies(trees: Trees, store: Store, work: Scratch, first: int) -> int:
    """Start and end the live copies of the matches that have changed."""
    end = first + 1
    for at in range(work.job[CHANGES]):
        slot = work.changed[at]
        link = trees.heads[slot * KINDS + (STARTERS if work.now[slot] else LEAVERS)]
        while link:
            table = trees.links[link]
            work.replaced[trees.owners[table]] = first + 1
            end = _move_thread(trees, store, work, _walk(trees, work, table), first, end)
            if end < 0:
                return end
            link = trees.links[link + 1]
    return end


@spliced
def _move_threads(trees: Trees, store: Store, work: Scratch, source: int, first: int) -> int:
    """Write the successors for the context in `now` from row `first` on, and return their end."""
    _copy_row(store.rows, signed(source), work.successors, first)
    for at in range(work.job[CHANGES]):
        slot = work.changed[at]
        _set_field(store.fields, work.successors, first, slot, work.now[slot])
    end = _replace_copies(trees, store, work, first)
    link = trees.heads[work.now[EVENT] * KINDS + MOVERS]
    while link and end >= 0:
        slot = trees.owners[trees.links[link]]
        if work.before[slot] and work.replaced[slot] != first + 1:
            end = _move_thread(trees, store, work, _walk_linked(trees, work, link), first, end)
        link = trees.links[link + 1]
    return end


@spliced
def _step(trees: Trees, store: Store, work: Scratch, source: int, event: int, first: int) -> int:
    """Write the successors by one event from row `first` on, and return their end."""
    if first == len(work.successors):
        return NEEDS_PYTHON
    work.now[EVENT] = event
    end = _change_context(trees, work)
    if not end:
        end = _move_threads(trees, store, work, source, first)
    if end > 0 and work.job[MODE] == SEARCHING:
        meets_goal = _any_has_way(trees, work, trees.heads[GOALS])
        if meets_goal:
            end = NEEDS_ENTRY if meets_goal == NEEDS_ENTRY else NEEDS_PYTHON
    if end != NEEDS_ENTRY:  # Python reads in `now` what to ask about.
        for at in range(work.job[CHANGES]):
            work.now[work.changed[at]] = work.before[work.changed[at]]
    return end


@inlined
def _inspect_stop(trees: Trees, work: Scratch, requests: int) -> int:
    """Return the kind of a stop that is surely no violation."""
    is_marked = _any_has_way(trees, work, trees.heads[MARKS])
    if is_marked < 0:
        return is_marked
    if requests and work.job[FINDS_DEADLOCKS] and not is_marked:
        return NEEDS_PYTHON
    kind, link = STOP, trees.heads[CLOSERS]
    while link:
        table = trees.links[link]
        slot = trees.owners[table]
        if work.before[slot]:
            record = _child(trees, trees.bids[slot], work.before[slot])
            if trees.nodes[record + IS_HOT] and work.job[FINDS_HOT_STOPS]:
                return NEEDS_PYTHON
            ways = _ways(trees, _walk(trees, work, table))
            if ways < 0:
                return ways
            if not (requests or is_marked or work.before[HAS_ENDED]):
                kind = IDLE_STOP
        link = trees.links[link + 1]
    return kind


@inlined
def _choose_events(trees: Trees, work: Scratch, batch: StateBatch, row: int) -> int:
    """Fill `selected` for a row of the batch, and return how many events it has."""
    batch.answers[row] = 0
    requests = _gather_requests(trees, work)
    if requests < 0:
        return requests
    if work.job[MODE] == FOLLOWING:
        work.selected[0] = batch.given_events[row]
        return 1
    count = _select(trees, work, requests)
    if count == 0 and work.job[MODE] == SEARCHING:
        kind = _inspect_stop(trees, work, requests)
        if kind < 0:
            return kind
        batch.answers[row] = kind
        work.job[STOPS] += 1
    return count


@spliced
def _find_successors(trees: Trees, store: Store, work: Scratch, batch: StateBatch, row: int) -> int:
    """Write a state's successors, and their edges with target 0 unless they fail. Count them."""
    source, edges, size = batch.sources[row], work.job[EDGES], signed(0)
    _unpack(store, work, source)
    count = _choose_events(trees, work, batch, row)
    if count < 0:
        return count
    for at in range(count):
        event, target = work.selected[at], 0
        end = _step(trees, store, work, source, event, size)
        if end <= FAILS:
            if work.job[MODE] == SEARCHING:
                return NEEDS_PYTHON
            target, end = end, size + 1
        elif end < 0:
            return end
        for successor in range(size, end):
            batch.events[edges + successor], batch.targets[edges + successor] = event, target
        size = end
    return size


@inlined
def _number(store: Store, work: Scratch, successor: int, parent: int) -> int:
    """Return a successor's number, which it is given if it is new and the limit allows that."""
    place = final_place(store, work.successors, successor, work.places[successor])
    if store.numbers[place] != VACANT:
        return signed(store.numbers[place])
    number = store.size[0]
    if number >= work.job[MOST_STATES]:
        return KEPT_OUT
    _copy_row(work.successors, successor, store.rows, number)
    store.parents[number], store.numbers[place], store.size[0] = parent, number, number + 1
    return number


@inlined
def _number_all(store: Store, work: Scratch, batch: StateBatch, size: int, parent: int) -> None:
    """Write the targets of a state's edges that do not fail."""
    # Most of a search's time goes on waiting for memory, so all the places are fetched at once.
    for successor in range(size):
        work.places[successor] = first_place(store, work.successors, successor)
        prefetch(store.numbers, work.places[successor])
    for successor in range(size):
        edge = unsigned(work.job[EDGES] + successor)
        if not batch.targets[edge]:
            batch.targets[edge] = _number(store, work, successor, parent)
            work.job[TRANSITIONS] += batch.targets[edge] >= 0


@compiled_in_place
def expand(trees: Trees, store: Store, work: Scratch, batch: StateBatch) -> int:
    """Take the steps from the batch's states, number the new states, and write the edges."""
    job = work.job
    for row in range(job[DONE], job[ROWS]):
        if job[MODE] == SEARCHING and batch.sources[row] == job[LAYER_END]:
            # After a stop, the search must look for a hang before it finds any longer violation.
            if job[LAYER_END] == store.size[0] or not job[LAYERS_LEFT] or job[STOPS]:
                break
            job[LAYER_END], job[LAYERS_LEFT] = store.size[0], job[LAYERS_LEFT] - 1
        if job[EDGES] + len(work.successors) > len(batch.targets):
            return OUTPUT_FULL
        if batch.sources[row] == START:
            return NEEDS_PYTHON
        size = _find_successors(trees, store, work, batch, row)
        if size < 0:
            return size
        if min(store.size[0] + size, job[MOST_STATES]) > len(store.rows):
            return NEEDS_ROOM
        _number_all(store, work, batch, size, batch.sources[row])
        job[EDGES] += size
        batch.ends[row], job[DONE] = job[EDGES], row + 1
    return FINISHED


@inlined
def _insert_in_order(numbers: NDArray[np.int32], first: int, end: int, number: int) -> None:
    while end > first and numbers[end - 1] > number:
        numbers[end] = numbers[end - 1]
        end -= 1
    numbers[end] = number


@compiled_in_place
def list_offers(trees: Trees, store: Store, work: Scratch, batch: StateBatch) -> int:
    """Write what can be selected in the batch's states, in order, with ranks as targets."""
    job = work.job
    for row in range(job[DONE], job[ROWS]):
        _unpack(store, work, batch.sources[row])
        requests = _gather_requests(trees, work)
        if requests < 0:
            return requests
        if requests > len(work.successors) or (job[LOWER] and job[ASKS_EVERY_REQUEST]):
            return NEEDS_PYTHON
        if job[EDGES] + requests > len(batch.targets):
            return OUTPUT_FULL
        end = job[EDGES]
        for rank in range(requests if job[LOWER] else 1):
            count = _select(trees, work, requests)
            if count < 0:
                return count
            if count == 0:
                break
            for at in range(count):
                _insert_in_order(batch.events, end, end + at, work.selected[at])
                batch.targets[end + at] = rank
            end += count
        batch.ends[row], job[EDGES], job[DONE] = end, end, row + 1
    return FINISHED


@compiled_in_place
def look_up(trees: Trees, store: Store, work: Scratch, batch: StateBatch) -> int:
    """Write the leaf that the job's `TABLE` has for each of the batch's states and events."""
    job = work.job
    for row in range(job[DONE], job[ROWS]):
        _unpack(store, work, batch.sources[row])
        work.now[EVENT] = batch.given_events[row]
        leaf = _walk(trees, work, small(job[TABLE]))
        if _ways(trees, leaf) == NEEDS_ENTRY:
            return NEEDS_ENTRY
        batch.answers[row], job[DONE] = leaf, row + 1
    return FINISHED
