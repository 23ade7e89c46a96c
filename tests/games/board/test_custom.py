"""A user's own board: its file and its symmetries."""

import random
import shutil
from itertools import combinations, pairwise, permutations, product
from pathlib import Path

import pytest

import bpevo
from bpevo import InputError
from games import load_game
from games.board.custom import symmetries


def test_symmetries_are_found(root):
    grid = load_game("tic-tac-toe")
    assert set(load_game({"cells": 9, "lines": grid.lines}).symmetries) == set(grid.symmetries)
    four = load_game("connect-four:columns=4,rows=4")
    assert (
        len(load_game({"cells": 16, "lines": four.lines, "gravity": four.stacks}).symmetries) == 2
    )
    assert len(load_game(root / "examples" / "pentagon.yaml").symmetries) == 120


def test_a_champion_embeds_its_game(no_report):
    Path("study").mkdir()
    Path("study/ring.yaml").write_text(
        "name: ring\ncells: 5\nlines: [[1,2],[2,3],[3,4],[4,5],[5,1]]\nscoring: misère"
    )
    Path("study/run.yaml").write_text("game: ring.yaml")
    run = bpevo.evolve("study/run.yaml")
    shutil.rmtree("study")
    assert bpevo.verify(run.folder / "champion.yaml").optimal
    assert bpevo.load_run(run.folder) == run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cells: 3\nlines:\n  - [1, 2]\n  - [2, 4]", "4: the game has cells 1 to 3, not 4"),
        ("cells: 3\nlines:\n  - [1, 2]\n  - [2, 1]", "4: lines: .* repeats"),
        ("cells: 3\nlines: [[1, 2]]\ngravity: [[1, 2], [2, 3]]", "3: gravity: .* repeats"),
        ("cells: 3\nlines: [[1, 2]]\nlayout: [[1, 0, 2]]", "3: the layout must show every cell"),
        ("cells: 12\nlines: [[1, 2]]", "2: .* limit of 1,000 symmetries"),
    ],
)
def test_errors(text, message):
    Path("game.yaml").write_text(text)
    with pytest.raises(bpevo.InputError, match=f"^game.yaml:{message}"):
        load_game("game.yaml")


def test_solve_on_the_command_line(command):
    found = command("solve", "Tic Tac Toe", "--json").json
    assert (found["positions"], found["positions_up_to_symmetry"], found["games"]) == (
        5478,
        765,
        255168,
    )
    assert "46,080" in command("solve", "tic-tac-toe").stdout
    refused = command("solve", "connect-four:columns=6,rows=5")
    assert (refused.returncode, "20,000,000 positions" in refused.stderr) == (2, True)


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
