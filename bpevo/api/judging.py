"""The calls that measure players and controllers, and say what their rules do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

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
from bpfiles import plain_numbers
from games import SIDES, opener_of
from players import load_player, seats, with_timeout
from verification import (
    BothSeats,
    ControllerVerdict,
    Explanation,
    FaultlessPaths,
    Verification,
    count_faultless,
    explain_player,
    memory_limited,
    verify_seat,
)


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
) -> Verification | BothSeats | ControllerVerdict:
    """Walk every game that a player can play as O, and return its exact figures.

    `player` is a `Player`, a file, a built-in name, `file.py:name`, b-threads or `exec:COMMAND`.
    `first` is `X`, `O` or `both`, by default the seat that the player was made for. `timeout`
    limits each answer of an outside program. At any other limit, such as `max_memory` in
    megabytes, the result's basis is `incomplete`.

    With a `plant`, prove a controller safe, nonblocking and maximal. It is a `Controller`, a file,
    a run folder, `file.py:name` or b-threads. At a limit those three are `None`.
    """
    max_states, max_seconds, timeout = map(plain_numbers, (max_states, max_seconds, timeout))
    if plant := as_plant(
        plant, controllable, game=game, first=first, engine=engine, timeout=timeout
    ):
        return judging.verified(player, plant, max_states, max_seconds, max_memory)
    refuse_controllers(player)
    loaded = with_timeout(load_player(player, game), timeout)
    openers = seats(first or loaded.first)
    with memory_limited(max_memory):
        found = BothSeats(
            {side: verify_seat(loaded, side, engine, max_states, max_seconds) for side in openers}
        )
    return found if len(openers) > 1 else found[openers[0]]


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
    refuse_controllers(player)
    loaded = with_timeout(load_player(player, game), timeout)
    with memory_limited(max_memory):
        openers = seats(first or loaded.first)
        return {side: count_faultless(loaded, side, max_states, max_seconds) for side in openers}


def compare(
    *players: Any,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    games: int = 200,
    seed: int = 1,
    timeout: float | None = None,
    max_states: int | None = None,
) -> Comparison | ControllerComparison:
    """Return the players' exact figures in both seats, and their results head to head.

    On a game that is too large to solve, each figure is sampled from `games` games.
    With a `plant`, return the verdict on each controller, and how much it gives up. There
    is no verdict on one that needs more than `max_states`.
    """
    if plant := as_plant(plant, controllable, game=game, timeout=timeout):
        return judging.compared(players, plant, plain_numbers(max_states))
    refuse_max_states(max_states)
    refuse_controllers(*players)
    with memory_limited(None):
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
    with memory_limited(None):
        return explain_player(loaded, openers, moves)
