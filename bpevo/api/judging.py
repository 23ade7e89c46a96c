"""The calls that measure players and controllers, and say what their rules do."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from bpevo.api.claims import claim_named, require_proof
from bpevo.experiments import comparison
from bpevo.experiments.comparison import Comparison
from bpevo.plants import judging
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from bpevo.plants.loading import (
    as_plant,
    is_controller,
    refuse_controllers,
    refuse_max_states,
    refuse_options,
)
from bpfiles import LimitReached, limited, plain_numbers
from games import SIDES, opener_of
from players import AnyPlayer, load_player, seats, with_timeout
from verification import (
    MAX_PLAYER_STATES,
    BothSeats,
    ControllerVerdict,
    Explanation,
    FaultlessPaths,
    Verification,
    count_faultless,
    each_seat,
    explain_player,
    usual_engine,
    verify_seat,
)

_TOO_SLOW = "stopped at the time limit"


def verify(
    player: Any,
    *,
    first: str | None = None,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    engine: str | None = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    timeout: float | None = None,
    require: str | None = None,
    faultless: bool = False,
) -> Verification | BothSeats | ControllerVerdict:
    """Walk every game that a player can play as O, and return its exact figures.

    `player` is a `Player`, a file, a built-in name, `file.py:name`, b-threads or `exec:COMMAND`.
    `first` is `X`, `O` or `both`, by default the seat that the player was made for. `timeout`
    limits each answer of an outside program. At any other limit, such as `max_memory` in
    megabytes, the result's basis is `incomplete`.

    With a `plant`, prove a controller safe, nonblocking and maximal. It is a `Controller`, a file,
    a run folder, `file.py:name` or b-threads. At a limit those three are `None`.

    Unless the claim in `require` is proven, it raises `NotProven`, or at a limit `LimitReached`.
    With `faultless`, each seat that was walked to its end also has its `faultless` paths.
    """
    claim = None if require is None else claim_named(require, plant is not None)
    result, _ = verdict_and_player(
        player,
        first=first,
        game=game,
        plant=plant,
        controllable=controllable,
        engine=engine,
        max_states=max_states,
        max_seconds=max_seconds,
        max_memory=max_memory,
        timeout=timeout,
        faultless=faultless,
    )
    if claim:
        require_proof(result, claim)
    return result


def verdict_and_player(
    player: Any,
    *,
    first: str | None,
    game: Any,
    plant: Any,
    controllable: Any,
    engine: str | None,
    max_states: int | None,
    max_seconds: float | None,
    max_memory: float | None,
    timeout: float | None,
    faultless: bool,
) -> tuple[Verification | BothSeats | ControllerVerdict, AnyPlayer | None]:
    """Return what `verify` finds, and the player if one was loaded."""
    max_states, max_seconds, timeout = map(plain_numbers, (max_states, max_seconds, timeout))
    if plant is not None or controllable:
        for_games = {"game": game, "first": first, "engine": engine, "timeout": timeout}
        with limited(max_seconds, max_memory):
            plant = as_plant(plant, controllable, **for_games, faultless=faultless or None)
    if plant is not None:
        return judging.verified(player, plant, max_states, max_seconds, max_memory), None
    if max_states is None and max_seconds is not None:
        max_states = MAX_PLAYER_STATES  # The time is limit enough, on any board.

    found, loaded = BothSeats(), None
    try:
        with limited(max_seconds, max_memory, _TOO_SLOW):
            loaded = _loaded(player, game, timeout)
            for side in seats(first or loaded.first):
                found[side] = verify_seat(loaded, side, engine, max_states)
            for side in seats(first or loaded.first):
                if faultless and found[side].basis != "incomplete":
                    paths = count_faultless(loaded, side, max_states)
                    found[side] = dataclasses.replace(found[side], faultless=paths)
    except LimitReached as limit:
        openers = seats(first or (loaded.first if loaded else None))
        if len(found) == len(openers):
            if faultless:  # A count has no way to say that it is incomplete.
                raise
            found.clear()  # The user's code caught the interruption, so these are void.
        for side in openers[len(found) :]:
            if loaded:
                labels = Verification.of(loaded, side, engine or usual_engine(loaded))
            else:
                labels = Verification(_name_of(player), _name_of(game or "-"), side, "-", "")
            found[side] = labels.stopped_by(limit)
    return (found if len(found) > 1 else each_seat(found)[0]), loaded


def _loaded(player: Any, game: Any, timeout: float | None) -> AnyPlayer:
    refuse_controllers(player)
    [loaded] = with_timeout([load_player(player, game)], timeout)
    return loaded


def _name_of(subject: Any) -> str:
    """Return what to call a player or a game that could not be loaded in time."""
    return str(subject) if isinstance(subject, str | os.PathLike) else type(subject).__name__


def faultless_paths(
    player: Any,
    *,
    first: str | None = None,
    game: Any = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    timeout: float | None = None,
) -> dict[str, FaultlessPaths]:
    """Count the paths with no loss, stall or missed win, by who opens, on a small board.

    The arguments are those of `verify`. At a limit it raises `LimitReached`.
    """
    max_states, max_seconds, timeout = map(plain_numbers, (max_states, max_seconds, timeout))
    with limited(max_seconds, max_memory, _TOO_SLOW):
        loaded = _loaded(player, game, timeout)
        return {
            side: count_faultless(loaded, side, max_states) for side in seats(first or loaded.first)
        }


def compare(
    *players: Any,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    games: int = comparison.GAMES,
    seed: int = comparison.SEED,
    timeout: float | None = None,
    max_states: int | None = None,
) -> Comparison | ControllerComparison:
    """Return the players' exact figures in both seats, and their results head to head.

    On a game that is too large to solve, each figure is sampled from `games` games.
    Where nothing is sampled, another number of games or another `seed` is refused.

    With a `plant`, return the verdict on each controller, and how much it gives up. There
    is no verdict on one that needs more than `max_states`.
    """
    sampling = comparison.sampling_options(games, seed)
    if plant := as_plant(plant, controllable, game=game, timeout=timeout, **sampling):
        return judging.compared(players, plant, plain_numbers(max_states))
    refuse_max_states(max_states)
    refuse_controllers(*players)
    with limited():
        return comparison.compare(players, game, games, seed, timeout)


def explain(
    player: Any,
    *,
    line: str | Sequence[str] | None = None,
    first: str | None = None,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    max_states: int | None = None,
) -> Explanation | ControllerExplanation:
    """Return what each rule does and, for a line such as `X1,O5`, who bid for each move.

    A controller's rules come as sentences and, with its `plant`, with what each blocks there,
    if `max_states` is enough to measure that.
    """
    if not (plant := as_plant(plant, controllable)):
        refuse_max_states(max_states)
    if plant or is_controller(player):
        refuse_options(line=line, first=first, game=game)
        return judging.explained(player, plant, plain_numbers(max_states))
    loaded = load_player(player, game)
    moves = None if line is None else loaded.game.split_line(line)
    usual = seats(first or loaded.first)
    openers = (opener_of(loaded.game, moves, (usual[0], *SIDES)),) if moves and not first else usual
    with limited():
        return explain_player(loaded, openers, moves)
