"""Where a set lies inside a value: a path of steps, such as "the value of a key, then a member".

The empty path says that the value is the set itself. A function that gives no path for a step says
that the step cannot lead to the set.
"""

from __future__ import annotations

import ast
import gc
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from bp.values import PLAIN_TYPES
from verification.checker.identity.sets import varies_by_process


class Step(NamedTuple):
    """One level of a value. `which` is a tuple's place or a mapping's key, if that is known."""

    kind: str
    which: Any = None


Path = tuple[Step, ...]

MEMBER, KEY, VALUE = Step("member"), Step("key"), Step("value")
RESULT = Step("result")
"""What a function returns."""
RECORD = Step("record")
"""Some attribute. It ends a path, since attributes are followed by their names."""
_SETS = (set, frozenset)
_HOLDERS = (dict, list, tuple, deque, *_SETS)
LONGEST = 6
FEW = 32
"""Up to this many keys or places of one value are told apart."""


def place(index: int | None) -> Step:
    """Return the step to one place of a tuple."""
    return Step(MEMBER.kind, index)


def value_at(key: ast.AST | str | None) -> Step:
    """Return the step to a mapping's value, given its key or the expression for that."""
    name = key.value if isinstance(key, ast.Constant) else key
    return Step(VALUE.kind, name) if isinstance(name, str) else VALUE


def looped(path: Path) -> list[Path]:
    """Return where the set lies in what a loop over the value gives.

    >>> looped((MEMBER,)), looped((VALUE,))
    ([()], [])
    """
    return [path[1:]] if path and path[0].kind in (MEMBER.kind, KEY.kind) else []


def indexed(path: Path, key: ast.AST | None) -> list[Path]:
    """Return where the set lies in `value[key]`."""
    if not path or path[0].kind not in (MEMBER.kind, VALUE.kind):
        return []
    is_other = isinstance(key, ast.Constant) and path[0].which not in (None, key.value)
    return [] if is_other else [path[1:]]


def unplaced(path: Path) -> Path:
    """Return the path in a sequence whose members have moved."""
    return (MEMBER, *path[1:]) if path and path[0].kind == MEMBER.kind else path


def blurred(path: Path) -> Path:
    """Return the path that stands for this one and all that differ only in keys and places."""
    return tuple(Step(step.kind) for step in path)


def paths_in(value: Any) -> Iterator[Path]:
    """Yield the paths through the standard containers to each set whose order varies.

    >>> list(paths_in([{"a", "b"}, {1, 2}])) == [(MEMBER,)]
    True
    """
    level: dict[Path, list[Any]] = {(): [value]} if _holds_varying(value) else {}
    for _ in range(LONGEST):
        deeper: dict[Path, dict[int, Any]] = defaultdict(dict)
        for path, values in level.items():
            if any(issubclass(type(v), _SETS) and varies_by_process(v) for v in values):
                yield path
            for step, part in (found for whole in values for found in _parts(whole)):
                if type(part) not in PLAIN_TYPES:
                    deeper[(*path, step)][id(part)] = part
        level = {path: list(parts.values()) for path, parts in deeper.items()}


def _holds_varying(value: Any) -> bool:
    """Return whether there is any such set. For a large table, this is quicker than the paths."""
    level = [value]
    for _ in range(LONGEST):
        if any(varies_by_process(part) for part in level if issubclass(type(part), _SETS)):
            return True
        kinds = {kind for kind in set(map(type, level)) if issubclass(kind, _HOLDERS)}
        holders = {id(part): part for part in level if type(part) in kinds}
        level = [
            part for part in gc.get_referents(*holders.values()) if type(part) not in PLAIN_TYPES
        ]
    return False


def _parts(value: Any) -> Iterator[tuple[Step, Any]]:
    kind = type(value)
    if issubclass(kind, dict):
        for key, part in dict.items(value):
            yield KEY, key
            yield value_at(key) if len(value) <= FEW else VALUE, part
    elif issubclass(kind, tuple) and len(value) <= FEW:
        yield from [(place(index), part) for index, part in enumerate(tuple.__iter__(value))]
    elif kind in (list, tuple, deque, set, frozenset):
        yield from [(MEMBER, part) for part in value]
