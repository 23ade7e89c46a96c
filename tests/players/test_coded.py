import pytest

import bpevo
from bp import ALL_EVENTS, Event, Program, choose, start, sync, where
from games import MOVES, O, X, current_position


def lowest_first(game):
    while True:
        yield sync(
            request=[m.event for m in current_position().moves()[:1] if m.side == "O"],
            wait_for=MOVES,
        )


def bid(statement):
    def player():
        yield statement

    return player


def test_python_b_threads_are_verified():
    def anywhere(game):
        while True:
            yield sync(request=game.events("O"))

    figures = bpevo.verify(anywhere, game="mnk:columns=3,rows=2")
    # X wins by filling one of two rows in any order, while O takes two cells of the other.
    assert (figures.paths, figures.losses) == (720, 2 * 6 * 6)
    assert bpevo.verify(lowest_first).stalls == 0


@pytest.mark.parametrize(
    "statement",
    [
        sync(request=X(1)),
        sync(request=Event("O wins")),
        sync(request=O(10)),
        sync(block=X(5)),
        sync(block=ALL_EVENTS),
        sync(block=where(lambda event: event.name == "X wins")),
        start(bid(sync(block=X(5)))),
    ],
)
def test_a_player_may_not_restrict_the_other_side(statement):
    with pytest.raises(bpevo.InputError, match=r"test_coded.py:\d+: .* only its own moves"):
        bpevo.verify(bid(statement))


def test_a_player_may_not_alter_or_end_the_game():
    cheat = Program()
    cheat.effect("X", lambda context, event: context.update(5, playable=False))
    with pytest.raises(bpevo.InputError, match="may not change the board"):
        bpevo.verify(cheat)
    cheat = Program()
    cheat.end_on("X")
    with pytest.raises(bpevo.InputError, match="only the rules may end"):
        bpevo.verify(cheat)


def test_a_player_with_hidden_randomness_is_not_verified():
    import random

    def gambler():
        yield sync(request=O(random.choice([1, 5])))

    with pytest.raises(bpevo.InputError, match="gambler draws from a shared random generator"):
        bpevo.verify(gambler)
    with pytest.raises(bpevo.InputError, match="they tie"):
        bpevo.verify(bid(choose([1, 2])))
