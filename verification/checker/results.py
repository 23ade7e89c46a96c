"""The old home of these."""

from verification.checker.check import CheckResult  # noqa: F401
from verification.checker.violations import Violation  # noqa: F401
