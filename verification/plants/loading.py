"""A plant from `FILE.py[:name]`."""

from __future__ import annotations

import copy
from typing import Any

from bp import Program
from bpfiles import InputError, load_python, made_by
from verification.plants.plant import Plant


def load_plant(reference: str, controllable: Any = None) -> Plant:
    """Return the `Plant` or `Program` in a file: by default `plant`, or else `program`.

    `controllable` is needed for a `Program`, and replaces a `Plant`'s own.
    """
    found = made_by(load_python(reference, "plant", "program")[0], reference)
    if isinstance(found, Plant):
        plant = copy.copy(found)
        if controllable:
            plant.controllable = controllable
        if plant.name == "plant":
            plant.name = reference
        return plant
    if not isinstance(found, Program):
        raise InputError(f"{reference}: is a {type(found).__name__}, not a Plant or a bp.Program")
    if not controllable:
        raise InputError(
            f"{reference}: a bp.Program does not say which events may be blocked; name them with "
            "--controllable, or write: plant = Plant(program, controllable=named(...))"
        )
    return Plant(found, controllable, name=reference)
