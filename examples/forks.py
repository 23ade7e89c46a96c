"""Tic-tac-toe with facts of your own. Try: bpevo evolve quickstart --game examples/forks.py"""

from bpevo import with_facts
from games import Move, Position


def allows_fork(position: Position, move: Move) -> bool:
    """Whether X can answer by threatening two lines, and leave O none to complete."""
    after = position.after(move)
    answered = map(after.after, after.moves())
    return any(len(then.threats("X")) > 1 and not then.threats("O") for then in answered)


def threats_made(position: Position, move: Move) -> int:
    """How many cells would then complete a line of O's."""
    return len(position.after(move).threats("O"))


game = with_facts("tic-tac-toe", allows_fork, threats_made)
