"""Inventing formulas: what is listed, what is bred, what is left alone, and resuming."""

from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pytest

import bpevo
from bpfiles import InputError
from games import load_game
from gp.evolution import make_problem
from gp.formulas.examples import Examples
from gp.formulas.invention import Inventor, Topic
from gp.formulas.trees import TreeLanguage
from gp.settings import GameSettings
from players.conditions import Fact, parse_condition
from players.player import decision_list

pytestmark = pytest.mark.usefixtures("no_report")


class Heaps:
    """Take one of some amounts from one heap. Whoever cannot move loses."""

    def __init__(self, *heaps, amounts=range(1, 99), as_row=False):
        self.heaps, self.amounts, self.as_row = heaps, amounts, as_row

    def start(self, first):
        return first, self.heaps

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [f"{at} {n}" for at, heap in enumerate(state[1]) for n in self.amounts if n <= heap]

    def play(self, state, move):
        at, taken = map(int, move.split())
        heaps = [*state[1][:at], state[1][at] - taken, *state[1][at + 1 :]]
        return "XO"[state[0] == "X"], tuple(heaps)

    def winner(self, state):
        return "XO"[state[0] == "X"]

    def facts(self, state):
        return {"heaps": state[1]} if self.as_row else dict(zip("abc", state[1], strict=False))


BOUNDED = Heaps(5, 6, 7, amounts=(1, 2))


def inventor_of(is_good, *ranges, may_list=True):
    points = np.array(list(product(*ranges)))
    labels = np.array([is_good(*point) for point in points.tolist()], bool)
    order = np.random.default_rng(1).permutation(len(points))
    leaves = [Fact(name) for name in "abcde"[: len(ranges)]]
    examples = Examples(
        order[labels[order]],
        order[~labels[order]],
        lambda leaf, moves: points[moves, leaves.index(leaf)],
    )
    return Inventor(TreeLanguage(leaves), [Topic(examples, None)], lambda test: True, may_list)


def texts(concepts):
    return [str(test) for concept in concepts for test in concept.tests]


def evolved(game, **overrides):
    return bpevo.evolve("own-game", game=game, first="O", seed=101, overrides=overrides)


def rules_of(run):
    return sorted(str(one) for rule in decision_list(run.champion) for one in rule.conditions)


@pytest.mark.parametrize(
    ("is_good", "ranges", "expected"),
    [
        (lambda a: a % 7 in (0, 2), [range(31)], ["a % 7 == 0", "a % 7 == 2"]),
        (lambda a: a in (0, 1, 3, 7, 15, 31), [range(40)], ["a & (a + 1) == 0"]),
        (lambda a: a % 5 == 3, [range(10**15 - 40, 10**15)], ["a % 5 == 3"]),
        (lambda a, b: a % 2 == b % 2 == 0, [range(9)] * 2, ["a % 2 == 0", "b % 2 == 0"]),
        (lambda a, b, c, d, e: a ^ b ^ c == d ^ e, [range(4)] * 5, ["a ^ b ^ c ^ d ^ e == 0"]),
    ],
)
def test_listing_finds_the_plainest_formula(is_good, ranges, expected):
    found = sorted(texts(inventor_of(is_good, *ranges).listed()))
    assert found == [str(parse_condition(text)) for text in expected]


def test_a_rule_with_exceptions_is_defined_by_several_formulas():
    def is_good(a, b, c):
        return a ^ b ^ c == (max(a, b, c) <= 1)

    inventor = inventor_of(is_good, range(6), range(7), range(8))
    assert texts(inventor.listed())[0] == str(parse_condition("a ^ b ^ c == 0"))
    for point in product(range(9), repeat=3):
        names = {**dict(zip("abc", point, strict=True)), "max": max, "min": min}
        holds = any(all(eval(str(one), names) for one in case) for case in inventor.definitions)
        assert holds == is_good(*point)


def test_random_labels_get_no_formula():
    random = Random(1)
    inventor = inventor_of(lambda *point: random.random() < 0.3, *[range(7)] * 3)
    assert inventor.listed() + inventor.bred(0, Random(1)) + inventor.definitions == []


def test_breeding_finds_what_listing_cannot_and_the_run_lists_it():
    formula = "after((a % 3) ^ (b % 3) ^ (c % 3)) == 0"
    run = evolved(BOUNDED)
    assert rules_of(run) == [formula]
    assert f"{formula}  # bred formula" in (run.folder / "tests.txt").read_text()
    assert evolved(BOUNDED, **{"grammar.formulas": "listed"}).champion.size > run.champion.size


def test_the_general_rule_beats_a_smaller_one_that_merely_fits():
    game = Heaps(1, 1, 20)
    assert rules_of(evolved(game)) == ["after(a ^ b ^ c) == 0"]
    assert evolved(game, **{"stop.size": 3}).success


def test_a_row_serves_any_number_of_heaps():
    run = evolved(Heaps(2, 3, 4, as_row=True))
    assert rules_of(run) == ["after(xor(heaps)) == 0"]
    larger = Heaps(1, 2, 2, 3, 5, as_row=True)
    assert bpevo.verify(run.folder, game=larger, first="O").always_wins


@pytest.mark.parametrize(
    ("grammar", "gone"),
    [
        ({"without": ["^"]}, "^"),
        ({"without": ["c"]}, "c)"),
        ({"without": ["after(a ^ b ^ c) == 0"]}, "after(a ^ b ^ c) == 0"),
        ({"formulas": "none"}, "formula"),
        ({"formulas": "bred"}, "listed"),
    ],
)
def test_a_config_leaves_formulas_out(grammar, gone):
    def tests(**grammar):
        settings = GameSettings(
            game=load_game(Heaps(3, 4, 5)), grammar={"rules": "facts", **grammar}
        )
        return make_problem(settings).given_tests()

    assert gone in tests() and gone not in tests(**grammar)


def test_a_formula_on_an_unknown_fact_cannot_be_left_out():
    with pytest.raises(InputError, match=r"grammar\.without: 'z % 2 == 0' is none"):
        evolved(Heaps(3, 4), **{"grammar.without": ["z % 2 == 0"]})


@pytest.mark.usefixtures("search_only")
def test_a_run_that_has_bred_resumes_as_if_unbroken():
    def evolve(generations, out):
        overrides = {"stop.target": "none", "simplify": False, "generations": generations}
        overrides |= {"first": "O", "seed": 101, "population": 250}
        return bpevo.evolve("own-game", game=BOUNDED, overrides=overrides, out=out, resume=True)

    whole, half = evolve(3, "whole"), evolve(2, "half")
    assert "bred formula" in (half.folder / "tests.txt").read_text()
    assert evolve(3, "half").operators == whole.operators
    for name in ("champion.yaml", "tests.txt"):
        assert Path("half", name).read_text() == Path("whole", name).read_text()


@pytest.mark.usefixtures("search_only")
def test_formulas_that_only_happen_to_fit_do_not_swell_a_champion(root):
    game = str(root / "examples" / "notakto.py")
    sizes = [
        bpevo.evolve("own-game", game=game, overrides={"grammar.formulas": formulas}).champion.size
        for formulas in ("all", "none")
    ]
    assert sizes[0] <= sizes[1]
