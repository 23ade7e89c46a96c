"""Which differences between equal values the program's own code is able to notice."""

from __future__ import annotations

import types
from collections.abc import Mapping
from typing import Any

from bp.recipe import Origin
from bp.values import PLAIN_TYPES
from verification.checker.identity.anatomy import dissect
from verification.checker.identity.bytecode import UNRESOLVED, Lookups, resolve
from verification.checker.identity.kinds import Opaque, is_fixed, is_named
from verification.checker.identity.libraries import is_of_bppy
from verification.checker.identity.pauses import READING_FRAMES
from verification.checker.identity.set_uses import set_uses

_WEAK = {"weakref", "WeakSet", "WeakKeyDictionary", "WeakValueDictionary"}
_MAKING_SETS = {"union", "symmetric_difference", "__hash__"}
_NEW_KINDS = {"object", "type", "__name__"}  # The body of a class reads `__name__`.
_ALL_FIELDS = {"astuple", "asdict", "getattr", "vars", "__dict__", "attrgetter", "repr", "str"}


class CodeTraits:
    """What the program's functions may do, collected from each one that `Reach` follows."""

    def __init__(self) -> None:
        self.asks_identity = False
        """Whether it may tell equal values apart, as `is` and `id` do."""
        self.may_ask_which_event = False
        """Whether it may use `is` or `id` on one of BPpy's events."""
        self.sees_lifetimes = False
        """Whether it can tell when an object goes, which looking at a b-thread delays."""
        self.reads_frames = False
        """Whether it can read locals that their own function never will."""
        self.has_seen_set = False
        """Whether it was handed a set, by a library, a class or a default argument."""
        self.makes_addresses = False
        """Whether it asks for addresses, or may make objects that are hashed by theirs."""
        self.codes: list[tuple[types.CodeType, Lookups]] = []
        self.functions: list[Origin] = []
        """Where each of the functions begins."""
        self._handles_sets = False
        self._sees_order = False
        self._hidden: dict[str, bool] = {}

    @property
    def may_see_a_set(self) -> bool:
        """Whether the order of a set, a hash or an address may show, for all the source tells."""
        return bool(self.has_seen_set or self._sees_order)

    @property
    def may_have_a_set(self) -> bool:
        """Whether a set, a hash or an address can come into the program's hands in any way."""
        return self._handles_sets or self.may_see_a_set

    @property
    def sees_merged_order(self) -> bool:
        """Whether code that was found late sees the order of a set, which states had ignored."""
        return any(hidden and not self._hides(name) for name, hidden in self._hidden.items())

    def note(self, code: types.CodeType, names: Lookups, globals: Mapping[str, Any]) -> None:
        """Take in one function, with those inside it."""
        if not code.co_qualname.startswith("__create_fn__"):
            self.codes.append((code, names))
            module = str(globals.get("__name__"))
            self.functions.append(Origin(module, code.co_filename, code.co_firstlineno))
        self.asks_identity |= any(
            _has_equal_copies(resolve(name, globals)) for name in names.compared
        )
        for value in (resolve(name, globals) for name in names.compared):
            self.may_ask_which_event |= value is UNRESOLVED or is_of_bppy(value, "BEvent")
            # An event may hold it.
            self.may_ask_which_event |= type(value) in (list, dict, set, tuple)
        self.sees_lifetimes |= not _WEAK.isdisjoint(names.globals | names.attributes)
        self.reads_frames |= not READING_FRAMES.isdisjoint(names.globals | names.attributes)
        self._sees_order |= names.asks_hash
        self.makes_addresses |= names.asks_hash or not _NEW_KINDS.isdisjoint(names.globals)
        sets = {name for name in names.globals if is_unordered(globals.get(name))}
        self._handles_sets |= names.makes_set or not _MAKING_SETS.isdisjoint(names.attributes)
        if sets or names.makes_set:
            uses = set_uses(code)
            self._handles_sets = True
            self._sees_order |= not uses or uses.makes_seen_set or bool(sets & uses.seeing)

    def hides_order(self, attribute: str) -> bool:
        """Return whether no code looks at the order of a set that is in this attribute."""
        if attribute not in self._hidden:
            self._hidden[attribute] = self._hides(attribute)
        return self._hidden[attribute]

    def _hides(self, attribute: str) -> bool:
        for code, names in self.codes:
            if not _ALL_FIELDS.isdisjoint(names.globals | names.attributes):
                return False
            if attribute in names.attributes:
                uses = set_uses(code)
                if not uses or f".{attribute}" in uses.seeing or attribute in names.constants:
                    return False
        return True


def is_unordered(value: Any) -> bool:
    """Return whether a value is a set. Even one with a fixed order can give one without."""
    return issubclass(type(value), set | frozenset)


def _has_equal_copies(value: Any) -> bool:
    """Whether `is` could tell a value from another that has the same fingerprint."""
    if value is UNRESOLVED or type(value) in PLAIN_TYPES:
        return value is not None and type(value) is not bool
    try:
        return not (is_fixed(value) or is_named(value) or dissect(value).mutable)
    except Opaque:
        return False
