"""A function that returns a `BProgram`, as a `Program`.

BPpy's b-threads are generators, which can run only once. So the call behind each is recovered,
and made again for every run. A selection strategy that `bp` has no equal of is refused.
"""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from bp import Context, Event, Program
from bp.errors import Unsupported
from bp.program import recipe_of
from bp.recipe import Recipe, origin_of
from bp.statements import Start
from bpfiles.errors import InputError
from verification.bppy.calls import Call, with_own_objects
from verification.bppy.events import as_events, bppy
from verification.bppy.reachable import require_passive
from verification.bppy.threads import add_bthread, as_thread, call_behind

NEEDS_FUNCTION = (
    "a BProgram can run only once, so give a function that makes a new one; "
    "write: def program(): return BProgram(...)"
)
_STRATEGIES = "SimpleEventSelectionStrategy or PriorityBasedEventSelectionStrategy"


def from_bppy(function: Callable[[], Any]) -> Program:
    """Return the program of a function that makes a `bppy.BProgram`, to run or to check.

    The function is called again for each run and each check.
    """
    if is_bprogram(function):
        raise InputError(NEEDS_FUNCTION)
    if not callable(function):
        raise InputError(f"expected a function that returns a BProgram, not {function!r}")
    return converted(function, function(), function())


def converted(function: Callable[[], Any], made: Any, again: Any) -> Program:
    """Return `from_bppy(function)`, given what two calls have made, or refuse it at once."""
    if made is again:
        _require_bprogram(made)
        raise InputError(f"the function returns the same object each time: {NEEDS_FUNCTION}")
    _threads_of(made, is_first=True)
    return _Converted(function)


def is_bprogram(value: object) -> bool:
    """Return whether a value is a `bppy.BProgram`, without loading BPpy."""
    return isinstance(value, getattr(sys.modules.get("bppy"), "BProgram", ()))


class _Converted(Program):
    """Holds the parts that were added to it, and makes the BPpy b-threads when they are needed."""

    def __init__(self, function: Callable[[], Any]) -> None:
        super().__init__()
        self._function = function
        self._recipe.origins += origin_of(function)

    def effect(self, events: Any, function: Callable[[Context, Event], object]) -> None:
        super().effect(as_events(events), function)

    def end_on(self, events: Any) -> None:
        super().end_on(as_events(events))

    def sometimes(self, name: str, goal: Any) -> None:
        super().sometimes(name, as_events(goal))

    def always_possible(self, name: str, goal: Any) -> None:
        super().always_possible(name, as_events(goal))

    def environment(self, events: Any) -> None:
        super().environment(as_events(events))

    def leads_to(self, name: str, trigger: Any, goal: Any) -> None:
        super().leads_to(name, as_events(trigger), as_events(goal))

    def _parts(self) -> Recipe:
        # The b-threads of one call may share objects, which an earlier run would have changed.
        whole, additions = Program(), Program()
        for thread in _threads_of(self._function()):
            whole.add(thread.function, *thread.arguments, name=thread.name)
        additions._recipe = self._recipe
        whole.include(additions)
        return recipe_of(whole)


class _TakenOver:
    """What a `BProgram` becomes, since a b-thread that holds it would see one that never runs."""

    add_bthread = staticmethod(add_bthread)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name not in (*dir(bppy().BProgram), *vars(bppy().BProgram())):
            raise AttributeError(f"'BProgram' object has no attribute {name!r}")
        raise Unsupported(f"uses BProgram.{name}, which is not supported")


def _threads_of(made: Any, is_first: bool = False) -> list[Start]:
    _require_bprogram(made)
    default_priority = _default_priority(made.event_selection_strategy)
    for field, call in [
        ("tickets", "setup"),
        ("new_bt", "add_bthread"),
        ("external_events_queue", "enqueue_external_event"),
    ]:
        if getattr(made, field):
            raise InputError(f"BProgram.{call} before the run is not supported")
    calls, listener = _calls_of(made), made.listener
    for field in vars(bppy().BProgram()):
        delattr(made, field)
    made.__class__ = _TakenOver
    if is_first:
        require_passive(listener, calls)
    del listener  # What it only reads is still a b-thread's own.
    return [as_thread(with_own_objects(call), default_priority) for call in calls]


def _calls_of(made: Any) -> list[Call]:
    generators = _from_module(made.source_name) if made.source_name else list(made.bthreads or ())
    if len(set(map(id, generators))) < len(generators):
        raise InputError("the BProgram lists one generator twice; call its function twice")
    try:
        return list(map(call_behind, generators))
    except Unsupported as error:
        raise InputError(f"the BProgram {error}") from None


def _require_bprogram(made: Any) -> None:
    if not is_bprogram(made):
        raise InputError(f"the function returns a {type(made).__name__}, not a new bppy.BProgram")
    if type(made) is not bppy().BProgram or _overrides_a_method(made):
        raise InputError(f"{type(made).__name__} changes BProgram, which is not supported")


def _default_priority(strategy: Any) -> float | None:
    if strategy is None:
        raise InputError(f"the BProgram has no event_selection_strategy; use {_STRATEGIES}")
    if isinstance(strategy, type):
        raise InputError(f"the strategy is a class; write: {strategy.__name__}()")
    if not _overrides_a_method(strategy):
        if type(strategy) is bppy().SimpleEventSelectionStrategy:
            return None
        if type(strategy) is bppy().PriorityBasedEventSelectionStrategy:
            if not hasattr(strategy.default_priority, "__float__"):
                raise InputError(f"default_priority is {strategy.default_priority!r}, not a number")
            priority: float = strategy.default_priority
            return priority
    name = type(strategy).__name__
    raise InputError(f"the strategy {name} is not supported; use an unchanged {_STRATEGIES}")


def _overrides_a_method(value: Any) -> bool:
    return any(hasattr(type(value), name) for name in getattr(value, "__dict__", ()))


def _from_module(name: str) -> list[Any]:
    members = inspect.getmembers(importlib.import_module(name), inspect.isfunction)
    return [function() for _, function in members if function.__module__ == name]
