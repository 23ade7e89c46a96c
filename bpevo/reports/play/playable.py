"""What a page needs to play against a player: a board's rules, and the player's rules or moves."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from bpevo.reports.blocks import Block, Data, Note, Playable, printable, with_formulas
from bpevo.reports.play import diagrams
from bpfiles.budget import LimitReached
from games.arena import Side, State
from games.board.facts import FIXED_FACTS
from games.board.game import Game, Position
from games.board.relations import answering_cells
from games.catalogue import is_plain_board
from players.catalogue import AnyPlayer, rule_names
from players.conditions import Calculation, Condition, Fact, Number, Operand
from players.conditions.condition import tightened
from players.player import Player, seats, tie_bonuses
from players.words import Quantity, quantities, sentence
from verification.play.decisions import DecisionNode, decision_graph
from verification.play.figures import Verification
from verification.play.move_graphs import is_decision_list

MAX_STATES = 50_000
"""The most that the runtime engine walks for a page, for a player that is not rules alone."""


def against(
    players: Sequence[tuple[AnyPlayer, Sequence[Verification]]], max_states: int
) -> Iterator[Block]:
    """Yield a game against these players of one game, each in the seats of its verdicts."""
    opponents = []
    for player, verdicts in players:
        behaviour = _behaviour(player, verdicts, min(max_states, MAX_STATES))
        if behaviour:
            opponents.append(_labels(player, verdicts) | behaviour)
        else:
            reason = "since a page cannot hold all its moves"
            yield Note(f"{player.name} cannot be played here, {reason}. Use: bpevo play")
    if not opponents:
        return
    game = players[0][0].game
    if isinstance(game, Game):
        yield Playable(game, {"board": _board(game), "opponents": opponents})
    else:
        yield Playable(None, {"board": None, "opponents": opponents})


def _labels(player: AnyPlayer, verdicts: Sequence[Verification]) -> Data:
    """Return what the page says of a player and of each of its rules."""
    names = [] if player.basis == "assumed" else rule_names(player)
    rules: list[Data] = [{"name": printable(n), "sentence": [], "quantities": []} for n in names]
    shown = _quantities(player)
    for rule, (context, thread) in zip(rules, player.rules, strict=False):
        conditions = [*context.conditions, *tightened(context.conditions)]
        words = with_formulas(sentence(context, thread, player.game), conditions)
        rule["sentence"] = list(map(printable, words.pieces()))
        if shown:
            rule["quantities"] = list(map(shown.index, quantities(context.conditions)))
    return {
        "name": printable(player.name or "player"),
        "openers": [figures.first for figures in verdicts],
        "quantities": [printable(str(one)) for one in shown],
        "rules": rules,
    }


def _quantities(player: AnyPlayer) -> list[Quantity]:
    """Return the facts and formulas whose values the page shows. A board shows its own."""
    if isinstance(player.game, Game):
        return []
    return quantities(one for context, _ in player.rules for one in context.conditions)


def _behaviour(player: AnyPlayer, verdicts: Sequence[Verification], max_states: int) -> Data | None:
    """Return the rules if the page can work out their facts, or else every move that they make."""
    if isinstance(player, Player) and is_plain_board(player.game):
        bonuses = tie_bonuses(player.ties, player.game)
        return {
            "contexts": list(_contexts(player, player.game)),
            "bonuses": {str(move): bonus for move, bonus in bonuses.items()},
        }
    openers: list[Side] = [seats(figures.first)[0] for figures in verdicts]
    if is_decision_list(player):
        return _graphs(player, {first: decision_graph(player, first) for first in openers})
    if all(one.basis == "exhaustive" and (one.states or 0) <= max_states for one in verdicts):
        with contextlib.suppress(LimitReached):
            graphs = {first: decision_graph(player, first, max_states) for first in openers}
            return _graphs(player, graphs)
    return None


def _board(game: Game) -> Data:
    def cells_in(mask: int) -> list[int]:
        return [cell for cell in game.cells if mask >> (cell - 1) & 1]

    sites = {
        cell: {name: int(getattr(site, name)) for name in FIXED_FACTS}
        | {name: cells_in(getattr(site, name)) for name in ("under", "beside", "around")}
        for cell, site in game.sites.items()
    }
    keys = ("cells", "lines", "stacks", "scoring", "pop_cells", "popper_wins_double", "longest")
    return {key: getattr(game, key) for key in keys} | {"sites": sites}


def _contexts(player: Player, game: Game) -> Iterator[Data]:
    # Ranks stand for the priorities, since JavaScript would round a large whole number.
    priorities = sorted({step.priority for _, thread in player.rules for step in thread.steps})
    ranks = {priority: rank for rank, priority in enumerate(priorities)}
    rules = iter(range(len(player.rules)))
    for context in player.contexts:
        yield {
            "instances": context.all_instances(game) if context.instances else None,
            "when": context.when,
            "answers": answering_cells(game, context.answers) if context.answers else None,
            "conditions": list(map(_condition, context.conditions)),
            "threads": [
                {
                    "rule": next(rules),
                    "repeat": thread.repeat,
                    "steps": [
                        step._replace(priority=ranks[step.priority])._asdict()
                        for step in thread.steps
                    ],
                }
                for thread in context.threads
            ],
        }


def _condition(condition: Condition[Any]) -> Data:
    """Return a condition with its numbers as text, which JavaScript would otherwise round."""
    return {
        "terms": [[str(weight), _formula(operand)] for weight, operand in condition.terms],
        "comparison": condition.comparison,
        "value": str(int(condition.value)),
    }


def _formula(operand: Operand) -> Data:
    match operand:
        case Number(value):
            return {"number": str(value)}
        case Calculation(operator, operands):
            return {"operator": operator, "operands": list(map(_formula, operands))}
    assert isinstance(operand, Fact)  # No fact of a plain board is a row.
    return {"fact": operand.name, "time": operand.time}


def _graphs(player: AnyPlayer, graphs: dict[Side, list[DecisionNode]]) -> Data:
    """Return a row for each position: its text, values, turn, result, moves and blockers."""
    numbers: dict[str, int] = {}
    shown = _quantities(player)

    @functools.cache  # One position can come up after lines of many lengths.
    def described(position: State) -> tuple[str, list[str]]:
        text = "" if isinstance(position, Position) else diagrams.text_of(position)
        return printable(text), [printable(one.at(position)) for one in shown]

    def row(node: DecisionNode) -> list[object]:
        position = node.position
        moves = [
            [numbers.setdefault(str(move), len(numbers)), to, *node.deciders.get(move, ())]
            for move, to in node.following.items()
        ]
        return [*described(position), position.turn, position.result(), moves, node.blockers]

    rows = {first: list(map(row, nodes)) for first, nodes in graphs.items()}
    return {"graphs": rows, "moves": list(map(printable, numbers))}
