"""The model checker for any program, and the exact analysis of a player."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from verification.checker.check import check
from verification.checker.results import CheckResult, Violation

if TYPE_CHECKING:
    from verification.agent import Agent

__all__ = ["Agent", "CheckResult", "Violation", "check"]


def __getattr__(name: str) -> Any:
    if name != "Agent":
        raise AttributeError(f"module 'verification' has no attribute {name!r}")
    from verification.agent import Agent

    return Agent
