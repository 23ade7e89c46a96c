from fractions import Fraction

import pytest

import bpevo
from bp import sync
from games import MOVES, current_position

SMALL = "connect-four:columns=3,rows=3,connect=3"


def every_path(agent, position, line=(), chance=Fraction(1), missed=False):
    """Yield each path's chance and whether it is faultless, merging nothing."""
    moves = position.moves()
    if moves and position.turn == "O":
        wins = [move for move in moves if position.after(move).result() == "O"]
        moves = list(map(position.parse, agent.choices(line)))
    else:
        wins = []
    if not moves:
        yield chance, not missed and position.result() in ("O", "draw")
    for move in moves:
        misses = missed or (bool(wins) and move not in wins)
        after = position.after(move)
        yield from every_path(agent, after, (*line, str(move)), chance / len(moves), misses)


@pytest.mark.parametrize(
    ("name", "game", "first"),
    [("stalls.yaml", None, "X"), ("random", SMALL, "O")],
)
def test_the_counts_are_those_of_a_walk_along_every_path(cases, name, game, first):
    player = cases / "players" / name if "." in name else name
    with bpevo.agent(player, game, first) as agent:
        paths = list(every_path(agent, agent.game.start(first)))
    good = [chance for chance, is_faultless in paths if is_faultless]
    found = bpevo.faultless_paths(player, game=game, first=first)[first]
    assert (found.paths, found.faultless) == (len(paths), len(good))
    assert found.probability == pytest.approx(float(sum(good)), abs=1e-12)
    assert found.share_of_paths == len(good) / len(paths) < 1
    if name == "random":
        assert found.games == len(paths)


def test_the_lowest_free_cell_passes_99_percent_only_against_all_games():
    def lowest_cell():
        while True:
            moves = [move.event for move in current_position().moves() if move.side == "O"]
            yield sync(request=moves[:1], wait_for=MOVES)

    found = bpevo.faultless_paths(lowest_cell)["X"]
    for one in (found, found.baseline):
        assert (one.games, round(100 * one.against_all_games, 2)) == (255_168, 99.82)
        assert (one.paths, one.faultless) == (found.paths, found.faultless)
        assert one.share_of_paths < one.probability == pytest.approx(found.probability)
        assert one.probability < 0.5


def test_verify_adds_the_readings_when_asked(command, root, cases):
    verify = ("verify", cases / "players/stalls.yaml")
    assert "faultless" not in command(*verify, "--json").json
    both = command(*verify, "--faultless", "--first", "both", "--json").json
    assert all(seat["faultless"]["paths"] == seat["paths"] for seat in both.values())
    assert both["O"]["faultless"]["baseline"]["paths"] < both["X"]["faultless"]["baseline"]["paths"]
    assert "99.82%" in command(*verify, "--faultless").stdout
    assert command(*verify, "--faultless", "--max-states", "5").returncode == 3
    with pytest.raises(bpevo.InputError, match="has no cells"):
        bpevo.faultless_paths("random", game=root / "examples/nim.py")
