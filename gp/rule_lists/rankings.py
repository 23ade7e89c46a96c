"""Whether a solved game's facts can suffice for a decision list that plays optimally.

A move's *view* is all that a rule can see of it. Whatever its rules, a player ranks views, and
plays the highest on offer. So `why_facts_fail` looks, by backtracking over the right moves, for a
ranking that is right wherever it leads. It asks only that each move keep its position's value, so
a game that passes may still have no player that ends every game which it should win.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from games.board.game import Game
from games.coded.answers import NamedMove
from games.coded.game import CodedPosition
from gp.rule_lists.move_table import MoveTable
from players.conditions import Fact

_MOST_VISITS = 300_000
"""Whether a ranking exists is NP-hard to tell, and a search should start at once."""

_Allowed = dict[int, list[int]]
"""For some of O's positions, the moves that may be played there."""


def why_facts_fail(
    table: MoveTable, ranks: NDArray[np.unsignedinteger], without: Sequence[str]
) -> str | None:
    """Show positions that need different moves but look alike, if no optimal player avoids them.

    A view has the `ranks` that the given tests read. Since some formula could tell any two values
    apart, it also has the whole of each fact that the run is not `without`.
    """
    times = ("now",) if isinstance(table.game, Game) else ("now", "after")
    facts = [Fact(name, time) for name in table.fact_names if name not in without for time in times]
    whole = [table.distinct(fact)[1].astype(np.uint32) for fact in facts]
    rankings = _Rankings(table, [ranks, *[column[:, None] for column in whole]])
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

    def __init__(self, table: MoveTable, parts: list[NDArray[np.unsignedinteger]]) -> None:
        self.visits = 0
        # Lists are quicker here than arrays.
        self._roots: list[int] = table.graph.roots.tolist()
        self._edge_start: list[int] = table.graph.edge_start.tolist()
        self._edge_target: list[int] = table.graph.edge_target.tolist()
        self._move_start: list[int] = table.graph.move_start.tolist()
        self._is_right: list[bool] = table.optimal.tolist()
        numbers: dict[bytes, int] = {}
        views = np.hstack([np.ascontiguousarray(part).view(np.uint8) for part in parts])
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
    if len(table.games) > 1:
        seat = int(np.searchsorted(table.graph.roots, index, side="right")) - 1
        seats_per_game = len(table.graph.roots) // len(table.games)
        when = f"{when}, in {position.game} (game {seat // seats_per_game + 1})"
    heading = f"{when} (right: {', '.join(names)})"
    return "\n".join([f"  {heading}", *[f"    {row}" for row in position.rows()]])
