import shutil
from pathlib import Path

import pytest

import bpevo
from games import load_game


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
