"""A program, the events of it that may be blocked, and the states that must stay reachable."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from bp import Context, Event, EventSet, Program, named, where
from bp.lowlevel import Recipe, as_set, holds_event, recipe_of
from bpfiles import InputError, LimitReached, Problem, unknown
from players.controllers import ANY, Pattern, parse_pattern
from verification.checker.check import DEFAULT_MAX_STATES, require_program
from verification.checker.limits import limits_of
from verification.plants.best import BestController
from verification.plants.exploring import explore

MARKED = "a marked state"


class Plant:
    """A program that a controller is wanted for. Do not change the program afterwards.

    `controllable` is a set of events, or text such as `"take"` or `"take(0, _)"`, or a list of
    these. `marked` is a goal as for `Program.always_possible`, whose own goals count as well.
    """

    def __init__(
        self,
        program: Program,
        controllable: Any,
        marked: Callable[[Context], object] | Any = None,
        name: str = "plant",
    ) -> None:
        require_program(program, "Plant")
        self.program, self.marked, self.name = program, marked, name
        is_one = isinstance(controllable, str | Event | EventSet)
        is_one = is_one or not isinstance(controllable, Iterable)
        parts = [controllable] if is_one else list(controllable)
        try:
            self._typed = [parse_pattern(part) for part in parts if isinstance(part, str)]
        except Problem as problem:
            raise InputError(f"controllable: {problem}") from None
        sets = [part for part in parts if not isinstance(part, str)]
        self.controllable = as_set([*sets, *map(_as_set, self._typed)], "controllable")
        self._goal = Program()
        if marked is not None:
            self._goal.always_possible(MARKED, marked)
        self._best: BestController | None = None

    def can_block(self, event: Event) -> bool:
        """Return whether the event is controllable."""
        return holds_event(self.controllable, event, "controllable")

    def under(self, controller: Program | None = None) -> Program:
        """Return the closed loop: the program, `marked` as a goal, and last any controller."""
        return _Joined(self.program, self._goal, controller or Program())

    def best_controller(
        self,
        *,
        max_states: int | None = DEFAULT_MAX_STATES,
        max_seconds: float | None = None,
        max_memory: float | None = None,
    ) -> BestController:
        """Explore the plant, once, and return the most that any controller can allow.

        Raises `LimitReached` if a limit is in the way, or if the checker cannot trust the program.
        """
        limits = limits_of(max_states, None, max_seconds, max_memory)
        if self._best is None:
            graph = explore(self.under(), self.controllable, limits)
            self._require_known(graph.events)
            self._best = BestController(graph)
        if self._best.graph.size > limits.states:  # As if it had not been explored before.
            raise LimitReached(limits.too_large)
        return self._best

    def _require_known(self, events: list[Event]) -> None:
        """Refuse a typed name that no b-thread requests, since it would silently do nothing."""
        for pattern in self._typed if events else ():  # Without any, it failed at its start.
            if not any(map(pattern.matches, events)):
                known = [e.name if pattern.data is ANY else str(Pattern.of(e)) for e in events]
                problem = unknown("event", str(pattern), dict.fromkeys(known))
                raise InputError(f"{self.name}: controllable: {problem}")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_best": None}

    def __repr__(self) -> str:
        return f"<Plant {self.name}>"


def _as_set(pattern: Pattern) -> EventSet:
    name = named(pattern.name)
    return name if pattern.data is ANY else name & where(partial(Pattern.matches, pattern))


class _Joined(Program):
    """Puts its programs together for each run, since one from BPpy is made afresh each time."""

    def __init__(self, *programs: Program) -> None:
        super().__init__()
        self._programs = programs

    def _parts(self) -> Recipe:
        whole, additions = Program(), Program()
        additions._recipe = self._recipe
        for program in (*self._programs, additions):
            whole.include(program)
        return recipe_of(whole)
