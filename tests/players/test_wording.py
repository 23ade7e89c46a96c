import itertools

import pytest

from games import load_game
from games.board.relations import BESIDE, MIRROR_IMAGE, ON_TOP
from players import Condition, Context, Step, Term, Thread, answer_rule, block_rule, move_rule
from players.conditions import COMPARISONS, Fact, parse_condition
from players.player import Tie
from players.words import region_meeting, sentence, spans_of, ties_sentence

FOUR, POP = "connect-four", "connect-four-pop"
OWN, THEIRS = (Term("O", 0),), (Term("X", 0),)


def rule(conditions):
    return move_rule(map(parse_condition, filter(None, conditions.split(", "))), 3)


@pytest.mark.parametrize(
    ("game", "conditions", "said"),
    [
        (FOUR, "", "Play any cell"),
        (FOUR, "O_lines_lacking_1 >= 1", "Play a cell that completes a line of O's"),
        (None, "a <= 9, b > 2, a >= 9, b > 3", "Play a move if a is 9 and b is over 3"),
        (FOUR, "side_distance >= 3", "Play a cell that is in the middle column"),
        ("tic-tac-toe", "lines_through == 3, X_around > 0", "Play a corner that touches an X"),
        (None, "row == 1", "Play a move if row is 1"),
        (FOUR, "X_lines_lacking_1 != 0", "Play a cell that blocks a line of X's"),
        (
            FOUR,
            "O_lines_lacking_3 < 2",
            "Play a cell that extends at most one open line to two O's",
        ),
        (
            FOUR,
            "X_lines_lacking_1_above == 0, odd_row != true",
            "Play a cell that is in an even row "
            "and is not under a cell that completes a line of X's",
        ),
        (
            FOUR,
            "O_lines_lacking_2_two_above <= 1",
            "Play a cell that is not two below a cell on at least two open lines with two O's",
        ),
        (
            FOUR,
            "X_around >= 1, X_around < 3, row > 2, X_under == 0",
            "Play a cell that touches one or two X's, is not in the bottom two rows, "
            "and is not on top of an X",
        ),
        (
            FOUR,
            "after(X_threats) == 0, X_threats >= 1, row + row > 3",
            "If X has a threat and row + row is over 3, play a cell that leaves X with no threat",
        ),
        ("tic-tac-toe", "lines_through >= 4", "Play the centre"),
        (FOUR, "lines_through >= 4", "Play a cell that lies on at least four lines"),
        (
            POP,
            "O_lines_lacking_1 >= 1",
            "Play or pop a cell that lies on an open line with three O's",
        ),
        (POP, "not pop, O_lines_lacking_1 >= 1", "Play an empty cell that completes a line of O's"),
        (POP, "pop, after(O_lines) > 0", "Pop a disc that leaves O with a complete line"),
    ],
)
def test_sentences(game, conditions, said):
    context = rule(conditions)
    assert (
        sentence(context, context.threads[0], game and load_game(game)) == f"{said} (priority 3)."
    )


def test_blocks_and_waits_over_every_move():
    context, game = rule("X_under >= 1"), load_game(FOUR)
    blocks, waits = Thread((Step(block=OWN),)), Thread((Step(wait=THEIRS), Step(OWN, priority=2)))
    assert sentence(context, blocks, game) == "Never play a cell that is on top of an X."
    assert sentence(context, waits, game) == (
        "While O can play a cell that is on top of an X: after X plays it, play it (priority 2)."
    )


@pytest.mark.parametrize("name", [FOUR, POP, "misere-tic-tac-toe"])
def test_conditions_read_alike_only_if_they_mean_the_same(name):
    game = load_game(name)
    for fact in map(Fact, game.fact_names, itertools.cycle(["now", "after", "now"])):
        is_binary = fact.name in ("pop", "odd_row", "X_under", "O_under")
        values = range(fact.name in ("row", "column"), 2 if is_binary else 8)
        meanings = {}
        for sign, constant in itertools.product(COMPARISONS, range(-1, 5)):
            condition = Condition.on(fact, sign, constant)
            allowed = [value for value in values if COMPARISONS[sign](value, constant)]
            for _, span in spans_of([condition])[0]:
                assert [
                    v for v in values if (span.low <= v <= span.high) != span.excluded
                ] == allowed
            context = move_rule([condition], 1)
            said = sentence(context, context.threads[0], game)
            if region_meeting([condition], game):  # Then the cells are named, not the values.
                allowed = [
                    c
                    for c, site in game.sites.items()
                    if condition.accepts(getattr(site, fact.name))
                ]
            assert meanings.setdefault(said, allowed) == allowed, said


def test_ties():
    assert ties_sentence(()) is None
    assert ties_sentence([Tie(True, "lines_through"), Tie(False, "row")]) == (
        "Among moves of equal priority, prefer the cells on the most lines, then the lowest row."
    )


def test_a_rule_that_lists_cells_names_them():
    game, theirs = load_game("tic-tac-toe"), (Term("X", 2),)

    def said(instances, *steps, when=(), symmetric=False):
        context = Context(("a", "unused", "c"), instances, (Thread(steps),), when, symmetric)
        return sentence(context, context.threads[0], game)

    assert said(((5, 1, 1),), Step(OWN)) == "Play the centre: cell 5 (priority 0)."
    assert said(((2, 1, 1), (9, 1, 1)), Step(block=OWN)) == "Never play cell 2 or 9."
    assert said(((5, 1, 5), (3, 1, 2), (3, 4, 2)), Step(OWN), when=theirs, symmetric=True) == (
        "When X has cell 2, play cell 3 (priority 0). "
        "Likewise with (5, 5) in place of (2, 3), and turned or mirrored."
    )
    either = Step(wait=THEIRS + theirs)
    assert said(((1, 2, 3),), either, either, Step((Term("O", 1),))) == (
        "After two moves in which X plays cell 1 or 3, play cell 2 (priority 0)."
    )


def test_answers_blocks_and_formulas(cases):
    def said(context, game=FOUR):
        return sentence(context, context.threads[0], load_game(game))

    low, even = parse_condition("row == 1"), parse_condition("(row + column) % 2 == 0")
    waiting = "Wait for X's move, and"
    assert said(answer_rule(ON_TOP, [], 2)) == f"{waiting} play on top of it (priority 2)."
    assert said(answer_rule(MIRROR_IMAGE, [low], 1)) == (
        f"{waiting} play its mirror image if that cell is in the bottom row (priority 1)."
    )
    assert said(block_rule([even], answers=BESIDE)) == (
        f"{waiting} never play beside it if (row + column) % 2 == 0."
    )
    assert said(move_rule([even, low], 1)) == (
        "Play a cell that is in the bottom row, if (row + column) % 2 == 0 (priority 1)."
    )
    thirds = block_rule([parse_condition("after(left % 3) == 1")])
    assert said(thirds, f"{cases / 'piles.py'}:game") == (
        "Never play a move if left % 3 == 1 after the move."
    )


@pytest.mark.parametrize(
    ("conditions", "said"),
    [
        ("after(a - b) == 1", "a - b == 1 after the move"),
        (
            "a % 2 == 0, after(a % 3) == 0",
            "a % 2 == 0 before the move and a % 3 == 0 after the move",
        ),
        ("a > 4, after(a ^ b) == 0", "a is over 4 before the move and a ^ b == 0 after the move"),
        ('move == "x", after(a ^ b) == 0', 'the move is "x" and a ^ b == 0 after the move'),
        ("a > 4, a ^ b == 0", "a is over 4 and a ^ b == 0"),
    ],
)
def test_a_sentence_leaves_no_doubt_when_each_fact_is_read(conditions, said):
    context = rule(conditions)
    assert sentence(context, context.threads[0]) == f"Play a move if {said} (priority 3)."
