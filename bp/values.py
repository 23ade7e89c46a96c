"""Immutable values for event data and entity attributes, and Python's own numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

PLAIN_TYPES = frozenset({type(None), bool, int, float, str, bytes})
_BY_NUMPY_KIND: dict[Any, type] = {"b": bool, "i": int, "u": int, "f": float, "U": str}


class Constant:
    """Base class that promises that no b-thread can observe a change in an instance.

    The model checker takes the promise on trust and does not look inside. Use it for large
    tables, and for objects with a private cache.
    """

    __slots__ = ()


class FrozenMap(Mapping[Any, Any]):
    """A hashable mapping that cannot be changed."""

    __slots__ = ("_items",)
    _items: dict[Any, Any]

    def __init__(self, items: Mapping[Any, Any]) -> None:
        object.__setattr__(self, "_items", {key: freeze(value) for key, value in items.items()})

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        pairs = [f"{stable_repr(key)}: {stable_repr(item)}" for key, item in self._items.items()]
        return "{" + ", ".join(pairs) + "}"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a frozen mapping cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenMap, (self._items,)


def plain(value: Any) -> Any:
    """Return a NumPy number, truth value or text as Python's own, and anything else as it is.

    NumPy's overflow, and their comparisons round, so that equal ones can hash differently.
    """
    kind = type(value)
    if kind in PLAIN_TYPES or not hasattr(kind, "dtype") or getattr(value, "shape", None) != ():
        return value
    convert = _BY_NUMPY_KIND.get(getattr(value.dtype, "kind", None))
    return convert(value) if convert else value


def real_number(value: Any) -> float | None:
    """Return any real number as an `int` or a `float`, and `None` for NaN and all else."""
    number = plain(value)
    if not isinstance(number, int | float):
        if not isinstance(number, Real | Decimal):
            return None
        number = float(number)
    return number if number == number else None


def stable_repr(value: Any) -> str:
    """Return `repr` with sets sorted, since a set of text has another order in each process.

    Requests and options are ordered by it. What a reader is shown comes from `bp.spelling`.
    """
    kind = type(value)
    if kind is tuple:
        items = ", ".join(map(stable_repr, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if (kind is set or kind is frozenset) and value:
        members = "{" + ", ".join(map(stable_repr, sorted(value, key=_numbers_first))) + "}"
        return members if kind is set else f"frozenset({members})"
    return repr(value)


def _numbers_first(member: Any) -> tuple[bool, Any]:
    is_number = type(member) in (int, float) and member == member
    return not is_number, member if is_number else stable_repr(member)


def freeze(value: Any) -> Any:
    """Return `value` with its lists, sets and mappings replaced by immutable equals."""
    kind = type(value)
    if kind in PLAIN_TYPES or kind is FrozenMap:
        return value
    if kind is tuple or isinstance(value, list):
        return tuple([freeze(item) for item in value])
    if isinstance(value, Mapping):
        return FrozenMap(value)
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make([freeze(item) for item in value])
    try:
        hash(value)
    except TypeError:
        raise TypeError(
            f"a {kind.__name__} can change, so it cannot be event data or an entity's attribute; "
            "use numbers, text, lists, mappings or a frozen dataclass"
        ) from None
    return value
