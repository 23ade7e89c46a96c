"""Plants: programs with events that may be blocked. Their best controllers, and others' proofs."""

from verification.plants.best import BestController, Decisions
from verification.plants.graph import PlantGraph
from verification.plants.plant import Plant, load_plant
from verification.plants.verdict import ControllerVerdict, RuleUse
from verification.plants.verifying import verify_controller, verify_within_call

__all__ = [
    "BestController",
    "ControllerVerdict",
    "Decisions",
    "Plant",
    "PlantGraph",
    "RuleUse",
    "load_plant",
    "verify_controller",
    "verify_within_call",
]
