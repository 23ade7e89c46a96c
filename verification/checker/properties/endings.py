"""The old home of `Inspections`."""

from verification.checker.violations import Inspections  # noqa: F401
