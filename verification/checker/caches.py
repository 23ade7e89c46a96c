"""Looking into `functools` caches, which hand one and the same result to every caller."""

from __future__ import annotations

import functools
import gc
from collections.abc import Iterable
from typing import Any

from bp.values import PLAIN_TYPES
from verification.checker.anatomy import Opaque
from verification.checker.fingerprint import fingerprint

CACHE_WRAPPER: Any = type(functools.cache(int))


def has_mutable_result(cache: Any, shared: dict[int, Any]) -> bool:
    """Whether a cache holds a result that can change, and is not among the watched `shared`."""
    results = tuple([result for result in _results(cache) if type(result) not in PLAIN_TYPES])
    try:
        return bool(fingerprint(results, shared).private)
    except Opaque:
        return True


def _results(cache: Any) -> Iterable[Any]:
    parts = gc.get_referents(cache)
    # The last dictionary but for the wrapper's own attributes is its table.
    table = max(
        index for index, part in enumerate(parts) if type(part) is dict and part is not vars(cache)
    )
    if cache.cache_info().maxsize is None:
        return list(parts[table].values())
    # A bounded cache lists its own type first, and then each entry's key, result and type.
    return parts[2:table:3]
