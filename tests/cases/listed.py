"""A game as a graph, for tests that generate games with loops."""


class Listed:
    """A game whose states are listed, each with its side and successors, or with its winner."""

    def __init__(self, following, winners=None, name="listed"):
        self.following, self.name = following, name
        self.winners = winners or {"won": "O", "lost": "X", "drawn": None}

    def start(self, first):
        return f"{first}0"

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [f"m{n}" for n in range(len(self.following.get(state, ())))]

    def play(self, state, move):
        return self.following[state][int(move[1:])]

    def winner(self, state):
        return self.winners[state]

    def facts(self, state):
        return {"at": state}
