import pytest

from games import Move, load_game
from games.board.relations import ON_TOP
from players import Player, answer_rule, block_rule, load_player, move_rule
from players.conditions import parse_condition
from players.player import parse_tie
from verification.explain.deeds import deeds_in_any_game
from verification.explain.naming import with_telling_names
from verification.explain.profiles import profile_in_layers, profile_rules, purposes, traits
from verification.kernel.layers import LayerWalk
from verification.play.decisions import decision_graph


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
        "play under no threat of X's",
        "play on top of X (2 of 2)",
        "play on top of X (1 of 2)",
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
        "rule out some moves",
    ]


def test_a_name_depends_on_the_game():
    rules = ["O_lines_lacking_1 == 0"], ["O_lines_lacking_2 >= 2"]
    assert names("tic-tac-toe", *rules) == ["complete no line", "make a fork"]
    assert names("misere-tic-tac-toe", *rules) == [
        "complete no line",
        "build on two lines with one O",
    ]


@pytest.mark.parametrize(
    ("game", "line", "deed"),
    [
        ("misere-tic-tac-toe", "1 9", "restore a symmetry"),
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
    assert deed in (*purposes(position, move), *traits(position, move))


@pytest.mark.parametrize(
    ("game", "conditions", "name"),
    [
        ("connect-four", ["X_under", "X_lines_lacking_1_above == 0"], "play on top of X"),
        ("connect-four", ["X_around <= 1"], "play a cell if it touches at most one X"),
        ("connect-four", ["X_threats >= 1"], "play a cell if X has a threat"),
        ("connect-four", ["room_above == 0"], "fill a column"),
        ("connect-four", ["row > 2"], "play outside the bottom two rows"),
        ("connect-four-pop", ["not pop", "O_lines_lacking_1 > 0"], "complete a line"),
        ("connect-four-pop", ["O_lines_lacking_1 > 0", "odd_row"], "take an odd row"),
        ("mnk:columns=5,rows=5,connect=4", ["O_lines_lacking_2 > 1"], "threaten two lines"),
    ],
)
def test_a_name_claims_only_what_follows_from_the_conditions(game, conditions, name):
    assert names(game, conditions) == [name]


def test_a_rule_of_a_game_in_python_is_named_after_its_conditions(cases):
    assert names(
        f"{cases / 'piles.py'}:game",
        [],
        ["after(left % 3) == 0"],
        ["after(left % 3) == 0", "left > 4"],
        ["after(left) <= 9", "after(left) >= 9"],
        ['move == "take 2"'],
        ["left > 4"],
    ) == [
        "play anything",
        "leave left % 3 at 0",
        "leave left % 3 at 0 if left is over 4 before the move",
        "leave left at 9",
        'play "take 2"',
        "play if left is over 4",
    ]


@pytest.mark.parametrize(
    ("condition", "deeds"),
    [
        ("after(symmetric(pins))", ["leave pins symmetric"]),
        ("not after(symmetric(pins))", ["leave pins not symmetric"]),
        ('after(symmetric(g, "half turn")) == 1', ["leave g symmetric (half turn)"]),
        ("symmetric(pins)", []),
        ("after(a) - a == 1", ["raise a by 1"]),
        ("a - after(a) == 2", ["lower a by 2"]),
        ("after(a) - a == -2", ["lower a by 2"]),
        ("after(sum(r)) == sum(r)", ["leave sum(r) unchanged"]),
        ("a != after(a)", ["change a"]),
        ("after(a) > a", ["raise a"]),
        ("a > after(a)", ["lower a"]),
        ("a - after(a) <= -2", ["raise a"]),
        ("after(a) >= a", []),
        ("after(a) - a <= 1", []),
        ("after(a) - a != 1", []),
        ("after(a) > b", []),
        ("after(a) + a == 1", []),
    ],
)
def test_a_symmetry_or_a_change_is_named_in_words(condition, deeds):
    assert list(deeds_in_any_game([parse_condition(condition)])) == deeds


def test_a_block_of_large_steps_does_not_claim_to_forbid_all(cases):
    block = block_rule([parse_condition("left - after(left) >= 2")])
    player = Player(load_game(str(cases / "piles.py")), (block,))
    named = with_telling_names(player, ["X"], max_states=1)
    assert named.rules[0][1].name == "rule out some moves that lower left"


@pytest.mark.parametrize("name", ["evolved-smallest", "evolved-misere", "evolved-cumulative"])
def test_the_name_of_a_rule_that_lists_cells_is_true_of_every_move_that_it_decides(name):
    player = with_telling_names(load_player(name), ["X"], 10_000)
    given = [thread.name for _, thread in player.rules]
    assert len(set(given)) == len(given)
    assert not any(" of " in one and one.endswith(")") for one in given)
    for node in decision_graph(player, "X"):
        for move, rules in node.deciders.items():
            done = {*purposes(node.position, move), *traits(node.position, move)}
            for rule in rules:
                for deed in given[rule].partition(", like ")[0].split(" and "):
                    assert done.intersection(deed.split(" or ")), (given[rule], move)


def test_without_a_walk_such_rules_are_named_after_their_cells():
    player = with_telling_names(load_player("textbook"), ["X"], max_states=1)
    assert [thread.name for _, thread in player.rules][1:4] == [
        "follow a pattern, like O1 after X2 X3",
        "take the centre",
        "take a corner",
    ]


def mixed_player():
    game = load_game("connect-four:columns=3,rows=3,connect=3")
    rules = (
        answer_rule(ON_TOP, [], 2),
        block_rule([parse_condition("X_lines_lacking_1_above >= 1")]),
        move_rule([parse_condition("X_around >= 2")], 2),
        move_rule([], 1),
    )
    return Player(game, rules, ties=(parse_tie("least row"),))


@pytest.mark.parametrize("name", ["mixed", "classic", "stalls.yaml"])
def test_the_kernel_credits_the_same_rules_as_the_runtime(name, cases):
    if name == "mixed":
        player = mixed_player()
    else:
        player = load_player(cases / "players" / name if "." in name else name)
    expected = profile_rules(player, ["X"], 100_000)
    for with_purposes in (True, False):
        found = profile_in_layers(player, ["X"], 100_000, with_purposes)
        for one, other in zip(found, expected, strict=True):
            assert one.decides == pytest.approx(other.decides)
            assert one.purposes == pytest.approx(other.purposes if with_purposes else {})
    assert sum(profile.decides > 0 for profile in expected) > 1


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


def test_a_thinned_walk_finds_only_defeats_that_are_there():
    def meets_a_defeat(player):
        return LayerWalk(player, "X", oracle=None).meets_a_defeat(width=50)

    sound = load_player("classic-lines")
    only_wins = Player(sound.game, sound.contexts[:1])
    assert [meets_a_defeat(one) for one in (sound, sound.without(1), only_wins)] == [
        False,
        True,
        True,
    ]
