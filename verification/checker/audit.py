"""Catching code that asks the outside world: the clock, files, or the system's randomness.

Running a step twice shows most of this, but not `if time.time() > deadline`.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

from verification.checker.outside import outside_reason, reads_outside
from verification.checker.watch import Refusal

_Result = TypeVar("_Result")

# These ask the outside world for their own purposes, and give the program nothing back.
_BYSTANDERS = (
    "logging.",
    "warnings.",
    "importlib.",
    "_frozen_importlib.",
    "_frozen_importlib_external.",
    "_pytest.",
    "bp.errors.",
)


def audited(source: str, action: Callable[[], _Result]) -> _Result:
    """Run `action`, and raise `Refusal` if it asked anything whose answer can change."""
    found: list[str] = []

    def notice(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and _asks_outside(frame, function) and not _by_bystander(frame):
            found.append(function.__qualname__)

    previous: Any = sys.getprofile()
    # The collector would run other people's callbacks and finalisers in the middle of the step.
    collecting = gc.isenabled()
    gc.disable()
    sys.setprofile(notice)
    try:
        return action()
    except SystemExit:
        # Let through, it would end the check with a status that reads as a verdict.
        raise Refusal(
            f"{source} calls sys.exit(); request an event, and declare it with program.end_on"
        ) from None
    finally:
        sys.setprofile(previous if callable(previous) else None)
        if collecting:
            gc.enable()
        if hasattr(previous, "enable"):  # cProfile cannot be put back through setprofile.
            previous.enable()
        if found:
            raise Refusal(outside_reason(source, "calls", found[0]))


def _asks_outside(frame: FrameType, function: Any) -> bool:
    if function.__qualname__ == "Random.seed":
        return frame.f_locals.get("a", 0) is None
    return reads_outside(function)


def _by_bystander(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_code is not audited.__code__:
        if f"{frame.f_globals.get('__name__')}.".startswith(_BYSTANDERS):
            return True
        frame = frame.f_back
    return False
