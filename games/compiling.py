"""Numba settings for all compiled code, and the notice that compiling has begun."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from bpfiles import clock
from games.machine_code import with_cache

log = logging.getLogger("bpevo")

_COMPILED = ("games.", "players.", "verification.", "gp.", "bpevo.")


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the machine code for later processes where possible."""
    return _compile(function)


def compiled_in_place(function: Callable[..., Any]) -> Any:
    """Like `compiled`, for code that makes no arrays, and so need not count references to them."""
    return _compile(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper, which makes no arrays, into each of its callers."""
    # Numba's own inlining, inline="always", takes far longer than LLVM's for most helpers.
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(_nrt=False, forceinline=True, **options)(function)


def spliced(function: Callable[..., Any]) -> Any:
    """Like `inlined`, for a helper with one caller. It spares optimising large callees again."""
    return numba.njit(_nrt=False, inline="always")(function)


def typed_like(function: Any, *arguments: Any) -> Callable[..., Any]:
    """Return a compiled function for the types of these arguments, which it no longer checks.

    Finding out the types of named tuples can take longer than the call itself.
    """
    entry: Callable[..., Any] = function.compile(tuple(map(numba.typeof, arguments)))
    return entry


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    options.update(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    return with_cache(function, numba.njit(**options))


class _Notice(event.Listener):
    given = False

    def on_start(self, details: Any) -> None:
        if not _is_ours(details):
            return
        clock.pause()  # It happens once on a machine, so it counts against no limit.
        if not self.given:
            self.given = True
            log.info("Compiling for this machine. Each part of bpevo does this once, in seconds.")

    def on_end(self, details: Any) -> None:
        if _is_ours(details):
            clock.resume()


def _is_ours(details: Any) -> bool:
    module: str = details.data["dispatcher"].py_func.__module__
    return module.startswith(_COMPILED)


event.register("numba:compile", _Notice())
