"""Calls from C to C, which nothing reports. They are found by name, before they can happen."""

from __future__ import annotations

import types
import typing
from collections.abc import Container, Iterator, Mapping
from typing import Any

from verification.checker.bytecode import resolve, uses_in
from verification.checker.libraries import Native, Trust, effect_of

_INPUT = {"stdin", "__stdin__"}
_DATE_PARSERS = {"datetime64", "Timestamp", "to_datetime"}


def hidden_calls(
    code: types.CodeType, names: Mapping[str, Any], trust: Trust
) -> Iterator[tuple[str, Native]]:
    """Yield what a function might do unseen that is not known to be pure, and how bad that is."""
    called, passed = uses_in(code)
    for chain in sorted(called | passed):
        value = resolve(chain, names)
        if isinstance(value, types.BuiltinFunctionType):
            is_unseen = chain in passed and trust is Trust.OWN
        else:
            is_unseen = chain in called or not isinstance(value, type)
        if is_unseen and (effect := effect_of(value)) is not Native.PURE:
            unknown = ", of which the checker knows nothing" * (effect is Native.UNKNOWN)
            yield f"can call {value.__qualname__}(){unknown}", effect
    # A loop over a file, or `next`, reads it without any call.
    if not _INPUT.isdisjoint(code.co_names):
        only_by_method = all(_INPUT.isdisjoint(chain) for chain in passed)
        if not (only_by_method and any(not _INPUT.isdisjoint(chain) for chain in called)):
            yield "can read standard input", Native.UNKNOWN if trust else Native.OUTSIDE
    if not _DATE_PARSERS.isdisjoint(code.co_names) and {"now", "today"} & set(code.co_consts):
        yield "can read the clock", Native.OUTSIDE


def default_factories(model: Any, given: Container[str] = ()) -> Iterator[Any]:
    """Yield what pydantic may call from Rust to make a model, and the models inside it."""
    pending, seen = [model], set()
    while pending:
        kind = pending.pop()
        pending += typing.get_args(kind)
        if isinstance(kind, type) and hasattr(kind, "model_fields") and kind not in seen:
            seen.add(kind)
            for name, field in kind.model_fields.items():
                pending.append(field.annotation)
                if field.default_factory and not (kind is model and name in given):
                    yield field.default_factory
