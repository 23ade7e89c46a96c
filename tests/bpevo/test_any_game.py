"""Every command on a game in Python, and players in format 2."""

import io
import re
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpevo
from bp import sync
from games import MOVES, current_position, load_game
from players import Condition, Player, move_rule, read_player, write_player
from players.conditions import MOVE, Fact, parse_condition

TESTS = Path(__file__).parents[1]
PILE, AGAIN, LOPSIDED = (f"{TESTS}/cases/piles.py:{name}" for name in ("game", "again", "lopsided"))
THIRDS = TESTS / "samples" / "format-2" / "thirds.yaml"


def test_the_stored_sample_is_proven_in_both_seats(command):
    done = command("verify", THIRDS, "--game", PILE, "--first", "both", "--json")
    assert (done.json["O"]["optimal"], done.json["X"]["optimal"], done.stderr) == (True, True, "")
    assert (done.json["O"]["paths"], done.json["O"]["wins"], done.json["O"]["size"]) == (4, 4, 3)


def test_a_file_never_runs_a_game_and_asks_for_it(command):
    assert (
        "thirds.yaml:3: 'take one or two' is a game in Python" in command("verify", THIRDS).stderr
    )
    Path("trap.py").write_text("open('ran', 'w')")
    Path("player.yaml").write_text("game: trap.py\ncontexts: []")
    assert (
        "player.yaml:1: game: a data file runs no code" in command("verify", "player.yaml").stderr
    )
    assert not Path("ran").exists()
    assert "made for another game" in command("verify", THIRDS, "--game", AGAIN).stderr


def test_a_counterexample_is_spelled_and_drawn(command):
    done = command("verify", "random", "--game", PILE, "--first", "O", "--require", "optimal")
    assert done.returncode == 1
    assert "Shortest counterexample: O:take 2" in done.stdout
    assert "O:take 2 turns a win into a loss" in done.stdout
    assert "('X', 5)" in done.stdout


def by_recursion(position, pick):
    """Return O's wins, and all paths."""
    if result := position.result():
        return result == "O", 1
    moves = pick(position) if position.turn == "O" else position.moves()
    below = [by_recursion(position.after(move), pick) for move in moves]
    return sum(wins for wins, _ in below), sum(paths for _, paths in below) or 1


facts = st.builds(Fact, st.sampled_from(["left", "left mod 3"]), st.sampled_from(["now", "after"]))
terms = st.lists(st.tuples(st.sampled_from([1, 1, -1, 2]), facts), min_size=1, max_size=2)
conditions = st.one_of(
    st.builds(
        Condition, terms.map(tuple), st.sampled_from(["==", "!=", "<=", ">"]), st.integers(-1, 5)
    ),
    st.builds(Condition.on, st.just(MOVE), st.sampled_from(["==", "!="]), st.just("take 2")),
    st.builds(Condition.on, st.just(Fact("size", "after")), st.just("=="), st.sampled_from("ab")),
)
rule_lists = st.lists(st.tuples(st.lists(conditions, max_size=2), st.integers(1, 3)), max_size=4)


@given(rule_lists, st.sampled_from([PILE, AGAIN]), st.sampled_from("XO"))
def test_rules_on_the_runtime_play_as_they_read(rules, name, first):
    def pick(position):
        bids = {
            move: max([p for when, p in rules if all(c.holds(position, move) for c in when)] or [0])
            for move in position.moves()
        }
        return [move for move, bid in bids.items() if 0 < bid == max(bids.values())]

    game = load_game(name)
    player = Player(game, tuple(move_rule(*rule) for rule in rules), "drawn")
    write_player(player, "drawn.yaml")
    assert read_player("drawn.yaml", game) == player
    figures = bpevo.verify(player, first=first)
    assert (figures.wins, figures.paths) == by_recursion(game.start(first), pick)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("left=3", "left == 3"),
        ("not After(left) - 2*left < -1", "after(left) - 2 * left >= -1"),
        ("safe == false", "not safe"),
        ("move = 'a=b'", 'move == "a=b"'),
        ("now('move') != TRUE", 'now("move") != true'),
    ],
)
def test_conditions_as_people_type_them(typed, meant):
    assert str(parse_condition(typed)) == meant


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("lef == 1", "unknown fact 'lef'; did you mean 'left'"),
        ("size == 1", "compares text with a number"),
        ("size <= 'a'", "only be compared by == and !="),
        ("open('ran', 'w')", "unknown function"),
        ("1 < left < 3", "one comparison"),
    ],
)
def test_a_wrong_condition_gets_its_line(condition, message):
    Path("wrong.yaml").write_text(THIRDS.read_text().replace('after("left mod 3") == 0', condition))
    with pytest.raises(bpevo.InputError, match=f"wrong.yaml:9: .*{message}"):
        bpevo.verify("wrong.yaml", game=PILE)


def test_cells_and_facts_do_not_mix():
    with pytest.raises(bpevo.InputError, match="has none; it needs `instances: every move`"):
        bpevo.verify("classic", game=PILE)
    with pytest.raises(bpevo.InputError, match="michie plays on a board"):
        bpevo.verify("michie", game=PILE)


def test_python_b_threads_and_outside_programs_play_it_too():
    def thirds():
        while True:
            position = current_position()
            moves = [m for m in position.moves() if position.after(m).state[1] % 3 == 0]
            yield sync(request=[m.event for m in moves if m.side == "O"], wait_for=MOVES)

    figures = bpevo.verify(thirds, game=PILE, first="O")
    assert (figures.optimal, figures.paths, len(figures.rests_on)) == (True, 4, 2)
    first_legal = (
        f"exec:{shlex.join([sys.executable, str(TESTS.parent / 'examples/outside_player.py')])}"
    )
    assert bpevo.verify(first_legal, game=PILE).faults["illegal_moves"] == 0


def test_compare_explain_play_and_report(command, monkeypatch):
    duels = command("compare", THIRDS, "random", "--game", PILE, "--json").json["head_to_head"]
    assert (duels[0]["opener"], duels[0]["win_probability"]) == ("thirds", 1)
    assert "are not alike" in command("compare", "minimax", "random", "--game", LOPSIDED).stderr
    said = command("explain", THIRDS, "--game", PILE).stdout
    assert "Play a move if left mod 3 after the move is 0 (priority 2)." in said
    said = command("explain", THIRDS, "--game", PILE, "--line", "O:take 1, X:take 2").stdout
    assert "O:take 1 at priority 2, by leave a multiple of three (take 1): won" in said
    monkeypatch.setattr(sys, "stdin", io.StringIO("take 3\ntake 2\nTake1\n"))
    said = command("play", THIRDS, "--game", PILE).stdout
    assert "the legal ones are: X:take 1, X:take 2" in said
    assert said.endswith("O wins.\n")
    assert re.findall(r"left mod 3\S* +(\d) +(\d)", said) == [("1", "0"), ("1", "0"), ("2", "0")]
    assert "<pre>(&#39;X&#39;, 5)</pre>" in bpevo.report("random", game=PILE, first="O").read_text()


ONE_MOVE = """
class Pick:
    name = "pick"
    def start(self, first): return first
    def turn(self, state): return state
    def moves(self, state): return [] if state == "over" else [{name!r}, "pass"]
    def play(self, state, move): return "over"
    def winner(self, state): return "X"
    def facts(self, state): return {{}}

game = Pick()
"""


@pytest.mark.parametrize("name", ["take [a]", "[/]", "a :smile:", "q"])
def test_the_prompt_shows_a_moves_name_as_it_is(command, monkeypatch, name):
    Path("pick.py").write_text(ONE_MOVE.format(name=name))
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{name}\n"))
    said = command("play", "random", "--game", "pick.py").stdout
    assert f"Your move as X ({name} | pass, or {'quit' if name == 'q' else 'q'}): " in said
    assert said.endswith("You win.\n")


@pytest.mark.parametrize("method", ["q-learning", "td-mix", "td-self-play"])
def test_learners_master_a_game_in_which_a_side_moves_twice(method):
    settings = {"first": "both", "stop": "optimal", "games": 50_000}
    result = bpevo.train(method, game=load_game(AGAIN), overrides=settings)
    assert result.verification.optimal
    with pytest.raises(bpevo.InputError, match="so it cannot play take one or two"):
        bpevo.verify(result.player, game=PILE)


def test_a_game_that_is_too_large_is_sampled(monkeypatch):
    monkeypatch.setattr("games.coded.game.MAX_STATES", 100)
    comparison = bpevo.compare("random", "random", game="openspiel:hex(board_size=4)", games=10)
    assert [(duel.basis, duel.wins + duel.losses) for duel in comparison.head_to_head] == [
        ("sampled", 10)
    ] * 2
