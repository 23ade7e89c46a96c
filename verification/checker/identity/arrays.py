"""The shapes of NumPy's objects, apart from `anatomy` so that most checks never load NumPy.

A view is its owner, and its position in the owner's memory.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from verification.checker.identity.kinds import RANDOM, Opaque, Shape


def numpy_shape(value: Any) -> Shape:
    """Return the shape of the part of an object that NumPy keeps in C."""
    if isinstance(value, np.ndarray | np.void):
        return _memory(value)
    if isinstance(value, np.generic):
        is_nan = value.dtype.kind in "fcmM" and bool(value != value)
        return Shape((type(value), value.dtype.str, value.tobytes()), (), False, is_nan=is_nan)
    if isinstance(value, np.dtype):
        return Shape(("dtype", repr(value)), _metadata(value), False)
    if isinstance(value, np.random.Generator):
        return Shape("generator", (value.bit_generator,), True)
    if isinstance(value, np.random.RandomState):
        spare = _plain(value.get_state(legacy=False))
        return Shape((RANDOM, spare), (value._bit_generator,), True)
    if isinstance(value, np.random.BitGenerator):
        return Shape((RANDOM, _plain(value.state)), (value.seed_seq,), True)
    if isinstance(value, np.random.SeedSequence):
        return Shape((RANDOM, _plain(value.state)), (), True)
    raise Opaque.of(type(value))


def _memory(value: Any) -> Shape:
    # Through the base class, since a masked array's own methods leave out what is masked.
    is_array = isinstance(value, np.ndarray)
    plain = np.ndarray.view(value, np.ndarray) if is_array else np.asarray(value)
    owner: Any = np.ndarray.base.__get__(value) if is_array else value.base
    owner = owner.base if type(owner).__name__ == "DummyArray" else owner  # From `as_strided`.
    owner = owner.obj if isinstance(owner, memoryview) else owner
    if plain.dtype.hasobject and plain.dtype != object:
        raise Opaque(f"an array of {plain.dtype}")
    offset = 0
    if owner is not None:
        whole = owner if isinstance(owner, np.ndarray) else np.frombuffer(owner, np.uint8)
        offset = _address(plain) - _address(whole)
    items = tuple(plain.flat) if plain.dtype.hasobject else ()
    content = b"" if plain.dtype.hasobject else plain.tobytes()
    flags: Any = np.ndarray.flags.__get__(value) if is_array else plain.flags
    access = (flags.writeable, flags.aligned, flags.writebackifcopy)
    tag = (repr(plain.dtype), plain.shape, plain.strides, access, offset, content)
    return Shape((is_array, *tag), (owner, *items, *_metadata(plain.dtype)), True)


def _metadata(dtype: Any) -> tuple[Any, ...]:
    """Return what a data type and its fields were labelled with, which its text leaves out."""
    inner = [dtype[name] for name in dtype.names or ()]
    if dtype.subdtype:
        inner.append(dtype.base)
    nested = tuple(map(_metadata, inner))
    if dtype.metadata is None and not any(nested):
        return ()
    return dtype.metadata and tuple(dtype.metadata.items()), nested


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return tuple([(name, _plain(part)) for name, part in state.items()])
    return state.tobytes() if isinstance(state, np.ndarray) else repr(state)
