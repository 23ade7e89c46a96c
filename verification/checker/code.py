"""Whose code something is, and which names it uses."""

from __future__ import annotations

import dis
import functools
import random
import sys
import types
from typing import NamedTuple

from verification.checker.anatomy import IMMUTABLE_TYPE

_LIBRARIES = sys.stdlib_module_names | {"bp", "verification", "bpevo", "numpy", "pytest", "_pytest"}
_GLOBAL_ACCESS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}


class Names(NamedTuple):
    """What a function and those inside it can look up. An import has its relative level."""

    globals: frozenset[str]
    attributes: frozenset[str]
    imports: frozenset[tuple[str, int]]


def home_of(kind: type) -> str:
    """Return a class's module, or nothing for one that is only labelled with its maker's."""
    module = str(kind.__module__)
    is_stray = (
        module in ("builtins", "types", "abc")
        and not kind.__flags__ & IMMUTABLE_TYPE
        and getattr(sys.modules[module], kind.__name__, None) is not kind
    )
    return "" if is_stray else module


def is_library(module: str) -> bool:
    """Return whether a module's code is trusted to keep no state that a b-thread can observe."""
    package = module.partition(".")[0]
    if package not in _LIBRARIES:
        return False
    # A user's own `test.py` or `queue.py` only has the name of a library.
    file = getattr(sys.modules.get(package), "__file__", None)
    standard = (random.__file__ or "").removesuffix("random.py")
    return package not in sys.stdlib_module_names or not file or file.startswith(standard)


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> Names:
    """Read the names from the bytecode."""
    global_names, attributes, imports = set(), set(), set()
    instructions = list(dis.get_instructions(code))
    for index, instruction in enumerate(instructions):
        if instruction.opname in _GLOBAL_ACCESS:
            global_names.add(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            loads = [i for i in instructions[:index] if i.opname != "EXTENDED_ARG"]
            imports.add((instruction.argval, loads[-2].argval))
            attributes.update(instruction.argval.split("."))
            # In `from package import name`, the name may be a module that is not loaded yet.
            for member in loads[-1].argval or ():
                imports.add((f"{instruction.argval}.{member}".lstrip("."), loads[-2].argval))
        elif instruction.opcode in dis.hasname:
            attributes.add(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, str) and constant.isidentifier():
            attributes.add(constant)  # It may be meant for getattr.
        elif isinstance(constant, types.CodeType):
            inner = names_in(constant)
            global_names |= inner.globals
            attributes |= inner.attributes
            imports |= inner.imports
    return Names(frozenset(global_names), frozenset(attributes), frozenset(imports))
