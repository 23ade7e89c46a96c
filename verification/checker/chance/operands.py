"""The instructions that may walk through a value, and reading their operands from a frame.

Python shows a trace function no operands, so this knows how CPython 3.11 to 3.14 lay a frame out.
"""

from __future__ import annotations

import _ctypes
import ctypes
import dis
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple

from verification.checker.chance.iterables import Spread, members_of
from verification.checker.identity.bytecode import falls_through, for_each_code, handlers_in

WALKING = {"GET_ITER", "GET_YIELD_FROM_ITER", "UNPACK_SEQUENCE", "UNPACK_EX", "LIST_EXTEND"}
WALKING |= {"STORE_SLICE", "STORE_SUBSCR"}  # As in `row[:] = members`.
FORMATTING = {"FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC", "CONVERT_VALUE"}
CALLING = {"CALL", "CALL_KW", "CALL_FUNCTION_EX"}
CAN_READ_OPERANDS = sys.implementation.name == "cpython" and sys.version_info < (3, 15)

_WORD = ctypes.sizeof(ctypes.c_void_p)
_FRAME_DATA = object.__basicsize__ + _WORD
"""Where a frame object points to its `_PyInterpreterFrame`."""
_STACK_TOP = 8 * _WORD
"""Where that keeps the top of its stack: as an index, or from Python 3.14 on as a pointer."""
_FIRST_SLOT = _STACK_TOP + 8
_TAG_BITS = 3
_MEMORY = ctypes.cast(_WORD, ctypes.POINTER(ctypes.c_size_t))
"""All memory, in words from the second on. Making a view of one place would cost much more."""
object_at: Callable[[int], Any] = _ctypes.PyObj_FromPtr


class Site(NamedTuple):
    """An instruction that may walk through one of its operands."""

    instruction: dis.Instruction
    slots: int
    keywords: tuple[str, ...] = ()


@for_each_code
def sites_in(code: CodeType) -> dict[int, Site]:
    """Return the instructions to look at, by each offset at which they may be reported."""
    sites: dict[int, Site] = {}
    offsets: list[int] = []
    keywords: tuple[str, ...] = ()
    follows_slice = False
    for instruction in dis.get_instructions(code):
        operation, argument = instruction.opname, instruction.arg or 0
        offsets.append(instruction.offset)
        if operation == "EXTENDED_ARG":
            continue
        if operation == "KW_NAMES":
            keywords = code.co_consts[argument]
        elif slots := _slots_of(instruction, follows_slice):
            sites.update(dict.fromkeys(offsets, Site(instruction, slots, keywords)))
            keywords = ()
        offsets = []
        follows_slice = operation == "BUILD_SLICE" or type(instruction.argval) is slice
    return sites


def _slots_of(instruction: dis.Instruction, follows_slice: bool) -> int:
    """Return how many slots of the stack an instruction takes, or 0 if it is of no interest."""
    operation, argument = instruction.opname, instruction.arg or 0
    if operation in CALLING:
        # It leaves one result. Python 3.11 counts the arguments towards the `PRECALL` before it.
        uncounted = argument if operation == "CALL" and "PRECALL" in dis.opmap else 0
        return 1 - dis.stack_effect(instruction.opcode, instruction.arg) + uncounted
    if operation in FORMATTING:
        return 1 - dis.stack_effect(instruction.opcode, instruction.arg)
    if operation == "BINARY_OP" and instruction.argrepr in ("+=", "%"):
        return 2
    if operation == "STORE_SLICE":
        return 4
    if operation == "STORE_SUBSCR":
        return 3 if follows_slice else 0
    return 1 if operation in WALKING else 0


def call_of(site: Site, values: list[Any]) -> tuple[Any, list[Any], dict[str, Any]]:
    """Return the function, the arguments and the keyword arguments of a call."""
    function, *given = values
    if site.instruction.opname == "CALL_FUNCTION_EX":
        spread, keywords = given[0], given[1] if len(given) > 1 else {}
        if issubclass(type(spread), set | frozenset):
            return tuple, [spread], {}
        return function, members_of(spread) or [Spread(spread)], keywords
    names = given.pop() if site.instruction.opname == "CALL_KW" else site.keywords
    first = len(given) - len(names)
    return function, given[:first], dict(zip(names, given[first:], strict=True))


def operand_addresses(frame: FrameType, instruction: dis.Instruction, count: int) -> list[int]:
    """Return the `id`s of the objects in the top `count` slots of the stack, some of them empty.

    Call it only from a trace function, on the instruction's `opcode` event.
    """
    data = _MEMORY[(id(frame) + _FRAME_DATA) // _WORD - 1]
    if sys.version_info >= (3, 14):
        top = _MEMORY[(data + _STACK_TOP) // _WORD - 1]
    elif sys.version_info >= (3, 12):  # These do not store the top before they report an opcode.
        top = data + _FIRST_SLOT + _WORD * _slots_in_use(frame.f_code)[instruction.offset]
    else:
        top = data + _FIRST_SLOT + _WORD * ctypes.c_int.from_address(data + _STACK_TOP).value
    end = top // _WORD - 1
    slots = _MEMORY[end - count : end]
    if sys.version_info >= (3, 14):
        return [slot & ~_TAG_BITS for slot in slots if slot > _TAG_BITS]
    return [*filter(None, slots)]


@for_each_code
def _slots_in_use(code: CodeType) -> dict[int, int]:
    """Return how many slots the variables and the stack take before each instruction."""
    instructions = list(dis.get_instructions(code))
    index_at = {instruction.offset: index for index, instruction in enumerate(instructions)}
    variables = len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars)
    first = next(instruction for instruction in instructions if instruction.opname == "RESUME")
    pending = [(first.offset, variables)]
    for handler in handlers_in(code):
        pushed = 2 if handler.lasti else 1
        pending.append((handler.target, variables + handler.depth + pushed))
    in_use: dict[int, int] = {}
    while pending:
        offset, slots = pending.pop()
        if offset in in_use:
            continue
        in_use[offset] = slots
        instruction = instructions[index_at[offset]]
        opcode, argument = instruction.opcode, instruction.arg
        if opcode in dis.hasjrel:
            effect = dis.stack_effect(opcode, argument, jump=True)
            pending.append((instruction.argval, slots + effect))
        if falls_through(instruction):
            effect = dis.stack_effect(opcode, argument, jump=False)
            pending.append((instructions[index_at[offset] + 1].offset, slots + effect))
    return in_use
