"""The distinct violations of a search that goes on after the first."""

from __future__ import annotations

from collections.abc import Hashable

from bp import ProgramError
from verification.checker.results import Violation

MAX_VIOLATIONS = 100


def cause_of(fault: Violation | ProgramError) -> Hashable:
    """Return what makes two violations the same. One line that fails on many values is one."""
    if isinstance(fault, ProgramError):
        return fault.source, type(fault.__cause__).__name__, fault.location or fault.summary
    return cause_of(fault.error) if fault.error else (fault.kind, fault.message)


def distinct(violations: list[Violation]) -> list[Violation]:
    """Return the first violation of each cause, in order."""
    found: dict[Hashable, Violation] = {}
    for violation in violations:
        found.setdefault(cause_of(violation), violation)
    return list(found.values())
