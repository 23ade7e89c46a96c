"""The error for a plant that no rules can control."""

from __future__ import annotations

from typing import Any

from gp.plants.table import Twins
from verification import Violation


class NoController(Exception):
    """No controller exists, as `violation` shows, or none on the facts, as `twins` show."""

    def __init__(
        self, plant: str, violation: Violation | None = None, twins: Twins | None = None
    ) -> None:
        super().__init__(plant, violation, twins)
        self.plant, self.violation, self.twins = plant, violation, twins

    def __str__(self) -> str:
        if self.violation:
            cause = f"none can prevent this:\n{self.violation}"
            return f"No controller exists for {self.plant}, since {cause}"
        return f"No safe controller was found on the facts of {self.plant}, since {self.twins}"

    def to_json(self) -> dict[str, Any]:
        """Return the reason as plain data."""
        return {
            "plant": self.plant,
            "controller_exists": self.violation is None,
            "counterexample": self.violation and self.violation.to_json(),
            "twins": self.twins and self.twins.to_json(),
        }
