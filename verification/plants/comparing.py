"""What a controller does in its closed loop, against the best one.

`ControllerThreads` makes sure that its b-threads only wait, and block controllable events.
`ProductWalk` searches the synchronous product of the closed loop and the plant's graph, breadth
first. A controller is maximal if it never blocks there what the best one allows.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any

import numpy as np

from bp import Event, Program, ProgramError, Trace
from bp.foresight import Scene
from bp.program import recipe_of
from bp.statements import Sync
from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InputError
from verification.checker.graph import Exploration
from verification.checker.refusal import Refusal
from verification.checker.space.outcomes import Picked
from verification.checker.space.stepping import NO_EVENT, Step
from verification.checker.violations import Violation
from verification.plants.best import BestController
from verification.plants.exploring import watched_controllable
from verification.plants.plant import Plant
from verification.plants.verdict import RuleUse

_Pair = tuple[int, int]
"""A state of the closed loop, and the plant's state in it."""


class ControllerThreads:
    """Tells a controller's b-threads from the plant's in a closed loop, and watches their bids."""

    def __init__(self, seen: Exploration, controller: Program, name: str) -> None:
        self._seen, self._space, self._name = seen, seen.space, name
        own, whole = recipe_of(controller), seen.space.recipe
        threads = whole.threads[len(whole.threads) - len(own.threads) :]
        copies = [b.thread for b in whole.bindings[len(whole.bindings) - len(own.bindings) :]]
        self.names = [thread.name for thread in (*threads, *copies)]
        self.owners: dict[int, str] = {}
        """For each state of one of the controller's b-threads or live copies, its name."""
        by_name = {thread.name: thread for thread in threads}
        for local in seen.space.threads.locals[1:]:
            function, _, called = local.thread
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
        free_numbers = {n for n, event in enumerate(space.events) if not can_block(event)}
        asked: set[int] = set()
        for state in self._seen.states[: self._seen.expanded]:
            ask_to_go_on()
            context, requested = space.context(state), space.requested(state) & free_numbers
            for number in filter(self.owners.__contains__, state[1:]):
                # A block may depend on the context, so each state is asked about its own requests.
                wrong = [
                    space.events[n] for n in requested if space.surely_blocks(number, n, context)
                ]
                if number not in asked:
                    asked.add(number)
                    wrong += [event for event in free if space.blocks(number, event, context)]
                if wrong:
                    raise self._refusal(number, f"blocks {wrong[0]}, which is not controllable")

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

    def _refusal(self, number: int, deed: str) -> InputError:
        thread = self._space.threads.locals[number].thread.name
        return InputError(
            f"{self._name}: b-thread {thread} {deed}; a controller may only wait, and block "
            "controllable events"
        )


class ProductWalk:
    """A walk of the closed loop beside the best one, which notes what each allows and blocks."""

    def __init__(
        self,
        seen: Exploration,
        threads: ControllerThreads,
        best: BestController,
        heed: Callable[[], None],
    ) -> None:
        self.needless_block: Violation | None = None
        self.hang: Violation | None = None
        """A shortest trace to one of the plant's hangs."""
        self.leaves_best = False
        """Whether it takes a step that the best controller does not."""
        self._seen, self._threads, self._best, self._graph = seen, threads, best, best.graph
        self._taken = np.zeros(len(best.edges), bool)
        self._entries: dict[_Pair, tuple[_Pair, int] | None] = {}
        self._blocked: dict[str, set[int]] = defaultdict(set)
        self._alone: dict[str, set[int]] = defaultdict(set)
        self._nearest: dict[str, tuple[Trace, Event]] = {}
        self._numbers = {event: number for number, event in enumerate(seen.space.events)}
        starts = {_key(choices): state for state, choices in self._graph.starts}
        self._pairs: list[_Pair] = []
        for _, target, choices in seen.space.start():
            self._reach(target, starts.get(_key(choices), -1), None)
        for pair in self._pairs:
            heed()
            self._visit(pair)

    @property
    def given_up(self) -> float:
        """The share of the best closed loop's transitions that are never taken."""
        best = self._best
        return best.count_transitions(best.edges & ~self._taken) / max(best.transitions, 1)

    def rules(self) -> tuple[RuleUse, ...]:
        """Return what each of the controller's b-threads blocks."""
        allowed = set(self._graph.edge_move[self._best.edges].tolist())
        found = []
        for name in self._threads.names:
            trace, event = self._nearest.get(name, (Trace(), None))
            moves = self._blocked[name]
            counts = len(moves), len(self._alone[name]), len(moves & allowed)
            found.append(RuleUse(name, *counts, tuple(map(str, trace)), event and str(event)))
        return tuple(found)

    def _visit(self, pair: _Pair) -> None:
        seen, graph = self._seen, self._graph
        if not self.hang and pair[1] in graph.hangs:
            trace = self._trace(pair, "finished")
            self.hang = dataclasses.replace(graph.hangs[pair[1]], trace=trace)
        events = seen.space.events
        steps: dict[Hashable, list[tuple[Event, Any]]] = defaultdict(list)
        selectable = set()
        for number, target, choices in seen.steps(pair[0]):
            if number >= 0:
                steps[events[number], _key(choices)].append((events[number], target))
                selectable.add(events[number])
        edges = range(*graph.first_edges[pair[1] : pair[1] + 2].tolist())
        lowest = None
        for edge in edges:
            move = int(graph.edge_move[edge])
            event, level = graph.events[graph.move_event[move]], graph.move_level[move]
            if event not in selectable:
                # Below the level that is selected, a block changes nothing.
                is_blocked = lowest in (level, None) and self._note_block(pair, move, event)
                if is_blocked and self._best.edges[edge] and not self.needless_block:
                    self.needless_block = self._needless(pair, event)
                continue
            lowest = level
            alike = steps[event, _key(graph.choices.get(edge, ()))]
            target = _take(alike, graph.event_of(edge))
            if target is None and graph.edge_target[edge] >= 0:
                raise Refusal(f"with the controller, other choices follow {event}")
            self._taken[edge] = True
            self.leaves_best |= not self._best.edges[edge]
            self._reach(target, int(graph.edge_target[edge]), (pair, edge))
        self.leaves_best |= any(steps.values())

    def _reach(self, target: Any, own: int, entry: tuple[_Pair, int] | None) -> None:
        number = self._seen.numbers.get(target) if isinstance(target, tuple) else None
        if number is None or own < 0:
            self.leaves_best = True
        elif (number, own) not in self._entries:
            self._entries[number, own] = entry
            self._pairs.append((number, own))

    def _note_block(self, pair: _Pair, move: int, event: Event) -> bool:
        names = self._blockers(pair, event)
        for name in names:
            self._blocked[name].add(move)
            if len(names) == 1:
                self._alone[name].add(move)
            if name not in self._nearest:
                self._nearest[name] = self._trace(pair), event
        return bool(names)

    def _blockers(self, pair: _Pair, event: Event) -> list[str]:
        space, owners, state = self._seen.space, self._threads.owners, self._seen.states[pair[0]]
        number, context = self._numbers.get(event), space.context(state)
        if number is None:
            return []
        own = filter(owners.__contains__, state[1:])
        return sorted({owners[n] for n in own if space.surely_blocks(n, number, context)})

    def _needless(self, pair: _Pair, event: Event) -> Violation:
        names = self._blockers(pair, event)
        message = f"after this trace, {event} is blocked by {', '.join(names)}, without need"
        return Violation("needless-block", message, names[0], self._trace(pair))

    def _trace(self, pair: _Pair, outcome: str = "running") -> Trace:
        edges = []
        while entry := self._entries[pair]:
            pair, edge = entry
            edges.append(edge)
        return self._graph.trace(pair[1], edges[::-1], outcome)


def _take(steps: list[tuple[Event, Any]], event: Event) -> Any:
    """Remove the step by an event from those by its equals, and return where it leads."""
    fitting = [n for n, step in enumerate(steps) if len(steps) == 1 or repr(step[0]) == repr(event)]
    return steps.pop(fitting[0])[1] if len(fitting) == 1 else None


def _key(choices: tuple[Picked, ...]) -> Hashable:
    """Leave out the values, and the order of the b-threads, which differs between searches."""
    return choices and tuple(choice[:2] for choice in sorted(choices, key=itemgetter(0)))
