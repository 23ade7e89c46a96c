"""The cache behind the search's inner loops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class LazyTable(dict[Any, Any]):
    """A dictionary that fills itself, so that a whole state can be mapped at C speed."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        value = self[key] = self._compute(key)
        return value
