"""Starting, naming and ending the generators behind b-threads."""

from __future__ import annotations

from collections.abc import Container
from types import GeneratorType

from bp.errors import ProgramError, blame
from bp.events import Event
from bp.locations import defined_at, paused_at
from bp.statements import Behaviour, Start, Sync, sync

IDLE = sync()


class BThread:
    """A running b-thread. `order` counts starts, and `statement` is its present bid."""

    __slots__ = ("generator", "name", "order", "start", "statement")

    def __init__(self, start: Start, order: int) -> None:
        self.start = start
        self.name = start.name
        self.generator = instantiate(start)
        self.order = order
        self.statement: Sync = IDLE


def source_name(thread: str) -> str:
    """Return how errors refer to a b-thread."""
    return f"b-thread {thread}"


def instantiate(thread: Start) -> Behaviour:
    """Call a b-thread's function and return its generator, not yet started."""
    try:
        generator = thread.function(*thread.arguments)
    except BaseException as error:
        raise blame(source_name(thread.name), error) from error
    if type(generator) is not GeneratorType:
        if hasattr(generator, "close"):
            generator.close()  # A coroutine warns if it is dropped unclosed.
        raise ProgramError(
            source_name(thread.name),
            "is not a generator; a b-thread is a plain function that has: yield sync(...)",
            defined_at(thread.function),
        )
    return generator


def clean_up(name: str, generator: Behaviour) -> None:
    """End a b-thread where it waits, running its `finally` blocks."""
    try:
        generator.close()
    except BaseException as error:
        location = paused_at(generator)
        if not location:
            raise blame(source_name(name), error) from error
        abandon(generator)
        problem = "yielded while it was being ended; clean-up may not yield"
        raise ProgramError(source_name(name), problem, location) from None


def abandon(generator: Behaviour) -> None:
    """End a generator whose further faults no longer matter."""
    # One close() for each nested `finally` that yields; a loop that ignores them all is left.
    for _ in range(8):
        try:
            generator.close()
        except KeyboardInterrupt:
            raise
        except BaseException:
            continue
        return


def bad_yield(name: str, generator: Behaviour, value: object) -> ProgramError:
    """Return the error for a b-thread that yielded something other than a statement."""
    if isinstance(value, Event):
        advice = f"yield sync(request={value!r})"
    elif isinstance(value, str):
        advice = f'yield sync(request=Event("{value}"))'
    elif isinstance(value, GeneratorType):
        advice = f"yield from {value.__name__}(...)"
    else:
        advice = "yield sync(...)"
    try:
        shown = repr(value)
    except Exception:  # A faulty __repr__ must not hide where the value came from.
        shown = f"a {type(value).__name__}"
    problem = f"yielded {shown}; write: {advice}"
    return ProgramError(source_name(name), problem, paused_at(generator))


def free_name(name: str, taken: Container[str]) -> str:
    """Return `name`, numbered if another b-thread has it."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} #{number}"
    return candidate
