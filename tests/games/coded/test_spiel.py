"""OpenSpiel's games that hide state, that player 1 opens, or that are too large to walk."""

import numpy as np
import pyspiel
import pytest

import bpevo
from bpevo import InputError, LimitReached
from bpevo.adapters import PettingZooPolicy, openspiel_bot
from bpfiles.budget import Budget
from games import load_game, solve
from games.coded.spiel import action_names
from players import Context, Player, Step, Term, Thread


@pytest.mark.parametrize(
    "name", ["go(board_size=2,komi=0.5)", "oware(num_houses_per_player=2,num_seeds_per_house=2)"]
)
def test_a_game_whose_text_hides_state_is_refused(name):
    with pytest.raises(InputError, match="out of its text"):
        solve(f"openspiel:{name}")


def test_such_a_game_is_played_by_its_real_rules():
    name = "go(board_size=2,komi=1.5,max_game_length=5)"
    pending = [
        (load_game(f"openspiel:{name}").start("X"), pyspiel.load_game(name).new_initial_state())
    ]
    while pending:
        position, state = pending.pop()
        assert [move.name for move in position.moves()] == list(action_names(state))
        pairs = zip(position.moves(), state.legal_actions(), strict=True)
        pending += [(position.after(move), state.child(action)) for move, action in pairs]


@pytest.mark.parametrize("first", "XO")
def test_player_one_opens_in_chess(first):
    position = load_game("openspiel:chess").start(first)
    for name in ("f3", "e5", "g4", "Qh4#"):
        assert (position.turn == first) == (name in ("f3", "g4"))
        position = position.after(position.parse(name))
    assert position.result() == {"X": "O", "O": "X"}[first]


def test_the_bot_plays_both_seats_of_chess():
    bot = openspiel_bot(bpevo.agent("random", "openspiel:chess"))
    state = pyspiel.load_game("chess").new_initial_state()
    for _ in range(2):
        assert [action for action, _ in bot.get_policy(state)] == state.legal_actions()
        state.apply_action(bot.step(state))


def test_the_search_for_facts_heeds_limits():
    start, asked = load_game("openspiel:hex(board_size=11)").start("X"), iter(range(100))
    with (
        pytest.raises(LimitReached),
        Budget(stop_if=lambda: None if next(asked, -1) >= 0 else "stop"),
    ):
        start.facts()


def set_up(board, mover):
    game = pyspiel.load_game("tic_tac_toe")
    return game.new_initial_state({"board": list(board), "current_player": mover})


@pytest.mark.parametrize("game", ["tic-tac-toe", "openspiel:tic_tac_toe"])
def test_the_bot_finds_the_move_in_a_position_that_was_set_up(game):
    bot = openspiel_bot(bpevo.agent("minimax", game))
    assert bot.get_policy(set_up("xx.oo....", "x")) == [(2, 1.0)]
    assert bot.get_policy(set_up("xx..o....", "o")) == [(2, 1.0)]
    assert bot.get_policy(set_up("x...o....", "x").child(1)) == [(2, 1.0)]


def test_the_bot_refuses_a_position_where_the_order_of_moves_decides():
    steps = Step(wait=(Term("X", 0),)), Step(wait=(Term("X", 1),)), Step(request=(Term("O", 2),))
    context = Context(("a", "b", "c"), ((1, 2, 3), (2, 1, 4)), (Thread(steps),))
    bot = openspiel_bot(bpevo.agent(Player(load_game("tic-tac-toe"), (context,))))
    with pytest.raises(InputError, match="a move that depends on it"):
        bot.step(set_up("xx..o....", "o"))


def test_the_policy_finds_the_move_in_a_position_that_was_set_up():
    planes = np.zeros((9, 2), np.int8)
    planes[4, 0] = planes[0, 1] = planes[1, 1] = 1
    observation = {"observation": planes.reshape(3, 3, 2), "action_mask": 1 - planes.sum(axis=1)}
    assert PettingZooPolicy(bpevo.agent("minimax"))(observation) == 2
