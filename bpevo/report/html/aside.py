"""Drawing plots in a second process, which loads matplotlib while the first one evolves."""

from __future__ import annotations

import contextlib
import functools
import gc
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_connections: list[Any] = []


@contextlib.contextmanager
def drawing_aside() -> Iterator[None]:
    """Have the plots drawn elsewhere, where forking is safe. Enter it before starting threads."""
    if sys.platform != "linux" or "matplotlib" in sys.modules:
        yield
        return
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, ours), daemon=True)
    with theirs:
        process.start()
    _connections.append(ours)
    try:
        yield
    finally:
        _connections.pop().close()
        process.kill()
        process.join()


def aside(draw: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Mark a function of `plots`. If the other process fails at it, this one runs it."""

    @functools.wraps(draw)
    def drawn(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        for connection in _connections:
            with contextlib.suppress(OSError, EOFError):
                connection.send((draw.__name__, arguments, options))
                result: _Result = connection.recv()
                return result
        return draw(*arguments, **options)

    return drawn


def _serve(connection: Any, parents_end: Any) -> None:
    parents_end.close()  # Or this process would outlive a parent that is killed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    with contextlib.suppress(Exception):
        from bpevo.report.html import plots

        plots.load()
        while True:
            name, arguments, options = connection.recv()
            connection.send(getattr(plots, name)(*arguments, **options))
