"""Verifying a player in one seat, with either engine."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from typing import Any

from bpfiles import InputError, LimitReached, activity, ask_to_go_on, unknown
from games import MAX_COMPILED_CELLS, Game, Side, solve
from players import AnyPlayer
from verification.kernel import Kernel, LayerWalk
from verification.play.figures import Tally, Verification
from verification.play.move_graphs import faults_as_input_errors, open_move_graph
from verification.play.oracles import places_for, search_oracle, solution_for
from verification.play.policies import is_beyond_the_kernel, walk_rule_list
from verification.play.walk import Budget, analyse

ENGINES = ("runtime", "kernel")
MAX_PLAYER_STATES = 20_000_000
UNSOLVED_RUNTIME_STATES = 30_000
"""The default for the runtime engine where no solved graph bounds the walk: under a minute."""

_kernels = threading.local()


def kernel_for(game: Game) -> Kernel:
    """Return this thread's kernel for a game. Only the latest is kept, since each holds memory."""
    kernel: Kernel | None = getattr(_kernels, "latest", None)
    if kernel is None or kernel.solution.game != game:
        kernel = _kernels.latest = Kernel(solve(game))
    return kernel


@contextlib.contextmanager
def move_graph_of(player: AnyPlayer, first: Side) -> Iterator[Any]:
    """Give a player's move graph, and turn the faults of its code into an `InputError`."""
    with (
        faults_as_input_errors(player),
        contextlib.closing(open_move_graph(player, first)) as move_graph,
    ):
        yield move_graph


def usual_engine(player: AnyPlayer) -> str:
    """Return the engine that verifies a player unless another is asked for."""
    if player.is_compilable:
        return "kernel"
    return "rules" if is_beyond_the_kernel(player) else "runtime"


def unverified(
    player: AnyPlayer, first: Side, limit: LimitReached, engine: str | None = None
) -> Verification:
    """Return the verdict, which is none, on a player whose walk was interrupted."""
    return Verification.of(player, first, engine or usual_engine(player)).stopped_by(limit)


def verify_seat(
    player: Any,
    first: Side,
    engine: str | None = None,
    max_states: int | None = None,
    move_graph: Any = None,
    solving: bool = True,
) -> Verification:
    """Return a valid player's exact figures. The kernel is the default where it applies.

    The runtime engine walks `move_graph` if it is given, which spares working it out again.
    Without `solving`, the kernel asks the search oracle even about a player that only lists cells,
    which spares compiling the solver where the other players have no need of it.
    """
    if engine and engine not in ENGINES:
        raise InputError(unknown("engine", engine, ENGINES))
    engine = engine or usual_engine(player)
    if engine == "kernel" and not player.is_compilable:
        raise InputError(
            "the kernel takes player files only, and only for boards of up to "
            f"{MAX_COMPILED_CELLS} cells without facts of your own; "
            f"{player.name} needs the runtime engine"
        )
    labels = Verification.of(player, first, engine)
    if max_states is None:
        is_bounded = engine == "kernel" or player.game.fits_the_solver
        max_states = MAX_PLAYER_STATES if is_bounded else UNSOLVED_RUNTIME_STATES
    budget = Budget(max_states)
    try:
        ask_to_go_on()
        if engine == "kernel":
            return labels.with_tally(_compiled_tally(player, first, budget, solving))
        if engine == "rules":
            return walk_rule_list(player, first, max_states)
        places = places_for(player, first)
        with (
            activity(f"Verifying {labels.player}, {first} opening"),
            contextlib.nullcontext(move_graph)
            if move_graph
            else move_graph_of(player, first) as walked,
        ):
            tally = analyse(walked, places, budget)
            grounds = walked.audit()
        faults = walked.faults and dict(walked.faults)
        return dataclasses.replace(labels, faults=faults, rests_on=grounds).with_tally(tally)
    except LimitReached as limit:
        return labels.stopped_by(limit)


def stays_within(player: Any, first: Side, max_states: int) -> bool:
    """Return whether the kernel can walk a player in so many states. It asks no oracle."""
    try:
        return bool(
            player.is_compilable and LayerWalk(player, first).tally(None, Budget(max_states).spend)
        )
    except LimitReached:
        return False


def _compiled_tally(player: Any, first: Side, budget: Budget, solving: bool) -> Tally:
    if solving and solution_for(player):
        return kernel_for(player.game).tally(player.packed, first, budget.states)
    with activity(f"Verifying {player.name or 'player'}, {first} opening"):
        oracle = search_oracle(player.game, first)
        return LayerWalk(player, first).tally(oracle, budget.spend)
