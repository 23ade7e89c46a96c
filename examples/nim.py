"""Nim: take any number of stones from one pile. Whoever takes the last stone wins.

bpevo solve examples/nim.py
bpevo evolve own-game --game examples/nim.py
"""

State = tuple[str, tuple[int, ...]]
"""The side to move, and the stones in each pile."""


class Nim:
    name = "nim"

    def start(self, first: str) -> State:
        return first, (1, 3, 5, 7)

    def turn(self, state: State) -> str:
        return state[0]

    def moves(self, state: State) -> list[str]:
        piles = enumerate(state[1], 1)
        return [f"{n} from {pile}" for pile, stones in piles for n in range(1, stones + 1)]

    def play(self, state: State, move: str) -> State:
        count, pile = map(int, move.split(" from "))
        piles = [stones - count * (n == pile) for n, stones in enumerate(state[1], 1)]
        return "XO"[state[0] == "X"], tuple(piles)

    def winner(self, state: State) -> str:
        return "XO"[state[0] == "X"]

    def facts(self, state: State) -> dict[str, int]:
        """Split each pile into fours, twos and ones, and tell which kinds are left unpaired."""
        groups = {"fours": 4, "twos": 2, "ones": 1}
        return {
            f"odd_{name}": sum(bool(stones & size) for stones in state[1]) % 2 == 1
            for name, size in groups.items()
        }

    def draw(self, state: State) -> str:
        return "\n".join(f"{pile}: {'|' * stones}" for pile, stones in enumerate(state[1], 1))


game = Nim()
