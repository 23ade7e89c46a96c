"""Seeded games on the plain runtime, for games that are too large to walk. They prove nothing.

A game with loops may never end, and a sample cannot tell, since players have memory and ties. So a
game that goes on for long after a position has come back is *cut*. It counts as a draw, and the
intervals allow for any other end. A game without loops is never cut.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator
from operator import attrgetter
from random import Random
from typing import NamedTuple

from bp import Run
from bpfiles.budget import ask_to_go_on, note_progress
from bpfiles.errors import InputError, counted
from games.arena import Action, Side, State
from players.catalogue import AnyPlayer, with_rules
from players.outside import Connection, OutsidePlayer
from verification.play.engines import RUNTIME
from verification.play.figures import Verification, interval

Ties = Callable[[State, list[Action]], list[Action]]
"""The moves that one side may select, in a position after a line of play."""
MOVES_AFTER_A_RETURN = 300
"""How long a game may go on once a position has come back."""
CUT = "cut"


class SampledGame(NamedTuple):
    """One game, as it was played."""

    line: list[Action]
    options: list[list[Action]]
    """For each turn, the moves from which one was drawn. A stall or a cut adds a last turn."""
    outcome: str
    """The winner, `draw`, `X stalls`, `O stalls` or `cut`."""


def sampled_games(
    start: State, noughts: Ties, crosses: Ties, games: int, seed: int
) -> Iterator[SampledGame]:
    """Play games in which each side picks evenly among its ties.

    >>> from games import load_game
    >>> start = load_game("mnk:columns=2,rows=2,connect=2").start("X")
    >>> [game.outcome for game in sampled_games(start, any_move, any_move, 3, seed=1)]
    ['X', 'X', 'X']
    """
    random = Random(seed)
    for played in range(games):
        ask_to_go_on()
        note_progress(played, f"of {counted(games, 'game')}")
        yield _sampled_game(start, noughts, crosses, random)


def _sampled_game(position: State, noughts: Ties, crosses: Ties, random: Random) -> SampledGame:
    line: list[Action] = []
    options: list[list[Action]] = []
    seen, most_moves = {position}, None
    while not (result := position.result()):
        ties = noughts if position.turn == "O" else crosses
        options.append(ties(position, line))
        if not options[-1]:
            return SampledGame(line, options, f"{position.turn} stalls")
        if len(line) == most_moves:
            return SampledGame(line, options, CUT)
        line.append(random.choice(options[-1]))
        position = position.after(line[-1])
        if most_moves is None and position in seen:
            most_moves = len(line) + MOVES_AFTER_A_RETURN
        seen.add(position)
    return SampledGame(line, options, result)


def interval_with_cuts(count: int, cut: int, games: int) -> tuple[float, float]:
    """Return the interval of an ending's chance, which each game that was `cut` may have had."""
    return interval(count, games)[0], interval(count + cut, games)[1]


def any_move(position: State, line: list[Action]) -> list[Action]:
    """Return the `Ties` of a side that plays at random."""
    return list(position.moves())


def start_game(player: AnyPlayer, first: Side) -> Run:
    """Start the rules and the player, with an X that accepts any move given to `Run.step`."""
    return with_rules(player, first).start()


@contextlib.contextmanager
def live_player(player: AnyPlayer, first: Side) -> Iterator[tuple[Ties, dict[str, int] | None]]:
    """Give a player's `Ties` as O, and the count of its faults if it is an outside program."""
    if isinstance(player, OutsidePlayer):
        with contextlib.closing(Connection(player)) as connection:

            def answer(position: State, line: list[Action]) -> list[Action]:
                move = connection.ask(position, line)
                return [move] if move else []

            yield answer, connection.faults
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


def as_crosses(ties: Ties, mirrored_start: State) -> Ties:
    """Return a player's `Ties` as X. It sees itself as O, in a game with the sides swapped."""
    # The last line that it was shown, and the position before and after each move.
    seen: list[Action] = []
    mirrors = [mirrored_start]

    def swapped_ties(position: State, line: list[Action]) -> list[Action]:
        swapped = [move.swapped() for move in line]
        if seen != swapped[: len(seen)]:
            del seen[:], mirrors[1:]
        for move in swapped[len(seen) :]:
            seen.append(move)
            mirrors.append(mirrors[-1].after(mirrors[-1].parse(str(move))))
        return [move.swapped() for move in ties(mirrors[-1], swapped)]

    return swapped_ties


def sample_seat(player: AnyPlayer, first: Side, games: int, seed: int) -> Verification:
    """Return a player's results against a uniform X."""
    with live_player(player, first) as (ties, faults):
        played = sampled_games(player.game.start(first), ties, any_move, games, seed)
        counts = Counter(game.outcome for game in played)
    stalls, cut = counts["O stalls"], counts[CUT]
    return dataclasses.replace(
        Verification.of(player, first, RUNTIME),
        basis="sampled",
        optimal=False if stalls else None,
        never_loses=False if stalls or counts["X"] else None,
        win_probability=counts["O"] / games,
        loss_probability=counts["X"] / games,
        paths=games,
        wins=counts["O"],
        draws=counts["draw"] + cut,
        losses=counts["X"],
        stalls=stalls,
        faults=faults,
        cut=cut or None,
        intervals={
            "win_probability": interval_with_cuts(counts["O"], cut, games),
            "loss_probability": interval_with_cuts(counts["X"], cut, games),
        },
    )
