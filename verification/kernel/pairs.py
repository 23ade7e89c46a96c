"""Two player files walked together on a solved board, a whole layer of states at a time.

A state is a position with both players' memories, and the walk follows the moves that both allow.
In opposite seats that is a duel. In the same seat, it finds where they would move differently.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on, note_progress
from games.arena import Side
from games.board.compiled.bitboards import OPEN
from games.solution import Solution
from players.player import Player
from verification.kernel.bids import Moves, distinct_rows
from verification.kernel.layers import BYTES_PER_EDGE, CHUNK, BoardStepper
from verification.kernel.move_facts import Ints, Mask

_HALF = 32
"""A solved board has at most so many cells, so both sides' marks fit one word."""


class DifferingTies(NamedTuple):
    """A place of the solved graph at which the players' ties, given by number, differ."""

    place: int
    ties: tuple[list[int], list[int]]
    chance: float


class _States(NamedTuple):
    """The pairs of states after one number of moves, in the order of their lowest line of play."""

    rows: NDArray[np.int64]
    """The marks of the side to move, the other side's, and then each player's memory."""
    places: NDArray[np.int32]
    paths: Ints
    """They become Python's integers before they could overflow."""
    chances: NDArray[np.float64]


class _Chunk(NamedTuple):
    """Some states of one layer, with all their legal moves."""

    plies: int
    states: _States
    moves: Moves
    targets: NDArray[np.int32]
    """For each move, the place that it leads to."""
    chosen: tuple[Mask, Mask]
    """For each player, the moves that it may make, or that its X may."""
    shares: NDArray[np.float64]
    """For each move, the chance of reaching its state and making it."""

    def how_many(self, of: Mask) -> NDArray[np.intp]:
        """Return how many of these moves each state has."""
        return np.bincount(self.moves.source[of], minlength=len(self.states.rows))

    def mask(self, of: Mask) -> NDArray[np.uint64]:
        """Return these moves of each state, as a bit for each number."""
        masks = np.zeros(len(self.states.rows), np.uint64)
        bits = np.uint64(1) << self.moves.number[of].astype(np.uint64)
        np.bitwise_or.at(masks, self.moves.source[of], bits)
        return masks


def play_out(
    opener: Player, second: Player, solution: Solution
) -> tuple[Counter[str], dict[str, list[float]]]:
    """Return the games between two players by result, and their chances. The opener is O."""
    counts = Counter[str]()
    chances: dict[str, list[float]] = {"O": [], "draw": [], "X": []}
    for chunk in _walk(BoardStepper(opener, "O"), BoardStepper(second, "X"), solution):
        mover, waiter = ("X", "O") if chunk.plies % 2 else ("O", "X")
        made = chunk.chosen[0] & chunk.chosen[1]
        for result, name in ((1, mover), (0, "draw"), (-1, waiter)):
            ending = made & (chunk.moves.result == result)
            counts[name] += int(chunk.states.paths[chunk.moves.source[ending]].sum())
            chances[name].append(float(chunk.shares[ending].sum()))
        stalled = chunk.how_many(made) == 0
        for name in (waiter, "forfeit"):
            counts[name] += int(chunk.states.paths[stalled].sum())
        chances[waiter].append(float(chunk.states.chances[stalled].sum()))
    return counts, chances


def likeliest_disagreements(
    players: tuple[Player, Player], solution: Solution, first: Side, most: int
) -> list[DifferingTies]:
    """Return the `most` likeliest in which someone errs, and as many in which nobody does.

    A position counts as one with its images, if the same players are right in them.
    """
    value, parts = solution.graph.value, []
    for chunk in _walk(BoardStepper(players[0], first), BoardStepper(players[1], first), solution):
        states, (left, right) = chunk.states, map(chunk.mask, chunk.chosen)
        optimal = chunk.mask(value[chunk.targets] == value[states.places[chunk.moves.source]])
        are_right = [(ties != 0) & (ties & ~optimal == 0) for ties in (left, right)]
        marks = states.rows[:, :2]
        if chunk.plies % 2:  # Put the opener's first, so that one board is always one key.
            marks = marks[:, ::-1]
        columns = (marks, np.column_stack(are_right), states.places, left, right, states.chances)
        parts.append([column[left != right] for column in columns])
    marks, is_right, places, left, right, chances = map(np.concatenate, zip(*parts, strict=True))

    keys = np.zeros((len(places), 4), np.int64)
    keys[:, 0], keys[:, 2:] = _least_image(marks, players[0].board.symmetries), is_right
    groups, firsts = distinct_rows(keys)
    totals = np.bincount(groups, chances, len(firsts))
    ordered = np.argsort(-totals.round(12), kind="stable")
    is_harmless = is_right[firsts[ordered]].all(axis=1)
    kept = [*ordered[~is_harmless][:most], *ordered[is_harmless][:most]]
    return [
        DifferingTies(int(places[row]), (_bits(left[row]), _bits(right[row])), float(total))
        for row, total in zip(firsts[kept], totals[kept], strict=True)
    ]


def _walk(one: BoardStepper, another: BoardStepper, solution: Solution) -> Iterator[_Chunk]:
    """Yield every pair of states that is not over, along the moves that both players allow."""
    graph, split = solution.graph, one.first_row().shape[1]
    rows = np.hstack([one.first_row(), another.first_row()[:, 2:]])
    layer = _States(rows, np.zeros(1, np.int32), np.ones(1, np.int64), np.ones(1))
    plies = visited = 0
    while len(layer.rows):
        if layer.paths.dtype != object and layer.paths.sum(dtype=float) * 2 * _HALF >= 2**62:
            layer = layer._replace(paths=layer.paths.astype(object))
        arrivals = []
        for start in range(0, len(layer.rows), CHUNK):
            ask_to_go_on()
            states = _States._make(column[start : start + CHUNK] for column in layer)
            own = states.rows[:, :split], np.hstack([states.rows[:, :2], states.rows[:, split:]])
            moves, left = one.choices(own[0], plies)
            right = another.choices(own[1], plies)[1]
            source = moves.source
            # Here as in the solved graph, a state's moves are listed lowest first.
            ranks = np.arange(len(source)) - source.searchsorted(source)
            targets = graph.edge_target[graph.edge_start[states.places[source]] + ranks]
            ties = _ties(source, left, right, is_duel=one.first != another.first)
            shares = states.chances[source] / ties[source]
            yield _Chunk(plies, states, moves, targets, (left, right), shares)

            going = left & right & (moves.result == OPEN)
            made = moves.only(going)
            after = [one.after(own[0], made, plies), another.after(own[1], made, plies)[:, 2:]]
            paths = states.paths[made.source]
            arrivals.append(_States(np.hstack(after), targets[going], paths, shares[going]))
        visited += len(layer.rows)
        note_progress(visited, "states")
        layer, plies = _merged(arrivals), plies + 1


def _ties(source: Ints, left: Mask, right: Mask, is_duel: bool) -> Ints:
    """Return among how many moves each state's chance is shared.

    In a duel they are the mover's ties, which its opponent's X allows. Otherwise they are the ties
    of the player that has more.
    """
    counts = [np.bincount(source[chosen], minlength=source[-1] + 1) for chosen in (left, right)]
    ties: Ints = np.minimum(*counts) if is_duel else np.maximum(*counts)
    return ties.clip(min=1)


def _merged(arrivals: list[_States]) -> _States:
    ask_to_go_on(sum(2 * part.rows.nbytes + BYTES_PER_EDGE * len(part.rows) for part in arrivals))
    every = _States(*map(np.concatenate, zip(*arrivals, strict=True)))
    numbers, firsts = distinct_rows(every.rows)
    paths = np.zeros(len(firsts), every.paths.dtype)
    np.add.at(paths, numbers, every.paths)
    chances = np.bincount(numbers, every.chances, len(firsts)).astype(np.float64)
    return _States(every.rows[firsts], every.places[firsts], paths, chances)


def _least_image(marks: Ints, symmetries: tuple[tuple[int, ...], ...]) -> NDArray[np.int64]:
    """Return one number for each board, which is the same for all its images."""
    least = boards = marks[:, 0] | marks[:, 1] << _HALF
    for symmetry in symmetries[1:]:
        ask_to_go_on()
        images = np.zeros_like(boards)
        for cell, image in enumerate(symmetry):
            images |= (boards >> cell & (1 | 1 << _HALF)) << (image - 1)
        least = np.minimum(least, images)
    return np.asarray(least, np.int64)


def _bits(mask: np.uint64) -> list[int]:
    return [number for number in range(2 * _HALF) if int(mask) >> number & 1]
