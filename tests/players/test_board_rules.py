"""Player files over a board's facts: reading them, and the handwritten ones."""

import random
from pathlib import Path

import pytest

import bpevo
from bpfiles import InputError
from games import load_game
from players import load_player, read_player, write_player
from players.catalogue import handwritten_for

WINNER = """\
format: 2
game: connect-four
ties: [most lines_through]
contexts:
  - slots: [cell]
    instances: every move
    when:
      - not odd_row
      - O_lines_lacking_1 >= 1
    threads:
      - steps:
          - {request: [O(cell)], priority: 5}
"""


def read(text):
    Path("player.yaml").write_text(text)
    return read_player("player.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("O_lines_lacking", "O_line_lacking", "9: unknown fact .* mean 'O_lines_lacking_1'"),
        ("O_lines_lacking", "X_line_lacking", "9: unknown fact .* mean 'X_lines_lacking_1'"),
        ("every move", "[[1]]", "8: the condition 'not odd_row' .* needs `instances: every move`"),
        ("every move", "all moves", "6: .*expected a list of cells, or `every move`"),
        ("not odd_row", "X(cell)", r"8: 'X\(cell\)' needs instances that list cells"),
        ("_1 >= 1", "_1(cell) >= 1", "9: expected one condition .* a fact takes no slot"),
        ("not odd_row", "row > 1 and row < 4", "8: .*list each by itself"),
        ("most lines_through", "lines_through", "3: .*expected an order such as most"),
        ("lines_through", "line_through", "3: .*did you mean 'lines_through'"),
        ("lines_through", "X_threats", "3: .*unknown fixed fact"),
        ("priority: 5", "priority: 0.5", "12: with `ties`, a priority is a whole number"),
        ("format: 2", "format: 1", "3: `ties` needs `format: 2`"),
        ("2\ngame: connect-four\nties", "1\ngame: connect-four\n#", "6: .*move` needs `format: 2`"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(old, new, message):
    with pytest.raises(InputError, match=f"^player.yaml:{message}"):
        read(WINNER.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("O_lines_lacking_1 >= 1", "o_Lines_LACKING_1>=1"),
        ("not odd_row", "NOT Odd_Row"),
        ("[most lines_through]", "Most lines through"),
        ("every move", "Every Move"),
        ("format: 2\n", ""),
    ],
)
def test_other_spellings_mean_the_same(old, new):
    assert read(WINNER.replace(old, new)) == read(WINNER)


def test_a_player_with_ties_survives_writing_and_reading():
    write_player(load_player("connect-four-lines"), "copy.yaml")
    assert read_player("copy.yaml") == load_player("connect-four-lines")


@pytest.mark.parametrize(
    ("name", "notices"), [("textbook", 1), ("textbook-lines", 0), ("random", 0)]
)
def test_only_a_player_that_lists_cells_is_moved_with_a_notice(name, notices, command):
    done = command("export", name, "--game", "mnk:columns=5,rows=2")
    assert (done.returncode, done.stderr.count("lists cells of")) == (0, notices)


@pytest.mark.parametrize("first", "XO")
def test_textbook_lines_chooses_as_textbook_wherever_it_gets(first):
    pending, seen = [([], load_game("tic-tac-toe").start(first))], set()
    with bpevo.agent("textbook") as cells, bpevo.agent("textbook-lines") as lines:
        while pending:
            line, position = pending.pop()
            moves = [] if position in seen else position.moves()
            seen.add(position)
            if moves and position.turn == "O":
                choices = cells.choices(line)
                assert lines.choices(line) == choices, line
                moves = [move for move in moves if str(move) in choices]
            pending += [([*line, str(move)], position.after(move)) for move in moves]
    assert len(seen) == {"X": 970, "O": 376}[first]


def test_classic_lines_is_optimal():
    assert bpevo.verify("classic-lines").optimal


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        pytest.param("1", [4], id="most lines first"),
        pytest.param("1717172", [7], id="a win before a block"),
        pytest.param("17171", [1], id="a block"),
        pytest.param("73747", [7], id="a block before a double threat"),
        pytest.param("73743", [5], id="a double threat"),
        pytest.param("334", [5], id="against a double threat"),
    ],
)
def test_connect_four_lines(columns, expected):
    position, line = load_game("connect-four").start("X"), []
    for column in columns:
        (move,) = [move for move in position.moves() if (move.cell - 1) % 7 + 1 == int(column)]
        position, line = position.after(move), [*line, str(move)]
    choices = bpevo.agent("connect-four-lines").choices(line)
    assert sorted((int(move[1:]) - 1) % 7 + 1 for move in choices) == expected


def test_connect_four_lines_gives_x_a_win_only_when_it_must():
    game, dice, dangers = load_game("connect-four:columns=5,rows=4"), random.Random(1), 0
    with bpevo.agent("connect-four-lines", game=game) as agent:
        for _ in range(10):
            position, line = game.start("X"), []
            while moves := position.moves():
                safe = {str(move) for move in moves if not position.after(move).can_win()}
                if position.turn == "O" and 0 < len(safe) < len(moves):
                    assert set() < set(agent.choices(line)) <= safe, line
                    dangers += not position.is_threatened()
                move = dice.choice(moves)
                position, line = position.after(move), [*line, str(move)]
    assert dangers > 3


def test_each_game_has_the_handwritten_players_that_suit_it():
    assert handwritten_for(load_game("tic-tac-toe")) == [
        "classic-lines",
        "textbook-lines",
        "random",
    ]
    assert handwritten_for(load_game("connect-four:rows=4")) == ["connect-four-lines", "random"]
    assert handwritten_for(load_game("misere-tic-tac-toe")) == ["random"]
