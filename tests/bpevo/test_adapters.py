import random
import sys

import pyspiel
import pytest

import bpevo
from bpevo.adapters import PettingZooPolicy, openspiel_bot
from games import load_game
from players import Context, Player, Step, Term, Thread


def mindful(name):
    """A player without symmetry, whose choice depends on the order of X's moves."""
    game = load_game(name)
    cells = game.cells
    anywhere = [Thread((Step(request=(Term("O", 0),), priority=-n),), True) for n in cells]
    steps = Step(wait=(Term("X", 0),)), Step(request=(Term("O", 1),), wait=(Term("X", 2),))
    triples = tuple((n, cells[n % len(cells)], cells[n - 2]) for n in cells)
    contexts = [Context(("a",), ((n,),), (anywhere[n - 1],)) for n in cells]
    return Player(game, (Context(("a", "b", "c"), triples, (Thread(steps),)), *contexts))


def move_for(position, action, cells):
    """Return our move for an action, from a drawing of the other library's actions."""
    (move,) = [move for move in position.moves() if cells[move.cell - 1] == action]
    return move


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    ("ours", "theirs", "cells"),
    [("tic-tac-toe", "tic_tac_toe", range(9)), ("connect-four", "connect_four", [*range(7)] * 6)],
)
def test_the_bot_plays_the_agents_moves_on_openspiels_boards(ours, theirs, cells, seat):
    agent = bpevo.agent(mindful(ours), seed=1)
    bots = [pyspiel.make_uniform_random_bot(1 - seat, 5)]
    bots.insert(seat, openspiel_bot(agent))
    for seed in range(2):
        state = pyspiel.load_game(theirs).new_initial_state()
        returns = pyspiel.evaluate_bots(state, bots, seed)
        position, line = agent.game.start("OX"[seat]), []
        for action in state.history():
            move = move_for(position, action, cells)
            assert move.side == "X" or str(move) in agent.choices(line)
            position, line = position.after(move), [*line, str(move)]
        assert returns[seat] == {"O": 1, "X": -1, "draw": 0}[position.result()]


@pytest.mark.parametrize(
    ("name", "seat"),
    [
        ("nim(pile_sizes=1;2;4)", 0),
        ("nim(pile_sizes=2;2)", 1),
        ("dots_and_boxes(num_rows=1,num_cols=1)", 1),
    ],
)
def test_a_perfect_bot_wins_a_won_openspiel_game(name, seat):
    bots = [pyspiel.make_uniform_random_bot(1 - seat, 5)]
    bots.insert(seat, openspiel_bot(bpevo.agent("minimax", f"openspiel:{name}")))
    for seed in range(10):
        state = pyspiel.load_game(name).new_initial_state()
        assert pyspiel.evaluate_bots(state, bots, seed)[seat] == 1


def test_the_bot_joins_a_game_and_gives_its_ties_as_a_policy():
    bot, game = openspiel_bot(bpevo.agent("classic")), pyspiel.load_game("tic_tac_toe")
    state = game.new_initial_state().child(4)
    bot.restart_at(state)
    policy, action = bot.step_with_policy(state)
    assert policy == [(0, 0.25), (2, 0.25), (6, 0.25), (8, 0.25)] and action in (0, 2, 6, 8)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("misere-tic-tac-toe", "tic_tac_toe"),
        ("connect-four:columns=4,rows=4", "connect_four"),
        ("openspiel:hex(board_size=2)", "hex(board_size=3)"),
        ("tic-tac-toe", "nim"),
    ],
)
def test_the_bot_refuses_another_game(ours, theirs):
    bot = openspiel_bot(bpevo.agent("random", ours))
    with pytest.raises(bpevo.InputError, match="which is not OpenSpiel's"):
        bot.step(pyspiel.load_game(theirs).new_initial_state())


@pytest.mark.parametrize(
    ("name", "cells"),
    [("tic-tac-toe", [0, 3, 6, 1, 4, 7, 2, 5, 8]), ("connect-four", [*range(7)] * 6)],
)
def test_one_policy_plays_the_agents_moves_through_pettingzoo_games(name, cells):
    agent, dice = bpevo.agent(mindful(name), seed=1), random.Random(1)
    policy = PettingZooPolicy(agent)
    env = policy.make_environment()
    for seat in (0, 1, 1, 0):
        env.reset()
        own, position, line = env.possible_agents[seat], agent.game.start("OX"[seat]), []
        for mover in env.agent_iter():
            observation, reward, is_over, _, _ = env.last()
            action = policy(observation) if mover == own else None
            if is_over:
                assert action is None
                assert mover != own or reward == {"O": 1, "X": -1, "draw": 0}[position.result()]
            else:
                assert mover != own or str(move_for(position, action, cells)) in agent.choices(line)
                # A learner that explores overrules its policy now and then.
                if mover != own or dice.random() < 0.2:
                    action = dice.choice(observation["action_mask"].nonzero()[0])
                move = move_for(position, action, cells)
                position, line = position.after(move), [*line, str(move)]
            env.step(action)


def test_the_policy_refuses_what_it_cannot_follow():
    policy = PettingZooPolicy(bpevo.agent("classic", first="O"))
    env = policy.make_environment()
    env.reset()
    assert policy(env.observe("player_2")) is None
    for action in (0, 4, 8):
        env.step(action)
    with pytest.raises(bpevo.InputError, match="its line of play is not known"):
        policy(env.last()[0])
    with pytest.raises(bpevo.InputError, match="expected a mapping"):
        policy(env.last()[0]["observation"])
    with pytest.raises(bpevo.InputError, match="connect-four on 7 by 6"):
        PettingZooPolicy(bpevo.agent("evolved-connect-four-4x4"))
    with pytest.raises(bpevo.InputError, match=r"write: bpevo\.agent"):
        PettingZooPolicy("classic")


def test_a_stall_is_an_error_with_its_line():
    bot = openspiel_bot(bpevo.agent(Player(load_game("tic-tac-toe"), (), "idle")))
    with pytest.raises(bpevo.InputError, match="idle stalls after X2"):
        bot.step(pyspiel.load_game("tic_tac_toe").new_initial_state().child(1))


def test_a_missing_library_is_named_with_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.setitem(sys.modules, "pettingzoo.classic.tictactoe.tictactoe", None)
    with pytest.raises(bpevo.InputError, match=r"run: pip install open-spiel$"):
        openspiel_bot(bpevo.agent("classic"))
    with pytest.raises(bpevo.InputError, match=r"run: pip install pettingzoo pygame-ce$"):
        PettingZooPolicy(bpevo.agent("classic")).make_environment()
    with pytest.raises(bpevo.InputError, match=r"run: pip install open-spiel$"):
        bpevo.verify("random", game="openspiel:a_game_that_no_other_test_has_loaded")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(bpevo.InputError, match=r'run: pip install "dask\[distributed\]"$'):
        bpevo.evolve(seeds="1-2", cluster="never used")
