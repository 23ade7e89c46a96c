"""Set THOROUGH=1 to walk the bundled players in full, and many more random ones."""

import os
import random
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import bpevo
from games import Game, load_game
from players import (
    Condition,
    Context,
    Player,
    Step,
    Term,
    Thread,
    load_player,
    move_rule,
    parse_condition,
)
from players.catalogue import built_in_players
from players.conditions import MOVE, Fact, compared

THOROUGH = bool(os.environ.get("THOROUGH"))
HOSTILE = "\"\"\"\nraise SystemExit(7) # {{ 1 }} ''' é \\"
RANDOM = runpy.run_path(str(Path(__file__).parents[1] / "cases" / "random_rules.py"))
BOARDS = [
    "mnk:columns=2,rows=2,connect=2",
    "connect-four:columns=3,rows=2,connect=3",
    "connect-four-pop:columns=2,rows=2,connect=2,move_limit=7",
    "connect-four-pop:columns=2,rows=3,connect=2,move_limit=7,double=popper-loses",
    "connect-four-pop:columns=1,rows=3,connect=3",
    {"name": HOSTILE, "cells": 4, "lines": [[1, 2], [2, 3, 4], [1, 4]], "scoring": "misere"},
    {
        "cells": 5,
        "lines": [[1, 2], [3], [4, 5]],
        "gravity": [[2, 1, 5], [4, 3]],
        "scoring": "most-lines",
    },
]


class Awkward:
    """Its texts would break careless source, its moves are a set, and a side can move twice."""

    name = HOSTILE

    def start(self, first):
        return first, 6

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return set([HOSTILE, "O:2", "it's, 3"][: state[1]])

    def play(self, state, move):
        left = state[1] - (1 if move == HOSTILE else int(move[-1]))
        return state[0] if left in (2, 3, 4) else "XO"[state[0] == "X"], left

    def winner(self, state):
        return state[0]

    def facts(self, state):
        return {HOSTILE: state[1], "odd": state[1] % 2 == 1, "text": HOSTILE * (state[1] > 2)}


def exported(player, to="python"):
    Path("exported.py").write_text(bpevo.export(player, to=to))
    return runpy.run_path("exported.py")


def lines_compared(player, *game, openers="XO", strays=True, width=None):
    """Compare along every line, or with `strays` off, along those that the player allows."""
    choices, count, dice = exported(player)["choices"], 0, random.Random(1)
    with bpevo.agent(player) as agent:
        pending = [([], player.game.start(first)) for first in openers]
        while pending:
            line, position = pending.pop()
            moves = position.moves()
            if strays or (moves and position.turn == "O"):
                first = None if line else position.turn
                expected = agent.choices(line) if first != "X" else []
                assert choices(line, *game, first=first) == expected, line
                moves = [move for move in moves if strays or str(move) in expected]
                count += 1
            moves = dice.sample(moves, width) if width and len(moves) > width else moves
            pending += [([*line, str(move)], position.after(move)) for move in moves]
    return count


def random_threads(dice, slots, pops):
    def terms(kinds, most):
        count = dice.randint(0, most)
        return tuple(Term(dice.choice(kinds), dice.randrange(slots)) for _ in range(count))

    def step():
        own, theirs = ["O", *["pop_O"] * pops], ["X", *["pop_X"] * pops]
        roles = terms(own, 2), terms(own + theirs, 2), terms(own, dice.random() < 0.4)
        return Step(*roles, dice.choice([-1, 0, 1, 1.5])) if any(roles) else step()

    steps = [tuple(step() for _ in range(dice.randint(1, 3))) for _ in range(dice.randint(1, 2))]
    return tuple(Thread(each, dice.random() < 0.5, HOSTILE) for each in steps)


def random_context(dice, game):
    if isinstance(game, Game):
        instances = tuple(tuple(dice.choices(game.cells, k=2)) for _ in range(2))
        kinds = dice.sample(["X", "O", "empty", "playable"], dice.randint(0, 2))
        when = tuple(Term(kind, slot) for slot, kind in enumerate(kinds))
        threads = random_threads(dice, 2, game.pops)
        return Context(("board", "if"), instances, threads, when, dice.random() < 0.5, HOSTILE)
    facts = game.start("X").facts()
    numbers = [name for name in facts if isinstance(facts[name], int)]
    terms = tuple(
        (dice.choice([-2, -1, 1, 3]), Fact(dice.choice(numbers), dice.choice(["now", "after"])))
        for _ in range(dice.randint(1, 3))
    )
    conditions = [
        Condition(terms, dice.choice(["==", "!=", "<", "<=", ">", ">="]), dice.randint(-1, 2)),
        Condition.on(MOVE, "!=", dice.choice(game.start("O").moves()).name),
        *[Condition.on(Fact("text", "after"), "==", HOSTILE)] * ("text" in facts),
    ]
    chosen = tuple(condition for condition in conditions if dice.random() < 0.6)
    return Context(("instance",), (), random_threads(dice, 1, False), conditions=chosen)


def random_player(game, seed):
    dice, arena = random.Random(seed), load_game(game)
    return Player(arena, tuple(random_context(dice, arena) for _ in range(4)), HOSTILE)


SLOW = () if THOROUGH else ("5x4", "6x4", "family")
CHAMPIONS = [name for name in built_in_players() if "evolved" in name and not name.endswith(SLOW)]


@pytest.mark.parametrize("name", ["classic", "textbook", *CHAMPIONS])
def test_a_bundled_player_agrees_on_the_lines_that_it_allows(name):
    player = load_player(name)
    width = None if THOROUGH or name == "evolved-smallest" else 2
    openers = {"both": "XO"}.get(player.first, player.first or "X")
    assert lines_compared(player, openers=openers, strays=False, width=width) > 5


@pytest.mark.parametrize("board", range(len(BOARDS)))
def test_random_players_agree_on_every_line_of_a_small_board(board):
    for seed in range(30 if THOROUGH else 1):
        assert lines_compared(random_player(BOARDS[board], f"{board} {seed}")) > 5


@pytest.mark.parametrize("seed", range(100 if THOROUGH else 4))
def test_random_rules_over_the_facts_of_a_python_game_agree(seed):
    assert lines_compared(random_player(Awkward, seed), Awkward if seed % 2 else Awkward()) > 50


def test_every_exported_formula_has_its_defined_value():
    wheel, dice = RANDOM["Wheel"](), random.Random(1)
    game, measures = load_game(wheel), RANDOM["measures"]("now")
    conditions = [compared(one, "==", n) for one in measures for n in (0, 1, 3)]
    conditions += [RANDOM["condition"](dice, [*measures, *[Fact("at")] * 5]) for _ in range(150)]
    module = exported(Player(game, tuple(move_rule([one], 0) for one in conditions)))
    rules = module["Rules"](wheel)
    for position in game.positions("O"):
        if position.turn == "O":
            move = position.moves()[0]
            facts = module["Facts"](rules, position.state, str(move))
            for condition, (holds, _, _) in zip(conditions, module["CONTEXTS"], strict=True):
                assert holds(facts) == condition.holds(position, move), condition


@pytest.mark.parametrize("seed", range(15 if THOROUGH else 1))
def test_formulas_and_blocks_agree_in_a_game_with_loops(seed):
    wheel, dice = RANDOM["Wheel"](), random.Random(seed)
    player = Player(load_game(wheel), RANDOM["wheel_rules"](dice))
    choices = exported(player)["choices"]
    exported(player, "bp")
    with bpevo.agent(player) as agent, bpevo.agent("exported.py:player", game=wheel) as copy:
        for first in "XO":
            line, position = [], player.game.start(first)
            while position.moves() and len(line) < 30:
                if position.turn == "O":
                    assert choices(line, wheel) == copy.choices(line) == agent.choices(line), line
                line.append(str(move := dice.choice(position.moves())))
                position = position.after(move)


def test_a_formula_is_written_as_one():
    conditions = [parse_condition("(after(at) ^ at ^ 3) % 7 == xor(row) // at")]
    source = bpevo.export(Player(load_game(RANDOM["Wheel"]), (move_rule(conditions, 0),)))
    left = "(facts.after('at') ^ facts.now('at') ^ 3) % 7"
    assert f"return {left} == quotient(xor(facts.now('row')), facts.now('at'))\n" in source
    assert "def remainder" not in source


@pytest.mark.parametrize("name", ["hex(board_size=2)", "nim(pile_sizes=1;3)"])
def test_random_rules_over_an_openspiel_tensor_agree(name):
    pyspiel = pytest.importorskip("pyspiel")
    for seed in range(20 if THOROUGH else 2):
        player = random_player(f"openspiel:{name}", seed)
        assert lines_compared(player, pyspiel.load_game(exported(player)["GAME"])) > 20


def test_a_tensor_that_is_relative_to_its_observer_is_read_as_o_sees_it():
    pyspiel = pytest.importorskip("pyspiel")
    name = "connect_four(rows=2,columns=3,x_in_row=2,egocentric_obs_tensor=True)"
    game = load_game(f"openspiel:{name}")
    facts = [Fact(fact, "after") for fact in game.fact_names if fact.startswith("tensor_0_")]
    rules = [move_rule([Condition.on(fact, "==", 1)], n) for n, fact in enumerate(facts)]
    rules.append(move_rule([parse_condition('after(symmetric(tensor_2, "left-right"))')], 9))
    assert lines_compared(Player(game, tuple(rules)), pyspiel.load_game(name)) > 50


@pytest.mark.parametrize("game", [Awkward, "openspiel:hex(board_size=2)"])
def test_rules_over_facts_are_exported_to_bp_and_refused_for_bppy(game):
    player = random_player(game, 3)
    player = replace(player, contexts=(*player.contexts, move_rule([], -2)))
    assert exported(player, "bp")["NAME"] == HOSTILE
    own = bpevo.verify(player)
    theirs = bpevo.verify("exported.py:player", game=game if game is Awkward else None)
    assert (theirs.paths, theirs.losses, theirs.stalls) == (own.paths, own.losses, own.stalls)
    with pytest.raises(bpevo.InputError, match="to python or bp instead"):
        bpevo.export(player, to="bppy")


@pytest.mark.parametrize("game", [BOARDS[2], Awkward])
def test_a_rule_may_be_named_like_anything_in_the_module(game):
    player = random_player(game, 1)
    first = player.contexts[0]
    threads = tuple(first.threads[0]._replace(name=name) for name in exported(player))
    player = replace(player, contexts=(replace(first, threads=threads), *player.contexts))
    assert lines_compared(player, *[game] * (game is Awkward)) > 5


def test_the_opener_is_told_or_found_and_bad_lines_are_refused():
    choices = exported("textbook")["choices"]
    assert choices() == ["O5"] and choices(first="X") == []
    assert choices(["5"]) == choices([5]) == choices(["X5"]) == ["O1", "O3", "O7", "O9"]
    assert choices(["5", "1"], first="O") == choices(["O5", "X1"]) == ["O3", "O7", "O9"]
    assert exported(Player(load_game("tic-tac-toe"), ()))["choices"](["X5"]) == []
    with pytest.raises(ValueError, match="move 2: 'O5' is not among the legal moves"):
        choices(["X5", "O5"])
    with pytest.raises(ValueError, match="first is"):
        choices([], first="both")
    with pytest.raises(TypeError, match="as a list"):
        choices("X5")


def test_the_module_runs_without_any_installed_package(command):
    assert command("export", "classic", "--to", "python", "--out", "alone.py").returncode == 0
    code = "import alone; print(*alone.choices(['X5', 'O1', 'X2']))"
    assert subprocess.check_output([sys.executable, "-ES", "-c", code], text=True) == "O8\n"
