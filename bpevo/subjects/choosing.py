"""The one place that asks "plant or game?". Everything else talks to what it returns."""

from __future__ import annotations

from bpevo.subjects.game import GameSubject
from bpevo.subjects.plant import PlantSubject, is_controller, not_a_player
from bpevo.subjects.subject import Options
from bpfiles import InputError


def subject_for(options: Options, *references: object) -> GameSubject | PlantSubject:
    """Return the subject of a call: a plant if it names one or a controller, and else a game.

    >>> type(subject_for(Options(), "textbook")).__name__
    'GameSubject'
    """
    if options.plant is None and options.controllable:
        raise InputError("--controllable names a plant's events, so it needs --plant FILE.py")
    if options.plant is not None or any(map(is_controller, references)):
        return PlantSubject(options)
    return GameSubject(options)


def game_for(options: Options, reference: object) -> GameSubject:
    """Return the subject of a call that only games have, such as playing. Refuse a controller."""
    if is_controller(reference):
        raise not_a_player(reference)
    return GameSubject(options)
