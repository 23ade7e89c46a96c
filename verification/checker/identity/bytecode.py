"""Reading a function's bytecode: which globals and attributes it can name, and how it uses them.

`pauses` and `chance.operands` follow its control flow with the helpers here.
"""

from __future__ import annotations

import dis
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

NameChain = tuple[str, ...]
"""A dotted name that starts at a global or an imported module, such as `("os", "path")`."""

_GLOBAL_ACCESS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
_NO_WAY_ON = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_ALWAYS_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_SINGLETONS = (None, True, False, ...)
UNRESOLVED = object()
_MOST_KNOWN = 4000
_Found = TypeVar("_Found")


class Lookups(NamedTuple):
    """What a function and those inside it can look up."""

    globals: frozenset[str]
    attributes: frozenset[str]
    imports: frozenset[tuple[str, int]]
    """Each with its relative level."""
    compared: frozenset[NameChain]
    """What stands to the right of an `is`. An empty chain is anything but a dotted name."""
    constants: tuple[Any, ...]
    makes_set: bool
    asks_hash: bool
    """Whether it asks for a hash or an address, which differ between processes."""


class Uses(NamedTuple):
    """The dotted names in one function that it calls, and those that it only hands on."""

    called: frozenset[NameChain]
    passed: frozenset[NameChain]


def for_each_code(analyse: Callable[[types.CodeType], _Found]) -> Callable[..., _Found]:
    """Remember an analysis by the code's id, since hashing code takes longer than a step."""
    known: dict[int, tuple[types.CodeType, _Found]] = {}

    @functools.wraps(analyse)
    def remembered(code: types.CodeType) -> _Found:
        if id(code) not in known:
            if len(known) > _MOST_KNOWN:
                known.clear()
            known[id(code)] = code, analyse(code)
        return known[id(code)][1]

    return remembered


@for_each_code
def _instructions(code: types.CodeType) -> list[dis.Instruction]:
    return [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]


@for_each_code
def names_in(code: types.CodeType) -> Lookups:
    """Read the names from the bytecode."""
    global_names, attributes, imports, compared = set(), set(), set(), set()
    instructions, makes_set = _instructions(code), False
    for index, instruction in enumerate(instructions):
        operation, argument = instruction.opname, instruction.argval
        if operation in _GLOBAL_ACCESS:
            global_names.add(argument)
        elif operation == "IMPORT_NAME":
            level, members = (earlier.argval for earlier in instructions[index - 2 : index])
            imports.add((argument, level))
            attributes.update(argument.split("."))
            # In `from package import name`, the name may be a module that is not loaded yet.
            imports.update((f"{argument}.{member}".lstrip("."), level) for member in members or ())
        elif instruction.opcode in dis.hasname:
            attributes.add(argument)
        elif operation == "IS_OP" and not _follows_singleton(instructions, index):
            compared.add(() if instruction.is_jump_target else _chain(instructions, index - 1))
        elif operation == "BUILD_SET" or type(argument) is frozenset:
            makes_set |= instructions[index + 1].opname != "CONTAINS_OP"
        elif operation == "BINARY_OP" and instruction.argrepr in ("&", "|", "-", "^"):
            makes_set |= not {"keys", "items"}.isdisjoint(code.co_names)
    makes_set |= not global_names.isdisjoint(("set", "frozenset"))
    asks_hash = not global_names.isdisjoint(("id", "hash")) and code.co_name != "__hash__"
    if code.co_qualname.startswith("__create_fn__"):
        compared.clear()  # A dataclass's own methods compare only classes and markers.
    elif "id" in global_names or not {"is_", "is_not"}.isdisjoint(global_names | attributes):
        compared.add(())
    elif "__setattr__" in attributes and not code.co_name.endswith(("init__", "setattr__")):
        compared.add(())  # It may change a frozen object, and then an equal copy is another.
    constants = code.co_consts
    for constant in code.co_consts:
        if isinstance(constant, str) and constant.isidentifier():
            attributes.add(constant)  # It may be meant for getattr.
        elif isinstance(constant, types.CodeType):
            inner = names_in(constant)
            global_names |= inner.globals
            attributes |= inner.attributes
            imports |= inner.imports
            compared |= inner.compared
            constants += inner.constants
            makes_set |= inner.makes_set
            asks_hash |= inner.asks_hash
    return Lookups(
        frozenset(global_names),
        frozenset(attributes),
        frozenset(imports),
        frozenset(compared),
        constants,
        makes_set,
        asks_hash,
    )


def uses_in(code: types.CodeType) -> Uses:
    """Tell `time.time()` from `partial(time.time)`: only the first call can be seen to happen."""
    instructions = _instructions(code)
    imported = {i.argval.partition(".")[0] for i in instructions if i.opname == "IMPORT_NAME"}
    # A call begins in the source where the name that it calls does.
    calls = {_start(i) for i in instructions if i.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX")}
    called, passed = set[NameChain](), set[NameChain]()
    for index, instruction in enumerate(instructions[:-1]):
        if not _is_attribute(instructions[index + 1]):
            is_called = None not in _start(instruction) and _start(instruction) in calls
            (called if is_called else passed).add(_chain(instructions, index, imported))
    return Uses(frozenset(called - {()}), frozenset(passed - {()}))


def stores_anything(code: types.CodeType) -> bool:
    """Return whether a function assigns to anything but its own variables."""
    stores = ("STORE_GLOBAL", "STORE_ATTR", "STORE_SUBSCR")
    return any(instruction.opname in stores for instruction in _instructions(code))


def has_assert(code: types.CodeType) -> bool:
    """Return whether code has an `assert`, and so was compiled with all of them."""
    return any(
        instruction.opname == "LOAD_ASSERTION_ERROR"
        or (instruction.opname == "LOAD_COMMON_CONSTANT" and instruction.arg == 0)
        for instruction in _instructions(code)
    )


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    """Yield some code, and that of all the functions and classes inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def handlers_in(code: types.CodeType) -> list[Any]:
    """Return the entries of the table that says where an exception leads."""
    return list(dis.Bytecode(code).exception_entries)  # type: ignore[attr-defined]


def falls_through(instruction: dis.Instruction) -> bool:
    """Return whether the next instruction can run right after this one."""
    return instruction.opname not in _NO_WAY_ON and instruction.opname not in _ALWAYS_JUMPS


def resolve(chain: NameChain, names: Mapping[str, Any]) -> Any:
    """Return what a dotted name stands for now, or `UNRESOLVED`. It runs no code."""
    if not chain:
        return UNRESOLVED
    places = (names, vars(sys.modules["builtins"]), sys.modules)
    value = next((place[chain[0]] for place in places if chain[0] in place), UNRESOLVED)
    for name in chain[1:]:
        owner, value = value, inspect.getattr_static(value, name, UNRESOLVED)
        if isinstance(value, types.ClassMethodDescriptorType):
            value = getattr(owner, name)
    return value


def _follows_singleton(instructions: Sequence[dis.Instruction], index: int) -> bool:
    before = instructions[index - 1]
    is_constant = before.opname == "LOAD_CONST" and not instructions[index].is_jump_target
    return is_constant and any(before.argval is singleton for singleton in _SINGLETONS)


def _chain(instructions: Sequence[dis.Instruction], end: int, imported: Any = ()) -> NameChain:
    start = end
    while _is_attribute(instructions[start]):
        start -= 1
    root = instructions[start]
    is_module = root.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and root.argval in imported
    if root.opname not in ("LOAD_GLOBAL", "LOAD_NAME") and not is_module:
        return ()
    return tuple(instruction.argval for instruction in instructions[start : end + 1])


def _is_attribute(instruction: dis.Instruction) -> bool:
    return instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")


def _start(instruction: dis.Instruction) -> tuple[int | None, int | None]:
    place = instruction.positions or dis.Positions()
    return place.lineno, place.col_offset
