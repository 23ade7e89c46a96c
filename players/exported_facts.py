"""A board's facts in exported source: how each is called, and the definitions that are needed."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable
from typing import Any

from bpfiles import InputError
from games import FIXED_FACTS, WHOLE_BOARD_FACTS, Game, Lacking, is_board_fact
from players.conditions import Fact
from players.model import Player


def fact_call(fact: Fact, cell: str) -> str:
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


def preference(player: Player) -> str:
    """Return the expressions that order tied moves, greatest first."""
    return ", ".join(
        ("" if tie.most else "-") + ("is_pop" if tie.fact == "pop" else f"{tie.fact}(cell)")
        for tie in player.ties
        if tie.fact != "pop" or player.game.pops
    )


def lacking_facts(player: Player) -> list[Lacking]:
    """Return the facts about open lines that a player's conditions name."""
    return sorted(filter(None, map(Lacking.named, _named_facts(player))))


def own_tables(player: Player) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Return the user's facts that a player names: each one's usual value, and where it differs."""
    named = _named_facts(player)
    return {name: _table(player.game, name) for name in player.game.own_fact_names if name in named}


def _named_facts(player: Player) -> set[str]:
    conditions = [condition for context in player.contexts for condition in context.conditions]
    return {fact.name for condition in conditions for _, fact in condition.terms}


def _table(game: Game, name: str) -> tuple[Any, dict[str, Any]]:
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


class Definitions:
    """The functions and constants in some source, of which a module takes those that it needs."""

    def __init__(self, source: str) -> None:
        self._lines = source.splitlines()
        self._nodes = {_defined_by(node): node for node in ast.parse(source).body}

    @property
    def names(self) -> set[str]:
        """All that is defined."""
        return set(self._nodes)

    def needed_by(self, module: str) -> str:
        """Return the source of what a module uses but lacks, and of what that uses in turn."""
        body = ast.parse(module).body
        present, needed = set(map(_defined_by, body)) | {"X", "O"}, set()
        pending = _names_in(body)
        while pending:
            name = pending.pop()
            if name in self._nodes and name not in present and name not in needed:
                needed.add(name)
                pending |= _names_in([self._nodes[name]])
        source, was_constant = "", False
        for name, node in self._nodes.items():
            if name in needed:
                source += "\n" if was_constant and name.isupper() else "\n\n\n"
                source += "\n".join(self._lines[node.lineno - 1 : node.end_lineno])
                was_constant = name.isupper()
        return source.lstrip()


def _defined_by(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}
