from pathlib import Path

import pytest

from bpfiles import InputError
from games import Position, load_game
from games.board.facts import cell_mask
from games.board.relations import ON_TOP
from players import (
    Player,
    answer_rule,
    block_rule,
    load_player,
    move_rule,
    parse_condition,
    read_player,
    write_player,
)
from players.baselines import michie_score

BLOCKER = """\
format: 1
game: tic-tac-toe
contexts:
  - slots: [a, b, c]
    instances: [[1, 2, 3]]
    when: [X(a), X(b), empty(c)]
    threads:
      - steps:
          - {request: [O(c)], priority: 5}
"""


def test_every_sample_survives_writing_and_reading(cases):
    for path in (cases / "players").glob("*.yaml"):
        write_player(read_player(path), "copy.yaml")
        assert read_player("copy.yaml") == read_player(path)


def test_size():
    assert load_player("classic").size == 70


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("request: [O(c)]", "request: [X(c)]", "9: a player may request only its own moves"),
        ("priority: 5", "block: [X(a)]", "9: a player may block only its own moves"),
        ("[O(c)]", "[O(d)]", "9: unknown slot 'd'"),
        ("[O(c)]", "[pop_O(c)]", "9: tic-tac-toe has no pops"),
        ("request: [O(c)], ", "", "9: a step needs a request"),
        ("priority: 5", "priority: .inf", "9: priority: expected a"),
        ("priority: 5", "priority: nan", "9: priority: expected a finite number"),
        ("priority: 5", "priorty: 5", "9: unknown key 'priorty'; did you mean 'priority'"),
        ("[1, 2, 3]", "[1, 2, 10]", "5: tic-tac-toe has cells 1 to 9, not 10"),
        ("[1, 2, 3]", "[1, 2]", "5: the instance .* needs one cell for each slot, .* has 3 slots"),
        ("empty(c)", "emty(c)", "6: unknown condition 'emty'; did you mean 'empty'"),
        ("[a, b, c]", "[a, b, A]", "4: the slot 'A' is repeated"),
        ("tic-tac-toe", "tic-tac-to", "2: unknown game 'tic-tac-to'; did you mean"),
        ("format: 1", "format: 4\nnew_key: 1", "1: format 4 comes from a later bpevo"),
        ("game: tic-tac-toe\n", "", "1: the key 'game' is missing"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(old, new, message):
    Path("bad.yaml").write_text(BLOCKER.replace(old, new))
    with pytest.raises(InputError, match=f"^bad.yaml:{message}"):
        read_player("bad.yaml")


def test_michies_scores():
    position = Position(load_game("tic-tac-toe"), "O", cell_mask([3, 7]), cell_mask([1, 6]), 4)
    assert [michie_score(position, cell) for cell in (2, 4, 5, 8, 9)] == [-23, -18, 29, -3, -22]


ANSWERING = """\
format: 3
game: connect-four
contexts:
  - slots: [last, cell]
    instances: On top of X's move
    when: [x_around % 2 == 1]
    threads:
      - steps: [{wait: X(last)}, {request: O(cell), priority: 2}]
"""


def test_only_answers_and_formulas_are_written_in_format_3(tmp_path):
    path, game = tmp_path / "player.yaml", load_game("connect-four")
    odd = [parse_condition("X_around % 2 == 1")]
    path.write_text(ANSWERING)
    assert read_player(path).contexts == (answer_rule(ON_TOP, odd, 2),)
    formats = {answer_rule(ON_TOP, [], 1): 3, move_rule(odd, 1): 3, block_rule([]): 2}
    for context, number in formats.items():
        write_player(Player(game, (context,)), path)
        assert path.read_text().startswith(f"format: {number}")
        assert read_player(path) == Player(game, (context,))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 3", "format: 2", "5: `instances: on top of X's move` needs `format: 3`"),
        ("On top of", "under", "5: .* a rule that answers has `on top of X's move`"),
        ("[last, cell]", "[last, cell, more]", "4: a context that answers has two slots"),
        ("X(last)", "X(cell)", "8: a thread that answers has two steps"),
        ("x_around % 2", "min(row, 2) / 2", "6: .*the operators are"),
        ("x_around", "x_round", "6: unknown fact 'X_round'"),
    ],
)
def test_faults_in_a_rule_that_answers(tmp_path, old, new, message):
    path = tmp_path / "bad.yaml"
    path.write_text(ANSWERING.replace(old, new))
    with pytest.raises(InputError, match=f"bad.yaml:{message}"):
        read_player(path)


def test_a_game_without_cells_has_no_answers(cases):
    player = Player(load_game("connect-four"), (answer_rule(ON_TOP, [], 1),))
    with pytest.raises(InputError, match="only a board's cells answer X's move"):
        load_player(player, f"{cases / 'piles.py'}:game")
