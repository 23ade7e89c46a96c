"""The calls that judge a player or a controller, or put one to use. Each asks its subject."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeGuard

from bpevo.subjects.choosing import game_for, stored_config, subject_for
from bpevo.subjects.family import EachGame
from bpevo.subjects.game import Comparison
from bpevo.subjects.plant import ControllerComparison, ControllerExplanation
from bpevo.subjects.subject import CONFIG, GAMES, SEED, Options
from bpfiles.budget import Budget
from bpfiles.schema import Document
from bpfiles.writing import require_new, require_writable, write_new_file
from verification.explain.explanation import Explanation
from verification.plants.verdict import ControllerVerdict
from verification.play.agent import Agent
from verification.play.figures import BothSeats, FaultlessPaths, Verification


def verify(
    player: object,
    *,
    first: str | None = None,
    game: object = None,
    plant: object = None,
    controllable: object = None,
    engine: str | None = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    timeout: float | None = None,
    require: str | None = None,
    faultless: bool = False,
) -> Verification | BothSeats | EachGame | ControllerVerdict:
    """Walk every game that a player can play as O, and return its exact figures.

    `player` is a `Player`, a file, a built-in name, `file.py:name`, b-threads or `exec:COMMAND`.
    `first` is `X`, `O` or `both`, by default the seat that the player was made for. `timeout`
    limits each answer of an outside program. At any other limit, such as `max_memory` in
    megabytes, the result's basis is `incomplete`. If `game` is a list, so is the result.

    With a `plant`, prove a controller safe, nonblocking and maximal. It is a `Controller`, a file,
    a run folder, `file.py:name` or b-threads. At a limit those three are `None`.

    Unless the claim in `require` is proven, it raises `NotProven`, or at a limit `LimitReached`.
    With `faultless`, each seat that was walked to its end also has its `faultless` paths.
    """
    options = Options(
        game=game,
        plant=plant,
        controllable=controllable,
        first=first,
        engine=engine,
        timeout=timeout,
        faultless=faultless,
        max_states=max_states,
        max_seconds=max_seconds,
        max_memory=max_memory,
    )
    finding = subject_for(options, player).verify(player, require)
    finding.require_proof()
    return finding.verdict


def faultless_paths(
    player: object,
    *,
    first: str | None = None,
    game: object = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    timeout: float | None = None,
) -> dict[str, FaultlessPaths]:
    """Count the paths with no loss, stall or missed win, by who opens, on a small board.

    The arguments are those of `verify`. At a limit it raises `LimitReached`.
    """
    options = Options(
        game=game,
        first=first,
        timeout=timeout,
        max_states=max_states,
        max_seconds=max_seconds,
        max_memory=max_memory,
    )
    return game_for(options, player).faultless_paths(player)


def compare(
    *players: object,
    game: object = None,
    plant: object = None,
    controllable: object = None,
    games: int = GAMES,
    seed: int = SEED,
    timeout: float | None = None,
    max_states: int | None = None,
) -> Comparison | ControllerComparison:
    """Return the players' exact figures in both seats, and their results head to head.

    On a game that is too large to solve, each figure is sampled from `games` games.
    Where nothing is sampled, another number of games or another `seed` is refused.

    With a `plant`, return the verdict on each controller, and how much it gives up. There
    is no verdict on one that needs more than `max_states`.
    """
    options = Options(
        game=game,
        plant=plant,
        controllable=controllable,
        games=games,
        seed=seed,
        timeout=timeout,
        max_states=max_states,
    )
    return subject_for(options, *players).compare(players)


def explain(
    player: object,
    *,
    line: str | Sequence[str] | None = None,
    first: str | None = None,
    game: object = None,
    plant: object = None,
    controllable: object = None,
    max_states: int | None = None,
) -> Explanation | ControllerExplanation:
    """Return what each rule does and, for a line such as `X1,O5`, who bid for each move.

    A controller's rules come as sentences and, with its `plant`, with what each blocks there,
    if `max_states` is enough to measure that.
    """
    options = Options(
        game=game,
        plant=plant,
        controllable=controllable,
        first=first,
        line=line,
        max_states=max_states,
    )
    return subject_for(options, player).explain(player)


def agent(
    player: object, game: object = None, first: str | None = None, seed: int | None = None
) -> Agent:
    """Return any player that `verify` takes, ready to be asked for its moves."""
    return Agent(game_for(Options(game=game), player).load(player), first, seed)


def export(
    player: object,
    *,
    to: str = "bp",
    game: object = None,
    plant: object = None,
    controllable: object = None,
    out: str | Path | None = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
) -> str:
    """Return a player file or a controller file as source code, and save it as a new file `out`.

    `to` is `bp` for a module of b-threads, `bppy` for a program that needs only BPpy, or `python`
    for a module with no dependencies and a function `choices(moves)`.

    With a `plant`, it is `cif`, `st` or `c`, for one guard for each controllable event. A run must
    have been made for that plant. The source states the controller's verdict, and there is a
    warning unless that proves it safe and nonblocking.
    """
    if out:
        require_new(Path(out))
        require_writable(Path(out))
    options = Options(
        game=game,
        plant=plant,
        controllable=controllable,
        max_states=max_states,
        max_seconds=max_seconds,
        max_memory=max_memory,
    )
    subject = subject_for(options, player)
    if plant is not None and _is_a_run(player):
        with Budget(seconds=max_seconds, megabytes=max_memory):  # It refuses another plant.
            stored_config(Document.read(Path(player, CONFIG)), subject.system())
    source = subject.export(player, to.strip().lower(), Path(out).parent if out else Path())
    if out:
        write_new_file(Path(out), source)
    return source


def _is_a_run(reference: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(reference, str | os.PathLike) and os.path.isfile(Path(reference, CONFIG))
