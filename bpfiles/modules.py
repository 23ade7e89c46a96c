"""Loading `file.py:name`, the only way in which bpevo runs a user's code."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from bp import Program
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError, described, unknown
from bpfiles.neighbours import as_written, folder_at, hidden_folder, report_clashes_in

_PRIVATE = "_bpevo_user_"
_REFERENCE = re.compile(r"(?P<file>.+\.(?i:py))(?::(?P<name>\w*))?")


def is_python_reference(text: str) -> bool:
    """Return whether `text` has the form `file.py` or `file.py:name`."""
    return _REFERENCE.fullmatch(text) is not None


def load_python(reference: str, default_name: str, *other_names: str) -> tuple[Any, ModuleType]:
    """Run a file under a private module name; return one of its objects, and the module."""
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise InputError(f"{reference}: expected FILE.py or FILE.py:name")
    path = Path(match["file"])
    if not os.path.isfile(path):
        raise InputError(f"{path}: there is no such file")
    private = _PRIVATE + hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]
    # Python finds no loader by itself for a name such as GAME.PY.
    loader = importlib.machinery.SourceFileLoader(private, str(path.absolute()))
    specification = importlib.util.spec_from_file_location(private, loader.path, loader=loader)
    assert specification is not None
    module = sys.modules[private] = importlib.util.module_from_spec(specification)
    report_clashes_in(path.resolve().parent)
    folder = folder_at(str(path.resolve().parent))
    folder.begin_loading(str(path.resolve()))
    with users_code(str(path)):
        exec(folder.compile(path.read_bytes(), str(path)), vars(module))
    defaults = [name for name in (default_name, *other_names) if hasattr(module, name)]
    name = match["name"] or (defaults or [default_name])[0]
    if not hasattr(module, name):
        public = [key for key in vars(module) if not key.startswith("_")]
        message = f"{path}: {unknown('name', name, public)}"
        if not match["name"] and isinstance(getattr(module, "program", None), Program):
            message += f". Its `program` is for `bpevo check {path}`, which has --report"
        raise InputError(message)
    return getattr(module, name), module


def users_error(error: BaseException, file: str) -> InputError:
    """Describe an exception by the last line of `file` that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f":{frame.lineno}" for frame in frames if frame.filename == file]
    message = f"{file}{lines[-1] if lines else ''}: {as_written(described(error))}"
    advice = hidden_folder(error, Path(os.path.realpath(file)).parent)
    return InputError(f"{message}\n{advice}" if advice else message)


def users_file(error: BaseException) -> str | None:
    """Return the last file loaded by `load_python` that an exception passed through, if any."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [frame for frame in frames if str(frame.f_globals.get("__name__")).startswith(_PRIVATE)]
    return own[-1].f_code.co_filename if own else None


@contextlib.contextmanager
def users_code(file: str) -> Iterator[None]:
    """Turn whatever the user's code raises inside into an `InputError` with its line."""
    try:
        yield
    except (KeyboardInterrupt, MemoryError, LimitReached):
        raise
    except SyntaxError as error:
        raise InputError(f"{error.filename or file}:{error.lineno or 1}: {error.msg}") from error
    except BaseException as error:
        raise users_error(error, file) from error
