"""Proofs on boards that are never solved, and the oracle that searches in the solver's place."""

import threading
import time
from pathlib import Path

import pytest

import bpevo
from bpevo.reports.play import diagrams, verdicts
from games import load_game, solve
from games.board.compiled.search import SearchOracle
from players import Player, move_rule, write_player
from players.conditions import parse_condition
from players.player import Tie
from verification.explain.lines import examine_mistake
from verification.play import oracles

LEFTMOST = (Tie(False, "column"), Tie(False, "row"))


def player(game, *conditions, ties=()):
    rule = move_rule(map(parse_condition, conditions), 1)
    return Player(load_game(game), (rule,), "trial", ties=ties)


@pytest.fixture(autouse=True)
def _impatient_oracle(monkeypatch):
    monkeypatch.setattr(oracles, "FIRST_STEPS", 1)
    monkeypatch.setattr(oracles, "_oracles", threading.local())


@pytest.fixture
def _no_oracle(monkeypatch):
    monkeypatch.setattr(oracles, "FIRST_STEPS", 0)


@pytest.mark.usefixtures("_no_oracle")
def test_a_full_board_gets_exact_counts_and_no_optimal_figures():
    # It answers X's first two discs from above, and then stalls.
    follower = player("connect-four", "X_under >= 1", "marks < 4")
    kernel, runtime = (bpevo.verify(follower, engine=e) for e in ("kernel", "runtime"))
    for found in (kernel, runtime):
        assert (found.basis, found.paths, found.stalls) == ("exhaustive", 7**3, 7**3)
        assert (found.never_loses, found.always_wins) == (False, False)
        assert {found.optimal, found.optimal_paths, found.optimal_play_rate, found.secures} == {
            None
        }
    assert kernel.disagreement(runtime) is None
    assert kernel.counterexample == runtime.counterexample
    assert diagrams.of_mistake(examine_mistake(follower, kernel))[-1].title == "stall"


@pytest.mark.usefixtures("_no_oracle")
@pytest.mark.parametrize("engine", ["kernel", "runtime"])
def test_a_win_is_proven_with_no_oracle(engine):
    # After an opening in the middle column, X cannot stop every pair.
    rules = [move_rule([parse_condition("O_lines_lacking_1 >= 1")], 2), move_rule([], 1)]
    ties = (Tie(True, "side_distance"), *LEFTMOST)
    winner = Player(load_game("connect-four:connect=2"), tuple(rules), "pairs", ties=ties)
    found = bpevo.verify(winner, first="O", engine=engine)
    assert (found.paths, found.wins, found.always_wins, found.never_loses) == (7, 7, True, True)
    assert found.optimal is None
    assert verdicts.verdict(found).startswith("PROVEN TO WIN")


@pytest.mark.usefixtures("_no_oracle")
def test_a_defeat_with_no_oracle_ends_in_the_winning_move():
    loser = player("connect-four:connect=2", ties=LEFTMOST)
    mistake = examine_mistake(loser, bpevo.verify(loser))
    last = diagrams.of_mistake(mistake)[-1]
    assert (last.title, sorted(last.marks.values())) == (f"{mistake.move} !", ["O", "X", "X"])
    assert verdicts.mistake_sentences(mistake) == [f"{mistake.move} ends the game, and O has lost."]


@pytest.mark.parametrize(
    ("subject", "options", "always_wins", "secures"),
    [
        ("classic", (), 1, 0),
        ("textbook", (), 1, 1),
        ("random", ("--game", "mnk:columns=2,rows=2,connect=2", "--first", "O"), 0, 0),
        ("classic", ("--max-states", 5), 3, 3),
    ],
)
def test_requirements(command, subject, options, always_wins, secures):
    for requirement, status in (("always-wins", always_wins), ("secures", secures)):
        assert command("verify", subject, *options, "--require", requirement).returncode == status


@pytest.mark.usefixtures("_no_oracle")
def test_securing_is_not_proven_where_the_value_is_unknown(command):
    write_player(player("mnk:columns=2,rows=2,connect=2"), Path("any.yaml"))
    arguments = ("verify", "any.yaml", "--first", "O", "--require")
    assert command(*arguments, "always-wins").returncode == 0
    assert command(*arguments, "secures").returncode == 1


@pytest.mark.parametrize("engine", ["kernel", "runtime"])
@pytest.mark.parametrize(
    ("steps", "limit", "reason"),
    [
        (0, {"max_states": 50}, "50 states"),
        (0, {"max_seconds": 0.05}, "time limit"),
        (0, {"max_memory": 1}, "memory limit"),
        (10**12, {"max_seconds": 0.05}, "time limit"),
    ],
)
def test_limits_stop_the_walk_and_the_oracle(monkeypatch, engine, steps, limit, reason):
    bpevo.verify(player("mnk:columns=2,rows=2,connect=2"))  # Compiling is not what is timed.
    monkeypatch.setattr(oracles, "FIRST_STEPS", steps)
    started = time.process_time()
    found = bpevo.verify(player("connect-four"), engine=engine, **limit)
    assert (found.basis, found.never_loses, found.paths) == ("incomplete", None, None)
    assert reason in found.reason
    assert time.process_time() - started < 5


def test_only_boards_that_the_oracle_cannot_solve_get_fewer_steps():
    def is_vast(columns, rows, name="connect-four", connect=4):
        return oracles.is_vast(load_game(f"{name}:columns={columns},rows={rows},connect={connect}"))

    assert all(is_vast(*size) for size in [(6, 6), (7, 5), (8, 4), (4, 10), (7, 6)])
    assert not any(is_vast(*size) for size in [(6, 5), (7, 4), (5, 7), (4, 9), (3, 14), (13, 2)])
    assert not is_vast(5, 5, "mnk")
    assert not is_vast(6, 6, connect=5)


@pytest.mark.usefixtures("_no_oracle")
def test_a_walk_that_is_cut_short_still_shows_a_defeat_that_it_has_met():
    loser = player("connect-four", ties=LEFTMOST)
    found = bpevo.verify(loser, max_states=5000)
    assert (found.basis, found.never_loses) == ("incomplete", None)
    position = loser.game.start("X")
    for move in found.counterexample:
        position = position.after(position.parse(move))
    assert (position.result(), len(found.counterexample)) == ("X", 7)


@pytest.mark.parametrize(
    "name",
    [
        "tic-tac-toe",
        "misere-tic-tac-toe",
        "cumulative-tic-tac-toe",
        "connect-four:columns=3,rows=3,connect=3",
        "connect-four-pop:columns=3,rows=2,connect=3,move_limit=10",
        "connect-four-pop:columns=2,rows=3,connect=2,double=popper-loses",
    ],
)
def test_the_search_agrees_with_the_solver_on_every_position(name):
    game = load_game(name)
    solved, oracle = oracles.SolvedPlaces(solve(game), "X"), SearchOracle(game)
    everywhere = range(len(solve(game).graph.value))
    found = [oracle.value(solved.position(place)) for place in everywhere]
    assert found == [solve(game).value_at(place, "X") for place in everywhere]
    assert len(set(found)) > 1
