"""What a controller does in its closed loop, against the best one.

`ControllerThreads` makes sure that its b-threads only wait, and block controllable events.
`ProductWalk` searches the synchronous product of the closed loop and the plant's graph, breadth
first. A controller is maximal if it never blocks there what the best one allows.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

import numpy as np

from bp import Event, Program, ProgramError, Trace
from bp.foresight import Scene
from bp.program import recipe_of
from bp.recipe import Recipe
from bp.statements import Start, Sync
from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InputError
from verification.checker.edges import FAILS
from verification.checker.graph import Exploration
from verification.checker.refusal import Refusal
from verification.checker.space.outcomes import Picked
from verification.checker.space.slots import Holds
from verification.checker.space.stepping import NO_EVENT, State, Step
from verification.checker.space.tables import Part
from verification.checker.violations import Violation
from verification.plants.arrays import (
    Mask,
    Numbers,
    classes_of,
    firsts_of,
    items_of,
    positions_in,
)
from verification.plants.listed.best import BestController
from verification.plants.listed.exploring import watched_controllable
from verification.plants.listed.graph import PlantGraph, choices_key, may_hold
from verification.plants.plant import Plant
from verification.plants.verdict import Prevention, RuleUse, options_in
from verification.plants.violations import needless_block_of


def controllers_threads(controller: Program, whole: Recipe) -> tuple[list[Start], list[Start]]:
    """Return a controller's b-threads in a closed loop, and those that run as live copies."""
    own = recipe_of(controller)
    # The controller comes last, and is renamed where the plant has taken its names.
    threads = whole.threads[len(whole.threads) - len(own.threads) :]
    bindings = whole.bindings[len(whole.bindings) - len(own.bindings) :]
    return threads, [binding.thread for binding in bindings]


class ControllerThreads:
    """Tells a controller's b-threads from the plant's in a closed loop, and watches their bids."""

    def __init__(self, seen: Exploration, controller: Program, name: str) -> None:
        self._seen, self._space, self._name = seen, seen.space, name
        threads, copies = controllers_threads(controller, seen.space.recipe)
        self.names = [thread.name for thread in (*threads, *copies)]
        self.owners: dict[int, str] = {}
        """For each state of one of the controller's b-threads or live copies, its name."""
        by_name = {thread.name: thread for thread in threads}
        for local in seen.space.threads.locals[1:]:
            function, called = local.thread.function, local.thread.name
            # A b-thread of the plant's may have a name like these, or take one that has come free.
            owners = [by_name[called]] if called in by_name else []
            owners += [thread for thread in copies if called.startswith(f"{thread.name}[")]
            for owner in owners:
                if owner.function is function:
                    self.owners.setdefault(local.number, owner.name)

    def require_only_blocking(self, plant: Plant, events: list[Event]) -> None:
        """Raise an `InputError` for the first thing that a controller may not do."""
        space = self._space
        for number in self.owners:
            bid = space.threads.locals[number].statement
            if type(bid) is Sync and bid.request:
                raise self._refusal(number, f"requests {bid.request[0]}")
            if bid is not None and type(bid) is not Sync:
                raise self._refusal(number, f"uses {type(bid).__name__.lower()}()")
        can_block = watched_controllable(space, plant.controllable)
        free = [e for e in dict.fromkeys([*events, *space.events]) if not can_block(e)]
        is_free = np.array([not can_block(event) for event in space.events], bool)
        for name, column in self._columns.items():
            column = column[: self._seen.expanded]
            for first in firsts_of(column).tolist():
                ask_to_go_on()
                number, context = int(column[first]), space.context(self._seen.states[first])
                for event in free if number else ():
                    if space.blocks(number, event, context):
                        raise self._uncontrollable(number, event)
            # A block may depend on the context, so each state is asked about its own requests.
            for suspect in np.flatnonzero(is_free & self._may_block(name)[: len(is_free)]).tolist():
                states = np.flatnonzero(self._requesting(suspect))
                wrong = states[self._blocks(name, states, np.full(len(states), suspect))]
                if len(wrong):
                    raise self._uncontrollable(int(column[wrong[0]]), space.events[suspect])

    def blocking(self, states: Numbers, events: Numbers) -> dict[str, Mask]:
        """Return for each of `names` whether it blocks each event in the state beside it."""
        found = {name: np.zeros(len(states), bool) for name in self.names}
        for name, column in self._columns.items():
            rows = np.flatnonzero(self._blocks(name, states, events))
            for number in np.unique(column[states[rows]]).tolist():
                found[self.owners[number]][rows[column[states[rows]] == number]] = True
        return found

    def plants_own_states(self) -> Numbers:
        """Return a number for each state, which leaves out what the controller remembers."""
        size = len(self._seen.states)
        if all(column.min() == column.max() for column in self._columns.values() if size):
            return np.arange(size)
        return classes_of(self._plants_columns(), size)

    def looking_past_failure(self, failed: list[tuple[int, Step, ProgramError]]) -> str | None:
        """Say which b-thread reads `after` at the first step that fails, since it did not block."""
        if not failed:
            return None
        space, (source, (number, _, _), _) = self._space, failed[0]
        if number == NO_EVENT:
            return None
        state, event = self._seen.states[source], space.events[number]
        looks = Scene(space.recipe, space.context(state)).looks_past_failure
        for own in filter(self.owners.__contains__, state[1:]):
            local = space.threads.locals[own]
            with contextlib.suppress(ProgramError):
                if space.threads.bid_holds(local, "block", event, looks):
                    return (
                        f"{self.owners[own]} reads what {event} would leave, where its effect or "
                        "a query fails. A real machine has no such failure to see, so that does "
                        "not block the event; test the present facts instead"
                    )
        return None

    @cached_property
    def _columns(self) -> dict[str, Numbers]:
        """By a b-thread's name, its own state in each state, or 0 unless it is the controller's."""
        is_own = np.zeros(len(self._space.threads.locals), bool)
        is_own[list(self.owners)] = True
        names = sorted({self._space.threads.locals[number].thread.name for number in self.owners})
        columns = {name: self._seen.thread_column(name) for name in names}
        return {name: np.where(is_own[column], column, 0) for name, column in columns.items()}

    def _plants_columns(self) -> Iterator[Numbers]:
        seen = self._seen
        yield seen.ended_column().astype(np.int32)
        yield from map(seen.entity_column, {entity.id for entity in self._space.contexts.entities})
        for name in {local.thread.name for local in self._space.threads.locals[1:]}:
            column = seen.thread_column(name)
            yield np.where(column == self._columns.get(name, 0), 0, column)

    def _may_block(self, name: str) -> Mask:
        """Return for each event whether any of a b-thread's bids could block it."""
        states = self._space.threads.locals
        numbers = filter(None, np.unique(self._columns[name]).tolist())
        blocks = [states[number].statement.block for number in numbers]
        found = [any(may_hold(block, event) for block in blocks) for event in self._space.events]
        return np.array(found, bool)

    def _blocks(self, name: str, states: Numbers, events: Numbers) -> Mask:
        """Return whether a b-thread blocks each event. A predicate that fails does not."""
        seen, found = self._seen, np.zeros(len(states), bool)
        rows = np.flatnonzero((events != NO_EVENT) & (self._columns[name][states] != 0))
        rows = rows[self._may_block(name)[events[rows]]]
        if not seen.is_packed:
            for row in rows.tolist():
                ask_to_go_on()
                number, state = int(self._columns[name][states[row]]), seen.states[states[row]]
                context = self._space.context(state)
                found[row] = self._space.surely_blocks(number, int(events[row]), context)
        elif len(rows):
            slot = seen.tables.slots.named(Holds.THREAD, name)
            table = seen.tables.of_thread[slot.number][Part.BLOCK]
            indexes, entries = seen.look_up(table, states[rows], events[rows])
            found[rows] = np.array([entry.ways == () for entry in entries], bool)[indexes]
        return found

    def _requesting(self, event: int) -> Mask:
        """Return for each state that was expanded whether a b-thread requests an event there."""
        seen, found = self._seen, np.zeros(self._seen.expanded, bool)
        for name, numbers in self._requesters.get(event, {}).items():
            found |= np.isin(seen.thread_column(name)[: seen.expanded], numbers)
        return found

    @cached_property
    def _requesters(self) -> dict[int, dict[str, list[int]]]:
        """For each event, the b-threads that request it, with the states in which they do."""
        found: dict[int, dict[str, list[int]]] = {}
        for number in self._seen.threads_among(range(self._seen.expanded)):
            name = self._space.threads.locals[number].thread.name
            for event in self._space.selector.requests(number):
                found.setdefault(event, {}).setdefault(name, []).append(number)
        return found

    def _uncontrollable(self, number: int, event: Event) -> InputError:
        return self._refusal(number, f"blocks {event}, which is not controllable")

    def _refusal(self, number: int, deed: str) -> InputError:
        thread = self._space.threads.locals[number].thread.name
        return InputError(
            f"{self._name}: b-thread {thread} {deed}; a controller may only wait, and block "
            "controllable events"
        )


class _Steps:
    """The closed loop's edges, to be found by a state and an edge of the plant's graph.

    An edge is known by its event, and by its choices if that event has several edges.
    """

    def __init__(self, seen: Exploration, graph: PlantGraph, heed: Callable[[], object]) -> None:
        self._seen, self._graph = seen, graph
        self._ways: dict[Hashable, int] = {(): 0}
        self._plants_ways = np.zeros(len(graph.edge_move), np.int64)
        has_several = np.bincount(graph.edge_move)[graph.edge_move] > 1
        for edge in np.flatnonzero(has_several).tolist():
            self._plants_ways[edge] = self._way(graph.choices.get(edge, ()))
        _, sources, events, targets = seen.edges(heed)
        sources, events, targets = (part[events != NO_EVENT] for part in (sources, events, targets))
        self.counts = np.bincount(sources, minlength=len(seen.states))
        """How many edges each state has."""
        own = {event: number for number, event in enumerate(graph.events)}
        event_of = np.array([own.get(event, len(own)) for event in seen.space.events], np.int64)
        moves = self._moves(sources, event_of[events])
        ways = np.zeros(len(moves), np.int64)
        firsts = np.flatnonzero(np.diff(sources, prepend=-1) | np.diff(events, prepend=-1))
        sizes = np.diff(firsts, append=len(moves))
        for first, size in zip(firsts[sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True):
            heed()
            part = slice(first, first + size)
            ways[part], targets[part] = self._chosen(int(sources[first]), int(events[first]), size)
        keys = moves * len(self._ways) + ways
        order = np.argsort(keys, kind="stable")
        self._keys, self._selected = keys[order], moves[order]
        self._targets = np.append(targets[order], FAILS)

    def selects(self, states: Numbers, edges: Numbers) -> Mask:
        """Return whether each state can select the event of the edge beside it."""
        moves = self._moves(states, self._graph.edge_event[edges])
        return positions_in(self._selected, moves) >= 0

    def follow(self, states: Numbers, edges: Numbers) -> tuple[Mask, Numbers]:
        """Return whether each state has the edge beside it, and its target or a negative."""
        moves = self._moves(states, self._graph.edge_event[edges])
        found = positions_in(self._keys, moves * len(self._ways) + self._plants_ways[edges])
        return found >= 0, self._targets[found]

    def _moves(self, states: Numbers, events: Numbers) -> Numbers:
        return states.astype(np.int64) * (len(self._graph.events) + 1) + events

    def _way(self, choices: tuple[Picked, ...]) -> int:
        return self._ways.setdefault(choices_key(choices), len(self._ways))

    def _chosen(self, state: int, event: int, size: int) -> tuple[list[int], list[int]]:
        """Return the ways and the targets of the steps by one event."""
        seen = self._seen
        steps = seen.space.successors(seen.states[state], [event])
        if len(steps) != size:
            raise Refusal("a step with a choice does not always lead to the same states")
        ways = [self._way(choices) for _, _, choices in steps]
        return ways, [_number_of(seen, end) for _, end, _ in steps]


class ProductWalk:
    """A walk of the closed loop beside the best one, which notes what each allows and blocks.

    A *pair* is a state of the closed loop with the plant's state in it. A *case* is a pair with one
    of the edges that the plant's graph has there. Both are numbered breadth first.
    """

    def __init__(
        self,
        seen: Exploration,
        threads: ControllerThreads,
        best: BestController,
        heed: Callable[[], object],
    ) -> None:
        self._seen, self._threads, self._best, self._graph = seen, threads, best, best.graph
        self._heed_limits = heed
        self._steps = _Steps(seen, best.graph, heed)
        self.leaves_best = False
        """Whether it takes a step that the best controller does not."""
        self._states, self._plants, self._entries = self._pairs()
        self._case_pairs, self._case_edges = items_of(best.graph.first_edges, self._plants)
        is_selected = self._steps.selects(self._states[self._case_pairs], self._case_edges)
        self._taken = self._case_edges[is_selected]
        self._compare(self._states[self._case_pairs[is_selected]], self._taken)
        self._passed = self._passed_over(is_selected)
        self._blocking = self._blockers(self._passed)
        self._blocker_counts = np.zeros(len(self._passed), np.int32)
        for blocks in self._blocking.values():
            self._blocker_counts[blocks] += 1

    @property
    def hang(self) -> Violation | None:
        """A shortest trace to one of the plant's hangs."""
        hangs = self._graph.hangs
        pairs = np.flatnonzero(np.isin(self._plants, list(hangs)))
        if not len(pairs):
            return None
        trace = self._trace(pairs[0], "finished")
        return dataclasses.replace(hangs[int(self._plants[pairs[0]])], trace=trace)

    @property
    def needless_block(self) -> Violation | None:
        """A shortest trace to a state in which it blocks what the best controller allows."""
        is_needless = (self._blocker_counts > 0) & self._best.edges[self._case_edges[self._passed]]
        if not is_needless.any():
            return None
        first = is_needless.argmax()
        names = [name for name, blocks in self._blocking.items() if blocks[first]]
        trace, event = self._shown(self._passed[first])
        return needless_block_of(event, names, trace)

    @property
    def given_up(self) -> float:
        """The share of the best closed loop's transitions that are never taken."""
        missed = self._best.edges.copy()
        missed[self._taken] = False
        return self._best.count_transitions(missed) / max(self._best.transitions, 1)

    def rules(self) -> tuple[RuleUse, ...]:
        """Return what each of the controller's b-threads blocks."""
        graph, found = self._graph, []
        moves = graph.edge_move[self._case_edges[self._passed]]
        is_allowed = np.zeros(len(graph.move_event), bool)
        is_allowed[graph.edge_move[self._best.edges]] = True
        is_harmful = self._best.is_harmful(self._case_edges[self._passed])
        for name in self._threads.names:
            blocks = self._blocking[name]
            blocked = np.unique(moves[blocks])
            alone = np.unique(moves[blocks & (self._blocker_counts == 1)])
            counts = len(blocked), len(alone), int(is_allowed[blocked].sum())
            if len(blocked):
                trace, event = self._shown(self._passed[blocks.argmax()])
                harmful = self._passed[blocks & is_harmful]
                example = self._shown(harmful[0])[0] if len(harmful) else trace
                use = RuleUse(name, *counts, tuple(map(str, trace)), str(event))
                found.append(
                    use._replace(prevents=self._prevention(harmful), choices=options_in(example))
                )
            else:
                found.append(RuleUse(name, *counts, (), None))
        return tuple(found)

    def _prevention(self, cases: Numbers) -> Prevention | None:
        """Return what would come of the first of some harmful cases."""
        if not len(cases):
            return None
        trace, event = self._shown(cases[0])
        target = int(self._graph.edge_target[self._case_edges[cases[0]]])
        edges, violation = self._best.doom_of(target)
        sequel = tuple(str(self._graph.event_of(edge)) for edge in edges)
        steps = tuple(map(str, trace))
        return Prevention(violation.kind, violation.message, steps, str(event), sequel)

    def _pairs(self) -> tuple[Numbers, Numbers, Numbers]:
        """Return both states of each pair, and the case that first leads to it, or -1."""
        graph, known, cases = self._graph, set[int](), 0
        states, plants = self._starts()
        entries = np.full(len(states), -1)
        layers: list[Numbers] = []
        while not layers or len(states):
            self._heed_limits()
            usable = np.flatnonzero((states >= 0) & (plants >= 0))
            keys = states[usable].astype(np.int64) * graph.size + plants[usable]
            firsts = firsts_of(keys)
            firsts = firsts[~np.fromiter(map(known.__contains__, keys[firsts].tolist()), bool)]
            known.update(keys[firsts].tolist())
            new = usable[firsts]
            layers.append(np.stack([states[new], plants[new], entries[new]]))
            places, edges = items_of(graph.first_edges, plants[new])
            _, states = self._steps.follow(states[new][places], edges)
            plants, entries = graph.edge_target[edges], cases + np.arange(len(edges))
            cases += len(edges)
        states, plants, entries = np.concatenate(layers, axis=1)
        return states, plants, entries

    def _starts(self) -> tuple[Numbers, Numbers]:
        own = {choices_key(choices): state for state, choices in self._graph.starts}
        steps = self._seen.space.start()
        states = np.array([_number_of(self._seen, end) for _, end, _ in steps])
        plants = np.array([own.get(choices_key(choices), -1) for _, _, choices in steps])
        self.leaves_best |= bool((states < 0).any() or (plants < 0).any())
        return states, plants

    def _compare(self, states: Numbers, edges: Numbers) -> None:
        """Hold the closed loop's steps against the plant's edges by the same events."""
        is_step, targets = self._steps.follow(states, edges)
        fails = self._graph.edge_target[edges] < 0
        if (is_missing := ~is_step & ~fails).any():
            event = self._graph.event_of(edges[is_missing.argmax()])
            raise Refusal(f"with the controller, other choices follow {event}")
        has_others = self._steps.counts[self._states].sum() != is_step.sum()
        if has_others or (targets < 0).any() or not self._best.edges[edges].all():
            self.leaves_best = True

    def _passed_over(self, is_selected: Mask) -> Numbers:
        """Return the cases that are not selected. Below the level that is, none matters."""
        graph = self._graph
        levels = graph.move_level[graph.edge_move[self._case_edges]]
        selected = np.full(len(self._states), len(graph.level_state))
        np.minimum.at(selected, self._case_pairs[is_selected], levels[is_selected])
        return np.flatnonzero(~is_selected & (levels <= selected[self._case_pairs]))

    def _blockers(self, cases: Numbers) -> dict[str, Mask]:
        """Return for each of the controller's b-threads which of some cases it blocks."""
        graph, edges = self._graph, self._case_edges[cases]
        alike: dict[Event, list[int]] = {}
        for number, event in enumerate(self._seen.space.events):
            alike.setdefault(event, []).append(number)

        def number_of(event: Event) -> int:
            numbers = alike.get(event, [NO_EVENT])
            exact = [n for n in numbers[1:] if repr(self._seen.space.events[n]) == repr(event)]
            return (exact or numbers)[0]

        events = np.array(list(map(number_of, graph.events)), np.int32)[graph.edge_event[edges]]
        for row in np.flatnonzero(np.isin(edges, list(graph.variants))).tolist():
            events[row] = number_of(graph.event_of(edges[row]))
        return self._threads.blocking(self._states[self._case_pairs[cases]], events)

    def _shown(self, case: int) -> tuple[Trace, Event]:
        edge = self._case_edges[case]
        return self._trace(self._case_pairs[case]), self._graph.events[self._graph.edge_event[edge]]

    def _trace(self, pair: int, outcome: str = "running") -> Trace:
        edges = []
        while (case := self._entries[pair]) >= 0:
            pair = self._case_pairs[case]
            edges.append(int(self._case_edges[case]))
        return self._graph.trace(int(self._plants[pair]), edges[::-1], outcome)


def _number_of(seen: Exploration, end: State | ProgramError) -> int:
    """Return the state in which a step ends, or a negative number."""
    number = seen.numbers.get(end) if isinstance(end, tuple) else None
    return FAILS if number is None else number
