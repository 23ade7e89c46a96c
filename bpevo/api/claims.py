"""The claims that `verify` can be required to prove."""

from __future__ import annotations

from typing import Any

from bpfiles import InputError, LimitReached, unknown
from verification import ControllerVerdict, each_seat

_OF_PLAYERS = ("optimal", "never-loses", "always-wins", "secures")
_OF_CONTROLLERS = ("safe", "nonblocking", "maximal")
"""Each claim about a controller includes those before it."""


class NotProven(AssertionError):
    """`verify` did not prove what was required. `result` is what it found."""

    def __init__(self, claim: str, result: Any) -> None:
        super().__init__(claim, result)
        self.claim, self.result = claim, result

    def __str__(self) -> str:
        return f"Not proven: {self.claim}."


def claim_named(name: str, has_plant: bool) -> str:
    """Return a claim in its usual spelling; refuse one that is not about this kind of subject."""
    claim = str(name).strip().lower().replace("_", "-")
    if claim not in _OF_PLAYERS + _OF_CONTROLLERS:
        raise InputError(f"--require: {unknown('claim', claim, _OF_PLAYERS + _OF_CONTROLLERS)}")
    if has_plant and claim not in (*_OF_CONTROLLERS, "optimal"):
        raise InputError(f"--require {claim} is for players, not for controllers")
    if not has_plant and claim in _OF_CONTROLLERS:
        raise InputError(f"--require {claim} needs --plant FILE.py")
    return claim


def is_proven(result: Any, claim: str) -> bool | None:
    """Return whether a result proves a claim, or `None` if a limit left that open."""
    if isinstance(result, ControllerVerdict):
        strongest = _OF_CONTROLLERS.index("maximal" if claim == "optimal" else claim)
        answers = [getattr(result, part) for part in _OF_CONTROLLERS[: strongest + 1]]
        if False in answers:
            return False
        return None if None in answers else True
    answer = getattr(result, claim.replace("-", "_"))
    if answer is None and any(seat.basis == "incomplete" for seat in each_seat(result)):
        return None
    return bool(answer)


def require_proof(result: Any, claim: str) -> None:
    """Raise `NotProven`, or `LimitReached` if there is no verdict, unless a claim is proven."""
    answer = is_proven(result, claim)
    if answer is None:
        parts = [result] if isinstance(result, ControllerVerdict) else each_seat(result)
        raise LimitReached(next((part.reason for part in parts if part.reason), "no verdict"))
    if not answer:
        raise NotProven(claim, result)
