"""What a b-thread can yield: `sync`, `choose` and `start`."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from bp.events import Event, Events, EventSet, normalise
from bp.values import plain, real_number, stable_repr

Behaviour: TypeAlias = Generator[Any, Any, Any]
"""The return type of a b-thread."""

ThreadFunction: TypeAlias = Callable[..., Behaviour]


class Sync(NamedTuple):
    """One b-thread's bid at a synchronisation point."""

    request: tuple[Event, ...]
    wait_for: tuple[Event, ...] | EventSet
    block: tuple[Event, ...] | EventSet
    interrupt: tuple[Event, ...] | EventSet
    priority: float
    hot: bool


class Choose(NamedTuple):
    """A weighted random choice inside a b-thread."""

    options: tuple[Any, ...]
    weights: tuple[float, ...]


class Start(NamedTuple):
    """A b-thread to start: its function, arguments and name."""

    function: ThreadFunction
    arguments: tuple[Any, ...]
    name: str
    stable_name: str
    """The name in a spelling that never changes. B-threads are ordered by it, so seeds rest on it,
    and a trace of an earlier release may have it."""

    def named(self, longer_name: str) -> Start:
        """Return it under its name with an ending, such as a number or an entity's id."""
        ending = longer_name.removeprefix(self.name)
        return Start(self.function, self.arguments, longer_name, self.stable_name + ending)

    @property
    def sort_key(self) -> tuple[str, str]:
        """Its place in the order of names."""
        return self.stable_name, self.name


_are_events = frozenset({Event}).issuperset
_new = tuple.__new__
_OWN_NUMBERS = (int, float)


def sync(
    *,
    request: Event | Iterable[Event] | None = None,
    wait_for: Events | None = None,
    block: Events | None = None,
    interrupt: Events | None = None,
    priority: float = 0,
    hot: bool = False,
) -> Sync:
    """Bid for the next event. Yield the result; the `yield` returns the selected event.

    The b-thread resumes on an event that it requested or waited for, and ends on one in
    `interrupt`. `hot` says that it must not stay here, or at other hot points, for ever.
    """
    if request is None:
        requested: Any = ()
    elif type(request) is Event:
        requested = (request,)
    elif type(request) is list and _are_events(map(type, request)):
        requested = tuple(request)
    else:
        requested = normalise(request, "request")
        if type(requested) is not tuple:
            raise TypeError(
                "request takes events, not an event set, because one of them must be picked; "
                'write: request=[Event("a"), Event("b")]'
            )
    if type(priority) is not int and (type(priority) is not float or priority != priority):
        priority = as_priority(priority)
    if type(hot) is not bool:
        hot = bool(hot)  # If that fails, it does so here, at the user's line.
    return _new(
        Sync,
        (
            requested,
            () if wait_for is None else normalise(wait_for, "wait_for"),
            () if block is None else normalise(block, "block"),
            () if interrupt is None else normalise(interrupt, "interrupt"),
            priority,
            hot,
        ),
    )


def as_priority(priority: object) -> float:
    """Return a priority as one of Python's own numbers."""
    if (number := real_number(priority)) is None:
        raise TypeError(f"priority is {priority!r}, not a number")
    return number


def choose(options: Iterable[Any] | Mapping[Any, float]) -> Choose:
    """Pick one option at random: `side = yield choose({"heads": 1, "tails": 3})`.

    A mapping gives weights; any other collection is uniform. A run draws from its seed, and
    the model checker follows every option whose weight is above 0.
    """
    if isinstance(options, Mapping):
        pairs = list(options.items())
        for at, (option, weight) in enumerate(pairs):
            if type(weight) not in _OWN_NUMBERS or not 0 <= weight < math.inf:
                pairs[at] = option, _as_weight(option, weight)
    elif isinstance(options, set | frozenset):
        pairs = [(option, 1) for option in sorted(options, key=stable_repr)]
    else:
        pairs = [(option, 1) for option in options]
    possible = [pair for pair in pairs if pair[1] > 0]
    if not possible:
        raise ValueError("choose() needs at least one option with a weight above 0")
    return Choose(*zip(*possible, strict=True))


def _as_weight(option: object, weight: Any) -> float:
    number = real_number(weight)
    if number is None or not 0 <= number < math.inf:
        raise ValueError(f"the weight of {option!r} is {weight!r}, not a number from 0 up")
    return number


def start(function: ThreadFunction, *arguments: Any, name: str | None = None) -> Start:
    """Start another b-thread: `yield start(function, argument)`.

    The new b-thread bids from the next event on, and outlives the one that started it.
    """
    if not callable(function):
        hint = getattr(function, "__name__", "function")
        raise TypeError(
            f"a b-thread is given as its function and arguments, not as {function!r}; "
            f"write ({hint}, argument) instead of ({hint}(argument))"
        )
    if name is not None and not isinstance(name, str):
        raise TypeError(f"a b-thread's name is text, not {name!r}")
    if name:
        return Start(function, arguments, name, name)
    shown = _default_name(function, [_in_name(argument) for argument in arguments])
    stable = _default_name(function, [_in_stable_name(argument) for argument in arguments])
    return Start(function, arguments, shown, stable)


def function_name(function: Callable[..., Any]) -> str:
    """Return a readable name for any callable."""
    inner = getattr(function, "func", function)
    return str(getattr(inner, "__name__", type(inner).__name__))


def _default_name(function: ThreadFunction, arguments: list[str]) -> str:
    if not arguments:
        return function_name(function)
    return f"{function_name(function)}({', '.join(arguments)})"


def _in_name(argument: Any) -> str:
    # Other objects show their address, which differs from one run to the next.
    return str(argument) if isinstance(plain(argument), Event | str | int | float) else "..."


def _in_stable_name(argument: Any) -> str:
    if isinstance(argument, Event) and type(argument).__str__ is Event.__str__:
        name, data = argument
        return name if data is None else f"{name}({stable_repr(_all_plain(data))})"
    return _in_name(argument)


def _all_plain(data: Any) -> Any:
    return tuple(map(_all_plain, data)) if type(data) is tuple else plain(data)
