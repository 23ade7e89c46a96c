import pytest

from games import Move, load_game
from games.board.relations import ON_TOP
from players import Player, answer_rule, block_rule, load_player, move_rule
from players.conditions import parse_condition
from verification.explain.naming import with_telling_names
from verification.explain.profiles import purpose, traits


def names(game, *rules):
    contexts = [
        move_rule(map(parse_condition, conditions), priority)
        for priority, conditions in enumerate(rules)
    ]
    named = with_telling_names(Player(load_game(game), tuple(contexts)), ["X"], max_states=1)
    return [thread.name for _, thread in named.rules]


def test_rules_over_every_move_are_named_without_a_walk():
    assert names(
        "connect-four",
        [],
        ["X_lines_lacking_1_above == 0"],
        ["X_under >= 1"],
        ["X_under >= 1"],
        ["side_distance >= 3"],
        ["odd_row", "O_lines_lacking_1 >= 1"],
        ["O_lines_lacking_1 >= 1"],
    ) == [
        "play anywhere",
        "avoid playing under a threat",
        "play on top of X 2",
        "play on top of X 1",
        "take the middle column",
        "complete a line and take an odd row",
        "complete a line",
    ]


def test_answers_and_blocks_are_named_after_what_they_do_or_forbid():
    rules = (
        answer_rule(ON_TOP, [], 1),
        block_rule([], answers=ON_TOP),
        block_rule([parse_condition("X_lines_lacking_1_above >= 1")]),
        block_rule([parse_condition("row % 3 == 0")]),
    )
    named = with_telling_names(Player(load_game("connect-four"), rules), ["X"], max_states=1)
    assert [thread.name for _, thread in named.rules] == [
        "answer on top of X",
        "never answer on top of X",
        "never play under X's threat",
        "rule out a move",
    ]


def test_a_name_depends_on_the_game():
    rules = ["O_lines_lacking_1 == 0"], ["O_lines_lacking_2 >= 2"]
    assert names("tic-tac-toe", *rules) == ["hold back", "make a fork"]
    assert names("misere-tic-tac-toe", *rules) == ["keep off a line", "build a line"]


@pytest.mark.parametrize(
    ("game", "line", "deed"),
    [
        ("misere-tic-tac-toe", "1 9", "mirror X's move"),
        ("misere-tic-tac-toe", "1 5 2 6", "use up a safe cell"),
        ("connect-four:columns=4,rows=4", "13 9", "play on top of X"),
        ("connect-four:columns=4,rows=4", "13 9 14 10 15 11", "take a middle column"),
        ("connect-four:columns=5,rows=4", "16 11 17 12 6 18 7 13", "set a trap above"),
        ("connect-four:columns=5,rows=4", "16 17 12 18 11 6 13 8", "avoid playing under a threat"),
    ],
)
def test_what_a_move_does(game, line, deed):
    *earlier, last = line.split()
    position = load_game(game).start("X")
    for text in earlier:
        position = position.after(position.parse(text))
    move = Move("O", int(last))
    assert deed in (purpose(position, move), *traits(position, move))


def test_the_misere_champion_has_the_names_that_it_would_be_given():
    player = load_player("evolved-misere")
    assert with_telling_names(player, ["X"], 10_000) == player
    assert not any("fill in" in thread.name for _, thread in player.rules)


@pytest.mark.parametrize(
    ("conditions", "answers", "name"),
    [
        (["not odd_row"], None, "never take an even row"),
        (["X_under"], None, "never play on top of X"),
        (["not odd_row", "marks > 9"], None, "rule out some moves that take an even row"),
        (["not odd_row", "marks % 3 == 0"], None, "rule out some moves that take an even row"),
        (["X_beside >= 2"], None, "rule out some moves that play beside X"),
        (["X_beside == 1"], None, "rule out some moves that play beside X"),
        (["odd_row"], ON_TOP, "rule out some moves that answer on top of X"),
    ],
)
def test_a_block_is_called_never_only_if_it_forbids_all_such_moves(conditions, answers, name):
    block = block_rule(map(parse_condition, conditions), answers=answers)
    named = with_telling_names(Player(load_game("connect-four"), (block,)), ["X"], max_states=1)
    assert named.rules[0][1].name == name
