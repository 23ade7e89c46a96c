"""Figures and counterexamples in words, which must not seem to contradict each other."""

import pytest

import bpevo
from bp import sync
from bpevo.reports.play import verdicts
from games import MOVES, current_position, load_game
from players import Player, load_player, move_rule, parse_condition
from verification.explain.lines import examine_mistake


def test_a_chance_never_stands_beside_a_count_of_paths(command):
    printed = " ".join(command("verify", "textbook").stdout.split())
    assert "optimal-play rate 82.01% of games against a random X have only optimal moves" in printed
    assert "optimal paths 1,288 of 1,624" in printed
    for definition in (verdicts.OPTIMAL, verdicts.PATH, verdicts.STALL):
        assert definition in printed
    assert "the game can go on X3 O2 X9, and X wins" in printed


def test_a_second_mistake_after_a_counterexample_is_named():
    def lowest():
        while True:
            moves = [move.event for move in current_position().moves() if move.side == "O"]
            yield sync(request=moves[:1], wait_for=MOVES)

    mistake = examine_mistake(load_player(lowest), bpevo.verify(lowest, first="O"))
    turn, *_, sequel = verdicts.mistake_sentences(mistake)
    assert turn == "O3 turns a win into a draw."
    assert sequel.endswith("and X wins, since O errs again.")


def test_the_figures_of_a_player_that_stalls_add_up(cases):
    figures = bpevo.verify(cases / "players/stalls.yaml")
    assert verdicts.short_verdict(figures) == "can lose and stall"
    assert dict(verdicts.figure_rows(figures))["against random X"].endswith("otherwise stalls")


def test_what_a_rule_is_worth_in_a_game_in_python_is_the_runtimes_figure(cases):
    wanted = ['after("left mod 3") == 0'], ["left - after(left) == 1"], []
    rules = [move_rule(map(parse_condition, one), -rank) for rank, one in enumerate(wanted)]
    player = Player(load_game(f"{cases / 'piles.py'}:again"), tuple(rules), first="O")
    explained = bpevo.explain(player).rules
    rates = [bpevo.verify(player.without(index)).optimal_play_rate for index in range(3)]
    assert [rule.optimal_play_rate_without for rule in explained] == pytest.approx(rates)
    assert len(set(rates)) > 1
    assert "left - after(left) == 1" in explained[1].sentence


def test_evolve_takes_the_opener_as_verify_does(command, cases):
    done = command("evolve", "own-game", "--game", cases / "piles.py", "--first", "O")
    assert "as O in take one or two, O opening" in done.stdout


def test_the_only_rule_decides_all_moves(root):
    facts = [f"not after(odd_{kind})" for kind in ("fours", "twos", "ones")]
    rule = move_rule(map(parse_condition, facts), 1)
    player = Player(load_game(str(root / "examples/nim.py")), (rule,))
    assert bpevo.explain(player).rules[0].decides == 1
