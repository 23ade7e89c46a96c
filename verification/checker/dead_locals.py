"""Reading from bytecode which locals a suspended generator can never read again."""

from __future__ import annotations

import dis
import enum
import types
from collections.abc import Iterator
from typing import Any

from bp import Entity, Event
from bp.lowlevel import PLAIN_TYPES

READING_FRAMES = frozenset({"f_locals", "getargvalues", "getgeneratorlocals"})
_ANY_LOCAL = READING_FRAMES | {"locals", "vars", "dir", "eval", "exec", "breakpoint"}
_NO_WAY_ON = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_ALWAYS_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_WHOLE = ""
_INERT = frozenset({*PLAIN_TYPES, Event, Entity, range})
_CONTAINERS = (tuple, list, set, frozenset)

_Uses = frozenset[tuple[str, str]]
"""Each is a local, and the attribute that is read from it, or `_WHOLE`."""
_Remaining = dict[str, tuple[str, ...] | None]

_MOST_KNOWN = 2000
_known: dict[int, tuple[types.CodeType, dict[int, _Remaining]]] = {}
"""By id, since hashing code takes longer than the rest of a fingerprint."""


def remaining_uses(code: types.CodeType, offset: int) -> _Remaining:
    """Map each plain local to the attributes that may yet be read, or `None` if all of it may.

    The result is empty if that cannot be told.
    """
    if id(code) not in _known:
        if len(_known) > _MOST_KNOWN:
            _known.clear()
        _known[id(code)] = code, _analysed(code)
    return _known[id(code)][1].get(offset, {})


def what_matters(value: Any, attributes: tuple[str, ...]) -> tuple[Any, ...]:
    """Return what still makes a difference of a value from which only these will be read."""
    if not attributes:
        return () if _is_inert(value) else (value,)
    if type(value) is Entity and all(name in vars(value) for name in attributes):
        return (Entity, *[vars(value)[name] for name in attributes])
    return (value,)


def _is_inert(value: Any, depth: int = 4) -> bool:
    """Return whether letting go of a value is sure to run no code, such as a `finally`."""
    kind = type(value)
    if kind in _INERT or isinstance(value, enum.Enum):
        return True
    parts = value if kind in _CONTAINERS else value.items() if kind is dict else None
    if not depth or parts is None:
        return False
    return _INERT.issuperset(map(type, parts)) or all(_is_inert(part, depth - 1) for part in parts)


def _analysed(code: types.CodeType) -> dict[int, _Remaining]:
    # Without arguments, `super()` reads the first local.
    if not _ANY_LOCAL.isdisjoint(code.co_names) or "__class__" in code.co_freevars:
        return {}
    instructions = list(dis.get_instructions(code))
    live = _live_before(code, instructions)
    plain = [name for name in code.co_varnames if name not in code.co_cellvars]
    found = {}
    for index, instruction in enumerate(instructions[:-1]):
        if instruction.opname == "YIELD_VALUE":
            uses = live[instruction.offset]
            read = {name: sorted(part for own, part in uses if own == name) for name in plain}
            # Some versions stand at the yield, and some after it.
            found[instruction.offset] = found[instructions[index + 1].offset] = {
                name: None if _WHOLE in parts else tuple(parts) for name, parts in read.items()
            }
    return found


def _live_before(code: types.CodeType, instructions: list[dis.Instruction]) -> dict[int, _Uses]:
    handlers: Any = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    live: dict[int, _Uses] = {instruction.offset: frozenset() for instruction in instructions}
    pairs = list(zip(instructions, [*instructions[1:], None], strict=True))[::-1]
    is_changing = True
    while is_changing:
        is_changing = False
        for instruction, following in pairs:
            offset, uses = instruction.offset, frozenset[tuple[str, str]]()
            if following and instruction.opname not in (*_NO_WAY_ON, *_ALWAYS_JUMPS):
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
