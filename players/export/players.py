"""A player as the source of a module."""

from __future__ import annotations

import builtins
import dataclasses
from collections import Counter
from functools import partial
from typing import Any

from bpfiles.errors import InputError, unknown
from games.board.facts import FIXED_FACTS, WHOLE_BOARD_FACTS, Lacking, is_board_fact
from games.board.game import Game
from games.board.relations import answering_cells
from games.coded.spiel import spiel_name
from players.conditions import MOVE, Fact
from players.contexts import Context, Step, Term
from players.export.source import (
    TARGETS,
    Snippets,
    condition_source,
    identifier,
    templates,
)
from players.player import Player
from players.words import sentence

_CONDITION_WIDTH = 88

# The lower-case names that the templates define or import.
_RESERVED = {
    *("sync", "thread", "player", "instance", "board", "cells", "current_context", "pops"),
    *("after", "plain", "playable", "legal_moves", "result", "referee", "live_copy", "build"),
    *("play_anything", "completed", "threads", "first", "listener", "event", "kind_and_cell"),
    *("choices", "namedtuple", "live_copies", "selectable", "own_moves", "opener_of", "facts"),
    "always",
}
_RESERVED_WITH_FACTS = {"partial", "current_position", "is_pop", "move_copy", "own_cells"}
_ON_ENTITIES = {
    "X": 'board[{}].mark == "X"',
    "O": 'board[{}].mark == "O"',
    "empty": "board[{}].mark is None",
    "playable": "board[{}].playable",
}
_ON_MARKS = {
    "X": 'board.get({}) == "X"',
    "O": 'board.get({}) == "O"',
    "empty": "{} not in board",
    "playable": "playable(board, {})",
}


def export_player(player: Player, target: str) -> str:
    """Return the source of a module that plays exactly as the player does."""
    if target not in TARGETS:
        raise InputError(unknown("target", target, TARGETS))
    game = player.game
    if isinstance(game, Game):
        game = game.without_own_facts  # A module holds the values of the user's facts.
    elif target == "bppy":
        raise InputError(
            "a program for BPpy holds a board's rules; "
            f"export this player for {player.game} to python or bp instead"
        )
    environment = templates()
    environment.globals.update(
        player=player,
        game=game,
        target=target,
        is_board=isinstance(game, Game),
        spiel=spiel_name(game),
    )
    source, reserved = environment.get_template("measures.jinja").render(), _RESERVED
    if player.reads_a_board:
        facts = environment.get_template(
            "bp_board.jinja" if target == "bp" else "board_facts.jinja"
        )
        source += facts.render(
            lacking=_lacking_facts(player), preference=_preference(player), own=_own_tables(player)
        )
        reserved = _RESERVED | _RESERVED_WITH_FACTS
    definitions = Snippets(source)
    reserved = {*reserved, *definitions.names, *dir(builtins)}
    taken = set(reserved)
    contexts = [
        _context(player, index, target, reserved, taken) for index in range(len(player.contexts))
    ]
    render = partial(environment.get_template(f"{target}.py.jinja").render, contexts=contexts)
    return render(facts=definitions.needed_by(render(facts="")))


def _context(
    player: Player, index: int, target: str, reserved: set[str], taken: set[str]
) -> dict[str, Any]:
    """Return what the templates need to know of one context."""
    is_board = isinstance(player.game, Game)
    original, local = player.contexts[index], set(reserved)
    slots = tuple(identifier(slot, local) for slot in original.slots)
    context = dataclasses.replace(original, slots=slots)
    name = identifier(original.name or f"context {index + 1}", taken)
    spellings = _ON_ENTITIES if target == "bp" else _ON_MARKS
    conditions = [spellings[kind].format(slots[slot]) for kind, slot in context.when]
    spell = partial(_fact_call, cell=slots[-1]) if is_board else _fact_of_a_python_game
    conditions += [condition_source(condition, spell) for condition in context.conditions]
    condition = " and ".join(conditions)
    if is_board and context.conditions and len(condition) > _CONDITION_WIDTH:
        condition = "(\n        " + "\n        and ".join(conditions) + "\n    )"
    parameters = (*slots, "is_pop") if _may_pop(player, context) else slots
    return {
        "name": name,
        "slots": ", ".join(slots),
        "unpacked": ", ".join(slots) if len(slots) > 1 else f"({slots[0]},)",
        "cell": slots[-1],
        "over_moves": _is_over_moves(context),
        "answers": context.answers,
        "instances": _instances(player, context),
        "condition": condition,
        "parameters": ", ".join(parameters),
        "threads": [
            {
                "function": identifier(player.thread_name(index, number), taken),
                "sentence": sentence(context, thread, None if context.instances else player.game),
                "repeat": thread.repeat or not is_board,
                "steps": [_arguments(player, step, context, target) for step in thread.steps],
            }
            for number, thread in enumerate(context.threads)
        ],
    }


def _is_over_moves(context: Context) -> bool:
    """Return whether a context has an instance for each legal move."""
    return not context.instances and not context.answers


def _instances(player: Player, context: Context) -> list[tuple[int, ...]] | None:
    """Return the cells that a context lists, or each move of X's with each of its answers."""
    if context.answers:
        table = answering_cells(player.board, context.answers)
        return [(last, cell) for last in table for cell in table[last]]
    return list(context.all_instances(player.board)) if context.instances else None


def _may_pop(player: Player, context: Context) -> bool:
    """Return whether a context's one slot stands for a drop or a pop, as `is_pop` then tells."""
    return isinstance(player.game, Game) and player.game.pops and _is_over_moves(context)


def _fact_of_a_python_game(fact: Fact) -> str:
    """Return the expression for a fact, where `facts` holds those of one move."""
    return "facts.move" if fact == MOVE else f"facts.{fact.time}({fact.name!a})"


def _arguments(player: Player, step: Step, context: Context, target: str) -> str:
    """Return the arguments of one step's `sync`."""

    def spelled(term: Term) -> str:
        slot = context.slots[term.slot]
        if _may_pop(player, context):
            return f'drop_or_pop("{term.kind}", {slot}, is_pop)'
        return f'*pops("{term.kind[-1]}", {slot})' if "pop" in term.kind else f"{term.kind}({slot})"

    roles = {
        "request": step.request,
        "waitFor" if target == "bppy" else "wait_for": step.wait,
        "block": step.block,
    }
    parts = []
    for role, terms in roles.items():
        if not terms:
            continue
        events = ", ".join(map(spelled, terms))
        is_alone = target == "bp" and len(terms) == 1 and not events.startswith("*")
        parts.append(f"{role}={events}" if is_alone else f"{role}=[{events}]")
    if context.answers and not step.wait:
        parts.append("waitFor=O_MOVES" if target == "bppy" else "wait_for=O_MOVES")
    if player.ties and step.request:
        kind, slot = step.request[0]
        move = context.slots[slot]
        if _may_pop(player, context):
            move += ", is_pop"
        elif "pop" in kind:
            move += ", True"
        parts.append(f"priority={step.priority!r} + tie_break({move})")
    elif step.priority:
        parts.append(f"priority={step.priority!r}")
    return ", ".join(parts)


# A board's facts


def _fact_call(fact: Fact, cell: str) -> str:
    """Return the expression for a fact, where `board` is the present one."""
    if not is_board_fact(fact.name):
        return f'own_fact("{fact.name}", board, {cell})'
    if fact.name in FIXED_FACTS:
        return f"{fact.name}({cell})"
    # Whether a move is a pop can be seen only before it is made.
    is_present = fact.time == "now" or fact.name == "pop"
    board = "board" if is_present else f"after_playing(board, {cell})"
    arguments = board if fact.name in WHOLE_BOARD_FACTS else f"{board}, {cell}"
    return f"{fact.name}({arguments})"


def _preference(player: Player) -> str:
    """Return the expressions that order tied moves, greatest first."""
    keys = []
    for tie in player.ties:
        if tie.fact == "pop" and not player.board.pops:
            continue
        key = "is_pop" if tie.fact == "pop" else f"{tie.fact}(cell)"
        keys.append(key if tie.most else f"-{key}")
    return ", ".join(keys)


def _lacking_facts(player: Player) -> list[Lacking]:
    """Return the facts about open lines that a player's conditions name."""
    return sorted(filter(None, map(Lacking.named, _named_facts(player))))


def _own_tables(player: Player) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Return the user's facts that a player names: each one's usual value, and where it differs."""
    named, board = _named_facts(player), player.board
    return {name: _table(board, name) for name in board.own_fact_names if name in named}


def _named_facts(player: Player) -> set[str]:
    conditions = [condition for context in player.contexts for condition in context.conditions]
    return {fact.name for condition in conditions for fact in condition.facts()}


def _table(game: Game, name: str) -> tuple[Any, dict[str, Any]]:
    """Return a fact's most common value, and the others by a board's marks and then by cell."""
    assert game.own_facts
    boards: dict[str, dict[int, Any]] = {}
    for (position, move), value in game.own_facts.answers(name):
        marks = position.key().partition("@")[0]
        if boards.setdefault(marks, {}).setdefault(move.cell, value) != value:
            raise InputError(
                f"the fact {name} depends on the number of moves made, "
                "but an exported player sees only the marks"
            )
    usual = Counter(game.own_facts.columns[name]).most_common(1)[0][0]
    unusual = {
        marks: {cell: value for cell, value in values.items() if value != usual}
        for marks, values in boards.items()
    }
    return usual, {marks: values for marks, values in unusual.items() if values}
