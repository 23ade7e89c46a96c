"""All engines share one tally, so it is held against a count along every single path."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import bpevo
from games import load_game, solve
from games.board.compiled.bitboards import OPEN
from players import Player, load_player, move_rule
from players.conditions import parse_condition
from verification.play.agent import Agent
from verification.tally import WON, Ending, Section, Standings, Tally


def by_every_path(player, first):
    """Return a player's figures by their definitions, with fractions, merging nothing."""
    value, sums, mistakes = solve(player.game).value, Counter(), []

    def stops_x(after):
        return after.result() != "X" and not (after.turn == "X" and after.can_win())

    def decide(position, line, chance, moves):
        afters = [position.after(move) for move in moves]
        wrong = [str(m) for m in moves if value(position.after(m)) != value(position)]
        mistakes.extend([*line, last] for last in (wrong[:1] if moves else ["stall"]))
        tests = {"optimal_move_rate": lambda after: value(after) == value(position)}
        if any(position.after(move).result() == "O" for move in position.moves()):
            tests["wins_taken"] = lambda after: after.result() == "O"
        elif position.is_threatened():
            tests["blocks_made"] = stops_x
        for key, test in tests.items():
            sums[key, "of"] += chance
            sums[key] += chance * Fraction(sum(map(test, afters)), len(afters) or 1)

    def follow(position, line, chance, is_optimal):
        moves = position.moves()
        if moves and position.turn == "O":
            moves = [position.parse(text) for text in agent.choices(line)]
            decide(position, line, chance, moves)
        if not moves:
            ending = {"O": "wins", "draw": "draws", "X": "losses", None: "stalls"}
            sums[ending[position.result()]] += 1
            sums[position.result(), "chance"] += chance
            if is_optimal and position.result():
                sums["optimal_paths"] += 1
                sums["optimal_play_rate"] += chance
        for move in moves:
            after = position.after(move)
            is_right = position.turn == "X" or value(after) == value(position)
            follow(after, [*line, str(move)], chance / len(moves), is_optimal and is_right)

    with Agent(player, first) as agent:
        follow(player.game.start(first), [], Fraction(1), True)
    figures = {key: sums[key] for key in ("wins", "draws", "losses", "stalls", "optimal_paths")}
    figures["optimal_play_rate"] = float(sums["optimal_play_rate"])
    figures["win_probability"] = float(sums["O", "chance"])
    figures["loss_probability"] = float(sums["X", "chance"])
    for key in ("optimal_move_rate", "wins_taken", "blocks_made"):
        figures[key] = float(sums[key] / sums[key, "of"]) if sums[key, "of"] else None
    return figures, min(mistakes, key=len, default=None)


@pytest.mark.parametrize("first", "XO")
@pytest.mark.parametrize(
    ("game", "when"),
    [
        ("connect-four:columns=3,rows=3,connect=3", "column <= 2"),
        ("mnk:columns=3,rows=2,connect=2", None),
        ("connect-four-pop:columns=2,rows=3,connect=2,double=popper-loses,move_limit=6", None),
        ("piles.py:again", None),
    ],
)
def test_the_figures_are_those_of_a_count_along_every_path(cases, game, when, first):
    game = load_game(str(cases / game) if ".py" in game else game)
    player = load_player("random", game)
    if when:
        player = Player(game, (move_rule([parse_condition(when)], 1),))
    expected, mistake = by_every_path(player, first)
    for engine in (None, "runtime"):
        found = bpevo.verify(player, first=first, engine=engine)
        assert {key: getattr(found, key) for key in expected} == pytest.approx(expected, abs=1e-12)
        assert found.counterexample == mistake


@pytest.mark.parametrize("section_length", [1, 7, 100])
def test_counts_never_overflow_however_a_walk_is_cut(section_length):
    # A chain of 100 states, each with three moves to the next.
    tally = Tally(load_game("tic-tac-toe").start("X"))
    for low in range(0, 100, section_length):
        own = min(section_length, 100 - low)
        states = own if low + own == 100 else own + 1
        result = [WON if low + state == 99 else OPEN for state in range(states)]
        standings = Standings.of([True] * states, result, [WON] * states, [0] * states)
        target = np.arange(1, states, dtype=np.int32).repeat(3)
        edge_start = np.minimum(3 * np.arange(own + 1, dtype=np.int32), len(target))
        tally.add(Section(standings, edge_start, target, np.zeros_like(target)))
    assert tally.paths(*Ending) == tally.paths(Ending.WIN, only_right=True) == 3**99
    assert tally.chance(Ending.WIN) == pytest.approx(1)
