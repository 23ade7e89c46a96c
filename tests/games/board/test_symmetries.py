import random
from itertools import combinations, pairwise, permutations, product

import pytest

from bpevo import InputError
from games import load_game
from games.board.custom import symmetries


def cube(side, dimensions, length):
    number = {cell: n for n, cell in enumerate(product(range(side), repeat=dimensions), 1)}
    lines = set()
    for start, step in product(number, product((-1, 0, 1), repeat=dimensions)):
        cells = [tuple(a + n * b for a, b in zip(start, step, strict=True)) for n in range(length)]
        if any(step) and cells[-1] in number:
            lines.add(tuple(sorted(number[cell] for cell in cells)))
    return {"cells": len(number), "lines": sorted(lines)}


FANO = {"cells": 7, "lines": [[(n + step) % 7 + 1 for step in (0, 1, 3)] for n in range(7)]}


@pytest.mark.parametrize(
    ("board", "order"),
    [(cube(3, 3, 3), 48), (cube(4, 3, 4), 192), (cube(9, 2, 5), 8), (FANO, 168)],
)
def test_known_boards_have_their_groups(board, order):
    assert len(load_game(board).symmetries) == order


def test_a_huge_group_is_refused_without_listing_it():
    with pytest.raises(InputError, match="limit of 1,000 symmetries"):
        load_game({"cells": 40, "lines": list(combinations(range(1, 41), 2))})


def test_small_boards_agree_with_trying_every_permutation():
    dice, cells = random.Random(1), range(1, 7)
    for _ in range(40):
        lines = {
            frozenset(dice.sample(cells, dice.choice((2, 3)))) for _ in range(dice.randint(1, 6))
        }
        stacks = dice.choice([[], [(1, 2), (3, 4)], [(1, 2, 3), (4, 5, 6)]])
        supports = {pair for stack in stacks for pair in pairwise(stack)}
        expected = tuple(
            image
            for image in permutations(cells)
            if {frozenset(image[cell - 1] for cell in line) for line in lines} == lines
            and {(image[low - 1], image[high - 1]) for low, high in supports} == supports
        )
        assert symmetries(6, [sorted(line) for line in lines], stacks) == expected
