"""How a table of operators chooses among them."""

from collections import Counter
from random import Random

import pytest

from gp.variation import Operators


def grow(number):
    return number + 1


def shrink(number):
    return number - 1 if number else None


def test_operators_are_drawn_by_their_weights():
    operators, random = Operators({shrink: 1, grow: 4}), Random(1)
    children = Counter(operators.apply(random, 5) for _ in range(1000))
    assert children == pytest.approx({(4, "shrink"): 200, (6, "grow"): 800}, abs=40)


def test_an_operator_that_does_not_apply_leaves_its_turn_to_another():
    operators, random = Operators({grow: 1, shrink: 4}), Random(1)
    assert {operators.apply(random, 0) for _ in range(20)} == {(1, "grow")}
