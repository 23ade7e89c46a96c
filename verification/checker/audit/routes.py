"""Which paths through a finished search to run again."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from random import Random
from typing import Any

from bp import Context
from verification.checker.audit.plain import Cue, Speller, View, spelled_choices
from verification.checker.graph import START, Exploration
from verification.checker.space.state_space import NO_EVENT, Step

Edge = tuple[int, int]
"""A state's number, or `START`, and the index of one of its steps."""

_TAIL = 20
"""A transition counts as audited when so many steps follow it: a wrong merge shows only later."""
_LONG_RUN = 1000
_LEAST_RUNS, _FEWEST_RUNS = 16, 4
_STATES_DRAWN = 5000
# In units of one b-thread or entity that is compared once.
_STEP_COST, _LEAST_WORK, _MOST_WORK = 10, 40_000, 3_000_000


class Routes:
    """Paths as lists of edges, and as scripts for plain runs. The same search gives the same."""

    def __init__(self, seen: Exploration) -> None:
        self._covered: set[Edge] = set()
        self._seen = seen
        self._random = Random(0)
        self._has_every_choice = True
        self._spell = Speller()
        self._steps: dict[int, list[Step]] = {}
        self._views: dict[int, View] = {}
        self._cues: dict[Edge, Cue] = {}
        self._alike: dict[Any, Any] = {}
        self._bid_of = cache(self._spelled_bid)
        first = seen.states[0]
        cost = _STEP_COST + len(first) + len(Context(seen.space.context(first)))
        self.steps_allowed = min(_LEAST_WORK // cost + len(seen.targets) // 30, _MOST_WORK // cost)

    def every_path(self, most: int, steps: float) -> list[list[Edge]] | None:
        """Return all complete paths, unless there is a loop, or they pass either limit."""
        paths: list[list[Edge]] = []
        path: list[Edge] = []
        on_path: set[int] = set()
        pending = [(0, edge) for edge in self._edges(START)]
        while pending:
            depth, edge = pending.pop()
            on_path.difference_update(map(self._target, path[depth:]))
            path[depth:] = [edge]
            if (target := self._target(edge)) in on_path:
                return None
            on_path.add(target)
            pending += [(depth + 1, onward) for onward in self._edges(target)]
            if not self._edges(target):
                paths.append(path.copy())
                steps -= len(path) if len(paths) > 1 else 0
            if len(paths) + len(pending) > most or steps < 0:
                return None
        return paths if self._has_every_choice else None

    def sample(self) -> list[list[Edge]]:
        """Return one long run, and then a run through each transition while the budget lasts.

        Those for which the program's code really ran go first: each filled an entry of a cache.
        """
        paths = [self._continued([], min(_LONG_RUN, self.steps_allowed // 4))]
        spent = len(paths[0])
        for edge in self._wanted():
            # A few runs are made whatever they cost, unless a single one is deeper than all that.
            if spent > self.steps_allowed * (1 if len(paths) >= _FEWEST_RUNS else _FEWEST_RUNS):
                break
            if edge not in self._covered:
                paths.append(self._continued([*self._way_to(edge[0]), edge], 2 * _TAIL))
                spent += len(paths[-1])
        while len(paths) < _LEAST_RUNS and spent < self.steps_allowed:
            paths.append(self._continued([], 2 * _TAIL))
            spent += len(paths[-1])
        return paths

    def transitions_covered(self) -> int:
        """Return how many of the search's transitions the sample has audited."""
        return len({(n, *self._steps[n][index][:2]) for n, index in self._covered if n != START})

    def script(self, path: list[Edge]) -> list[Cue]:
        """Return what a plain run has to do, and to see."""
        return [self._cues.get(edge) or self._cue(edge) for edge in path]

    def _wanted(self) -> Iterator[Edge]:
        yield from self._edges(START)
        for states in (self._seen.costly, range(len(self._seen.states))):
            for number in self._random.sample(states, min(len(states), _STATES_DRAWN)):
                yield from self._edges(number)

    def _way_to(self, number: int) -> list[Edge]:
        path = self._seen.path_to(number) if number != START else [START]
        return [
            next(edge for edge in self._edges(source) if self._target(edge) == target)
            for source, target in pairwise(path)
        ]

    def _continued(self, path: list[Edge], steps: int) -> list[Edge]:
        for _ in range(steps):
            edges = self._edges(self._target(path[-1]) if path else START)
            if not edges:
                self._covered.update(path)
                break
            path.append(self._random.choice([e for e in edges if e not in self._covered] or edges))
        self._covered.update(path[:-_TAIL])
        return path

    def _edges(self, number: int) -> list[Edge]:
        return [(number, index) for index in range(len(self._steps_of(number)))]

    def _steps_of(self, number: int) -> list[Step]:
        if number not in self._steps:
            self._steps[number], is_whole = self._seen.unmerged_steps(number)
            self._has_every_choice &= is_whole
        return self._steps[number]

    def _target(self, edge: Edge) -> int:
        return self._seen.numbers[self._steps[edge[0]][edge[1]][1]]  # type: ignore[index]

    def _cue(self, edge: Edge) -> Cue:
        space, (event, _, picked) = self._seen.space, self._steps[edge[0]][edge[1]]
        choices = spelled_choices(picked)
        view, spelled, requester = self._view(self._target(edge)), None, None
        if event != NO_EVENT:
            spelled = self._spell(space.events[event])
            requester = space.requester(self._seen.states[edge[0]], event)
        # Cues that are one object are sent to the audit's process once.
        key = spelled, choices, requester, id(view)
        self._cues[edge] = self._alike.setdefault(key, Cue(spelled, choices, requester, view))
        return self._cues[edge]

    def _view(self, number: int) -> View:
        if number not in self._views:
            space, state = self._seen.space, self._seen.states[number]
            events = [step[0] for step in self._steps_of(number)]
            bids = [*map(self._bid_of, state[1:])]
            key = state[0], *events, *map(id, bids)
            if key not in self._alike:
                selectable = [space.events[event] for event in events]
                view = self._spell.view({}, Context(space.context(state)), selectable)
                self._alike[key] = view._replace(bids=dict(bids))
            self._views[number] = self._alike[key]
        return self._views[number]

    def _spelled_bid(self, number: int) -> Any:
        local = self._seen.space.threads.locals[number]
        bid = local.thread.name, self._spell(local.statement)
        return self._alike.setdefault(bid, bid)
