"""Seeded games, for boards that are too large to walk. They prove nothing."""

from __future__ import annotations

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator
from functools import reduce
from operator import attrgetter
from random import Random
from typing import Any

from bpfiles import InputError, activity, ask_to_go_on, counted, note_progress
from games import Action, Side, State
from players import AnyPlayer, Connection, Player
from verification.explain.lines import start_game
from verification.kernel import LayerWalk
from verification.play.duels import Duel
from verification.play.figures import Verification, interval

_REPLAYS, _FEWEST_REPLAYS, _REPLAYED_RULES = 200, 20, 8000
"""A longer program is replayed in fewer games, since each of its moves takes longer."""

Ties = Callable[[State, list[Action]], list[Action]]
"""A player's selectable moves as O, in a position after a line of play."""


@contextlib.contextmanager
def live_player(player: Any, first: Side) -> Iterator[tuple[Ties, dict[str, int] | None]]:
    """Give a way to ask a player for its moves, and the count of its faults if it is outside."""
    if not player.has_threads:
        with contextlib.closing(Connection(player)) as connection:
            yield (
                (lambda at, line: list(filter(None, [connection.ask(at, line)]))),
                connection.faults,
            )
        return
    with _exit_refused(player):
        run = start_game(player, first)

    @_exit_refused(player)
    def ties(position: State, line: list[Action]) -> list[Action]:
        nonlocal run
        events = tuple(move.event for move in line)
        if run.trace != events[: len(run.trace)]:
            run.close()
            run = start_game(player, first)
        for event in events[len(run.trace) :]:
            run.step(event)
        return sorted(map(position.move_of, run.selectable()), key=attrgetter("number"))

    try:
        yield ties, None
    finally:
        run.close()


@contextlib.contextmanager
def _exit_refused(player: AnyPlayer) -> Iterator[None]:
    """Keep a player's `sys.exit()` from ending the command as if all had gone well."""
    try:
        yield
    except SystemExit:
        raise InputError(f"{player.name} calls sys.exit() during a game") from None


def sample_seat(player: AnyPlayer, first: Side, games: int, seed: int) -> Verification:
    """Return a player's results against a uniform X."""
    with live_player(player, first) as (ties, faults):
        counts = _play(player.game.start(first), ties, None, games, seed)
    stalls = counts["O stalls"]
    return dataclasses.replace(
        Verification.of(player, first, "runtime"),
        basis="sampled",
        optimal=False if stalls else None,
        never_loses=False if stalls or counts["X"] else None,
        win_probability=counts["O"] / games,
        loss_probability=counts["X"] / games,
        paths=games,
        wins=counts["O"],
        draws=counts["draw"],
        losses=counts["X"],
        stalls=stalls,
        faults=faults,
        intervals={
            "win_probability": interval(counts["O"], games),
            "loss_probability": interval(counts["X"], games),
        },
    )


def replay_sample(player: Player, first: Side) -> int:
    """Hold the kernel's ties in seeded games against the runtime's; return the number of games."""
    games = min(_REPLAYS, max(_REPLAYED_RULES // len(player.rules or [0]), _FEWEST_REPLAYS))
    with activity("Replaying sampled games"), live_player(player, first) as (ties, _):
        for line, expected in LayerWalk(player, first).sample(games, seed=1):
            ask_to_go_on()
            position = reduce(lambda at, move: at.after(move), line, player.game.start(first))
            if ties(position, list(line)) != expected:
                raise RuntimeError(f"the engines disagree after {' '.join(map(str, line))}")
    return games


def sample_duel(opener: AnyPlayer, second: AnyPlayer, games: int, seed: int) -> Duel:
    """Return the results of two players against each other."""
    with live_player(opener, "O") as (noughts, _), live_player(second, "X") as (crosses, _):
        counts = _play(
            opener.game.start("O"), noughts, crosses, games, seed, opener.game.start("X")
        )
    results = (counts["O"] + counts["X stalls"], counts["draw"], counts["X"] + counts["O stalls"])
    keys = ("win_probability", "draw_probability", "loss_probability")
    win, draw, loss = (count / games for count in results)
    return Duel(
        str(opener.name), str(second.name), "sampled", games, *results,
        counts["X stalls"] + counts["O stalls"], win, draw, loss,
        {key: interval(count, games) for key, count in zip(keys, results, strict=True)},
    )  # fmt: skip


def _play(
    start: State, noughts: Ties, crosses: Ties | None, games: int, seed: int, mirrored: Any = None
) -> Counter[str]:
    """Without `crosses`, X is uniform. With it, it sees itself as O in the `mirrored` game."""
    random, counts = Random(seed), Counter[str]()
    for played in range(games):
        note_progress(played, f"of {counted(games, 'game')}")
        position, mirror, line = start, mirrored, list[Action]()
        while not (result := position.result()):
            if position.turn == "O":
                moves = noughts(position, line)
            elif crosses is None:
                moves = list(position.moves())
            else:
                seen = crosses(mirror, [move.swapped() for move in line])
                moves = [move.swapped() for move in seen]
            if not moves:
                result = f"{position.turn} stalls"
                break
            line.append(random.choice(moves))
            position = position.after(line[-1])
            mirror = mirror and mirror.after(mirror.parse(str(line[-1].swapped())))
        counts[result] += 1
    return counts
