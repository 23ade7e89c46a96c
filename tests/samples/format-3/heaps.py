"""Nim, whose heaps are a row. A stored player has this game's fingerprint."""


class Nim:
    name = "three heaps"

    def start(self, first):
        return first, (2, 3, 4)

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
        return {"heaps": state[1], "stones": [[1] * size for size in state[1]]}


game = Nim()
