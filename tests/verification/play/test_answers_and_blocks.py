"""Rules that answer X's move, and rules that block, mean the same in every engine."""

from collections import Counter
from random import Random

import pytest

from games import load_game, with_facts
from games.board.facts import FIXED_FACTS
from games.board.relations import BESIDE, MIRROR_IMAGE, ON_TOP, RELATIONS
from players import Player, answer_rule, block_rule, move_rule, parse_condition
from players.player import Tie
from verification.play.engines import verify_seat

BOARDS = [
    "mnk:columns=3,rows=2,connect=3",
    "connect-four:columns=4,rows=2,connect=3",
    "connect-four-pop:columns=3,rows=2,connect=3,move_limit=8",
]
CONDITIONS = [
    "row == 1",
    "side_distance >= 1",
    "column != 1",
    "X_beside >= 1",
    "after(X_threats) == 0",
    "O_around + after(O_lines_lacking_1) >= 1",
    "marks <= 3",
]


def conditions(*texts):
    return [parse_condition(text) for text in texts]


def random_rules(random, texts=CONDITIONS, relations=RELATIONS):
    """Return rules as `(relation, conditions, priority)`, in which a block has no priority."""
    rules = [(None, [], 0)]
    for _ in range(random.randint(2, 5)):
        relation = random.choice([None, *relations, *relations])
        priority = random.choice([None, 0, 1, 2, 2])
        least = 1 if relation is None else 0
        rules.append(
            (relation, conditions(*random.sample(texts, random.randint(least, 2))), priority)
        )
    return rules


def player_of(game, rules, ties=()):
    contexts = []
    for relation, when, priority in rules:
        if priority is None:
            contexts.append(block_rule(when, answers=relation))
        elif relation is None:
            contexts.append(move_rule(when, priority))
        else:
            contexts.append(answer_rule(relation, when, priority))
    return Player(game, tuple(contexts), ties=ties)


def is_answer(game, relation, last, move):
    """The relations on a rectangle, from the numbering of its cells alone."""
    if last is None or last.pop or move.pop:
        return False
    height, width = len(game.layout), len(game.layout[0])
    (down, across), answer = divmod(last.cell - 1, width), divmod(move.cell - 1, width)
    if relation == ON_TOP:
        return bool(game.stacks) and answer == (down - 1, across)
    if relation == BESIDE:
        return answer in [(down, across - 1), (down, across + 1)]
    if relation == MIRROR_IMAGE:
        return answer == (down, width - 1 - across)
    return not game.stacks and answer == (height - 1 - down, width - 1 - across)


def endings(rules, ties, position, last=None):
    """Count the ends of all lines of play, by a plain recursion that shares no engine's code."""
    if position.result():
        return Counter([position.result()])
    moves = position.moves()
    if position.turn == "O":
        ranks = {}
        for move in moves:
            bids = [
                priority
                for relation, when, priority in rules
                if relation is None or is_answer(position.game, relation, last, move)
                if all(condition.holds(position, move) for condition in when)
            ]
            if bids and None not in bids:
                order = [position.fact(t.fact, move) * (1 if t.most else -1) for t in ties]
                ranks[move] = (max(bids), order)
        moves = [move for move in ranks if ranks[move] == max(ranks.values())]
    if not moves:
        return Counter(["stall"])
    return sum((endings(rules, ties, position.after(move), move) for move in moves), Counter())


def assert_engines_and_model_agree(game, rules, ties, first, quick_engine):
    player = player_of(game, rules, ties)
    quick, runtime = verify_seat(player, first), verify_seat(player, first, "runtime")
    assert (quick.engine, quick.basis, runtime.basis) == (quick_engine, "exhaustive", "exhaustive")
    assert quick.disagreement(runtime) is None
    found = Counter(O=quick.wins, draw=quick.draws, X=quick.losses, stall=quick.stalls)
    assert found == endings(rules, ties, game.start(first))


@pytest.mark.parametrize("board", BOARDS)
def test_the_kernel_the_runtime_and_a_plain_model_agree(board):
    random = Random(board)
    for first in "XO" * 5:
        facts = random.sample(FIXED_FACTS, random.choice([0, 0, 1]))
        ties = tuple(Tie(random.random() < 0.5, fact) for fact in facts)
        assert_engines_and_model_agree(
            load_game(board), random_rules(random), ties, first, "kernel"
        )


@pytest.mark.parametrize("board", [BOARDS[0], BOARDS[2]])
def test_the_rules_engine_agrees_on_boards_with_facts_of_ones_own(board):
    game, random = with_facts(board, cell=lambda position, move: move.cell), Random(board)
    for first in "XO" * 3:
        rules = random_rules(random, [*CONDITIONS, "cell >= 3", "cell != 5"])
        assert_engines_and_model_agree(game, rules, (), first, "rules")


def test_the_rules_engine_agrees_on_blocks_in_a_game_with_two_moves_in_a_row(cases):
    game, random = load_game(f"{cases / 'piles.py'}:again"), Random(1)
    texts = ["left >= 3", "after(left) != 4", "after(left) - left == -2", "left < 6"]
    for first in "XO" * 5:
        assert_engines_and_model_agree(game, random_rules(random, texts, ()), (), first, "rules")
