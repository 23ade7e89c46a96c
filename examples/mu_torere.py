"""Mu Torere, a Maori game: each side has four stones on a ring of eight points round a centre. A
stone moves to the one free point, along the ring or through a spoke, but may enter the centre only
from beside an enemy stone. A side that cannot move loses.

With best play it never ends, which counts as a draw.

bpevo solve examples/mu_torere.py
bpevo evolve own-game --game examples/mu_torere.py
"""

State = tuple[str, str]
"""The side to move, and what stands on the ring's points 0 to 7 and on the centre."""

OTHER = {"X": "O", "O": "X"}
RING = range(8)
CENTRE = 8


def beside(point: int) -> list[int]:
    return [(point - 1) % len(RING), (point + 1) % len(RING)]


class MuTorere:
    name = "mu torere"

    def start(self, first: str) -> State:
        return first, "XXXXOOOO."

    def turn(self, state: State) -> str:
        return state[0]

    def moves(self, state: State) -> list[str]:
        side, board = state
        free = board.index(".")
        if free == CENTRE:
            origins = [at for at in RING if any(board[n] == OTHER[side] for n in beside(at))]
        else:
            origins = [*beside(free), CENTRE]
        return [f"from {point}" for point in origins if board[point] == side]

    def play(self, state: State, move: str) -> State:
        side, board = state
        points = list(board)
        points[board.index(".")] = side
        points[int(move.removeprefix("from "))] = "."
        return OTHER[side], "".join(points)

    def winner(self, state: State) -> str:
        return OTHER[state[0]]

    def facts(self, state: State) -> dict[str, str]:
        return {f"point_{point}": mark for point, mark in enumerate(state[1])}

    def draw(self, state: State) -> str:
        rows = [(7, 0, 1), (6, CENTRE, 2), (5, 4, 3)]
        return "\n".join(" ".join(state[1][point] for point in row) for row in rows)


game = MuTorere()
