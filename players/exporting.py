"""A player file as Python source: a module for `bp`, a program for BPpy, or a plain module."""

from __future__ import annotations

import builtins
import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

from bpfiles import InputError, unknown
from games import spiel_name
from players.conditions import MOVE, Condition, Fact, sum_text
from players.exported_facts import Definitions, fact_call, lacking_facts, own_tables, preference
from players.model import Context, Player, Step, Term
from players.source import TARGETS, identifier, templates
from players.wording import sentence

# The lower-case names that the templates define or import.
_RESERVED = {
    *("sync", "thread", "player", "instance", "board", "cells", "current_context", "pops"),
    *("after", "playable", "legal_moves", "result", "referee", "live_copy", "build", "always"),
    *("play_anything", "completed", "threads", "first", "listener", "event", "kind_and_cell"),
    *("choices", "namedtuple", "live_copies", "selectable", "own_moves", "opener_of", "facts"),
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
    if target == "bppy" and not player.game.cells:
        raise InputError(
            "a program for BPpy holds a board's rules; "
            f"export this player for {player.game} to python or bp instead"
        )
    environment = templates()
    # A module holds the values of the user's facts, so it needs only the board.
    game = player.game.without_own_facts
    environment.globals.update(player=player, game=game, spiel=spiel_name(game))
    definitions, reserved = Definitions(""), _RESERVED
    if player.reads_a_board:
        facts = environment.get_template(f"{'bp_board' if target == 'bp' else 'board_facts'}.jinja")
        source = facts.render(
            lacking=lacking_facts(player), preference=preference(player), own=own_tables(player)
        )
        definitions = Definitions(source)
        reserved = _RESERVED | _RESERVED_WITH_FACTS | definitions.names
    taken = {*reserved, *dir(builtins)}
    contexts = [
        _context(player, index, target, reserved, taken) for index in range(len(player.contexts))
    ]
    render = partial(environment.get_template(f"{target}.py.jinja").render, contexts=contexts)
    module = render(facts="")
    return render(facts=definitions.needed_by(module)) if player.reads_a_board else module


def _context(
    player: Player, index: int, target: str, reserved: set[str], taken: set[str]
) -> dict[str, Any]:
    original, local = player.contexts[index], set(reserved)
    slots = tuple(identifier(slot, local) for slot in original.slots)
    context = dataclasses.replace(original, slots=slots)
    name = identifier(original.name or f"context {index + 1}", taken)
    spellings = _ON_ENTITIES if target == "bp" else _ON_MARKS
    conditions = [spellings[kind].format(slots[slot]) for kind, slot in context.when]
    spell = partial(fact_call, cell=slots[0]) if player.game.cells else _fact_of_a_python_game
    conditions += [_comparison(condition, spell) for condition in context.conditions]
    is_long = context.conditions and player.game.cells and len(" and ".join(conditions)) > 88
    return {
        "name": name,
        "slots": ", ".join(slots),
        "unpacked": ", ".join(slots) if len(slots) > 1 else f"({slots[0]},)",
        "instances": list(context.all_instances(player.game)) if context.instances else [],
        "condition": _over_lines(conditions) if is_long else " and ".join(conditions),
        "parameters": ", ".join([*slots, *["is_pop"] * _may_pop(player, context)]),
        "threads": [
            {
                "function": identifier(player.thread_name(index, number), taken),
                "sentence": sentence(context, thread, None if context.instances else player.game),
                "repeat": thread.repeat or not player.game.cells,
                "steps": [_arguments(player, step, context, target) for step in thread.steps],
            }
            for number, thread in enumerate(context.threads)
        ],
    }


def _over_lines(conditions: list[str]) -> str:
    return "(\n        " + "\n        and ".join(conditions) + "\n    )"


def _may_pop(player: Player, context: Context) -> bool:
    """Return whether a context's one slot stands for a drop or a pop, as `is_pop` then tells."""
    return bool(player.game.cells and player.game.pops and not context.instances)


def _fact_of_a_python_game(fact: Fact) -> str:
    return "facts.move" if fact == MOVE else f"facts.{fact.time}({fact.name!a})"


def _comparison(condition: Condition, spell: Callable[[Fact], str]) -> str:
    return f"{sum_text(condition.terms, spell, ' * ')} {condition.comparison} {condition.value!a}"


def _arguments(player: Player, step: Step, context: Context, target: str) -> str:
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
        events = ", ".join(map(spelled, terms))
        alone = target == "bp" and len(terms) == 1 and not events.startswith("*")
        parts += [f"{role}={events}" if alone else f"{role}=[{events}]"] if terms else []
    if player.ties and step.request:
        kind, slot = step.request[0]
        is_pop = ", is_pop" if _may_pop(player, context) else ", True" if "pop" in kind else ""
        parts.append(f"priority={step.priority!r} + tie_break({context.slots[slot]}{is_pop})")
        return ", ".join(parts)
    return ", ".join([*parts, f"priority={step.priority!r}"] if step.priority else parts)
