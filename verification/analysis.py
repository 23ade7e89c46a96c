"""The exact figures of any player, by one pass over its move graph, a move at a time."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bpfiles import LimitReached, ask_to_go_on, note_progress
from games import Side, Solution, moves_along, other
from games.lowlevel import CAN_WIN, THREATENED
from verification.figures import Tally
from verification.move_graphs import MoveGraph


class Budget(NamedTuple):
    """How many states a walk may visit, and the `time.monotonic()` at which it must stop."""

    states: float = math.inf
    deadline: float = math.inf

    def spend(self, states: int) -> None:
        """Note how far a walk has come, and raise `LimitReached` if it has to stop."""
        if states > self.states:
            raise LimitReached(f"stopped at the limit of {self.states:,} states")
        if time.monotonic() > self.deadline:
            raise LimitReached("stopped at the time limit")
        ask_to_go_on()
        note_progress(states, "states")


@dataclass(slots=True)
class Visit:
    """All the lines of play that lead to one node."""

    node: Any
    position: int
    line: tuple[int, ...]
    """The numbers of the moves on the first of them."""
    paths: int = 0
    optimal_paths: int = 0
    chance: float = 0.0
    optimal_chance: float = 0.0


def visits(
    move_graph: MoveGraph, solution: Solution, first: Side, budget: Budget
) -> Iterator[tuple[Visit, Side, dict[int, Any]]]:
    """Yield each node with the side to move and its options, shortest and lowest lines first.

    A node that lines of different lengths lead to comes once for each length.
    """
    solution = solution.opened_by(first)
    value = solution.graph.value
    layer = [Visit(move_graph.start, 0, (), 1, 1, 1.0, 1.0)]
    count = 0
    while layer:
        following: dict[Any, Visit] = {}
        for visit in layer:
            count += 1
            budget.spend(count)
            options, legal = move_graph.options(visit.node), solution.successors(visit.position)
            turn = first if solution.opener_moves[visit.position] else other(first)
            if not options.keys() <= legal.keys() or (turn == "X" and len(options) != len(legal)):
                raise _disagreement(visit, solution, first)
            yield visit, turn, options
            for number, node in options.items():
                if node not in following:
                    following[node] = Visit(node, legal[number], (*visit.line, number))
                child = following[node]
                child.paths += visit.paths
                child.chance += visit.chance / len(options)
                if turn == "X" or value[child.position] == value[visit.position]:
                    child.optimal_paths += visit.optimal_paths
                    child.optimal_chance += visit.optimal_chance / len(options)
        layer = list(following.values())


def analyse(move_graph: MoveGraph, solution: Solution, first: Side, budget: Budget) -> Tally:
    """Return the tally of every game that the moves allow."""
    solution = solution.opened_by(first)
    graph, start, nodes = solution.graph, solution.game.start(first), set()
    counts: Counter[str] = Counter()
    terms: dict[str, list[float]] = {name: [] for name in Tally._fields[5:14]}
    mistake: tuple[Any, ...] | None = None
    own_win = 1 if first == "O" else -1

    def weigh(
        visit: Visit, targets: list[int], good: str, bad: str, test: Callable[[int], Any]
    ) -> None:
        passed = sum(bool(test(target)) for target in targets) / max(len(targets), 1)
        terms[good].append(visit.chance * passed)
        terms[bad].append(visit.chance * (1 - passed))

    def ends_with(target: int, result: int) -> bool:
        over = graph.edge_start[target] == graph.edge_start[target + 1]
        return bool(over and graph.value[target] == result)

    def stops(target: int) -> bool:
        is_theirs = solution.opener_moves[target] == (first == "X")
        return not ((is_theirs and graph.flags[target] & CAN_WIN) or ends_with(target, -own_win))

    for visit, turn, options in visits(move_graph, solution, first, budget):
        nodes.add(visit.node)
        legal, value = solution.successors(visit.position), graph.value[visit.position]
        if not legal:
            result = move_graph.result(visit.node)
            if result != ("draw", first, other(first))[value]:
                raise _disagreement(visit, solution, first)
            counts[result] += visit.paths
            counts["optimal"] += visit.optimal_paths
            terms["optimal_chance"].append(visit.optimal_chance)
            if result != "draw":
                terms["win_chance" if result == "O" else "loss_chance"].append(visit.chance)
        elif turn == "O":
            targets = [legal[number] for number in options]
            wrong = [n for n in options if graph.value[legal[n]] != value]
            if mistake is None and (wrong or not options):
                line = moves_along(start, (*visit.line, *wrong[:1]))
                mistake = tuple(line) if wrong else (*line, None)
            if not options:
                counts["stall"] += visit.paths
            keeps = lambda target, value=value: graph.value[target] == value  # noqa: E731
            weigh(visit, targets, "good_decisions", "bad_decisions", keeps)
            if graph.flags[visit.position] & CAN_WIN:
                weigh(
                    visit, targets, "wins_taken", "wins_missed", lambda to: ends_with(to, own_win)
                )
            elif graph.flags[visit.position] & THREATENED:
                weigh(visit, targets, "blocks_made", "blocks_missed", stops)
    totals: Any = [counts[key] for key in ("O", "draw", "X", "stall", "optimal")]
    totals += map(math.fsum, terms.values())
    return Tally._make([*totals, len(nodes), mistake])


def _disagreement(visit: Visit, solution: Solution, first: Side) -> RuntimeError:
    line = " ".join(map(str, moves_along(solution.game.start(first), visit.line))) or "the start"
    return RuntimeError(f"the rule b-threads and the position graph disagree after {line}")
