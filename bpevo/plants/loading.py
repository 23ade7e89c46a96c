"""Plants and controllers from what a user names: an object, a file, a run folder or Python."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import os
import re
from pathlib import Path
from typing import Any

from bp import Program
from bpevo.experiments.folder import CHAMPION
from bpfiles import (
    Document,
    InputError,
    is_python_reference,
    load_python,
    normal_name,
    quoted,
    read_text,
)
from players import AnyPlayer, built_in_players
from players.controllers import Controller, controller_from, is_controller_file
from verification import Plant, load_plant
from verification.loading import made_by

_PIECE = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)


def as_plant(plant: Any, controllable: Any = None, **for_games: Any) -> Plant | None:
    """Return the plant, if one is given, and then refuse the options that only games have.

    It is a copy for this call, so nothing that an earlier one found out about the plant is used.
    """
    controllable = _split(controllable)
    if plant is None:
        if controllable:
            raise InputError("--controllable names a plant's events, so it needs --plant FILE.py")
        return None
    refuse_options(**for_games)
    if isinstance(plant, str | Path):
        return load_plant(str(plant).strip(), controllable).afresh()
    if isinstance(plant, Plant):
        if not controllable:
            return plant.afresh()
        return Plant(plant.program, controllable, plant.marked, plant.name).afresh()
    if not isinstance(plant, Program):
        raise InputError(f"plant: expected a Plant, a Program or FILE.py, not {quoted(plant)}")
    if not controllable:
        raise InputError("plant: name the events that may be blocked, with controllable=")
    return Plant(plant, controllable).afresh()


def refuse_options(**for_games: Any) -> None:
    """Refuse an option that would be ignored without a word."""
    for option, value in for_games.items():
        if value is not None:
            raise InputError(f"--{option} is for games and players, not for plants and controllers")


def refuse_max_states(max_states: int | None) -> None:
    """Refuse the limit where there is no search for it to stop."""
    if max_states is not None:
        raise InputError("here --max-states is only for proving a controller's file on its --plant")


def _split(controllable: Any) -> Any:
    """Take text apart at the commas outside brackets and quotes."""
    if isinstance(controllable, list | tuple):
        parts = [_split(item) if isinstance(item, str) else [item] for item in controllable]
        return [part for some in parts for part in some]
    if not isinstance(controllable, str):
        return controllable
    texts, depth = [""], 0
    for piece in _PIECE.findall(controllable):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if piece == "," and not depth:
            texts.append("")
        else:
            texts[-1] += piece
    return [text.strip() for text in texts if text.strip()]


def controller(path: str | Path) -> Program:
    """Return the b-threads of a controller's file or run folder, for `program.include`."""
    return rules_in(path).program()


def is_controller(subject: Any) -> bool:
    """Return whether something is a controller's rules, or their file or folder. Runs nothing."""
    subject = _champion_or_itself(subject)
    if isinstance(subject, str | Path) and os.path.isfile(file := _file(subject)):
        with contextlib.suppress(InputError):
            # A glance first, so that a large player is not parsed twice.
            may_be = re.search("rules|controllable", read_text(file))
            return bool(may_be) and is_controller_file(Document.read(file))
    return isinstance(subject, Controller)


def refuse_controllers(*subjects: Any) -> None:
    """Refuse a controller where a player is needed."""
    for subject in filter(is_controller, map(_champion_or_itself, subjects)):
        name = subject.name or "this" if isinstance(subject, Controller) else subject
        raise InputError(
            f"{name} is a controller, not a player; verify, compare and report take it with its "
            "plant: --plant FILE.py[:name] or plant="
        )


def rules_in(subject: Any) -> Controller:
    """Return the controller in a file or a run folder. This runs nothing."""
    subject = _champion_or_itself(subject)
    if isinstance(subject, Controller):
        return subject
    if isinstance(subject, AnyPlayer):
        raise _is_a_player(subject.name or "this")
    if not isinstance(subject, str | Path) or is_python_reference(str(subject)):
        raise InputError(f"expected a controller's file or a run folder, not {quoted(subject)}")
    if not os.path.exists(subject) and normal_name(str(subject)) in built_in_players():
        raise _is_a_player(subject)
    document = Document.read(file := _file(subject))
    if isinstance(document.data, dict) and document.data.keys() & {"contexts", "kind"}:
        raise _is_a_player(subject)
    found = controller_from(document)
    return dataclasses.replace(found, name=found.name or file.stem)


def load_controller(subject: Any) -> tuple[Controller | Program, str]:
    """Return rules, or b-threads in Python, with a name for them."""
    subject = _champion_or_itself(subject)
    found, name = subject, getattr(subject, "__name__", "controller")
    if isinstance(subject, str | Path) and is_python_reference(name := str(subject)):
        found = made_by(load_python(name, "controller", "program")[0], name)
    elif isinstance(subject, str | Path | AnyPlayer):
        found = rules_in(subject)
    if isinstance(found, Controller):
        return found, found.name or name
    if isinstance(found, Program):
        return found, name
    program = Program()
    for thread in found if isinstance(found, list | tuple) else [found]:
        if not inspect.isgeneratorfunction(thread):
            raise InputError(f"{name}: is a {type(thread).__name__}, not a bp.Program or b-thread")
        program.add(thread)
    return program, name


def _champion_or_itself(subject: Any) -> Any:
    """A `Run` stands for its champion, as its folder does."""
    return getattr(subject, "champion", subject)


def _file(path: str | Path) -> Path:
    return Path(path, CHAMPION) if os.path.isdir(path) else Path(path)


def _is_a_player(name: object) -> InputError:
    return InputError(f"{name} is a game's player, not a controller, so it takes no plant")
