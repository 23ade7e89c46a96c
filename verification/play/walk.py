"""The exact figures of any player, by one pass over its move graph, a move at a time."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bpfiles import LimitReached, ask_to_go_on, counted, note_progress
from games import moves_along
from verification.play.figures import SUMS, Tally
from verification.play.move_graphs import MoveGraph
from verification.play.oracles import Places

_STATES_BETWEEN_LOOKS = 8


class Budget(NamedTuple):
    """How many states a walk may visit. Its time and memory are those of `limited`."""

    states: float = math.inf

    def spend(self, states: int) -> None:
        """Note how far a walk has come, and raise `LimitReached` if it has to stop."""
        if states > self.states:
            raise LimitReached(f"stopped at the limit of {counted(self.states, 'state')}")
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
    move_graph: MoveGraph, places: Places, budget: Budget
) -> Iterator[tuple[Visit, dict[int, Any], dict[int, int]]]:
    """Yield each node with its options and its legal moves, shortest and lowest lines first.

    A node that lines of different lengths lead to comes once for each length.
    """
    layer = [Visit(move_graph.start, 0, (), 1, 1, 1.0, 1.0)]
    count = 0
    while layer:
        following: dict[Any, Visit] = {}
        for visit in layer:
            count += 1
            if count % _STATES_BETWEEN_LOOKS == 1 or count > budget.states:
                budget.spend(count)
            options, legal = move_graph.options(visit.node), places.successors(visit.position)
            is_theirs = places.turn(visit.position) == "X"
            if not options.keys() <= legal.keys() or (is_theirs and len(options) != len(legal)):
                raise _disagreement(visit, places)
            yield visit, options, legal
            for number, node in options.items():
                if node not in following:
                    following[node] = Visit(node, legal[number], (*visit.line, number))
                child = following[node]
                child.paths += visit.paths
                child.chance += visit.chance / len(options)
                if is_theirs or places.value(child.position) == places.value(visit.position):
                    child.optimal_paths += visit.optimal_paths
                    child.optimal_chance += visit.optimal_chance / len(options)
        layer = list(following.values())


def analyse(move_graph: MoveGraph, places: Places, budget: Budget) -> Tally:
    """Return the tally of every game that the moves allow."""
    nodes, counts = set(), Counter[str]()
    terms: dict[str, list[float]] = {name: [] for name in SUMS}
    mistake = defeat = None

    def weigh(visit: Visit, good: str, bad: str, passed: list[bool]) -> None:
        share = sum(passed) / max(len(passed), 1)
        terms[good].append(visit.chance * share)
        terms[bad].append(visit.chance * (1 - share))

    def stops(target: int) -> bool:
        can_lose = places.turn(target) == "X" and places.can_win(target)
        return not can_lose and places.result(target) != "X"

    def line(visit: Visit, *more: int) -> tuple[Any, ...]:
        return tuple(moves_along(places.position(0), (*visit.line, *more)))

    for visit, options, legal in visits(move_graph, places, budget):
        nodes.add(visit.node)
        if not legal:
            result = move_graph.result(visit.node)
            if result is None or result != places.result(visit.position):
                raise _disagreement(visit, places)
            counts[result] += visit.paths
            counts["optimal"] += visit.optimal_paths
            terms["optimal_chance"].append(visit.optimal_chance)
            if result != "draw":
                terms["win_chance" if result == "O" else "loss_chance"].append(visit.chance)
            if result == "X":
                defeat = defeat or line(visit)
        elif places.turn(visit.position) == "O":
            value, targets = places.value(visit.position), [legal[number] for number in options]
            kept = [places.value(target) == value for target in targets]
            if not options:
                counts["stall"] += visit.paths
                mistake = mistake or (*line(visit), None)
                defeat = defeat or (*line(visit), None)
            elif not all(kept):
                mistake = mistake or line(visit, list(options)[kept.index(False)])
            weigh(visit, "good_decisions", "bad_decisions", kept)
            if places.can_win(visit.position):
                won = [places.result(target) == "O" for target in targets]
                weigh(visit, "wins_taken", "wins_missed", won)
            elif places.is_threatened(visit.position):
                weigh(visit, "blocks_made", "blocks_missed", list(map(stops, targets)))
    totals: Any = [counts[key] for key in ("O", "draw", "X", "stall", "optimal")]
    totals += map(math.fsum, terms.values())
    value = places.value(0)
    ending = (mistake, value) if places.is_judged else (defeat, None)
    return Tally._make([*totals, len(nodes), *ending])


def _disagreement(visit: Visit, places: Places) -> RuntimeError:
    line = " ".join(map(str, moves_along(places.position(0), visit.line))) or "the start"
    return RuntimeError(f"the rule b-threads and the position graph disagree after {line}")
