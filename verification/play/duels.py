"""Several players of one game: each in both seats, and each pair head to head.

A *duel* is every game between two players. A *difference* is a position that two players both
reach, and in which they would move differently. Both come from a walk over the product of two move
graphs: the reference walk, or the kernel's if it takes both players.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import logging
import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

from bpfiles.budget import Budget, activity
from games.arena import SIDES, Action, Arena, Side, State, other
from games.graph import total
from games.solution import Solution
from players.catalogue import AnyPlayer
from players.player import Player
from verification.kernel.pairs import likeliest_disagreements, play_out
from verification.play.engines import fits_the_kernel, moves_for, verify_seat
from verification.play.figures import BothSeats, probability
from verification.play.move_graphs import MoveGraph, PlayerMoves
from verification.play.sampling import (
    CUT,
    as_crosses,
    interval_with_cuts,
    live_player,
    sample_seat,
    sampled_games,
)
from verification.play.walk import visits

_DIFFERENCES_KEPT = 3
"""Of those in which a player errs, and again of those in which neither does."""


@dataclass(frozen=True)
class Duel:
    """Every game between two players, as the opener sees them. A stall forfeits the game.

    Play without end is a draw, and a count that a loop makes endless is `None`.
    """

    opener: str
    second: str
    basis: str
    paths: int | None
    wins: int | None
    draws: int | None
    losses: int | None
    forfeits: int | None
    """How many of the wins and losses came from a stall."""
    win_probability: float
    draw_probability: float
    loss_probability: float
    intervals: dict[str, tuple[float, float]] | None = None
    """On a sampled basis, the 95% confidence interval of each probability."""
    endless_probability: float | None = None
    """In a game with loops, the part of `draw_probability` in which play never ends."""
    cut: int | None = None
    """On a sampled basis, how many of the draws are games that were cut short, if any."""

    def to_json(self) -> dict[str, Any]:
        """Return the results as plain data."""
        absent = [key for key in ("endless_probability", "cut") if getattr(self, key) is None]
        return {key: value for key, value in dataclasses.asdict(self).items() if key not in absent}


class Difference(NamedTuple):
    """A position that both players reach, and what each may play there."""

    players: tuple[str, str]
    first: Side
    position: State
    probability: float
    """Of reaching it, or one of its images, along moves that both players make.

    In a game with loops, only lines on which they have not yet differed count.
    """
    moves: tuple[list[Action], list[Action]]
    right: list[str]
    """The players all of whose moves there are optimal."""
    wrong: list[Action]
    """The moves of either that are not."""

    def to_json(self) -> dict[str, Any]:
        """Return the difference as plain data."""
        return {
            "players": list(self.players),
            "first": self.first,
            "board": self.position.rows(),
            "probability": self.probability,
            "moves": [list(map(str, moves)) for moves in self.moves],
            "right": self.right,
            "wrong": list(map(str, self.wrong)),
        }


def compare_exactly(
    players: Mapping[str, AnyPlayer], solution: Solution
) -> tuple[dict[str, BothSeats], list[Duel], list[Difference]]:
    """Return each player's figures, a duel for each ordered pair, and where each pair differs."""
    compiled = {name: player for name, player in players.items() if fits_the_kernel(player)}
    has_loops = any(solution.opened_by(first).has_loops for first in SIDES)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def graph(name: str, first: Side) -> PlayerMoves:
            """Only a player that the kernel cannot take, or one that meets it, needs a graph."""
            return stack.enter_context(moves_for(players[name], first))

        def duel_of(a: str, b: str) -> Duel | None:
            if a in compiled and b in compiled:
                return compiled_duel((a, b), (compiled[a], compiled[b]), solution)
            is_exhaustive = players[a].basis == players[b].basis == "exhaustive"
            basis = "exhaustive" if is_exhaustive else "assumed"
            return duel((a, b), (graph(a, "O"), graph(b, "X")), players[a].game, basis, has_loops)

        def differences_of(a: str, b: str, first: Side) -> list[Difference]:
            if a in compiled and b in compiled:
                return compiled_differences((a, b), (compiled[a], compiled[b]), solution, first)
            return find_differences((a, b), (graph(a, first), graph(b, first)), solution, first)

        figures = {name: BothSeats() for name in players}
        for (name, player), first in product(players.items(), SIDES):
            move_graph = None if name in compiled else graph(name, first)
            figures[name][first] = verify_seat(player, first, move_graph=move_graph)
        stack.enter_context(activity("Playing head to head"))
        # With loops, only a finished walk shows that a player's graph has an end.
        walked = [name for name in players if not has_loops or _is_whole(figures[name])]
        duels = [duel_of(a, b) for a, b in permutations(walked, 2)]
        if None in duels:
            notice = "The sides of this game are not alike, so two players of O cannot meet."
            logging.getLogger("bpevo").info(notice)
        differences = []
        for (a, b), first in product(combinations(walked, 2), SIDES):
            differences += differences_of(a, b, first)
    return figures, [found for found in duels if found], differences


def _is_whole(figures: BothSeats) -> bool:
    return all(seat.basis != "incomplete" for seat in figures.values())


def compare_by_sampling(
    players: Mapping[str, AnyPlayer], games: int, seed: int
) -> tuple[dict[str, BothSeats], list[Duel]]:
    """Return each player's figures and a duel for each ordered pair, each from so many games."""
    with activity("Sampling"):
        figures = {
            name: BothSeats({first: sample_seat(player, first, games, seed) for first in SIDES})
            for name, player in players.items()
        }
        duels = [sample_duel(a, b, games, seed) for a, b in permutations(players.values(), 2)]
    return figures, duels


def sample_duel(opener: AnyPlayer, second: AnyPlayer, games: int, seed: int) -> Duel:
    """Return the results of two players in so many seeded games."""
    game = opener.game
    with live_player(opener, "O") as (noughts, _), live_player(second, "X") as (mirrored, _):
        crosses = as_crosses(mirrored, game.start("X"))
        played = sampled_games(game.start("O"), noughts, crosses, games, seed)
        counts = Counter(one.outcome for one in played)
    wins, draws = counts["O"] + counts["X stalls"], counts["draw"] + counts[CUT]
    losses, cut = counts["X"] + counts["O stalls"], counts[CUT]
    return Duel(
        opener=str(opener.name),
        second=str(second.name),
        basis="sampled",
        paths=games,
        wins=wins,
        draws=draws,
        losses=losses,
        forfeits=counts["X stalls"] + counts["O stalls"],
        win_probability=wins / games,
        draw_probability=draws / games,
        loss_probability=losses / games,
        intervals={
            "win_probability": interval_with_cuts(wins, cut, games),
            "draw_probability": interval_with_cuts(draws - cut, cut, games),
            "loss_probability": interval_with_cuts(losses, cut, games),
        },
        cut=cut or None,
    )


class _Meeting(NamedTuple):
    """A node of a duel: the position as each player sees it, and each player's own node."""

    position: State
    mirror: State
    opener: object
    second: object

    def is_mirrored(self) -> bool:
        """Return whether both see the same moves, or result, with the sides swapped."""
        result = self.position.result()
        swapped_result = {"X": "O", "O": "X"}.get(result or "", result)
        swapped_moves = [move.swapped() for move in self.position.moves()]
        return swapped_moves == list(self.mirror.moves()) and swapped_result == self.mirror.result()


def duel(
    names: tuple[str, str],
    graphs: tuple[MoveGraph, MoveGraph],
    game: Arena,
    basis: str,
    has_loops: bool = False,
) -> Duel | None:
    """Walk two graphs together. Each player is O in its own; the first was made with O opening.

    A move's number is the same for both sides, which is all that swapping the marks takes.
    There is no duel in a game that is not the same with its sides swapped.
    """

    def options(node: _Meeting) -> dict[int, _Meeting]:
        position, mirror = node.position, node.mirror
        if position.result() or not node.is_mirrored():
            return {}
        opener, second = graphs[0].options(node.opener), graphs[1].options(node.second)
        following = {}
        for move in opener if position.turn == "O" else second:
            after = position.after(position.move(move)), mirror.after(mirror.move(move))
            following[move] = _Meeting(*after, opener[move], second[move])
        return following

    counts: dict[str, int | None] = dict.fromkeys(("O", "draw", "X", "forfeit"), 0)
    chances: dict[str, list[float]] = {"O": [], "draw": [], "X": []}
    endless: list[float] = []
    start = _Meeting(game.start("O"), game.start("X"), graphs[0].start, graphs[1].start)
    for visit in visits(start, options, Budget(), loops=has_loops):
        if visit.paths is None:  # It lies on a loop or behind one, and play can stay in that.
            counts["draw"] = None
        if visit.is_trapped:
            endless.append(visit.chance)
        if visit.following:
            continue
        if not visit.node.is_mirrored():
            return None
        result = visit.node.position.result()
        if result is None:
            result = other(visit.node.position.turn)
            counts["forfeit"] = total([counts["forfeit"], visit.paths])
        counts[result] = total([counts[result], visit.paths])
        chances[result].append(visit.chance)
    chances["draw"] += endless
    found = _added_up(names, basis, counts, chances)
    if not has_loops:
        return found
    return dataclasses.replace(found, endless_probability=_chance_of(endless, chances))


def compiled_duel(
    names: tuple[str, str], players: tuple[Player, Player], solution: Solution
) -> Duel:
    """Return the `duel` of two players that the kernel can take, without running b-threads."""
    counts, chances = play_out(*players, solution)
    possible = {result: [chance for chance in own if chance] for result, own in chances.items()}
    return _added_up(names, "exhaustive", counts, possible)


def _added_up(
    names: tuple[str, str],
    basis: str,
    counts: Mapping[str, int | None],
    chances: dict[str, list[float]],
) -> Duel:
    win, draw, loss = (_chance_of(chances[key], chances) for key in ("O", "draw", "X"))
    wins, draws, losses, forfeits = (counts[key] for key in ("O", "draw", "X", "forfeit"))
    paths = total([wins, draws, losses])
    return Duel(*names, basis, paths, wins, draws, losses, forfeits, win, draw, loss)


def _chance_of(some: list[float], chances: dict[str, list[float]]) -> float:
    """Add up some of the chances of a duel's ends. Only none of them gives 0, and only all 1."""
    return probability(math.fsum(some), len(some), sum(map(len, chances.values())))


class _Pair(NamedTuple):
    """A node of two players in the same seat: their position's place, and each one's own node."""

    place: int
    left: object
    right: object


def find_differences(
    names: tuple[str, str], graphs: tuple[MoveGraph, MoveGraph], solution: Solution, first: Side
) -> list[Difference]:
    """Return the likeliest few differences in which someone errs, and then the harmless ones."""
    solution = solution.opened_by(first)

    @functools.lru_cache(maxsize=1)  # Each node is asked about three times in a row.
    def both(node: _Pair) -> tuple[dict[int, object], dict[int, object]]:
        return graphs[0].options(node.left), graphs[1].options(node.right)

    def shared(node: _Pair) -> dict[int, _Pair]:
        left, right = both(node)
        if solution.has_loops and left.keys() != right.keys():
            return {}  # Or else play could come back here, and its chance would count again.
        legal = solution.successors(node.place)
        return {move: _Pair(legal[move], left[move], right[move]) for move in left if move in right}

    def most_ties(node: _Pair) -> int:
        return max(map(len, both(node)))

    found: dict[Hashable, Difference] = {}
    start = _Pair(0, graphs[0].start, graphs[1].start)
    for visit in visits(start, shared, Budget(), most_ties, solution.has_loops):
        left, right = both(visit.node)
        if left.keys() != right.keys():
            ties = list(left), list(right)
            new = _difference(names, solution, first, visit.node.place, ties, 0.0)
            key = new.position.canonical(), *new.right
            earlier = found.get(key, new)
            found[key] = earlier._replace(probability=earlier.probability + visit.chance)
    ordered = sorted(found.values(), key=lambda difference: -round(difference.probability, 12))
    harmless = [difference for difference in ordered if len(difference.right) == 2]
    harmful = [difference for difference in ordered if len(difference.right) < 2]
    return harmful[:_DIFFERENCES_KEPT] + harmless[:_DIFFERENCES_KEPT]


def compiled_differences(
    names: tuple[str, str], players: tuple[Player, Player], solution: Solution, first: Side
) -> list[Difference]:
    """Like `find_differences`, for two players that the kernel can take."""
    found = likeliest_disagreements(players, solution, first, _DIFFERENCES_KEPT)
    return [_difference(names, solution, first, *disagreement) for disagreement in found]


def _difference(
    names: tuple[str, str],
    solution: Solution,
    first: Side,
    place: int,
    ties: tuple[list[int], list[int]],
    chance: float,
) -> Difference:
    position, optimal = solution.position(place, first), set(solution.optimal_numbers(place))
    right = [name for name, own in zip(names, ties, strict=True) if own and optimal.issuperset(own)]
    moves = list(map(position.move, ties[0])), list(map(position.move, ties[1]))
    wrong = [position.move(number) for number in sorted({*ties[0], *ties[1]} - optimal)]
    return Difference(names, first, position, chance, moves, right, wrong)
