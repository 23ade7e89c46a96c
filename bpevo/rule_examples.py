"""For each rule over every move, a real position in which it applies."""

from __future__ import annotations

from random import Random
from typing import Any, NamedTuple

from games import Lacking
from players import AnyPlayer, Context, strength

_FEWEST_GAMES = 20
_MOST_CHECKS = 100_000
"""How often a rule may be held against a move: about a third of a second's worth."""


class Example(NamedTuple):
    """A position with O to move, and all the moves that meet a rule's conditions."""

    position: Any
    moves: list[Any]


def examples_of(player: AnyPlayer) -> dict[int, Example]:
    """Return an example for each rule that has conditions and is met in some seeded games.

    One in which no stronger rule is met is preferred. Then, for a rule about lines, one with few
    moves, since their lines are drawn over each other; and then an early one.
    """
    rules = {n: rule for n, rule in enumerate(player.rules) if not rule[0].instances}
    wanted = {n for n, (context, _) in rules.items() if context.conditions}
    found: dict[int, tuple[tuple[bool, int, int], Example]] = {}
    random, games, checks = Random(0), 0, 0

    def is_complete() -> bool:
        return games >= _FEWEST_GAMES and all(n in found and not found[n][0][0] for n in wanted)

    while wanted and checks < _MOST_CHECKS and not is_complete():
        games, checks = games + 1, checks + len(rules)
        position, played = player.game.start("O" if player.first == "O" else "X"), 0
        while checks < _MOST_CHECKS and (moves := position.moves()):
            if position.turn == "O":
                checks += len(rules) * len(moves)
                met = _met(rules, position, moves)
                asking = [n for n in met if rules[n][1].steps[0].request]
                top = max((strength(rules[n][1]) for n in asking), default=0)
                for n in wanted & met.keys():
                    is_outbid = n in asking and strength(rules[n][1]) < top
                    rank = (is_outbid, len(met[n]) * _counts_lines(rules[n][0]), played)
                    if n not in found or rank < found[n][0]:
                        found[n] = rank, Example(position, met[n])
                # Every other game is random, to reach the rules that the player seldom needs.
                if asking and games % 2:
                    moves = met[max(asking, key=lambda n: strength(rules[n][1]))]
            position, played = position.after(random.choice(moves)), played + 1
    return {n: example for n, (_, example) in found.items()}


def _counts_lines(context: Context) -> bool:
    return any(Lacking.named(fact.name) for one in context.conditions for _, fact in one.terms)


def _met(rules: dict[int, Any], position: Any, moves: list[Any]) -> dict[int, list[Any]]:
    met = {
        n: [move for move in moves if all(c.holds(position, move) for c in context.conditions)]
        for n, (context, _) in rules.items()
    }
    return {n: moves for n, moves in met.items() if moves}
