"""Notakto: both sides put crosses on one 3 by 3 board, and whoever completes a line loses.

bpevo evolve own-game --game examples/notakto.py
"""

State = tuple[str, frozenset[int]]
"""The side to move, and the cells that are taken."""

LINES = [{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {1, 4, 7}, {2, 5, 8}, {3, 6, 9}, {1, 5, 9}, {3, 5, 7}]


class Notakto:
    name = "notakto"

    def start(self, first: str) -> State:
        return first, frozenset()

    def turn(self, state: State) -> str:
        return state[0]

    def moves(self, state: State) -> list[str]:
        is_over = any(line <= state[1] for line in LINES)
        return [] if is_over else [str(cell) for cell in range(1, 10) if cell not in state[1]]

    def play(self, state: State, move: str) -> State:
        return "XO"[state[0] == "X"], state[1] | {int(move)}

    def winner(self, state: State) -> str:
        return state[0]

    def facts(self, state: State) -> dict[str, int]:
        taken = state[1]
        crosses = [len(line & taken) for line in LINES]
        return {
            "centre": 5 in taken,
            "corners": len(taken & {1, 3, 7, 9}),
            "sides": len(taken & {2, 4, 6, 8}),
            "opposites": sum(cell < 5 and 10 - cell in taken for cell in taken),
            "pairs": crosses.count(2),
            "lines": crosses.count(3),
        }

    def draw(self, state: State) -> str:
        rows = [range(start, start + 3) for start in (1, 4, 7)]
        return "\n".join(" ".join("x" if n in state[1] else "." for n in row) for row in rows)


game = Notakto()
