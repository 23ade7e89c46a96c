"""Three Men's Morris: each side places three men on a 3 by 3 board, and then slides one at a time
along a line to a free point next to it. Three in a line win, and a side that cannot move loses.

Men can slide back and forth, so the game has loops. The opener wins, if it presses on.

bpevo solve examples/morris.py
bpevo evolve own-game --game examples/morris.py
"""

State = tuple[str, str]
"""The side to move, and what stands on the points 1 to 9, row by row: `X`, `O` or `.`."""

OTHER = {"X": "O", "O": "X"}
MEN = 3
POINTS = range(1, 10)
LINES = [(1, 2, 3), (4, 5, 6), (7, 8, 9), (1, 4, 7), (2, 5, 8), (3, 6, 9), (1, 5, 9), (3, 5, 7)]
NEIGHBOURS = [{middle, end} for one, middle, another in LINES for end in (one, another)]


def points_of(board: str, mark: str) -> list[int]:
    return [point for point in POINTS if board[point - 1] == mark]


def with_mark(board: str, point: int, mark: str) -> str:
    return board[: point - 1] + mark + board[point:]


class Morris:
    name = "three men's morris"

    def start(self, first: str) -> State:
        return first, "." * len(POINTS)

    def turn(self, state: State) -> str:
        return state[0]

    def moves(self, state: State) -> list[str]:
        """Return moves such as `5`, which places a man, or `5-2`, which slides one."""
        side, board = state
        if tuple(points_of(board, OTHER[side])) in LINES:
            return []
        men, free = points_of(board, side), points_of(board, ".")
        if len(men) < MEN:
            return [str(point) for point in free]
        return [f"{man}-{point}" for man in men for point in free if {man, point} in NEIGHBOURS]

    def play(self, state: State, move: str) -> State:
        side, board = state
        origin, _, target = move.rpartition("-")
        if origin:
            board = with_mark(board, int(origin), ".")
        return OTHER[side], with_mark(board, int(target), side)

    def winner(self, state: State) -> str:
        """The side that moved last has made a line, or left the other no move."""
        return OTHER[state[0]]

    def facts(self, state: State) -> dict[str, str]:
        """Tell what stands on each point, and nothing of what that is good for."""
        return {f"point_{point}": state[1][point - 1] for point in POINTS}

    def draw(self, state: State) -> str:
        top, middle, bottom = ["-".join(state[1][start : start + 3]) for start in (0, 3, 6)]
        return "\n".join([top, r"|\|/|", middle, r"|/|\|", bottom])


game = Morris()
