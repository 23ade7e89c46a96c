"""The form in which one object is described."""

from __future__ import annotations

from typing import Any, NamedTuple


class Shape(NamedTuple):
    """Two objects with equal tags and equivalent parts behave alike."""

    tag: Any
    parts: tuple[Any, ...]
    mutable: bool
    """Whether an equal object would not do as well: it can change, or equals only itself."""
    skipped: tuple[int, ...] = ()
    """The ids of what the object refers to that makes no difference to what it does."""
    is_nan: bool = False
    """Whether it is a number that a container holds only if it holds that very one."""


class Opaque(Exception):
    """An object holds state that cannot be seen from Python."""

    @classmethod
    def of(cls, kind: type) -> Opaque:
        """Return the error for an object of this class."""
        module = str(kind.__module__).lstrip("_")
        name = kind.__name__ if module == "builtins" else f"{module}.{kind.__name__}"
        return cls(f"an {name}" if name[0] in "aeioAEIO" else f"a {name}")


class HiddenCall(Opaque):
    """An object would ask the outside world from C, where the call cannot be seen."""

    def __init__(self, function: Any) -> None:
        self.function_name: str = function.__qualname__
        super().__init__(f"a call of {self.function_name}()")
