"""The model checker for any program, and the exact analysis of a player."""

from verification.checker.check import check
from verification.checker.results import CheckResult, Violation

__all__ = ["CheckResult", "Violation", "check"]
