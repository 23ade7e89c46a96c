"""Nim on two sets of heaps. A stored run has these games' fingerprints."""


class Nim:
    def __init__(self, *heaps):
        self.name, self.heaps = f"heaps of {heaps}", heaps

    def start(self, first):
        return first, self.heaps

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [f"{heap} to {left}" for heap, size in enumerate(state[1]) for left in range(size)]

    def play(self, state, move):
        heaps = list(state[1])
        heaps[int(move[0])] = int(move[-1])
        return "X" if state[0] == "O" else "O", tuple(heaps)

    def winner(self, state):
        return "X" if state[0] == "O" else "O"

    def facts(self, state):
        return {"heaps": state[1]}


small, large = Nim(1, 2, 3), Nim(2, 3, 4)
