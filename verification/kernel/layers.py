"""The walk that needs no solved graph: all the states that a player reaches, a move at a time."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles import LimitReached, ask_to_go_on
from games import Move, OutOfSteps, SearchOracle, Side, other
from games.lowlevel import OPEN, board_of
from players import Player
from verification.kernel.bids import Bids, Moves, list_moves, narrow_values, number_rows
from verification.play.figures import SUMS, LimitAfterDefeat, Tally

CHUNK = 40_000
_RESULTS = {1: "O", 0: "draw", -1: "X"}


class _Layer(NamedTuple):
    """The states after one number of moves, in the order of their lowest line of play."""

    rows: NDArray[np.int64]
    """The marks of the side to move, the other side's, and then the b-threads' memory."""
    result: NDArray[np.int8]
    """For O, or `OPEN`."""
    value: NDArray[np.int8]
    """For O. Without an oracle, it is 0 throughout."""
    paths: NDArray
    """A row for all paths, and one for those on which O's moves are all optimal."""
    chances: NDArray[np.float64]
    """The chances of the same."""


class _Edges(NamedTuple):
    source: NDArray[np.int32]
    number: NDArray[np.int8]
    result: NDArray[np.int8]
    rows: NDArray[np.int64]


class Stepper:
    """One player's moves in one seat, from many states at once. A state is a row of a `_Layer`."""

    def __init__(self, player: Player, first: Side) -> None:
        self._game, self.first, self._bids = player.game, first, Bids(player)

    def o_moves(self, plies: int) -> bool:
        """Return whether it is O's turn after so many moves."""
        return (plies % 2 == 0) == (self.first == "O")

    def first_row(self) -> NDArray[np.int64]:
        """Return the state at the start, as the one row of an array."""
        return np.hstack([np.zeros((1, 2), np.int64), self._bids.first_memory().view(np.int64)])

    def choices(self, rows: NDArray, plies: int) -> tuple[Moves, NDArray[np.bool_]]:
        """Return the legal moves in states that are not over, and which of them can be played."""
        own, theirs = rows[:, 0].copy(), rows[:, 1].copy()
        out = np.empty((len(Moves._fields), len(rows) * self._game.most_moves), np.int64)
        moves = Moves(*out[:, : list_moves(board_of(self._game), own, theirs, plies, out)])
        if not self.o_moves(plies):
            return moves, np.ones(len(moves.source), np.bool_)
        return moves, self._bids.selectable(own, theirs, _memory(rows), moves)

    def after(self, rows: NDArray, moves: Moves, plies: int) -> NDArray[np.int64]:
        """Return the state after each move."""
        memory = self._bids.memory_after(_memory(rows), moves, self.o_moves(plies))
        memory[moves.result != OPEN] = 0
        return np.column_stack([moves.waiter, moves.mover, memory.view(np.int64)])


class LayerWalk:
    """One player in one seat, on a board of at most `MAX_COMPILED_CELLS` cells."""

    def __init__(self, player: Player, first: Side) -> None:
        self._game, self._first, self._stepper = player.game, first, Stepper(player, first)
        self._oracle: SearchOracle | None = None
        self._sums: dict[str, list[float]] = {name: [] for name in SUMS}
        # For each move made, each state's first parent and the move from there.
        self._arrivals: list[tuple[NDArray, NDArray]] = []

    def tally(self, oracle: SearchOracle | None, spend: Callable[[int], None]) -> Tally:
        """Add up all figures. `spend` is told the number of states so far."""
        self._oracle = oracle
        value = oracle.value(self._game.start(self._first)) if oracle else "draw"
        worth = np.array([("X", "draw", "O").index(value) - 1], np.int8)
        ones = np.ones((2, 1), np.int64)
        layer = _Layer(
            self._stepper.first_row(), np.array([OPEN], np.int8), worth, ones, np.ones((2, 1))
        )
        counts, states = Counter[str](), 0
        mistake: Any = None
        defeat: Any = None

        def spend_more(more: int) -> None:
            nonlocal states
            spend(states := states + more)

        try:
            spend_more(1)
            while len(layer.rows):
                edges = self._edges(layer, spend_more)
                ties = np.bincount(edges.source, minlength=len(layer.rows))
                stalled = (layer.result == OPEN) & (ties == 0)
                self._count_endings(layer, stalled, counts)
                defeat = defeat or self._first_defeat(layer, stalled)
                following, arrival, right = self._merged(layer, edges, ties, spend_more)
                if self._stepper.o_moves(len(self._arrivals)):
                    shares = layer.chances[0, edges.source] / ties[edges.source]
                    bad = shares[~right].sum(), layer.chances[0, stalled].sum()
                    self._sums["good_decisions"].append(shares[right].sum())
                    self._sums["bad_decisions"] += bad
                    mistake = mistake or self._first_mistake(stalled, edges, right)
                self._arrivals.append(arrival)
                layer = following
        except LimitReached as limit:
            raise (LimitAfterDefeat(limit, defeat) if defeat else limit) from None
        totals: Any = [counts[key] for key in ("O", "draw", "X", "stall", "optimal")]
        totals += map(math.fsum, self._sums.values())
        ending = (mistake, value) if self._oracle else (defeat, None)
        return Tally._make([*totals, states, *ending])

    def sample(self, games: int, seed: int) -> Iterator[tuple[list[Move], list[Move]]]:
        """Play random games; for each turn of O's, yield the line so far and O's ties."""
        random, rows = np.random.default_rng(seed), self._stepper.first_row().repeat(games, axis=0)
        lines: list[list[Move]] = [[] for _ in range(games)]
        turns: list[list[tuple[list[Move], list[Move]]]] = [[] for _ in range(games)]
        playing, plies = np.arange(games), 0
        while len(playing):
            moves, chosen = self._stepper.choices(rows, plies)
            side: Side = "O" if self._stepper.o_moves(plies) else "X"
            picked = []
            for row, game in enumerate(playing.tolist()):
                options = np.flatnonzero(chosen & (moves.source == row))
                ties = [Move.numbered(side, number) for number in moves.number[options]]
                turns[game] += [(list(lines[game]), ties)] * (side == "O")
                if ties:
                    lines[game].append(ties[index := random.integers(len(ties))])
                    picked += [options[index]] * int(moves.result[options[index]] == OPEN)
            made = Moves(*[column[picked] for column in moves])
            playing, rows, plies = (
                playing[made.source],
                self._stepper.after(rows, made, plies),
                plies + 1,
            )
        return (turn for game in turns for turn in game)

    def _edges(self, layer: _Layer, spend_more: Callable[[int], None]) -> _Edges:
        plies, going = len(self._arrivals), np.flatnonzero(layer.result == OPEN)
        nothing = np.empty(0, np.int8)
        parts = [_Edges(np.empty(0, np.int32), nothing, nothing, layer.rows[:0])]
        for start in range(0, len(going), CHUNK):
            spend_more(0)
            rows = layer.rows[places := going[start : start + CHUNK]]
            moves, chosen = self._stepper.choices(rows, plies)
            if self._stepper.o_moves(plies):
                self._count_tactics(layer.chances[0, places], moves, chosen)
                moves = Moves(*[column[chosen] for column in moves])
            sign = 1 if self._stepper.o_moves(plies) else -1
            result = np.where(moves.result == OPEN, OPEN, sign * moves.result).astype(np.int8)
            source, number = places[moves.source].astype(np.int32), moves.number.astype(np.int8)
            parts.append(_Edges(source, number, result, self._stepper.after(rows, moves, plies)))
        ask_to_go_on(sum(part.rows.nbytes + 60 * len(part.rows) for part in parts))
        return _Edges(*map(np.concatenate, zip(*parts, strict=True)))

    def _merged(
        self, layer: _Layer, edges: _Edges, ties: NDArray, spend_more: Callable[[int], None]
    ) -> tuple[_Layer, Any, NDArray]:
        """Return the next layer, how its states are first reached, and which edges are optimal."""
        count = len(edges.source)
        target, firsts = np.empty(count, np.int32), np.empty(count, np.int32)
        table = np.zeros(2 << count.bit_length(), np.int32)
        firsts = firsts[: number_rows(edges.rows, table, target, firsts)]
        spend_more(len(firsts))  # Before their values are searched for, which takes the longest.
        rows, result, parents = edges.rows[firsts], edges.result[firsts], edges.source[firsts]
        value = self._values(rows, result, layer.value[parents])
        right = np.ones(count, np.bool_)
        if self._oracle and self._stepper.o_moves(len(self._arrivals)):
            right = value[target] == layer.value[edges.source]
        paths = layer.paths
        if paths.dtype != object and paths[0].sum(dtype=float) * ties.max() >= 2**62:
            paths = paths.astype(object)
        new_paths, new_chances = np.zeros((2, len(rows)), paths.dtype), np.zeros((2, len(rows)))
        selections: Any = (slice(None), right)
        for kind, kept in enumerate(selections):
            source = edges.source[kept]
            np.add.at(new_paths[kind], target[kept], paths[kind, source])
            np.add.at(new_chances[kind], target[kept], layer.chances[kind, source] / ties[source])
        following = _Layer(rows, result, value, new_paths, new_chances)
        return following, (parents, edges.number[firsts]), right

    def _values(self, rows: NDArray, result: NDArray, before: NDArray) -> NDArray[np.int8]:
        """No move gives its side more than it had, so a parent's value is a bound."""
        plies = len(self._arrivals) + 1
        sign = 1 if self._stepper.o_moves(plies) else -1
        bounds = np.column_stack([sign * before, np.ones_like(before)]).astype(np.int64)
        bounds[result != OPEN] = sign * result[result != OPEN, None]
        try:
            while (oracle := self._oracle) and not narrow_values(
                oracle.board, oracle.sites, oracle.memory, rows, plies, bounds
            ):
                oracle.allow_more_steps()
        except OutOfSteps:
            self._oracle = None
        return (sign * bounds[:, 0]).astype(np.int8)

    def _count_endings(self, layer: _Layer, stalled: NDArray, counts: Counter[str]) -> None:
        counts["stall"] += int(layer.paths[0, stalled].sum())
        for result, name in _RESULTS.items():
            ended = layer.result == result
            counts[name] += int(layer.paths[0, ended].sum())
            counts["optimal"] += int(layer.paths[1, ended].sum())
            self._sums["optimal_chance"].append(layer.chances[1, ended].sum())
            if result:
                key = "win_chance" if result > 0 else "loss_chance"
                self._sums[key].append(layer.chances[0, ended].sum())

    def _count_tactics(self, chances: NDArray, moves: Moves, chosen: NDArray) -> None:
        def each(of: NDArray) -> NDArray:
            return np.bincount(moves.source[of], minlength=len(chances))

        wins, ties = moves.result == 1, np.maximum(each(chosen), 1)
        can_win = each(wins) > 0
        stops = (moves.result != -1) & ((moves.result != OPEN) | (moves.exposed == 0))
        for good, bad, occasions, done in (
            ("wins_taken", "wins_missed", can_win, wins),
            ("blocks_made", "blocks_missed", ~can_win & (each(moves.threatened > 0) > 0), stops),
        ):
            share = (each(chosen & done) / ties)[occasions]
            self._sums[good].append((chances[occasions] * share).sum())
            self._sums[bad].append((chances[occasions] * (1 - share)).sum())

    def _first_defeat(self, layer: _Layer, stalled: NDArray) -> Any:
        for state in np.flatnonzero(stalled | (layer.result == -1))[:1]:
            return (*self._line(state), *[None] * int(stalled[state]))
        return None

    def _first_mistake(self, stalled: NDArray, edges: _Edges, right: NDArray) -> Any:
        found = [(state, None) for state in np.flatnonzero(stalled)[:1]]
        for edge in np.flatnonzero(~right)[:1]:
            found.append((edges.source[edge], Move.numbered("O", edges.number[edge])))  # type: ignore[arg-type]
        state, move = min(found, default=(None, None), key=lambda pair: pair[0])
        return None if state is None else (*self._line(state), move)

    def _line(self, state: int) -> list[Move]:
        numbers = []
        for parents, moves in reversed(self._arrivals):
            numbers.append(moves[state])
            state = parents[state]
        sides = (self._first, other(self._first))
        return [Move.numbered(sides[ply % 2], n) for ply, n in enumerate(reversed(numbers))]


def _memory(rows: NDArray) -> NDArray[np.int32]:
    return np.ascontiguousarray(rows).view(np.int32)[:, 4:]
