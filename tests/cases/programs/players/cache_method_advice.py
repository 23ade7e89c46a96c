"""Asks an adviser whose method is cached; the advice is stale after X opens on 5, and it loses."""

import functools

from bp import sync
from games import O, X, current_position, solve

SOLUTION = solve("tic-tac-toe")
CROSSES, NOUGHTS = [X(c) for c in range(1, 10)], [O(c) for c in range(1, 10)]


class Adviser:
    def best(self):
        return tuple(move.event for move in SOLUTION.optimal_moves(current_position()))

    @functools.cache  # noqa: B019
    def think_hard(self):
        return self.best()


def play():
    adviser = Adviser()
    yield sync(wait_for=CROSSES)
    yield sync(request=adviser.think_hard() if current_position().mark(5) else O(5), priority=1)
    yield sync(wait_for=CROSSES)
    yield sync(request=adviser.think_hard(), wait_for=NOUGHTS, priority=1)
    while True:
        yield sync(wait_for=CROSSES)
        yield sync(request=adviser.best(), priority=1)


player = play
