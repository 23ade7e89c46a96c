"""Small games in Python."""


class Pile:
    name = "take one or two"

    def start(self, first):
        return first, 7

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [f"take {n}" for n in (1, 2) if n <= state[1]]

    def play(self, state, move):
        return "XO"[state[0] == "X"], state[1] - int(move[-1])

    def winner(self, state):
        return "XO"[state[0] == "X"]

    def facts(self, state):
        return {"left": state[1], "left mod 3": state[1] % 3, "size": "ab"[state[1] > 3]}


class Again(Pile):
    """Whoever leaves four stones, or the last stone's taker, has the turn."""

    name = "four moves again"

    def play(self, state, move):
        side, left = super().play(state, move)
        return state[0] if left in (0, 4) else side, left

    def winner(self, state):
        return state[0]


class Lopsided(Pile):
    """Only X may take two."""

    name = "lopsided"

    def moves(self, state):
        return super().moves(state)[: 2 if state[0] == "X" else 1]


game, again, lopsided = Pile(), Again(), Lopsided()
