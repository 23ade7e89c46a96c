"""A plant in a config: the object itself going in, and its name and fingerprint coming out."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from bpfiles import Problem, quoted
from verification import Plant

_HOW = "--plant FILE.py[:name] or plant="
NO_PLANT = f"this config evolves a controller, so it needs a plant; give one with {_HOW}"


def _read(value: Any) -> Plant | None:
    if value is None:
        return None
    if isinstance(value, Plant):
        return value if value.is_for_one_call else value.afresh()
    name = value.get("name") if isinstance(value, dict) else value
    raise Problem(f"{quoted(name)} is a plant, and files hold no code; give it with {_HOW}")


def _described(plant: Plant | None) -> dict[str, str] | None:
    """Return its name and fingerprint. It was explored before, within the user's limits."""
    if plant is None:
        return None
    graph = plant.best_controller(max_states=None).graph
    return {"name": plant.name, "fingerprint": graph.fingerprint}


PlantField = Annotated[Plant | None, PlainValidator(_read), PlainSerializer(_described)]
