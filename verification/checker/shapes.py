"""The form in which one object is described."""

from __future__ import annotations

from typing import Any, NamedTuple


class Shape(NamedTuple):
    """Two objects with equal tags and equivalent parts behave alike."""

    tag: Any
    parts: tuple[Any, ...]
    mutable: bool
    """Whether an equal object would not do as well: it can change, or equals only itself."""


class Opaque(Exception):
    """An object holds state that cannot be seen from Python."""


class HiddenCall(Opaque):
    """An object would ask the outside world from C, where the call cannot be seen."""

    def __init__(self, function: Any) -> None:
        self.function_name: str = function.__qualname__
        super().__init__(f"a call of {self.function_name}()")
