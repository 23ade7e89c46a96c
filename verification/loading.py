"""A program from `file.py:name`: a `Program`, a plant, or a function that makes one."""

from __future__ import annotations

import inspect
from typing import Any

from bp import Program
from bpfiles.errors import InputError
from bpfiles.modules import load_python, users_code
from verification.bppy.programs import NEEDS_FUNCTION, converted, is_bprogram


def load_program(reference: str) -> Program:
    """Return the `Program` that a file holds, or that a function in it returns, also BPpy's."""
    found = made_by(load_python(reference, "program", "plant")[0], reference)
    # A plant. Naming its class would make every check load the code for controllers.
    if not isinstance(found, Program) and callable(getattr(type(found), "under", None)):
        found = found.under()
    if not isinstance(found, Program):
        raise InputError(f"{reference}: is a {type(found).__name__}, not a bp.Program")
    return found


def made_by(found: Any, reference: str) -> Any:
    """Return what a file's function returns, BPpy's program converted; anything else as it is."""
    if is_bprogram(found):
        raise InputError(f"{reference}: {NEEDS_FUNCTION}")
    if inspect.isfunction(found) and not inspect.isgeneratorfunction(found):
        with users_code(found.__code__.co_filename):
            made = found()
            again = found() if is_bprogram(made) else None
        try:
            found = converted(found, made, again) if is_bprogram(made) else made
        except InputError as error:
            raise InputError(f"{reference}: {error}") from None
    return found
