"""What was left to the process before a program's first step: how it was built and compiled.

`building` finds the lines that went into the program. `built_orders` reads them for the order of a
set, and `built_draws` for the clock and for draws. `python -O` compiles its asserts away.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from types import CodeType

from bp.recipe import Origin
from verification.checker.chance.building import Building
from verification.checker.chance.built_draws import built_draws
from verification.checker.chance.built_orders import built_orders
from verification.checker.identity.bytecode import has_assert
from verification.checker.identity.sources import source_of

_ADVICE = "run Python without -O and without PYTHONOPTIMIZE"


def built_by_chance(origins: Iterable[Origin], functions: Iterable[Origin]) -> str | None:
    """Return the first line at which a draw or a set's order went into a program, with advice."""
    building = Building(origins, functions)
    found = [*built_draws(building), *built_orders(building)]
    lines = [(file.path, getattr(node, "lineno", 0), advice) for file, node, advice in found]
    if not lines:
        return None
    path, line, advice = min(lines)
    return f"{path}:{line}: this line {advice}"


def missing_assert(code: CodeType) -> str | None:
    """Return where a function has lost an `assert`, with advice, or `None` if it has them all."""
    if not sys.flags.optimize or has_assert(code):
        return None
    source = source_of(code.co_filename)
    if source is None:
        # Dataclasses and named tuples have methods without a file, and without any `assert`.
        is_generated = code.co_filename == "<string>" and code.co_name.startswith(("__", "<"))
        unknown = f"asserts are switched off, and {code.co_name} may have had one; {_ADVICE}"
        return None if is_generated else unknown
    function = source.statement_at(code.co_firstlineno)
    if not isinstance(function, ast.FunctionDef) or function.name != code.co_name:
        return None
    for node in ast.walk(function):
        is_for_debugging = isinstance(node, ast.Name) and node.id == "__debug__"
        is_left_out = isinstance(node, ast.Assert) or is_for_debugging
        if is_left_out and source.scope_of(node) is function:
            line = source.statement_of(node).lineno
            return f"{code.co_filename}:{line}: this assert is switched off; {_ADVICE}"
    return None
