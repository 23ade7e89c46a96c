import random
import shlex
import sys

import pytest

from bpevo import InputError
from players import load_player
from verification import Agent
from verification.checker.space.state_space import StateSpace
from verification.play.sampling import start_game


def agent(name, game=None, **options):
    return Agent(load_player(name, game), **options)


def test_choices_and_moves():
    classic = agent("classic", seed=1)
    assert classic.choices(["X5"]) == ["O1", "O3", "O7", "O9"] == classic.choices("5")
    assert classic.choices(["X5", "O1"]) == classic.choices("X1,O4,X2,O5,X3") == []
    moves = [[a.move(["X5"]) for _ in range(20)] for a in (classic, agent("classic", seed=1))]
    assert moves[0] == moves[1]
    assert set(moves[0]) == {"O1", "O3", "O7", "O9"}


@pytest.mark.parametrize("line", [["take 2", "take 2", "take 1"], "take 2, take 2, take 1"])
def test_a_name_with_a_space_needs_no_side(cases, line):
    assert agent("minimax", str(cases / "piles.py")).choices(line) == ["O:take 2"]


def test_it_answers_after_moves_that_it_would_not_have_made():
    assert agent("classic").choices(["X5", "O2", "X1"]) == ["O9"]


def test_the_opener_is_given_or_told_by_the_line():
    assert agent("textbook").choices([]) == agent("textbook", first="O").choices([]) == ["O5"]
    assert agent("textbook").choices(["O1", "X4", "O2", "X5"]) == ["O3"]
    assert agent("textbook", first="X").choices([]) == []
    with pytest.raises(InputError, match="move 1: 'O1' is not a legal move"):
        agent("textbook", first="X").choices(["O1"])


@pytest.mark.parametrize("name", ["wide", "stalls", "gravity"])
def test_lines_in_any_order_get_the_runtimes_answer(cases, name):
    player, draws, answers = load_player(cases / "players" / f"{name}.yaml"), random.Random(1), []
    for _ in range(15):
        with start_game(player, "X") as run:
            position, line = player.game.start("X"), []
            while moves := [m for m in position.moves() if m.event in run.selectable()]:
                answers.append((line, [str(m) for m in moves if m.side == "O"]))
                run.step((move := draws.choice(moves)).event)
                position, line = position.after(move), [*line, str(move)]
            answers.append((line, []))
    draws.shuffle(answers)
    asked = Agent(player)
    assert [(line, asked.choices(line)) for line, _ in answers if line] == [
        a for a in answers if a[0]
    ]


def test_a_depth_first_walk_costs_one_step_a_question(monkeypatch):
    steps, force = [], StateSpace.force
    monkeypatch.setattr(StateSpace, "force", lambda *given: steps.append(1) or force(*given))
    classic = agent("classic")

    def walk(line, position):
        choices = classic.choices(line) or [str(move) for move in position.moves()]
        return 1 + sum(walk([*line, c], position.after(position.parse(c))) for c in choices)

    questions = walk(["X5"], classic.game.start("X").after(classic.game.moves("X")[4]))
    assert 0 < len(steps) <= questions == classic._steps


def test_any_kind_of_player_is_an_agent(root, cases):
    command = shlex.join([sys.executable, str(root / "examples" / "outside_player.py")])
    with agent(f"exec:{command}") as outside:
        assert outside.choices(["X5"]) == ["O1"]
    assert agent("minimax", f"{cases}/piles.py").choices("X:take 2") == ["O:take 2"]
    assert len(agent("random", "connect-four").choices(["X36"])) == 7
