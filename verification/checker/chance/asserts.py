"""Finding the `assert` statements that `python -O` has taken out of a program's code."""

from __future__ import annotations

import ast
import dis
import sys
from types import CodeType

from verification.checker.chance.sources import source_of

_ADVICE = "run Python without -O and without PYTHONOPTIMIZE"


def missing_assert(code: CodeType) -> str | None:
    """Return where a function has lost an `assert`, with advice, or `None` if it has them all."""
    if not sys.flags.optimize or _raises_assertions(code):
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


def _raises_assertions(code: CodeType) -> bool:
    """Return whether code has an `assert`, and so was compiled with all of them."""
    return any(
        instruction.opname == "LOAD_ASSERTION_ERROR"
        or (instruction.opname == "LOAD_COMMON_CONSTANT" and instruction.arg == 0)
        for instruction in dis.get_instructions(code)
    )
