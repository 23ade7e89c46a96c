"""One BPpy b-thread as a `bp` b-thread.

A wrapper drives the user's generator. It translates each statement that is yielded into a bid or a
choice, and each selected event back into BPpy's.
"""

from __future__ import annotations

import difflib
import gc
import inspect
import types
from contextvars import ContextVar
from typing import Any, NamedTuple

from bp import Behaviour, Event, ProgramError, choose, start, sync
from bp.errors import Unsupported, blame
from bp.locations import paused_at
from bp.statements import Start, Sync
from bp.threads import abandon, source_name
from verification.bppy.calls import Call
from verification.bppy.events import (
    CHANGED_EVENT,
    bppy,
    containers,
    contents,
    from_event,
    has_changed,
    held_events,
    listed,
    to_events,
)

_ROLES = ("request", "waitFor", "block")
_KEYS = (*_ROLES, "priority", "mustFinish")
_DECORATORS = "bppy.model.b_thread"
_added: ContextVar[list[Any]] = ContextVar("added")


def as_thread(call: Call, default_priority: float | None) -> Start:
    """Return a b-thread that begins as this call would, however often it is started.

    Without a default priority, all priorities are ignored.
    """
    name = start(call.function, *call.arguments).name
    return start(_drive, name, call, default_priority, name=name)


def add_bthread(generator: Any) -> None:
    """Take a new b-thread from the one that is running."""
    if (added := _added.get(None)) is None:
        raise Unsupported("calls add_bthread outside a b-thread's step")
    added.append(generator)


def call_behind(generator: Any) -> Call:
    """Return the call that made a generator, which has not started."""
    if type(generator) is not types.GeneratorType:
        raise Unsupported(f"has a {type(generator).__name__} as a b-thread; call its function")
    if inspect.getgeneratorstate(generator) != inspect.GEN_CREATED:
        raise Unsupported(f"has the b-thread {generator.__name__}, which has already started")
    code, frame = generator.gi_code, generator.gi_frame
    assert frame is not None
    values = frame.f_locals
    if frame.f_globals.get("__name__") == _DECORATORS:
        # The decorator's loop is left out, because it draws each choice from a global generator.
        return Call(values["func"], values["args"], (), values["mode"])
    # The very function is needed, for the closure cells that it shares with other b-threads.
    function = next(
        part
        for part in gc.get_referents(generator)
        if type(part) is types.FunctionType and part.__code__ is code
    )
    names = inspect.getargs(code)
    arguments = [values[name] for name in names.args[: code.co_argcount]]
    arguments += values[names.varargs] if names.varargs else ()
    keywords = [(name, values[name]) for name in names.args[code.co_argcount :]]
    keywords += values[names.varkw].items() if names.varkw else ()
    return Call(function, tuple(arguments), tuple(keywords), None)


def _drive(name: str, call: Call, default_priority: float | None) -> Behaviour:
    generator = _begin(call.afresh())
    lent: list[Any] = []
    answer = None
    try:
        if type(generator) is not types.GeneratorType:
            raise Unsupported("is not a generator; a b-thread has: yield sync(...)")
        while True:
            statement, added = _step(generator, answer, call, lent, default_priority)
            answer = None  # It must not tell apart states that the b-thread cannot.
            while added:
                yield added.pop(0)
            if statement is None:
                return
            if type(statement) is Sync:
                answer = _Selected((yield statement))
            else:
                answer = yield from _draw(statement, call.mode == "analysis")
    except Unsupported as error:
        raise ProgramError(source_name(name), str(error), _place(generator, call)) from error
    except (AttributeError, TypeError, ValueError) as error:
        if generator.gi_frame is None:
            raise
        # The b-thread still waits, so the fault is in what it yielded, and no traceback shows it.
        problem = blame(source_name(name), error).problem
        raise ProgramError(source_name(name), problem, paused_at(generator)) from error
    finally:
        if type(generator) is types.GeneratorType:
            abandon(generator)


def _place(generator: Any, call: Call) -> str:
    """Return the line at which a b-thread waits or, once it has ended, the one where it begins."""
    if type(generator) is not types.GeneratorType:
        return ""
    return paused_at(generator) or paused_at(_begin(call.afresh()))


def _begin(call: Call) -> Any:
    return call.function(*call.arguments, **dict(call.keywords))


class _Selected(NamedTuple):
    event: Event


def _step(
    generator: Any, answer: Any, call: Call, lent: list[Any], default_priority: float | None
) -> tuple[Any, list[Start]]:
    """Return the next bid or choice, or `None` at the end, and the b-threads that were added.

    `lent` is kept up to date: the containers of exchanged events that the b-thread holds apart.
    """
    events, _ = held_events(generator, call.arguments)
    if type(answer) is _Selected:
        answer = from_event(answer.event)
        events.append(answer)
    guarded = [(value, contents(value)) for value in (*events, *lent)]
    added: list[Any] = []
    token = _added.set(added)
    try:
        statement = generator.send(answer)
    except StopIteration:
        statement = None
    else:
        if statement is None:
            _raise_swallowed(generator)
        if not isinstance(statement, dict) and (call.mode or statement is not None):
            raise Unsupported(f"yielded {statement!r}; write: yield sync(...)")
    finally:
        _added.reset(token)
        # Ahead of a failed assertion, which may only stem from the change not being shared.
        if any(has_changed(value, before) for value, before in guarded):
            raise Unsupported(CHANGED_EVENT)
    if statement is not None and not isinstance(statement, bppy().choice):
        events += listed(statement.get("request")) or ()
        statement = _bid(statement, default_priority)
    _, held = held_events(generator, call.arguments)
    exchanged = {id(part): part for value in (*lent, *events) for part in containers(value)}
    lent[:] = [part for key, part in exchanged.items() if key in held and type(part) is not tuple]
    return statement, [as_thread(call_behind(child), default_priority) for child in added]


def _raise_swallowed(generator: Any) -> None:
    """Raise the `KeyError` that BPpy's decorator has caught in a b-thread under `yield from`."""
    while type(generator.gi_yieldfrom) is types.GeneratorType:
        generator = generator.gi_yieldfrom
    if generator.gi_frame.f_globals.get("__name__") == _DECORATORS:
        for held in gc.get_referents(generator):
            if isinstance(held, KeyError):
                raise held


def _bid(statement: dict[str, Any], default_priority: float | None) -> Sync:
    # BPpy lets a bid carry any other key, so only one that is close to its own is an error.
    for key in statement:
        if key not in _KEYS and (meant := _correction(str(key))):
            raise TypeError(f"BPpy ignores the key {key!r} of this bid; did you mean {meant!r}?")
    roles: list[Any] = [to_events(statement.get(role), role) for role in _ROLES]
    priority = statement.get("priority")
    if default_priority is None or priority is None:
        priority = default_priority or 0
    if not hasattr(priority, "__float__"):
        raise Unsupported(f"has the priority {priority!r}; use a number")
    hot = bool(statement.get("mustFinish"))
    return sync(request=roles[0], wait_for=roles[1], block=roles[2], priority=priority, hot=hot)


def _correction(key: str) -> str | None:
    spellings = {known.lower(): known for known in _KEYS}
    close = difflib.get_close_matches(key.lower(), spellings, n=1, cutoff=0.7)
    return spellings[close[0]] if close else None


def _draw(choice: Any, is_analysis: bool) -> Behaviour:
    """Draw one value at a time, which gives each outcome BPpy's probability."""
    weights, drawn = dict(choice), []
    for _ in range(choice.repeat):
        drawn.append((yield choose(weights)))
        if not choice.replace:
            del weights[drawn[-1]]
    if choice.repeat == 1:
        return drawn[0]
    if choice.sorted:
        # BPpy's analyses list combinations in the order of the keys, and its runs sort them.
        drawn.sort(key=list(choice).index if is_analysis else None)
    return tuple(drawn) if is_analysis else drawn
