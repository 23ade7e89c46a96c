"""Nim with three heaps: take any number of stones from one. Whoever takes the last stone wins.

The facts are only the heaps, so evolution has to invent the exclusive or.

bpevo evolve own-game --game examples/heaps.py --first O --out heaps-run
bpevo verify heaps-run --game examples/heaps.py:larger --first O
"""

State = tuple[str, tuple[int, ...]]
"""The side to move, and the stones in each heap."""

OTHER = {"X": "O", "O": "X"}
NAMES = "abc"


class Heaps:
    def __init__(self, a: int, b: int, c: int) -> None:
        self.heaps, self.name = (a, b, c), f"nim with {a}, {b} and {c}"

    def start(self, first: str) -> State:
        return first, self.heaps

    def turn(self, state: State) -> str:
        return state[0]

    def moves(self, state: State) -> list[str]:
        heaps = self.facts(state).items()
        return [f"{n} from {name}" for name, stones in heaps for n in range(1, stones + 1)]

    def play(self, state: State, move: str) -> State:
        count, name = move.split(" from ")
        heaps = list(state[1])
        heaps[NAMES.index(name)] -= int(count)
        return OTHER[state[0]], tuple(heaps)

    def winner(self, state: State) -> str:
        return OTHER[state[0]]

    def facts(self, state: State) -> dict[str, int]:
        return dict(zip(NAMES, state[1], strict=True))

    def draw(self, state: State) -> str:
        return "\n".join(f"{name}: {'|' * stones}" for name, stones in self.facts(state).items())


game, larger = Heaps(3, 4, 5), Heaps(7, 9, 12)
