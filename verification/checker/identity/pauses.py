"""What lies ahead of a generator at each `yield`, by live-variable analysis of its bytecode.

A local that it can never read again is dead, and does not tell states apart.
"""

from __future__ import annotations

import dis
import enum
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bp import Entity, Event
from bp.values import PLAIN_TYPES
from verification.checker.identity.bytecode import falls_through, for_each_code, handlers_in

_TRACEBACKS = {"__traceback__", "tb_frame", "tb_lasti", "tb_lineno", "tb_next", "walk_tb"}
READING_FRAMES = frozenset({"f_locals", "getargvalues", "getgeneratorlocals", *_TRACEBACKS})
"""The names that lead to what no fingerprint has: dead locals, and where an error was raised."""
_ANY_LOCAL = READING_FRAMES | {"locals", "vars", "dir", "eval", "exec", "breakpoint"}
_WHOLE = ""
_INERT = frozenset({*PLAIN_TYPES, Event, Entity, range})
_CONTAINERS = (tuple, list, set, frozenset)

_Uses = frozenset[tuple[str, str]]
"""Each is a local, and the attribute that is read from it, or `_WHOLE`."""


class Pause(NamedTuple):
    """What lies ahead of a generator that waits at one `yield`. Cells are not among the locals."""

    locals: tuple[str, ...]
    whole: tuple[str, ...]
    """The locals of which all may yet be read."""
    partial: dict[str, tuple[str, ...]]
    """Those from which only these attributes may."""
    dead: tuple[str, ...]
    cells: int
    ignores_input: bool
    """Whether the value of the `yield` is thrown away."""
    is_guarded: bool
    """Whether a `try` or a `with` would notice that the generator is closed."""


def what_matters(value: Any, attributes: tuple[str, ...]) -> tuple[Any, ...]:
    """Return what still makes a difference of a value from which only these will be read."""
    if type(value) is Entity and all(name in vars(value) for name in attributes):
        # In a tuple of their own, so that a set among them is not taken for a local's.
        return Entity, tuple([vars(value)[name] for name in attributes])
    return (value,)


def are_inert(values: Iterable[Any], depth: int = 4) -> bool:
    """Return whether letting go of these is sure to run no code, such as a `finally`."""
    for value in values:
        kind = type(value)
        if kind in _INERT:
            continue
        parts = None
        if kind in _CONTAINERS:
            parts = value
        elif kind is dict:
            parts = value.items()
        if parts is None:
            if not isinstance(value, enum.Enum):
                return False
        elif not (_INERT.issuperset(map(type, parts)) or (depth and are_inert(parts, depth - 1))):
            return False
    return True


@for_each_code
def pauses_in(code: types.CodeType) -> dict[int, Pause]:
    """Return the pause at each offset, or nothing if what lies ahead cannot be told."""
    # Without arguments, `super()` reads the first local.
    if not _ANY_LOCAL.isdisjoint(code.co_names) or "__class__" in code.co_freevars:
        return {}
    instructions = list(dis.get_instructions(code))
    live = _live_before(code, instructions)
    plain = tuple(name for name in code.co_varnames if name not in code.co_cellvars)
    operations = {instruction.offset: instruction.opname for instruction in instructions}
    # From Python 3.12 on, a handler around the whole body turns StopIteration into an error.
    guards = [h for h in handlers_in(code) if operations[h.target] != "CALL_INTRINSIC_1"]
    found = {}
    for index, instruction in enumerate(instructions[:-2]):
        if instruction.opname == "YIELD_VALUE":
            uses, after = live[instruction.offset], instructions[index + 1 : index + 3]
            read = {name: sorted(part for own, part in uses if own == name) for name in plain}
            # Some versions stand at the yield, and some after it.
            found[instruction.offset] = found[after[0].offset] = Pause(
                plain,
                tuple(name for name in plain if _WHOLE in read[name]),
                {n: tuple(parts) for n, parts in read.items() if parts and _WHOLE not in parts},
                tuple(name for name in plain if not read[name]),
                len(code.co_cellvars) + len(code.co_freevars),
                [following.opname for following in after] == ["RESUME", "POP_TOP"],
                any(h.start <= after[0].offset and instruction.offset < h.end for h in guards),
            )
    return found


def _live_before(code: types.CodeType, instructions: list[dis.Instruction]) -> dict[int, _Uses]:
    handlers = handlers_in(code)
    live: dict[int, _Uses] = {instruction.offset: frozenset() for instruction in instructions}
    pairs = list(zip(instructions, [*instructions[1:], None], strict=True))[::-1]
    is_changing = True
    while is_changing:
        is_changing = False
        for instruction, following in pairs:
            offset, uses = instruction.offset, frozenset[tuple[str, str]]()
            if following and falls_through(instruction):
                uses |= live[following.offset]
            if instruction.opcode in dis.hasjrel or instruction.opcode in dis.hasjabs:
                uses |= live[instruction.argval]
            for name, part in reversed(list(_accesses(instruction, following))):
                stays = frozenset(use for use in uses if use[0] != name)
                uses = stays if part is None else uses | {(name, part)}
            uses = uses.union(*[live[h.target] for h in handlers if h.start <= offset < h.end])
            is_changing |= uses != live[offset]
            live[offset] = uses
    return live


def _accesses(
    instruction: dis.Instruction, following: dis.Instruction | None
) -> Iterator[tuple[str, str | None]]:
    """Yield each local in order, with the part that is read, or `None` if it is assigned."""
    if instruction.opcode not in dis.haslocal:
        return
    names = instruction.argval if type(instruction.argval) is tuple else (instruction.argval,)
    stores = {"STORE_FAST": 1, "STORE_FAST_LOAD_FAST": 1, "STORE_FAST_STORE_FAST": 2}
    for index, name in enumerate(names):
        if index < stores.get(instruction.opname, 0):
            yield name, None
        elif (
            following
            and following.opname == "LOAD_ATTR"
            and index == len(names) - 1
            and "LOAD_FAST" in instruction.opname
        ):
            yield name, following.argval
        else:
            yield name, _WHOLE
