"""All of O's moves in a solved game, with their facts, and whether those can suffice for a list.

A move's *view* is all that a rule can see of it. Whatever its rules, a player ranks views, and
plays the highest on offer. So `why_facts_fail` looks, by backtracking over the right moves, for a
ranking that is right wherever it leads.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from games.arena import Arena, Side, State, Value
from games.board.game import Game
from games.catalogue import solution_of
from games.coded.answers import NamedMove
from games.coded.game import CodedPosition
from gp.rule_lists.vocabulary import Subject
from players.conditions import MOVE, Condition, Fact

_LARGE = 2**40
"""Beyond this, a sum of 64-bit numbers could overflow."""
_ROUNDING = 1e-12
_MOST_VISITS = 300_000
"""Whether a ranking exists is NP-hard to tell, and a search should start at once."""


class SeatedGraph(NamedTuple):
    """The games of all seats in one graph. Its positions are numbered from seat to seat."""

    roots: NDArray[np.int64]
    edge_start: NDArray[np.int64]
    edge_target: NDArray[np.int64]
    move_start: NDArray[np.int64]
    """Like `edge_start`, but counting only O's edges, which are the table's moves."""
    value: NDArray[np.int64]
    """For each position, 1 if O wins with best play, 0 for a draw, and -1 if X wins."""


class MoveTable:
    """A row for each move of O's, from the position in `sources` to the one in `targets`."""

    def __init__(self, game: Arena, seats: Sequence[Side]) -> None:
        self.game = game
        self._solutions = {first: solution_of(game).opened_by(first) for first in seats}
        self.positions: list[State] = []
        roots, degrees, targets, turns, values = [], [], [], [], []
        for first, solution in self._solutions.items():
            roots.append(len(self.positions))
            self.positions += [solution.position(n, first) for n in range(solution.positions)]
            degrees.append(np.diff(solution.graph.edge_start))
            targets.append(solution.graph.edge_target.astype(np.int64) + roots[-1])
            turns.append(solution.opener_moves == (first == "O"))
            values.append(solution.graph.value if first == "O" else -solution.graph.value)
        degree, is_own = np.concatenate(degrees), np.concatenate(turns)
        own_degree = np.where(is_own, degree, 0)
        self.graph = SeatedGraph(
            roots=np.array(roots, np.int64),
            edge_start=np.append(0, degree.cumsum()),
            edge_target=np.concatenate(targets),
            move_start=np.append(0, own_degree.cumsum()),
            value=np.concatenate(values).astype(np.int64),
        )
        self.sources = np.arange(len(is_own)).repeat(own_degree)
        self.targets = self.graph.edge_target[is_own.repeat(degree)]
        self.optimal: NDArray[np.bool_] = np.equal(*self.graph.value[[self.sources, self.targets]])
        """For each move, whether it keeps the value of its position."""
        self.moves = len(self.sources)
        self.words = self.moves // 64 + 1
        self._actions = [move for n in is_own.nonzero()[0] for move in self.positions[n].moves()]
        self._bits = lru_cache(maxsize=4096)(self._bits_of)
        self.ranked = lru_cache(maxsize=256)(self._ranked)

    def keeping(self, goal: str) -> NDArray[np.bool_]:
        """Return for each move whether it keeps a goal, or what can still be had of it."""
        if goal == "optimal":
            return self.optimal
        roots, value = self.graph.roots, self.graph.value
        wanted = value[roots[np.searchsorted(roots, self.sources, side="right") - 1]]
        if goal == "never-loses":
            wanted = np.minimum(wanted, 0)
        keeps: NDArray[np.bool_] = value[self.targets] >= np.minimum(wanted, value[self.sources])
        return keeps

    def regrets(self) -> NDArray[np.float64]:
        """Return for each optimal move how much of the best chance to win it gives away."""
        best = np.concatenate([own.best_wins(first) for first, own in self._solutions.items()])
        lost = best[self.sources] - best[self.targets]
        return np.where(self.optimal & (lost > _ROUNDING), lost, 0.0)

    def numeric_facts(self) -> list[str]:
        """Return the facts of positions that are numbers with more than two values."""
        return [
            name
            for name, values in self._facts.items()
            if not isinstance(values[0], str) and len(np.unique(values)) > 2
        ]

    def meeting(self, conditions: Iterable[Condition]) -> bytes:
        """Return a bit for each move that meets all the conditions, in `words` of 64."""
        bits = (1 << 64 * self.words) - 1
        for condition in conditions:
            bits &= self._bits(condition)
        return bits.to_bytes(8 * self.words, "little")

    def _bits_of(self, condition: Condition) -> int:
        values, ranks = self.ranked(condition.terms)
        holds = np.array([condition.accepts(value) for value in values], np.bool_)
        return int.from_bytes(np.packbits(holds[ranks], bitorder="little").tobytes(), "little")

    def _ranked(self, subject: Subject) -> tuple[list[Any], NDArray[np.unsignedinteger]]:
        """Return the values that a subject takes, in rising order, and the index of each move's."""
        if len(subject) == 1 and subject[0][0] == 1:
            total = self._values_of(subject[0][1])
        else:
            exact = object if max(abs(weight) for weight, _ in subject) > 1 else int
            total = np.zeros(self.moves, exact)
            for weight, fact in subject:
                total = total + np.array([weight], exact) * self._values_of(fact)
        values, ranks = np.unique(total, return_inverse=True)
        return values.tolist(), ranks.astype(np.min_scalar_type(len(values)))

    def _values_of(self, fact: Fact) -> NDArray[Any]:
        # A board's facts are those of a move, and other games' those of a position.
        if isinstance(self.game, Game) or fact == MOVE:
            pairs = zip(self.sources.tolist(), self._actions, strict=True)
            return _array([fact.of(self.positions[source], move) for source, move in pairs])
        return self._facts[fact.name][self.sources if fact.time == "now" else self.targets]

    @cached_property
    def _facts(self) -> dict[str, NDArray[Any]]:
        facts = [one.facts() for one in self.positions if isinstance(one, CodedPosition)]
        return {name: _array([own[name] for own in facts]) for name in self.game.fact_names}


def _array(values: list[Value]) -> NDArray[Any]:
    is_small = all(not isinstance(value, str) and abs(value) < _LARGE for value in set(values))
    return np.array(values, None if is_small else object)


_Allowed = dict[int, list[int]]
"""For some of O's positions, the moves that may be played there."""


def why_facts_fail(table: MoveTable, views: NDArray[np.unsignedinteger]) -> str | None:
    """Show positions that need different moves but look alike, if no optimal player avoids them."""
    rankings = _Rankings(table, views)
    anywhere = rankings.conflict(rankings.right)
    if not anywhere:
        return None
    pending: list[_Allowed] = [{}]
    first: list[int] = []
    while pending and rankings.visits < _MOST_VISITS:
        ask_to_go_on()
        choices = pending.pop()
        reached = rankings.certainly_reached(choices)
        if conflict := rankings.conflict(reached):
            first = first or conflict
            continue
        undecided = [position for position, moves in reached.items() if len(moves) > 1]
        if not undecided:
            return None
        position = min(undecided)
        pending += [{**choices, position: [move]} for move in reached[position]]
    shown = "\n".join(_described(table, position) for position in first or anywhere)
    problem = "the game's facts cannot tell a right move from a wrong one in these positions"
    if pending:
        notice = "Note that %s, so an optimal player would have to avoid one of them:\n%s"
        logging.getLogger("bpevo").warning(notice, problem, shown)
        return None
    return f"{problem}, so no rules can play optimally; add a fact that differs:\n{shown}"


class _Rankings:
    """Answers which positions a player must reach, and whether one ranking can serve them all."""

    def __init__(self, table: MoveTable, views: NDArray[np.unsignedinteger]) -> None:
        self.visits = 0
        # Lists are quicker here than arrays.
        self._roots: list[int] = table.graph.roots.tolist()
        self._edge_start: list[int] = table.graph.edge_start.tolist()
        self._edge_target: list[int] = table.graph.edge_target.tolist()
        self._move_start: list[int] = table.graph.move_start.tolist()
        self._is_right: list[bool] = table.optimal.tolist()
        numbers: dict[bytes, int] = {}
        self._views = [numbers.setdefault(row.tobytes(), len(numbers)) for row in views]
        self.right: _Allowed = defaultdict(list)
        for move in np.flatnonzero(table.optimal).tolist():
            self.right[int(table.sources[move])].append(move)

    def certainly_reached(self, choices: _Allowed) -> _Allowed:
        """Return O's positions that every optimal player with these choices reaches."""
        reached: _Allowed = {}
        pending, seen = list(self._roots), set(self._roots)
        for position in pending:
            targets = self._edge_target[self._edge_start[position] : self._edge_start[position + 1]]
            if position in self.right:
                reached[position] = choices.get(position, self.right[position])
                targets = [targets[move - self._move_start[position]] for move in reached[position]]
                if len(set(targets)) > 1:
                    continue
            pending += [target for target in dict.fromkeys(targets) if target not in seen]
            seen.update(targets)
        self.visits += len(pending)
        return reached

    def conflict(self, allowed: _Allowed) -> list[int]:
        """Return positions that no ranking serves together; none if one serves all."""
        serves, wrong_at, wrong_in = defaultdict(list), defaultdict(set), {}
        for position, moves in allowed.items():
            for move in moves:
                serves[self._views[move]].append(position)
            wrong_in[position] = self._wrong_views(position, moves)
            for view in wrong_in[position]:
                wrong_at[view].add(position)
        # A view that is nowhere wrong can rank first, which settles the positions that offer it.
        safe = [view for view in serves if not wrong_at[view]]
        for view in safe:
            for position in serves[view]:
                for other in wrong_in.pop(position, ()):
                    wrong_at[other].remove(position)
                    if not wrong_at[other] and other in serves:
                        safe.append(other)
        if not wrong_in:
            return []
        # Each position that is left has a rival, where the move that it needs is wrong.
        chain = [min(wrong_in)]
        while True:
            needed = self._views[allowed[chain[-1]][0]]
            rival = min(wrong_at[needed])
            if rival in chain:
                return chain[chain.index(rival) :]
            chain.append(rival)

    def _wrong_views(self, position: int, allowed: list[int]) -> set[int]:
        moves = range(self._move_start[position], self._move_start[position + 1])
        wrong = {self._views[move] for move in moves if not self._is_right[move]}
        if len(allowed) < len(self.right[position]):  # The choice made there must outrank all.
            offered = {self._views[move] for move in moves}
            wrong |= offered - {self._views[move] for move in allowed}
        return wrong


def _described(table: MoveTable, index: int) -> str:
    position = table.positions[index]
    low, high = table.graph.move_start[index : index + 2]
    verdicts = zip(position.moves(), table.optimal[low:high], strict=True)
    right = [move for move, is_right in verdicts if is_right]
    if isinstance(position, CodedPosition):
        line = ", ".join(map(str, position.record.line()))
        when = f"After {line}" if line else "At the start"
        names = [move.name for move in right if isinstance(move, NamedMove)]
    else:
        when, names = "With O to move", list(map(str, right))
    heading = f"{when} (right: {', '.join(names)})"
    return "\n".join([f"  {heading}", *[f"    {row}" for row in position.rows()]])
