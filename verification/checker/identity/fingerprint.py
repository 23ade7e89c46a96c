"""A fingerprint: the full state of a b-thread, or of any value, in a form that can be compared.

It is no hash. A walk through all that the value reaches writes down the `Shape` of each object,
and which of the mutable ones are one and the same. Two fingerprints are equal only if no code
that the program has could tell the values apart.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Container, Iterable
from itertools import repeat
from operator import is_
from types import CellType, CodeType, GeneratorType
from typing import Any, NamedTuple

from bp import Entity, Event
from bp.context import CURRENT
from bp.statements import Sync
from bp.values import PLAIN_TYPES
from verification.checker.identity.anatomy import dissect, float_bits
from verification.checker.identity.bytecode import Lookups, stores_anything
from verification.checker.identity.kinds import (
    EXACT,
    Opaque,
    Shape,
    attributes_of,
    flat_kind,
    has_attributes,
    hash_can_change,
    hashes_by_address,
    is_fixed,
    is_flat_bid,
    is_named,
    spell,
)
from verification.checker.identity.libraries import is_local
from verification.checker.identity.set_uses import blindly_used, can_tie
from verification.checker.identity.traits import CodeTraits

_TUPLES = frozenset({tuple, Event, Sync})
_OURS = frozenset({Event, Entity, Sync})
_NEVER_FIXED = frozenset({list, dict, set, frozenset, GeneratorType, CellType})
"""These have no attributes either."""
_CONTAINERS = frozenset({list, dict, tuple, set, frozenset})
_SETS_OR_CELLS = frozenset({set, frozenset, CellType})
_CHANGING_A_DICT = frozenset({"update", "setdefault", "pop", "popitem", "clear", "__setitem__"})
_LONG_TUPLE = 32
_REPEATS_LISTED = 500


class Aliases(enum.IntEnum):
    """Of which objects a fingerprint says whether they are one and the same, or only equal."""

    MUTABLE = 0
    COMPOUND = 1
    """Also immutable ones, except for numbers, text, events, entities and bids."""
    ALL = 2


class Fingerprint(NamedTuple):
    """`key` lists the whole state; it is compared in full, never by its hash alone."""

    key: tuple[Any, ...]
    private: dict[int, Any]
    """The mutable objects in it that are not shared, by id."""
    frozen: list[Any]
    """The other objects that had to be taken apart."""


class Surroundings:
    """The objects outside any b-thread's state, by id. Holding them keeps their ids theirs."""

    def __init__(self) -> None:
        self.shared: dict[int, Any] = {id(CURRENT): CURRENT}
        """Watched for changes, so their identity is enough."""
        self.constants: dict[int, Any] = {}
        """Immutable. An equal copy is as good, unless the program asks with `is`."""
        self.remembered: dict[int, list[Any]] = {}
        """For a b-thread's own object, the caches' entries that have it in their keys."""
        self.traits = CodeTraits()
        self.has_remembered = False
        """Whether any fingerprint has had such an entry in it."""
        self._codes_read = 0
        self._writes_attributes = False

    def may_thaw(self, value: Any) -> bool:
        """Whether the program might change this frozen object, by going round its class."""
        codes = self.traits.codes
        if self._codes_read < len(codes):
            self._writes_attributes |= any(map(_goes_round_classes, codes[self._codes_read :]))
            self._codes_read = len(codes)
        return self._writes_attributes and has_attributes(value) and not isinstance(value, Event)


def _give_up(opaque: Opaque) -> None:
    raise opaque


def fingerprint(
    root: Any,
    around: Surroundings,
    marked: Container[int] = (),
    aliases: int = Aliases.MUTABLE,
    on_opaque: Callable[[Opaque], None] = _give_up,
) -> Fingerprint:
    """Flatten all that `root` reaches, or raise `Opaque`.

    A private mutable object is listed once and referred to by number after that, which records
    aliasing. One whose id is in `marked` differs from an equal one that is not.

    >>> def key(value):
    ...     return fingerprint(value, Surroundings()).key
    >>> row = []
    >>> key([[], []]) == key([[], []]), key([row, row]) == key([[], []]), key([1]) == key([True])
    (True, False, False)
    """
    key: list[Any] = []
    private: dict[int, Any] = {}
    frozen: dict[int, Any] = {}
    numbers: dict[int, tuple[int, Any]] = {}
    blind: set[int] = set()
    unordered: dict[int, Any] = {}
    shared, stack, repeats = around.shared, [root], 0
    may_lose_keys, numbers_all = False, aliases == Aliases.ALL
    scattered: list[Any] = []
    holders: list[Any] = []
    while stack or scattered:
        if not stack:
            # Last, so that members which the state also holds elsewhere have their numbers.
            stack += sorted(scattered.pop(), key=lambda m: (numbers.get(id(m), (-1,))[0], spell(m)))
        value = stack.pop()
        kind: Any = type(value)
        if aliases and _has_identity(value, aliases):
            if id(value) in around.constants:
                key.append(("same", id(value)))
                continue
            if id(value) not in numbers:
                numbers[id(value)] = len(numbers), value
            elif id(value) not in private and id(value) not in unordered:
                key.append(("again", numbers[id(value)][0]))
                continue
        if kind in EXACT:
            key.append(value)
        elif kind is Sync and not aliases and is_flat_bid(value):
            key.append((kind, value))
        elif kind is bool or kind is float:
            key.append((kind, repr(value)))  # By repr, since 1 == 1.0 == True and 0.0 == -0.0.
            if value != value:  # A list holds a NaN only if it holds that very one.
                key.append(float_bits(value))
                key.append(numbers.setdefault(id(value), (len(numbers), value))[0])
        elif kind in _TUPLES and len(value) < _LONG_TUPLE:
            if not numbers_all and (flat := flat_kind(value)) and (flat is object or not aliases):
                key.append((kind, flat, value))
            else:
                key.append((kind, len(value)))
                stack += value
        elif kind is Entity:
            key.append((kind, tuple(vars(value))))
            stack += vars(value).values()
        elif id(value) in shared:
            key.append(("same", id(value)))
        elif kind not in _NEVER_FIXED and (is_fixed(value) or is_named(value)):
            shared[id(value)] = value
            key.append(("same", id(value)))
        elif id(value) in unordered:
            # Whatever else holds it may look at its order.
            tag, parts = dissect(value)[:2]
            key.append(("again", numbers[id(value)][0], tag, len(parts)))
            stack += parts
        elif id(value) in private:
            key.append(("again", numbers[id(value)][0]))
        else:
            flat = flat_kind(value) if id(value) in blind and not aliases else None
            try:
                shape = Shape(kind, (), kind is set) if flat else dissect(value)
            except Opaque as opaque:
                on_opaque(opaque)
                shape = Shape(str(opaque), (), True)
            tag, parts, mutable, _, is_nan = shape
            is_bare = kind in _NEVER_FIXED
            if not is_bare:
                may_lose_keys = may_lose_keys or hash_can_change(kind)
                if not mutable and id(value) not in around.constants:
                    mutable = around.may_thaw(value)
            if is_nan:
                key.append(numbers.setdefault(id(value), (len(numbers), value))[0])
            if kind is GeneratorType:
                has_sets = not _SETS_OR_CELLS.isdisjoint(map(type, parts))
                for name, members in blindly_used(value).items() if has_sets else ():
                    # The name stands for it wherever the generator's own code is using it.
                    is_cell = name in value.gi_code.co_cellvars
                    if not is_cell and not any(map(is_, parts, repeat(members))):
                        continue  # The local is dead, and says nothing of the set's other holders.
                    blind.add(id(members))
                    parts = tuple([(set, name) if part is members else part for part in parts])
                    parts += () if is_cell else (members,)
            elif kind is set or kind is frozenset:
                if not flat_kind(parts) and _lies_by_address(parts, shared):
                    scattered.append(parts)
                    tag, parts = (kind, len(parts)), ()
                elif id(value) in blind:
                    unordered[id(value)] = value
                    numbers.setdefault(id(value), (len(numbers), value))
                    tag = (kind, flat, frozenset(value)) if flat else kind
                    parts = tuple(sorted(parts, key=spell))
            elif mutable and not is_bare and around.traits.codes and has_attributes(value):
                blind.update(map(id, _blind_attributes(value, around.traits)))
            if mutable:
                numbers.setdefault(id(value), (len(numbers), value))
                private[id(value)] = value
                if kind.__dictoffset__:
                    holders.append(value)
                if id(value) in around.remembered:
                    around.has_remembered = True
                    parts = (*parts, *around.remembered[id(value)])
            elif id(value) not in frozen:
                frozen[id(value)] = value
            elif (repeats := repeats + 1) > _REPEATS_LISTED:
                # Frozen values that refer to each other would be listed without end.
                found = fingerprint(root, around, marked, Aliases.COMPOUND, on_opaque)
                return found._replace(key=("with aliases", *found.key))
            key.append((tag, len(parts), id(value) in marked))
            if kind in _CONTAINERS and not aliases and (flat := flat_kind(parts)):
                key.append((flat, parts))
            else:
                stack += parts
    if holders:
        key += _lent_attributes(holders, numbers, shared)
    has_several = len(private) + len(frozen) > 1
    if may_lose_keys and has_several and _lost_keys([*private.values(), *frozen.values()]):
        on_opaque(Opaque("a dictionary or set with a key that has changed"))
    return Fingerprint(tuple(key), private, list(frozen.values()))


def visible_part(root: Any, around: Surroundings) -> tuple[tuple[Any, ...], list[Opaque]]:
    """Return a key in which each opaque object shows only its class, and what those objects are."""
    found: list[Opaque] = []
    return fingerprint(root, around, on_opaque=found.append).key, found


def _lost_keys(values: list[Any]) -> bool:
    """Whether a dictionary or set files a key under a hash that the key no longer has."""
    for kind in (dict, set, frozenset):
        for table in values:
            try:
                keys = kind.__iter__(table) if issubclass(type(table), kind) else ()
                if not all(kind.__contains__(table, key) for key in keys):
                    return True
            except Exception:  # The program's own `__hash__` fails for what the key is now.
                return True
    return False


def _lent_attributes(
    holders: list[Any], numbers: dict[int, tuple[int, Any]], shared: Container[int]
) -> list[Any]:
    """Return which objects have a `__dict__` that is also held elsewhere, and where."""
    lent: list[Any] = []
    for place, holder in enumerate(holders):
        attributes = attributes_of(holder)
        if id(attributes) in shared:
            lent.append(("shared attributes", place, id(attributes)))
        elif id(attributes) in numbers:
            lent.append(("lent attributes", place, numbers[id(attributes)][0]))
        else:
            numbers[id(attributes)] = len(numbers), attributes
    return lent


def _goes_round_classes(function: tuple[CodeType, Lookups]) -> bool:
    """Whether code may write to a finished object's `__dict__`, or initialise it again."""
    code, names = function
    if code.co_name.endswith(("init__", "new__", "setstate__")):
        return False
    used = names.globals | names.attributes
    if "__init__" in code.co_names:
        return True
    may_write = stores_anything(code) or not _CHANGING_A_DICT.isdisjoint(used)
    return may_write and not used.isdisjoint(("vars", "__dict__"))


def _has_identity(value: Any, aliases: int) -> bool:
    kind = type(value)
    if value is None or kind is bool or (kind is int and -5 <= value <= 256):
        return False
    if kind in PLAIN_TYPES or kind in _OURS:
        return aliases == Aliases.ALL
    return not is_fixed(value) and not is_named(value)


def _blind_attributes(holder: Any, traits: CodeTraits) -> list[Any]:
    found = getattr(holder, "__dict__", {}).items() if is_local(type(holder).__module__) else ()
    sets = [(name, value) for name, value in found if type(value) in (set, frozenset)]
    return [value for name, value in sets if traits.hides_order(name) and not can_tie(value)]


def _lies_by_address(members: Iterable[Any], shared: Container[int]) -> bool:
    """Whether a set's order follows from where its members happen to be, which no replay keeps."""
    for member in members:
        if type(member) in PLAIN_TYPES or id(member) in shared or is_named(member):
            continue
        if isinstance(member, tuple | frozenset):
            if _lies_by_address(member, shared):
                return True
        elif hashes_by_address(type(member)) and not is_fixed(member):
            return True
    return False
