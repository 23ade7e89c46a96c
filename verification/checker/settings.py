"""The settings that known libraries keep for the whole process, out of the program's reach."""

from __future__ import annotations

import decimal
import gc
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple


class Setting(NamedTuple):
    """Watched like an object, once the library's code has run."""

    label: str
    read: Callable[[], Any]


def decimal_settings(context: decimal.Context) -> tuple[Any, ...]:
    """Return all of a context but its flags, which every inexact result sets."""
    limits = (context.prec, context.Emin, context.Emax, context.clamp)
    return (*limits, context.rounding, context.capitals, *context.traps.values())


def _numpy_settings() -> tuple[Any, ...]:
    numpy = sys.modules["numpy"]
    return numpy.get_printoptions(), numpy.geterr(), numpy.geterrcall(), numpy.getbufsize()


_DECIMAL = Setting("the decimal context", lambda: decimal_settings(decimal.getcontext()))
_WARNINGS = Setting("the warning filters", lambda: tuple(warnings.filters))
DECIMAL_FLAGS = Setting("the decimal flags", lambda: tuple(decimal.getcontext().flags.values()))
SETTINGS = {
    "decimal": _DECIMAL,
    "_decimal": _DECIMAL,
    "warnings": _WARNINGS,
    "_py_warnings": _WARNINGS,
    "numpy": Setting("NumPy's settings", _numpy_settings),
}
DRAWING_PACKAGES = ("networkx", "random", "scipy")


def global_generators() -> list[Any]:
    """Return the random generators from which a library draws when it is given no seed."""
    places = (("random", "_inst"), ("numpy.random.mtrand", "_rand"))
    found = [getattr(sys.modules.get(module), name, None) for module, name in places]
    return [generator for generator in found if generator is not None]


def unseeded_twisters() -> list[Any]:
    """Return NumPy's Mersenne Twisters that are being made at this moment.

    `RandomState(7)` first seeds one from the system, and then seeds it again and forgets that.
    """
    twister = getattr(sys.modules.get("numpy.random"), "MT19937", None)
    young: list[Any] = [value for value in gc.get_objects(0) if type(value) is twister]
    return [value for value in young if not value.state["state"]["key"].any()]
