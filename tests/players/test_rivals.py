import json
import shlex
import sys
from pathlib import Path

import pytest

import bpevo
from bpevo.experiments.learner import coverage_start
from games import Move, Position, load_game, solve
from games.board.facts import cell_mask
from players.connection_search import ConnectionSearch

TINY = "mnk:columns=3,rows=1,connect=2"


def position_of(game, marks, turn="O"):
    cells = {side: [n for n, mark in enumerate(marks, 1) if mark == side] for side in "xo"}
    return Position(game, turn, cell_mask(cells["x"]), cell_mask(cells["o"]), 0)


@pytest.mark.parametrize(
    ("row", "score"),
    [
        ("__xxx__", -2660),
        ("xx_x___", -1540),
        ("__xx___", -840),
        ("xx_____", -320),
        ("xx_o___", 120),
    ],
)
def test_connection_potential(row, score):
    game = load_game("connect-four-pop:columns=7,rows=1")
    assert ConnectionSearch(game, 1).score(position_of(game, row)) == score


def test_cps_wins_by_a_pop_and_prevents_one():
    game = load_game("connect-four-pop")
    position = position_of(game, "_" * 21 + "___o___" + "oooxoxx" + "xxooxox")
    assert ConnectionSearch(game, 2).best_moves(position) == [Move("O", 39, pop=True)]
    defending = position._replace(turn="X").swapped()
    for move in ConnectionSearch(game, 2).best_moves(defending):
        after = defending.after(move)
        assert all(after.after(reply).result() != "X" for reply in after.moves())


def test_deep_cps_is_optimal_on_a_small_board():
    assert bpevo.verify(
        "cps:depth=6", game="connect-four:columns=3,rows=2,connect=2", first="both"
    ).optimal


@pytest.mark.parametrize("name", ["q-learning", "td-mix", "td-self-play"])
def test_learners_learn_and_are_saved_as_data(name):
    overrides = {"check_every": 5000, "games": 300_000, "exploration": 0.2}
    result = bpevo.train(name, game="connect-four:columns=3,rows=3,connect=3", overrides=overrides)
    assert result.games_until["never-loses"] == result.games
    assert (result.verification.engine, result.verification.never_loses) == ("runtime", True)
    assert json.loads(result.player.read_text())["kind"] == "table"


def test_training_is_seeded_and_its_table_can_be_compared(command):
    arguments = ("train", "tcd", "--game", TINY, "--set", "games=50", "--json", "--out")
    assert [command(*arguments, out).json["games"] for out in "ab"] == [50, 50]
    assert Path("a/table.json").read_text() == Path("b/table.json").read_text()
    assert command("compare", "a", "minimax").returncode == 0
    Path("a/table.json").write_text(Path("a/table.json").read_text().replace('"O1"', '"X1"'))
    assert "is not a board with values" in command("verify", "a").stderr


def test_the_coverage_start():
    solution = solve("cumulative-tic-tac-toe")
    centre = Position(solution.game).after(Move("X", 5))
    values = coverage_start(solution)
    assert values[solution.index(centre)] == pytest.approx((8 - 4 - 1) / 3)
    assert values[solution.index(centre.after(Move("O", 1)))] == pytest.approx(-(5 - 4 - 1) / 3)


def program(code):
    Path("bot.py").write_text(
        f"import json, sys, time\nfor line in sys.stdin:\n    ask = json.loads(line)\n    {code}"
    )
    return f"exec:{shlex.quote(sys.executable)} -u bot.py"


def test_an_outside_program_is_never_proven(command):
    player = program("print(ask['legal'][0])")
    result = bpevo.verify(player, game=TINY)
    assert (result.basis, result.optimal_paths < result.paths) == ("assumed", True)
    result = bpevo.verify(player, game="mnk:columns=3,rows=1,connect=3")
    assert (result.optimal_play_rate, result.optimal, result.never_loses) == (1, None, None)
    assert command("verify", player, "--game", "mnk:rows=1", "--require", "optimal").returncode == 1


def test_its_faults_are_counted_not_fatal():
    player = program("print('O1') if ask['moves'] == ['X1'] else sys.exit()")
    result = bpevo.verify(player, game=TINY, timeout=300)
    assert (result.faults, result.stalls) == ({"illegal_moves": 1, "timeouts": 0, "crashes": 2}, 3)
    result = bpevo.verify(program("time.sleep(600)"), game=TINY, timeout=0.05)
    assert (result.faults, result.stalls) == ({"illegal_moves": 0, "timeouts": 3, "crashes": 0}, 3)


def test_the_example_program_can_be_compared(root):
    player = f"exec:{shlex.join([sys.executable, str(root / 'examples' / 'outside_player.py')])}"
    result = bpevo.compare(player, "random", game=TINY)
    assert {duel.basis for duel in result.head_to_head} == {"assumed"}
    assert "ASSUMED" in str(result)


def test_a_data_file_cannot_start_a_program():
    with pytest.raises(bpevo.InputError, match="cannot be read"):
        bpevo.evolve({"start_from": "exec:touch started"})
    assert not Path("started").exists()


def test_a_game_too_large_to_solve_is_sampled():
    result = bpevo.compare("cps", "random", game="connect-four", games=6)
    seat = result.figures["cps"]["X"]
    assert (seat.basis, seat.wins, seat.never_loses, seat.optimal_play_rate) == (
        "sampled",
        6,
        None,
        None,
    )
    assert seat.intervals["win_probability"] == pytest.approx((0.6097, 1), abs=1e-4)
    assert "SAMPLED" in str(result)
    assert (
        bpevo.compare("cps", "random", game="connect-four", games=6).to_json() == result.to_json()
    )
