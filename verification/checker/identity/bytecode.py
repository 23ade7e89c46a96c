"""Static analysis of a function's bytecode.

It answers two questions. Which globals and attributes can the code name, and how does it use them?
And, by live-variable analysis, which locals can a generator still read after each `yield`? The
others are dead, and do not tell states apart.
"""

from __future__ import annotations

import dis
import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from bp import Entity, Event
from bp.values import PLAIN_TYPES

Chain = tuple[str, ...]
"""A dotted name that starts at a global or an imported module, such as `("os", "path")`."""

_GLOBAL_ACCESS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
_SINGLETONS = (None, True, False, ...)
UNRESOLVED = object()
_MOST_KNOWN = 4000
_Found = TypeVar("_Found")


class Names(NamedTuple):
    """What a function and those inside it can look up."""

    globals: frozenset[str]
    attributes: frozenset[str]
    imports: frozenset[tuple[str, int]]
    """Each with its relative level."""
    compared: frozenset[Chain]
    """What stands to the right of an `is`. An empty chain is anything but a dotted name."""
    constants: tuple[Any, ...]
    makes_set: bool
    asks_hash: bool
    """Whether it asks for a hash or an address, which differ between processes."""


class Uses(NamedTuple):
    """The dotted names in one function that it calls, and those that it only hands on."""

    called: frozenset[Chain]
    passed: frozenset[Chain]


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
def names_in(code: types.CodeType) -> Names:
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
    sets: Any = map(frozenset, (global_names, attributes, imports, compared))
    return Names._make([*sets, constants, makes_set, asks_hash])


def uses_in(code: types.CodeType) -> Uses:
    """Tell `time.time()` from `partial(time.time)`: only the first call can be seen to happen."""
    instructions = _instructions(code)
    imported = {i.argval.partition(".")[0] for i in instructions if i.opname == "IMPORT_NAME"}
    # A call begins in the source where the name that it calls does.
    calls = {_start(i) for i in instructions if i.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX")}
    called, passed = set[Chain](), set[Chain]()
    for index, instruction in enumerate(instructions[:-1]):
        if not _is_attribute(instructions[index + 1]):
            is_called = None not in _start(instruction) and _start(instruction) in calls
            (called if is_called else passed).add(_chain(instructions, index, imported))
    return Uses(frozenset(called - {()}), frozenset(passed - {()}))


def stores_anything(code: types.CodeType) -> bool:
    """Return whether a function assigns to anything but its own variables."""
    stores = ("STORE_GLOBAL", "STORE_ATTR", "STORE_SUBSCR")
    return any(instruction.opname in stores for instruction in _instructions(code))


def resolve(chain: Chain, names: Mapping[str, Any]) -> Any:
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


def _chain(instructions: Sequence[dis.Instruction], end: int, imported: Any = ()) -> Chain:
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


_TRACEBACKS = {"__traceback__", "tb_frame", "tb_lasti", "tb_lineno", "tb_next", "walk_tb"}
READING_FRAMES = frozenset({"f_locals", "getargvalues", "getgeneratorlocals", *_TRACEBACKS})
"""The names that lead to what no fingerprint has: dead locals, and where an error was raised."""
_ANY_LOCAL = READING_FRAMES | {"locals", "vars", "dir", "eval", "exec", "breakpoint"}
_NO_WAY_ON = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_ALWAYS_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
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
    guards = [h for h in _handlers(code) if operations[h.target] != "CALL_INTRINSIC_1"]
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


def _handlers(code: types.CodeType) -> list[Any]:
    return list(dis.Bytecode(code).exception_entries)  # type: ignore[attr-defined]


def _live_before(code: types.CodeType, instructions: list[dis.Instruction]) -> dict[int, _Uses]:
    handlers = _handlers(code)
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
