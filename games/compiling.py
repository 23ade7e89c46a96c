"""Numba settings for all compiled code, and the notice that compiling has begun."""

from __future__ import annotations

import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

log = logging.getLogger("bpevo")


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the machine code for later processes where possible."""
    return _compile(function)


def compiled_in_place(function: Callable[..., Any]) -> Any:
    """Like `compiled`, for code that makes no arrays, and so need not count references to them."""
    return _compile(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper into each of its callers."""
    return numba.njit(inline="always")(function)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    # Numba looks only at a function's own file, so after an update of a helper it would go on
    # running the old code. It names the cache after the function.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(**options)(function)


@functools.cache
def _digest(folder: Path) -> str:
    """Of the sources that compiled code in a folder can draw on: its own, and the games'."""
    folders = {folder, Path(__file__).parent}
    files = sorted(file for place in folders for file in place.glob("[!.]*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


class _Notice(event.Listener):
    given = False

    def on_start(self, details: Any) -> None:
        module = details.data["dispatcher"].py_func.__module__
        if not self.given and module.startswith(("games.", "players.", "verification.")):
            self.given = True
            log.info("Compiling for this machine. This happens once and takes a few seconds.")

    def on_end(self, details: Any) -> None:
        pass


event.register("numba:compile", _Notice())
