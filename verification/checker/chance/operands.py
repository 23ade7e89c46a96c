"""Reading the operands of the instruction that a traced frame is about to execute."""

from __future__ import annotations

import ctypes
import dis
import sys
from types import CodeType, FrameType
from typing import Any

from verification.checker.bytecode import for_each_code

CAN_READ_OPERANDS = sys.implementation.name == "cpython" and sys.version_info < (3, 15)

_WORD = ctypes.sizeof(ctypes.c_void_p)
_FRAME_DATA = object.__basicsize__ + _WORD
"""Where a frame object points to its `_PyInterpreterFrame`."""
_STACK_TOP = 8 * _WORD
"""Where that keeps the top of its stack: as an index, or from Python 3.14 on as a pointer."""
_FIRST_SLOT = _STACK_TOP + 8
_TAG_BITS = 3
_NEVER_GOING_ON = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_")


def operands(frame: FrameType, instruction: dis.Instruction, count: int) -> list[Any]:
    """Return the objects in the top `count` slots of the stack, of which some may be empty.

    Call it only from a trace function, on the instruction's `opcode` event.
    """
    data = ctypes.c_size_t.from_address(id(frame) + _FRAME_DATA).value
    if sys.version_info >= (3, 14):
        top = ctypes.c_size_t.from_address(data + _STACK_TOP).value
    elif sys.version_info >= (3, 12):  # These do not store the top before they report an opcode.
        top = data + _FIRST_SLOT + _WORD * _slots_in_use(frame.f_code)[instruction.offset]
    else:
        top = data + _FIRST_SLOT + _WORD * ctypes.c_int.from_address(data + _STACK_TOP).value
    slots = (ctypes.c_size_t * count).from_address(top - count * _WORD)
    addresses = [slot & ~_TAG_BITS for slot in slots]
    return [ctypes.cast(address, ctypes.py_object).value for address in addresses if address]


@for_each_code
def _slots_in_use(code: CodeType) -> dict[int, int]:
    """Return how many slots the variables and the stack take before each instruction."""
    bytecode: Any = dis.Bytecode(code)
    instructions = list(bytecode)
    index_at = {instruction.offset: index for index, instruction in enumerate(instructions)}
    variables = len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars)
    first = next(instruction for instruction in instructions if instruction.opname == "RESUME")
    pending = [(first.offset, variables)]
    for handler in bytecode.exception_entries:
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
        if not instruction.opname.startswith(_NEVER_GOING_ON):
            effect = dis.stack_effect(opcode, argument, jump=False)
            pending.append((instructions[index_at[offset] + 1].offset, slots + effect))
    return in_use
