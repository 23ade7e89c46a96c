"""Whether another process would have built another program."""

from __future__ import annotations

from collections.abc import Iterable

from bp.lowlevel import Origin
from verification.checker.chance.building import Building
from verification.checker.chance.built_draws import built_draws
from verification.checker.chance.built_orders import built_orders


def built_by_chance(origins: Iterable[Origin], functions: Iterable[Origin]) -> str | None:
    """Return the first line at which a draw or a set's order went into a program, with advice."""
    building = Building(origins, functions)
    found = [*built_draws(building), *built_orders(building)]
    lines = [(file.path, getattr(node, "lineno", 0), advice) for file, node, advice in found]
    if not lines:
        return None
    path, line, advice = min(lines)
    return f"{path}:{line}: this line {advice}"
