"""Any player's b-threads: their names, and the program that runs them beside the game's rules."""

from __future__ import annotations

from bp import Program, ProgramError
from bp.lowlevel import recipe_of
from bpfiles import InputError
from games import Side
from players.catalogue import AnyPlayer, load_player


def is_a_player(program: Program) -> bool:
    """Return whether a program starts as a tic-tac-toe player may: with no requests of its own."""
    try:
        with_rules(load_player(program)).start().close()
    except (InputError, ProgramError):
        return False
    return True


def with_rules(player: AnyPlayer, first: Side = "X") -> Program:
    """Return the player's b-threads with the game's rules, and an X that plays anything."""
    # The player goes first, so that its b-threads keep their names whatever the rules are called.
    program = Program()
    program.include(player.program())
    rules = player.game.rules(first)
    try:
        program.include(rules)
    except ValueError as error:
        raise InputError(f"{player.name} clashes with the rules: {error}") from None
    # The rules' effect comes first, so that a player's own effects see the move on the board.
    effects = recipe_of(program).effects
    effects.insert(0, effects.pop())
    player.game.add_free_player(program, "X")
    return program


def rule_names(player: AnyPlayer) -> list[str]:
    """Return the names of a player's b-threads, and then of those that have live copies."""
    recipe = recipe_of(player.program())
    return [thread.name for thread in (*recipe.threads, *(b.thread for b in recipe.bindings))]
