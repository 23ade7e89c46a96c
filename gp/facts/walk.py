"""The fast engine for lists of rules: it follows them through the positions that they reach."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import compiled_in_place
from gp.facts.table import Graph, Rules, Table
from gp.score import Score
from verification.kernel import FAULT_COLUMNS, REGRET, STALLED, WHERE, WRONG

UNREACHED = -1
LEAST_COST = 0.001
"""Added to every fault, or one at the end of a long game would never be worth a rule."""
_NO_REWARD = np.empty(0)


class Walk(NamedTuple):
    """What a list of rules does."""

    score: Score
    deciders: NDArray[np.int32]
    """For each place of O's that is reached, the rule that decides; past the last for a stall."""
    chosen: NDArray[np.bool_]
    """For each of the table's moves, whether it can be played."""


def walk(table: Table, rules: Rules, best_wins: NDArray = _NO_REWARD) -> Walk:
    """Follow every line of play. With `best_wins`, giving away a chance to win is a fault too."""
    places, seats = len(table.positions), len(table.graph.roots)
    masks = np.frombuffer(b"".join([rule.moves for rule in rules]), "<u8")
    deciders, chosen = np.full(places, UNREACHED, np.int32), np.zeros(len(table.sources), np.bool_)
    faults = np.empty((places, FAULT_COLUMNS))
    found, errors, wins, stalls, optimal = _follow(
        table.graph,
        masks.reshape(len(rules), table.words),
        best_wins,
        np.full(places, -1.0),
        (faults, deciders, chosen),
    )
    size, listed = sum([rule.size for rule in rules]), faults[:found].copy()
    costs = listed[:, WRONG : REGRET + 1]
    costs[costs > 0] += LEAST_COST
    score = Score(errors / seats, wins / seats, stalls / seats, size, optimal, listed)
    return Walk(score, deciders, chosen)


@compiled_in_place
def _follow(
    graph: Graph, masks: NDArray, best_wins: NDArray, chances: NDArray, out: tuple
) -> tuple[int, float, float, float, bool]:
    faults, deciders, chosen = out
    found, errors, wins, stalls, optimal = 0, 0.0, 0.0, 0.0, True
    for root in graph.roots:
        chances[root] = 1.0
    for place in range(len(chances)):
        # Negative until it is reached: on a long line, a chance can round to 0.
        chance = chances[place]
        if chance < 0:
            continue
        low, high = graph.move_start[place], graph.move_start[place + 1]
        first, last = graph.edge_start[place], graph.edge_start[place + 1]
        if low == high:
            if first == last and graph.won[place]:
                wins += chance
            for edge in range(first, last):
                target = graph.edge_target[edge]
                chances[target] = max(chances[target], 0.0) + chance / (last - first)
            continue
        rule = len(masks)
        for word in range(low >> 6, (high + 63) >> 6):
            below, above = max(low - 64 * word, 0), max(64 * word + 64 - high, 0)
            own = ~np.uint64(0) >> np.uint64(below + above) << np.uint64(below)
            for earlier in range(rule):
                if masks[earlier, word] & own:
                    rule = earlier
                    break
        deciders[place], ties, wrong, regret = rule, 0, 0, 0.0
        for move in range(low, high if rule < len(masks) else low):
            chosen[move] = masks[rule, move >> 6] >> np.uint64(move & 63) & np.uint64(1)
            ties += chosen[move]
        for move in range(low, high):
            if chosen[move]:
                target = graph.edge_target[first + move - low]
                chances[target] = max(chances[target], 0.0) + chance / ties
                wrong += not graph.right[move]
                if len(best_wins) and graph.right[move]:
                    regret += best_wins[place] - best_wins[target]
        if wrong or not ties or regret > 1e-12:
            share = max(chance / max(ties, 1), 1e-300)
            faults[found] = 0.0
            faults[found, WHERE], faults[found, REGRET] = place, share * regret
            faults[found, WRONG], faults[found, STALLED] = share * wrong, share * (not ties)
            errors += faults[found, WRONG] + faults[found, STALLED]
            stalls += faults[found, STALLED]
            optimal &= not wrong and ties > 0
            found += 1
    return found, errors, wins, stalls, optimal
