"""Finding out whether a game's facts are too few for any optimal list of rules.

A move's view is all that a rule can see of it. Whatever its rules, a player ranks views, and
plays the highest on offer. So we look for a ranking that is right wherever it leads.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from bpfiles import ask_to_go_on
from gp.facts.table import Graph, Table

_BUDGET = 300_000
"""Positions that may be visited. The question is NP-hard, and a search should start at once."""

Allowed = dict[int, list[int]]
"""For some of O's places, the moves that may be played there."""


def why_facts_fail(table: Table) -> str | None:
    """Show positions that need different moves but look alike, if no optimal player avoids them."""
    search = _Search(table)
    if not (anywhere := search.conflict(search.right)):
        return None
    pending: list[Allowed] = [{}]
    first: list[int] = []
    while pending and search.visits < _BUDGET:
        ask_to_go_on()
        choices = pending.pop()
        reached = search.certainly_reached(choices)
        if conflict := search.conflict(reached):
            first = first or conflict
        elif open_places := [place for place, moves in reached.items() if len(moves) > 1]:
            place = min(open_places)
            pending += [{**choices, place: [move]} for move in reached[place]]
        else:
            return None
    shown = "\n".join(_described(table, place) for place in first or anywhere)
    problem = "the game's facts cannot tell a right move from a wrong one in these positions"
    if pending:
        notice = "Note that %s, so an optimal player would have to avoid one of them:\n%s"
        logging.getLogger("bpevo").warning(notice, problem, shown)
        return None
    return f"{problem}, so no rules can play optimally; add a fact that differs:\n{shown}"


class _Search:
    def __init__(self, table: Table) -> None:
        self.visits = 0
        graph: Any = Graph(*[part.tolist() for part in table.graph])  # Lists are quicker here.
        self._graph = graph
        numbers: dict[bytes, int] = {}
        self._views = [numbers.setdefault(row.tobytes(), len(numbers)) for row in table.ranks]
        self.right: Allowed = defaultdict(list)
        for move in np.flatnonzero(graph.right).tolist():
            self.right[int(table.sources[move])].append(move)

    def certainly_reached(self, choices: Allowed) -> Allowed:
        """Return O's places that every optimal player with these choices reaches."""
        graph, reached = self._graph, Allowed()
        pending, seen = list(graph.roots), set(graph.roots)
        for place in pending:
            targets = graph.edge_target[graph.edge_start[place] : graph.edge_start[place + 1]]
            if place in self.right:
                reached[place] = choices.get(place, self.right[place])
                targets = [targets[move - graph.move_start[place]] for move in reached[place]]
                targets = targets[:1] * (len(set(targets)) == 1)
            pending += [target for target in dict.fromkeys(targets) if target not in seen]
            seen.update(targets)
        self.visits += len(pending)
        return reached

    def conflict(self, allowed: Allowed) -> list[int]:
        """Return places that no ranking serves together; none if one serves all."""
        # A view that is nowhere wrong can rank first, which settles the places that offer it.
        serves, wrong_at, wrong_in = defaultdict(list), defaultdict(set), {}
        for place, moves in allowed.items():
            for move in moves:
                serves[self._views[move]].append(place)
            wrong_in[place] = {
                self._views[m] for m in self._moves(place) if not self._graph.right[m]
            }
            if len(moves) < len(self.right[place]):  # The choice made there must outrank all.
                offered = {self._views[move] for move in self._moves(place)}
                wrong_in[place] |= offered - {self._views[move] for move in moves}
            for view in wrong_in[place]:
                wrong_at[view].add(place)
        safe = [view for view in serves if not wrong_at[view]]
        for view in safe:
            for place in serves[view]:
                for other in wrong_in.pop(place, ()):
                    wrong_at[other].remove(place)
                    safe += [other] * (not wrong_at[other] and other in serves)
        if not wrong_in:
            return []
        # Each place that is left has a rival, where the move that it needs is wrong.
        chain = [min(wrong_in)]
        while (rival := min(wrong_at[self._views[allowed[chain[-1]][0]]])) not in chain:
            chain.append(rival)
        return chain[chain.index(rival) :]

    def _moves(self, place: int) -> Iterable[int]:
        return range(self._graph.move_start[place], self._graph.move_start[place + 1])


def _described(table: Table, place: int) -> str:
    position = table.positions[place]
    verdicts = zip(position.moves(), table.graph.right[table.moves_at(place)], strict=True)
    right = [move for move, is_right in verdicts if is_right]
    if table.game.cells:
        heading = f"With O to move (right: {', '.join(map(str, right))})"
    else:
        line, names = ", ".join(map(str, position.line())), ", ".join(move.name for move in right)
        heading = f"{f'After {line}' if line else 'At the start'} (right: {names})"
    return "\n".join([f"  {heading}", *[f"    {row}" for row in position.rows()]])
