"""Reading the operands of the instruction that a traced frame is about to execute."""

from __future__ import annotations

import ctypes
import sys
from types import FrameType
from typing import Any

CAN_READ_OPERANDS = sys.implementation.name == "cpython" and sys.version_info < (3, 15)

_WORD = ctypes.sizeof(ctypes.c_void_p)
_FRAME_DATA = object.__basicsize__ + _WORD
"""Where a frame object points to its `_PyInterpreterFrame`."""
_STACK_TOP = 8 * _WORD
"""Where that keeps the top of its stack: as an index, or from Python 3.14 on as a pointer."""
_FIRST_SLOT = _STACK_TOP + 8
_TAG_BITS = 3


def operands(frame: FrameType, count: int) -> list[Any]:
    """Return the objects in the top `count` slots of the stack, of which some may be empty.

    Call it only from a trace function, on an `opcode` event.
    """
    data = ctypes.c_size_t.from_address(id(frame) + _FRAME_DATA).value
    if sys.version_info >= (3, 14):
        top = ctypes.c_size_t.from_address(data + _STACK_TOP).value
    else:
        top = data + _FIRST_SLOT + _WORD * ctypes.c_int.from_address(data + _STACK_TOP).value
    slots = (ctypes.c_size_t * count).from_address(top - count * _WORD)
    addresses = [slot & ~_TAG_BITS for slot in slots]
    return [ctypes.cast(address, ctypes.py_object).value for address in addresses if address]
