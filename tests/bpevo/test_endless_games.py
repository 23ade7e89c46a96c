"""The commands on games that need not end."""

import io
from pathlib import Path

import pytest

import bpevo
from games import load_game
from players import Player, move_rule, parse_condition
from verification.play.figures import interval

GAME = '''
class Ring:
    """Either side may wait or take the prize. The opener may first lock it away for good."""

    def start(self, first):
        return first, "new"

    def turn(self, state):
        return state[0]

    def moves(self, state):
        moves = {"new": ["lock", "show"], "shown": ["wait", "take"], "locked": ["wait"]}
        return moves.get(state[1], [])

    def play(self, state, move):
        prize = {"lock": "locked", "show": "shown", "take": "gone"}.get(move, state[1])
        return "XO"[state[0] == "X"], prize

    def winner(self, state):
        return "XO"[state[0] == "X"]

    def facts(self, state):
        return {"prize": state[1]}

class Selfish(Ring):
    def play(self, state, move):
        return state[0], super().play(state, move)[1]

game, selfish = Ring(), Selfish()
'''
IDLE = """
from ring import Ring

class Idle(Ring):
    def start(self, first):
        return first, "shown"

    def moves(self, state):
        return ["wait"] if state == ("X", "shown") else super().moves(state)

game = Idle()
"""


@pytest.fixture(autouse=True)
def _game_file():
    Path("ring.py").write_text(GAME)


def patient(game="ring.py"):
    """Return a player that shows the prize, and never takes it."""
    conditions = ['after(prize) == "shown"'], []
    rules = [move_rule(map(parse_condition, own), 2 - n) for n, own in enumerate(conditions)]
    return Player(load_game(game), tuple(rules), "patient")


def chances(duel):
    return duel.win_probability, duel.draw_probability, duel.loss_probability


def test_a_duel_counts_endless_play_as_a_draw():
    result = bpevo.compare("random", "random", patient(), patient(), game="ring.py")
    duels = {(duel.opener, duel.second): duel for duel in result.head_to_head}
    random, another, waiter, second_waiter = result.players
    # Half of the games are locked. In the others, the side to move takes the prize 2 times in 3.
    both_random = duels[random, another]
    assert chances(both_random) == pytest.approx((1 / 6, 1 / 2, 1 / 3))
    assert both_random.endless_probability == pytest.approx(1 / 2)
    assert (both_random.paths, both_random.wins, both_random.forfeits) == (None, None, 0)
    # Waiting for ever is a path, but one without any chance.
    assert chances(duels[waiter, random]) == (0, 0, 1)
    assert (duels[waiter, random].wins, duels[waiter, random].draws) == (0, None)
    assert chances(duels[waiter, second_waiter]) == (0, 1, 0)
    assert duels[waiter, second_waiter].endless_probability == 1
    assert all(0 < difference.probability <= 1 for difference in result.differences)
    assert "never end" in str(result) and "None" not in str(result)


def test_a_sampled_game_is_cut_and_its_intervals_allow_for_any_end(monkeypatch):
    monkeypatch.setattr("games.coded.game.MAX_STATES", 5)
    monkeypatch.setattr("verification.play.sampling.MOVES_AFTER_A_RETURN", 30)
    result = bpevo.compare("random", patient(), game="ring.py", games=10)
    duel, seat = result.head_to_head[0], result.figures["random"]["O"]
    assert 0 < duel.cut == duel.draws < 10 and 0 < seat.cut == seat.draws < 10
    assert duel.intervals["loss_probability"] == (0, interval(duel.cut, 10)[1])
    assert duel.intervals["draw_probability"][0] == 0
    assert "counts as a draw" in " ".join(str(result).split())


def test_an_outside_program_gets_no_verdict_and_no_duel(command):
    done = command("compare", "random", "exec:cat", "--game", "ring.py")
    assert done.returncode == 3 and "NO VERDICT on cat" in done.stdout


def test_solving_and_training_end(command):
    assert "games      endless" in command("solve", "ring.py").stdout
    changes = {"games": 200, "check_every": 100, "stop": "optimal", "first": "both"}
    training = bpevo.train("td-self-play", game="ring.py", overrides=changes)
    assert training.verification.optimal and training.verification["O"].endless


def test_play_stops_a_player_that_never_gives_up_its_turn(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    done = command("play", "random", "--game", "ring.py:selfish", "--first", "O", "--seed", 1)
    assert "keeps moving in a loop" in done.stdout


def test_a_rule_that_only_makes_progress_does_not_look_needless():
    Path("idle.py").write_text(IDLE)
    rules = move_rule([parse_condition('move == "take"')], 2), move_rule([], 1)
    result = bpevo.explain(Player(load_game("idle.py"), rules, "eager"))
    assert result.verification.optimal
    assert [rule.optimal_play_rate_without for rule in result.rules] == [1, 1]
    assert [rule.makes_progress for rule in result.rules] == [True, False]
    assert "without it: 100%, but a won game need not end." in " ".join(str(result).split())
