"""Finding where the clock, or a draw without a seed, went into a program while it was built."""

from __future__ import annotations

import ast
import datetime
import inspect
import os
import random
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from verification.checker.chance.building import Building, File, is_fixture
from verification.checker.chance.built_values import (
    arguments_for,
    classes_of,
    constructors_of,
    field_values,
    looked_up,
    sources_of,
)
from verification.checker.chance.order_uses import (
    OrderUses,
)
from verification.checker.identity.libraries import global_generators, words
from verification.checker.identity.sources import name_of

DRAW = (
    "draws at random while the program is built, so the next process builds another; "
    "give the generator a seed, or let a b-thread pick with: yield choose(...)"
)
CLOCK = (
    "reads the clock while the program is built, so the next process builds another; "
    "give the program a fixed value"
)

_NO_DRAWS = ("seed", "getstate", "setstate", "get_state", "set_state", "compare_digest")
_NUMPY_GENERATORS = words(
    "default_rng RandomState SeedSequence PCG64 PCG64DXSM MT19937 Philox SFC64"
)
_MAKING_GRAPHS = "networkx.generators"
_SEEDS = ("seed", "x", "a", "entropy", "random_state", "rng")
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")


def built_draws(building: Building) -> Iterator[tuple[File, ast.AST, str]]:
    """Yield each read of the clock and each draw without a seed, and the advice for it."""
    seeds = _Seeds(building)
    for node, file in building.evaluated.items():
        if _is_clock(file, node):
            if not (_is_a_stamp(building, file, node) or _is_set_beside(building, file, node)):
                yield file, node, CLOCK
        elif (
            isinstance(node, ast.Name | ast.Attribute)
            and seeds.is_unseeded(file, node)
            and not seeds.is_unused_fallback(file, node)
        ):
            yield file, node, DRAW


def _is_set_beside(building: Building, file: File, node: ast.AST) -> bool:
    """Return whether a value only shares a line with the program: `made, began = make(), now()`."""
    source = file.source
    match source.statement_of(node):
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            pairs = zip(targets, values, strict=False)
            target = next((name for name, value in pairs if node in ast.walk(value)), None)
            is_spread = any(isinstance(part, ast.Starred) for part in (*targets, *values))
        case _:
            return False
    if is_spread or not isinstance(target, ast.Name):
        return False
    variable = source.variable(target)
    return building.is_private(file, target.id) and all(
        load not in building.evaluated and source.scope_of(load) is variable.scope
        for load in source.loads[variable]
    )


def _is_a_stamp(building: Building, file: File, node: ast.AST) -> bool:
    """Return whether a value goes into an attribute that is read only for messages, if at all."""
    match statement := file.source.statement_of(node):
        case ast.Assign(targets=[ast.Attribute(attr=name)]):
            pass
        case ast.AnnAssign(target=ast.Name(id=name)) if isinstance(
            file.source.parents[statement], ast.ClassDef
        ):
            pass
        case _:
            return False
    for home in filter(None, building.files.values()):
        uses = OrderUses(home.source, partial(building.is_private, home))
        for use in home.source.nodes:
            is_read = isinstance(use, ast.Attribute) and isinstance(use.ctx, ast.Load)
            if is_read and name_of(use) == name and not uses.is_only_shown(use):
                return False
    return True


def _is_clock(file: File, node: ast.AST) -> bool:
    value = file.value_of(node)
    if inspect.isbuiltin(value) and value.__module__ == "time":
        if value.__name__ in ("localtime", "gmtime", "ctime"):  # These can be given a time.
            return not getattr(file.source.parents[node], "args", None)
        return value.__name__.removesuffix("_ns") in _CLOCKS
    is_of_dates = getattr(value, "__objclass__", None) in (datetime.date, datetime.datetime)
    return is_of_dates and name_of(node) in ("now", "utcnow", "today")


class _Seeds:
    """Works out whether a seed decides a draw."""

    def __init__(self, building: Building) -> None:
        self._building = building

    def is_unseeded(self, file: File, node: ast.Name | ast.Attribute) -> bool:
        """Return whether a name stands for a draw that no seed decides."""
        value, parent = file.value_of(node), file.source.parents[node]
        call = parent if isinstance(parent, ast.Call) and parent.func is node else None
        if name_of(node) == "rvs" and call:
            return not self._has_seed(file, call, None) and not self._is_seeded(file, node, "numpy")
        if call and self._is_unseeded_subclass(file, call):
            return True
        if name_of(node) == "seed" and call and not _global_generator_of(value):
            is_own = any(self._building.functions(file, node))
            return not is_own and not self._has_seed(file, call, 0)
        if inspect.ismodule(value) and value.__name__ in ("random", "numpy.random"):
            owner = value.__name__.partition(".")[0]
            return self._is_handed_on(file, node) and not self._is_seeded(file, node, owner)
        if not (inspect.isroutine(value) or inspect.isclass(value) or _is_of_networkx(value)):
            return False
        module, name = str(getattr(value, "__module__", "")), getattr(value, "__name__", "")
        if name in _NO_DRAWS:
            return False
        if package := _global_generator_of(value):
            return not self._is_seeded(file, node, package)
        if _is_generator_class(value):
            if call is None:  # Whoever gets the class may call it without a seed.
                return not _is_only_a_type(file, node)
            return value is random.SystemRandom or not self._gets_a_seed(file, call)
        if _is_of_networkx(value) and call:
            parameters = list(inspect.signature(value).parameters)
            if "seed" not in parameters or self._has_seed(file, call, parameters.index("seed")):
                return False
            return not self._is_seeded(file, node, "random")
        is_system = isinstance(getattr(value, "__self__", None), random.SystemRandom)
        is_uuid = module == "uuid" and name in ("uuid1", "uuid4", "uuid6", "uuid7", "uuid8")
        return is_system or is_uuid or value is os.urandom or module == "secrets"

    def is_unused_fallback(self, file: File, node: ast.AST) -> bool:
        """Return whether a draw runs only if a parameter is `None`, and no call leaves it so."""
        value = file.value_of(node)
        is_generator = (
            inspect.ismodule(value) or value is random.Random or name_of(node) in _NUMPY_GENERATORS
        )
        # A seed of 0 is false too, so `or` only counts between generators.
        tested = _none_for(file, node, counts_or=is_generator)
        bindings = file.source.bindings[file.source.variable(tested)] if tested else []
        parameters = [binding for binding in bindings if isinstance(binding, ast.arg)]
        given = [found for p in parameters for found in arguments_for(self._building, file, p)]
        return bool(given) and not any(self._may_be_unfixed(*found, set()) for found in given)

    def _is_handed_on(self, file: File, module: ast.expr) -> bool:
        """Return whether a module is given to other code, as its generator."""
        parent = file.source.parents[module]
        if not isinstance(parent, ast.arguments):
            return not isinstance(parent, ast.Attribute)
        parameters = [node for node in ast.walk(parent) if isinstance(node, ast.arg)]
        return any((file, module) in arguments_for(self._building, file, p) for p in parameters)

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

    def _is_unseeded_subclass(self, file: File, call: ast.Call) -> bool:
        """Return whether a call makes a generator of the user's own class without a seed."""
        kinds = classes_of(self._building, file, call.func)
        if not any(
            _is_generator_class(home.value_of(b)) for home, kind in kinds for b in kind.bases
        ):
            return False
        for home, constructor in constructors_of(self._building, file, call.func):
            calls = [node for node in ast.walk(constructor) if isinstance(node, ast.Call)]
            seedings = [inner for inner in calls if name_of(inner.func) in ("__init__", "seed")]
            return not any(self._has_seed(home, seeding, -1) for seeding in seedings)
        return not self._gets_a_seed(file, call)

    def _is_seeded(self, file: File, draw: ast.expr, package: str) -> bool:
        """Return whether a package's global generator was given a seed before a draw."""
        seedings = [
            (home, call)
            for home in filter(None, list(self._building.files.values()))
            for call in _seedings(home)
            if _global_generator_of(home.value_of(call.func)) == package
            and self._has_seed(home, call, 0)
            and not self._may_be_switched_off(home, call)
        ]
        for home, call in seedings:  # It grows: to call a helper that seeds is to seed.
            if isinstance(helper := home.source.function_of(call), ast.FunctionDef):
                calls = self._building.calls_of(home, helper)
                seedings += [found for found in calls if found not in seedings]
        return self._follows(file, draw, seedings, set())

    def _may_be_switched_off(self, file: File, seeding: ast.Call) -> bool:
        """Return whether a seeding stands under a flag that is false, or was so in some call."""
        around = list(file.source.ancestors(seeding))
        for inner, outer in pairwise(around):
            if isinstance(outer, ast.If) and inner in outer.body:
                given = [value for _, value, _ in sources_of(self._building, file, outer.test)]
                values = [file.value_of(outer.test), *[getattr(v, "value", v) for v in given]]
                if any(value is False for value in values):
                    return True
        return False

    def _follows(
        self, file: File, node: ast.expr, seedings: list[tuple[File, ast.Call]], seen: set[ast.AST]
    ) -> bool:
        """Return whether a node runs after some seeding, by whichever way it is called."""
        function = file.source.function_of(node)
        if any(_precedes(home, seeding, file, node) for home, seeding in seedings):
            return True
        if function is None:
            return False
        if function in seen:
            return True
        seen.add(function)
        if calls := self._building.calls.get(function):
            return all(self._follows(home, call, seedings, seen) for home, call in calls)
        # It was handed on, or bpevo called it. So any seeding outside it may have come first.
        scopes = [(home.source.function_of(call), call) for home, call in seedings]
        return any(
            scope is None or (scope is not function and self._goes_on(scope, call))
            for scope, call in scopes
        )

    def _goes_on(self, function: ast.AST, seeding: ast.Call) -> bool:
        """Return whether a function calls something for the program after a seeding."""
        later = [n for n in ast.walk(function) if getattr(n, "lineno", 0) > seeding.lineno]
        return any(isinstance(n, ast.Call) and n in self._building.evaluated for n in later)

    def _has_seed(self, file: File, call: ast.Call, position: int | None) -> bool:
        seeds = [keyword.value for keyword in call.keywords if keyword.arg in _SEEDS]
        seeds += call.args[position:][:1] if position is not None else []
        return bool(seeds) and not self._may_be_unfixed(file, seeds[0], set())

    def _may_be_unfixed(self, file: File, seed: ast.AST, seen: set[ast.AST]) -> bool:
        """Return whether a seed may be `None`, or come from the clock or from another draw."""
        if seed in seen:
            return False
        seen.add(seed)
        if isinstance(seed, ast.Constant):
            return seed.value is None
        if isinstance(seed, ast.BoolOp):  # As in `seed or 0`.
            return self._may_be_unfixed(file, seed.values[-1], seen)
        if isinstance(seed, ast.IfExp):  # In `0 if seed is None else seed`, the name is not `None`.
            guarded = [ast.unparse(part) for part in (seed.test, getattr(seed.test, "left", seed))]
            branches = [
                part for part in (seed.body, seed.orelse) if ast.unparse(part) not in guarded
            ]
            return any(self._may_be_unfixed(file, part, seen) for part in branches)
        if isinstance(seed, ast.Starred):  # It may be empty.
            return True
        if isinstance(seed, ast.Dict):
            entries = zip(seed.keys, seed.values, strict=True)
            seeds = [value for key, value in entries if getattr(key, "value", None) in _SEEDS]
            if any(self._may_be_unfixed(file, value, seen) for value in seeds):
                return True
        if isinstance(seed, ast.Name | ast.Attribute):
            value = file.value_of(seed)
            if value is None or _is_clock(file, seed) or value is os.urandom or value is os.getpid:
                return True
        settings, key = looked_up(file, seed)
        if settings is not None and len(getattr(seed, "args", ())) < 2:  # There is no default.
            return settings.get(key) is None
        if isinstance(seed, ast.Call) and name_of(seed.func) == "get" and len(seed.args) == 1:
            return True
        values: list[tuple[File, ast.AST]] = [
            (file, part)
            for part in ast.iter_child_nodes(seed)
            if isinstance(part, ast.expr) and not isinstance(part, ast.Constant)
        ]
        values += field_values(self._building, file, seed)
        bindings = list(self._building.definitions(file, seed))
        # As in `if seed is None: seed = 0`.
        tested = [_none_for(home, node) for home, node in bindings if not isinstance(node, ast.arg)]
        is_mended = any(name and name.id == name_of(seed) for name in tested)
        for home, binding in bindings:
            if isinstance(binding, ast.arg) and not is_mended:
                values += arguments_for(self._building, home, binding)
            elif assigned := home.source.value_for(binding):
                values.append((home, assigned))
        return any(self._may_be_unfixed(home, value, seen) for home, value in values)


def _none_for(file: File, node: ast.AST, counts_or: bool = False) -> ast.Name | None:
    """Return the variable that has to be `None` for a node to be evaluated, if there is one."""
    around = [node, *file.source.ancestors(node)]
    for inner, outer in pairwise(around):
        match outer:
            case ast.BoolOp(op=ast.Or(), values=[ast.Name() as name, other]) if counts_or:
                return name if inner is other else None
            case ast.If(test=test) | ast.IfExp(test=test) if isinstance(test, ast.Compare):
                relation = ast.unparse(test).removeprefix(name_of(test.left))
                branch = {" is None": outer.body, " is not None": outer.orelse}.get(relation, [])
                nodes = branch if isinstance(branch, list) else [branch]
                if isinstance(test.left, ast.Name) and inner in nodes:
                    return test.left
    return None


def _seedings(file: File) -> list[ast.Call]:
    return file.source.calls.get("seed", [])


def _precedes(home: File, seeding: ast.Call, file: File, node: ast.expr) -> bool:
    """Return whether a seeding runs before a node, whatever calls that node's function."""
    scope, function = home.source.function_of(seeding), file.source.function_of(node)
    if home.source is file.source and scope is function:
        return seeding.lineno <= node.lineno
    if scope is not None:
        return is_fixture(scope)
    if home.source is file.source or function is not None:
        return False
    # Of two files, the one that is imported runs first.
    imports = [alias for alias in home.source.nodes if isinstance(alias, ast.alias)]
    earlier = [home.imported(alias) for alias in imports if alias.lineno < seeding.lineno]
    return not any(file.module in (module, f"{module}.{name}") for module, name in earlier)


def _is_generator_class(value: Any) -> bool:
    """Return whether calling a library's class or function makes a random generator."""
    if value is random.Random or value is random.SystemRandom:
        return True
    is_numpys = callable(value) and str(getattr(value, "__module__", "")).startswith("numpy.")
    return is_numpys and getattr(value, "__name__", "") in _NUMPY_GENERATORS


def _is_only_a_type(file: File, node: ast.AST) -> bool:
    """Return whether a class is named as a base, an annotation or a test, or for an attribute."""
    match parent := file.source.parents[node]:
        case ast.Tuple() | ast.BinOp():
            return _is_only_a_type(file, parent)
        case ast.AnnAssign(annotation=annotation):
            return annotation is node
        case ast.Call(func=called):
            return name_of(called) in ("isinstance", "issubclass", "cast")
        case ast.ClassDef():
            return file.value_of(node) is not random.SystemRandom
    return isinstance(parent, ast.Attribute | ast.Compare | ast.Subscript)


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
    return callable(value) and str(getattr(value, "__module__", "")).startswith(_MAKING_GRAPHS)
