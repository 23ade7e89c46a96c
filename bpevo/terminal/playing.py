"""A game against a player, at the keyboard."""

from __future__ import annotations

import contextlib
from random import Random

from rich.console import Console

from bpevo import diagrams
from bpevo.terminal.output import board, text
from bpfiles import InputError
from games import Move, Position
from games.game import Side
from games.position import parse_move
from players.catalogue import AnyPlayer
from players.outside import OutsidePlayer
from verification.lines import retrace
from verification.sampling import seated

_ENDINGS = {"X": "You win.", "O": "O wins.", "draw": "A draw."}


def play(player: AnyPlayer, first: Side, seed: int | None, console: Console) -> None:
    """Play one game as X. It ends early on `q` or at the end of the input."""
    random, position, line = Random(seed), Position(player.game, first), list[Move]()
    with seated(player, first) as (ties, _):
        while not (result := position.result()):
            if position.turn == "X":
                _draw(console, position, line)
                if (move := _ask(console, position)) is None:
                    return
            elif options := ties(position, line):
                move = random.choice(options)
                console.print(
                    text(f"{player.name} plays {move}{_because(player, first, [*line, move])}")
                )
            else:
                _draw(console, position, line)
                console.print(text(f"{player.name} has no move: it stalls. You win."))
                return
            position, line = position.after(move), [*line, move]
    _draw(console, position, line)
    console.print(text(_ENDINGS[result], "bold"))


def _because(player: AnyPlayer, first: Side, line: list[Move]) -> str:
    if isinstance(player, OutsidePlayer):
        return ""
    turn = retrace(player, first, list(map(str, line)))[len(line) - 1]
    return f", by: {', '.join(turn.won_by)}"


def _draw(console: Console, position: Position, line: list[Move]) -> None:
    diagram = diagrams.of_position(position, [move.cell for move in line[-1:]])
    numbers = {cell: str(cell) for cell in position.game.cells if position.playable(cell)}
    console.print(text("\n") + board(diagram._replace(labels=numbers | diagram.labels)) + "\n")


def _ask(console: Console, position: Position) -> Move | None:
    hint = "a cell, pop and a cell, or q" if position.game.pops else "a cell, or q"
    with contextlib.suppress(EOFError):
        while (answer := console.input(f"Your move as X ({hint}): ").strip()).lower() not in (
            "q",
            "quit",
        ):
            try:
                return parse_move(answer, position)
            except InputError as error:
                console.print(text(error))
    console.print()
    return None
