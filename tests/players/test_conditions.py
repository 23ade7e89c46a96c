"""The one condition, and what the files of players and of controllers each mean by it."""

from dataclasses import replace
from pathlib import Path

import pytest

import bpevo
from bp import Event, Program, sync
from bpfiles import InputError
from bpfiles.writing import to_yaml
from games import load_game
from players import (
    Condition,
    Player,
    Thread,
    load_player,
    move_rule,
    parse_condition,
    read_player,
    write_player,
)
from players.conditions import Fact
from players.controllers import BlockingRule, Controller, controller_data, read_controller
from players.export import export_controller
from players.plants.conditions import parse_plant_condition
from players.plants.facts import Reading
from players.plants.patterns import Pattern
from players.player import decision_list

GO = Event("go")
PLAYER = """\
format: 2
game: tic-tac-toe
contexts:
  - slots: [cell]
    instances: every move
    when: {}
    threads: [steps: [request: O(cell)]]
"""


def exported(source):
    module = {}
    exec(source, module)
    return module


@pytest.mark.parametrize(
    ("text", "distances"),
    [
        ("side_distance == true", {1}),
        ("side_distance != true", {0, 2}),
        ("not side_distance == true", {0, 2}),
        ("side_distance >= true", {1, 2}),
        ("side_distance", {1, 2}),
        ("side_distance == false", {0}),
    ],
)
def test_in_a_players_file_true_is_1(text, distances):
    game = load_game("mnk:columns=5,rows=5,connect=4")
    Path("stored.yaml").write_text(PLAYER.format(text))
    player = read_player("stored.yaml", game)
    write_player(player, "written.yaml")
    assert read_player("written.yaml") == player
    cells = [cell for cell in game.cells if game.sites[cell].side_distance in distances]
    expected = [f"O{cell}" for cell in cells if cell != 1]
    with bpevo.agent(read_player("written.yaml")) as agent:
        assert list(agent.choices(["X1"])) == expected
    assert list(exported(bpevo.export(player, to="python"))["choices"](["X1"])) == expected
    Path("exported.py").write_text(bpevo.export(player, to="bp"))
    with bpevo.agent("exported.py:player") as agent:
        assert list(agent.choices(["X1"])) == expected


def blocks(rules, value, effect=None):
    """Return whether these b-threads block `go` in a plant where `tank.level` has this value."""

    def machine():
        yield sync(request=GO)

    program = Program()
    program.entity("tank", "tank", level=value)
    program.add(machine)
    if effect:
        program.effect(GO, effect)
    program.include(rules)
    with program.start() as run:
        return GO not in run.selectable()


def in_every_form(controller):
    Path("written.yaml").write_text(to_yaml(controller_data(controller)))
    written = read_controller("written.yaml")
    assert written.rules == controller.rules
    module = exported(export_controller(controller, "bp"))
    return controller.program(), written.program(), module["program"]


def stored(text):
    Path("stored.yaml").write_text(f"rules:\n- block: go\n  when: '{text}'\n")
    return read_controller("stored.yaml")


VALUES = (0, 1, 2, None, "", "full")


@pytest.mark.parametrize(
    ("text", "blocked"),
    [
        ("tank.level == true", [1, 2, "full"]),
        ("tank.level", [1, 2, "full"]),
        ("(tank.level == true) + (tank.level == 7) >= 1", [1, 2, "full"]),
        ("tank.level != true", [0, None, ""]),
        ("not tank.level == true", [0, None, ""]),
        ("tank.level == false", [0, None, ""]),
        ("tank.level == 1", [1]),
        ("tank.level == 0", [0]),
        ("tank.level < 2", [0, 1]),
        ("tank.level % 2 == 0", [0, 2, None, "", "full"]),
        ("tank.level == tank.other", [None]),
        ("tank.level <= abs(tank.level)", [0, 1, 2]),
    ],
)
def test_in_a_controllers_file_true_is_whatever_is_not_0_or_empty(text, blocked):
    for rules in in_every_form(stored(text)):
        assert [value for value in VALUES if blocks(rules, value)] == blocked


def test_a_controller_that_is_built_with_true_is_written_so_that_it_means_the_same():
    is_one = Condition.on(Reading("value", ("tank", "level")), "==", True)
    for condition in (is_one, Condition(((2, is_one),), ">=", True)):
        for rules in in_every_form(Controller((BlockingRule((Pattern("go"),), (condition,)),))):
            assert [value for value in VALUES if blocks(rules, value)] == [1]


@pytest.mark.parametrize(
    ("text", "is_blocked"),
    [
        ("tank.level == true", True),
        ("after(tank.level) == true", False),
        ("after(tank.level) != true", False),
        ("tank.level + after(tank.level) >= 1", False),
        ("(tank.level == true) + (after(tank.level) == true) >= 1", True),
        ("(tank.level == true) - (after(tank.level) == true) >= 1", False),
    ],
)
def test_where_an_effect_fails_only_the_worst_case_blocks(text, is_blocked):
    def overflow(context, event):
        raise AssertionError("the tank overflows")

    for rules in in_every_form(stored(text)):
        assert blocks(rules, 2, overflow) is is_blocked


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x", "x is true"),
        ("not x", "x is false"),
        ("x == 1", "x is 1"),
        ("x - 2 * x <= -3", "x - 2 times x is at most -3"),
    ],
)
def test_games_and_plants_print_and_read_aloud_alike(text, words):
    for parse, name in ((parse_condition, "left"), (parse_plant_condition, "tank.level")):
        condition = parse(text.replace("x", name))
        assert str(condition) == text.replace("x", name)
        assert condition.in_words() == words.replace("x", name)


def test_a_player_may_not_count_conditions():
    counted = Condition.on(Condition.on(Fact("row")), ">=", 1)
    with pytest.raises(InputError, match="adds up only a game's facts"):
        load_player(Player(load_game("tic-tac-toe"), (move_rule([counted], 1),)))


def test_what_is_a_decision_list():
    game, high = load_game("tic-tac-toe"), parse_condition("row > 1")
    rules = move_rule([], 1), move_rule([high], 2), move_rule([high], 1)
    listed = [rule[:3] for rule in decision_list(Player(game, rules))]
    assert listed == [((high,), 2, 1), ((), 1, 0), ((high,), 1, 2)]
    (step,) = rules[0].threads[0].steps
    waiting = Thread((step._replace(wait=step.request),))
    assert decision_list(Player(game, (replace(rules[0], threads=(waiting,)),))) is None
    assert decision_list(load_player("classic")) is None
    assert decision_list(load_player("michie")) is None
