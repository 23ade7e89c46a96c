"""Exports of players over a board's facts. Set THOROUGH=1 for many more random ones."""

import os
import random
import runpy
from dataclasses import replace
from pathlib import Path

import pytest

import bpevo
from bp import Event
from games import load_game
from games.board.facts import FIXED_FACTS
from games.board.relations import BESIDE
from players import (
    Condition,
    Context,
    Player,
    Step,
    Term,
    Thread,
    answer_rule,
    load_player,
    move_rule,
    parse_condition,
)
from players.conditions import Fact
from players.player import Tie
from verification.play.sampling import start_game

SEEDS = range(20 if os.environ.get("THOROUGH") else 1)
RANDOM = runpy.run_path(str(Path(__file__).parents[1] / "cases" / "random_rules.py"))
TARGETS = ("python", "bp", "bppy")
HOSTILE = '"""\nraise SystemExit(7) # {{ 1 }} \\ é'
BOARDS = {
    "misere": "misere-tic-tac-toe",
    "cumulative": "cumulative-tic-tac-toe",
    "gravity": "connect-four:columns=4,rows=4,connect=3",
    "pops": "connect-four-pop:columns=3,rows=4,connect=3,move_limit=14",
    "pentagon": Path(__file__).parents[2] / "examples" / "pentagon.yaml",
    "uneven": {
        "name": HOSTILE,
        "cells": 6,
        "lines": [[1, 2], [3], [4, 5, 6]],
        "gravity": [[2, 1, 5, 6], [4, 3]],
        "scoring": "most-lines",
    },
    "7 by 6": "connect-four",
}


def exported(player, to):
    Path("exported.py").write_text(bpevo.export(player, to=to))
    return runpy.run_path("exported.py")


def mixed_player(game, dice):
    def condition():
        names = [*game.fact_names[:18], *dice.sample(game.fact_names, 9), "X_lines_lacking_9"]
        facts = [Fact(name, dice.choice(["now", "after"])) for name in dice.sample(names, 2)]
        terms = [(dice.choice([1, 2, -1]), fact) for fact in facts[: dice.randint(1, 2)]]
        return Condition(tuple(terms), dice.choice(["!=", "<=", ">="]), dice.randint(0, 2))

    def over_moves(*steps):
        conditions = (condition(), condition())[: dice.randint(1, 2)]
        return Context(("row",), (), (Thread(steps, name=HOSTILE),), conditions=conditions)

    own, theirs = (Term("O", 0),), (Term("X", 0),)
    answer = Step((Term("pop_O" if game.pops else "O", 1),), priority=1)
    cells = tuple((dice.choice(game.cells), cell) for cell in game.cells[-3:])
    never = over_moves(Step(block=own))
    rare = Condition.on(Fact("marks"), ">=", 4), Condition.on(Fact("column"), "==", 2)
    contexts = (
        *[over_moves(Step(own, theirs, priority=dice.randint(0, 2))) for _ in range(3)],
        over_moves(Step(wait=theirs), Step(own, priority=3)),
        replace(never, conditions=never.conditions + rare),
        Context(("a", "is_pop"), cells, (Thread((Step(wait=theirs), answer), repeat=True),)),
        *RANDOM["board_rules"](dice, game),
        move_rule([], 0),
    )
    facts = dice.sample(["pop", *FIXED_FACTS], dice.randint(0, 2))
    return Player(game, contexts, HOSTILE, ties=tuple(Tie(dice.random() < 0.5, f) for f in facts))


def assert_same_games(player, to, dice):
    module = exported(player, to)
    if to == "bppy":
        for first in "XO":
            assert_same_game_on_bppy(player, module["build"](first), first, dice)
        return
    choices = module.get("choices") or bpevo.agent("exported.py:player").choices
    with bpevo.agent(player) as agent:
        for first in "XO":
            line, position = [], player.game.start(first)
            while moves := position.moves():
                if position.turn == "O":
                    assert choices(line) == agent.choices(line), line
                line.append(str(move := dice.choice(moves)))
                position = position.after(move)


def assert_same_game_on_bppy(player, theirs, first, dice):
    theirs.setup()
    with start_game(player, first) as ours:
        while True:
            selectable = theirs.event_selection_strategy.selectable_events(theirs.tickets)
            events = {Event(event.name, event.data.get("cell")): event for event in selectable}
            assert events.keys() == set(ours.selectable())
            if not events:
                return
            theirs.advance_bthreads(
                theirs.tickets, events[ours.step(dice.choice(ours.selectable()))]
            )


@pytest.mark.parametrize("to", TARGETS)
@pytest.mark.parametrize("board", BOARDS)
def test_random_mixed_players_play_as_their_exports(board, to):
    for seed in SEEDS:
        dice = random.Random(f"{board} {to} {seed}")
        player = mixed_player(load_game(BOARDS[board]), dice)
        assert_same_games(player, to, dice)


@pytest.mark.parametrize("board", BOARDS)
def test_every_exported_fact_has_its_defined_value(board):
    game, dice = load_game(BOARDS[board]), random.Random(1)
    facts = [Fact(name, time) for name in game.fact_names for time in ("now", "after")]
    values = range(3)
    rules = [move_rule([Condition.on(fact, "==", n)], 0) for fact in facts for n in values]
    contexts = exported(Player(game, tuple(rules)), "python")["CONTEXTS"]
    position = game.start("O")
    for _ in range(30):
        position = position if position.moves() else game.start("O")
        marks = {cell: position.mark(cell) for cell in game.cells if position.mark(cell)}
        move = dice.choice(position.moves())
        if position.turn == "O":
            for rule, (holds, _, _) in zip(rules, contexts, strict=True):
                (condition,) = rule.conditions
                assert holds(marks, move.cell) == condition.holds(position, move), condition
        position = position.after(move)


def test_a_slot_may_be_named_like_a_function_that_a_formula_calls():
    when = [parse_condition("min(row, 7 % column) >= 1")]
    rules = replace(answer_rule(BESIDE, when, 1), slots=("min", "remainder")), move_rule([], 0)
    assert_same_games(Player(load_game("tic-tac-toe"), rules), "python", random.Random(1))


@pytest.mark.parametrize("to", TARGETS)
def test_ties_tell_a_pop_from_a_drop(to):
    game = load_game(BOARDS["pops"])
    pop = Context(("a",), ((10,), (11,)), (Thread((Step((Term("pop_O", 0),)),), repeat=True),))
    for most in (True, False):
        player = Player(game, (pop, move_rule([], 0)), ties=(Tie(most, "pop"), Tie(True, "row")))
        assert_same_games(player, to, random.Random(1))


@pytest.mark.parametrize("to", TARGETS)
def test_a_rule_may_be_named_like_anything_in_the_module(to):
    player = mixed_player(load_game(BOARDS["pops"]), random.Random(5))
    last = player.contexts[-1]
    threads = tuple(last.threads[0]._replace(name=name) for name in exported(player, to))
    player = replace(player, contexts=(*player.contexts, replace(last, threads=threads)))
    assert_same_games(player, to, random.Random(1))


@pytest.mark.parametrize("to", TARGETS)
def test_only_the_facts_in_use_are_exported(to):
    names = exported("textbook-lines", to).keys() & set(load_game("tic-tac-toe").fact_names)
    assert names == {"O_lines_lacking_1", "X_lines_lacking_1", "lines_through"}


def test_an_exported_module_passes_the_checker_with_the_same_figures():
    game = load_game("connect-four-pop:columns=2,rows=2,connect=2,move_limit=5")
    player = load_player("connect-four-lines", game)
    player = replace(player, contexts=(*player.contexts, answer_rule(BESIDE, [], 99)))
    exported(player, "bp")
    own, theirs = bpevo.verify(player), bpevo.verify("exported.py:player")
    assert theirs.basis == "exhaustive"
    assert (theirs.paths, theirs.losses, theirs.draws) == (own.paths, own.losses, own.draws)
