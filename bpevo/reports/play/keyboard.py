"""A game against a player, at the keyboard."""

from __future__ import annotations

import contextlib
import dataclasses
from collections import Counter
from random import Random

from rich.console import Console

from bpevo.reports.media.terminal import board, table, text
from bpevo.reports.play import diagrams
from bpevo.reports.play.players import numbering
from bpfiles.errors import InputError
from games.arena import Action, Side, State
from games.board.game import Position
from games.coded.answers import NamedMove
from players.catalogue import AnyPlayer
from players.conditions import Condition
from players.outside import OutsidePlayer
from verification.explain.lines import Decision, retrace
from verification.play.sampling import live_player

_QUITTING = ("q", "quit")
_ENDINGS = {"X": "You win.", "O": "O wins.", "draw": "A draw."}
_MOST_RETURNS = 10
"""How often O may come back to one position without giving X a turn."""


def play(player: AnyPlayer, first: Side, seed: int | None, console: Console) -> None:
    """Play one game as X. It ends early on `q` or at the end of the input."""
    random, position, line = Random(seed), player.game.start(first), list[Action]()
    since_your_turn = Counter[State]()
    for sentence in numbering(player, names_cells=True):
        console.print(text(sentence))
    with live_player(player, first) as (ties, _):
        while not (result := position.result()):
            since_your_turn[position] += 1
            if since_your_turn[position] > _MOST_RETURNS:
                console.print(text(f"{player.name} keeps moving in a loop. The game is stopped."))
                return
            if position.turn == "X":
                since_your_turn.clear()
                _draw(console, position, line)
                if (move := _ask(console, position)) is None:
                    return
            elif options := ties(position, line):
                move = random.choice(options)
                _announce(console, player, first, [*line, move])
            else:
                _draw(console, position, line)
                console.print(text(f"{player.name} has no move: it stalls. You win."))
                return
            position, line = position.after(move), [*line, move]
    _draw(console, position, line)
    console.print(text(_ENDINGS[result], "bold"))


def _announce(console: Console, player: AnyPlayer, first: Side, line: list[Action]) -> None:
    """Print O's move, which ends the line, with the rules that chose it and what they read."""
    move = line[-1]
    if isinstance(player, OutsidePlayer):
        console.print(text(f"{player.name} plays {move}"))
        return
    turn = retrace(player, first, list(map(str, line)))[len(line) - 1]
    console.print(text(f"{player.name} plays {move}, by: {', '.join(turn.won_by)}"))
    if turn.bids and isinstance(move, NamedMove):
        conditions = _deciding_conditions(player, turn.bids, move)
        if values := diagrams.values(conditions, turn.position, move):
            console.print(table(values.headings, values.rows))


def _deciding_conditions(player: AnyPlayer, bids: Decision, move: NamedMove) -> list[Condition]:
    """Return the conditions of the rules that chose a move in a game without cells."""
    conditions: list[Condition] = []
    for context, thread in player.rules:
        step = thread.steps[0]
        is_strongest = step.request and step.priority == bids.winning_priority
        if is_strongest and all(one.holds(bids.position, move) for one in context.conditions):
            conditions += context.conditions
    return conditions


def _draw(console: Console, position: State, line: list[Action]) -> None:
    """Print a position, with the numbers of the cells that can be played."""
    diagram = diagrams.of_position(position, line[-1] if line else None)
    if isinstance(position, Position):
        numbers = {cell: str(cell) for cell in position.game.cells if position.playable(cell)}
        diagram = dataclasses.replace(diagram, names=numbers)
    console.print(text("\n") + board(diagram) + "\n")


def _ask(console: Console, position: State) -> Action | None:
    """Ask until the answer is a legal move, or return `None` if the user quits."""
    if isinstance(position, Position):
        quitting = list(_QUITTING)
        hint = "a cell, pop and a cell, or q" if position.game.pops else "a cell, or q"
    else:
        names = [move.name for move in position.moves() if isinstance(move, NamedMove)]
        quitting = [word for word in _QUITTING if word not in map(str.lower, names)]
        hint = ", or ".join([" | ".join(names), *quitting[:1]])
    # `input` would read markup in a string, whatever the console's own setting is.
    prompt = text(f"Your move as X ({hint}): ")
    with contextlib.suppress(EOFError):
        while (answer := console.input(prompt).strip()).lower() not in quitting:
            try:
                return position.parse(answer)
            except InputError as error:
                console.print(text(error))
    console.print()
    return None
