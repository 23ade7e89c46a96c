"""Whether a random draw without a seed went into a program while it was built.

Whether another process would have built another program.
"""

from __future__ import annotations

import ast
import inspect
import os
import random
import time
from collections.abc import Iterable, Iterator
from typing import Any

from bp.lowlevel import Origin
from verification.checker.chance.building import Building, File
from verification.checker.chance.built_orders import arguments_for, built_orders
from verification.checker.chance.sources import name_of
from verification.checker.identity.libraries import global_generators

DRAW = (
    "draws at random while the program is built, so the next process builds another; "
    "give the generator a seed, or let a b-thread pick with: yield choose(...)"
)

_NO_DRAWS = ("seed", "getstate", "setstate", "get_state", "set_state", "compare_digest")
_NUMPY_GENERATORS = ("default_rng", "RandomState", "SeedSequence", "PCG64", "MT19937", "Philox")
_NUMPY_GENERATORS += ("PCG64DXSM", "SFC64")  # type: ignore[assignment]
_SEEDS = ("seed", "x", "a", "entropy", "random_state", "rng")
_CLOCKS = (time.time, time.time_ns, time.monotonic, time.perf_counter, os.getpid)


def built_draws(building: Building) -> Iterator[tuple[File, ast.AST, str]]:
    """Yield each name of a function that drew without a seed, and the advice for it."""
    draws = _Draws(building)
    for node, file in building.evaluated.items():
        if isinstance(node, ast.Name | ast.Attribute) and draws.is_unseeded(file, node):
            yield file, node, DRAW


class _Draws:
    def __init__(self, building: Building) -> None:
        self._building = building

    def is_unseeded(self, file: File, node: ast.Name | ast.Attribute) -> bool:
        """Return whether a name stands for a draw that no seed decides."""
        value, parent = file.value_of(node), file.source.parents[node]
        call = parent if isinstance(parent, ast.Call) and parent.func is node else None
        if name_of(node) == "rvs" and call:
            return not self._has_seed(file, call, None) and not self._is_seeded(file, node, "numpy")
        if not (inspect.isroutine(value) or inspect.isclass(value) or _is_of_networkx(value)):
            return False
        module, name = str(getattr(value, "__module__", "")), getattr(value, "__name__", "")
        if name in _NO_DRAWS:
            return False
        if package := _global_generator_of(value):
            return not self._is_seeded(file, node, package)
        if value is random.Random or (module.startswith("numpy.") and name in _NUMPY_GENERATORS):
            return call is not None and not self._gets_a_seed(file, call)
        if _is_of_networkx(value) and call:
            parameters = list(inspect.signature(value).parameters)
            if "seed" not in parameters or self._has_seed(file, call, parameters.index("seed")):
                return False
            return not self._is_seeded(file, node, "random")
        is_system = isinstance(getattr(value, "__self__", None), random.SystemRandom)
        is_uuid = module == "uuid" and name in ("uuid1", "uuid4", "uuid6", "uuid7", "uuid8")
        is_source = value is os.urandom or (value is random.SystemRandom and call is not None)
        return is_system or is_uuid or is_source or module == "secrets"

    def _gets_a_seed(self, file: File, making: ast.Call) -> bool:
        """Return whether a generator has a seed from its start, or from a call of `seed`."""
        if self._has_seed(file, making, 0):
            return True
        match file.source.parents[making]:
            case ast.Assign(targets=[target]):
                seeding = f"{ast.unparse(target)}.seed"
                calls = [call for call in _seedings(file) if ast.unparse(call.func) == seeding]
                return any(self._has_seed(file, call, 0) for call in calls)
        return False

    def _is_seeded(self, file: File, draw: ast.expr, package: str) -> bool:
        """Return whether a package's global generator was given a seed before a draw."""
        for home in filter(None, self._building.files.values()):
            for call in _seedings(home):
                is_for_it = _global_generator_of(home.value_of(call.func)) == package
                if is_for_it and self._has_seed(home, call, 0) and self._precedes(home, call, draw):
                    return True
        return False

    def _precedes(self, file: File, seeding: ast.Call, draw: ast.expr) -> bool:
        source = file.source
        scope = source.scope_of(seeding)
        if draw in ast.walk(scope) and not self._is_in_function(file, draw, scope):
            return seeding.lineno <= draw.lineno
        # The draw is in a function, which something has to call after the seeding.
        later = [n for n in ast.walk(scope) if getattr(n, "lineno", 0) > seeding.lineno]
        if any(n in self._building.evaluated and isinstance(n, ast.Call) for n in later):
            return True
        # Or the seeding is in a helper, which is called before the draw.
        if isinstance(scope, ast.FunctionDef):
            loads = source.loads[source.variable(scope)]
            return any(load.lineno <= draw.lineno for load in loads)
        return draw not in source.parents  # An imported module has run to its end.

    def _is_in_function(self, file: File, node: ast.AST, scope: ast.AST) -> bool:
        around = list(file.source.ancestors(node))
        return any(
            isinstance(n, ast.FunctionDef | ast.Lambda) for n in around[: around.index(scope)]
        )

    def _has_seed(self, file: File, call: ast.Call, position: int | None) -> bool:
        seeds = [keyword.value for keyword in call.keywords if keyword.arg in _SEEDS]
        seeds += call.args[position : position + 1] if position is not None else []
        return bool(seeds) and not self._may_be_unfixed(file, seeds[0], set())

    def _may_be_unfixed(self, file: File, seed: ast.AST, seen: set[ast.AST]) -> bool:
        """Return whether a seed may be `None`, or come from the clock or from another draw."""
        if seed in seen:
            return False
        seen.add(seed)
        if isinstance(seed, ast.Constant):
            return seed.value is None
        if isinstance(seed, ast.BoolOp | ast.IfExp):  # As in `seed or 0`.
            return False
        if isinstance(seed, ast.Name | ast.Attribute):
            value = file.value_of(seed)
            is_clock = any(value is clock for clock in _CLOCKS) or name_of(seed) == "now"
            if value is None or is_clock or value is os.urandom:
                return True
        values = [(file, part) for part in ast.iter_child_nodes(seed) if isinstance(part, ast.expr)]
        values = [(file, part) for _, part in values if not isinstance(part, ast.Constant)]
        for home, binding in self._building.definitions(file, seed):
            if isinstance(binding, ast.arg):
                values += arguments_for(self._building, home, binding)  # type: ignore[arg-type]
            elif assigned := home.source.value_for(binding):
                values.append((home, assigned))
        return any(self._may_be_unfixed(home, value, seen) for home, value in values)


def _seedings(file: File) -> list[ast.Call]:
    calls = [node for node in file.source.nodes if isinstance(node, ast.Call)]
    return [call for call in calls if name_of(call.func) == "seed"]


def _global_generator_of(function: Any) -> str | None:
    """Return the package whose global generator a function uses, if it does."""
    if not inspect.isroutine(function):
        return None
    owner = getattr(function, "__self__", None)
    if any(owner is generator for generator in global_generators()):
        return type(owner).__module__.partition(".")[0]
    is_numpys = getattr(function, "__module__", None) in ("numpy.random", "numpy.random.mtrand")
    return "numpy" if is_numpys and function.__name__ in ("seed", "sample", "ranf") else None


def _is_of_networkx(value: Any) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith(
        "networkx.generators"
    )


def built_by_chance(origins: Iterable[Origin], functions: Iterable[Origin]) -> str | None:
    """Return the first line at which a draw or a set's order went into a program, with advice."""
    building = Building(origins, functions)
    found = [*built_draws(building), *built_orders(building)]
    lines = [(file.path, getattr(node, "lineno", 0), advice) for file, node, advice in found]
    if not lines:
        return None
    path, line, advice = min(lines)
    return f"{path}:{line}: this line {advice}"
